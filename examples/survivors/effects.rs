//! The game's particles: how they move, what they meet, and how they look.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use super::{
    arena::{TILE, TILES},
    flow::FlowField,
};

pub const ENEMY_SHADER: &str = "shaders/survivors_enemy.wgsl";
pub const BULLET_SHADER: &str = "shaders/survivors_bullet.wgsl";

/// Walls and bullets are on this layer, which is the default, and enemies too.
const WORLD: Layers = Layers(1);
/// Only enemies bump into the player.
pub const PLAYER: Layers = Layers(2);
pub const LOOT: Layers = Layers(4);

/// The distance that enemies keep from each other.
pub const SPACING: f32 = 0.8;
pub const BLAST_RADIUS: f32 = 15.0;

/// The `Attributes` of the enemies' WGSL.
#[derive(Reflect, Default, Clone, Copy)]
pub struct Enemy {
    pub health: i32,
    pub full_health: i32,
    pub flash: f32,
    pub heading: Vec2,
}

impl Enemy {
    pub fn damage_taken(self) -> i64 {
        (self.full_health - self.health).into()
    }
}

/// The `Attributes` of the bullets' WGSL.
#[derive(Reflect, Default, Clone, Copy)]
pub struct Bullet {
    pub damage: i32,
}

/// A burst of them is one pack.
pub fn enemies(
    count: u32,
    flow: &FlowField,
    assets: &AssetServer,
    effects: &mut Assets<Effect>,
) -> Effect {
    let mut chase = Behaviour::new(assets.load(ENEMY_SHADER))
        .neighbours_within(SPACING)
        .param("player", Vec2::ZERO)
        .param("spacing", SPACING)
        .param("tile", TILE)
        .param("tiles", TILES);
    if let Some(buffer) = &flow.buffer {
        chase = chase.bind("flow", buffer);
    }
    let waddling = ParticleTexture::new(assets.load("textures/imp.png"))
        .flipbook(4, 1)
        .frames_per_second(9.0)
        .random_start();
    Effect::new(count)
        .with(Planar)
        .with(Layers(WORLD.0 | PLAYER.0))
        .with(Shape::circle(3.5))
        .with(Radius(0.35))
        .with(Collision::bounce(0.0))
        .with(chase)
        .with(ReportDeaths)
        .with(SubEmitter::on_death(effects.add(gems(assets)), 1).chance(0.2))
        .with(SubEmitter::on_death(effects.add(sparks()), 4))
        .with(SubEmitter::on_death(effects.add(stains(assets)), 1).chance(0.6))
        .with(waddling)
        .with(Size(1.15))
        .with(Blend::Alpha)
}

pub fn bullets(enemies: &Handle<Effect>, assets: &AssetServer) -> Effect {
    Effect::new(2_000)
        .with(Planar)
        .with(WORLD)
        .with(Launch::along(Dir3::Y, 38.0).spread(0.015))
        .with(Lifetime::seconds(1.3))
        .with(Radius(0.15))
        .with(Collision::die())
        .with(HitParticles::of(enemies).piercing(2))
        .with(Behaviour::new(assets.load(BULLET_SHADER)))
        .with(Billboard::stretched(0.03))
        .with(Size(0.5))
        .with(SortBias(2.0))
}

/// The ring that shows how far a blast reaches.
pub fn shock_waves(assets: &AssetServer) -> Effect {
    let growth = [(0.0, 0.3), (0.1, 1.5), (0.3, 2.1), (1.0, 2.4)];
    Effect::new(4)
        .with(Planar)
        .with(Layers(0))
        .with(Lifetime::seconds(0.55))
        .with(ParticleTexture::new(assets.load("textures/ring.png")))
        .with(Size(Varying::over_life(growth.map(|(at, size)| (at, size * BLAST_RADIUS)))))
        .with(Tint(VaryingColor::over_life([
            (0.0, LinearRgba::rgb(0.5, 1.8, 2.6)),
            (0.4, LinearRgba::rgb(0.04, 0.25, 0.6)),
            (1.0, LinearRgba::BLACK),
        ])))
        .with(SortBias(2.0))
}

fn gems(assets: &AssetServer) -> Effect {
    Effect::new(8_000)
        .with(Planar)
        .with(LOOT)
        .with(Launch::any_direction(2.0..6.0))
        .with(Lifetime::seconds(20.0))
        .with(Drag(4.0))
        .with(ParticleTexture::new(assets.load("textures/gem.png")))
        .with(Size(Varying::over_life([(0.9, 0.9), (1.0, 0.0)])))
        .with(Tint(LinearRgba::rgb(0.3, 2.6, 0.9)))
        .with(Blend::Alpha)
        .with(SortBias(-0.3))
}

fn sparks() -> Effect {
    Effect::new(16_000)
        .with(Planar)
        .with(Layers(0))
        .with(Launch::any_direction(3.0..14.0))
        .with(Lifetime::between(0.15, 0.5))
        .with(Drag(5.0))
        .with(Billboard::stretched(0.04))
        .with(Size(Varying::over_life([(0.0, 0.35), (1.0, 0.1)])))
        .with(Tint(VaryingColor::over_life([
            (0.0, LinearRgba::rgb(6.0, 2.5, 1.5)),
            (1.0, LinearRgba::rgb(2.0, 0.1, 0.6)),
        ])))
        .with(SortBias(1.0))
}

fn stains(assets: &AssetServer) -> Effect {
    let ichor = LinearRgba::rgb(0.07, 0.004, 0.035);
    let blot = ParticleTexture::new(assets.load("textures/billow.png")).flipbook(2, 2);
    Effect::new(12_000)
        .with(Planar)
        .with(Layers(0))
        .with(Lifetime::seconds(10.0))
        .with(blot.frames_per_second(0.0).random_start())
        .with(Spin::RANDOM)
        .with(Size(1.0..2.2))
        .with(Tint(VaryingColor::over_life([
            (0.0, ichor.with_alpha(0.6)),
            (1.0, ichor.with_alpha(0.0)),
        ])))
        .with(Blend::Alpha)
        .with(SortBias(-0.6))
}
