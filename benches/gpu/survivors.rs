//! The game of the `survivors` example at ten times its size, and what it costs to keep its steps.

#[path = "../../examples/survivors/arena.rs"]
mod arena;

use std::f32::consts::PI;

use arena::{Arena, TILE, TILES, tile_at};
use bevy::{platform::collections::HashMap, prelude::*};
use bevy_motes::{EventBudget, TakeStep, prelude::*};

use crate::{
    measure::{Outcome, Samples, require, timed_rig, warm_up},
    rig::{Device, Rig},
};

const ENEMY: &str = include_str!("../../assets/shaders/survivors_enemy.wgsl");
const BULLET: &str = include_str!("../../assets/shaders/survivors_bullet.wgsl");
const SPACING: f32 = 0.8;
/// Enemies for each unit of area.
const DENSITY: f32 = 1.6;

#[derive(Reflect, Default)]
struct Enemy {
    health: i32,
    full_health: i32,
    flash: f32,
    heading: Vec2,
}

#[derive(Reflect, Default)]
struct Bullet {
    damage: i32,
}

/// Where the bullets start.
#[derive(Clone, Copy)]
pub enum Fire {
    /// In the clearing round the player, as in the game.
    FromClearing,
    /// All over the horde, so that most of them hit in every step.
    Everywhere,
}

/// The radii of the clearing and of the horde round it.
fn radii(count: u32) -> (f32, f32) {
    let outer = (count as f32 / (0.96 * PI * DENSITY)).sqrt();
    (0.2 * outer, outer)
}

/// A swarm of enemies that chase the origin round the walls. Their dead are replaced, and drop `loot`.
fn horde(rig: &mut Rig, count: u32, loot: Option<Handle<Effect>>) -> Entity {
    let (arena, (inner, outer)) = (Arena::default(), radii(count));
    for wall in &arena.walls {
        rig.spawn((
            ParticleCollider::from(Rectangle::from_size(wall.size())),
            Transform::from_translation(wall.center().extend(0.0)),
        ));
    }
    let flow = rig.compute().buffer(&arena.flow_to(tile_at(Vec2::ZERO))).unwrap();
    let behaviour = Behaviour::new(rig.add(Shader::from_wgsl(ENEMY, "enemy.wgsl")))
        .neighbours_within(SPACING)
        .param("player", Vec2::ZERO)
        .param("spacing", SPACING)
        .param("tile", TILE)
        .param("tiles", TILES)
        .bind("flow", &flow);
    let mut enemies = Effect::new(count)
        .with(Planar)
        .with(Rate(6.0 * count as f32))
        .with(Shape::ring(inner, outer))
        .with(Radius(0.35))
        .with(Collision::bounce(0.0))
        .with(behaviour);
    if let Some(loot) = loot {
        enemies.set(SubEmitter::on_death(loot, 1).chance(0.1));
    }
    let swarm = rig.swarm(enemies);
    rig.spawn(Emitter::new(swarm));
    swarm
}

/// Takes a step within the span `whole`, which also has the keeping of steps.
fn timed_step(rig: &mut Rig) {
    rig.compute().timed("whole", || TakeStep.apply(rig.world()));
    rig.frame();
}

/// The health that each enemy has lost.
fn wounds(rig: &mut Rig, enemies: Entity) -> HashMap<ParticleId, i32> {
    let snapshot = rig.snapshot(enemies);
    let lost = |enemy: Enemy| enemy.full_health - enemy.health;
    let all = snapshot.attributes().unwrap().map(lost);
    snapshot.iter().map(|enemy| enemy.id).zip(all).collect()
}

/// The damage that the bullets report in one more step, and that which the enemies take. No enemy dies in the step of a hit.
fn damage_of_step(rig: &mut Rig, enemies: Entity) -> [i32; 2] {
    let lost_events = |rig: &mut Rig| rig.world().resource::<EventBudget>().lost();
    let before = wounds(rig, enemies);
    rig.frames(3);
    let (reports, lost_before) = (rig.record::<ParticleEvent>(), lost_events(rig));
    rig.step(1);
    let after = wounds(rig, enemies);
    rig.frames(3);
    let dealt = reports().len() as u64 + lost_events(rig) - lost_before;
    [dealt as i32, after.iter().map(|(id, lost)| lost - before.get(id).unwrap_or(&0)).sum()]
}

/// A whole step of `count` enemies and a tenth as many bullets. Each hit deals 1 point of damage.
pub fn step(device: Device, count: u32, fire: Fire) -> Outcome {
    let mut rig = timed_rig(device);
    let loot = rig.effect(Effect::new(count / 50).with(Planar).with(Lifetime::seconds(10.0)));
    let enemies = horde(&mut rig, count, Some(loot));
    let reach = match fire {
        Fire::FromClearing => radii(count).0,
        Fire::Everywhere => radii(count).1,
    };
    let bullets = Effect::new(count / 10)
        .with(Planar)
        .with(Rate(6.0 * count as f32))
        .with(Shape::circle(reach))
        .with(Launch::outward(40.0))
        .with(Lifetime::between(1.0, 2.0))
        .with(Radius(0.15))
        .with(Collision::die())
        .with(HitParticles::of(rig.get::<Swarm>(enemies).effect()).piercing(2))
        .with(Behaviour::new(rig.add(Shader::from_wgsl(BULLET, "bullet.wgsl"))));
    let bullets = rig.swarm(bullets);
    rig.spawn(Emitter::new(bullets).with_attributes(Bullet { damage: 1 }));
    rig.settle_all();
    warm_up(&mut rig, 60);
    let samples = Samples::take(&mut rig, timed_step);

    let [dealt, taken] = damage_of_step(&mut rig, enemies);
    let stats = [enemies, bullets].map(|swarm| rig.stats(swarm));
    let is_whole = |own: &SwarmStats| own.alive >= own.capacity / 2 && own.crowded == 0;
    Outcome {
        ms: samples.ms(&["whole"]),
        peer_ms: None,
        check: require(dealt == taken && dealt > 0, || format!("{dealt} dealt, {taken} taken"))
            .and(require(stats.iter().all(is_whole), || format!("{stats:?}"))),
        notes: format!(
            "{} enemies, {} bullets, {dealt} hits a step; moving {:.3}, hits {:.3}",
            stats[0].alive,
            stats[1].alive,
            samples.ms_beyond("step", "hits"),
            samples.ms(&["hits"])
        ),
    }
}

/// What `KeepSteps` adds to a step of `count` enemies, outside the step's own work.
pub fn keep(device: Device, count: u32) -> Outcome {
    const KEPT: u32 = 8;
    let mut rig = timed_rig(device);
    let enemies = horde(&mut rig, count, None);
    rig.step(20);
    let beside_step = |rig: &mut Rig| Samples::take(rig, timed_step).ms_beyond("whole", "step");
    let without = beside_step(&mut rig);
    rig.insert(enemies, KeepSteps::new(KEPT));
    rig.step(KEPT + 2);
    let with = beside_step(&mut rig);

    let before = rig.particles(enemies);
    rig.step(KEPT);
    let has_moved = rig.particles(enemies) != before;
    rig.world().trigger(Rewind::by(KEPT));
    rig.world().flush();
    let is_back = rig.particles(enemies) == before;
    Outcome {
        ms: with - without,
        peer_ms: None,
        check: require(before.len() == count as usize && has_moved && is_back, || {
            format!("of {} particles, moved: {has_moved}, came back: {is_back}", before.len())
        }),
        notes: format!("{with:.3} ms beside the step with `KeepSteps`, and {without:.3} without"),
    }
}
