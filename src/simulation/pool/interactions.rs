//! The dispatches by which a pool's particles feel their neighbours.

use std::sync::Arc;

use super::Pool;
use crate::{
    gpu::{
        dispatch::Dispatch,
        error::ComputeError,
        kernel::{build::Build, compose::GROUP_SIZE},
    },
    primitives::sort::{DoubleBuffer, SortBuffers, count_words},
    simulation::{
        interact::{
            Balls, COUNT_CONTACTS, FIND_DENSITY, FIND_STARTS, FLOW, Flock, GATHER, Grid, INTERACT,
            KEY_BY_CELL, Liquid, PUSH_APART, STEER,
        },
        loaded::Loaded,
        step::Step,
    },
};

impl Pool {
    /// Sorts the particles into the back buffer, which is idle between steps. `then` gets a maker of dispatches over them.
    fn with_grid<'a>(
        &'a self,
        grid: Grid,
        shared_planes: u32,
        then: impl FnOnce(&dyn Fn(Arc<Build>) -> Dispatch<'a>),
    ) -> Result<(), ComputeError> {
        let (compute, capacity) = (&self.compute, self.layout.capacity);
        let lend = || compute.scratch(capacity as usize);
        let (keys, order) = ([lend()?, lend()?], [lend()?, lend()?]);
        let (counts, starts) =
            (compute.scratch(count_words(capacity))?, compute.scratch(grid.mask as usize + 2)?);
        let launch = |build, threads: u32| {
            (self.inspect_with(build, threads.div_ceil(GROUP_SIZE)))
                .uniform("grid", grid)
                .bind_if_used("starts", &*starts)
                .bind_if_used("sorted", &self.particles.back().raw())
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
        sorting(GATHER, grid.bound, side).uniform("shared_planes", shared_planes).run();
        then(&|build| launch(build, grid.bound).costing(grid.search_cost()));
        Ok(())
    }

    pub(super) fn find_pushes(&self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError> {
        let (effect, dt, build) =
            (&loaded.effect, step.part_dt(), |kernel| self.compute.build_of(kernel));
        if self.bound() == 0 {
            return Ok(());
        }
        if let Some(radius) = effect.neighbour_radius() {
            let mut grid = Grid::new(effect, effect.capacity, self.bound(), radius, dt);
            grid.lead = 0.0;
            self.with_grid(grid, self.layout.custom.0, |launch| {
                self.with_settings(launch(self.moving_build(loaded, INTERACT)), loaded, step, false)
                    .uniform("params", self.params(loaded, step))
                    .run()
            })?;
        }
        let mut earlier = 0..;
        let mut grid = |radius| {
            let mut grid = Grid::new(effect, effect.capacity, self.bound(), radius, dt);
            grid.adds = earlier.next().unwrap_or_default();
            grid
        };
        if let Some(balls) = effect.mutual_collision {
            self.with_grid(grid(2.0 * balls.radius), 0, |launch| {
                [COUNT_CONTACTS, PUSH_APART].into_iter().for_each(|kernel| {
                    launch(build(kernel)).uniform("balls", Balls::new(effect, balls, dt)).run()
                });
            })?;
        }
        if let Some((liquid, radius)) = effect.fluid.map(|fluid| Liquid::new(effect, fluid, dt)) {
            self.with_grid(grid(radius), 0, |launch| {
                [FIND_DENSITY, FLOW]
                    .into_iter()
                    .for_each(|kernel| launch(build(kernel)).uniform("liquid", liquid).run())
            })?;
        }
        if let Some(flocking) = effect.flocking {
            let flock = Flock::new(flocking, dt, step.scene.targets_for(effect));
            self.with_grid(grid(flocking.radius), 0, |launch| {
                launch(build(STEER)).uniform("flock", flock).run()
            })?;
        }
        Ok(())
    }
}
