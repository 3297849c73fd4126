//! Composes the variants of the built-in shaders, for devices that the tests may never run on.

use std::hash::BuildHasher;

use bevy::{
    platform::{collections::HashSet, hash::FixedHasher},
    prelude::*,
};
use naga::valid::{self, ValidationFlags, Validator};

use crate::{
    draw,
    gpu::{
        capabilities::Capabilities,
        kernel::{build::Builtin, recipe::Recipe},
        run::resolve::SIZE_LAUNCH,
    },
    octree::{complete, tree},
    prelude::*,
    primitives::{compact, reduce, scan, sort, transpose},
    simulation::{
        hearing::sensor::SENSE,
        pool::{
            kernels::{Variant, WRITE_STATE},
            layout::PoolLayout,
        },
    },
};

fn device(limits: wgpu::Limits, widest_subgroup: Option<u32>) -> Capabilities {
    let shader =
        widest_subgroup.map_or(valid::Capabilities::empty(), |_| valid::Capabilities::SUBGROUP);
    let shader = shader | valid::Capabilities::SHADER_FLOAT16_IN_FLOAT32;
    Capabilities {
        limits,
        shader,
        widest_subgroup,
        timers: false,
        is_software: false,
        has_vertex_storage: true,
    }
}

/// All that a swarm may run.
fn kernels_of(effect: &Effect, is_fed: bool, is_small_device: bool) -> Vec<Builtin> {
    let layout = PoolLayout::without_behaviour(effect, Backend::Gpu, is_fed, is_small_device);
    let variant = Variant::new(layout, effect, default());
    let own =
        variant.moving_kernels(true).chain(variant.other_kernels(effect)).chain([WRITE_STATE]);
    own.map(|kernel| layout.fit(kernel))
        .chain([layout.fit_particles(SENSE)])
        .chain(draw::sort::kernels(layout))
        .collect()
}

fn compose(
    kernels: impl IntoIterator<Item = Builtin>,
    device: &Capabilities,
) -> Vec<(&'static str, naga::Module)> {
    let mut seen = HashSet::new();
    let fresh = kernels.into_iter().filter(|kernel| seen.insert(kernel.key()));
    let composed = |kernel: Builtin| match Recipe::builtin(kernel).analyse(device) {
        Ok((module, _)) => (kernel.entry, module),
        Err(error) => panic!("`{}` with {:?}: {error}", kernel.entry, device.widest_subgroup),
    };
    fresh.map(composed).collect()
}

/// It binds the most that a step can.
fn demanding(capacity: u32) -> Effect {
    Effect::new(capacity)
        .with(WhenFull::Recycle)
        .with(Collision::stick().with_depth(1.0))
        .with(VectorField::new(default(), Vec3::ONE))
        .with(SubEmitter::on_death(default(), 1))
}

fn usual_kernels() -> Vec<Builtin> {
    let gravity = MutualGravity::new(1.0);
    let effects = [
        (Effect::new(1).with(Octree::default()), false),
        (Effect::new(1).with(WhenFull::Recycle).with(gravity.theta(0.0)), false),
        (
            Effect::new(1 << 20)
                .with(WhenFull::Recycle)
                .with(Trail::new(1.0))
                .with(Flocking::new(1.0, 1.0).avoid(1.0)),
            false,
        ),
        (
            demanding(1 << 20).with(gravity).with(Fluid::new(1.0)).with(MutualCollision::new(1.0)),
            true,
        ),
    ];
    let primitives = [
        reduce::REDUCE,
        compact::GATHER,
        sort::SCATTER_KEYS,
        transpose::TRANSPOSE,
        complete::FILL,
        tree::PICK,
        SIZE_LAUNCH,
    ];
    effects
        .iter()
        .flat_map(|(effect, is_fed)| kernels_of(effect, *is_fed, false))
        .chain(scan::KERNELS)
        .chain(primitives)
        .collect()
}

#[test]
fn kernels_are_valid_within_webgpu_default_limits() {
    for widest_subgroup in [None, Some(32), Some(128)] {
        assert!(
            compose(usual_kernels(), &device(wgpu::Limits::defaults(), widest_subgroup)).len() > 50
        );
    }
}

#[test]
fn kernels_without_a_tree_are_valid_within_downlevel_limits() {
    let effects = [demanding(1).with(Substeps(2)), demanding(1 << 20).with(HalfPrecision)];
    let kernels = effects.iter().flat_map(|effect| kernels_of(effect, true, true));
    assert!(compose(kernels, &device(wgpu::Limits::downlevel_defaults(), None)).len() > 30);
}

/// Writes a module as a browser would get it.
pub(crate) fn write_for_browser(name: &str, module: &naga::Module) {
    let folder = std::env::var("MOTES_SHADER_FOLDER").expect("`scripts/web test` names a folder");
    let info = Validator::new(ValidationFlags::all(), valid::Capabilities::all())
        .validate(module)
        .unwrap();
    let text =
        naga::back::wgsl::write_string(module, &info, naga::back::wgsl::WriterFlags::empty())
            .unwrap();
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(format!("{folder}/{name}-{:x}.wgsl", FixedHasher.hash_one(&text)), text)
        .unwrap();
}

#[test]
#[ignore = "`scripts/web test` runs it"]
fn write_every_kernel() {
    let mut kernels = usual_kernels();
    // Each bit is a choice. Those of motion are independent, but for the depth collider.
    for choices in 0..1_u32 << 9 {
        let [
            is_large,
            is_fed,
            is_small_device,
            is_compact,
            has_gravity,
            is_general,
            has_field,
            collides,
            has_depth,
        ] = std::array::from_fn(|bit| choices >> bit & 1 == 1);
        let mut effect = Effect::new(if is_large { 1 << 20 } else { 1 }).with(WhenFull::Recycle);
        effect.half_precision = is_compact.then_some(HalfPrecision);
        effect.mutual_gravity = has_gravity.then(|| MutualGravity::new(1.0));
        effect.collision = collides
            .then(|| if has_depth { Collision::die().with_depth(1.0) } else { Collision::die() });
        is_general.then(|| effect.set(Substeps(2)));
        has_field.then(|| effect.set(VectorField::new(default(), Vec3::ONE)));
        if !has_gravity || !(is_compact || is_small_device) {
            kernels.extend(kernels_of(&effect, is_fed, is_small_device));
        }
    }
    compose(kernels, &device(wgpu::Limits::defaults(), None))
        .iter()
        .for_each(|(name, module)| write_for_browser(name, module));
}
