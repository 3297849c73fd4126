//! The dispatches that find the forces between neighbouring particles.

use std::sync::Arc;

use super::{GpuParticles, job::Side};
use crate::{
    gpu::{
        dispatch::Dispatch,
        error::ComputeError,
        kernel::{build::Build, compose::GROUP_SIZE},
    },
    primitives::sort::{DoubleBuffer, SortBuffers, count_words},
    simulation::{
        backend::{
            interact::{
                COUNT_CONTACTS, ContactParams, FIND_STARTS, FlockParams, GATHER, Grid, INTERACT,
                KEY_BY_CELL, PUSH_APART, STEER,
                fluid::{FIND_DENSITY, FLOW, FluidParams},
            },
            step::Step,
            variant::MotionVariant,
        },
        compiled::effect::CompiledEffect,
        data::{params::MotionParams, trail_clock::TrailPoint},
    },
};

impl GpuParticles {
    /// Sorts the particles by cell into the back buffer, which is idle between steps, and copies
    /// `shared_channels` of a behaviour's attributes for neighbours to read. `then` gets a function that makes a
    /// dispatch over the sorted particles.
    fn with_grid<'a>(
        &'a self,
        grid: Grid,
        shared_channels: u32,
        then: impl FnOnce(&dyn Fn(Arc<Build>) -> Dispatch<'a>),
    ) -> Result<(), ComputeError> {
        let compute = &self.compute;
        let capacity = self.capacity();
        let word_per_slot = || compute.scratch(capacity as usize);
        let keys = [word_per_slot()?, word_per_slot()?];
        let order = [word_per_slot()?, word_per_slot()?];
        let counts = compute.scratch(count_words(capacity))?;
        let starts = compute.scratch(grid.mask as usize + 2)?;
        let launch = |build, threads: u32| {
            (self.dispatch_alone(Side::Front, build, threads.div_ceil(GROUP_SIZE)))
                .uniform("grid", grid)
                .bind_if_used("starts", &*starts)
                .bind_if_used("sorted", &self.storage().particles(Side::Back).buffer.raw())
        };
        let sorting = |kernel, threads, side: usize| {
            launch(compute.build_of(kernel), threads)
                .bind("keys", &*keys[side])
                .bind("order", &*order[side])
        };

        sorting(KEY_BY_CELL, grid.bound, 0).run();
        // The dead have a key one past the others.
        let bytes = (grid.mask.count_ones() + 1).div_ceil(8) as usize;
        let side = compute.sort_low_bytes::<u32>(
            grid.bound,
            bytes,
            &SortBuffers {
                keys: DoubleBuffer { data: &keys[0], spare: &keys[1] },
                values: Some(DoubleBuffer { data: &order[0], spare: &order[1] }),
                counts: &counts,
            },
        );
        sorting(FIND_STARTS, grid.mask / 4 + 2, side).run();
        sorting(GATHER, grid.bound, side).uniform("shared_channels", shared_channels).run();
        then(&|build| launch(build, grid.bound).costing(grid.search_cost()));
        Ok(())
    }

    pub(super) fn interact_with_hook(
        &self,
        compiled: &CompiledEffect,
        step: &Step,
        radius: f32,
    ) -> Result<(), ComputeError> {
        if self.bound() == 0 {
            return Ok(());
        }
        let mut grid = Grid::new(
            &compiled.effect,
            self.frame.expected_particles,
            self.bound(),
            radius,
            step.substep_dt(),
        );
        grid.prediction_time = 0.0;
        self.with_grid(grid, self.layout.custom.channels, |launch| {
            let dispatch = launch(self.build_with_behaviour(compiled, INTERACT))
                .uniform("params", self.params(compiled, step))
                .uniform(
                    "motion_params",
                    MotionParams::new(compiled, step, &self.frame, TrailPoint::NotDue),
                );
            self.with_feedback(dispatch, step).run()
        })
    }

    pub(super) fn find_neighbour_forces(
        &self,
        compiled: &CompiledEffect,
        step: &Step,
    ) -> Result<(), ComputeError> {
        let effect = &compiled.effect;
        let dt = step.substep_dt();
        let build = |kernel| self.compute.build_of(kernel);
        if self.bound() == 0 {
            return Ok(());
        }

        // Each interaction but the first adds to the forces of those before it.
        let mut earlier = 0..;
        let mut grid = |radius| {
            let mut grid =
                Grid::new(effect, self.frame.expected_particles, self.bound(), radius, dt);
            grid.accumulates = earlier.next().unwrap_or_default();
            grid
        };
        if let Some(setting) = effect.mutual_collision {
            let contact = ContactParams::new(effect, setting, dt);
            self.with_grid(grid(2.0 * setting.radius), 0, |launch| {
                [COUNT_CONTACTS, PUSH_APART]
                    .into_iter()
                    .for_each(|kernel| launch(build(kernel)).uniform("contact", contact).run());
            })?;
        }
        if let Some(setting) = effect.fluid {
            let fluid = FluidParams::new(effect, setting, dt);
            self.with_grid(
                Grid { fluid, ..grid(FluidParams::radius(effect, setting)) },
                0,
                |launch| {
                    launch(build(FIND_DENSITY)).run();
                    if fluid.has_walls != 0 {
                        let motion_params =
                            MotionParams::new(compiled, step, &self.frame, TrailPoint::NotDue);
                        let dispatch = launch(build(self.variant(compiled, step).press_on_walls()))
                            .costing(MotionVariant::search_cost(step))
                            .uniform("params", self.params(compiled, step))
                            .uniform("motion_params", motion_params);
                        step.scene.bind(self.with_feedback(dispatch, step), None, false).run();
                    }
                    launch(build(FLOW)).run();
                },
            )?;
        }
        if let Some(flocking) = effect.flocking {
            let flock = FlockParams::new(flocking, dt, step.scene.targets_for(effect));
            self.with_grid(grid(flocking.radius), 0, |launch| {
                launch(build(STEER)).uniform("flock", flock).run()
            })?;
        }
        Ok(())
    }
}
