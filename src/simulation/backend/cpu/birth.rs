//! Makes an emitted particle from its serial number alone, as `birth.wgsl` does.

use std::f32::consts::{PI, TAU};

use bevy::prelude::*;

use super::motion::Substep;
use crate::{
    gpu::record::{Entries, GpuEnum, Record},
    maths::{
        LAUNCH_STREAM, Orientation, SHAPE_STREAM, SPACING_STREAM, hash_random, in_cone, in_range,
        rotate, unit_or,
    },
    simulation::{
        compiled::shape::in_triangle,
        data::{
            NONE,
            frame::FrameRecord,
            packing::{pack_tint, unpack_color, unpack_direction},
            params::{Emission, EmissionShape},
            spawn::{ShapePoint, ShapeTriangle, Spawn, SpawnEvent},
        },
    },
};

/// A point of the effect's shape.
struct ShapeSample {
    /// The point's offset from the emitter.
    offset: Vec3,
    normal: Vec3,
    /// Only the points of a cloud have a velocity.
    velocity: Vec3,
    /// Only the pixels of an image have a colour, which is packed.
    color: [u32; 2],
}

impl ShapeSample {
    fn at_rest(offset: Vec3, normal: Vec3) -> Self {
        Self { offset, normal, velocity: Vec3::ZERO, color: [0; 2] }
    }
}

pub(super) struct Newborn {
    pub position: Vec3,
    pub velocity: Vec3,
    /// Where its emitter is.
    pub origin: Vec3,
    pub orientation: Orientation,
    /// The way by which it is moved aside, to make room for the others of its spawn.
    pub scatter: Vec3,
    /// Its age in steps when this step ends. It is more than 1 only if the particle is pre-warmed.
    pub steps: f32,
    /// The steps after that end at which it is truly born.
    pub lateness: f32,
    /// Its spawn tint and emitter instance, as in [`Spawn`].
    pub tint: UVec3,
    pub instance: u32,
    pub mass: f32,
    pub strand: [u32; 2],
    /// As the fields of [`Spawn`].
    pub labels: UVec2,
    pub attributes: u32,
}

fn in_cuboid(emission: &Emission, random: Vec4) -> ShapeSample {
    let half = emission.extent;
    let unit = 2.0 * random.xyz() - 1.0;
    let is_planar = emission.is_planar != 0;
    if emission.is_surface == 0 {
        let outward = unit * half * Vec3::new(1.0, 1.0, f32::from(!is_planar));
        return ShapeSample::at_rest(unit * half, unit_or(outward, Vec3::Y));
    }
    let areas = if is_planar { half.yx().extend(0.0) } else { half.yzx() * half.zxy() };
    let pick = random.w * areas.element_sum();
    let face = usize::from(pick >= areas.x) + usize::from(pick >= areas.x + areas.y);
    let mut unit = unit;
    unit[face] = if unit[face] >= 0.0 { 1.0 } else { -1.0 };
    ShapeSample::at_rest(unit * half, Vec3::AXES[face] * unit[face])
}

fn in_round_shape(emission: &Emission, random: Vec4) -> ShapeSample {
    let is_planar = emission.is_planar != 0;
    let is_solid = emission.is_surface == 0;
    let azimuth = (TAU * random.x - PI) * emission.arc;
    let depth = 1.0 - random.z;
    let radius = emission.extent.x;
    let (sin, cos) = azimuth.sin_cos();
    let around = if is_planar { Vec3::new(cos, sin, 0.0) } else { Vec3::new(cos, 0.0, sin) };
    let if_solid = |share: f32| if is_solid { share } else { 1.0 };
    if emission.shape == EmissionShape::Cone.id() {
        let (base, dimensions) =
            (emission.extent.z, 1.0 + f32::from(is_solid) + f32::from(!is_planar));
        let cut_off = base.powf(dimensions);
        let from_tip = (cut_off + depth * (1.0 - cut_off)).powf(1.0 / dimensions);
        let along = if base > 0.999 { depth } else { (from_tip - base) / (1.0 - base) };
        let in_plane = Vec3::X * if is_solid { azimuth / PI } else { azimuth.signum() };
        let across = if is_planar { in_plane } else { around * if_solid(random.y.sqrt()) };
        let ray = across * radius * (1.0 - base) + Vec3::Y * emission.extent.y;
        return ShapeSample::at_rest(across * radius * base + ray * along, unit_or(ray, Vec3::Y));
    }
    if emission.shape == EmissionShape::Circle.id() || is_planar {
        let hole = emission.extent.y;
        let rim = if random.y * (1.0 + hole) < hole { hole } else { 1.0 };
        let share = if is_solid { (hole * hole + (1.0 - hole * hole) * depth).sqrt() } else { rim };
        return ShapeSample::at_rest(around * radius * share, around);
    }
    let normal = in_cone(Vec3::Y, 2.0, random.xy());
    ShapeSample::at_rest(normal * radius * if_solid(depth.cbrt()), normal)
}

