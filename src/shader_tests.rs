//! Composes every variant of every built-in kernel, for devices that the tests may never run on.

use crate::{
    gpu::{capabilities::Capabilities, kernel::recipe::Recipe, run::resolve::SIZE_LAUNCH},
    octree::{complete, tree},
    prelude::*,
    primitives::{compact, reduce, scan, sort, transpose},
    simulation::pool::kernels,
};

#[test]
fn every_kernel_is_valid_within_webgpu_default_limits() {
    let gravity = MutualGravity::new(1.0);
    let small = Effect::new(1);
    let effects = [
        small.clone().with(Octree::default()),
        small.clone().with(gravity),
        small.with(gravity.theta(0.0)),
    ];
    let primitives = scan::KERNELS.into_iter().chain([
        reduce::REDUCE,
        compact::GATHER,
        sort::SCATTER_KEYS,
        transpose::TRANSPOSE,
        complete::FILL,
        tree::PICK,
        SIZE_LAUNCH,
    ]);
    let mut all: Vec<_> = effects.iter().flat_map(kernels).chain(primitives).collect();
    all.sort_by_key(|kernel| (kernel.entry, kernel.defs));
    all.dedup_by_key(|kernel| (kernel.entry, kernel.defs));

    for widest_subgroup in [None, Some(32), Some(128)] {
        let shader = widest_subgroup
            .map_or(naga::valid::Capabilities::empty(), |_| naga::valid::Capabilities::SUBGROUP);
        let device = Capabilities {
            limits: wgpu::Limits::defaults(),
            shader,
            widest_subgroup,
            timers: false,
        };
        for &kernel in &all {
            if let Err(error) = Recipe::builtin(kernel).analyse(&device) {
                panic!("`{}` with subgroups of {widest_subgroup:?}: {error}", kernel.entry);
            }
        }
    }
}
