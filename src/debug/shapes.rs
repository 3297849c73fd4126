//! Outlines bounds, emitters, colliders, force fields and sensors.

use std::f32::consts::{FRAC_PI_2, TAU};

use bevy::{color::palettes::tailwind, prelude::*};

use super::{
    Lines,
    felt::{ChosenSwarm, Feeling},
    settings::DebugOverlay,
};
use crate::{
    effect::shape::ShapeKind,
    forces::force_type::ForceGizmo,
    maths::Placement,
    simulation::{
        compiled::effect::CompiledEffect,
        emit::emitter::FeedsSwarm,
        scene::force_field::ForceField,
        scene::state::Scene,
        swarm::{stats::SwarmStats, view::SwarmView},
    },
};

/// The colour of what the chosen swarm does not feel.
const UNFELT: Srgba = tailwind::GRAY_600;

fn draw_emitter(
    gizmos: &mut Gizmos<Lines>,
    CompiledEffect { effect, shape, body_radius, .. }: &CompiledEffect,
    transform: &GlobalTransform,
) {
    let color = tailwind::AMBER_400;
    let place = |point| transform.transform_point(point);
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
        ShapeKind::Cone { radius, height, base } => {
            ring(base, flat, 0.0);
            ring(radius, flat, height);
            (0..4).for_each(|side| {
                gizmos.line(
                    place(flat * around(8 * side) * base),
                    place(flat * around(8 * side) * radius + Vec3::Y * height),
                    color,
                )
            });
        }
        // A mesh or a cloud shows as the sphere around it.
        _ => [upright, flat, sideways].into_iter().for_each(|turn| ring(shape.radius, turn, 0.0)),
    }
}

fn draw_field(
    lines: &mut Gizmos<Lines>,
    field: &ForceField,
    transform: &GlobalTransform,
    color: Color,
) {
    let placement = Placement::of(transform);
    let range = Some(field.range * placement.largest_scale()).filter(|range| range.is_finite());
    range.inspect(|&range| _ = lines.sphere(placement.pose, range, color.with_alpha(0.4)));
    let size = range.map_or(1.0, |range| range / 2.0);
    field.force.draw(&mut ForceGizmo { lines, color, transform: *transform, placement, size });
}

pub(super) fn draw(
    mut gizmos: Gizmos<Lines>,
    overlay: Res<DebugOverlay>,
    chosen: ChosenSwarm,
    swarms: Query<(SwarmView, &SwarmStats)>,
    emitters: Query<(&FeedsSwarm, &GlobalTransform)>,
    (scene, transforms): (Res<Scene>, Query<&GlobalTransform>),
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
        .filter(|(swarm, _)| overlay.covers(swarm.entity))
        .filter_map(|(_, stats)| stats.bounds)
    {
        gizmos.aabb_3d(bounds, Transform::IDENTITY, tailwind::GRAY_400.with_alpha(0.4));
    }
    for (feeds, transform) in emitters.iter().filter(|(feeds, _)| overlay.covers(feeds.swarm())) {
        swarms
            .get(feeds.swarm())
            .iter()
            .flat_map(|(swarm, _)| swarm.state())
            .for_each(|state| draw_emitter(&mut gizmos, &state.compiled, transform));
    }
    let feeling = chosen.feeling();
    let if_felt = |color, is_felt: &dyn Fn(Feeling) -> bool| {
        Color::from(if feeling.is_none_or(is_felt) { color } else { UNFELT })
    };
    for (entity, is_sensor, shape, layers) in scene.shapes() {
        let color = match is_sensor {
            true => if_felt(tailwind::VIOLET_400, &|feeling| feeling.feels_sensor(layers)),
            false => if_felt(tailwind::GREEN_400, &|feeling| feeling.feels_collider(layers)),
        };
        transforms
            .get(entity)
            .into_iter()
            .filter(|own| is_placed(own))
            .for_each(|own| shape.draw(&mut gizmos, own, color));
    }
    for (field, transform) in fields.iter().filter(|(_, transform)| is_placed(transform)) {
        let color = if_felt(tailwind::SKY_400, &|feeling| feeling.feels_field(field));
        draw_field(&mut gizmos, field, transform, color);
    }
}
