//! The shaders that step a swarm, and which variants of them an effect needs.

use std::sync::Arc;

use super::{GpuParticles, events::OccasionId};
use crate::{
    effect::{Effect, emission::WhenFull},
    forces::force::ForceRecord,
    gpu::{
        error::ComputeError,
        kernel::{
            build::{Build, Builtin},
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
            generate::constants,
        },
    },
    maths::MATHS,
    octree::{self, build::OctreeBuilder},
    simulation::{
        backend::{
            interact, layout::ParticleLayout, step::MOST_CATCH_UP_STEPS, variant::MotionVariant,
        },
        colliders::record::COLLIDER,
        compiled::{
            behaviour::{HOST, NO_HOOKS},
            effect::CompiledEffect,
        },
        data::{
            BODY,
            attributes::ATTRIBUTES,
            bvh::BVH,
            counters::{COUNTERS, write_len_word},
            curve::CURVE,
            instance::INSTANCE,
            params::PARAMS,
            particle::PARTICLE,
            spawn::{SPAWN, SpawnEvent},
        },
        feedback::records::FEEDBACK,
        scene::{
            depth::DEPTH_COLLIDER, force_field::FORCE_FIELD, state::Scene, work::MOST_CONTACTS,
        },
    },
};

pub(crate) static SWARM: EmbeddedShader =
    embedded_shader!("swarm.wgsl", PARTICLE).generating(write_len_word);
static BIRTH: EmbeddedShader = embedded_shader!("birth.wgsl", MATHS, PARAMS, SPAWN);
static COMPACTION: EmbeddedShader =
    embedded_shader!("compaction.wgsl", WORKGROUP, ATTRIBUTES, PARAMS, COUNTERS, SPAWN).generating(
        |wgsl| {
            wgsl.loader::<SpawnEvent>("parent_event_at", "parent_event_entry");
        },
    );
static COLLIDE: EmbeddedShader =
    embedded_shader!("collide.wgsl", ATTRIBUTES, BODY, BVH, COLLIDER, DEPTH_COLLIDER, FEEDBACK)
        .generating(|wgsl| constants!(wgsl, MOST_CONTACTS));
static MOTION: EmbeddedShader =
    embedded_shader!("motion.wgsl", INSTANCE, FORCE_FIELD, COLLIDE, HOST, NO_HOOKS).generating(
        |wgsl| {
            constants!(wgsl, MOST_CATCH_UP_STEPS);
            wgsl.loader::<ForceRecord>("effect_force", "table_at");
        },
    );
static ADVANCING: EmbeddedShader =
    embedded_shader!("advance.wgsl", octree::TYPES, BIRTH, COMPACTION, MOTION);
static COUNTING: EmbeddedShader = embedded_shader!("count.wgsl", COMPACTION);
static REORDERING: EmbeddedShader =
    embedded_shader!("reorder.wgsl", WORKGROUP, ATTRIBUTES, COUNTERS);
static EVENTS: EmbeddedShader =
    embedded_shader!("events.wgsl", WORKGROUP, ATTRIBUTES, CURVE, INSTANCE, SPAWN)
        .generating(|wgsl| wgsl.variants::<OccasionId>("OCCASION"));
static BY_ID: EmbeddedShader = embedded_shader!("by_id.wgsl", WORKGROUP, ATTRIBUTES, COUNTERS);
static STATE: EmbeddedShader = embedded_shader!("state.wgsl", WORKGROUP, PARTICLE, COUNTERS);
static SENSING: EmbeddedShader = embedded_shader!("sense.wgsl", WORKGROUP, BVH, COLLIDER, FEEDBACK);

pub(crate) static SENSE: Builtin = Builtin::new(&SENSING, "sense");
pub(crate) static WRITE_STATE: Builtin = Builtin::new(&STATE, "write_state");
pub(super) static APPLY_COMMANDS: Builtin = Builtin::new(&BY_ID, "apply_commands");
pub(crate) static LOCATE: Builtin = Builtin::new(&BY_ID, "locate");
pub(super) static ADVANCE: Builtin = Builtin::new(&ADVANCING, "advance");
pub(super) static ADVANCE_SMALL: Builtin = Builtin::new(&ADVANCING, "advance_small");
pub(super) static MOVE_IN_PLACE: Builtin = Builtin::new(&ADVANCING, "move_in_place");
pub(super) static APPEND: Builtin = Builtin::new(&ADVANCING, "append");
pub(super) static COUNT_DEAD: Builtin = Builtin::new(&COUNTING, "count_dead");
pub(super) static KEY_BY_AGE: Builtin = Builtin::new(&COUNTING, "key_by_age");
pub(super) static CLEAR: Builtin = Builtin::new(&COUNTING, "clear");
pub(super) static MARK_LIVE_INSTANCES: Builtin = Builtin::new(&COUNTING, "mark_live_instances");
pub(super) static COUNT_EVENTS: Builtin = Builtin::new(&EVENTS, "count_events");
pub(super) static LIST_EVENTS: Builtin = Builtin::new(&EVENTS, "list_events");

/// A swarm compiles the general kernel ahead of need once it has taken this many steps, so that the
/// first force field does not make it wait.
const WARM_UP_STEPS: u64 = 300;

/// A kernel with those of the listed shader defs whose conditions hold.
macro_rules! with_defs {
    ($kernel:expr, { $($def:literal: $is_set:expr),+ $(,)? }) => {
        $kernel.choosing(&[$($def),+], bits([$($is_set),+]))
    };
}

