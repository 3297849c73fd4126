//! The Rust twins of the types in the pool's shaders. Each is checked against its shader when bound.

use bevy::{math::bounding::Aabb3d, prelude::*};
use encase::ShaderType;

use crate::{
    effect::{
        Effect,
        emission::{Lifetime, Shape},
    },
    points::Point,
};

#[derive(Clone, Copy, Debug, PartialEq, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct Particle {
    pub place: Vec4,
    pub motion: UVec4,
}

impl Particle {
    pub fn is_alive(&self) -> bool {
        self.place.w >= 0.0
    }

    pub fn velocity(&self) -> Vec3 {
        Vec3::from_array(self.motion.truncate().to_array().map(f32::from_bits))
    }
}

impl From<&Point> for Particle {
    fn from(point: &Point) -> Self {
        let velocity = UVec3::from_array(point.velocity.to_array().map(f32::to_bits));
        Self { place: point.position.extend(point.mass), motion: velocity.extend(0) }
    }
}

pub(super) const NO_PLANE: u32 = u32::MAX;

#[derive(Clone, Copy, ShaderType, Reflect)]
pub(super) struct Planes {
    pub capacity: u32,
    pub count: u32,
    pub side: u32,
    pub mass: u32,
    pub high_serial: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
pub(super) struct Emission {
    extent: Vec3,
    shape: u32,
    direction: Vec3,
    cone: f32,
    speed: Vec2,
    lifetime: Vec2,
    mass: f32,
    seed: u32,
    is_mortal: u32,
}

impl Emission {
    pub fn new(effect: &Effect) -> Self {
        let (shape, extent) = match effect.shape {
            Shape::Point => (0, Vec3::ZERO),
            Shape::Sphere(sphere) => (1, Vec3::splat(sphere.radius)),
            Shape::Cuboid(cuboid) => (2, cuboid.half_size),
        };
        let is_mortal = effect.lifetime != Lifetime::FOREVER;
        let lifetime = Vec2::new(effect.lifetime.shortest, effect.lifetime.longest);
        Self {
            extent,
            shape,
            direction: effect.launch.direction,
            cone: 2.0 * (effect.launch.spread / 2.0).sin().powi(2),
            speed: Vec2::new(effect.launch.slowest, effect.launch.fastest),
            lifetime: if is_mortal { lifetime } else { Vec2::ZERO },
            mass: effect.mass.0,
            seed: effect.seed.0,
            is_mortal: is_mortal.into(),
        }
    }
}

#[derive(Clone, Copy, ShaderType, Reflect)]
pub(super) struct Params {
    pub emission: Emission,
    pub gravity: Vec3,
    pub drag: f32,
    pub requested: UVec2,
    pub first_spawn: u32,
    pub spawn_count: u32,
    pub dt: f32,
    pub pages: u32,
    pub has_tree: u32,
}

/// The part of the ledger that comes before its words.
#[derive(Clone, Copy, Debug, ShaderType, Reflect)]
pub(crate) struct Ledger {
    filled: u32,
    pub len: u32,
    pub alive: u32,
    first_born: u32,
    draw: UVec4,
    serial: UVec2,
    spawned: UVec2,
    diverged: UVec2,
    bounds: [u32; 6],
    growing: [u32; 6],
    stillborn: u32,
    diverging: u32,
}

impl Ledger {
    /// Where the arguments of the indirect draw are.
    pub const DRAW_OFFSET: u64 = 16;
    /// The slots that one word covers, and its size.
    pub const WORD_SLOTS: u32 = 32;
    pub const WORD_BYTES: u64 = 16;
    pub const PAGE_SLOTS: u32 = 256 * Self::WORD_SLOTS;

    /// How many particles ever asked to be born.
    pub fn requested(&self) -> u64 {
        join(self.serial)
    }

    pub fn spawned(&self) -> u64 {
        join(self.spawned)
    }

    pub fn diverged(&self) -> u64 {
        join(self.diverged)
    }

    pub fn bounds(&self) -> Option<Aabb3d> {
        let float =
            |code: u32| f32::from_bits(if code >> 31 == 1 { code & !(1 << 31) } else { !code });
        let [a, b, c, x, y, z] = self.bounds;
        (self.alive > 0).then(|| Aabb3d {
            min: [!a, !b, !c].map(float).into(),
            max: [x, y, z].map(float).into(),
        })
    }
}

pub(super) fn split(value: u64) -> UVec2 {
    UVec2::new(value as u32, (value >> 32) as u32)
}

fn join(words: UVec2) -> u64 {
    u64::from(words.y) << 32 | u64::from(words.x)
}
