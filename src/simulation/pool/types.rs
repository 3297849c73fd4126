//! The Rust twins of the types in the pool's shaders. Each is checked against its shader when bound.

use bevy::{math::bounding::Aabb3d, prelude::*};
use encase::ShaderType;

use crate::{effect::shape::ShapeKind, points::Point, simulation::loaded::Loaded};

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

/// In place of an index.
pub(crate) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, ShaderType, Reflect)]
pub(super) struct Emission {
    extent: Vec3,
    shape: u32,
    direction: Vec3,
    spread: f32,
    speed: Vec2,
    lifetime: Vec2,
    mass: f32,
    seed: u32,
    inherited: f32,
    is_surface: u32,
    is_planar: u32,
    items: u32,
}

impl Emission {
    pub fn new(Loaded { effect, shape: table, .. }: &Loaded) -> Self {
        let (shape, extent) = match effect.shape.kind {
            ShapeKind::Point => (1, Vec3::ZERO),
            ShapeKind::Sphere(radius) => (1, Vec3::splat(radius)),
            ShapeKind::Cuboid(half) => (2, half),
            ShapeKind::Circle(radius) => (3, Vec3::splat(radius)),
            ShapeKind::Cone { radius, height } => (4, Vec3::new(radius, height, 0.0)),
            ShapeKind::Mesh(_) => (5, Vec3::ZERO),
            ShapeKind::Points(_) => (6, Vec3::ZERO),
        };
        Self {
            extent,
            shape,
            direction: effect.launch.direction.unwrap_or_default(),
            spread: effect.launch.spread,
            speed: Vec2::new(effect.launch.slowest, effect.launch.fastest),
            lifetime: effect.lifetime.range(),
            mass: effect.mass.0,
            seed: effect.seed.0,
            inherited: effect.launch.inherited,
            is_surface: effect.shape.is_surface.into(),
            is_planar: effect.planar.is_some().into(),
            items: table.items,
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
    pub span: Vec2,
    pub dt: f32,
    pub whole_dt: f32,
    pub pages: u32,
    pub has_tree: u32,
    pub has_gaps: u32,
    pub per_event: u32,
    pub shared_row: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
pub(super) struct Extras {
    pub drag_keys: UVec4,
    pub time: f32,
    pub speed_limit: f32,
    pub first_force: u32,
    pub force_count: u32,
    pub first_param: u32,
    pub carries: u32,
    pub trail_due: u32,
    pub trail_newest: u32,
    pub trail_interval: f32,
    pub layers: u32,
    pub response: u32,
    pub restitution: f32,
    pub friction: f32,
    pub radius: f32,
    pub depth_thickness: f32,
    pub stoppers: u32,
    pub foresight: f32,
    pub avoidance: f32,
    pub first_event: u32,
    pub event_room: u32,
    pub speaker: u32,
    pub reports_births: u32,
    pub reports_deaths: u32,
}

/// The part of the ledger that comes before its words.
#[derive(Clone, Copy, Debug, ShaderType, Reflect)]
pub(crate) struct Ledger {
    filled: u32,
    pub len: u32,
    pub alive: u32,
    first_born: u32,
    serial: UVec2,
    spawned: UVec2,
    diverged: UVec2,
    crowded: [u32; 2],
    bounds: [u32; 7],
    growing: [u32; 7],
    stillborn: u32,
    diverging: u32,
    first_free: u32,
    free_count: u32,
    freeing: u32,
    trails_used: u32,
}

impl Ledger {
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

    pub fn crowded(&self) -> u64 {
        join(self.crowded.into())
    }

    /// No particle is faster than this.
    pub fn top_speed(&self) -> f32 {
        f32::from_bits(self.bounds[6]) * 3_f32.sqrt()
    }

    pub fn bounds(&self) -> Option<Aabb3d> {
        let float =
            |code: u32| f32::from_bits(if code >> 31 == 1 { code & !(1 << 31) } else { !code });
        let [a, b, c, x, y, z, _] = self.bounds;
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
