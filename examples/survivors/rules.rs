//! How a game begins, and what happens in each of its steps. Nothing here reads what has come back from the particles.

use std::f32::consts::{PI, TAU};

use bevy::prelude::*;
use bevy_motes::prelude::*;

use super::{
    arena::{Arena, TILE, TILES},
    common::Machine,
    controls::Controls,
    effects::{self, BLAST_RADIUS, Bullet, LOOT, PLAYER},
    flow::FlowField,
    pace::{STEPS_PER_SECOND, Script},
};

const PLAYER_RADIUS: f32 = 0.9;
const PLAYER_SPEED: f32 = 10.0;
/// The enemies in a pack, and the area that a pack has to itself at first.
const PACK: u32 = 50;
const PACK_AREA: f32 = 36.0;
/// How far the horde can grow while packs come faster than they die.
const SPARE_ROOM: u32 = 10_000;
/// Turning by this again and again spreads things evenly.
const GOLDEN_ANGLE: f32 = 2.399_963;
pub const STEPS_BETWEEN_BLASTS: u64 = 140;
const BLAST_DAMAGE: u32 = 5;

/// All the state of the game that is not in its particles.
#[derive(Resource, Clone, Copy, Default)]
pub struct Game {
    pub step: u64,
    pub player: Vec2,
    /// Where the player was a step ago.
    pub player_before: Vec2,
}

impl Game {
    pub fn seconds(&self) -> f32 {
        (self.step as f64 / STEPS_PER_SECOND) as f32
    }
}

/// The number of enemies, unless it is left to suit the machine.
#[derive(Resource)]
pub struct HordeSize(pub Option<u32>);

/// The entities of one game.
#[derive(Resource)]
pub struct Cast {
    pub player: Entity,
    pub enemies: Entity,
    bullets: Entity,
    shock_waves: Entity,
    horde_size: u32,
}

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rules;

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, (build_walls, new_game))
        .add_systems(MotesStep, (walk, call_enemies, shoot, blast).chain().in_set(Rules));
}

fn build_walls(mut commands: Commands, arena: Res<Arena>) {
    for wall in &arena.walls {
        commands.spawn((
            ParticleCollider::from(Rectangle::from_size(wall.size())),
            Transform::from_translation(wall.center().extend(0.0)),
        ));
    }
}

pub fn new_game(
    mut commands: Commands,
    (assets, mut all_effects): (Res<AssetServer>, ResMut<Assets<Effect>>),
    (machine, size, flow): (Machine, Res<HordeSize>, Res<FlowField>),
    (script, old): (Option<Res<Script>>, Option<Res<Cast>>),
) {
    for entity in old.iter().flat_map(|old| [old.player, old.enemies, old.bullets, old.shock_waves])
    {
        commands.entity(entity).despawn();
    }
    let horde_size = size.0.unwrap_or(machine.suitable([5_000, 100_000, 100_000]));
    let enemies = effects::enemies(horde_size + SPARE_ROOM, &flow, &assets, &mut all_effects);
    let enemies = all_effects.add(enemies);
    let bullets = all_effects.add(effects::bullets(&enemies, &assets));
    let shock_waves = all_effects.add(effects::shock_waves(&assets));
    let kept = script.and_then(|script| script.rewind).map(KeepSteps::new);
    let [enemies, bullets, shock_waves] =
        [(enemies, 1), (bullets, 2), (shock_waves, 3)].map(|(effect, seed)| {
            let mut swarm = commands.spawn(Swarm::new(effect).with_seed(seed));
            if let Some(kept) = kept {
                swarm.insert(kept);
            }
            swarm.id()
        });
    let player = commands.spawn((
        ParticleCollider::from(Circle::new(PLAYER_RADIUS)).on_layers(PLAYER),
        Hits::default(),
        ParticleSensor::circle(1.5).consuming().on_layers(LOOT),
        ForceField::new(Attractor::new(90.0)).within(17.0).fading_over(10.0).on_layers(LOOT),
    ));
    let player = player.id();
    commands.insert_resource(Cast { player, enemies, bullets, shock_waves, horde_size });
    commands.insert_resource(Game::default());
}

