//! Lists every variant of the compute kernels.

use std::sync::Arc;

use bevy::{platform::collections::HashSet, prelude::*, shader::ShaderDefVal};
use naga::valid;

use super::ShaderVariant;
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
        backend::{
            gpu::{
                keep::KEEP_ROWS,
                kernels::{APPLY_EDITS, MeetingRoles, SENSE, SHIFT, WATCH, WRITE_STATE},
                lend::{OTHER_SWARM, SWARM},
            },
            interact::NEIGHBOURS,
            layout::{ParticleLayout, SwarmKind},
            variant::MotionVariant,
        },
        compiled::behaviour::{BEHAVIOUR, Hooks, OTHERS},
    },
};

static TEST_BEHAVIOUR: EmbeddedShader =
    embedded_shader!("behaviour.wgsl", BEHAVIOUR, NEIGHBOURS, OTHERS);
static USER: EmbeddedShader = embedded_shader!(
    "user.wgsl",
    LOG,
    SWARM,
    OTHER_SWARM,
    query::MODULE,
    complete::MODULE,
    draw::state::MODULE
);

/// The bitonic sort is built in, but runs as a user's kernel does.
static BITONIC: EmbeddedShader = EmbeddedShader {
    path: "bevy_motes::primitives::bitonic/bitonic.wgsl",
    text: include_str!("../primitives/bitonic/bitonic.wgsl"),
    imports: &[],
    generate: |_| {},
};

/// The smallest device that runs a variant with these defs.
fn device_for(defs: &[ShaderDefVal]) -> Capabilities {
    let has_subgroups = defs.contains(&"SUBGROUPS".into());
    let is_downlevel = defs.contains(&"PACKED_BINDINGS".into());
    let mut shader = valid::Capabilities::SHADER_FLOAT16_IN_FLOAT32;
    shader.set(valid::Capabilities::SUBGROUP, has_subgroups);
    Capabilities {
        limits: if is_downlevel {
            wgpu::Limits::downlevel_defaults()
        } else {
            wgpu::Limits::defaults()
        },
        shader,
        has_subgroups,

        timers: false,
        is_software: false,
        has_vertex_storage: true,
        checks_bounds: false,
    }
}

fn variant(recipe: Recipe, runs_under_fxc: bool) -> ShaderVariant {
    let name = |def: &ShaderDefVal| match def {
        ShaderDefVal::Bool(name, _) | ShaderDefVal::Int(name, _) | ShaderDefVal::UInt(name, _) => {
            name.clone()
        }
    };
    ShaderVariant {
        files: recipe.shaders.iter().rev().map(|shader| shader.path.clone()).collect(),
        entry: recipe.entry.clone(),
        defs: recipe.defs.iter().map(name).collect(),
        runs_under_fxc,
        checks: recipe.trust.runtime_checks(),
        zeroes_workgroup_memory: recipe.trust.is_wrapped(),
        compose: Box::new(move || match recipe.analyse(&device_for(&recipe.defs)) {
            Ok((module, _)) => Arc::new(module),
            Err(error) => panic!("`{}` with {:?}: {error}", recipe.entry, recipe.defs),
        }),
        compose_fragment: None,
    }
}

/// What decides a swarm's kernels.
struct SwarmCase {
    effect: Effect,
    kind: SwarmKind,
    has_triangles: bool,
}

/// One use of a built-in kernel.
struct KernelCase {
    kernel: Builtin,
    /// Whether a behaviour is compiled into it.
    has_behaviour: bool,
}

/// Every combination of what decides a swarm's kernels.
fn swarms() -> impl Iterator<Item = SwarmCase> {
    (0..1_u32 << 13).filter_map(|choices| {
        let [
            is_large,
            is_sub_emitter,
            is_downlevel,
            is_half_precision,
            has_gravity,
            is_direct,
            is_general,
            has_field,
            collides,
            has_depth,
            interacts,
            has_behaviour,
            has_triangles,
        ] = std::array::from_fn(|bit| choices >> bit & 1 == 1);
        let mut effect = Effect::new(if is_large { 1 << 20 } else { 1 })
            .with(WhenFull::Recycle)
            .with(SubEmitter::on_death(default(), 1));
        effect.half_precision = is_half_precision.then_some(HalfPrecision);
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
            (collides && !has_depth).then(|| effect.set(Collision::bounce(0.0)));
            has_behaviour.then(|| effect.set(Behaviour::new(default()).neighbours_within(1.0)));
        }
        let is_allowed = !effect.has_tree_or_grid() || !(is_half_precision || is_downlevel);
        let kind = SwarmKind {
            backend: Backend::Gpu,
            is_sub_emitter,
            is_shared: true,
            is_downlevel,
            has_slabs: !is_downlevel,
        };
        // Triangles change only the sweep, so they are tried with the fewest and with the most other features.
        let others = [is_sub_emitter, has_field, has_depth, has_behaviour];
        let is_tried = !has_triangles
            || (collides && !has_gravity && others.iter().all(|&own| own == has_depth));
        (is_allowed && is_tried).then_some(SwarmCase { effect, kind, has_triangles })
    })
}

