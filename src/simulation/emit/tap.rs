//! Lays the drops that an emitter pours out in lanes. At random places they would overlap, and burst apart.

use std::f32::consts::PI;

use bevy::prelude::*;

use super::{
    requests::{ActiveEmitter, EmitStep, SpawnRequest},
    singles,
};
use crate::{
    effect::{emission::Space, shape::ShapeKind},
    simulation::{compiled::effect::CompiledEffect, data::packing::pack_direction},
};

/// Drops that fill less than this share of the room in their stream seldom meet, and are left at random.
const LEAST_FILL: f32 = 0.05;
/// A launch that spreads by more radians than this is no stream.
const MOST_SPREAD: f32 = 1.0;
/// A wider stream is left at random, which bounds the work of listing its lanes.
const MOST_LANES: f32 = 16_384.0;
/// The stretch that shrinks a shape to a point, and still tells which axes are mirrored.
const POINT_STRETCH: f32 = 1e-20;

/// An emission shape as a box or an ellipsoid.
struct Nozzle {
    centre: Vec3,
    half_axes: [Vec3; 3],
    is_round: bool,
}

impl Nozzle {
    /// A shape of another form is taken for a point if it is no more than `small` in radius. One that gives its particles
    /// more than a place is no nozzle.
    fn of(compiled: &CompiledEffect, to_world: Mat3, small: f32) -> Option<Self> {
        let shape = &compiled.effect.shape;
        let is_whole = !shape.is_surface && shape.arc.is_none();
        let along_axes = |half: Vec3| Vec3::AXES.map(|axis| axis * half);
        let disc = if compiled.effect.planar.is_some() { 1.0 - Vec3::Z } else { 1.0 - Vec3::Y };
        let (centre, half_axes, is_round) = match shape.kind {
            ShapeKind::Points(_) | ShapeKind::Image { .. } | ShapeKind::AnimatedMesh => {
                return None;
            }
            ShapeKind::Sphere(radius) if is_whole => {
                (Vec3::ZERO, along_axes(Vec3::splat(radius)), true)
            }
            ShapeKind::Circle(radius) if is_whole => (Vec3::ZERO, along_axes(disc * radius), true),
            ShapeKind::Cuboid(half) if is_whole => (Vec3::ZERO, along_axes(half), false),
            ShapeKind::Line(start, end) => {
                (start.midpoint(end), [0.5 * (end - start), Vec3::ZERO, Vec3::ZERO], false)
            }
            _ if compiled.shape.radius * longest_axis(to_world) <= small => {
                (Vec3::ZERO, default(), true)
            }
            _ => return None,
        };
        Some(Self {
            centre: to_world * centre,
            half_axes: half_axes.map(|own| to_world * own),
            is_round,
        })
    }

    /// Its half width along a unit vector.
    fn reach(&self, direction: Vec3) -> f32 {
        let parts = Vec3::from(self.half_axes.map(|own| own.dot(direction)));
        if self.is_round { parts.length() } else { parts.abs().element_sum() }
    }
}

fn longest_axis(matrix: Mat3) -> f32 {
    (0..3).map(|axis| matrix.col(axis).length()).fold(0.0, f32::max)
}

/// The outline of a stream, in spacings. It is one spacing thick at least, and exactly that in the plane.
#[derive(Clone, Copy, Debug)]
struct CrossSection {
    half_size: Vec2,
    is_round: bool,
    is_planar: bool,
}

impl CrossSection {
    fn area_of_unit(self) -> f32 {
        if self.is_round && !self.is_planar { PI } else { 4.0 }
    }

    fn area(self) -> f32 {
        self.area_of_unit() * self.half_size.element_product()
    }

    /// Grows it alike on all sides, if it has less than this area.
    fn widened(self, area: f32) -> Self {
        let Vec2 { x, y } = self.half_size;
        let growth = match self.is_planar {
            true => Vec2::X * (0.5 * area - x),
            false => Vec2::splat(
                ((0.5 * (x - y)).powi(2) + area / self.area_of_unit()).sqrt() - x.midpoint(y),
            ),
        };
        Self { half_size: self.half_size + growth.max(Vec2::ZERO), ..self }
    }