fn walk(
    (controls, arena, time): (Res<Controls>, Res<Arena>, Res<Time>),
    (mut game, cast): (ResMut<Game>, Res<Cast>),
    (mut transforms, swarms): (Query<&mut Transform>, Query<&Swarm>),
    mut effects: ResMut<Assets<Effect>>,
) -> Result {
    let edge = Vec2::splat(0.5 * TILES as f32 * TILE - PLAYER_RADIUS);
    let mut player =
        (game.player + PLAYER_SPEED * time.delta_secs() * controls.walk).clamp(-edge, edge);
    for wall in &arena.walls {
        let away = player - player.clamp(wall.min, wall.max);
        player += away.normalize_or_zero() * (PLAYER_RADIUS - away.length()).max(0.0);
    }
    *game = Game { step: game.step + 1, player, player_before: game.player };
    transforms.get_mut(cast.player)?.translation = player.extend(0.0);
    let mut enemies = effects.get_mut(swarms.get(cast.enemies)?.effect());
    if let Some(chase) = enemies.as_deref_mut().and_then(Effect::behaviour_mut) {
        chase.set_param("player", player);
    }
    Ok(())
}

/// The horde starts in a ring round the player. Later packs come from out of sight, as far as there is room in the swarm.
fn call_enemies(mut commands: Commands, game: Res<Game>, cast: Res<Cast>) {
    let distance_of = |pack: u32| (24.0_f32.powi(2) + pack as f32 * PACK_AREA / PI).sqrt();
    let mut call = |count: u32, turns: u32, distance: f32| {
        let place = game.player + distance * Vec2::from_angle(turns as f32 * GOLDEN_ANGLE);
        commands.trigger(Burst::new(cast.enemies, count).at(place.extend(0.0)));
    };
    let packs = cast.horde_size.div_ceil(PACK);
    if game.step == 1 {
        (0..packs).for_each(|pack| {
            call(PACK.min(cast.horde_size - pack * PACK), pack, distance_of(pack))
        });
    } else if game.step.is_multiple_of(8) {
        call(PACK, (game.step / 8) as u32, distance_of(packs).max(68.0));
    }
}

/// A fan of heavy bullets goes where the player aims, and a spiral of light ones all round.
fn shoot(mut commands: Commands, game: Res<Game>, cast: Res<Cast>, controls: Res<Controls>) {
    let mut fire = |angle: f32, damage: i32, glow: LinearRgba| {
        let bullet = Burst::new(cast.bullets, 1)
            .at(game.player.extend(0.0))
            .with_rotation(Quat::from_rotation_z(angle - PI / 2.0))
            .with_tint(glow);
        commands.trigger(bullet.with_attributes(Bullet { damage }));
    };
    if game.step.is_multiple_of(4) {
        for barrel in -3..=3 {
            fire(controls.aim + 0.07 * barrel as f32, 3, LinearRgba::rgb(9.0, 4.0, 0.7));
        }
    }
    if game.step.is_multiple_of(2) {
        for arm in 0..4 {
            fire(arm as f32 * TAU / 4.0 - 2.3 * game.seconds(), 2, LinearRgba::rgb(0.6, 3.0, 5.0));
        }
    }
}

/// Hurts all enemies near the player. The count comes back with the damage as its label.
fn blast(mut commands: Commands, game: Res<Game>, cast: Res<Cast>) {
    if game.step.is_multiple_of(STEPS_BETWEEN_BLASTS) {
        let centre = game.player.extend(0.0);
        let near = ChangeAttributes::within(cast.enemies, Volume::sphere(centre, BLAST_RADIUS));
        commands.trigger(
            near.add("health", -(BLAST_DAMAGE as i32)).set("flash", 1.0).counted(BLAST_DAMAGE),
        );
        commands.trigger(Burst::new(cast.shock_waves, 1).at(centre));
    }
}