/// All kernels that a swarm may run.
fn kernels_of(swarm: SwarmCase) -> Vec<KernelCase> {
    let SwarmCase { ref effect, kind, has_triangles } = swarm;
    let case = |kernel, has_behaviour| KernelCase { kernel, has_behaviour };
    // Trails bring kernels of their own, and so do both recycling and dropping.
    let layout =
        ParticleLayout { trail_points: 2, ..ParticleLayout::without_behaviour(effect, kind) };
    let variant = MotionVariant { has_triangles, ..MotionVariant::new(layout, effect, default()) };
    let meets = !kind.is_downlevel;
    let roles = MeetingRoles {
        thinks: meets,
        hits: meets,
        is_target: meets,
        takes_hits: meets,
        is_watched: true,
    };
    // The test's behaviour has a texture.
    let with_texture = effect.clone().with(Behaviour::new(default()).texture("ramp", default()));
    let meeting = roles.kernels_with_hooks(&with_texture).filter(|_| effect.behaviour.is_some());
    let moving = variant
        .motion_kernels(true)
        .chain(meeting)
        .map(|kernel| case(layout.specialise(kernel), effect.behaviour.is_some()));
    let dropping = effect.clone().with(WhenFull::Drop);
    let others = [effect, &dropping].into_iter().flat_map(|effect| variant.other_kernels(effect));
    let others = others
        .chain([WRITE_STATE, APPLY_EDITS, SHIFT, KEEP_ROWS, variant.foresee()])
        .chain(roles.own_kernels());
    let others = (others.map(|kernel| layout.specialise(kernel)))
        .chain([SENSE, WATCH].map(|kernel| layout.sensing(kernel, has_triangles)))
        .chain(roles.shared_kernels())
        .chain(draw::order::gpu::kernels(layout));
    moving.chain(others.map(|kernel| case(kernel, false))).collect()
}

pub(super) fn variants() -> Vec<ShaderVariant> {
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
    let others = others
        .into_iter()
        .chain(scan::KERNELS)
        .map(|kernel| KernelCase { kernel, has_behaviour: false });
    let of_swarms = swarms().flat_map(kernels_of);
    let hooks = [false, true].map(|is_half_precision| {
        Hooks::new(&TEST_BEHAVIOUR.with_imports(), is_half_precision).unwrap()
    });
    let mut seen = HashSet::new();
    let built_in = others.chain(of_swarms).filter(|case| seen.insert(case.kernel.key()));
    let built_in = built_in.map(|KernelCase { kernel, has_behaviour }| {
        let hooks = &hooks[usize::from(kernel.layout_defs.contains(&"HALF_PRECISION"))];
        let recipe = if has_behaviour { hooks.recipe(kernel) } else { Recipe::builtin(kernel) };
        variant(recipe, true)
    });

    let wrapped = |shader: &'static EmbeddedShader, entry: &str, defs: &[&str]| {
        let recipe = Recipe {
            shaders: [LOG.with_imports(), shader.with_imports()].concat(),
            entry: entry.into(),
            defs: defs.iter().map(|&def| def.into()).collect(),
            trust: Trust::Checked,
        };
        // wgpu offers no subgroup operations with FXC.
        variant(recipe, !defs.contains(&"SUBGROUPS"))
    };
    let sorting = ["sort_blocks", "merge_blocks", "transpose", "store_keys"];
    let users = [
        ("search", &[][..]),
        ("search_shapes", &[]),
        ("two_swarms", &[]),
        ("cooperate", &[]),
        ("cooperate", &["SUBGROUPS"]),
    ];
    let wrapped = (sorting.map(|entry| wrapped(&BITONIC, entry, &[])).into_iter())
        .chain(users.map(|(entry, defs)| wrapped(&USER, entry, defs)));
    built_in.chain(wrapped).collect()
}
