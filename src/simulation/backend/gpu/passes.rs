//! The jobs of each operation of a step.

use bevy::prelude::*;

use super::{
    GpuParticles,
    job::{Job, SharedBindings, Side, Stage},
    kernels::{
        ADVANCE, APPEND, APPLY_COMMANDS, CLEAR, CLEAR_TALLIES, COUNT_DEAD, CountAfter, KEY_BY_AGE,
        MOVE_IN_PLACE, TALLY,
    },
    part::Part,
    region::Region,
    storage::Sizes,
};
use crate::{
    gpu::{
        dispatch::Dispatch,
        error::ComputeError,
        kernel::{build::Builtin, compose::GROUP_SIZE},
        record::Record,
        timer::Label,
        watchdog::cost::Cost,
    },
    octree::{build::PointSource, gravity::GravityLaw, properties::OctreePoint},
    points::Point,
    primitives::sort::{DoubleBuffer, SortBuffers, count_words},
    simulation::{
        backend::{
            step::{SpawnEventList, SpawnEvents, Step, Stepper},
            variant::MotionVariant,
        },
        compiled::effect::CompiledEffect,
        data::{
            attributes::Attribute,
            counters::Counters,
            id::{ParticleRef, RowList},
            params::{MotionParams, StepParams},
            particle::{Particle, encode_particles},
            tally::Tally,
            trail_clock::TrailPoint,
        },
        emit::frame_input::{Births, FrameInput},
    },
};

/// The cost of each workgroup's worth of requests in `admit`.
const ADMIT_ROUND: Cost = Cost::new(100.0, 10_000.0);
/// A workgroup of `tally` whose particles all contend for the same words.
const TALLY_GROUP: Cost = Cost::new(2_000.0, 20_000.0);

impl GpuParticles {
    pub(super) fn params(&self, compiled: &CompiledEffect, step: &Step) -> StepParams {
        StepParams {
            pages: self.bound().div_ceil(Counters::PAGE_SLOTS),
            has_gaps: self.has_gaps.into(),
            first_parent_event: self.parent_events(step).map_or(0, Region::first_entry),
            ..StepParams::new(compiled, step, &self.frame)
        }
    }

    /// Accounts for the particles that ask to be born in the next pass, and returns how many of them may be.
    fn expect_births(&mut self, step: &Step) -> u32 {
        self.requested = self.requested.saturating_add(step.most_births());
        let most = self.frame.most_particles;
        self.known_gone = self.known_gone.max(self.requested.saturating_sub(most.into()));
        step.most_births().min(self.bound().into()) as u32
    }

    /// The parent's spawn events, if this is the swarm of a sub-emitter. The list is empty if the step has none.
    pub(super) fn parent_events<'a>(&'a self, step: &Step<'a>) -> Option<&'a Region> {
        match step.events {
            Some(SpawnEvents { list: SpawnEventList::Gpu(list), .. }) => Some(list),
            _ => self.layout.is_sub_emitter.then(|| self.region(Part::SpawnEvents)),
        }
    }

