//! The shaders that step a swarm, and which variants of them an effect needs.

use std::sync::{Arc, Mutex, Weak};

use super::{
    GpuParticles,
    events::{OccasionId, SubEmitterParams},
    keep::KEEP_ROWS,
    sense::SenseParams,
};
use crate::{
    effect::{Effect, emission::WhenFull},
    forces::force::ForceRecord,
    gpu::{
        error::ComputeError,
        kernel::{
            build::{Build, Builtin},
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
            generate::{Wgsl, constants},
        },
        lock,
        record::Record,
    },
    maths::MATHS,
    octree::{self, build::OctreeBuilder},
    primitives::sort::PAIR_KERNELS,
    simulation::{
        backend::{
            interact,
            layout::ParticleLayout,
            step::{LEAST_MOVE, MOST_CATCH_UP_STEPS},
            variant::MotionVariant,
        },
        colliders::{record::COLLIDER, sensor::DEPTH_ROUNDS},
        compiled::{
            behaviour::{HOST, NO_HOOKS},
            effect::CompiledEffect,
        },
        data::{
            LOCAL,
            attributes::{ATTRIBUTES, Channels},
            bvh::BVH,
            counters::COUNTERS,
            driven::{DRIVEN, DrivenRecord},
            edit::{EditOp, EditRow, VolumeKind, VolumeRecord},
            frame::FRAME,
            id::{ParticleRef, Sighting},
            instance::INSTANCE,
            params::{MotionParams, PARAMS, StepParams},
            particle::PARTICLE,
            place::{PLACE, Place},
            ration::{NEARLY_FULL, Ration},
            spawn::{SPAWN, Spawn, SpawnEvent},
            tally::TALLIES,
            targets::TARGETS,
            way::WAY,
        },
        feedback::records::FEEDBACK,
        scene::{
            depth::DEPTH_COLLIDER,
            force_field::FORCE_FIELD,
            state::{Scene, SceneFeatures},
            work::{FORESEEN_CONTACTS, MOST_CONTACTS, MOST_OWED_MOVES, PILE_HEIGHT, TIMING_SLACK},
        },
    },
};

/// Loaders of a job's records exist only for swarms in a slab.
pub(crate) fn job_loader<R: Record>(wgsl: &mut Wgsl, name: &str) {
    wgsl.line("#ifdef IN_SLAB");
    wgsl.loader::<R>(name, "job_entry");
    wgsl.line("#endif");
}

pub(crate) static JOB: EmbeddedShader =
    embedded_shader!("job.wgsl", WORKGROUP, PLACE, ATTRIBUTES, PARAMS).generating(|wgsl| {
        wgsl.entry_count::<Place>();
        wgsl.entry_count::<Channels>();
        wgsl.entry_count::<StepParams>();
        job_loader::<Place>(wgsl, "place_at");
        job_loader::<Channels>(wgsl, "channels_at");
        job_loader::<StepParams>(wgsl, "step_params_at");
        job_loader::<MotionParams>(wgsl, "motion_params_at");
    });
pub(crate) static BINS: EmbeddedShader = embedded_shader!("bins.wgsl", WORKGROUP, PARTICLE);
static BIRTH: EmbeddedShader = embedded_shader!("birth.wgsl", MATHS, PARAMS, SPAWN);
static COMPACTION: EmbeddedShader =
    embedded_shader!("compaction.wgsl", WORKGROUP, ATTRIBUTES, PARAMS, COUNTERS, SPAWN).generating(
        |wgsl| {
            wgsl.loader::<SpawnEvent>("parent_event_at", "parent_event_entry");
        },
    );
static CONTACT_SEARCH: EmbeddedShader =
    embedded_shader!("contact_search.wgsl", LOCAL, BVH, COLLIDER, DEPTH_COLLIDER)
        .generating(|wgsl| constants!(wgsl, TIMING_SLACK));
