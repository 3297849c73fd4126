//! The overlay's own copies of particles, which leave the game's snapshots alone.

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::settings::{DebugOverlay, OverlayPage, ParticleView};
use crate::{
    gpu::journal::Journal,
    simulation::{runtime::Runtime, snapshot::ParticleSnapshot},
};

#[derive(Default)]
pub(super) struct Sample {
    pub particles: Option<ParticleSnapshot>,
    /// The view that its swarm was last coloured by, and the range of those colours.
    pub colored: Option<(ParticleView, [f32; 2])>,
    /// Whether it has not been coloured since it arrived.
    pub is_fresh: bool,
    asked: Option<(u64, u64)>,
    is_awaited: bool,
}

#[derive(Resource, Default)]
pub(super) struct Samples(pub EntityHashMap<Sample>);

impl Samples {
    pub fn of(&self, swarm: Entity) -> Option<&ParticleSnapshot> {
        self.0.get(&swarm)?.particles.as_ref()
    }
}

/// Each swarm has at most one on its way.
pub(super) fn request(
    overlay: Res<DebugOverlay>,
    journal: Res<Journal>,
    mut samples: ResMut<Samples>,
    swarms: Query<(Entity, &Runtime)>,
) {
    let is_wanted = |swarm| {
        let is_studied = overlay.picked.is_some()
            || (overlay.slice.is_some() && overlay.page == OverlayPage::Swarm);
        (overlay.visible && overlay.click.is_some())
            || (overlay.covers(swarm)
                && (overlay.particles != ParticleView::Own
                    || (overlay.swarm.is_some() && is_studied)))
    };
    samples.0.retain(|&swarm, _| {
        is_wanted(swarm) && swarms.get(swarm).is_ok_and(|(_, runtime)| runtime.live.is_some())
    });
    for (swarm, runtime) in
        swarms.iter().filter(|(swarm, runtime)| is_wanted(*swarm) && runtime.live.is_some())
    {
        let sample = samples.0.entry(swarm).or_default();
        let receive = move |world: &mut World, particles| {
            if let Some(sample) = world.resource_mut::<Samples>().0.get_mut(&swarm) {
                (sample.particles, sample.is_fresh, sample.is_awaited) =
                    (Some(particles), true, false);
            }
        };
        if !sample.is_awaited
            && sample.asked != runtime.edition()
            && runtime.peek(&journal, receive)
        {
            (sample.asked, sample.is_awaited) = (runtime.edition(), true);
        }
    }
}