    fn with_parent_events<'a>(&self, dispatch: Dispatch<'a>, step: &Step) -> Dispatch<'a> {
        let lists = self.parent_events(step).into_iter();
        lists.fold(dispatch, |dispatch, list| {
            dispatch.bind_if_used("parent_events", &list.buffer.raw())
        })
    }

    fn parent_bindings(&self, step: &Step) -> SharedBindings {
        SharedBindings {
            buffer: self.parent_events(step).map(|list| list.buffer.allocation().id),
            ..default()
        }
    }

    pub(super) fn with_feedback<'a>(&self, dispatch: Dispatch<'a>, step: &Step) -> Dispatch<'a> {
        // With nobody listening nothing is written to the feedback, so any buffer can fill its binding.
        let feedback = step.sink.and_then(|sink| sink.buffer);
        dispatch.bind_if_used("feedback", feedback.unwrap_or(&self.region(Part::Tallies).buffer))
    }

    pub(super) fn variant(&self, compiled: &CompiledEffect, step: &Step) -> MotionVariant {
        MotionVariant::new(
            self.layout,
            &compiled.effect,
            self.features(step.scene.features_for(compiled.layers_in_use)),
        )
    }

    /// Runs a job that takes `params` and may count the parent's events.
    fn run_counting(&self, job: Job, stage: Stage, params: StepParams, step: &Step) {
        job.record("params", params).run_with(stage, self.parent_bindings(step), |dispatch| {
            self.with_parent_events(dispatch, step)
        });
    }

    /// Runs a variant of `advance.wgsl`.
    fn run_motion(&self, motion: Motion, compiled: &CompiledEffect, step: &Step) {
        let Motion { kernel, variant, stage, groups, trail_point } = motion;
        let (side, cost) = match stage {
            Stage::MoveInPlace => (Side::Front, variant.move_in_place_cost(compiled, step)),
            _ => (Side::Back, variant.advance_cost(compiled, step)),
        };
        let job = self
            .job_on(side, self.build_with_behaviour(compiled, variant.specialise(kernel)), groups)
            .costing(cost);
        if !variant.is_general {
            return self.run_counting(job, stage, self.params(compiled, step), step);
        }
        let bindings = SharedBindings {
            feedback: step.sink.and_then(|sink| Some(sink.buffer?.allocation().id)),
            images: compiled.field_images.0.each_ref().map(|image| image.as_ref().map(Handle::id)),
            ..self.parent_bindings(step)
        };
        job.record("params", self.params(compiled, step))
            .record("motion_params", MotionParams::new(compiled, step, &self.frame, trail_point))
            .run_with(stage, bindings, |dispatch| {
                let dispatch = self.with_feedback(self.with_parent_events(dispatch, step), step);
                step.scene.bind(
                    dispatch,
                    variant.has_textures.then_some(&compiled.field_images),
                    variant.has_depth,
                )
            });
    }

    /// Runs the prefix sums over the dead mask, and updates the counters. `follows_job` is whether a job with the
    /// step's `params` was run just before.
    fn count_dead(
        &self,
        compiled: &CompiledEffect,
        step: &Step,
        after: CountAfter,
        follows_job: bool,
    ) {
        let params = self.params(compiled, step);
        let [count, scan] = match after {
            CountAfter::Advance => [Stage::Count, Stage::Scan],
            CountAfter::Eviction => [Stage::CountEvicted, Stage::ScanEvicted],
        };
        let job = if follows_job { Self::next_job } else { Self::job };
        job(self, self.build(COUNT_DEAD), params.pages).run(count);
        self.run_counting(
            job(self, self.build(self.layout.scan_pages(after)), 1),
            scan,
            params,
            step,
        );
    }

    fn end_pass(&mut self, compiled: &CompiledEffect, step: &Step, follows_job: bool) {
        self.count_dead(compiled, step, CountAfter::Advance, follows_job);
        self.unpack_feedback(step);
        let storage = self.storage_mut();
        (storage.front, storage.is_tallied) = (storage.front ^ 1, false);
        self.has_gaps = true;
    }

    /// Brings the tallies of its instances up to date, if it has several.
    pub fn tally(&mut self) {
        if self.frame.instances > 1 && !std::mem::replace(&mut self.storage_mut().is_tallied, true)
        {
            let words = self.frame.instances * Tally::WORDS as u32;
            self.stage("step", |this| {
                this.job(this.build(CLEAR_TALLIES), words.div_ceil(GROUP_SIZE))
                    .run(Stage::ClearTallies);
                let tally = this.job(this.build(TALLY), this.bound().div_ceil(GROUP_SIZE));
                tally.costing(TALLY_GROUP).run(Stage::Tally);
            });
        }
    }

    /// Removes the oldest of a swarm that is in its octree's order, which takes a sort by age.
    fn evict_from_tree(&self, params: StepParams, step: &Step) -> Result<(), ComputeError> {
        let (compute, bound) = (&self.compute, self.bound());
        let word_per_slot = || compute.scratch(self.capacity() as usize);
        let keys = [word_per_slot()?, word_per_slot()?];
        let order = [word_per_slot()?, word_per_slot()?];
        let counts = compute.scratch(count_words(self.capacity()))?;
        let launch = |kernel| {
            self.dispatch_alone(Side::Front, self.build(kernel), bound.div_ceil(GROUP_SIZE))
                .bind("order", &*order[0])
        };
        launch(KEY_BY_AGE).uniform("bound", bound).bind("keys", &*keys[0]).run();
        compute.sort_with::<u32>(
            bound,
            &SortBuffers {
                keys: DoubleBuffer { data: &keys[0], spare: &keys[1] },
                values: Some(DoubleBuffer { data: &order[0], spare: &order[1] }),
                counts: &counts,
            },
        );
        self.with_parent_events(launch(self.layout.evict()), step).uniform("params", params).run();
        Ok(())
    }
}

/// One run of a kernel of `advance.wgsl`.
#[derive(Clone, Copy)]
struct Motion {
    kernel: Builtin,
    variant: MotionVariant,
    stage: Stage,
    groups: u32,
    trail_point: TrailPoint,
}

