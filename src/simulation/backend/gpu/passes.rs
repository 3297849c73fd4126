//! The dispatches of each operation of a step.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    GpuParticles,
    kernels::{
        ADVANCE, ADVANCE_SMALL, APPEND, APPLY_COMMANDS, CLEAR, COUNT_DEAD, CountAfter, KEY_BY_AGE,
        MOVE_IN_PLACE,
    },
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
        backend::{
            step::{SpawnEventList, SpawnEvents, Step, Stepper},
            variant::MotionVariant,
        },
        compiled::effect::CompiledEffect,
        data::{
            NONE,
            attributes::Attribute,
            counters::Counters,
            id::ParticleRef,
            params::{MotionParams, StepParams},
            particle::{Particle, encode_particles},
            trail_clock::TrailPoint,
        },
        emit::frame_input::FrameInput,
    },
};

impl GpuParticles {
    pub(super) fn params(&self, compiled: &CompiledEffect, step: &Step) -> StepParams {
        StepParams {
            pages: self.bound().div_ceil(Counters::PAGE_SLOTS),
            has_gaps: self.has_gaps.into(),
            ..StepParams::new(compiled, step, self.tables.first_frame_entry)
        }
    }

    /// Accounts for the particles that ask to be born in the next pass.
    fn expect_births(&mut self, step: &Step) -> Result<(), ComputeError> {
        self.requested = self.requested.saturating_add(step.most_births());
        self.require(Attribute::for_births(step, self.requested))
    }

    pub(super) fn parent_events<'a>(&'a self, step: &Step<'a>) -> Option<&'a GpuBuffer<UVec4>> {
        match step.events {
            Some(SpawnEvents { list: SpawnEventList::Gpu(list), .. }) => Some(list),
            _ => self.no_parent_events.as_ref(),
        }
    }