    /// This many points of a square lattice, which fill it from the middle.
    fn lanes(self, count: usize) -> Vec<Vec2> {
        let last = self.half_size.ceil().as_ivec2() * IVec2::new(1, (!self.is_planar).into());
        let mut lanes: Vec<_> = (-last.y..=last.y)
            .flat_map(|y| (-last.x..=last.x).map(move |x| IVec2::new(x, y).as_vec2()))
            .collect();
        // An even number of lanes has its middle between two.
        let middle = (0.5 * ((2.0 * self.half_size).round() + 1.0)).fract();
        let remoteness = |lane: &Vec2| {
            let share = (lane - middle) / self.half_size;
            if self.is_round { share.length() } else { share.abs().max_element() }
        };
        lanes.sort_by(|one, other| remoteness(one).total_cmp(&remoteness(other)));
        lanes.truncate(count);
        let mean = lanes.iter().sum::<Vec2>() / lanes.len() as f32;
        lanes.into_iter().map(|lane| lane - mean).collect()
    }
}

/// A step through `count` lanes that comes to each once in a round. It is near their golden section, which spreads it evenly.
fn scattering_stride(count: usize) -> usize {
    let is_coprime = |&stride: &usize| {
        let (mut one, mut other) = (stride, count);
        while other > 0 {
            (one, other) = (other, one % other);
        }
        one == 1
    };
    (count * 618 / 1_000..).find(is_coprime).unwrap_or(1)
}

/// Where the drops of one emitter start, along the axes of the world.
struct Tap {
    /// From the emitter to each lane. They are a spacing apart, and so many that the drops in each are too.
    lanes: Vec<Vec3>,
    /// The way that the stream goes from one birth to the next.
    advance: Vec3,
}

