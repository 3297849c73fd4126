//! The forces within a liquid, as in `pressure.wgsl` and `fluid.wgsl`, whose comments explain them.

use bevy::prelude::*;

use super::{grid::CpuGrid, interact::NeighbourForce, motion::ParticleContext};
use crate::simulation::backend::interact::fluid::{
    BULK_DAMPING, FLUID_STIFFNESS, FluidParams, MOST_COMPRESSION, RELAXATION_RATE, RELAXED_SHARE,
    SPRAY_GAP, SPRAY_PARTING,
};

/// What the passes before [`CpuGrid::flow`] find for a drop.
#[derive(Clone, Copy, Default)]
pub(super) struct DropState {
    pub density: f32,
    /// The acceleration that walls give it.
    pub from_walls: Vec3,
}

pub(super) fn pressure_of(density: f32) -> f32 {
    FLUID_STIFFNESS * (density - 1.0).min(MOST_COMPRESSION) / (density * density)
}

impl ParticleContext<'_> {
    pub fn relaxed_density(&mut self, sum: f32, fluid: &FluidParams) -> f32 {
        let channel = self.substep.channels.compression;
        let compression = (sum / fluid.rest_density - 1.0).max(0.0);
        let lasting = f32::from_bits(self.load::<1>(channel)[0])
            .lerp(compression.min(MOST_COMPRESSION), RELAXATION_RATE);
        // It would fade through the subnormal numbers, at which a CPU is slow.
        self.save(channel, [if lasting > 1e-20 { lasting.to_bits() } else { 0 }]);
        1.0 + (compression - RELAXED_SHARE * lasting).max(0.0)
    }
}

impl CpuGrid {
    /// The sum of the kernel over a drop's neighbours.
    pub fn kernel_sum(&self, index: usize) -> f32 {
        let mut sum = 0.0;
        self.for_each_neighbour(index, |_, _, distance| {
            sum += (1.0 - distance / self.settings.radius).powi(2)
        });
        sum
    }

    /// `drops` is in the order of the sorted particles.
    pub fn flow(&self, index: usize, fluid: &FluidParams, drops: &[DropState]) -> NeighbourForce {
        let grid = &self.settings;
        let velocity = self.members[index].velocity;
        let DropState { density, from_walls } = drops[index];
        let pressure = pressure_of(density);
        let radius_per_substep = grid.radius / grid.dt;
        let mut change = Vec3::ZERO;
        let is_crowded = self.for_each_neighbour(index, |other, offset, gap| {
            let towards = self.direction_to(offset, gap, index, other);
            let nearness = 1.0 - gap / grid.radius;
            let relative = self.members[other].velocity - velocity;
            let parting = relative.dot(towards);
            let share = 1.0 / density.max(drops[other].density);
            let shortfall = (SPRAY_GAP - gap / fluid.spacing).max(0.0);
            let lag = (SPRAY_PARTING * shortfall * fluid.spacing / grid.dt - parting).max(0.0);
            let repulsion = 2.0
                * radius_per_substep
                * nearness
                * (pressure + pressure_of(drops[other].density))
                + lag * shortfall * share * share;
            let drag = relative * fluid.blend + towards * parting.min(0.0) * BULK_DAMPING;
            change += drag * nearness * nearness * share - towards * repulsion;
        });
        NeighbourForce {
            acceleration: change / (fluid.rest_density * grid.dt) + from_walls,
            drag: 0.0,
            is_crowded,
        }
    }
}
