//! Turns the swarms that one camera sees into the groups and pieces of its list.

use std::{collections::BTreeMap, sync::Arc};

use bevy::{math::FloatOrd, platform::collections::HashMap, prelude::*};
use smallvec::SmallVec;

use super::{
    list::{CameraList, DrawGroup, LATE_SOLID_KEY, LIQUID_KEY, ListedPiece, SOLID_KEY},
    look::LookUniform,
    order::{
        Listing,
        cpu::list_on_cpu,
        gpu::{GpuListing, GpuLists, most_places},
    },
    pieces::{Ordering, SwarmPieces},
};
use crate::{
    effect::look::{Blend, Look},
    gpu::{context::Compute, kernel::build::Build, record::Record},
    simulation::{
        backend::particles::Particles,
        swarm::{state::SwarmState, view::DrawnInstance},
    },
};

/// A swarm of which one camera sees something.
pub(super) struct SeenSwarm<'a> {
    pub state: &'a SwarmState,
    pub group: DrawGroup,
    pub blend: Blend,
    /// See [`Appearance::style`](super::appearance::Appearance::style).
    pub style: u64,
    pub overstep: f32,
    /// Those in view, and whether that is all of them.
    pub instances: SmallVec<[&'a DrawnInstance; 2]>,
    pub sees_all: bool,
    pub cut: SwarmPieces,
    /// It can be drawn in the order of a list. On the GPU, `gather` makes that.
    pub is_listable: bool,
    pub gather: Option<Arc<Build>>,
}

/// How the particles of a swarm with this look must be ordered.
pub(super) fn ordering_of(look: &Look, is_3d: bool) -> Ordering {
    match look.blend {
        _ if look.ribbon().is_some() => Ordering::Strands,
        _ if look.liquid().is_some() && is_3d => Ordering::Solid,
        Blend::Additive | Blend::Multiply => Ordering::ByInstance,
        blend if blend.is_solid() && is_3d => Ordering::Solid,
        _ => Ordering::ByParticle,
    }
}

impl SeenSwarm<'_> {
    fn needs_list(&self) -> bool {
        self.is_listable && (self.blend.needs_sorting() || !self.cut.assignments.is_empty())
    }

    fn listing(&mut self) -> Listing<'_> {
        Listing {
            // A list that is not sorted changes from frame to frame, and solid particles at one depth would flicker.
            is_sorted: self.cut.has_strands
                || !matches!(self.blend, Blend::Additive | Blend::Multiply),
            cut: &mut self.cut,
            instances: self.state.instances.end(),
            overstep: self.overstep,
        }
    }

    /// The id of the buffer that holds its counters, which the swarms of a slab share.
    fn store(&self) -> Option<u64> {
        Some(self.group.sources.get(1)?.allocation()?.id)
    }
}

/// Makes the draw orders of the swarms that need them. A swarm that gets none is drawn whole, in the order of its slots.
pub(super) fn list_particles(
    swarms: &mut [SeenSwarm],
    camera: Entity,
    back: Vec3A,
    lists: &mut GpuLists,
) {
    let mut by_store = BTreeMap::<_, Vec<_>>::new();
    for swarm in swarms.iter_mut().filter(|swarm| swarm.needs_list()) {
        match (&swarm.state.particles, swarm.store()) {
            (Particles::Cpu(cpu), _) => {
                let order = list_on_cpu(cpu, swarm.listing(), back.into());
                swarm.group.set_order(Some(order.into()));
            }
            (_, store) => by_store.entry(store.unwrap_or_default()).or_default().push(swarm),
        }
    }
    for (store, mut swarms) in by_store {
        let most = swarms[0].state.particles.gpu().map_or(0, |gpu| most_places(&gpu.compute));
        if swarms.iter().map(|swarm| swarm.cut.places()).sum::<u64>() > most {
            for swarm in swarms.iter_mut().filter(|swarm| !swarm.cut.has_strands) {
                swarm.cut =
                    SwarmPieces::one(&swarm.instances, swarm.sees_all, swarm.group.slots, back);
            }
        }
        let mut listings: Vec<_> = (swarms.iter_mut())
            .filter_map(|swarm| {
                Some(GpuListing {
                    particles: swarm.state.particles.gpu()?,
                    gather: swarm.gather.clone()?,
                    listing: swarm.listing(),
                })
            })
            .collect();
        let compute = &listings[0].particles.compute;
        let is_held_up = listings[0].particles.is_held_up();
        let order =
            Compute::apart(is_held_up, || lists.list((camera, store), &mut listings, back.into()));
        let order = order.map_err(|error| compute.report(error)).ok().flatten().map(Arc::new);
        for swarm in swarms {
            swarm.group.set_order(order.clone());
            if order.is_none() {
                swarm.cut = SwarmPieces::whole(&swarm.instances, swarm.group.slots, back);
            }
        }
    }
}

impl CameraList {
    /// Adds the pieces of the swarms in view. A point has the sort key `depth_offset` plus its depth.
    pub(super) fn add_swarms(&mut self, swarms: &[SeenSwarm], depth_offset: f32, is_3d: bool) {
        let mut merged = HashMap::new();
        self.looks.reserve(swarms.len() * LookUniform::ENTRIES as usize);
        self.pieces.reserve(swarms.iter().map(|swarm| swarm.cut.pieces.len()).sum());
        for SeenSwarm { group, cut, state, blend, style, instances, .. } in swarms {
            let shares_draws = group.is_merged() && !group.may_splat;
            let key = shares_draws.then(|| {
                (
                    group.sources[0].allocation().map(|buffer| buffer.id),
                    *style,
                    group.is_late,
                    group.field,
                )
            });
            let look = if group.is_merged() { group.look.append_to(&mut self.looks) } else { 0 };
            let next = self.groups.len() as u32;
            let index = key.map_or(next, |key| *merged.entry(key).or_insert(next));
            match self.groups.get_mut(index as usize) {
                Some(known) => known.order = known.order.take().or_else(|| group.order.clone()),
                None => self.groups.push(group.clone()),
            }
            let solid_key = (is_3d && blend.is_solid() && !group.is_over_scene())
                .then_some(if group.is_late { LATE_SOLID_KEY } else { SOLID_KEY });
            let liquid_key = (is_3d && group.is_liquid()).then_some(LIQUID_KEY);
            if liquid_key.is_some() {
                self.liquid_bounds.extend(instances.iter().map(|instance| instance.core));
            }
            self.pieces.extend(cut.pieces.iter().filter(|piece| !piece.range.is_empty()).map(
                |piece| ListedPiece {
                    key: solid_key.or(liquid_key).unwrap_or(piece.key + depth_offset),
                    order: (state.compiled.effect.rank, state.generation, piece.order),
                    group: index,
                    look,
                    range: piece.range.clone(),
                    bounds: piece.bounds,
                },
            ));
        }
        let is_over_scene = |piece: &ListedPiece| self.groups[piece.group as usize].is_over_scene();
        self.pieces
            .sort_by_cached_key(|piece| (is_over_scene(piece), FloatOrd(piece.key), piece.order));
    }
}