/// A mask whose lowest bit is the first flag.
fn bits<const N: usize>(flags: [bool; N]) -> u32 {
    flags.into_iter().rev().fold(0, |bits, flag| bits << 1 | u32::from(flag))
}

/// The pass after which the dead are counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CountAfter {
    /// Particles have moved and others were born, so all counters change.
    Advance,
    /// The oldest were removed ahead of a step's births.
    Eviction,
}

impl ParticleLayout {
    pub(super) fn scan_pages(self, after: CountAfter) -> Builtin {
        with_defs!(Builtin::new(&COUNTING, "scan_pages"), {
            "SUB_EMITTER": self.is_sub_emitter && after == CountAfter::Advance,
            "EVICTION": after == CountAfter::Eviction,
        })
    }

    pub(super) fn evict(self) -> Builtin {
        with_defs!(Builtin::new(&COUNTING, "evict"), {
            "SUB_EMITTER": self.is_sub_emitter,
            "SORTED": self.has_tree,
        })
    }

    pub(super) fn reorder(self) -> Builtin {
        with_defs!(Builtin::new(&REORDERING, "reorder"), { "KICK": self.has_gravity })
    }
}

impl MotionVariant {
    /// Gives a kernel of `advance.wgsl` the shader defs of this variant.
    pub(super) fn specialise(self, kernel: Builtin) -> Builtin {
        with_defs!(kernel, {
            "KICK": self.layout.has_gravity,
            "SUB_EMITTER": self.layout.is_sub_emitter,
            "GENERAL": self.is_general,
            "COLLIDE": self.collides,
            "TEXTURES": self.has_textures,
            "DEPTH": self.has_depth,
            "BEHAVIOUR": self.has_behaviour,
            "AVOID": self.avoids,
        })
    }

    /// The work items of one workgroup, as in `advance.wgsl`.
    pub(super) fn tile(self) -> u32 {
        GROUP_SIZE * if self.is_general { 1 } else { 2 }
    }

    /// Whether one workgroup does the whole step. Colliders make that the largest kernel of all, and
    /// FXC needs nearly twice as long for it as for the one that has a workgroup for each tile.
    pub(super) fn runs_in_one_group(self) -> bool {
        self.layout.fits_one_workgroup() && !(self.collides && self.layout.has_slow_compiler)
    }

    /// The kernels that move particles, which are the ones that a behaviour is compiled into. `has_points` is
    /// whether the swarm is given point clouds.
    pub fn motion_kernels(self, has_points: bool) -> impl Iterator<Item = Builtin> {
        let step = if self.runs_in_one_group() { ADVANCE_SMALL } else { ADVANCE };
        [step]
            .into_iter()
            .chain([ADVANCE, APPEND].into_iter().filter(move |_| has_points))
            .chain(self.has_substeps.then_some(MOVE_IN_PLACE))
            .map(move |kernel| self.specialise(kernel))
            .chain(self.has_interact.then_some(interact::INTERACT))
    }

    /// All other kernels that the effect needs.
    pub fn other_kernels(self, effect: &Effect) -> Vec<Builtin> {
        let layout = self.layout;
        let mut kernels = vec![
            COUNT_DEAD,
            layout.scan_pages(CountAfter::Advance),
            CLEAR,
            MARK_LIVE_INSTANCES,
            APPLY_COMMANDS,
            LOCATE,
        ];
        kernels.extend(interact::kernels(effect));
        if effect.when_full == WhenFull::Recycle {
            kernels.extend([layout.evict(), layout.scan_pages(CountAfter::Eviction), KEY_BY_AGE]);
        }
        if !effect.sub_emitters.is_empty() {
            kernels.extend([COUNT_EVENTS, LIST_EVENTS]);
        }
        if layout.has_tree {
            kernels.extend(
                OctreeBuilder::kernels().chain([layout.reorder()]).chain(octree::query::KERNELS),
            );
        }
        kernels.extend(effect.mutual_gravity.map(|gravity| gravity.law().kernel()));
        kernels
    }
}

/// What decides the kernels of a swarm's next frame, besides its effect.
#[derive(Clone, Copy)]
pub(crate) struct KernelNeeds<'a> {
    pub scene: &'a Scene,
    /// Point clouds are waiting to be added.
    pub has_points: bool,
    /// How many steps the swarm has taken.
    pub steps: u64,
}

impl GpuParticles {
    /// A variant of `advance.wgsl`, with the effect's behaviour in it.
    pub(super) fn build_with_behaviour(
        &self,
        compiled: &CompiledEffect,
        kernel: Builtin,
    ) -> Arc<Build> {
        compiled.hooks.as_ref().map_or_else(
            || self.build(kernel),
            |hooks| hooks.build(&self.compute, self.layout.specialise(kernel)),
        )
    }

    /// Starts compiling the kernels that these particles need for an effect, and says whether all of them can
    /// run.
    pub fn prepare(
        &self,
        compiled: &CompiledEffect,
        KernelNeeds { scene, has_points, steps }: KernelNeeds,
    ) -> Result<bool, ComputeError> {
        let variant =
            MotionVariant::new(self.layout, &compiled.effect, scene.features_for(&compiled.effect));
        if steps > WARM_UP_STEPS && !variant.is_general {
            MotionVariant { is_general: true, ..variant }
                .motion_kernels(false)
                .for_each(|kernel| _ = self.build(kernel));
        }
        let motion = variant
            .motion_kernels(has_points)
            .map(|kernel| self.build_with_behaviour(compiled, kernel));
        Build::are_ready(motion.chain(
            variant.other_kernels(&compiled.effect).into_iter().map(|kernel| self.build(kernel)),
        ))
    }
}
