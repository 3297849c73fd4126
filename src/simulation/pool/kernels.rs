//! The pool's shaders, and which variants of them an effect needs.

use std::sync::Arc;

use super::{Pool, layout::PoolLayout};
use crate::{
    effect::{
        Effect,
        emission::{Space, WhenFull},
        force::ForceKind,
    },
    gpu::{
        error::ComputeError,
        kernel::{
            build::{Build, Builtin},
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
        },
    },
    octree::{self, build::OctreeBuilder},
    simulation::{
        behaviour, interact,
        loaded::Loaded,
        scene::{self, Scene, Surroundings},
    },
};

pub(crate) static PARTICLE: EmbeddedShader = embedded_shader!("particle.wgsl");
pub(crate) static MATHS: EmbeddedShader = embedded_shader!("maths.wgsl");
pub(crate) static TEXELS: EmbeddedShader = embedded_shader!("texels.wgsl");
pub(crate) static ATTRIBUTES: EmbeddedShader =
    embedded_shader!("attributes.wgsl", PARTICLE, TEXELS);
pub(crate) static TABLES: EmbeddedShader = embedded_shader!("tables.wgsl", MATHS, LEDGER, TEXELS);
pub(crate) static SWARM: EmbeddedShader = embedded_shader!("swarm.wgsl", PARTICLE);
static BIRTH: EmbeddedShader = embedded_shader!("birth.wgsl", TABLES);
pub(crate) static STEP: EmbeddedShader = embedded_shader!("step.wgsl", BIRTH);
pub(crate) static LEDGER: EmbeddedShader = embedded_shader!("ledger.wgsl");
static BOOKS: EmbeddedShader = embedded_shader!("books.wgsl", WORKGROUP, ATTRIBUTES, STEP, LEDGER);
static MOTION: EmbeddedShader = embedded_shader!(
    "motion.wgsl",
    scene::FORCES,
    scene::COLLIDE,
    behaviour::HOST,
    behaviour::NO_HOOKS
);
static ADVANCING: EmbeddedShader = embedded_shader!("advance.wgsl", octree::TYPES, BOOKS, MOTION);
static COUNTING: EmbeddedShader = embedded_shader!("tally.wgsl", BOOKS);
static SORTED: EmbeddedShader = embedded_shader!("reorder.wgsl", WORKGROUP, ATTRIBUTES, LEDGER);
static EVENTS: EmbeddedShader =
    embedded_shader!("events.wgsl", WORKGROUP, ATTRIBUTES, TABLES, LEDGER);

static NAMED: EmbeddedShader = embedded_shader!("named.wgsl", WORKGROUP, ATTRIBUTES, LEDGER);

static STATE: EmbeddedShader = embedded_shader!("state.wgsl", WORKGROUP, PARTICLE, LEDGER);

pub(crate) static WRITE_STATE: Builtin = Builtin::new(&STATE, "write_state");
pub(super) static OBEY: Builtin = Builtin::new(&NAMED, "obey");
pub(crate) static LOCATE: Builtin = Builtin::new(&NAMED, "locate");
pub(super) static ADVANCE: Builtin = Builtin::new(&ADVANCING, "advance");
pub(super) static ADVANCE_SMALL: Builtin = Builtin::new(&ADVANCING, "advance_small");
pub(super) static MOVE_IN_PLACE: Builtin = Builtin::new(&ADVANCING, "move_in_place");
pub(super) static APPEND: Builtin = Builtin::new(&ADVANCING, "append");
pub(super) static COUNT_DEAD: Builtin = Builtin::new(&COUNTING, "count_dead");
pub(super) static KEY_BY_AGE: Builtin = Builtin::new(&COUNTING, "key_by_age");
pub(super) static CLEAR: Builtin = Builtin::new(&COUNTING, "clear");
pub(super) static TAKE_CENSUS: Builtin = Builtin::new(&COUNTING, "take_census");
pub(super) static COUNT_EVENTS: Builtin = Builtin::new(&EVENTS, "count_events");
pub(super) static LIST_EVENTS: Builtin = Builtin::new(&EVENTS, "list_events");

/// A swarm compiles the general kernel ahead of need once it has taken this many steps, so that the
/// first force field does not make it wait.
const WARM_UP_STEPS: u64 = 300;

fn bits<const N: usize>(flags: [bool; N]) -> u32 {
    flags.into_iter().rev().fold(0, |bits, flag| bits << 1 | u32::from(flag))
}

impl PoolLayout {
    pub(super) fn tally(self, is_eviction: bool) -> Builtin {
        Builtin::new(&COUNTING, "tally")
            .choosing(&["FED", "EVICTION"], bits([self.is_fed && !is_eviction, is_eviction]))
    }

    pub(super) fn evict(self) -> Builtin {
        Builtin::new(&COUNTING, "evict")
            .choosing(&["FED", "SORTED"], bits([self.is_fed, self.has_tree]))
    }

    pub(super) fn reorder(self) -> Builtin {
        Builtin::new(&SORTED, "reorder").choosing(&["KICK"], self.has_gravity.into())
    }
}