    fn with_parent_events<'a>(&self, dispatch: Dispatch<'a>, step: &Step) -> Dispatch<'a> {
        self.parent_events(step).into_iter().fold(dispatch, |dispatch, parent_events| {
            dispatch.bind_if_used("parent_events", parent_events)
        })
    }

    /// Uploads the scene if the substep's kernels read it, and packs the bindings on a downlevel device.
    fn prepare_bindings(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
    ) -> Result<(), ComputeError> {
        self.pack_bindings(step, self.variant(compiled, step).is_general)
    }

    /// A dispatch that reads the front buffer and writes the back one.
    fn ping_pong_dispatch(&self, build: Arc<Build>, groups: u32) -> Dispatch<'_> {
        self.launch(build, groups)
            .uniform("channels", self.attributes.channels(self.buffers.side() ^ 1))
            .bind("counters", &self.counters)
            .bind("source", &self.buffers.front().raw())
            .bind("particles", &self.buffers.back().raw())
            .bind("attributes", &self.attributes.buffer)
    }

    fn variant(&self, compiled: &CompiledEffect, step: &Step) -> MotionVariant {
        MotionVariant::new(self.layout, &compiled.effect, step.scene.features_for(&compiled.effect))
    }

    /// Binds the tables, and for the general kernel `motion_params` and the feedback buffer.
    pub(super) fn with_effect_bindings<'a>(
        &self,
        dispatch: Dispatch<'a>,
        compiled: &CompiledEffect,
        step: &Step,
        trail_point: TrailPoint,
    ) -> Dispatch<'a> {
        let dispatch = dispatch.bind_if_used("tables", &self.tables.buffer);
        if !self.variant(compiled, step).is_general {
            return dispatch;
        }
        // With nobody listening nothing is written to the feedback, so any buffer can fill its binding.
        dispatch
            .uniform(
                "motion_params",
                MotionParams::new(
                    compiled,
                    step,
                    self.tables.first_frame_entry,
                    self.tables.trails,
                    trail_point,
                ),
            )
            .bind_if_used(
                "feedback",
                step.sink.and_then(|sink| sink.buffer).unwrap_or(&self.live_instances),
            )
    }

    fn with_scene<'a>(
        &self,
        dispatch: Dispatch<'a>,
        compiled: &CompiledEffect,
        step: &Step,
    ) -> Dispatch<'a> {
        match self.variant(compiled, step) {
            variant if variant.is_general => step.scene.bind(
                dispatch,
                variant.has_textures.then_some(&compiled.field_images),
                variant.has_depth,
            ),
            _ => dispatch,
        }
    }

    /// A variant of `advance.wgsl` from one buffer into the other, with all its arguments but `params`.
    fn advance_dispatch(
        &self,
        kernel: Builtin,
        groups: u32,
        compiled: &CompiledEffect,
        step: &Step,
        trail_point: TrailPoint,
    ) -> Dispatch<'_> {
        let pass = self.ping_pong_dispatch(
            self.build_with_behaviour(compiled, self.variant(compiled, step).specialise(kernel)),
            groups,
        );
        let pass = self.with_effect_bindings(
            self.with_parent_events(pass, step),
            compiled,
            step,
            trail_point,
        );
        self.with_scene(pass, compiled, step)
    }

    /// Runs a variant of `advance.wgsl` with a workgroup for each tile.
    fn run_per_tile(
        &self,
        kernel: Builtin,
        tiles: u32,
        compiled: &CompiledEffect,
        step: &Step,
        trail_point: TrailPoint,
    ) {
        self.advance_dispatch(kernel, tiles, compiled, step, trail_point)
            .uniform("params", self.params(compiled, step))
            .costing(self.variant(compiled, step).advance_cost(compiled, step))
            .run();
    }

    /// Runs `advance_small`, whose one workgroup takes the tiles in turn: in one dispatch, if they fit.
    fn run_in_one_group(
        &self,
        tiles: u32,
        compiled: &CompiledEffect,
        step: &Step,
        trail_point: TrailPoint,
    ) {
        let cost = self.variant(compiled, step).advance_cost(compiled, step);
        // The kernel updates the counters, so it must run even if there are no particles.
        let tiles = tiles.max(1);
        for slice in slices(tiles, self.compute.watchdog().budget().repeats(cost)) {
            let end_tile = if slice.end == tiles { NONE } else { slice.end };
            let params =
                StepParams { first_tile: slice.start, end_tile, ..self.params(compiled, step) };
            self.advance_dispatch(ADVANCE_SMALL, 1, compiled, step, trail_point)
                .uniform("params", params)
                .costing(cost * slice.len() as f64)
                .run();
        }
    }

    /// Runs the prefix sums over the dead mask, and updates the counters.
    fn count_dead(&self, compiled: &CompiledEffect, step: &Step, after: CountAfter) {
        let params = self.params(compiled, step);
        self.dispatch_in_place(COUNT_DEAD, params.pages).run();
        self.with_parent_events(self.dispatch_in_place(self.layout.scan_pages(after), 1), step)
            .uniform("params", params)
            .run();
    }

    fn within_capacity(&self, requested: u64) -> u32 {
        requested.min(self.layout.capacity.into()) as u32
    }

    fn end_pass(&mut self, step: &Step) {
        self.unpack_feedback(step);
        self.buffers.swap();
        self.has_gaps = true;
    }
}

impl Stepper for GpuParticles {
    fn stage<R>(&mut self, label: &'static str, work: impl FnOnce(&mut Self) -> R) -> R {
        self.compute
            .clone()
            .span(crate::gpu::timer::Label::Stage(label, Some(self.swarm)), || work(self))
    }

    fn load(
        &mut self,
        compiled: &CompiledEffect,
        input: &FrameInput,
        instances: usize,
    ) -> Result<(), ComputeError> {
        self.require(Attribute::for_frame(compiled, input, instances))?;
        self.tables.load(&self.compute, compiled, input)
    }

    fn clear(&mut self) {
        self.dispatch_in_place(CLEAR, 1).run();
        self.known_gone = self.requested;
    }

    fn add_points(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        clouds: &[PointCloud],
    ) -> Result<(), ComputeError> {
        let old_slots = self.bound();
        self.expect_births(step)?;
        self.prepare_bindings(compiled, step)?;
        let compacting = Step { births: &default(), events: None, ..*step };
        self.run_per_tile(
            ADVANCE,
            old_slots.div_ceil(self.variant(compiled, step).tile()),
            compiled,
            &compacting,
            TrailPoint::NotDue,
        );

        // The survivors have left the front buffer, so the points are uploaded through it.
        let count = self.within_capacity(step.births.requested);
        let points = clouds.iter().flat_map(PointCloud::points).take(count as usize);
        self.compute.write(
            self.buffers.front(),
            0,
            &encode_particles(points.map(Particle::from), self.layout.is_half_precision),
        )?;
        self.run_per_tile(APPEND, count.div_ceil(GROUP_SIZE), compiled, step, TrailPoint::NotDue);
        self.count_dead(compiled, step, CountAfter::Advance);
        self.end_pass(step);
        Ok(())
    }