impl ActiveEmitter<'_> {
    /// Its tap, if it pours a liquid in one direction. `request` has some of its births.
    fn tap(&self, compiled: &CompiledEffect, request: &SpawnRequest) -> Option<Tap> {
        let (effect, spawn, params) = (&compiled.effect, &request.spawn, self.params(compiled));
        let (spacing, is_planar) = (effect.fluid?.spacing, effect.planar.is_some());
        let flattened = |vector: Vec3| if is_planar { vector.with_z(0.0) } else { vector };
        let frame = match effect.space {
            Space::World => Mat3::IDENTITY,
            Space::Local => {
                Mat3::from_quat(self.state.poses.shown.rotation) * Mat3::from_diagonal(self.stretch)
            }
        };
        let turn = frame * Mat3::from_quat(spawn.end_rotation);
        let launch = effect.launch;
        let speed = launch.slowest.midpoint(launch.fastest) * spawn.speed * params.driven.speed;
        let launched = flattened(turn * (params.driven.direction * spawn.stretch.signum())) * speed;

        // A drop that is let go falls its first spacing at this mean velocity.
        let gravity = flattened(params.driven.gravity);
        let falling = gravity.normalize_or_zero() * (0.5 * gravity.length() * spacing).sqrt();
        let is_aimed =
            launched != Vec3::ZERO && !launch.circles && params.driven.spread <= MOST_SPREAD;
        let velocity = match speed.abs() * longest_axis(turn) > falling.length() {
            true => is_aimed.then_some(launched)?,
            false => falling,
        };
        let along = velocity.try_normalize()?;
        let rate = effect.rate.0 * self.rate(compiled).own;
        let needed = rate * spacing / velocity.length();

        let to_world = turn * Mat3::from_diagonal(spawn.stretch * params.driven.stretch);
        let nozzle = Nozzle::of(compiled, to_world, spacing * needed.sqrt().max(1.0))?;
        // The lattice turns with the emitter, and lies along the longest side of its shape.
        let widest = |axes: [Vec3; 3]| {
            let across = axes.map(|axis| axis.reject_from_normalized(along));
            let is_wider =
                |one: Vec3, other: Vec3| other.length() > 1.01 * one.length() + 1e-3 * spacing;
            let widest = across
                .into_iter()
                .fold(Vec3::ZERO, |one, other| if is_wider(one, other) { other } else { one });
            widest.try_normalize()
        };
        let first = match is_planar {
            true => Vec3::Z.cross(along),
            false => widest(nozzle.half_axes)
                .or_else(|| widest(Vec3::AXES.map(|axis| turn * axis * spacing)))?,
        };
        let second = if is_planar { Vec3::ZERO } else { along.cross(first) };
        let half_size = Vec2::new(nozzle.reach(first), nozzle.reach(second)) / spacing;
        let section = CrossSection {
            half_size: half_size.max(Vec2::splat(0.5)),
            is_round: nozzle.is_round,
            is_planar,
        };

        // The margin keeps rounding from changing the count from step to step.
        let count = (needed - 1e-3).ceil().max((section.area() + 1e-3).floor()).max(1.0);
        (needed >= LEAST_FILL * section.area() && count <= MOST_LANES).then(|| {
            let place = |lane: Vec2| {
                flattened(nozzle.centre) + (first * lane.x + second * lane.y) * spacing
            };
            Tap {
                lanes: section
                    .widened(count)
                    .lanes(count as usize)
                    .into_iter()
                    .map(place)
                    .collect(),
                advance: velocity / rate,
            }
        })
    }

    /// If it is a tap, gives each drop of its stream a spawn of its own. The requests from the index `first` on are this
    /// emitter's.
    pub(super) fn pour(
        &mut self,
        compiled: &CompiledEffect,
        requests: &mut Vec<SpawnRequest>,
        first: usize,
        own: EmitStep,
    ) {
        let is_stream = |request: &SpawnRequest| request.spawn.interval > 0.0;
        let stream = requests[first..].iter().find(|request| is_stream(request));
        let Some(Tap { lanes, advance }) = stream.and_then(|stream| self.tap(compiled, stream))
        else {
            return;
        };
        let stride = scattering_stride(lanes.len());
        for request in requests.split_off(first) {
            if !is_stream(&request) {
                requests.push(request);
                continue;
            }
            // No time goes by in the closing step, so its drops are strung out: ahead of a new stream, or behind one that ends.
            let is_at_once = own.step.is_closing() && request.spawn.first_time >= 1.0;
            let lead = if self.is_running { request.spawn.count as f32 } else { 0.0 };
            for (index, mut single) in singles::split(&request, &compiled.effect).enumerate() {
                let births = &mut self.state.placed_births;
                *births = births.wrapping_add(1);
                let mut offset = lanes[*births as usize % lanes.len() * stride % lanes.len()];
                if is_at_once {
                    offset += advance * (lead - 1.0 - index as f32);
                }
                let (direction, distance) = offset.normalize_and_length();
                let spawn = &mut single.spawn;
                (spawn.scatter, spawn.normal) = (distance, pack_direction(direction));
                spawn.stretch = spawn.stretch.signum() * POINT_STRETCH;
                requests.push(single);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_cross_section_has_all_its_lanes_a_spacing_apart_and_each_takes_its_turn() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let is_planar = random.bool();
            let mut side = || 0.5 + 8.0 * random.f32().powi(3);
            let half_size = Vec2::new(side(), if is_planar { 0.5 } else { side() });
            let section = CrossSection { half_size, is_round: random.bool(), is_planar };
            let count = (section.area() as usize).max(random.usize(1..60));
            let section = section.widened(count as f32);
            let (lanes, stride) = (section.lanes(count), scattering_stride(count));
            assert_eq!(lanes.len(), count, "{section:?}");
            for one in 0..count {
                let lane = |birth: usize| lanes[birth * stride % count];
                assert!(
                    (0..one).all(|other| lane(one).distance(lane(other)) > 0.999),
                    "{section:?}"
                );
                assert!(lane(one).abs().cmple(1.4 * section.half_size + 0.7).all(), "{section:?}");
            }
        }
    }
}
