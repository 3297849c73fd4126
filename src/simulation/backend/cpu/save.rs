//! Copies all particles of a swarm on the CPU, puts such a copy back, and moves them with the world's origin.

use bevy::{math::bounding::Aabb3d, prelude::*};

use super::{
    AttributeLayout, CpuCounters, CpuParticles,
    advance::PassCounts,
    columns::{AGE, Body, ParticleColumns},
    motion::load,
};
use crate::{
    gpu::error::ComputeError,
    octree::nodes::KeySpace,
    simulation::{
        backend::saved::SavedParticles,
        data::{NONE, attributes::Attribute, counters::SavedCounters, particle::Particle},
    },
};

impl CpuParticles {
    pub fn save(&self) -> SavedParticles {
        let (columns, trail_words) = (&self.columns, 3 * self.layout.trail_points as usize);
        let slots = || 0..columns.len();
        let particle = |Body { position, velocity, age, serial }| {
            bytemuck::cast(Particle::new(position, age, velocity, serial))
        };
        let channel = |channel: u32| {
            slots().map(|slot| columns.row(slot)[trail_words + channel as usize]).collect()
        };
        let CpuCounters { totals, pressure, ref last_pass } = self.counters;
        let mut saved = SavedParticles {
            counters: SavedCounters { totals, cut_short: 0, pressure, tally: last_pass.tally() },
            particles: slots().map(|slot| particle(columns.body(slot))).collect(),
            attributes: self
                .attribute_layout
                .iter(self.layout)
                .map(|(attribute, channels)| (attribute, channels.map(channel).collect()))
                .collect(),
            trails: slots().flat_map(|slot| &columns.row(slot)[..trail_words]).copied().collect(),
            accelerations: self.accelerations.clone(),
            key_space: self.tree().map(|tree| tree.key_space.cube()),
        };
        saved
            .accelerations
            .resize(if self.layout.has_gravity { columns.len() } else { 0 }, Vec3::ZERO);
        saved
    }

    pub fn restore(&mut self, saved: &SavedParticles) -> Result<(), ComputeError> {
        let trail_words = 3 * self.layout.trail_points as usize;
        let attributes = self
            .layout
            .attributes()
            .filter(|&own| own != Attribute::Trail)
            .chain(saved.attributes.iter().map(|(own, _)| *own));
        let layout =
            AttributeLayout::default().with_all(attributes, self.layout).unwrap_or_default();
        let mut columns =
            ParticleColumns { stride: trail_words + layout.count as usize, ..default() };
        columns.resize(saved.particles.len())?;
        let channels = saved.attributes.iter().flat_map(|(attribute, channels)| {
            (layout.channel(*attribute).unwrap_or_default() as usize..).zip(channels)
        });
        let channels: Vec<_> = channels.collect();
        self.workers.map(columns.chunks(0), |mut chunk| {
            for (index, slot) in (0..chunk.len()).zip(chunk.first..) {
                let particle: Particle = bytemuck::cast(saved.particles[slot]);
                let (position, age) = (particle.position_age.xyz(), particle.position_age.w);
                chunk.set(
                    index,
                    Body {
                        position,
                        age,
                        velocity: particle.velocity(),
                        serial: particle.velocity_serial.w,
                    },
                );
                let (trail, row) = chunk.row(index).split_at_mut(trail_words);
                trail.copy_from_slice(&saved.trails[slot * trail_words..][..trail_words]);
                channels.iter().for_each(|&(channel, words)| row[channel] = words[slot]);
            }
        });
        let SavedCounters { totals, pressure, tally, .. } = saved.counters;
        let Aabb3d { min: low, max: high } =
            tally.bounds().unwrap_or(Aabb3d { min: Vec3A::MAX, max: Vec3A::MIN });
        let last_pass = PassCounts {
            alive: tally.alive,
            low,
            high,
            speeds: Vec3A::splat(tally.top_speed() / 3_f32.sqrt()),
            ..default()
        };
        (self.counters, self.has_gaps, self.first_born) =
            (CpuCounters { totals, pressure, last_pass }, true, columns.len());
        (self.columns, self.attribute_layout) = (columns, layout);
        self.accelerations.clone_from(&saved.accelerations);
        if let Some(cube) = saved.key_space {
            (self.tree.key_space, self.tree.keeps_key_space) = (KeySpace::of_cube(cube), true);
        }
        Ok(())
    }

    /// As `shift` in `upkeep.wgsl`.
    pub fn shift(&mut self, offset: Vec3, are_carried: &[u32]) {
        let channels = self.channels();
        let shift = |words: &mut [u32]| {
            bytemuck::cast_slice_mut::<_, Vec3>(words).iter_mut().for_each(|point| *point += offset)
        };
        self.workers.map(self.columns.chunks(0), |mut chunk| {
            for index in (0..chunk.len())
                .filter(|&index| chunk.floats[AGE][index] >= 0.0)
                .collect::<Vec<_>>()
            {
                (0..3).for_each(|axis| chunk.floats[axis][index] += offset[axis]);
                let row = chunk.row(index);
                let is_carried =
                    are_carried[load::<1>(&channels, row, channels.instance)[0] as usize] != 0;
                shift(&mut row[..channels.first_word as usize]);
                for channel in [channels.origin, channels.local]
                    .into_iter()
                    .filter(|&channel| channel != NONE && !is_carried)
                {
                    shift(&mut row[(channels.first_word + channel) as usize..][..3]);
                }
            }
        });
        self.counters.last_pass.low += Vec3A::from(offset);
        self.counters.last_pass.high += Vec3A::from(offset);
    }
}
