//! The Rust twins of the types in the pool's shaders. Each is checked against its shader when bound.

use bevy::{math::bounding::Aabb3d, prelude::*};
use encase::ShaderType;

use super::trails::TrailClock;
use crate::{
    effect::{collision::Collision, shape::ShapeKind},
    points::Point,
    simulation::{
        loaded::Loaded,
        scene::collider::{SENSOR, SOLID},
        step::Step,
    },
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

/// In place of an index.
pub(crate) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, ShaderType, Reflect)]
pub(crate) struct Emission {
    pub extent: Vec3,
    pub shape: u32,
    pub direction: Vec3,
    pub spread: f32,
    pub speed: Vec2,
    pub lifetime: Vec2,
    pub mass: f32,
    pub seed: u32,
    pub inherited: f32,
    pub is_surface: u32,
    pub is_planar: u32,
    pub items: u32,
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
pub(crate) struct Params {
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
    pub first_tile: u32,
    pub end_tile: u32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
pub(crate) struct Extras {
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

impl Params {
    /// The frame's rows start at the entry `first_row`.
    pub fn new(loaded: &Loaded, step: &Step, first_row: u32) -> Self {
        let (effect, births) = (&loaded.effect, step.births);
        Self {
            emission: Emission::new(loaded),
            gravity: effect.gravity_in_use(),
            drag: effect.drag.0.constant().map_or(0.0, |drag| drag.x),
            requested: split(births.requested),
            first_spawn: first_row + births.first_spawn,
            spawn_count: births.spawn_count,
            span: step.span(),
            dt: step.part_dt(),
            whole_dt: step.dt,
            pages: 0,
            has_tree: effect.has_tree().into(),
            has_gaps: 0,
            per_event: step.events.as_ref().map_or(1, |events| events.per_event),
            shared_row: step.shared_row,
            first_tile: 0,
            end_tile: NONE,
        }
    }
}

impl Extras {
    pub fn new(
        loaded: &Loaded,
        step: &Step,
        first_row: u32,
        trails: TrailClock,
        is_trail_due: bool,
    ) -> Self {
        let (effect, carries) = (&loaded.effect, step.births.carries);
        let collision = effect.collision.unwrap_or(Collision::die());
        Self {
            drag_keys: loaded.keys.drag,
            time: (step.time - f64::from((1.0 - step.span().y) * step.dt)) as f32,
            speed_limit: effect.speed_limit.map_or(f32::MAX, |limit| limit.0),
            first_force: loaded.first_force,
            force_count: effect.forces.len() as u32,
            first_param: loaded.first_param,
            carries: if carries == NONE { NONE } else { first_row + carries },
            trail_due: if is_trail_due { trails.newest } else { NONE },
            trail_newest: trails.newest,
            trail_interval: trails.interval.max(1e-30),
            layers: effect.layers.0,
            response: collision.response as u32,
            restitution: collision.restitution,
            friction: collision.friction,
            radius: effect.collision_radius(),
            stoppers: SENSOR | if effect.collision.is_some() { SOLID } else { 0 },
            foresight: effect.flocking.map_or(0.0, |flocking| 3.0 * flocking.radius),
            avoidance: effect
                .flocking
                .map_or(0.0, |flocking| 1.5 * flocking.avoid * flocking.agility()),
            first_event: step.outlet.map_or(0, |outlet| outlet.first_event),
            event_room: step.outlet.map_or(0, |outlet| outlet.event_room),
            speaker: step.outlet.map_or(0, |outlet| outlet.speaker),
            reports_births: effect.report_births.is_some().into(),
            reports_deaths: effect.report_deaths.is_some().into(),
            depth_thickness: collision
                .depth_thickness
                .filter(|_| step.scene.has_depth())
                .unwrap_or(0.0),
        }
    }
}

/// The counts of a [`Ledger`] that only grow.
pub(crate) struct Totals {
    pub serial: u64,
    pub spawned: u64,
    pub diverged: u64,
    pub crowded: u64,
}

/// The part of the ledger that comes before its words.
#[derive(Clone, Copy, Debug, Default, ShaderType, Reflect)]
pub(crate) struct Ledger {
    filled: u32,
    pub len: u32,
    pub alive: u32,
    first_born: u32,
    serial: UVec2,
    spawned: UVec2,
    diverged: UVec2,
    crowded: [u32; 2],
    cut_short: [u32; 2],
    padding: UVec2,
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

    /// As the GPU would have it. `speed` is the most of any part of any velocity.
    pub fn new(len: u32, alive: u32, totals: Totals, bounds: Aabb3d, speed: f32) -> Self {
        let code = |value: f32| {
            if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 31 }
        };
        let [[a, b, c], [x, y, z]] =
            [bounds.min, bounds.max].map(|corner| corner.to_array().map(code));
        Self {
            len,
            alive,
            serial: split(totals.serial),
            spawned: split(totals.spawned),
            diverged: split(totals.diverged),
            crowded: split(totals.crowded).into(),
            bounds: [!a, !b, !c, x, y, z, speed.to_bits()],
            ..default()
        }
    }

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

    pub fn cut_short(&self) -> u64 {
        join(self.cut_short.into())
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

pub(super) fn join(words: UVec2) -> u64 {
    u64::from(words.y) << 32 | u64::from(words.x)
}