/// The parts of `advance.wgsl` that are compiled in.
#[derive(Clone, Copy)]
pub(crate) struct Variant {
    layout: PoolLayout,
    /// Anything beyond constant gravity and drag.
    pub is_general: bool,
    pub collides: bool,
    avoids: bool,
    /// Unless it varies.
    pub steady_drag: Option<f32>,
    pub(super) has_textures: bool,
    pub(super) has_depth: bool,
    has_behaviour: bool,
    has_parts: bool,
    has_interact: bool,
}

impl Variant {
    pub fn new(layout: PoolLayout, effect: &Effect, around: Surroundings) -> Self {
        let avoids = effect.flocking.is_some_and(|flocking| flocking.avoid > 0.0);
        let collides = effect.collision.is_some() || around.has_sinks || avoids;
        let needs = [
            around.has_fields,
            effect.is_pushed(),
            effect.parts() > 1,
            effect.report_births.is_some() || effect.report_deaths.is_some(),
            !effect.forces.is_empty(),
            effect.drag.0.constant().is_none(),
            effect.speed_limit.is_some(),
            collides,
            effect.behaviour.is_some(),
            effect.trail.is_some(),
            effect.space == Space::Local,
        ];
        Self {
            layout,
            is_general: needs.contains(&true),
            collides,
            avoids,
            steady_drag: effect.drag.0.constant().map(|drag| drag.x),
            has_parts: effect.parts() > 1,
            has_interact: effect.neighbour_radius().is_some(),
            has_textures: around.has_images
                || effect.forces.iter().any(|force| matches!(force.0, ForceKind::VectorField(_))),
            has_depth: effect
                .collision
                .is_some_and(|collision| collision.depth_thickness.is_some()),
            has_behaviour: effect.behaviour.is_some(),
        }
    }

    pub(super) fn of(self, kernel: Builtin) -> Builtin {
        let Self { layout, is_general, collides, has_textures, has_depth, has_behaviour, .. } =
            self;
        kernel.choosing(
            &["KICK", "FED", "GENERAL", "COLLIDE", "TEXTURES", "DEPTH", "BEHAVIOUR", "AVOID"],
            bits([
                layout.has_gravity,
                layout.is_fed,
                is_general,
                collides,
                has_textures,
                has_depth,
                has_behaviour,
                self.avoids,
            ]),
        )
    }

    /// The work items of one workgroup, as in `advance.wgsl`.
    pub(super) fn tile(self) -> u32 {
        GROUP_SIZE * if self.is_general { 1 } else { 2 }
    }

    /// Whether one workgroup does the whole step. Colliders make that the largest kernel of all, and
    /// FXC needs nearly twice as long for it as for the one that has a workgroup for each tile.
    pub(super) fn runs_in_one_group(self) -> bool {
        self.layout.is_small() && !(self.collides && self.layout.has_slow_compiler)
    }

    /// The kernels that a behaviour is compiled into.
    pub fn moving_kernels(self, has_points: bool) -> impl Iterator<Item = Builtin> {
        let step = if self.runs_in_one_group() { ADVANCE_SMALL } else { ADVANCE };
        [step]
            .into_iter()
            .chain([ADVANCE, APPEND].into_iter().filter(move |_| has_points))
            .chain(self.has_parts.then_some(MOVE_IN_PLACE))
            .map(move |kernel| self.of(kernel))
            .chain(self.has_interact.then_some(interact::INTERACT))
    }

    /// All the others.
    pub fn other_kernels(self, effect: &Effect) -> Vec<Builtin> {
        let layout = self.layout;
        let mut kernels = vec![COUNT_DEAD, layout.tally(false), CLEAR, TAKE_CENSUS, OBEY, LOCATE];
        kernels.extend(interact::kernels(effect));
        if effect.when_full == WhenFull::Recycle {
            kernels.extend([layout.evict(), layout.tally(true), KEY_BY_AGE]);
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

/// What else decides the kernels of a swarm's next frame.
#[derive(Clone, Copy)]
pub(crate) struct Circumstances<'a> {
    pub scene: &'a Scene,
    pub has_points: bool,
    pub steps: u64,
}

impl Pool {
    /// A variant of `advance.wgsl`, with the effect's behaviour in it.
    pub(super) fn moving_build(&self, loaded: &Loaded, kernel: Builtin) -> Arc<Build> {
        loaded.hooks.as_ref().map_or_else(
            || self.build(kernel),
            |hooks| hooks.build(&self.compute, self.layout.fit(kernel)),
        )
    }

    /// Starts compiling what this pool needs for an effect, and says whether all of it can run.
    pub fn prepare(
        &self,
        loaded: &Loaded,
        Circumstances { scene, has_points, steps }: Circumstances,
    ) -> Result<bool, ComputeError> {
        let variant = Variant::new(self.layout, &loaded.effect, scene.around(&loaded.effect));
        if steps > WARM_UP_STEPS && !variant.is_general {
            Variant { is_general: true, ..variant }
                .moving_kernels(false)
                .for_each(|kernel| _ = self.build(kernel));
        }
        let moving =
            variant.moving_kernels(has_points).map(|kernel| self.moving_build(loaded, kernel));
        Build::are_ready(moving.chain(
            variant.other_kernels(&loaded.effect).into_iter().map(|kernel| self.build(kernel)),
        ))
    }
}
