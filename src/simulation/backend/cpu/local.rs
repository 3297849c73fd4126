//! Moves a particle of local space about its emitter, as `local.wgsl` does.

use bevy::prelude::*;

use super::{
    columns::Body,
    motion::{ParticleContext, load},
};
use crate::{
    gpu::record::Entries,
    maths::Orientation,
    simulation::data::{
        NONE,
        attributes::{Channels, unpack_layers},
        frame::FrameRecord,
        packing::{unpack_factor, unpack_rotation},
    },
};

/// The frame of the instance of the particle in a row. `first` is the entry of the first, or [`NONE`] in world space.
pub(super) fn frame_of(
    tables: Entries,
    first: u32,
    channels: &Channels,
    row: &[u32],
) -> Option<FrameRecord> {
    (first != NONE).then(|| tables.nth(first, load::<1>(channels, row, channels.instance)[0]))
}

pub(super) fn spawn_scale(channels: &Channels, row: &[u32]) -> f32 {
    unpack_factor(load::<1>(channels, row, channels.scale)[0])
}

pub(super) fn world_orientation(
    frame: Option<&FrameRecord>,
    channels: &Channels,
    row: &[u32],
) -> Orientation {
    let rotation = match channels.rotation {
        NONE => Quat::IDENTITY,
        channel => unpack_rotation(load(channels, row, channel)),
    };
    let own = Orientation { rotation, scale: spawn_scale(channels, row) };
    frame.map_or(own, |frame| frame.orientation().around(own))
}

impl ParticleContext<'_> {
    /// Runs `work` on a body whose position is meanwhile relative to [`anchor`](Self::anchor).
    #[inline]
    pub fn in_frame(&mut self, body: &mut Body, work: impl FnOnce(&mut Self, &mut Body)) {
        let (substep, channels) = (self.substep, &self.substep.channels);
        self.scale = spawn_scale(channels, self.row).abs();
        self.layers =
            unpack_layers(self.load::<1>(channels.layers)[0], substep.motion_params.layers);
        let Some(frame) =
            frame_of(substep.tables, substep.motion_params.first_frame, channels, self.row)
        else {
            return work(self, body);
        };
        let local = self.load_vector(channels.local);
        let entered_at = frame.axes() * local;
        (self.anchor, self.scale) = (frame.origin, self.scale * frame.scale.abs());
        (self.frame, body.position) = (Some(frame), entered_at);
        work(self, body);
        self.save_vector(channels.local, local + frame.to_local(body.position - entered_at));
        body.position += frame.origin;
    }

    /// Where its emitter was at its birth, relative to the anchor.
    pub fn origin(&self) -> Vec3 {
        let origin = self.load_vector(self.substep.channels.origin);
        self.frame.as_ref().map_or(origin, |frame| frame.axes() * origin)
    }

    pub fn orientation(&self) -> Orientation {
        world_orientation(self.frame.as_ref(), &self.substep.channels, self.row)
    }

    /// Stretches an acceleration of the effect's own as the frame is stretched.
    pub fn stretched(&self, acceleration: Vec3) -> Vec3 {
        self.frame
            .as_ref()
            .map_or(acceleration, |frame| frame.axes() * frame.orientation().undo(acceleration))
    }
}
