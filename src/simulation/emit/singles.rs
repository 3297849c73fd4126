//! Gives each particle a spawn of its own, where the CPU must place it: on a ribbon, or on an animated mesh.

use bevy::prelude::*;

use super::{
    frame::Frame,
    requests::{ActiveEmitter, EmitStep, SpawnRequest},
};
use crate::{
    effect::{Effect, emission::Space, shape::ShapeKind},
    maths::{SHAPE_STREAM, hash_random},
    simulation::data::{packing::pack_direction, spawn::Spawn},
};

/// One run of births is thinned to this many, and to the capacity.
const MOST_SINGLES: u32 = 1 << 16;

pub(super) fn are_needed(effect: &Effect) -> bool {
    effect.look.ribbon().is_some() || effect.shape.kind == ShapeKind::AnimatedMesh
}

/// A request for each particle of this one, in the order of their births.
pub(super) fn split(request: &SpawnRequest, effect: &Effect) -> impl Iterator<Item = SpawnRequest> {
    let whole = request.spawn;
    let count = whole.count.min(effect.capacity).min(MOST_SINGLES);
    let interval = whole.interval * whole.count as f32 / count as f32;
    (0..count).map(move |index| {
        let time = (whole.first_time + index as f32 * interval).min(whole.first_time.max(1.0));
        let share = time.clamp(0.0, 1.0);
        let (position, rotation) = (
            whole.start.lerp(whole.end, share),
            whole.start_rotation.lerp(whole.end_rotation, share),
        );
        let spawn = Spawn { first_time: time, count: 1, rationed: 1, ..whole }
            .at(Isometry3d::new(position, rotation));
        SpawnRequest { spawn, ..request.clone() }
    })
}

impl ActiveEmitter<'_> {
    /// Replaces the requests from the index `first` on, which are this emitter's.
    pub(super) fn split_into_singles(
        &mut self,
        effect: &Effect,
        requests: &mut Vec<SpawnRequest>,
        first: usize,
        own: EmitStep,
    ) {
        let mut singles = Vec::new();
        for request in requests.drain(first..) {
            singles.extend(split(&request, effect));
        }
        singles.sort_by(|one, other| one.spawn.first_time.total_cmp(&other.spawn.first_time));
        for SpawnRequest { spawn, .. } in &mut singles {
            let ago = match own.step.is_closing() && spawn.first_time >= 1.0 {
                true => 0.0,
                false => own.lead + f64::from(1.0 - spawn.first_time) * own.step.dt,
            };
            if effect.shape.kind == ShapeKind::AnimatedMesh {
                self.place_on_surface(effect, spawn, ago.min(own.lead + own.step.dt), own);
            } else if effect.space == Space::World
                && !own.step.is_closing()
                && let Some(pose) =
                    self.state.ribbon.as_ref().and_then(|path| path.pose(effect, ago))
            {
                *spawn = spawn.at(self.layer_pose(effect, pose));
            }
            if let Some(path) = &mut self.state.ribbon {
                path.join(effect, spawn, ago);
            }
        }
        requests.append(&mut singles);
    }

    /// Moves a spawn to a random point of the emitter's meshes, as that was `ago` seconds before the frame's time.
    fn place_on_surface(&mut self, effect: &Effect, spawn: &mut Spawn, ago: f64, own: EmitStep) {
        let state = &mut *self.state;
        let Some(surface) = &state.surface else {
            return;
        };
        state.placed_births = state.placed_births.wrapping_add(1);
        let seed = state.timeline.seed.unwrap_or_default();
        let random =
            [0, 1, 2, 3].map(|lane| hash_random(seed, state.placed_births, SHAPE_STREAM + lane));
        let point = surface.sample(random.into());
        let mut velocity =
            if own.elapsed > 0.0 { point.way / own.elapsed as f32 } else { Vec3::ZERO };
        let (emitter, mut normal) = (state.poses.shown, point.normal);
        let position = match effect.space {
            Space::World => point.position - (velocity + spawn.velocity) * ago as f32,
            Space::Local => {
                let undo = |vector| Frame::undo(emitter.rotation, self.stretch, vector);
                (velocity, normal) = (undo(velocity), undo(normal).normalize_or(Vec3::Y));
                undo(point.position - Vec3::from(emitter.translation))
            }
        };
        // The launch is turned and mirrored with the spawn, so that is taken out of the normal.
        let normal = spawn.end_rotation.inverse() * normal * spawn.stretch.signum();
        *spawn = Spawn {
            start: position,
            end: position,
            velocity: velocity + spawn.velocity,
            normal: pack_direction(normal),
            ..*spawn
        };
    }
}
