//! A swarm's particles as they are saved or kept for a rewind.

use bevy::prelude::*;
use serde::{Deserialize, Serialize};

use super::{gpu::keep::GpuCopy, particles::Particles, step};
use crate::{
    gpu::{error::ComputeError, journal::Journal},
    simulation::{
        compiled::effect::CompiledEffect,
        data::{
            attributes::{Attribute, STUCK_CHANNELS},
            counters::SavedCounters,
            particle::{DOOMED, FULL_WORDS},
        },
    },
};

/// All slots of a swarm, the dead ones included, in a form that suits both backends.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SavedParticles {
    pub counters: SavedCounters,
    /// The words of each slot's particle, in full precision.
    pub particles: Vec<[u32; FULL_WORDS]>,
    /// The words of each channel of each attribute. A behaviour's have a whole word for each number, and trails have no index.
    pub attributes: Vec<(Attribute, Vec<Vec<u32>>)>,
    /// The words of each slot's trail, one after another.
    pub trails: Vec<u32>,
    /// Those of mutual gravity.
    pub accelerations: Vec<Vec3>,
    /// The cube that the keys of the octree divide, and whether it has a margin. Another could put the particles in another order.
    pub key_space: Option<(Vec3, f32, u32)>,
}

/// Whether a particle with these words is there for the next step.
pub(super) fn stays(particle: &[u32; FULL_WORDS]) -> bool {
    let age = f32::from_bits(particle[3]);
    age >= 0.0 || age == DOOMED
}

impl SavedParticles {
    pub fn alive(&self) -> u32 {
        self.particles.iter().filter(|particle| stays(particle)).count() as u32
    }

    fn channels(&self, attribute: Attribute) -> &[Vec<u32>] {
        self.attributes
            .iter()
            .find(|(own, _)| *own == attribute)
            .map_or(&[], |(_, channels)| channels)
    }

    /// The index of each living particle's instance.
    pub fn instances(&self) -> impl Iterator<Item = u32> {
        let words = self.channels(Attribute::Instance).first();
        self.particles
            .iter()
            .enumerate()
            .filter(|(_, own)| stays(own))
            .map(move |(slot, _)| words.map_or(0, |words| words[slot]))
    }

    /// Whether its parts fit each other, and a swarm with this effect.
    pub fn is_sound(&self, particles: &Particles, compiled: &CompiledEffect) -> bool {
        let (layout, len) = (particles.layout(), self.particles.len());
        let width = |attribute| match attribute {
            Attribute::Custom => compiled.attributes.addresses.len().max(compiled.twin_words),
            Attribute::Trail => 0,
            _ => attribute.channel_count(layout) as usize,
        };
        let fits = |(attribute, channels): &(Attribute, Vec<Vec<u32>>)| {
            channels.len() == width(*attribute)
                && !channels.is_empty()
                && channels.iter().all(|words| words.len() == len)
        };
        self.attributes.iter().all(fits)
            && self.trails.len() == 3 * layout.trail_points as usize * len
            && self.accelerations.len() == if layout.has_gravity { len } else { 0 }
            && self.counters.is_sound(self.alive())
    }

    /// Gives each stuck particle the tag that its collider has now.
    pub fn retag_stuck(&mut self, new_tag: impl Fn(u32) -> u32) {
        let stuck = self.attributes.iter_mut().filter(|(own, channels)| {
            *own == Attribute::Stuck && channels.len() == STUCK_CHANNELS as usize
        });
        stuck.flat_map(|(_, channels)| &mut channels[0]).for_each(|tag| *tag = new_tag(*tag));
    }
}

/// A swarm's particles as they were after one step, where they can be put back with no readback.
pub(crate) enum KeptParticles {
    Gpu(GpuCopy),
    Cpu(SavedParticles),
}

impl Particles {
    /// Reads all its particles. `receive` gets `None` if that fails.
    pub fn save(
        &self,
        compiled: &CompiledEffect,
        journal: &Journal,
        receive: impl FnOnce(&mut World, Option<SavedParticles>) + Send + 'static,
    ) -> Result<(), ComputeError> {
        match self {
            Self::Gpu(particles) => particles.save(compiled, journal, receive)?,
            Self::Cpu(particles) => {
                let saved = particles.save();
                journal.later(move |world| receive(world, Some(saved)));
            }
        }
        Ok(())
    }

    /// Replaces its particles with [sound](SavedParticles::is_sound) ones.
    pub fn restore(
        &mut self,
        compiled: &CompiledEffect,
        saved: &SavedParticles,
    ) -> Result<(), ComputeError> {
        match self {
            Self::Gpu(particles) => particles.change(|own| {
                own.restore(compiled, saved).and_then(|()| step::rebuild_tree(own, compiled))
            }),
            Self::Cpu(particles) => particles
                .restore(saved)
                .and_then(|()| step::rebuild_tree(&mut **particles, compiled)),
        }
    }

    /// `spare` is an older copy, whose memory may be used again.
    pub fn keep(&self, spare: Option<KeptParticles>) -> Result<KeptParticles, ComputeError> {
        Ok(match (self, spare) {
            (Self::Gpu(particles), Some(KeptParticles::Gpu(spare))) => {
                KeptParticles::Gpu(particles.keep(Some(spare))?)
            }
            (Self::Gpu(particles), _) => KeptParticles::Gpu(particles.keep(None)?),
            (Self::Cpu(particles), _) => KeptParticles::Cpu(particles.save()),
        })
    }

    /// Goes back to a copy of its own particles.
    pub fn rewind(
        &mut self,
        compiled: &CompiledEffect,
        kept: &KeptParticles,
    ) -> Result<(), ComputeError> {
        match (self, kept) {
            (Self::Gpu(particles), KeptParticles::Gpu(copy)) => particles
                .change(|own| own.rewind(copy).and_then(|()| step::rebuild_tree(own, compiled))),
            (particles, KeptParticles::Cpu(saved)) => particles.restore(compiled, saved),
            (Self::Cpu(_), KeptParticles::Gpu(_)) => Ok(()),
        }
    }

    /// Moves all that is in the world by `offset`. `are_carried` says for each instance whether it has a frame that moves too.
    pub fn shift(
        &mut self,
        compiled: &CompiledEffect,
        offset: Vec3,
        are_carried: &[u32],
    ) -> Result<(), ComputeError> {
        match self {
            Self::Gpu(particles) => particles.change(|own| {
                own.shift(offset, are_carried).and_then(|()| step::update_tree(own, compiled, 0.0))
            }),
            Self::Cpu(particles) => {
                particles.shift(offset, are_carried);
                step::update_tree(&mut **particles, compiled, 0.0)
            }
        }
    }
}