impl Motion {
    /// A run of `advance` over this many old slots and births.
    fn advance(variant: MotionVariant, items: u32, trail_point: TrailPoint) -> Self {
        Self {
            kernel: ADVANCE,
            variant,
            stage: Stage::Advance,
            groups: items.div_ceil(variant.tile()),
            trail_point,
        }
    }
}

impl Stepper for GpuParticles {
    fn stage<R>(&mut self, label: &'static str, work: impl FnOnce(&mut Self) -> R) -> R {
        // A slab times its jobs when it dispatches them.
        if self.layout.is_batched {
            return work(self);
        }
        self.compute.clone().span(Label::Stage(label, vec![(self.swarm, 1.0)]), || work(self))
    }

    fn load(&mut self, compiled: &CompiledEffect, input: &FrameInput) -> Result<(), ComputeError> {
        self.fit_frame(compiled, input)?;
        // The tallies of new instances have what others left there.
        self.storage_mut().is_tallied &= input.instances == self.frame.instances;
        self.frame.load(compiled, input);
        self.tables.load(&self.compute, self.storage.part(Part::Tables), compiled, input)
    }

    fn reserve(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        enough_events: &[Option<u32>],
    ) -> Result<(), ComputeError> {
        let old = &self.storage().sizes;

        let attributes = old
            .attributes
            .with_all(Attribute::for_births(&compiled.effect, step, self.requested), self.layout);
        let event_entries = enough_events
            .iter()
            .map(|enough| enough.map_or(0, |enough| self.event_entries(enough)));
        let has_lists = event_entries
            .clone()
            .enumerate()
            .all(|(index, len)| old.event_entries.get(index) == Some(&len));
        if attributes.is_none() && has_lists {
            return Ok(());
        }
        let attributes = attributes.unwrap_or_else(|| old.attributes.clone());
        self.refit(Sizes { attributes, event_entries: event_entries.collect(), ..old.clone() })
    }

    fn renumber_instances(&mut self, new_indices: &[u32]) -> Result<(), ComputeError> {
        self.renumber(new_indices)
    }

    fn clear(&mut self) {
        self.job(self.build(CLEAR), 1).run(Stage::Clear);
        self.storage_mut().is_tallied = false;
        self.known_gone = self.requested;
    }

    fn keep_masses(&mut self, mass: f32) -> Result<(), ComputeError> {
        let old = &self.storage().sizes;
        let Some(attributes) = old.attributes.with_all([Attribute::Mass], self.layout) else {
            return Ok(());
        };
        self.refit(Sizes { attributes, ..old.clone() })?;
        let first = self.storage().first_word_of(self.channels().mass).unwrap_or_default();
        let masses = vec![mass.to_bits(); self.bound() as usize];
        self.compute.write(&self.region(Part::Attributes).buffer, first as usize, &masses)
    }

    fn add_points(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        points: &[Point],
    ) -> Result<(), ComputeError> {
        let (old_slots, variant) = (self.bound(), self.variant(compiled, step));
        let count = self.expect_births(step).min(points.len() as u32);
        self.pack_bindings(step, variant.is_general)?;
        let no_births = Births { first_frame: step.births.first_frame, ..default() };
        let compacting = Motion::advance(variant, old_slots, TrailPoint::NotDue);
        self.run_motion(compacting, compiled, &Step { births: &no_births, events: None, ..*step });

        // The survivors have left the front side, so the points are uploaded through it.
        self.storage().seat().inspect(|seat| seat.catch_up());
        let particles = points[..count as usize].iter().map(Particle::from);
        let front = self.region(Part::Particles);
        let words = encode_particles(particles, self.layout.is_half_precision);
        self.compute.write(&front.buffer, front.first as usize, &words)?;
        self.run_motion(
            Motion { kernel: APPEND, groups: count.div_ceil(GROUP_SIZE), ..compacting },
            compiled,
            step,
        );
        self.end_pass(compiled, step, false);
        Ok(())
    }

    fn admit(&mut self, compiled: &CompiledEffect, step: &Step) {
        self.tally();
        let events = step.events.map_or(0, |events| events.most / u64::from(events.per_event));
        let rounds = (u64::from(step.births.spawn_count) + events).div_ceil(GROUP_SIZE.into());
        let job = self.job(self.build(self.layout.admit()), 1).costing(ADMIT_ROUND * rounds as f64);
        self.run_counting(job, Stage::Admit, self.params(compiled, step), step);
    }

