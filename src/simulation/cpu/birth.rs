//! Makes an emitted particle from its serial number alone, as `birth.wgsl` does.

use std::f32::consts::{PI, TAU};

use bevy::prelude::*;

use super::{
    maths::{
        LAUNCH_STREAM, SHAPE_STREAM, dice, floats, from_up, in_cone, in_range, rotate, unit_or,
        unpack_normal,
    },
    motion::Stage,
};
use crate::simulation::pool::types::Emission;

const CUBOID: u32 = 2;
const CIRCLE: u32 = 3;
const CONE: u32 = 4;
const MESH: u32 = 5;
const POINTS: u32 = 6;
const SPAWN_ENTRIES: u32 = 6;

struct Spawn {
    path: [Vec3; 2],
    before: u32,
    first_time: f32,
    interval: f32,
    rotation: Quat,
    scale: Vec3,
    velocity: Vec3,
    speed: f32,
    marks: UVec4,
}

/// An offset from the emitter, the shape's normal there, and a velocity.
struct Site(Vec3, Vec3, Vec3);

pub(super) struct Newborn {
    pub position: Vec3,
    pub velocity: Vec3,
    /// The pose of its emitter.
    pub origin: Vec3,
    pub rotation: Quat,
    /// The steps that it has lived when this one ends.
    pub steps: f32,
    /// The words of its stamp, and its emitter's row.
    pub marks: UVec4,
    pub mass: f32,
}

fn in_cuboid(emission: &Emission, rolls: Vec4) -> Site {
    let (half, unit, is_planar) =
        (emission.extent, 2.0 * rolls.xyz() - 1.0, emission.is_planar != 0);
    if emission.is_surface == 0 {
        let outward = unit * half * Vec3::new(1.0, 1.0, f32::from(!is_planar));
        return Site(unit * half, unit_or(outward, Vec3::Y), Vec3::ZERO);
    }
    let areas = if is_planar { half.yx().extend(0.0) } else { half.yzx() * half.zxy() };
    let pick = rolls.w * areas.element_sum();
    let (face, mut unit) =
        (usize::from(pick >= areas.x) + usize::from(pick >= areas.x + areas.y), unit);
    unit[face] = if unit[face] >= 0.0 { 1.0 } else { -1.0 };
    Site(unit * half, Vec3::AXES[face] * unit[face], Vec3::ZERO)
}

fn in_round_shape(emission: &Emission, rolls: Vec4) -> Site {
    let (is_planar, is_solid) = (emission.is_planar != 0, emission.is_surface == 0);
    let (turn, depth, radius) = (TAU * rolls.x - PI, 1.0 - rolls.z, emission.extent.x);
    let (sin, cos) = turn.sin_cos();
    let around = if is_planar { Vec3::new(cos, sin, 0.0) } else { Vec3::new(cos, 0.0, sin) };
    let if_solid = |share: f32| if is_solid { share } else { 1.0 };
    if emission.shape == CONE {
        let along = depth.powf(1.0 / (1.0 + f32::from(is_solid) + f32::from(!is_planar)));
        let in_plane = Vec3::X * if is_solid { turn / PI } else { turn.signum() };
        let across = if is_planar { in_plane } else { around * if_solid(rolls.y.sqrt()) };
        let ray = across * radius + Vec3::Y * emission.extent.y;
        return Site(ray * along, unit_or(ray, Vec3::Y), Vec3::ZERO);
    }
    if emission.shape == CIRCLE || is_planar {
        return Site(around * radius * if_solid(depth.sqrt()), around, Vec3::ZERO);
    }
    let normal = in_cone(Vec3::Y, 2.0, rolls.xy());
    Site(normal * radius * if_solid(depth.cbrt()), normal, Vec3::ZERO)
}

fn on_mesh(triangles: &[[Vec4; 3]], rolls: Vec4) -> Site {
    let found = triangles.partition_point(|[first, ..]| first.w <= rolls.z).max(1) - 1;
    let [corner, one, other] = triangles[found].map(Vec4::truncate);
    let (one, other) = (one - corner, other - corner);
    let within = if rolls.x + rolls.y > 1.0 { 1.0 - rolls.xy() } else { rolls.xy() };
    Site(
        corner + (one * within.x + other * within.y),
        unit_or(one.cross(other), Vec3::Y),
        Vec3::ZERO,
    )
}

