//! What decides a pool's buffers. An effect that changes any of it needs a new pool.

use super::attributes::Attribute;
use crate::{
    backend::Backend,
    effect::{Effect, force::Force},
    gpu::{capabilities::Capabilities, kernel::build::Builtin},
    simulation::loaded::Loaded,
};

/// Up to this capacity, one workgroup can do a whole step in one dispatch.
const SMALL_CAPACITY: u32 = 4096;

/// What holds a GPU back.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Handicaps {
    /// It has only four storage buffers.
    pub is_small: bool,
    pub has_fxc: bool,
}

impl From<&Capabilities> for Handicaps {
    fn from(device: &Capabilities) -> Self {
        Self { is_small: device.is_downlevel(), has_fxc: device.has_fxc }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PoolLayout {
    pub backend: Backend,
    pub capacity: u32,
    pub has_tree: bool,
    pub has_gravity: bool,
    pub has_pushes: bool,
    /// Particles remember where they were born, which cannot be found out later.
    pub has_anchors: bool,
    /// It is the swarm of a sub-emitter.
    pub is_fed: bool,
    pub is_compact: bool,
    /// See `annex.rs`.
    pub has_annex: bool,
    /// Its device's compiler may take too long over the largest kernels.
    pub has_slow_compiler: bool,
    pub trail_points: u32,
    /// The words of a behaviour's attributes, and a hash of what they mean.
    pub custom: (u32, u64),
}

impl PoolLayout {
    pub fn of(loaded: &Loaded, backend: Backend, is_fed: bool, device: Handicaps) -> Self {
        let (plain, hooks) = (
            Self::without_behaviour(&loaded.effect, backend, is_fed, device),
            loaded.hooks.as_deref(),
        );
        Self {
            has_anchors: plain.has_anchors
                || hooks.is_some_and(|hooks| hooks.uses_origin)
                || loaded.twin.is_some(),
            custom: hooks.map_or((loaded.twin_words as u32, 0), |hooks| hooks.attributes),
            ..plain
        }
    }

    pub fn without_behaviour(
        effect: &Effect,
        backend: Backend,
        is_fed: bool,
        device: Handicaps,
    ) -> Self {
        let on_gpu = backend == Backend::Gpu;
        Self {
            backend,
            capacity: effect.capacity,
            has_tree: effect.has_tree(),
            has_gravity: effect.mutual_gravity.is_some(),
            has_pushes: effect.is_pushed(),
            has_anchors: effect.forces.iter().any(Force::is_placed),
            is_fed,
            is_compact: on_gpu && effect.half_precision.is_some(),
            has_annex: on_gpu && device.is_small,
            has_slow_compiler: device.has_fxc || device.is_small,
            trail_points: effect.trail.as_ref().map_or(0, |trail| trail.segments),
            custom: (0, 0),
        }
    }

    pub(super) fn is_small(self) -> bool {
        self.capacity <= SMALL_CAPACITY
    }

    /// Those that its particles have from the start.
    pub fn attributes(self) -> impl Iterator<Item = Attribute> {
        Attribute::chosen([
            (Attribute::Mass, self.has_tree),
            (Attribute::Anchor, self.has_anchors),
            (Attribute::Trail, self.trail_points > 0),
            (Attribute::Custom, self.custom.0 > 0),
        ])
    }

    /// The variant of a kernel that works on such a pool.
    pub fn fit(self, kernel: Builtin) -> Builtin {
        let all: &[_] = &["COMPACT", "ANNEX"];
        Builtin {
            layout_defs: &all[usize::from(!self.is_compact)..1 + usize::from(self.has_annex)],
            ..kernel
        }
    }

    /// As [`fit`](Self::fit), for a kernel that has few enough bindings as it is.
    pub fn fit_particles(self, kernel: Builtin) -> Builtin {
        Self { has_annex: false, ..self }.fit(kernel)
    }
}
