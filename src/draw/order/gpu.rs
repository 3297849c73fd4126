//! Makes the draw order of swarms on the GPU.
//!
//! Each piece has room for an upper bound of its particles. The swarms of a slab share one list, which has rows for
//! entries and keys, and after those the records of the pieces and of the instances' assignments.

use std::{
    ops::Range,
    sync::{Arc, Weak},
};

use bevy::{platform::collections::HashMap, prelude::*};
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;

use super::{Listing, sort};
use crate::{
    draw::data_texture::BufferSource,
    gpu::{
        buffer::GpuBuffer,
        context::Compute,
        error::ComputeError,
        kernel::{
            build::{Build, Builtin},
            compose::{EmbeddedShader, GROUP_SIZE, embedded_shader},
        },
        memory::Allocation,
        record::Record,
        watchdog::cost::Cost,
    },
    simulation::{
        backend::{
            gpu::{
                GpuParticles,
                job::{SharedBindings, Stage},
                kernels::{BINS, JOB, job_loader},
                part::Part,
            },
            layout::ParticleLayout,
        },
        data::{NONE, counters::COUNTERS, particle::PARTICLE},
    },
};

pub(super) static DEPTH_KEY: EmbeddedShader = embedded_shader!("depth_key.wgsl", PARTICLE);
static GATHERING: EmbeddedShader = embedded_shader!("gather.wgsl", JOB, BINS, COUNTERS, DEPTH_KEY)
    .generating(|wgsl| {
        wgsl.word_offsets::<PieceRecord>();
        wgsl.word_offsets::<AssignmentRecord>();
        job_loader::<Gathering>(wgsl, "gathering_at");
    });
static GATHER: Builtin = Builtin::new(&GATHERING, "gather");

/// A workgroup whose particles all contend for the same word.
const GATHER_COST: Cost = Cost::new(500.0, 20_000.0);
/// A list that was not needed for this many frames is freed.
const IDLE_FRAMES: u32 = 60;
const LEAST_WORDS: usize = 1 << 14;

/// `gather.wgsl` describes the fields of these three.
#[derive(Clone, Copy, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
struct Gathering {
    back: Vec3,
    overstep: f32,
    first_key: u32,
    first_piece: u32,
    first_assignment: u32,
    is_by_age: u32,
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
struct PieceRecord {
    first: u32,
    room: u32,
    cut: f32,
    filled: u32,
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
struct AssignmentRecord {
    first: u32,
    last: u32,
}

/// The kernels that listing a swarm with this layout may run.
pub(crate) fn kernels(layout: ParticleLayout) -> impl Iterator<Item = Builtin> {
    sort::kernels(layout).chain([layout.specialise(GATHER)])
}

/// The kernels of a swarm's lists, once they have compiled. A list that had to wait for them would hold up the
/// swarm's steps.
pub(in crate::draw) fn gather_build(
    particles: &GpuParticles,
) -> Result<Option<Arc<Build>>, ComputeError> {
    let are_ready = Build::are_ready(
        kernels(particles.layout).map(|kernel| particles.compute.build_of(kernel)),
    )?;
    Ok(are_ready.then(|| particles.build(GATHER)))
}

/// The most places of one list: its four rows and its records must fit in one binding.
pub(in crate::draw) fn most_places(compute: &Compute) -> u64 {
    compute.capabilities().limits.max_storage_buffer_binding_size.min(u32::MAX.into()) / 4 / 5
}

/// A [`Listing`] of a swarm on the GPU.
pub(in crate::draw) struct GpuListing<'a> {
    pub particles: &'a GpuParticles,
    pub gather: Arc<Build>,
    pub listing: Listing<'a>,
}

/// The memory of one camera's list for one slab, or for one swarm that is in none.
#[derive(Default)]
struct GpuList {
    /// The buffer of its swarms' counters.
    store: Weak<Allocation>,
    buffer: Option<GpuBuffer<u32>>,
    /// A buffer of a better size, which a browser has yet to confirm.
    next: Option<GpuBuffer<u32>>,
    sort_tasks: Option<GpuBuffer<u32>>,
    idle_frames: u32,
}

impl GpuList {
    /// A buffer with this many words, unless a browser has yet to confirm one. It grows before it is full, so that
    /// there seldom is none.
    fn buffer_for(
        &mut self,
        compute: &Compute,
        words: usize,
    ) -> Result<Option<GpuBuffer<u32>>, ComputeError> {
        self.idle_frames = 0;
        let most = (compute.capabilities().limits.max_storage_buffer_binding_size / 4) as usize;
        let roomy = |quarters: usize| (words / 4 * quarters).max(LEAST_WORDS).min(most).max(words);
        let suits = |buffer: &GpuBuffer<u32>| (roomy(5)..=roomy(64)).contains(&buffer.len());
        if !self.buffer.iter().chain(&self.next).any(suits) {
            self.next = Some(compute.labelled("draw order", roomy(8))?);
        }
        if let Some(next) = self.next.take_if(|next| !next.allocation().confirmation.is_pending()) {
            self.buffer = Some(next).filter(|next| next.allocation().confirmation.is_given());
        }
        Ok(self.buffer.clone().filter(|buffer| buffer.len() >= words))
    }
}

/// The lists on the GPU, by their camera and the id of the buffer that holds their swarms' counters.
#[derive(Default)]
pub(in crate::draw) struct GpuLists(HashMap<(Entity, u64), GpuList>);

impl GpuLists {
    /// Call it once a frame.
    pub fn free_unused(&mut self) {
        self.0.retain(|_, list| {
            list.idle_frames += 1;
            list.idle_frames < IDLE_FRAMES && list.store.strong_count() > 0
        });
    }

