//! The overlay's own copies of particles, which leave the game's snapshots alone.

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::settings::{DebugOverlay, OverlayPage, ParticleView};
use crate::{
    gpu::journal::Journal,
    simulation::{
        query::snapshot::{ParticleSnapshot, peek},
        swarm::view::{ParticlesVersion, SwarmView},
    },
};

/// What the colours of a swarm's particles show.
#[derive(Clone, Copy)]
pub(super) struct ColorScale {
    pub view: ParticleView,
    /// The values at the two ends of the colour ramp.
    pub range: [f32; 2],
}

#[derive(Default)]
pub(super) struct OverlaySnapshot {
    pub particles: Option<ParticleSnapshot>,
    /// How the swarm was last coloured.
    pub colored: Option<ColorScale>,
    /// Whether `particles` has arrived since the swarm was last coloured.
    pub is_fresh: bool,
    /// The version that was last asked for.
    asked: Option<ParticlesVersion>,
    is_in_flight: bool,
}

#[derive(Resource, Default)]
pub(super) struct OverlaySnapshots(pub EntityHashMap<OverlaySnapshot>);

impl OverlaySnapshots {
    pub fn of(&self, swarm: Entity) -> Option<&ParticleSnapshot> {
        self.0.get(&swarm)?.particles.as_ref()
    }
}

/// Asks for a snapshot of each swarm that the overlay needs one of. Each swarm has at most one read in flight.
pub(super) fn request(
    overlay: Res<DebugOverlay>,
    journal: Res<Journal>,
    mut snapshots: ResMut<OverlaySnapshots>,
    swarms: Query<SwarmView>,
) {
    let is_wanted = |swarm| {
        let is_studied = overlay.picked.is_some()
            || (overlay.slice.is_some() && overlay.page == OverlayPage::Swarm);
        (overlay.visible && overlay.click.is_some())
            || (overlay.covers(swarm)
                && (overlay.particles != ParticleView::Own
                    || (overlay.swarm.is_some() && is_studied)))
    };
    snapshots.0.retain(|&entity, _| {
        is_wanted(entity) && swarms.get(entity).is_ok_and(|swarm| swarm.state().is_some())
    });
    for swarm in swarms.iter().filter(|swarm| is_wanted(swarm.entity) && swarm.state().is_some()) {
        let entity = swarm.entity;
        let snapshot = snapshots.0.entry(entity).or_default();
        let receive = move |world: &mut World, particles| {
            if let Some(snapshot) = world.resource_mut::<OverlaySnapshots>().0.get_mut(&entity) {
                snapshot.particles = Some(particles);
                snapshot.is_fresh = true;
                snapshot.is_in_flight = false;
            }
        };
        if !snapshot.is_in_flight
            && snapshot.asked != swarm.particles_version()
            && peek(&swarm, &journal, receive)
        {
            snapshot.asked = swarm.particles_version();
            snapshot.is_in_flight = true;
        }
    }
}