static DEFLECTION: EmbeddedShader =
    embedded_shader!("deflection.wgsl", JOB, COUNTERS, CONTACT_SEARCH)
        .generating(|wgsl| constants!(wgsl, FORESEEN_CONTACTS));
pub(crate) static CONTACT_FORCE: EmbeddedShader =
    embedded_shader!("contact_force.wgsl", COLLIDER, FEEDBACK);
static PILE: EmbeddedShader = embedded_shader!("pile.wgsl", LOCAL, CONTACT_FORCE);
static MESH_CONTACT: EmbeddedShader = embedded_shader!("mesh_contact.wgsl", COLLIDER);
static REBOUND: EmbeddedShader = embedded_shader!("rebound.wgsl", MATHS, PARAMS);
static STUCK: EmbeddedShader = embedded_shader!("stuck.wgsl", LOCAL, CONTACT_FORCE);
static WAIT: EmbeddedShader = embedded_shader!("wait.wgsl", ATTRIBUTES, LOCAL)
    .generating(|wgsl| constants!(wgsl, MOST_OWED_MOVES));
static COLLIDE: EmbeddedShader =
    embedded_shader!("collide.wgsl", MESH_CONTACT, CONTACT_SEARCH, REBOUND, STUCK, WAIT, NO_HOOKS)
        .generating(|wgsl| constants!(wgsl, MOST_CONTACTS, PILE_HEIGHT));
static MOTION: EmbeddedShader =
    embedded_shader!("motion.wgsl", INSTANCE, FORCE_FIELD, COLLIDE, PILE, HOST, NO_HOOKS)
        .generating(|wgsl| {
            constants!(wgsl, MOST_CATCH_UP_STEPS, LEAST_MOVE);
            wgsl.loader::<ForceRecord>("effect_force", "table_at");
        });
static ADVANCING: EmbeddedShader =
    embedded_shader!("advance.wgsl", octree::TYPES, JOB, BIRTH, COMPACTION, MOTION);
static COUNTING: EmbeddedShader = embedded_shader!("count.wgsl", JOB, COMPACTION);
static TALLYING: EmbeddedShader = embedded_shader!("tally.wgsl", JOB, BINS, TALLIES);
static ADMITTING: EmbeddedShader =
    embedded_shader!("admit.wgsl", JOB, MATHS, TALLIES, SPAWN, DRIVEN).generating(|wgsl| {
        constants!(wgsl, NEARLY_FULL);
        wgsl.word_offsets::<DrivenRecord>();
        wgsl.word_offsets::<Ration>();
        wgsl.word_offsets::<Spawn>();
        wgsl.word_offsets::<SpawnEvent>();
    });
static UPKEEP: EmbeddedShader = embedded_shader!("upkeep.wgsl", JOB, COUNTERS);
static REORDERING: EmbeddedShader =
    embedded_shader!("reorder.wgsl", WORKGROUP, ATTRIBUTES, COUNTERS);
static EVENTS: EmbeddedShader = embedded_shader!("events.wgsl", JOB, FRAME, INSTANCE, SPAWN)
    .generating(|wgsl| {
        wgsl.variants::<OccasionId>("OCCASION");
        job_loader::<SubEmitterParams>(wgsl, "sub_emitter_params_at");
    });
static BY_ID: EmbeddedShader = embedded_shader!("by_id.wgsl", JOB, COUNTERS).generating(|wgsl| {
    wgsl.variants::<EditOp>("EDIT");
    wgsl.variants::<VolumeKind>("VOLUME");
    wgsl.word_offsets::<ParticleRef>();
    wgsl.word_offsets::<Sighting>();
    wgsl.word_offsets::<EditRow>();
    wgsl.word_offsets::<VolumeRecord>();
});
static TARGET_TREE: EmbeddedShader =
    embedded_shader!("target_tree.wgsl", JOB, COUNTERS, FRAME, TARGETS);
