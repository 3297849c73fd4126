//! The dispatches that find the hits of a swarm's particles on others, and deliver them.
//!
//! Each particle has a fixed number of places in a list of hits, so that no place depends on the order of threads. A stable sort
//! by target then puts the hits on each together, and one thread takes them in turn.

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    GpuParticles,
    kernels::{FIND_HITS, KEY_HITS, TAKE_HITS},
    storage::Sizes,
    targets::address_table,
};
use crate::{
    effect::hit_particles::HitParticles,
    gpu::{
        buffer::GpuBuffer, error::ComputeError, kernel::compose::GROUP_SIZE, record::Record,
        watchdog::cost::Cost,
    },
    primitives::sort::{DoubleBuffer, SortBuffers, count_words},
    simulation::{
        backend::{meeting::Delivery, step::Step},
        compiled::effect::CompiledEffect,
        data::{
            attributes::Attribute,
            targets::{HitRecord, TreeList, row_entries},
        },
    },
};

/// The most entries of one list, and the most particles whose hits it has. The second bounds the hits that one thread takes.
const MOST_ENTRIES: u32 = 1 << 22;
const MOST_PARTICLES: u32 = 1 << 17;

/// The cost of each hit that one thread takes.
const TAKEN_HIT: Cost = Cost::new(0.0, 1_000.0);

#[derive(Default)]
pub(super) struct HitMemory {
    records: Option<GpuBuffer<UVec4>>,
    order: Option<GpuBuffer<u32>>,
}

impl HitMemory {
    pub fn size_in_bytes(&self) -> u64 {
        self.records.as_ref().map_or(0, GpuBuffer::size_in_bytes)
            + self.order.as_ref().map_or(0, GpuBuffer::size_in_bytes)
    }
}

/// As in `meeting.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct HitParams {
    addresses: [UVec4; 16],
    numbers: u32,
    first_slot: u32,
    slots: u32,
    each: u32,
    stride: u32,
    radius: f32,
    piercing: u32,
    has_events: u32,
    tree: u32,
}

pub(crate) struct GpuHits {
    records: GpuBuffer<UVec4>,
    /// The indices of the records, sorted by target.
    order: GpuBuffer<u32>,
    params: HitParams,
}

impl HitParams {
    /// Those of a list that is as long as it may be.
    fn of(CompiledEffect { effect, attributes, .. }: &CompiledEffect) -> Self {
        let (hits, numbers) = (effect.hit_particles.as_ref(), attributes.addresses.len());
        let (each, stride) =
            (hits.map_or(1, HitParticles::most_in_step), HitRecord::ENTRIES + row_entries(numbers));
        Self {
            addresses: address_table(attributes),
            numbers: numbers as u32,
            first_slot: 0,
            slots: MOST_PARTICLES.min(MOST_ENTRIES / (each * stride)),
            each,
            stride,
            radius: effect.hit_radius(),
            piercing: hits.map_or(0, |hits| {
                if hits.piercing > HitParticles::MOST_PIERCING { u32::MAX } else { hits.piercing }
            }),
            has_events: hits.is_some_and(|hits| hits.has_events).into(),
            tree: 0,
        }
    }

    fn places(&self) -> u32 {
        self.slots * self.each
    }
}

impl GpuParticles {
    pub fn hit_lists(&self, compiled: &CompiledEffect) -> u32 {
        self.bound().div_ceil(HitParams::of(compiled).slots)
    }

    pub fn find_hits(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        list: u32,
    ) -> Result<GpuHits, ComputeError> {
        let (compute, longest) = (self.compute.clone(), HitParams::of(compiled));
        let first_slot = list * longest.slots;
        let params = HitParams {
            first_slot,
            slots: longest.slots.min(self.bound() - first_slot),
            ..longest
        };
        let places = params.places();
        let HitMemory { records, order } = &mut self.meeting.hits;
        let records = compute
            .at_least(records, "hits between particles", (places * params.stride) as usize)?
            .clone();
        let order = compute.at_least(order, "order of hits", places as usize)?.clone();
        let (targets, trees, cost) = self.join_targets(step)?;
        self.meeting_job(FIND_HITS, compiled, step, params.slots).costing(cost).run_now(
            |dispatch| {
                let dispatch =
                    self.with_hook_data(dispatch, compiled, step).uniform("hitting", params);
                dispatch
                    .uniform("tree_list", trees)
                    .bind("targets", &targets)
                    .bind("hits", &records)
            },
        )?;
        let word_per_place = || compute.scratch(places as usize);
        let (keys, spare_order, counts) = (
            [word_per_place()?, word_per_place()?],
            word_per_place()?,
            compute.scratch(count_words(places))?,
        );
        let keying =
            compute.launch(KEY_HITS, places.div_ceil(GROUP_SIZE)).uniform("hitting", params);
        keying.bind("hits", &records).bind("keys", &*keys[0]).bind("hit_order", &order).run();
        let (keys, values) = (
            DoubleBuffer { data: &keys[0], spare: &keys[1] },
            Some(DoubleBuffer { data: &order, spare: &spare_order }),
        );
        compute.sort_with::<u32>(places, &SortBuffers { keys, values, counts: &counts });
        Ok(GpuHits { records, order, params })
    }

    pub fn take_hits(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        hits: &GpuHits,
        delivery: Delivery,
    ) -> Result<(), ComputeError> {
        // A target that is paused has taken no step to get its ways in.
        let old = &self.storage().sizes;
        if let Some(attributes) = old.attributes.with_all([Attribute::Way], self.layout) {
            self.refit(Sizes { attributes, ..old.clone() })?;
        }
        let mut list = TreeList::default();
        list.trees[0].other_numbers = delivery.other_numbers;
        let job = self.meeting_job(TAKE_HITS, compiled, step, hits.params.places());
        job.costing(TAKEN_HIT * f64::from(hits.params.slots)).run_now(|dispatch| {
            let dispatch = self
                .with_hook_data(dispatch, compiled, step)
                .uniform("hitting", HitParams { tree: delivery.tree, ..hits.params });
            dispatch
                .uniform_if_used("tree_list", list)
                .bind("targets", &hits.records)
                .bind("hit_order", &hits.order)
        })
    }
}