/// Picks a triangle by its share of the area, with a binary search.
fn on_mesh(shape: &[UVec4], random: Vec4) -> ShapeSample {
    let (triangles, _) = shape.as_chunks::<{ ShapeTriangle::ENTRIES as usize }>();
    let is_before =
        |entries: &[UVec4; _]| ShapeTriangle::from_entries(entries).area_before <= random.z;
    let found = triangles.partition_point(is_before).max(1) - 1;
    let ShapeTriangle { a, b, c, .. } = ShapeTriangle::from_entries(&triangles[found]);
    ShapeSample::at_rest(
        in_triangle([a, b, c], random.xy()),
        unit_or((b - a).cross(c - a), Vec3::Y),
    )
}

fn on_line(emission: &Emission, shape: &[UVec4], random: Vec4) -> ShapeSample {
    let [start, end] = [0, 1]
        .map(|index| Entries { first: 0, entries: shape }.nth::<ShapePoint>(0, index).position);
    let way = end - start;
    let normal = match emission.is_planar != 0 {
        true => unit_or(way.xy().perp().extend(0.0), Vec3::Y) * (random.y - 0.5).signum(),
        false => in_cone(unit_or(way, Vec3::Y), 2.0, Vec2::new(0.5, random.y)),
    };
    ShapeSample::at_rest(start + way * random.x, normal)
}