static MEETING: EmbeddedShader =
    embedded_shader!("meeting.wgsl", JOB, COUNTERS, INSTANCE, HOST, NO_HOOKS, TARGETS);
static STATE: EmbeddedShader = embedded_shader!("state.wgsl", JOB, COUNTERS);
static SENSING: EmbeddedShader = embedded_shader!("sense.wgsl", JOB, BVH, COLLIDER, FEEDBACK, WAY)
    .generating(|wgsl| {
        job_loader::<SenseParams>(wgsl, "sense_params_at");
        constants!(wgsl, DEPTH_ROUNDS);
    });

pub(crate) static SENSE: Builtin = Builtin::new(&SENSING, "sense");
pub(crate) static WATCH: Builtin = Builtin::new(&SENSING, "watch");
pub(crate) static WRITE_STATE: Builtin = Builtin::new(&STATE, "write_state");
pub(super) static APPLY_COMMANDS: Builtin = Builtin::new(&BY_ID, "apply_commands");
pub(crate) static LOCATE: Builtin = Builtin::new(&BY_ID, "locate");
pub(crate) static APPLY_EDITS: Builtin = Builtin::new(&BY_ID, "apply_edits");
pub(super) static ADVANCE: Builtin = Builtin::new(&ADVANCING, "advance");
pub(super) static MOVE_IN_PLACE: Builtin = Builtin::new(&ADVANCING, "move_in_place");
pub(super) static APPEND: Builtin = Builtin::new(&ADVANCING, "append");
pub(super) static BEGIN_WAYS: Builtin = Builtin::new(&TARGET_TREE, "begin_ways");
pub(super) static LIST_POINTS: Builtin = Builtin::new(&TARGET_TREE, "list_points");
pub(super) static COPY_TARGETS: Builtin = Builtin::new(&TARGET_TREE, "copy_targets");
pub(super) static LINK_LEVEL: Builtin = Builtin::new(&TARGET_TREE, "link_level");
pub(super) static THINK: Builtin = Builtin::new(&MEETING, "think");
pub(super) static FIND_HITS: Builtin = Builtin::new(&MEETING, "find_hits");
pub(super) static KEY_HITS: Builtin = Builtin::new(&MEETING, "key_hits");
pub(super) static TAKE_HITS: Builtin = Builtin::new(&MEETING, "take_hits");
pub(super) static COUNT_DEAD: Builtin = Builtin::new(&COUNTING, "count_dead");
pub(super) static KEY_BY_AGE: Builtin = Builtin::new(&COUNTING, "key_by_age");
pub(super) static CLEAR: Builtin = Builtin::new(&COUNTING, "clear");
pub(super) static CLEAR_TALLIES: Builtin = Builtin::new(&TALLYING, "clear_tallies");
pub(super) static TALLY: Builtin = Builtin::new(&TALLYING, "tally");
pub(super) static PACK_TRAILS: Builtin = Builtin::new(&UPKEEP, "pack_trails");
pub(super) static RENUMBER_INSTANCES: Builtin = Builtin::new(&UPKEEP, "renumber_instances");
pub(crate) static SHIFT: Builtin = Builtin::new(&UPKEEP, "shift");
pub(super) static COUNT_EVENTS: Builtin = Builtin::new(&EVENTS, "count_events");
pub(super) static LIST_EVENTS: Builtin = Builtin::new(&EVENTS, "list_events");

/// A swarm compiles the general kernel ahead of need once it has taken this many steps, so that the
/// first force field acts at once.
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

/// Gives a kernel of `meeting.wgsl` the shader defs for an effect's behaviour.
pub(super) fn with_hooks(kernel: Builtin, effect: &Effect) -> Builtin {
    let has_textures = effect.behaviour.as_ref().is_some_and(|own| !own.textures.0.is_empty());
    with_defs!(kernel, { "GENERAL": true, "TEXTURES": has_textures })
}