    fn evict_oldest(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        let bound = self.bound();
        if u64::from(bound) + step.most_births() <= u64::from(self.layout.capacity) {
            return Ok(());
        }
        self.prepare_bindings(compiled, step)?;
        let groups = bound.div_ceil(GROUP_SIZE);
        let compute = &self.compute;
        let evict = self
            .with_parent_events(self.dispatch_in_place(self.layout.evict(), groups), step)
            .uniform("params", self.params(compiled, step));
        if self.layout.has_tree {
            let word_per_slot = || compute.scratch(self.layout.capacity as usize);
            let keys = [word_per_slot()?, word_per_slot()?];
            let order = [word_per_slot()?, word_per_slot()?];
            let counts = compute.scratch(count_words(self.layout.capacity))?;
            self.dispatch_in_place(KEY_BY_AGE, groups)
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
        self.count_dead(compiled, step, CountAfter::Eviction);
        self.has_gaps = true;
        Ok(())
    }

    fn apply_commands(&mut self, commands: &[ParticleRef]) -> Result<(), ComputeError> {
        self.run_by_id(APPLY_COMMANDS, commands).map(drop)
    }

    fn interact(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        self.find_neighbour_forces(compiled, step)
    }

    fn move_in_place(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
    ) -> Result<(), ComputeError> {
        self.prepare_bindings(compiled, step)?;
        let build = self
            .build_with_behaviour(compiled, self.variant(compiled, step).specialise(MOVE_IN_PLACE));
        let dispatch = self.with_effect_bindings(
            self.dispatch_build_in_place(build, self.bound().div_ceil(GROUP_SIZE)),
            compiled,
            step,
            TrailPoint::NotDue,
        );
        self.with_scene(dispatch, compiled, step)
            .uniform("params", self.params(compiled, step))
            .costing(self.variant(compiled, step).move_in_place_cost(compiled, step))
            .run();
        self.unpack_feedback(step);
        Ok(())
    }

    fn advance(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        let items = self.bound() + self.within_capacity(step.most_births());
        self.expect_births(step)?;
        self.prepare_bindings(compiled, step)?;
        let trail_point = compiled
            .effect
            .look
            .trail
            .as_ref()
            .map_or(TrailPoint::NotDue, |trail| self.tables.trails.advance(trail, step.dt));
        let variant = self.variant(compiled, step);
        let tiles = items.div_ceil(variant.tile());
        if variant.runs_in_one_group() {
            self.run_in_one_group(tiles, compiled, step, trail_point);
        } else {
            self.run_per_tile(ADVANCE, tiles, compiled, step, trail_point);
            self.count_dead(compiled, step, CountAfter::Advance);
        }
        self.end_pass(step);
        Ok(())
    }

    fn list_events(
        &mut self,
        compiled: &CompiledEffect,
        dt: f32,
        sub_emitter: usize,
        max_events: u32,
    ) -> Result<SpawnEvents, ComputeError> {
        self.events(compiled, dt, sub_emitter, max_events)
    }

    fn build_tree(&mut self) {
        let first_mass = self.attributes.start(Attribute::Mass, self.buffers.side());
        let bound = self.bound();
        if let (Some(tree), Some(first_mass)) = (&mut self.tree, first_mass) {
            tree.build(
                &self.compute,
                &PointSource {
                    vectors: self.buffers.front().cast(),
                    stride: 2,
                    masses: self.attributes.buffer.cast(),
                    first_mass,
                    len: self.counters.cast(),
                    bound,
                },
            );
        }
    }

    fn compute_gravity(&mut self, law: GravityLaw) {
        if let (Some(tree), Some(first)) = (&self.tree, self.attributes.accelerations()) {
            law.accelerate(&self.compute, tree, &self.attributes.buffer.cast(), first);
        }
    }

    fn reorder(&mut self, dt: f32) -> Result<(), ComputeError> {
        if let Some(tree) = &self.tree {
            let pass = self.ping_pong_dispatch(
                self.compute.build_of(self.layout.reorder()),
                self.bound().div_ceil(GROUP_SIZE),
            );
            pass.uniform("dt", dt).bind("order", &tree.order).run();
            self.buffers.swap();
            self.has_gaps = false;
        }
        Ok(())
    }
}
