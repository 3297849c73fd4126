//! Particles that stick to a collider, as in `stuck.wgsl`, whose comments explain it.

use bevy::prelude::*;

use super::{
    columns::Body,
    contact_force::Touch,
    contact_search::ContactSearch,
    motion::{Move, ParticleContext, Substep},
};
use crate::{
    gpu::record::GpuEnum,
    maths::{UpperTriangular, rotate, unrotate},
    simulation::{
        colliders::record::{ColliderRecord, ColliderRole},
        data::{attributes::STUCK_POSITION_CHANNEL, packing::pack_rotation, particle::DIED},
    },
};

fn stretch_of(collider: &ColliderRecord) -> UpperTriangular {
    UpperTriangular { scale: collider.scale.xyz(), shear: collider.shear.xyz() }
}

impl ParticleContext<'_> {
    /// Sticks a particle to a collider at some share of the step. Its centre is at `lift` from the surface.
    pub fn stick(&mut self, body: &Body, collider: &ColliderRecord, share: f32, lift: Vec3) {
        let (channels, pose) = (&self.substep.channels, collider.pose_at(share));
        let on_surface =
            collider.grown(unrotate(pose.rotation, body.position - pose.position - lift), share);
        let stretch @ UpperTriangular { scale, shear } = stretch_of(collider);
        let is_flat = scale.abs().cmple(Vec3::splat(1e-5 * scale.length()));
        let anchor =
            UpperTriangular { scale: Vec3::select(is_flat, Vec3::splat(1e30), scale), shear }
                .undo(on_surface);
        let offset = on_surface - stretch.apply(anchor) + unrotate(pose.rotation, lift);
        self.save(channels.stuck, [collider.tag]);
        self.save_vector(channels.stuck_anchor, anchor);
        self.save_vector(channels.stuck + STUCK_POSITION_CHANNEL, offset);
        self.save_vector(channels.heading, body.velocity);
    }

    /// As [`move_with_collider`](Self::move_with_collider), but a sensor in the particle's path consumes it.
    pub fn move_stuck(&mut self, body: &mut Body, forces: Vec4, own: Move) {
        let start = body.position;
        self.move_with_collider(body, forces, own);
        let search = ContactSearch::new(body.position, own.span, ColliderRole::Sensor.id());
        if let Some(contact) = self.first_contact(start, &search) {
            self.record_hit(body, &contact, 0.0, Vec3::ZERO);
            body.age = DIED;
        }
    }

    /// Moves a stuck particle to its place on its collider at the end of `span`, or lets it go if that is gone. The
    /// collider bears the `forces` on it meanwhile.
    fn move_with_collider(&mut self, body: &mut Body, forces: Vec4, own: Move) {
        let (start, Move { span, frame_way, dt, .. }) = (*body, own);
        let Substep { channels, params, motion_params, .. } = self.substep;
        let Some(collider) = self.tagged_collider(channels.stuck) else {
            return self.save(channels.stuck, [0]);
        };
        let (first, last) = (collider.pose_at(span.x), collider.pose_at(span.y));
        let own = stretch_of(&collider).apply(self.load_vector(channels.stuck_anchor))
            + self.load_vector(channels.stuck + STUCK_POSITION_CHANNEL);
        body.position = last.position + rotate(last.rotation, own);
        let way = (collider.end_position - collider.start_position)
            + (rotate(collider.end_rotation, own) - rotate(collider.start_rotation, own));
        let velocity = (way - frame_way) * motion_params.pace / params.whole_dt;
        body.velocity = if span.y > span.x { velocity } else { Vec3::ZERO };
        let lost_velocity =
            start.velocity - body.velocity + (forces.xyz() - forces.w * body.velocity) * dt;
        self.push_collider(&collider, start.position, span.x, lost_velocity, Touch::Lasting);
        if collider.start_rotation != collider.end_rotation {
            let turn = last.rotation * first.rotation.conjugate();
            self.save_vector(channels.heading, rotate(turn, self.load_vector(channels.heading)));
            if self.frame.is_none() {
                let turned =
                    Vec4::from(turn * self.orientation().rotation) + params.dither / 32_767.0;
                self.save(channels.rotation, pack_rotation(Quat::from_vec4(turned)));
            }
        }
    }
}