/// How a swarm meets others, which decides the kernels that it needs for that.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct MeetingRoles {
    pub thinks: bool,
    pub hits: bool,
    /// Some effect hits its particles or searches them.
    pub is_target: bool,
    pub takes_hits: bool,
    /// A sensor reports the particles that enter it.
    pub is_watched: bool,
}

impl MeetingRoles {
    /// The kernels that its behaviour is compiled into.
    pub fn kernels_with_hooks(self, effect: &Effect) -> impl Iterator<Item = Builtin> {
        let kernels = [(THINK, self.thinks), (FIND_HITS, self.hits), (TAKE_HITS, self.takes_hits)];
        kernels
            .into_iter()
            .filter(|(_, is_needed)| *is_needed)
            .map(|(kernel, _)| with_hooks(kernel, effect))
    }

    /// The others that work on its own buffers.
    pub fn own_kernels(self) -> impl Iterator<Item = Builtin> {
        let ways = (self.hits || self.is_target || self.is_watched).then_some(BEGIN_WAYS);
        ways.into_iter()
            .chain([LIST_POINTS, COPY_TARGETS].into_iter().filter(move |_| self.is_target))
    }

    /// Those that are the same for all swarms.
    pub fn shared_kernels(self) -> impl Iterator<Item = Builtin> {
        let of_target =
            OctreeBuilder::kernels().chain([LINK_LEVEL]).filter(move |_| self.is_target);
        of_target.chain(PAIR_KERNELS.into_iter().chain([KEY_HITS]).filter(move |_| self.hits))
    }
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

    /// A kernel of `sense.wgsl`. With only four storage buffers it is not given the counters, which spares it packed bindings.
    pub(crate) fn sensing(self, kernel: Builtin, has_triangles: bool) -> Builtin {
        self.specialise_unpacked(with_defs!(kernel, { "LEN_IN_SCENE": self.has_packed_bindings, "TRIANGLES": has_triangles }))
    }

    pub(super) fn admit(self) -> Builtin {
        with_defs!(Builtin::new(&ADMITTING, "admit"), { "SUB_EMITTER": self.is_sub_emitter })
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
            "TRIANGLES": self.has_triangles,
        })
    }

    /// The kernel that foresees contacts for drawing.
    pub fn foresee(self) -> Builtin {
        with_defs!(Builtin::new(&DEFLECTION, "foresee"), { "GENERAL": true, "DEPTH": self.has_depth, "TRIANGLES": self.has_triangles })
    }

    /// The kernel that finds the walls of a liquid.
    pub(super) fn press_on_walls(self) -> Builtin {
        with_defs!(interact::fluid::PRESS_ON_WALLS, { "TRIANGLES": self.has_triangles })
    }

    /// The work items of one workgroup, as in `advance.wgsl`.
    pub(super) fn tile(self) -> u32 {
        GROUP_SIZE * if self.is_general { 1 } else { 2 }
    }

    /// The kernels that move particles, which are the ones that a behaviour is compiled into. `has_points` is
    /// whether the swarm is given point clouds.
    pub fn motion_kernels(self, has_points: bool) -> impl Iterator<Item = Builtin> {
        [ADVANCE]
            .into_iter()
            .chain(has_points.then_some(APPEND))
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
            CLEAR_TALLIES,
            TALLY,
            RENUMBER_INSTANCES,
            APPLY_COMMANDS,
            LOCATE,
        ];
        kernels.extend((effect.when_full != WhenFull::Recycle).then(|| layout.admit()));
        kernels.extend((layout.trail_points > 0).then_some(PACK_TRAILS));
        kernels.extend(interact::kernels(effect));
        kernels.extend(
            effect.fluid.filter(|_| effect.rests_on_colliders()).map(|_| self.press_on_walls()),
        );
        kernels.extend((layout.custom.channels > 0).then_some(APPLY_EDITS));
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
            kernels.extend(octree::properties::gpu::KERNELS);
        }
        kernels.extend(effect.mutual_gravity.iter().flat_map(|gravity| gravity.law().kernels()));
        kernels
    }
}

