//! The dispatches of each operation of a step.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    Pool,
    attributes::Attribute,
    events::Events,
    kernels::{
        ADVANCE, ADVANCE_SMALL, APPEND, CLEAR, COUNT_DEAD, KEY_BY_AGE, MOVE_IN_PLACE, OBEY, Variant,
    },
    named::Named,
    types::{Emission, Extras, Ledger, NONE, Params, Particle, split},
};
use crate::{
    effect::{
        collision::{Collision, Response},
        sub_emitter::Occasion,
    },
    gpu::{
        dispatch::Dispatch,
        error::ComputeError,
        kernel::{
            build::{Build, Builtin},
            compose::GROUP_SIZE,
        },
    },
    octree::{build::Source, gravity::Law},
    points::PointCloud,
    primitives::sort::{SortBuffers, count_words},
    simulation::{
        input::FrameInput,
        loaded::Loaded,
        scene::collider::{SENSOR, SOLID},
        step::{self, Backend},
    },
};

pub(super) type Step<'a> = step::Step<'a, Events>;

/// No more particles than this ask to be born.
fn most_births(step: &Step) -> u64 {
    step.births.requested + step.events.as_ref().map_or(0, |events| events.most)
}

impl Pool {
    fn params(&self, loaded: &Loaded, step: &Step) -> Params {
        let (effect, births) = (&loaded.effect, step.births);
        Params {
            emission: Emission::new(loaded),
            gravity: effect.gravity_in_use(),
            drag: effect.drag.0.constant().map_or(0.0, |drag| drag.x),
            requested: split(births.requested),
            first_spawn: self.tables.first_row + births.first_spawn,
            spawn_count: births.spawn_count,
            span: step.span(),
            dt: step.part_dt(),
            whole_dt: step.dt,
            pages: self.bound().div_ceil(Ledger::PAGE_SLOTS),
            has_tree: self.layout.has_tree.into(),
            has_gaps: self.has_gaps.into(),
            per_event: step.events.as_ref().map_or(1, |events| events.per_event),
            shared_row: step.shared_row,
        }
    }

    fn extras(&self, loaded: &Loaded, step: &Step, is_trail_due: bool) -> Extras {
        let (effect, carries) = (&loaded.effect, step.births.carries);
        let collision = effect.collision.unwrap_or(Collision::die());
        Extras {
            drag_keys: loaded.keys.drag,
            time: (step.time - f64::from((1.0 - step.span().y) * step.dt)) as f32,
            speed_limit: effect.speed_limit.map_or(f32::MAX, |limit| limit.0),
            first_force: loaded.first_force,
            force_count: effect.forces.len() as u32,
            first_param: loaded.first_param,
            carries: if carries == NONE { NONE } else { self.tables.first_row + carries },
            trail_due: if is_trail_due { self.trails.newest } else { NONE },
            trail_newest: self.trails.newest,
            trail_interval: self.trails.interval.max(1e-30),
            layers: effect.layers.0,
            response: collision.response as u32,
            restitution: collision.restitution,
            friction: collision.friction,
            radius: effect.collision_radius(),
            stoppers: SENSOR | if effect.collision.is_some() { SOLID } else { 0 },
            foresight: effect.flocking.map_or(0.0, |flocking| 3.0 * flocking.radius),
            avoidance: effect
                .flocking
                .map_or(0.0, |flocking| 1.5 * flocking.avoid * flocking.agility()),
            first_event: step.outlet.map_or(0, |outlet| outlet.first_event),
            event_room: step.outlet.map_or(0, |outlet| outlet.event_room),
            speaker: step.outlet.map_or(0, |outlet| outlet.speaker),
            reports_births: effect.report_births.is_some().into(),
            reports_deaths: effect.report_deaths.is_some().into(),
            depth_thickness: collision
                .depth_thickness
                .filter(|_| step.scene.has_depth())
                .unwrap_or(0.0),
        }
    }

    /// Accounts for the particles that ask to be born in the next pass.
    fn expect(&mut self, step: &Step) -> Result<(), ComputeError> {
        self.requested += most_births(step);
        let has_stamps = step.events.as_ref().is_some_and(|events| events.has_stamps);
        self.require([
            (Attribute::HighSerial, self.requested > 1 << 32),
            (Attribute::Stamp, has_stamps),
        ])
    }

