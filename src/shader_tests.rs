//! Composes every variant of every built-in kernel, for devices that the tests may never run on.

use bevy::{platform::collections::HashSet, prelude::*};

use crate::{
    draw,
    gpu::{capabilities::Capabilities, kernel::recipe::Recipe, run::resolve::SIZE_LAUNCH},
    octree::{complete, tree},
    prelude::*,
    primitives::{compact, reduce, scan, sort, transpose},
    simulation::{
        hearing::sensor::SENSE,
        pool::{kernels::Variant, layout::PoolLayout},
    },
};

#[test]
fn every_kernel_is_valid_within_webgpu_default_limits() {
    let gravity = MutualGravity::new(1.0);
    let recycling = |capacity| Effect::new(capacity).with(WhenFull::Recycle);
    // The last binds the most that a step can.
    let effects = [
        (Effect::new(1).with(Octree::default()), false),
        (recycling(1).with(gravity.theta(0.0)), false),
        (recycling(1 << 20).with(Trail::new(1.0)).with(Flocking::new(1.0, 1.0).avoid(1.0)), false),
        (
            recycling(1 << 20)
                .with(gravity)
                .with(Fluid::new(1.0))
                .with(MutualCollision::new(1.0))
                .with(Collision::stick().with_depth(1.0))
                .with(VectorField::new(default(), Vec3::ONE))
                .with(SubEmitter::on_death(default(), 1)),
            true,
        ),
    ];
    let of_swarms = effects.iter().flat_map(|(effect, is_fed)| {
        let variant = Variant::new(PoolLayout::of(effect, None, *is_fed), effect, default());
        variant.moving_kernels(true).chain(variant.other_kernels(effect))
    });
    let primitives = scan::KERNELS.into_iter().chain([
        reduce::REDUCE,
        compact::GATHER,
        sort::SCATTER_KEYS,
        transpose::TRANSPOSE,
        complete::FILL,
        tree::PICK,
        SIZE_LAUNCH,
        SENSE,
    ]);
    let mut seen = HashSet::new();
    let all: Vec<_> = of_swarms
        .chain(primitives)
        .chain(draw::sort::kernels(u32::MAX))
        .filter(|kernel| seen.insert(kernel.key()))
        .collect();

    for widest_subgroup in [None, Some(32), Some(128)] {
        let shader = widest_subgroup
            .map_or(naga::valid::Capabilities::empty(), |_| naga::valid::Capabilities::SUBGROUP);
        let device = Capabilities {
            limits: wgpu::Limits::defaults(),
            shader: shader | naga::valid::Capabilities::SHADER_FLOAT16_IN_FLOAT32,
            widest_subgroup,
            timers: false,
            is_software: false,
        };
        let failures: Vec<_> = all
            .iter()
            .filter_map(|&kernel| {
                Some(format!(
                    "`{}`: {}",
                    kernel.entry,
                    Recipe::builtin(kernel).analyse(&device).err()?
                ))
            })
            .collect();
        assert!(
            failures.is_empty(),
            "with subgroups of {widest_subgroup:?}:\n{}",
            failures.join("\n")
        );
    }
}