/// What decides the kernels of a swarm's next frame, besides its effect.
#[derive(Clone, Copy)]
pub(crate) struct KernelNeeds<'a> {
    pub scene: &'a Scene,
    /// Point clouds are waiting to be added.
    pub has_points: bool,
    /// Some entity is a sensor.
    pub has_sensors: bool,
    pub has_cameras: bool,
    /// Some effect hits its particles or searches them.
    pub is_target: bool,
    /// How many steps the swarm has taken.
    pub steps: u64,
}

/// All that a swarm's kernels follow from, besides its layout.
#[derive(Clone, Copy, PartialEq)]
struct KernelChoice {
    /// The id of its compiled effect.
    effect: u64,
    scene: SceneFeatures,
    has_points: bool,
    has_triangle_sensors: bool,
    warms_up: bool,
    foresees: bool,
    roles: MeetingRoles,
}

/// A swarm's kernels, once all have compiled. Finding one here is much quicker than finding it among all.
pub(super) struct ReadyKernels {
    choice: KernelChoice,
    builds: Arc<KernelSet>,
}

type KernelSet = Vec<(Builtin, Arc<Build>)>;

/// The sets of kernels that swarms have. Swarms with the same kernels share one, which keeps it in the CPU's cache.
#[derive(Default)]
struct KernelSets(Mutex<Vec<Weak<KernelSet>>>);

impl KernelSets {
    fn share(&self, set: KernelSet) -> Arc<KernelSet> {
        let addresses =
            |set: &KernelSet| set.iter().map(|(_, build)| Arc::as_ptr(build)).collect::<Vec<_>>();
        let (mut sets, wanted) = (lock(&self.0), addresses(&set));
        sets.retain(|known| known.strong_count() > 0);
        let known = sets.iter().filter_map(Weak::upgrade).find(|known| addresses(known) == wanted);
        known.unwrap_or_else(|| {
            let set = Arc::new(set);
            sets.push(Arc::downgrade(&set));
            set
        })
    }
}

impl ReadyKernels {
    fn get(&self, kernel: Builtin) -> Option<Arc<Build>> {
        let is_wanted = |known: &Builtin| {
            std::ptr::eq(known.shader, kernel.shader)
                && known.chosen == kernel.chosen
                && known.entry == kernel.entry
        };
        self.builds.iter().find(|(known, _)| is_wanted(known)).map(|(_, build)| build.clone())
    }
}

impl GpuParticles {
    /// Whether it has kernels for an effect, though maybe not yet for all that is new in the scene.
    pub fn can_run(&self, compiled: &CompiledEffect) -> bool {
        self.kernels.as_ref().is_some_and(|kernels| kernels.choice.effect == compiled.id)
    }

    /// It goes on with the features of its old kernels until those for the `wanted` ones have compiled.
    pub fn features(&self, wanted: SceneFeatures) -> SceneFeatures {
        self.kernels.as_ref().map_or(wanted, |kernels| kernels.choice.scene)
    }

    /// Whether it has kernels, and those are without triangles.
    pub fn misses_triangles(&self) -> bool {
        self.kernels.as_ref().is_some_and(|kernels| !kernels.choice.scene.has_triangles)
    }

    /// Whether it has the kernel that foresees contacts.
    pub(super) fn can_foresee(&self) -> bool {
        self.kernels.as_ref().is_some_and(|kernels| kernels.choice.foresees)
    }

    /// A kernel, compiled for this layout.
    pub fn build(&self, kernel: Builtin) -> Arc<Build> {
        let ready = self.kernels.as_ref().and_then(|kernels| kernels.get(kernel));
        ready.unwrap_or_else(|| self.compute.build_of(self.layout.specialise(kernel)))
    }

