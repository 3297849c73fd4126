//! What decides the buffers of a swarm's particles. An effect that changes any of it needs new ones.

use std::hash::BuildHasher;

use bevy::{platform::hash::FixedHasher, prelude::*};

use crate::{
    backend::Backend,
    effect::{
        Effect,
        emission::{Space, WhenFull},
    },
    gpu::kernel::build::Builtin,
    simulation::{
        compiled::{effect::CompiledEffect, user_fields::CustomAttributes},
        data::attributes::Attribute,
    },
};

/// Swarms of effects with up to this capacity share buffers and dispatches. The choice must follow from the effect
/// alone, since the two kinds of kernel may round differently.
const MOST_BATCHED_CAPACITY: u32 = 1 << 16;

/// What decides a swarm's layout, besides its effect.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SwarmKind {
    pub backend: Backend,
    pub is_sub_emitter: bool,
    /// The plugin has made it, or the swarm that it descends from.
    pub is_shared: bool,
    /// Its device has only four storage buffers.
    pub is_downlevel: bool,
    /// Its device has the bindings to step and to draw swarms that share buffers.
    pub has_slabs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ParticleLayout {
    pub backend: Backend,
    /// The effect's capacity.
    pub capacity: u32,
    /// Each instance gets the capacity, and the memory follows the need. If not, all instances share it.
    pub grows: bool,
    /// It lives in a slab. See `gpu/slab.rs`.
    pub is_batched: bool,
    /// The swarm builds an octree in each step, and keeps its particles in that tree's order.
    pub has_tree: bool,
    /// Its particles attract each other, so it stores an acceleration for each.
    pub has_gravity: bool,
    pub has_neighbour_forces: bool,
    /// Particles remember where they were born, which cannot be found out later.
    pub has_origins: bool,
    /// Particles remember where they are within the frames of their instances.
    pub is_local: bool,
    /// It is the swarm of a sub-emitter.
    pub is_sub_emitter: bool,
    pub is_half_precision: bool,
    /// Its kernels have only four storage buffers. See `gpu/packed_bindings.rs`.
    pub has_packed_bindings: bool,

    /// The points of each particle's trail, or 0 if there are no trails.
    pub trail_points: u32,
    /// Its particles are joined by a ribbon.
    pub has_strands: bool,
    /// Its effect has layers, so it has no particles itself.
    pub has_layers: bool,
    pub custom: CustomAttributes,
}

impl ParticleLayout {
    pub fn of(compiled: &CompiledEffect, kind: SwarmKind) -> Self {
        let plain = Self::without_behaviour(&compiled.effect, kind);
        let hooks = compiled.code.hooks.as_deref();
        Self {
            has_origins: plain.has_origins
                || hooks.is_some_and(|hooks| hooks.uses.origin)
                || compiled.code.twins.is_some(),
            custom: hooks.map_or(
                CustomAttributes {
                    channels: compiled.twin_words as u32,
                    hash: FixedHasher.hash_one(&compiled.attributes.fields),
                },
                |hooks| hooks.attributes,
            ),
            ..plain
        }
    }

    /// The layout as far as it is known before the effect's behaviour is compiled.
    pub fn without_behaviour(effect: &Effect, kind: SwarmKind) -> Self {
        let SwarmKind { backend, is_sub_emitter, is_shared, is_downlevel, has_slabs } = kind;
        let on_gpu = backend == Backend::Gpu;
        Self {
            backend,
            capacity: effect.capacity,
            grows: is_shared && effect.when_full == WhenFull::Drop,
            is_batched: on_gpu
                && has_slabs
                && effect.capacity <= MOST_BATCHED_CAPACITY
                && !effect.has_tree_or_grid()
                && !effect.has_outside_data(),
            has_tree: effect.has_tree(),
            has_gravity: effect.mutual_gravity.is_some(),
            has_neighbour_forces: effect.has_neighbour_forces(),
            has_origins: effect.has_placed_forces(),
            is_local: effect.space == Space::Local,
            is_sub_emitter,
            is_half_precision: on_gpu && effect.half_precision.is_some(),
            has_packed_bindings: on_gpu && is_downlevel,
            trail_points: effect.look.trail.as_ref().map_or(0, |trail| trail.segments),
            has_strands: effect.look.ribbon().is_some(),
            has_layers: effect.has_layers(),
            custom: default(),
        }
    }

    /// The attributes that the particles have from the start.
    pub fn attributes(self) -> impl Iterator<Item = Attribute> {
        Attribute::needed([
            (Attribute::Mass, self.has_tree),
            (Attribute::Origin, self.has_origins),
            (Attribute::Local, self.is_local),
            (Attribute::Trail, self.trail_points > 0),
            (Attribute::Strand, self.has_strands),
            (Attribute::Custom, self.custom.channels > 0),
        ])
    }

    /// Specialises a kernel for this layout, by adding the shader defs of its precision and its bindings.
    pub fn specialise(self, kernel: Builtin) -> Builtin {
        let layout_defs: &[_] = match (self.is_half_precision, self.has_packed_bindings) {
            (false, _) if self.is_batched => &["IN_SLAB"],
            (true, _) if self.is_batched => &["HALF_PRECISION", "IN_SLAB"],
            (false, false) => &[],
            (true, false) => &["HALF_PRECISION"],
            (false, true) => &["PACKED_BINDINGS"],
            (true, true) => &["HALF_PRECISION", "PACKED_BINDINGS"],
        };
        Builtin { layout_defs, ..kernel }
    }

    /// As [`specialise`](Self::specialise), for a kernel that has so few bindings that they never need packing.
    pub fn specialise_unpacked(self, kernel: Builtin) -> Builtin {
        Self { has_packed_bindings: false, ..self }.specialise(kernel)
    }
}
