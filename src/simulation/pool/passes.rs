//! The dispatches of each operation of a step.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    Pool,
    attributes::Attribute,
    kernels::{
        ADVANCE, ADVANCE_SMALL, APPEND, CLEAR, COUNT_DEAD, KEY_BY_AGE, MOVE_IN_PLACE, OBEY, Variant,
    },
    named::Named,
    stored::encode_particles,
    types::{Extras, Ledger, NONE, Params, Particle},
};
use crate::{
    gpu::{
        buffer::GpuBuffer,
        dispatch::{Dispatch, slices},
        error::ComputeError,
        kernel::{
            build::{Build, Builtin},
            compose::GROUP_SIZE,
        },
    },
    octree::{build::PointSource, gravity::GravityLaw},
    points::PointCloud,
    primitives::sort::{DoubleBuffer, SortBuffers, count_words},
    simulation::{
        input::FrameInput,
        loaded::Loaded,
        step::{EventList, Events, Step, Stepper},
    },
};

impl Pool {
    pub(super) fn params(&self, loaded: &Loaded, step: &Step) -> Params {
        Params {
            pages: self.bound().div_ceil(Ledger::PAGE_SLOTS),
            has_gaps: self.has_gaps.into(),
            ..Params::new(loaded, step, self.tables.first_row)
        }
    }

    /// Accounts for the particles that ask to be born in the next pass.
    fn expect(&mut self, step: &Step) -> Result<(), ComputeError> {
        self.requested = self.requested.saturating_add(step.most_births());
        self.require(Attribute::for_births(step, self.requested))
    }

    pub(super) fn inbox<'a>(&'a self, step: &Step<'a>) -> Option<&'a GpuBuffer<UVec4>> {
        match step.events {
            Some(Events { list: EventList::Gpu(list), .. }) => Some(list),
            _ => self.empty_inbox.as_ref(),
        }
    }

