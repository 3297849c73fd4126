//! The GPU's side of a swarm: its buffers, and the dispatches of each operation of a step.

mod attributes;
pub(crate) mod read;
pub(crate) mod types;

use bevy::prelude::*;

use super::{
    input::{Births, Spawn},
    step::Backend,
};
use crate::{
    effect::Effect,
    gpu::{
        buffer::{GpuBuffer, ping_pong::PingPong},
        context::Compute,
        dispatch::Dispatch,
        error::ComputeError,
        kernel::{
            build::Builtin,
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
        },
    },
    octree::{
        self,
        build::{OctreeBuilder, Source},
        gravity::Law,
    },
    points::PointCloud,
};
use attributes::{Attribute, Attributes};
use types::{Emission, Ledger, Params, Particle, split};

pub(crate) static PARTICLE: EmbeddedShader = embedded_shader!("particle.wgsl");
pub(super) static MODULE: EmbeddedShader = embedded_shader!("swarm.wgsl", PARTICLE);
static BIRTH: EmbeddedShader = embedded_shader!("birth.wgsl");
static LEDGER: EmbeddedShader = embedded_shader!("ledger.wgsl");
static STEP: EmbeddedShader =
    embedded_shader!("advance.wgsl", WORKGROUP, octree::TYPES, PARTICLE, BIRTH, LEDGER);
static SORTED: EmbeddedShader = embedded_shader!("reorder.wgsl", WORKGROUP, PARTICLE, LEDGER);

static ADVANCE: Builtin = Builtin::new(&STEP, "advance");
static ADVANCE_SMALL: Builtin = Builtin::new(&STEP, "advance_small");
static APPEND: Builtin = Builtin::new(&STEP, "append");
static COUNT_DEAD: Builtin = Builtin::new(&STEP, "count_dead");
static TALLY: Builtin = Builtin::new(&STEP, "tally");
static REORDER: Builtin = Builtin::new(&SORTED, "reorder");

/// The work items of one workgroup, as in `advance.wgsl`.
const TILE: u32 = 4 * GROUP_SIZE;
/// Up to this capacity, one workgroup does a whole step in one dispatch.
const SMALL_CAPACITY: u32 = 4096;

/// What decides a pool's buffers. An effect that changes any of it needs a new pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PoolLayout {
    capacity: u32,
    has_tree: bool,
    has_gravity: bool,
}

impl PoolLayout {
    pub fn of(effect: &Effect) -> Self {
        Self {
            capacity: effect.capacity,
            has_tree: effect.has_tree(),
            has_gravity: effect.mutual_gravity.is_some(),
        }
    }

    /// The variant of `kernel` that applies accelerations, if there are any.
    fn kicking(self, kernel: Builtin) -> Builtin {
        if self.has_gravity { kernel.with_defs(&["KICK"]) } else { kernel }
    }

    fn is_small(self) -> bool {
        self.capacity <= SMALL_CAPACITY
    }
}

/// Every kernel that a pool of this effect may run.
pub(crate) fn kernels(effect: &Effect) -> Vec<Builtin> {
    let layout = PoolLayout::of(effect);
    let mut kernels = vec![layout.kicking(ADVANCE), APPEND, COUNT_DEAD, TALLY];
    kernels.extend(layout.is_small().then(|| layout.kicking(ADVANCE_SMALL)));
    if layout.has_tree {
        kernels.extend(OctreeBuilder::kernels().chain([layout.kicking(REORDER)]));
    }
    kernels.extend(effect.mutual_gravity.map(|gravity| gravity.law().kernel()));
    kernels
}

pub(crate) struct Pool {
    compute: Compute,
    layout: PoolLayout,
    particles: PingPong<Particle>,
    ledger: GpuBuffer<Ledger>,
    attributes: Attributes,
    spawns: GpuBuffer<Spawn>,
    tree: Option<OctreeBuilder>,
    /// From the end of the last step, in the particles' order.
    accelerations: Option<GpuBuffer<f32>>,
    /// How many particles ever asked to be born.
    requested: u64,
    /// At least this many of those are known to be gone or never to have had a slot.
    known_gone: u64,
}

impl Pool {
    pub fn new(compute: &Compute, layout: PoolLayout) -> Result<Self, ComputeError> {
        let capacity = layout.capacity;
        let words = u64::from(capacity.div_ceil(Ledger::WORD_SLOTS));
        let mut pool = Self {
            compute: compute.clone(),
            layout,
            particles: PingPong::new(compute, &format!("{capacity} particles"), capacity as usize)?,
            ledger: compute.with_tail("swarm ledger", 1, words * Ledger::WORD_BYTES)?,
            attributes: Attributes::new(compute, capacity)?,
            spawns: compute.labelled("spawns", 8)?,
            tree: layout.has_tree.then(|| OctreeBuilder::new(compute, capacity)).transpose()?,
            accelerations: (layout.has_gravity)
                .then(|| compute.labelled("accelerations", 3 * capacity as usize))
                .transpose()?,
            requested: 0,
            known_gone: 0,
        };
        if layout.has_tree {
            pool.attributes.require(compute, Attribute::Mass)?;
        }
        Ok(pool)
    }

    pub fn layout(&self) -> PoolLayout {
        self.layout
    }

    /// The particles as they are after the work queued so far, and the ledger that counts them.
    pub fn drawn_buffers(&self) -> (&GpuBuffer<Particle>, &GpuBuffer<Ledger>) {
        (self.particles.front(), &self.ledger)
    }

    /// No more slots than this are in use. It sizes dispatches and reads, and no result depends
    /// on it, so it may lean on readbacks that arrive at any time.
    pub fn bound(&self) -> u32 {
        (self.requested - self.known_gone).min(self.layout.capacity.into()) as u32
    }