impl Stage<'_> {
    fn site_of(&self, serial: u32) -> Site {
        let (emission, shape) = (&self.params.emission, &self.loaded.shape.entries);
        let rolls = Vec4::from_array(
            [0, 1, 2, 3].map(|lane| dice(emission.seed, serial, SHAPE_STREAM + lane)),
        );
        match emission.shape {
            CUBOID => in_cuboid(emission, rolls),
            MESH => on_mesh(shape.as_chunks().0, rolls),
            POINTS => {
                let at = 2 * (serial % emission.items) as usize;
                Site(shape[at].xyz(), unit_or(shape[at].xyz(), Vec3::Y), shape[at + 1].xyz())
            }
            _ => in_round_shape(emission, rolls),
        }
    }

    fn spawn_of(&self, birth: u32) -> Spawn {
        let (params, tables) = (&self.params, self.tables);
        if params.requested.y == 0 && birth >= params.requested.x {
            let event =
                &self.inbox[1 + 3 * ((birth - params.requested.x) / params.per_event) as usize..];
            return Spawn {
                path: [floats(event[0]).xyz(); 2],
                before: birth,
                first_time: 1.0,
                interval: 0.0,
                rotation: from_up(unpack_normal(event[0].w)),
                scale: Vec3::ONE,
                velocity: floats(event[1]).xyz(),
                speed: 1.0,
                marks: event[2].with_w(params.shared_row),
            };
        }
        let (mut at, mut count) = (params.first_spawn, params.spawn_count);
        while count > 1 {
            let reach = SPAWN_ENTRIES * (count / 2);
            at += if tables.words(at + reach).w <= birth { reach } else { 0 };
            count -= count / 2;
        }
        Spawn {
            path: [tables.vector(at), tables.vector(at + 1)],
            before: tables.words(at).w,
            first_time: tables.floats(at + 1).w,
            interval: tables.floats(at + 3).w,
            rotation: tables.rotation(at + 2),
            scale: tables.vector(at + 3),
            velocity: tables.vector(at + 4),
            speed: tables.floats(at + 4).w,
            marks: tables.words(at + 5),
        }
    }

    /// The step's `birth`th particle.
    pub fn emit(&self, birth: u32, serial: u32) -> Newborn {
        let (emission, spawn) = (&self.params.emission, self.spawn_of(birth));
        let Site(offset, normal, own_velocity) = self.site_of(serial);
        let axis = if emission.direction == Vec3::ZERO { normal } else { emission.direction };
        let [first, second, third] =
            [0, 1, 2].map(|lane| dice(emission.seed, serial, LAUNCH_STREAM + lane));
        let heading = if self.is_planar {
            rotate(
                Quat::from_rotation_z(2.0 * emission.spread * (first - 0.5)),
                unit_or(axis.with_z(0.0), Vec3::Y),
            )
        } else {
            in_cone(axis, 2.0 * (0.5 * emission.spread).sin().powi(2), Vec2::new(first, second))
        };
        let launch = heading * in_range(emission.speed, third) + own_velocity;
        let launch =
            rotate(spawn.rotation, Vec3::select(spawn.scale.cmplt(Vec3::ZERO), -launch, launch));
        let time = (spawn.first_time + (birth - spawn.before) as f32 * spawn.interval).min(1.0);
        let origin = spawn.path[0] + (spawn.path[1] - spawn.path[0]) * time.max(0.0);
        let kept = Vec3::new(1.0, 1.0, f32::from(!self.is_planar));
        Newborn {
            position: origin + kept * rotate(spawn.rotation, offset * spawn.scale),
            velocity: kept * (launch * spawn.speed + spawn.velocity * emission.inherited),
            origin,
            rotation: spawn.rotation,
            steps: 1.0 - time,
            marks: spawn.marks,
            mass: emission.mass,
        }
    }
}