    /// Lists some swarms that share their buffers, and gives their pieces their places. Gives `None` if there is no
    /// memory for the list yet.
    pub fn list(
        &mut self,
        key: (Entity, u64),
        swarms: &mut [GpuListing],
        back: Vec3,
    ) -> Result<Option<BufferSource>, ComputeError> {
        let (compute, list) = (&swarms[0].particles.compute, self.0.entry(key).or_default());
        list.store =
            Arc::downgrade(&swarms[0].particles.region(Part::Counters).buffer.allocation());
        // A row is a whole number of texels, since the entries may be copied into a data texture.
        let row = swarms
            .iter_mut()
            .fold(0, |first, swarm| swarm.listing.cut.place_from(first))
            .next_multiple_of(4);
        let entries = |buffer: GpuBuffer<u32>| {
            buffer.bytes("drawing", 0..row as usize).map(BufferSource::Buffer)
        };
        if let [GpuListing { particles, listing, .. }] = swarms
            && listing.cut.assignments.is_empty()
            && sort::has_radix_sort(particles.layout)
        {
            let Some(buffer) = list.buffer_for(compute, row as usize)? else {
                return Ok(None);
            };
            sort::sort_whole(particles, &buffer, back, listing.overstep)?;
            return entries(buffer).map(Some);
        }

        let sorted = swarms
            .iter()
            .filter(|swarm| swarm.listing.is_sorted)
            .flat_map(|swarm| &swarm.listing.cut.pieces);
        let sorted: Vec<Range<u32>> = sorted.map(|piece| piece.range.clone()).collect();
        let rows = sort::rows_for(&sorted) as usize;
        let first_record = rows * row as usize;
        let mut records = Vec::new();
        let gatherings: Vec<_> = swarms
            .iter()
            .map(|swarm| swarm.listing.write(&mut records, first_record as u32, row, back))
            .collect();
        let Some(buffer) = list.buffer_for(compute, first_record + records.len())? else {
            return Ok(None);
        };
        compute.clear(&buffer.slice(..rows.min(2) * row as usize))?;
        compute.write(&buffer, first_record, &records)?;
        for (GpuListing { particles, gather, .. }, gathering) in swarms.iter().zip(gatherings) {
            particles
                .job(gather.clone(), particles.bound().div_ceil(GROUP_SIZE))
                .record("gathering", gathering)
                .costing(GATHER_COST)
                .run_with(Stage::Read, SharedBindings::default(), |dispatch| {
                    dispatch.bind("list", &buffer)
                });
        }
        swarms[0].particles.dispatch_jobs();
        sort::sort_pieces(compute, &buffer, row, &sorted, &mut list.sort_tasks)?;
        entries(buffer).map(Some)
    }
}

impl Listing<'_> {
    /// Appends its pieces and assignments to the records of a list, which start at the word `base`.
    fn write(&self, records: &mut Vec<u32>, base: u32, row: u32, back: Vec3) -> Gathering {
        let first_piece = base + records.len() as u32;
        for piece in &self.cut.pieces {
            let record = PieceRecord {
                first: piece.range.start,
                room: piece.range.len() as u32,
                cut: piece.cut,
                filled: 0,
            };
            records.extend_from_slice(bytemuck::cast_slice(&[record]));
        }
        let first = records.len();
        let has_assignments = !self.cut.assignments.is_empty();
        if has_assignments {
            records.resize(first + AssignmentRecord::WORDS * self.instances as usize, NONE);
            let assignments: &mut [AssignmentRecord] =
                bytemuck::cast_slice_mut(&mut records[first..]);
            for own in &self.cut.assignments {
                assignments[own.instance as usize] =
                    AssignmentRecord { first: *own.pieces.start(), last: *own.pieces.end() };
            }
        }
        Gathering {
            back,
            overstep: self.overstep,
            first_key: if self.is_sorted { row } else { NONE },
            first_piece,
            first_assignment: if has_assignments { base + first as u32 } else { NONE },
            is_by_age: self.cut.has_strands.into(),
        }
    }
}
