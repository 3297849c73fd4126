//! Outlines bounds, emitters, colliders, force fields and sensors.

use std::f32::consts::{FRAC_PI_2, TAU};

use bevy::{color::palettes::tailwind, prelude::*};

use super::{Lines, settings::DebugOverlay};
use crate::{
    effect::{force::ForceKind, shape::ShapeKind},
    simulation::{
        emitter::FeedsSwarm,
        hearing::sensor::ParticleSensor,
        loaded::Loaded,
        results::SwarmStats,
        runtime::Runtime,
        scene::{
            collider::{ColliderShape, PRISM, ParticleCollider},
            force::ForceField,
        },
        track::pose_and_scale,
    },
};

/// The lines in each direction of a plane or a heightfield.
const GRID: u32 = 16;

fn collider(
    gizmos: &mut Gizmos<Lines>,
    shape: &ColliderShape,
    transform: &GlobalTransform,
    color: Srgba,
) {
    let (pose, scale) = pose_and_scale(transform);
    let turned = |turn: Quat| pose * Isometry3d::from_rotation(turn);
    match shape.scaled(scale) {
        ColliderShape::Rounded { half, radius, tilt } if half.z >= PRISM => {
            gizmos
                .rounded_rect(turned(tilt), 2.0 * (half.xy() + radius), color)
                .corner_radius(radius);
        }
        ColliderShape::Rounded { half, radius, tilt } => {
            gizmos.rounded_cuboid(turned(tilt), 2.0 * (half + radius), color).edge_radius(radius);
        }
        ColliderShape::HalfSpace(normal) => {
            gizmos.grid(
                turned(Quat::from_rotation_arc(Vec3::Z, normal)),
                UVec2::splat(GRID),
                Vec2::ONE,
                color.with_alpha(0.25),
            );
            gizmos.arrow(pose * Vec3::ZERO, pose * normal, color);
        }
        ColliderShape::Heightfield(field) => {
            let (last, heights) = (field.grid() - 1, field.heights());
            let point = |x, z| {
                let at = UVec2::new(x, z) * last / GRID;
                let place = (2.0 * at.as_vec2() / last.as_vec2() - 1.0) * field.half_size();
                transform.transform_point(
                    place.extend(heights[(at.y * (last.x + 1) + at.x) as usize]).xzy(),
                )
            };
            for line in 0..=GRID {
                gizmos.linestrip((0..=GRID).map(|step| point(line, step)), color);
                gizmos.linestrip((0..=GRID).map(|step| point(step, line)), color);
            }
        }
    }
}

fn emitter(
    gizmos: &mut Gizmos<Lines>,
    Loaded { effect, shape, body_radius, .. }: &Loaded,
    transform: &GlobalTransform,
) {
    let (color, place) = (tailwind::AMBER_400, |point| transform.transform_point(point));
    let around = |share: u32| Vec2::from_angle(share as f32 / 32.0 * TAU).extend(0.0);
    let mut ring = |radius: f32, turn: Quat, height: f32| {
        gizmos.lineloop(
            (0..32).map(|share| place(turn * around(share) * radius + Vec3::Y * height)),
            color,
        )
    };
    let [upright, flat, sideways] =
        [Quat::IDENTITY, Quat::from_rotation_x(FRAC_PI_2), Quat::from_rotation_y(FRAC_PI_2)];
    match effect.shape.kind {
        ShapeKind::Point => gizmos.cross(transform.translation(), 2.0 * body_radius, color),
        ShapeKind::Cuboid(half) => {
            gizmos.cube(*transform * Transform::from_scale(2.0 * half), color)
        }
        ShapeKind::Circle(radius) => {
            ring(radius, if effect.planar.is_some() { upright } else { flat }, 0.0)
        }
        ShapeKind::Cone { radius, height } => {
            ring(radius, flat, height);
            (0..4).for_each(|side| {
                gizmos.line(
                    place(Vec3::ZERO),
                    place(flat * around(8 * side) * radius + Vec3::Y * height),
                    color,
                )
            });
        }
        // A mesh or a cloud shows as the sphere around it.
        _ => [upright, flat, sideways].into_iter().for_each(|turn| ring(shape.radius, turn, 0.0)),
    }
}