    fn with_inbox<'a>(&self, dispatch: Dispatch<'a>, step: &Step) -> Dispatch<'a> {
        match step.events.as_ref().map(|events| &events.entries).or(self.empty_inbox.as_ref()) {
            Some(inbox) => dispatch.bind("inbox", inbox),
            None => dispatch,
        }
    }

    /// A dispatch that reads the front buffer and writes the back one.
    fn pass(&self, build: Arc<Build>, groups: u32) -> Dispatch<'_> {
        (self.compute.launch_build(build, groups))
            .uniform("planes", self.attributes.planes(self.particles.side() ^ 1))
            .bind("ledger", &self.ledger)
            .bind("source", self.particles.front())
            .bind("particles", self.particles.back())
            .bind("attributes", &self.attributes.buffer)
    }

    fn variant(&self, loaded: &Loaded, step: &Step) -> Variant {
        Variant::new(self.layout, &loaded.effect, step.scene.around(&loaded.effect))
    }

    /// Binds what `step.wgsl`, `tables.wgsl` and `reports.wgsl` declare.
    pub(super) fn with_settings<'a>(
        &self,
        dispatch: Dispatch<'a>,
        loaded: &Loaded,
        step: &Step,
        is_trail_due: bool,
    ) -> Dispatch<'a> {
        let dispatch = dispatch
            .uniform("params", self.params(loaded, step))
            .lend("tables", &self.tables.buffer);
        if !self.variant(loaded, step).is_general {
            return dispatch;
        }
        // With nobody listening, nothing is written to the reports.
        dispatch
            .uniform("extras", self.extras(loaded, step, is_trail_due))
            .lend("reports", step.outlet.map_or(&self.census, |outlet| outlet.buffer))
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

    /// Runs a variant of `advance.wgsl` from one buffer into the other.
    fn run_moving(
        &self,
        kernel: Builtin,
        groups: u32,
        loaded: &Loaded,
        step: &Step,
        is_trail_due: bool,
    ) {
        let pass =
            self.pass(self.moving_build(loaded, self.variant(loaded, step).of(kernel)), groups);
        self.with_scene(
            self.with_settings(self.with_inbox(pass, step), loaded, step, is_trail_due),
            loaded,
            step,
        )
        .run();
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

    fn end_pass(&mut self) {
        self.particles.swap();
        self.has_gaps = true;
    }
}

impl Backend for Pool {
    type Events = Events;

    fn stage<R>(&mut self, label: &'static str, work: impl FnOnce(&mut Self) -> R) -> R {
        self.compute.clone().timed(label, || work(self))
    }

    fn load(
        &mut self,
        loaded: &Loaded,
        input: &FrameInput,
        rows: usize,
    ) -> Result<(), ComputeError> {
        let (effect, hooks) = (&loaded.effect, loaded.hooks.as_deref());
        self.require([
            (Attribute::Row, rows > 1),
            (Attribute::Mass, effect.mutual_collision.is_some()),
            (Attribute::Stamp, input.has_stamps),
            (Attribute::Paint, hooks.is_some_and(|hooks| hooks.has_color)),
            (
                Attribute::Stuck,
                effect.collision.is_some_and(|collision| collision.response == Response::Stick),
            ),
            (
                Attribute::Hit,
                effect.sub_emitters.iter().any(|sub| sub.occasion == Occasion::Collision),
            ),
        ])?;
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
            &points.map(Particle::from).collect::<Vec<_>>(),
        )?;
        self.run_moving(APPEND, count.div_ceil(GROUP_SIZE), loaded, step, false);
        self.count_and_tally(loaded, step, false);
        self.end_pass();
        Ok(())
    }

    fn make_room(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError> {
        let (bound, compute) = (self.bound(), &self.compute);
        if u64::from(bound) + most_births(step) <= self.layout.capacity.into() {
            return Ok(());
        }
        let groups = bound.div_ceil(GROUP_SIZE);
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
                    keys: [&keys[0], &keys[1]],
                    values: Some([&order[0], &order[1]]),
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

    fn move_in_place(&mut self, loaded: &Loaded, step: &Step) {
        let build = self.moving_build(loaded, self.variant(loaded, step).of(MOVE_IN_PLACE));
        let dispatch = self.with_settings(
            self.inspect_with(build, self.bound().div_ceil(GROUP_SIZE)),
            loaded,
            step,
            false,
        );
        self.with_scene(dispatch, loaded, step).run();
    }

    fn advance(&mut self, loaded: &Loaded, step: &Step) -> Result<(), ComputeError> {
        let items = self.bound() + self.fitting(most_births(step));
        self.expect(step)?;
        let is_trail_due =
            loaded.effect.trail.as_ref().is_some_and(|trail| self.trails.advance(trail, step.dt));
        if self.layout.is_small() {
            self.run_moving(ADVANCE_SMALL, 1, loaded, step, is_trail_due);
        } else {
            self.run_moving(
                ADVANCE,
                items.div_ceil(self.variant(loaded, step).tile()),
                loaded,
                step,
                is_trail_due,
            );
            self.count_and_tally(loaded, step, false);
        }
        self.end_pass();
        Ok(())
    }

    fn list_events(
        &mut self,
        loaded: &Loaded,
        dt: f32,
        sub_emitter: usize,
        capacity: u32,
    ) -> Result<Events, ComputeError> {
        self.events(loaded, dt, sub_emitter, capacity)
    }

    fn build_tree(&mut self) {
        let (first_mass, bound) =
            (self.attributes.start(Attribute::Mass, self.particles.side()), self.bound());
        if let (Some(tree), Some(first_mass)) = (&mut self.tree, first_mass) {
            let masses = (self.attributes.buffer.cast(), first_mass);
            tree.build(
                &self.compute,
                &Source {
                    vectors: self.particles.front().cast(),
                    stride: 2,
                    masses,
                    len: self.ledger.cast(),
                    bound,
                },
            );
        }
    }

    fn attract(&mut self, law: Law) {
        if let (Some(tree), Some(first)) = (&self.tree, self.attributes.accelerations()) {
            law.accelerate(&self.compute, tree, (&self.attributes.buffer.cast(), first));
        }
    }

    fn reorder(&mut self, dt: f32) {
        if let Some(tree) = &self.tree {
            let pass = self.pass(
                self.compute.build_of(self.layout.reorder()),
                self.bound().div_ceil(GROUP_SIZE),
            );
            pass.uniform("dt", dt).bind("order", &tree.order).run();
            self.particles.swap();
            self.has_gaps = false;
        }
    }
}
