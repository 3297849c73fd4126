//! Lists every variant of the compute kernels.

use std::sync::Arc;

use bevy::{platform::collections::HashSet, prelude::*, shader::ShaderDefVal};
use naga::valid;

use super::Variant;
use crate::{
    draw,
    gpu::{
        capabilities::Capabilities,
        kernel::{
            LOG,
            build::Builtin,
            compose::{EmbeddedShader, embedded_shader},
            recipe::{Recipe, Trust},
        },
        run::resolve::SIZE_LAUNCH,
        watchdog::speed::SPIN,
    },
    octree::{complete, query, tree},
    prelude::*,
    primitives::{compact, reduce, scan, sort, transpose},
    simulation::{
        behaviour::{self, Hooks},
        hearing::sensor::SENSE,
        interact::NEIGHBOURS,
        pool::{
            kernels::{self, SWARM, WRITE_STATE},
            layout::{Handicaps, PoolLayout},
        },
    },
};

static BEHAVIOUR: EmbeddedShader =
    embedded_shader!("behaviour.wgsl", behaviour::MODULE, NEIGHBOURS);
static USER: EmbeddedShader =
    embedded_shader!("user.wgsl", LOG, SWARM, query::MODULE, complete::MODULE, draw::state::MODULE);

/// It is built in, but runs as a user's kernel does.
static BITONIC: EmbeddedShader = EmbeddedShader {
    path: "bevy_motes::primitives::bitonic/bitonic.wgsl",
    text: include_str!("../primitives/bitonic/bitonic.wgsl"),
    imports: &[],
};

/// The smallest device that runs a variant with these defs.
fn device_for(defs: &[ShaderDefVal]) -> Capabilities {
    let has_subgroups = defs.contains(&"SUBGROUPS".into());
    let is_small = defs.contains(&"ANNEX".into());
    let mut shader = valid::Capabilities::SHADER_FLOAT16_IN_FLOAT32;
    shader.set(valid::Capabilities::SUBGROUP, has_subgroups);
    Capabilities {
        limits: if is_small {
            wgpu::Limits::downlevel_defaults()
        } else {
            wgpu::Limits::defaults()
        },
        shader,
        has_subgroups,
        has_fxc: false,
        timers: false,
        is_software: false,
        has_vertex_storage: true,
        checks_bounds: false,
    }
}

fn variant((recipe, meets_fxc): (Recipe, bool)) -> Variant {
    let name = |def: &ShaderDefVal| match def {
        ShaderDefVal::Bool(name, _) | ShaderDefVal::Int(name, _) | ShaderDefVal::UInt(name, _) => {
            name.clone()
        }
    };
    Variant {
        files: recipe.shaders.iter().rev().map(|shader| shader.path.clone()).collect(),
        entry: recipe.entry.clone(),
        defs: recipe.defs.iter().map(name).collect(),
        meets_fxc,
        checks: recipe.trust.runtime_checks(),
        zeroes_workgroup_memory: recipe.trust.is_wrapped(),
        compose: Box::new(move || match recipe.analyse(&device_for(&recipe.defs)) {
            Ok((module, _)) => Arc::new(module),
            Err(error) => panic!("`{}` with {:?}: {error}", recipe.entry, recipe.defs),
        }),
        compose_fragment: None,
    }
}