impl Substep<'_> {
    fn sample_shape(&self, spawn: &Spawn, serial: u32) -> ShapeSample {
        let emission = &self.params.emission;
        let shape = &self.compiled.shape.entries;
        let random = Vec4::from_array(
            [0, 1, 2, 3].map(|lane| hash_random(emission.seed, serial, SHAPE_STREAM + lane)),
        );
        match EmissionShape::from_id(emission.shape) {
            EmissionShape::Sphere | EmissionShape::Circle | EmissionShape::Cone => {
                in_round_shape(emission, random)
            }
            EmissionShape::Cuboid => in_cuboid(emission, random),
            EmissionShape::Mesh => on_mesh(shape, random),
            EmissionShape::Points => {
                let points = Entries { first: 0, entries: shape };
                let ShapePoint { position, velocity, red_green, blue_alpha } =
                    points.nth(0, serial % emission.items);
                ShapeSample {
                    offset: position,
                    normal: unit_or(position, Vec3::Y),
                    velocity,
                    color: [red_green, blue_alpha],
                }
            }
            EmissionShape::Line => on_line(emission, shape, random),
            EmissionShape::Surface => {
                ShapeSample::at_rest(Vec3::ZERO, unpack_direction(spawn.normal))
            }
        }
    }

    /// A point of a ball or, in the plane, of a disc.
    fn scatter_in(&self, radius: f32, serial: u32) -> Vec3 {
        let [height, turn, depth] = [0, 1, 2]
            .map(|lane| hash_random(self.params.emission.seed, serial, SPACING_STREAM + lane));
        let (height, power) = if self.is_planar { (0.5, 0.5) } else { (height, 1.0 / 3.0) };
        in_cone(Vec3::Z, 2.0, Vec2::new(height, turn)) * radius * (1.0 - depth).powf(power)
    }

    /// The spawn that one of the parent's events stands for.
    fn spawn_of_event(&self, event: SpawnEvent, first_birth: u32) -> Spawn {
        let SpawnEvent { mut position, mut velocity, rotation, scale, .. } = event;
        let mut own = Orientation { rotation, scale };
        let instances: UVec4 = self.tables.nth(self.params.parent_instances, event.instance / 4);
        let instance = instances[event.instance as usize % 4];
        if self.motion_params.first_frame != NONE {
            let frame: FrameRecord = self.tables.nth(self.motion_params.first_frame, instance);
            (position, velocity) =
                (frame.to_local(position - frame.origin), frame.to_local(velocity));
            own = frame.orientation().inverse().around(own);
        }
        Spawn {
            start: position,
            first_birth,
            end: position,
            first_time: (1.0 - event.age / self.params.whole_dt).max(0.0)
                + self.motion_params.lateness / self.params.whole_dt,
            start_rotation: own.rotation,
            end_rotation: own.rotation,
            stretch: Vec3::splat(own.scale.abs()).with_x(own.scale),
            interval: 0.0,
            velocity,
            speed: own.scale.abs(),
            tint: event.tint,
            instance,
            count: 1,
            rationed: 0,
            scale: own.scale,
            scatter: self.params.event_scatter,
            labels: event.labels,
            ..bytemuck::Zeroable::zeroed()
        }
    }

    /// The spawn that one of the wanted births belongs to. The parent swarm's events follow the tables' spawns.
    fn spawn_of(&self, birth: u32) -> Spawn {
        let params = &self.params;
        if let Some(index) =
            self.parent_events.partition_point(|event| event.first_birth <= birth).checked_sub(1)
        {
            return self.spawn_of_event(self.parent_events[index], birth);
        }
        let spawn = |index| self.tables.nth::<Spawn>(params.first_spawn, index);
        let mut found = 0;
        let mut count = params.spawn_count;
        while count > 1 {
            found += if spawn(found + count / 2).first_birth <= birth { count / 2 } else { 0 };
            count -= count / 2;
        }
        spawn(found)
    }

    /// The particle of one of the wanted births.
    pub fn emit(&self, birth: u32, serial: u32) -> Newborn {
        let (mut emission, mut spawn) = (self.params.emission, self.spawn_of(birth));
        if let Some(driven) = self.driven(|| spawn.instance) {
            (spawn.stretch, spawn.speed) =
                (spawn.stretch * driven.stretch, spawn.speed * driven.speed);
            (emission.direction, emission.spread) = (driven.direction, driven.spread);
        }
        let ShapeSample { offset, normal, velocity: point_velocity, color } =
            self.sample_shape(&spawn, serial);
        if color != [0; 2] {
            let tint = unpack_color(spawn.tint.xy().into()) * unpack_color(color);
            spawn.tint = UVec3::from(pack_tint(tint, 1.0)).with_z(spawn.tint.z);
        }
        let mut axis = if emission.direction == Vec3::ZERO { normal } else { emission.direction };
        if emission.circles != 0 {
            axis = unit_or(axis.cross(offset), unit_or(axis.cross(normal), axis));
        }
        let [first, second, third] =
            [0, 1, 2].map(|lane| hash_random(emission.seed, serial, LAUNCH_STREAM + lane));
        let heading = if self.is_planar {
            rotate(
                Quat::from_rotation_z(2.0 * emission.spread * (first - 0.5)),
                unit_or(axis.with_z(0.0), Vec3::Y),
            )
        } else {
            in_cone(axis, 2.0 * (0.5 * emission.spread).sin().powi(2), Vec2::new(first, second))
        };
        let launch = heading * in_range(emission.speed, third) + point_velocity;
        let time =
            (spawn.first_time + (birth - spawn.first_birth) as f32 * spawn.interval).min(1.0);
        let origin = spawn.start + (spawn.end - spawn.start) * time.max(0.0);
        let rotation = match spawn.start_rotation == spawn.end_rotation {
            true => spawn.end_rotation,
            false => spawn.start_rotation.lerp(spawn.end_rotation, time.max(0.0)),
        };
        let launch =
            rotate(rotation, Vec3::select(spawn.stretch.cmplt(Vec3::ZERO), -launch, launch));
        let is_of_tap =
            spawn.normal != UVec2::ZERO && emission.shape != EmissionShape::Surface.id();
        let axis_mask = Vec3::new(1.0, 1.0, f32::from(!self.is_planar));
        Newborn {
            position: origin + axis_mask * rotate(rotation, offset * spawn.stretch),
            velocity: axis_mask * (launch * spawn.speed + spawn.velocity * emission.inherited),
            origin,
            orientation: Orientation { rotation, scale: spawn.scale },
            scatter: match spawn.scatter > 0.0 {
                true if is_of_tap => spawn.scatter * unpack_direction(spawn.normal),
                true => self.scatter_in(spawn.scatter, serial),
                false => Vec3::ZERO,
            },
            steps: 1.0 - time,
            lateness: (spawn.first_time - 1.0).max(0.0),
            tint: spawn.tint,
            instance: spawn.instance,
            mass: emission.mass,
            strand: [spawn.strand, spawn.distance.to_bits()],
            labels: spawn.labels,
            attributes: spawn.attributes,
        }
    }
}