    fn with_inbox<'a>(&self, dispatch: Dispatch<'a>, step: &Step) -> Dispatch<'a> {
        self.inbox(step)
            .into_iter()
            .fold(dispatch, |dispatch, inbox| dispatch.bind_if_used("inbox", inbox))
    }

    /// Readies what the kernels of a substep share.
    fn stock(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError> {
        self.fill_annex(step, self.variant(loaded, step).is_general)
    }

    /// A dispatch that reads the front buffer and writes the back one.
    fn pass(&self, build: Arc<Build>, groups: u32) -> Dispatch<'_> {
        self.launch(build, groups)
            .uniform("planes", self.attributes.planes(self.particles.side() ^ 1))
            .bind("ledger", &self.ledger)
            .bind("source", &self.particles.front().raw())
            .bind("particles", &self.particles.back().raw())
            .bind("attributes", &self.attributes.buffer)
    }

    fn variant(&self, loaded: &Loaded, step: &Step) -> Variant {
        Variant::new(self.layout, &loaded.effect, step.scene.around(&loaded.effect))
    }

    /// Binds what `step.wgsl`, `tables.wgsl` and `reports.wgsl` declare, but for `params`.
    pub(super) fn with_settings<'a>(
        &self,
        dispatch: Dispatch<'a>,
        loaded: &Loaded,
        step: &Step,
        is_trail_due: bool,
    ) -> Dispatch<'a> {
        let dispatch = dispatch.bind_if_used("tables", &self.tables.buffer);
        if !self.variant(loaded, step).is_general {
            return dispatch;
        }
        // With nobody listening, nothing is written to the reports.
        dispatch
            .uniform(
                "extras",
                Extras::new(loaded, step, self.tables.first_row, self.tables.trails, is_trail_due),
            )
            .bind_if_used(
                "reports",
                step.outlet.and_then(|outlet| outlet.buffer).unwrap_or(&self.census),
            )
    }

    fn with_scene<'a>(&self, dispatch: Dispatch<'a>, loaded: &Loaded, step: &Step) -> Dispatch<'a> {
        match self.variant(loaded, step) {
            variant if variant.is_general => step.scene.bind(
                dispatch,
                variant.has_textures.then_some(&loaded.field_images),
                variant.has_depth,
            ),
            _ => dispatch,
        }
    }

    /// A variant of `advance.wgsl` from one buffer into the other, with all its arguments but `params`.
    fn moving(
        &self,
        kernel: Builtin,
        groups: u32,
        loaded: &Loaded,
        step: &Step,
        is_trail_due: bool,
    ) -> Dispatch<'_> {
        let pass =
            self.pass(self.moving_build(loaded, self.variant(loaded, step).of(kernel)), groups);
        let pass = self.with_settings(self.with_inbox(pass, step), loaded, step, is_trail_due);
        self.with_scene(pass, loaded, step)
    }

    /// Runs a variant of `advance.wgsl` with a workgroup for each tile.
    fn run_moving(
        &self,
        kernel: Builtin,
        tiles: u32,
        loaded: &Loaded,
        step: &Step,
        is_trail_due: bool,
    ) {
        self.moving(kernel, tiles, loaded, step, is_trail_due)
            .uniform("params", self.params(loaded, step))
            .costing(self.variant(loaded, step).cost(loaded, step, true))
            .run();
    }

    /// Runs `advance_small`, whose one workgroup takes the tiles in turn: in one dispatch, if they fit.
    fn run_in_one_group(&self, tiles: u32, loaded: &Loaded, step: &Step, is_trail_due: bool) {
        let cost = self.variant(loaded, step).cost(loaded, step, true);
        // It closes the books even if there are no particles.
        let tiles = tiles.max(1);
        for slice in slices(tiles, self.compute.watchdog().budget().repeats(cost)) {
            let end_tile = if slice.end == tiles { NONE } else { slice.end };
            let params = Params { first_tile: slice.start, end_tile, ..self.params(loaded, step) };
            self.moving(ADVANCE_SMALL, 1, loaded, step, is_trail_due)
                .uniform("params", params)
                .costing(cost * slice.len() as f64)
                .run();
        }
    }

    fn count_and_tally(&self, loaded: &Loaded, step: &Step, is_eviction: bool) {
        let params = self.params(loaded, step);
        self.inspect(COUNT_DEAD, params.pages).run();
        self.with_inbox(self.inspect(self.layout.tally(is_eviction), 1), step)
            .uniform("params", params)
            .run();
    }

    fn fitting(&self, requested: u64) -> u32 {
        requested.min(self.layout.capacity.into()) as u32
    }

    fn end_pass(&mut self, step: &Step) {
        self.empty_annex(step);
        self.particles.swap();
        self.has_gaps = true;
    }
}

impl Stepper for Pool {
    fn stage<R>(&mut self, label: &'static str, work: impl FnOnce(&mut Self) -> R) -> R {
        self.compute
            .clone()
            .span(crate::gpu::timer::Label::Stage(label, Some(self.swarm)), || work(self))
    }

    fn load(
        &mut self,
        loaded: &Loaded,
        input: &FrameInput,
        rows: usize,
    ) -> Result<(), ComputeError> {
        self.require(Attribute::for_frame(loaded, input, rows))?;
        self.tables.load(&self.compute, loaded, input)
    }

    fn clear(&mut self) {
        self.inspect(CLEAR, 1).run();
        self.known_gone = self.requested;
    }

    fn place(
        &mut self,
        loaded: &Loaded,
        step: &Step,
        clouds: &[PointCloud],
    ) -> Result<(), ComputeError> {
        let old_slots = self.bound();
        self.expect(step)?;
        self.stock(loaded, step)?;
        let compacting = Step { births: &default(), events: None, ..*step };
        self.run_moving(
            ADVANCE,
            old_slots.div_ceil(self.variant(loaded, step).tile()),
            loaded,
            &compacting,
            false,
        );

        // The front buffer is spent now, so the points go up through it.
        let count = self.fitting(step.births.requested);
        let points = clouds.iter().flat_map(PointCloud::points).take(count as usize);
        self.compute.write(
            self.particles.front(),
            0,
            &encode_particles(points.map(Particle::from), self.layout.is_compact),
        )?;
        self.run_moving(APPEND, count.div_ceil(GROUP_SIZE), loaded, step, false);
        self.count_and_tally(loaded, step, false);
        self.end_pass(step);
        Ok(())
    }