    /// Tightens the bound with a ledger that has come back.
    pub fn learn(&mut self, ledger: &Ledger) {
        self.known_gone = self.known_gone.max(ledger.requested() - u64::from(ledger.len));
    }

    /// Accounts for a pass in which `requested` particles ask to be born, and gives its settings.
    fn begin_pass(
        &mut self,
        effect: &Effect,
        dt: f32,
        births: &Births,
    ) -> Result<Params, ComputeError> {
        self.requested += births.requested;
        if self.requested > 1 << 32 {
            self.attributes.require(&self.compute, Attribute::HighSerial)?;
        }
        Ok(Params {
            emission: Emission::new(effect),
            gravity: effect.gravity.0,
            drag: effect.drag.0,
            requested: split(births.requested),
            first_spawn: births.spawns.start,
            spawn_count: births.spawns.len() as u32,
            dt,
            pages: self.bound().div_ceil(Ledger::PAGE_SLOTS),
            has_tree: self.layout.has_tree.into(),
        })
    }

    /// A dispatch that reads the front buffer and writes the back one.
    fn pass(&self, kernel: Builtin, groups: u32) -> Dispatch<'_> {
        self.compute
            .launch(kernel, groups)
            .uniform("planes", self.attributes.planes(self.particles.side()))
            .bind("ledger", &self.ledger)
            .bind("source", self.particles.front())
            .bind("particles", self.particles.back())
            .bind("attributes", &self.attributes.buffer)
    }

    fn kicking_pass(&self, kernel: Builtin, groups: u32) -> Dispatch<'_> {
        let pass = self.pass(self.layout.kicking(kernel), groups);
        match &self.accelerations {
            Some(accelerations) => pass.bind("accelerations", accelerations),
            None => pass,
        }
    }

    fn run_advance(&self, kernel: Builtin, groups: u32, params: Params) {
        self.kicking_pass(kernel, groups)
            .uniform("params", params)
            .bind("spawns", &self.spawns)
            .run();
    }

    fn count_and_tally(&self, params: Params) {
        let planes = self.attributes.planes(self.particles.side());
        let launch = |kernel, groups| {
            self.compute
                .launch(kernel, groups)
                .uniform("planes", planes)
                .bind("ledger", &self.ledger)
        };
        launch(COUNT_DEAD, params.pages).run();
        launch(TALLY, 1).uniform("params", params).run();
    }

    fn fitting(&self, requested: u64) -> u32 {
        requested.min(self.layout.capacity.into()) as u32
    }
}

impl Backend for Pool {
    fn stage<R>(&mut self, label: &'static str, work: impl FnOnce(&mut Self) -> R) -> R {
        self.compute.clone().timed(label, || work(self))
    }

    fn load_spawns(&mut self, spawns: &[Spawn]) -> Result<(), ComputeError> {
        if spawns.len() > self.spawns.len() {
            self.spawns = self.compute.labelled("spawns", spawns.len().next_power_of_two())?;
        }
        self.compute.write(&self.spawns, 0, spawns)
    }

    fn place(&mut self, effect: &Effect, clouds: &[PointCloud]) -> Result<(), ComputeError> {
        let compacting = self.begin_pass(effect, 0.0, &Births::default())?;
        let old_slots = self.bound();
        let requested = clouds.iter().map(|cloud| cloud.points().len() as u64).sum();
        let params = self.begin_pass(effect, 0.0, &Births { requested, spawns: 0..0 })?;
        self.run_advance(ADVANCE, old_slots.div_ceil(TILE), compacting);

        // The front buffer is spent now, so the points go up through it.
        let count = self.fitting(requested);
        let points = clouds.iter().flat_map(PointCloud::points).take(count as usize);
        self.compute.write(
            self.particles.front(),
            0,
            &points.map(Particle::from).collect::<Vec<_>>(),
        )?;
        self.pass(APPEND, count.div_ceil(GROUP_SIZE)).uniform("params", params).run();
        self.count_and_tally(params);
        self.particles.swap();
        Ok(())
    }

    fn advance(&mut self, effect: &Effect, dt: f32, births: &Births) -> Result<(), ComputeError> {
        let items = self.bound() + self.fitting(births.requested);
        let params = self.begin_pass(effect, dt, births)?;
        if self.layout.is_small() {
            self.run_advance(ADVANCE_SMALL, 1, params);
        } else {
            self.run_advance(ADVANCE, items.div_ceil(TILE), params);
            self.count_and_tally(params);
        }
        self.particles.swap();
        Ok(())
    }

    fn build_tree(&mut self) {
        let first_mass = self.attributes.start(Attribute::Mass, self.particles.side());
        let bound = self.bound();
        if let (Some(tree), Some(first_mass)) = (&mut self.tree, first_mass) {
            let source = Source {
                vectors: self.particles.front().cast(),
                stride: 2,
                masses: (self.attributes.buffer.cast(), first_mass),
                len: self.ledger.cast(),
                bound,
            };
            tree.build(&self.compute, &source);
        }
    }

    fn attract(&mut self, law: Law) {
        if let (Some(tree), Some(accelerations)) = (&self.tree, &self.accelerations) {
            law.accelerate(&self.compute, tree, accelerations);
        }
    }

    fn reorder(&mut self, dt: f32) {
        if let Some(tree) = &self.tree {
            let pass = self.kicking_pass(REORDER, self.bound().div_ceil(GROUP_SIZE));
            pass.uniform("dt", dt).bind("order", &tree.order).run();
            self.particles.swap();
        }
    }
}
