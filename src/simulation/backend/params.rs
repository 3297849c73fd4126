//! Fills in the uniforms of a step from an effect.

use bevy::prelude::*;

use super::{frame_tables::FrameTables, step::Step};
use crate::{
    effect::{
        collision::{Collision, Response},
        shape::ShapeKind,
    },
    gpu::record::GpuEnum,
    simulation::{
        colliders::record::ColliderRole,
        compiled::effect::CompiledEffect,
        data::{
            NONE,
            packing::split_u64,
            params::{Emission, EmissionShape, MotionParams, StepParams},
            trail_clock::TrailPoint,
        },
    },
};

/// The unit of [`StepParams::ticks`].
pub(super) const TICKS_A_SECOND: f64 = (1 << 20) as f64;

impl Emission {
    pub fn new(CompiledEffect { effect, shape: table, .. }: &CompiledEffect) -> Self {
        let (shape, extent) = match effect.shape.kind {
            ShapeKind::Point => (EmissionShape::Sphere, Vec3::ZERO),
            ShapeKind::Sphere(radius) => (EmissionShape::Sphere, Vec3::X * radius),
            ShapeKind::Cuboid(half) => (EmissionShape::Cuboid, half),
            ShapeKind::Circle(radius) => (EmissionShape::Circle, Vec3::X * radius),
            ShapeKind::Ring { inner, outer } => {
                (EmissionShape::Circle, Vec3::new(outer, inner / outer.max(1e-30), 0.0))
            }
            ShapeKind::Cone { radius, height, base } => {
                (EmissionShape::Cone, Vec3::new(radius, height, base / radius.max(1e-30)))
            }
            ShapeKind::Mesh(_) => (EmissionShape::Mesh, Vec3::ZERO),
            ShapeKind::Points(_) | ShapeKind::Image { .. } => (EmissionShape::Points, Vec3::ZERO),
            ShapeKind::Line(..) => (EmissionShape::Line, Vec3::ZERO),
            ShapeKind::AnimatedMesh => (EmissionShape::Surface, Vec3::ZERO),
        };
        Self {
            extent,
            shape: shape.id(),
            direction: effect.launch.direction.unwrap_or_default(),
            spread: effect.launch.spread,
            speed: Vec2::new(effect.launch.slowest, effect.launch.fastest),
            lifetime: effect.lifetime.range(),
            mass: effect.mass(),
            seed: effect.seed.0,
            inherited: effect.launch.inherited,
            is_surface: effect.shape.is_surface.into(),
            is_planar: effect.planar.is_some().into(),
            items: table.items,
            arc: effect.shape.arc.map_or(1.0, |arc| arc / std::f32::consts::TAU),
            circles: effect.launch.circles.into(),
        }
    }
}

impl StepParams {
    pub(super) fn new(compiled: &CompiledEffect, step: &Step, frame: &FrameTables) -> Self {
        let effect = &compiled.effect;
        let births = step.births;
        Self {
            emission: Emission::new(compiled),
            gravity: effect.gravity_in_use(),
            drag: effect.drag.0.constant().map_or(0.0, |drag| drag.x),
            requested: split_u64(births.requested),
            first_spawn: frame.first_entry + births.first_spawn,
            spawn_count: births.spawn_count,
            span: step.span(),
            dt: step.substep_dt(),
            whole_dt: step.dt,
            pages: 0,
            has_tree: effect.has_tree().into(),
            has_gaps: 0,
            per_event: step.events.as_ref().map_or(1, |events| events.per_event),
            wanted: births.wanted,
            instance_capacity: if step.needs_admitting() { frame.instance_capacity } else { NONE },
            instances: frame.instances,
            crowd_instance: frame.crowd_instance.unwrap_or(NONE),
            first_activity: frame.first_activity(),
            parent_instances: frame.parent_instances,
            first_parent_event: 0,
            holds_survivors: step.holds_survivors.into(),
            limit: frame.limit,
            points_instance: frame.points_instance,
            ration: frame.entry_of(births.ration),
            first_kick: frame.entry_of(births.first_kick),
            ticks: UVec2::from(
                step.span()
                    .to_array()
                    .map(|share| (step.time_at(share) * TICKS_A_SECOND) as u64 as u32),
            ),
            dither: step.dither(),
            event_scatter: step
                .events
                .map_or(0.0, |events| compiled.scatter_of(events.per_event, 1.0)),
            first_block: frame.blocks.first,
            block_stride: frame.blocks.stride,
            is_driven: (!effect.drives.is_empty()).into(),
            padding: 0,
        }
    }
}

impl MotionParams {
    pub(super) fn new(
        compiled: &CompiledEffect,
        step: &Step,
        frame: &FrameTables,
        trail_point: TrailPoint,
    ) -> Self {
        let trails = frame.trails;
        let effect = &compiled.effect;
        let collision = effect.collision.unwrap_or(Collision::die());
        Self {
            drag: compiled.curves.drag,
            time: step.time_at(step.span().y) as f32,
            speed_limit: effect.speed_limit.map_or(f32::MAX, |limit| limit.0),
            first_force: compiled.first_force,
            force_count: effect.forces.len() as u32,
            first_frame: frame.entry_of(step.births.first_frame),
            trail_due: if trail_point == TrailPoint::Due { trails.newest } else { NONE },
            trail_newest: trails.newest,
            trail_interval: trails.interval.max(1e-30),
            layers: effect.layers.0,
            response: collision.response.id(),
            restitution: collision.restitution,
            friction: collision.friction,
            radius: effect.collision_radius(),
            stopping_roles: ColliderRole::Sensor.id()
                | effect.collision.map_or(0, |_| ColliderRole::Solid.id()),
            look_ahead: effect.flocking.map_or(0.0, |flocking| 3.0 * flocking.radius),
            avoidance: effect
                .flocking
                .map_or(0.0, |flocking| 1.5 * flocking.avoid * flocking.agility()),
            first_event: step.sink.map_or(0, |sink| sink.first_event),
            event_capacity: step.sink.map_or(0, |sink| sink.event_capacity),
            event_source: step.sink.map_or(0, |sink| sink.source),
            reports_births: effect.report_births.is_some().into(),
            reports_deaths: effect.report_deaths.is_some().into(),
            makes_hits: effect.hit_particles.is_some().into(),
            default_mass: effect.default_contact_mass(),
            spacing: effect.spacing().unwrap_or(0.0),
            ground_grip: match collision.response {
                Response::Bounce => (10.0 * collision.friction).min(1.0),
                Response::Stick | Response::Die => 1.0,
            },
            usual_dt: step.usual_dt / step.substep_count as f32,
            pace: step.pace,
            foresight: step.foresight.unwrap_or(0.0),
            lateness: step.births.lateness,
            event_stride: step.sink.map_or(0, |sink| sink.event_stride),
            hooks_substeps: effect.hooks_substeps().into(),
            depth_thickness: collision
                .depth_thickness
                .filter(|_| step.scene.has_depth())
                .unwrap_or(0.0),
        }
    }
}