    /// The kernel that counts these particles inside sensors.
    pub(super) fn sensing_build(&self, has_triangles: bool) -> Arc<Build> {
        self.compute.build_of(self.layout.sensing(SENSE, has_triangles))
    }

    /// A variant of `advance.wgsl`, with the effect's behaviour in it.
    pub(super) fn build_with_behaviour(
        &self,
        compiled: &CompiledEffect,
        kernel: Builtin,
    ) -> Arc<Build> {
        let own = self.kernels.as_ref().filter(|kernels| kernels.choice.effect == compiled.id);
        own.and_then(|kernels| kernels.get(kernel)).unwrap_or_else(|| {
            let kernel = self.layout.specialise(kernel);
            compiled.code.hooks.as_ref().map_or_else(
                || self.compute.build_of(kernel),
                |hooks| hooks.build(&self.compute, kernel),
            )
        })
    }

    /// Starts compiling the kernels that these particles need for an effect, and says whether all of them can
    /// run.
    pub fn prepare(
        &mut self,
        compiled: &CompiledEffect,
        KernelNeeds { scene, has_points, has_sensors, has_cameras, is_target, steps }: KernelNeeds,
    ) -> Result<bool, ComputeError> {
        let choice = KernelChoice {
            effect: compiled.id,
            scene: scene.features_for(compiled.layers_in_use),
            has_points,
            has_triangle_sensors: scene.layers.has_triangle_sensors,
            warms_up: steps > WARM_UP_STEPS,
            foresees: has_cameras && compiled.effect.shows_contacts(),
            roles: MeetingRoles {
                thinks: compiled.may_have(|has| has.think),
                hits: compiled.effect.hit_particles.is_some(),
                is_target,
                takes_hits: is_target && compiled.may_have(|has| has.was_hit),
                is_watched: scene.watches(compiled.layers_in_use),
            },
        };
        if self.kernels.as_ref().is_some_and(|kernels| kernels.choice == choice) {
            return Ok(true);
        }
        let variant = MotionVariant::new(self.layout, &compiled.effect, choice.scene);
        if choice.warms_up && !variant.is_general {
            MotionVariant { is_general: true, ..variant }
                .motion_kernels(false)
                .for_each(|kernel| _ = self.build(kernel));
        }

        let motion = variant
            .motion_kernels(has_points)
            .chain(choice.roles.kernels_with_hooks(&compiled.effect))
            .map(|kernel| (kernel, self.build_with_behaviour(compiled, kernel)));
        let others = variant.other_kernels(&compiled.effect).into_iter();
        // A swarm that waited for `SHIFT` would be drawn in the old coordinates meanwhile.
        let others = others
            .chain([SHIFT])
            .chain(choice.foresees.then(|| variant.foresee()))
            .chain(choice.roles.own_kernels());
        let builds: Vec<_> =
            motion.chain(others.map(|kernel| (kernel, self.build(kernel)))).collect();
        // Sensors see a new swarm from its first step, but a running one does not stop for them.
        let sensing = (has_sensors && self.kernels.is_none())
            .then(|| self.sensing_build(choice.has_triangle_sensors));
        let watching = choice.roles.is_watched.then(|| {
            self.compute.build_of(self.layout.sensing(WATCH, choice.has_triangle_sensors))
        });
        // `KeepSteps` can come at any time, and its kernel is tiny and serves all swarms.
        let shared = choice
            .roles
            .shared_kernels()
            .chain([KEEP_ROWS])
            .map(|kernel| self.compute.build_of(kernel));
        let are_ready = Build::are_ready(
            builds
                .iter()
                .map(|(_, build)| build.clone())
                .chain(sensing)
                .chain(watching)
                .chain(shared),
        )?;
        if are_ready {
            let builds = self.compute.module_state::<KernelSets>().share(builds);
            self.kernels = Some(ReadyKernels { choice, builds });
        }
        Ok(are_ready)
    }
}
