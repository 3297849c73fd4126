//! Sums the forces on one particle, as `forces_at` in `motion.wgsl` does.

use bevy::prelude::*;

use super::{
    columns::Body,
    motion::{ParticleContext, Substep},
};
use crate::{
    forces::{force::ForceRecord, force_type::ForceSample},
    maths::{DRAG_STREAM, Orientation, hash_random},
    simulation::{data::bvh::items_meeting, scene::force_field::FieldRecord},
};

impl ParticleContext<'_> {
    /// The acceleration, and in `w` the drag, halfway through a move of `dt` that ends at `time`.
    pub fn forces_at(&self, body: &Body, dt: f32, time: f32) -> Vec4 {
        let substep @ Substep { params, motion_params, tables, .. } = self.substep;
        let position = body.position + 0.5 * dt * body.velocity;
        let particle = ForceSample {
            offset: position + self.anchor,
            velocity: body.velocity,
            time: time - 0.5 * dt,
            dt,
            substep: motion_params.usual_dt,
            is_planar: substep.is_planar,
            seed: params.emission.seed,
            serial: body.serial,
            images: &substep.fields,
        };
        let (gravity, drag, strength) = self
            .driven()
            .map_or((params.gravity, 1.0, 1.0), |own| (own.gravity, own.drag, own.forces));
        let mut own = (gravity * self.scale).extend(drag * self.drag_of(body));
        for index in 0..motion_params.force_count {
            let force: ForceRecord = tables.nth(motion_params.first_force, index);
            let (offset, orientation) = match force.has_position() {
                true => (position - self.origin(), self.orientation()),
                false => {
                    (particle.offset, Orientation { scale: self.scale, ..Orientation::IDENTITY })
                }
            };
            own += strength
                * if orientation == Orientation::IDENTITY {
                    force.evaluate(ForceSample { offset, ..particle })
                } else {
                    let (offset, velocity) =
                        (orientation.undo(offset), orientation.undo(particle.velocity));
                    let found = force.evaluate(ForceSample { offset, velocity, ..particle });
                    orientation.apply(found.xyz()).extend(found.w)
                };
        }
        let sum =
            self.stretched(own.xyz()).extend(own.w) + substep.field_forces(particle, self.layers);
        substep.flattened(sum.xyz()).extend(sum.w)
    }

    fn drag_of(&self, body: &Body) -> f32 {
        let Substep { variant, params, motion_params, tables, .. } = self.substep;
        variant.steady_drag.unwrap_or_else(|| {
            let lifetime = self.lifetime_of(body.serial);
            let life = if lifetime > 0.0 { (body.age / lifetime).min(1.0) } else { 0.0 };
            let random = hash_random(params.emission.seed, body.serial, DRAG_STREAM);
            motion_params.drag.sample(*tables, random, life, body.velocity.length() / self.scale).x
        })
    }
}

impl Substep<'_> {
    /// The sum of the scene's force fields that reach a particle, whose offset is from the world's origin.
    fn field_forces(&self, particle: ForceSample, layers: u32) -> Vec4 {
        let position = particle.offset;
        let reach = Vec3::Z * if self.is_planar { 1e30 } else { 0.0 };
        let tree = self.step.scene.index.field_tree();
        let felt =
            items_meeting(self.scene, tree, position - reach, position + reach).filter_map(|at| {
                let field: FieldRecord = self.scene.get(at);
                let inside = field.range - self.flattened(position - field.centre).length();
                (inside > 0.0 && field.layers & layers != 0).then(|| {
                    (inside / field.fade.max(1e-6)).min(1.0) * field.force.evaluate(particle)
                })
            });
        felt.sum()
    }
}