    fn evict_oldest(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        if u64::from(self.bound()) + step.most_births() <= u64::from(self.capacity()) {
            return Ok(());
        }
        self.pack_bindings(step, self.variant(compiled, step).is_general)?;
        let params = self.params(compiled, step);
        if self.layout.has_tree {
            self.evict_from_tree(params, step)?;
        } else {
            let job = self.job(self.build(self.layout.evict()), self.bound().div_ceil(GROUP_SIZE));
            self.run_counting(job, Stage::Evict, params, step);
        }
        self.count_dead(compiled, step, CountAfter::Eviction, false);
        self.has_gaps = true;
        Ok(())
    }

    fn apply_commands(&mut self, commands: &[ParticleRef]) -> Result<(), ComputeError> {
        self.run_by_id(APPLY_COMMANDS, &RowList::of(commands), 0).map(drop)
    }

    fn begin_ways(&mut self) {
        self.mark_ways();
    }

    fn think(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        self.run_think(compiled, step)
    }

    fn run_interact(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        radius: f32,
    ) -> Result<(), ComputeError> {
        self.interact_with_hook(compiled, step, radius)
    }

    fn interact(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        self.find_neighbour_forces(compiled, step)
    }

    fn move_in_place(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
    ) -> Result<(), ComputeError> {
        let variant = self.variant(compiled, step);
        self.pack_bindings(step, variant.is_general)?;
        let groups = self.bound().div_ceil(GROUP_SIZE);
        let (kernel, stage, trail_point) = (MOVE_IN_PLACE, Stage::MoveInPlace, TrailPoint::NotDue);
        self.run_motion(Motion { kernel, variant, stage, groups, trail_point }, compiled, step);
        self.unpack_feedback(step);
        Ok(())
    }

    fn advance(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        let variant = self.variant(compiled, step);
        let items = self.bound() + self.expect_births(step);
        self.pack_bindings(step, variant.is_general)?;
        let trail_point = self.frame.advance_trails(compiled, step);
        self.run_motion(Motion::advance(variant, items, trail_point), compiled, step);
        self.end_pass(compiled, step, items > 0);
        Ok(())
    }

    fn list_events(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        sub_emitter: usize,
        enough: u32,
    ) -> SpawnEvents {
        self.events(compiled, step, sub_emitter, enough)
    }

    fn foresee(&mut self, compiled: &CompiledEffect, step: &Step) -> Result<(), ComputeError> {
        if !self.can_foresee() {
            return Ok(());
        }
        let variant = self.variant(compiled, step);
        self.pack_bindings(step, true)?;
        let motion_params = MotionParams::new(compiled, step, &self.frame, TrailPoint::NotDue);
        self.job(self.build(variant.foresee()), self.bound().div_ceil(GROUP_SIZE))
            .costing(MotionVariant::search_cost(step))
            .record("params", self.params(compiled, step))
            .record("motion_params", motion_params)
            .run_with(Stage::Foresee, default(), |dispatch| {
                step.scene.bind(dispatch, None, variant.has_depth)
            });
        Ok(())
    }

    fn build_tree(&mut self, plain: OctreePoint) -> Result<(), ComputeError> {
        let source =
            self.storage().first_word_of(self.channels().mass).map(|first_mass| PointSource {
                vectors: self.region(Part::Particles).buffer.cast(),
                stride: 2,
                masses: self.region(Part::Attributes).buffer.cast(),
                first_mass,
                id_word: crate::simulation::data::particle::SERIAL_WORD as u32,
                len: self.region(Part::Counters).buffer.cast(),
                bound: self.bound(),
            });
        let properties = self.point_properties(plain);
        if let (Some(tree), Some(source)) = (&mut self.tree, source) {
            tree.build(&self.compute, &source);
            tree.set_properties(&self.compute, &properties)?;
        }
        Ok(())
    }

    fn compute_gravity(&mut self, law: GravityLaw) {
        if let Some(tree) = &self.tree {
            let attributes = self.region(Part::Attributes).buffer.cast();
            law.accelerate(&self.compute, tree, &attributes, self.channels().accelerations);
        }
    }

    fn reorder(&mut self, dt: f32) -> Result<(), ComputeError> {
        if let Some(tree) = &self.tree {
            self.dispatch_alone(
                Side::Back,
                self.build(self.layout.reorder()),
                self.bound().div_ceil(GROUP_SIZE),
            )
            .uniform("dt", dt)
            .bind("order", &tree.order)
            .run();
            self.storage_mut().front ^= 1;
            self.has_gaps = false;
        }
        Ok(())
    }
}
