//! A swarm's particles on either backend.

use bevy::prelude::*;

use super::{
    cpu::CpuPool,
    input::FrameInput,
    loaded::Loaded,
    pool::{
        Pool, kernels::LOCATE, layout::PoolLayout, named::Named, trails::TrailClock, types::Ledger,
    },
    results::SwarmMemory,
    step::{self, Events, Step, Stepper},
};
use crate::{
    backend::Backend,
    gpu::{
        error::ComputeError,
        journal::Journal,
        timer::{Label, Meter},
    },
    points::PointCloud,
    readback::request::ReadRequest,
};

pub(crate) enum Store {
    Gpu(Box<Pool>),
    Cpu(Box<CpuPool>),
}

/// The same expression for both kinds of pool.
macro_rules! either {
    ($store:expr, $pool:ident => $body:expr) => {
        match $store {
            Store::Gpu($pool) => $body,
            Store::Cpu($pool) => $body,
        }
    };
}

/// As `either`, for work that changes the particles.
macro_rules! change {
    ($store:expr, $pool:ident => $body:expr) => {
        match $store {
            Store::Gpu(pool) => pool.change(|$pool| $body),
            Store::Cpu(pool) => {
                let $pool = &mut **pool;
                $body
            }
        }
    };
}

impl Store {
    pub fn backend(&self) -> Backend {
        self.gpu().map_or(Backend::Cpu, |_| Backend::Gpu)
    }

    pub fn gpu(&self) -> Option<&Pool> {
        if let Self::Gpu(pool) = self { Some(pool) } else { None }
    }

    pub fn is_lost(&self) -> bool {
        self.gpu().is_some_and(|pool| pool.compute.is_lost())
    }

    pub fn layout(&self) -> PoolLayout {
        either!(self, pool => pool.layout)
    }

    /// No more slots than this are in use.
    pub fn slots(&self) -> u32 {
        match self {
            Self::Gpu(pool) => pool.bound(),
            Self::Cpu(pool) => pool.slots(),
        }
    }

    /// No more particles than this ever asked to be born.
    pub fn requested(&self) -> u64 {
        either!(self, pool => pool.requested())
    }

    pub fn learn(&mut self, requested: u64, ledger: &Ledger) {
        if let Self::Gpu(pool) = self {
            pool.learn(requested, ledger);
        }
    }

    pub fn memory(&self) -> SwarmMemory {
        either!(self, pool => pool.memory())
    }

    /// The entry of the emitters' rows, unless they change nothing, and the clock of the trails.
    pub fn marks(&self) -> (Option<u32>, TrailClock) {
        either!(self, pool => (pool.tables.emitters, pool.tables.trails))
    }

    pub(super) fn load(
        &mut self,
        loaded: &Loaded,
        input: &FrameInput,
        rows: usize,
    ) -> Result<(), ComputeError> {
        change!(self, pool => pool.load(loaded, input, rows))
    }

    pub(super) fn clear(&mut self, loaded: &Loaded) -> Result<(), ComputeError> {
        change!(self, pool => step::clear(pool, loaded))
    }

    pub(super) fn place(
        &mut self,
        loaded: &Loaded,
        step: &Step,
        clouds: &[PointCloud],
    ) -> Result<(), ComputeError> {
        change!(self, pool => step::place(pool, loaded, step, clouds))
    }

    /// `meter` gets its time, as that of so many steps of the clock.
    pub(super) fn step(
        &mut self,
        loaded: &Loaded,
        step: &Step,
        children: &[Option<u32>],
        meter: Option<(Meter, u32)>,
    ) -> Result<Vec<Option<Events>>, ComputeError> {
        match (self, meter) {
            (Self::Gpu(pool), Some((meter, steps))) => {
                pool.compute.clone().span(Label::Meter(meter, steps), || {
                    pool.change(|pool| step::step(pool, loaded, step, children))
                })
            }
            (Self::Cpu(pool), Some((meter, steps))) => {
                let start = bevy::platform::time::Instant::now();
                step::step(&mut **pool, loaded, step, children)
                    .inspect(|_| meter.add(start.elapsed(), steps))
            }
            (store, None) => {
                change!(store, pool => step::step(pool, loaded, step, children))
            }
        }
    }

    /// The ledger, and the tree's header if there is a tree.
    pub(super) fn stats(&self) -> Result<ReadRequest<'_>, ComputeError> {
        Ok(match self {
            Self::Gpu(pool) => ReadRequest::Gpu(&pool.compute, pool.stats_sources()?),
            Self::Cpu(pool) => ReadRequest::from_cpu(|| pool.stats()),
        })
    }

    /// The ledger, the particles, their masses and the high words of their serial numbers.
    pub(super) fn particles(&self) -> Result<ReadRequest<'_>, ComputeError> {
        Ok(match self {
            Self::Gpu(pool) => ReadRequest::Gpu(&pool.compute, pool.particle_sources()?),
            Self::Cpu(pool) => ReadRequest::from_cpu(|| pool.particles()),
        })
    }

    /// A word for each of so many rows. On the GPU, [`Pool::take_census`] must fill them before it is sent.
    pub(super) fn census(&self, rows: usize) -> Result<ReadRequest<'_>, ComputeError> {
        Ok(match self {
            Self::Gpu(pool) => ReadRequest::Gpu(&pool.compute, pool.census_sources(rows)?),
            Self::Cpu(pool) => ReadRequest::from_cpu(move || pool.census(rows)),
        })
    }

    /// Sends back where some particles are. They are in the order of their serial numbers.
    pub(super) fn locate(
        &self,
        journal: &Journal,
        named: Vec<Named>,
        receive: impl FnOnce(&mut World, Option<&[&[u8]]>) + Send + 'static,
    ) -> Result<(), ComputeError> {
        match self {
            Self::Gpu(pool) => {
                let list = pool.visit(LOCATE, &named)?;
                ReadRequest::Gpu(
                    &pool.compute,
                    vec![list.cast::<Named>().bytes("following", 0..named.len())?],
                )
                .send(journal, receive);
            }
            Self::Cpu(pool) => ReadRequest::from_cpu(|| pool.locate(named)).send(journal, receive),
        }
        Ok(())
    }
}