    fn make_room(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError> {
        let bound = self.bound();
        if u64::from(bound) + step.most_births() <= u64::from(self.layout.capacity) {
            return Ok(());
        }
        self.stock(loaded, step)?;
        let (groups, compute) = (bound.div_ceil(GROUP_SIZE), &self.compute);
        let evict = self
            .with_inbox(self.inspect(self.layout.evict(), groups), step)
            .uniform("params", self.params(loaded, step));
        if self.layout.has_tree {
            let lend = || compute.scratch(self.layout.capacity as usize);
            let (keys, order, counts) = (
                [lend()?, lend()?],
                [lend()?, lend()?],
                compute.scratch(count_words(self.layout.capacity))?,
            );
            self.inspect(KEY_BY_AGE, groups)
                .uniform("bound", bound)
                .bind("keys", &*keys[0])
                .bind("order", &*order[0])
                .run();
            compute.sort_with::<u32>(
                bound,
                &SortBuffers {
                    keys: DoubleBuffer { data: &keys[0], spare: &keys[1] },
                    values: Some(DoubleBuffer { data: &order[0], spare: &order[1] }),
                    counts: &counts,
                },
            );
            evict.bind("order", &*order[0]).run();
        } else {
            evict.run();
        }
        self.count_and_tally(loaded, step, true);
        self.has_gaps = true;
        Ok(())
    }

    fn obey(&mut self, orders: &[Named]) -> Result<(), ComputeError> {
        self.visit(OBEY, orders).map(drop)
    }

    fn interact(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError> {
        self.find_pushes(loaded, step)
    }

    fn move_in_place(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError> {
        self.stock(loaded, step)?;
        let build = self.moving_build(loaded, self.variant(loaded, step).of(MOVE_IN_PLACE));
        let dispatch = self.with_settings(
            self.inspect_with(build, self.bound().div_ceil(GROUP_SIZE)),
            loaded,
            step,
            false,
        );
        self.with_scene(dispatch, loaded, step)
            .uniform("params", self.params(loaded, step))
            .costing(self.variant(loaded, step).cost(loaded, step, false))
            .run();
        self.empty_annex(step);
        Ok(())
    }

    fn advance(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError> {
        let items = self.bound() + self.fitting(step.most_births());
        self.expect(step)?;
        self.stock(loaded, step)?;
        let is_trail_due = loaded
            .effect
            .trail
            .as_ref()
            .is_some_and(|trail| self.tables.trails.advance(trail, step.dt));
        let variant = self.variant(loaded, step);
        let tiles = items.div_ceil(variant.tile());
        if variant.runs_in_one_group() {
            self.run_in_one_group(tiles, loaded, step, is_trail_due);
        } else {
            self.run_moving(ADVANCE, tiles, loaded, step, is_trail_due);
            self.count_and_tally(loaded, step, false);
        }
        self.end_pass(step);
        Ok(())
    }

    fn list_events(
        &mut self,
        loaded: &Loaded,
        dt: f32,
        sub_emitter: usize,
        room: u32,
    ) -> Result<Events, ComputeError> {
        self.events(loaded, dt, sub_emitter, room)
    }

    fn build_tree(&mut self) {
        let (first_mass, bound) =
            (self.attributes.start(Attribute::Mass, self.particles.side()), self.bound());
        if let (Some(tree), Some(first_mass)) = (&mut self.tree, first_mass) {
            tree.build(
                &self.compute,
                &PointSource {
                    vectors: self.particles.front().cast(),
                    stride: 2,
                    masses: self.attributes.buffer.cast(),
                    first_mass,
                    len: self.ledger.cast(),
                    bound,
                },
            );
        }
    }

    fn attract(&mut self, law: GravityLaw) {
        if let (Some(tree), Some(first)) = (&self.tree, self.attributes.accelerations()) {
            law.accelerate(&self.compute, tree, &self.attributes.buffer.cast(), first);
        }
    }

    fn reorder(&mut self, dt: f32) -> Result<(), ComputeError> {
        if let Some(tree) = &self.tree {
            let pass = self.pass(
                self.compute.build_of(self.layout.reorder()),
                self.bound().div_ceil(GROUP_SIZE),
            );
            pass.uniform("dt", dt).bind("order", &tree.order).run();
            self.particles.swap();
            self.has_gaps = false;
        }
        Ok(())
    }
}