/// Every way to combine what decides a swarm's kernels: an effect, whether it is a sub-emitter's, and
/// the device. Those with FXC come first.
fn swarms() -> impl Iterator<Item = (Effect, bool, Handicaps)> {
    (0..1_u32 << 13).filter_map(|choices| {
        let [
            is_large,
            is_fed,
            is_small_device,
            is_compact,
            has_gravity,
            is_direct,
            is_general,
            has_field,
            collides,
            has_depth,
            interacts,
            has_behaviour,
            has_other_compiler,
        ] = std::array::from_fn(|bit| choices >> bit & 1 == 1);
        let mut effect = Effect::new(if is_large { 1 << 20 } else { 1 })
            .with(WhenFull::Recycle)
            .with(SubEmitter::on_death(default(), 1));
        effect.half_precision = is_compact.then_some(HalfPrecision);
        effect.mutual_gravity = has_gravity.then(|| MutualGravity::new(1.0));
        match (has_gravity, is_direct) {
            (true, true) => effect.set(MutualGravity::new(1.0).theta(0.0)),
            (false, true) => effect.set(Octree::default()),
            _ => {}
        }
        effect.collision = collides
            .then(|| if has_depth { Collision::die().with_depth(1.0) } else { Collision::die() });
        (is_general || has_field || collides || has_behaviour).then(|| effect.set(Substeps(2)));
        has_field.then(|| effect.set(VectorField::new(default(), Vec3::ONE)));
        has_behaviour.then(|| effect.set(Behaviour::new(default())));
        if interacts {
            effect = effect.with(Flocking::new(1.0, 1.0).avoid(1.0)).with(Fluid::new(1.0));
            effect.set(MutualCollision::new(1.0));
            has_behaviour.then(|| effect.set(Behaviour::new(default()).neighbours_within(1.0)));
        }
        let is_allowed = !effect.has_tree_or_grid() || !(is_compact || is_small_device);
        let device = Handicaps { is_small: is_small_device, has_fxc: !has_other_compiler };
        is_allowed.then_some((effect, is_fed, device))
    })
}

/// All that a swarm may run, and whether each has its behaviour in it.
fn kernels_of(effect: &Effect, is_fed: bool, device: Handicaps) -> Vec<(Builtin, bool)> {
    let layout = PoolLayout::without_behaviour(effect, Backend::Gpu, is_fed, device);
    let variant = kernels::Variant::new(layout, effect, default());
    let moving =
        variant.moving_kernels(true).map(|kernel| (layout.fit(kernel), effect.behaviour.is_some()));
    let others = variant.other_kernels(effect).into_iter().chain([WRITE_STATE]);
    let others = (others.map(|kernel| layout.fit(kernel)))
        .chain([layout.fit_particles(SENSE)])
        .chain(draw::sort::kernels(layout));
    moving.chain(others.map(|kernel| (kernel, false))).collect()
}

pub(super) fn variants() -> Vec<Variant> {
    let others = [
        reduce::REDUCE,
        compact::GATHER,
        sort::SCATTER_KEYS,
        transpose::TRANSPOSE,
        complete::FILL,
        tree::PICK,
        SIZE_LAUNCH,
        SPIN,
    ];
    let others = others.into_iter().chain(scan::KERNELS).map(|kernel| ((kernel, false), true));
    let of_swarms = swarms().flat_map(|(effect, is_fed, device)| {
        kernels_of(&effect, is_fed, device).into_iter().map(move |kernel| (kernel, device.has_fxc))
    });
    let hooks =
        [false, true].map(|is_compact| Hooks::new(&BEHAVIOUR.with_imports(), is_compact).unwrap());
    let mut seen = HashSet::new();
    let built_in = others.chain(of_swarms).filter(|((kernel, _), _)| seen.insert(kernel.key()));
    let built_in = built_in.map(|((kernel, is_hosted), meets_fxc)| {
        let hooks = &hooks[usize::from(kernel.layout_defs.contains(&"COMPACT"))];
        (if is_hosted { hooks.recipe(kernel) } else { Recipe::builtin(kernel) }, meets_fxc)
    });

    let wrapped = |shader: &EmbeddedShader, entry: &str, defs: &[&str]| {
        let recipe = Recipe {
            shaders: [LOG.with_imports(), shader.with_imports()].concat(),
            entry: entry.into(),
            defs: defs.iter().map(|&def| def.into()).collect(),
            trust: Trust::Checked,
        };
        // wgpu offers no subgroup operations with FXC.
        (recipe, !defs.contains(&"SUBGROUPS"))
    };
    let sorting = ["sort_blocks", "merge_blocks", "transpose", "store_keys"];
    let users = [("search", &[][..]), ("cooperate", &[]), ("cooperate", &["SUBGROUPS"])];
    let wrapped = (sorting.map(|entry| wrapped(&BITONIC, entry, &[])).into_iter())
        .chain(users.map(|(entry, defs)| wrapped(&USER, entry, defs)));
    built_in.chain(wrapped).map(variant).collect()
}