fn field(gizmos: &mut Gizmos<Lines>, field: &ForceField, transform: &GlobalTransform) {
    let (color, (pose, scale)) = (tailwind::SKY_400, pose_and_scale(transform));
    let range = Some(field.range * scale.abs().max_element()).filter(|range| range.is_finite());
    range.inspect(|&range| _ = gizmos.sphere(pose, range, color.with_alpha(0.4)));
    let (size, middle) = (range.map_or(1.0, |range| range / 2.0), |at: Vec3| pose * (at * scale));
    let mut arrow = |from: Vec3, way: Vec3| {
        _ = gizmos.arrow(from, from + pose.rotation * way.normalize_or_zero() * size, color)
    };
    match &field.force.0 {
        ForceKind::Gravity(acceleration) => arrow(middle(Vec3::ZERO), *acceleration),
        ForceKind::Wind(wind) => arrow(middle(Vec3::ZERO), wind.velocity),
        ForceKind::Vortex(vortex) => {
            arrow(middle(vortex.at), vortex.axis);
            gizmos.circle(
                Isometry3d::new(
                    middle(vortex.at),
                    pose.rotation
                        * Quat::from_rotation_arc(Vec3::Z, vortex.axis.normalize_or(Vec3::Y)),
                ),
                size,
                color,
            );
        }
        ForceKind::Attractor(attractor) => gizmos.cross(middle(attractor.at), size / 2.0, color),
        ForceKind::CurlNoise(noise) => gizmos.cross(pose, noise.size / 2.0, color),
        ForceKind::VectorField(field) => gizmos
            .cube(*transform * Transform::from_translation(field.at).with_scale(field.size), color),
    }
}

pub(super) fn draw(
    mut gizmos: Gizmos<Lines>,
    overlay: Res<DebugOverlay>,
    swarms: Query<(Entity, &SwarmStats, &Runtime)>,
    emitters: Query<(&FeedsSwarm, &GlobalTransform)>,
    colliders: Query<(AnyOf<(&ParticleCollider, &ParticleSensor)>, &GlobalTransform)>,
    fields: Query<(&ForceField, &GlobalTransform)>,
) {
    if !overlay.shapes {
        return;
    }
    let is_placed = |transform: &GlobalTransform| {
        transform.affine().is_finite() && transform.affine().matrix3.determinant().is_normal()
    };
    for bounds in swarms
        .iter()
        .filter(|(swarm, ..)| overlay.covers(*swarm))
        .filter_map(|(_, stats, _)| stats.bounds)
    {
        gizmos.aabb_3d(bounds, Transform::IDENTITY, tailwind::GRAY_400.with_alpha(0.4));
    }
    for (feeds, transform) in emitters.iter().filter(|(feeds, _)| overlay.covers(feeds.swarm())) {
        swarms
            .get(feeds.swarm())
            .iter()
            .flat_map(|(.., runtime)| &runtime.live)
            .for_each(|live| emitter(&mut gizmos, &live.loaded, transform));
    }
    for ((solid, sensor), transform) in
        colliders.iter().filter(|(_, transform)| is_placed(transform))
    {
        let shapes = [
            (solid, tailwind::GREEN_400),
            (sensor.map(|sensor| &sensor.shape), tailwind::VIOLET_400),
        ];
        for (shape, color) in shapes {
            let sound = shape.filter(|shape| shape.check(Isometry3d::IDENTITY, Vec3::ONE).is_ok());
            sound.inspect(|sound| collider(&mut gizmos, &sound.shape, transform, color));
        }
    }
    fields
        .iter()
        .filter(|(_, transform)| is_placed(transform))
        .for_each(|(force, transform)| field(&mut gizmos, force, transform));
}
