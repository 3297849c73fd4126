//! The effect asset: plain data that says how particles are born, move and look.

pub(crate) mod behaviour;
pub(crate) mod collision;
pub(crate) mod cost;
pub(crate) mod emission;
pub(crate) mod file;
pub(crate) mod hit_particles;
pub(crate) mod interaction;
pub(crate) mod layer;
pub(crate) mod look;
pub(crate) mod motion;
pub(crate) mod parameter;
pub(crate) mod report;
mod setting;
pub(crate) mod shape;
pub(crate) mod sub_emitter;
pub(crate) mod textures;
pub(crate) mod timing;
pub(crate) mod varying;

use behaviour::Behaviour;
use bevy::prelude::*;
use collision::{Collision, Layers, Radius};
use cost::{HalfPrecision, MaxInstances, Sleep, ThinBeyond, TimeBudget};
use emission::{Launch, Lifetime, Mass, Planar, Seed, Space, WhenFull};
use hit_particles::HitParticles;
use interaction::{Flocking, Fluid, MutualCollision, Substeps};
use layer::{EffectLayer, LayerPose};
use look::Look;
use motion::{MutualGravity, Octree, SpeedLimit};
use parameter::{Drive, Parameter};
use report::{ReportBirths, ReportDeaths};
pub use setting::Setting;
use shape::Shape;
use sub_emitter::{Occasion, SubEmitter};
use timing::{Cycle, Prewarm, Pulse, Rate, RateOverDistance, check_rate};
use varying::Varying;

use crate::{
    backend::Backend,
    forces::{force::Force, gravity::Gravity},
    setting::check::{SettingError, amount, require},
};

/// How particles are born, move and look. Build it in Rust, or load it from a `.motes.ron` file.
///
/// Start from a capacity and add [`Setting`]s. What you leave out has a default: no emission, no
/// forces, endless lives, and small white billboards.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let fountain = Effect::new(10_000)
///     .with(Rate(2_000.0))
///     .with(Lifetime::between(1.5, 2.0))
///     .with(Launch::along(Dir3::Y, 8.0).spread(0.2))
///     .with(Gravity(Vec3::new(0.0, -9.8, 0.0)))
///     .with(Size(0.05..0.1));
/// assert!(fountain.check().is_ok());
/// ```
///
/// Changes to the asset reach live swarms on their next step. A swarm and its emitters start again
/// only if its memory changes: the capacity, the backend, the precision, the [`Space`], the octree, an interaction, the segments of its [`Trail`](crate::Trail),
/// a behaviour's attributes, or whether any force has a place.
#[derive(Asset, Clone, Debug, PartialEq, Reflect)]
pub struct Effect {
    /// What the overlay and the diagnostics call it.
    #[reflect(default)]
    pub(crate) name: Option<Name>,
    pub(crate) capacity: u32,
    pub(crate) when_full: WhenFull,
    pub(crate) seed: Seed,
    pub(crate) space: Space,
    pub(crate) planar: Option<Planar>,
    pub(crate) backend: Option<Backend>,
    pub(crate) half_precision: Option<HalfPrecision>,
    pub(crate) time_budget: Option<TimeBudget>,
    pub(crate) sleep: Option<Sleep>,
    pub(crate) thin_beyond: Option<ThinBeyond>,
    pub(crate) max_instances: Option<MaxInstances>,

    #[reflect(default)]
    pub(crate) effect_layers: Vec<EffectLayer>,
    #[reflect(default)]
    pub(crate) parameters: Vec<Parameter>,
    #[reflect(default)]
    pub(crate) drives: Vec<Drive>,
    /// As a layer, where it is within the whole effect, and its place in the order of the layers.
    #[reflect(ignore)]
    pub(crate) pose: LayerPose,
    /// What its swarm has mixed into its seed.
    #[reflect(ignore)]
    pub(crate) swarm_seed: u32,
    #[reflect(ignore)]
    pub(crate) rank: u32,

    pub(crate) rate: Rate,
    /// If the rate is random, it is from this up to `rate`.
    #[reflect(default)]
    pub(crate) least_rate: Option<f32>,
    pub(crate) rate_over_distance: RateOverDistance,
    pub(crate) pulses: Vec<Pulse>,
    pub(crate) cycle: Cycle,
    pub(crate) prewarm: Prewarm,
    pub(crate) lifetime: Lifetime,
    pub(crate) shape: Shape,
    pub(crate) launch: Launch,
    pub(crate) mass: Option<Mass>,
    pub(crate) sub_emitters: Vec<SubEmitter>,

    pub(crate) gravity: Gravity,
    pub(crate) drag: Varying,
    pub(crate) speed_limit: Option<SpeedLimit>,
    pub(crate) forces: Vec<Force>,
    pub(crate) layers: Layers,
    pub(crate) collision: Option<Collision>,
    #[reflect(default)]
    pub(crate) radius: Option<Radius>,
    #[reflect(default)]
    pub(crate) hit_particles: Option<HitParticles>,
    pub(crate) octree: Option<Octree>,
    pub(crate) mutual_gravity: Option<MutualGravity>,
    pub(crate) mutual_collision: Option<MutualCollision>,
    pub(crate) flocking: Option<Flocking>,
    pub(crate) fluid: Option<Fluid>,
    pub(crate) substeps: Option<Substeps>,
    pub(crate) behaviour: Option<Behaviour>,
    pub(crate) report_births: Option<ReportBirths>,
    pub(crate) report_deaths: Option<ReportDeaths>,

    pub(crate) look: Look,
}

impl Effect {
    /// The largest capacity. A device may hold less: WebGPU's default limits allow 4,194,304.
    pub const MAX_CAPACITY: u32 = 1 << 26;
    /// That of a file which states none.
    pub(crate) const DEFAULT_CAPACITY: u32 = 1_000;

    /// An effect of which each emitter and each burst can have `capacity` particles alive.
    ///
    /// In a [`Swarm`](crate::Swarm) that you spawn, and with [`WhenFull::Recycle`], all of them share that many.
    ///
    /// A place is free again on the step after its particle dies. [`WhenFull`] says what happens to
    /// particles that find none.
    pub fn new(capacity: u32) -> Self {
        Self {
            capacity,
            when_full: default(),
            seed: Seed(0),
            space: default(),
            planar: None,
            backend: None,
            half_precision: None,
            time_budget: None,
            sleep: None,
            thin_beyond: None,
            max_instances: None,
            effect_layers: Vec::new(),
            parameters: Vec::new(),
            drives: Vec::new(),
            pose: LayerPose::IDENTITY,
            swarm_seed: 0,
            rank: 0,
            rate: Rate(0.0),
            least_rate: None,
            rate_over_distance: RateOverDistance(0.0),
            pulses: Vec::new(),
            cycle: Cycle::ENDLESS,
            prewarm: Prewarm(0.0),
            lifetime: Lifetime::FOREVER,
            shape: Shape::POINT,
            launch: Launch::velocity(Vec3::ZERO),
            mass: None,
            sub_emitters: Vec::new(),
            gravity: Gravity(Vec3::ZERO),
            drag: 0.0.into(),
            speed_limit: None,
            forces: Vec::new(),
            layers: Layers::DEFAULT,
            collision: None,
            radius: None,
            hit_particles: None,
            name: None,
            octree: None,
            mutual_gravity: None,
            mutual_collision: None,
            flocking: None,
            fluid: None,
            substeps: None,
            behaviour: None,
            report_births: None,
            report_deaths: None,
            look: default(),
        }
    }

    /// Adds a setting. It replaces the one of its kind, except that layers, parameters, pulses, sub-emitters and
    /// forces other than [`Gravity`] and [`Drag`](crate::Drag) add up.
    #[must_use]
    pub fn with(mut self, setting: impl Setting) -> Self {
        setting.apply(&mut self, false);
        self
    }

    /// Puts a setting in place of all of its kind, as for an effect that is already an asset.
    pub fn set(&mut self, setting: impl Setting) {
        setting.apply(self, true);
    }

    /// The capacity that it was [made](Self::new) with.
    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// Its [`Behaviour`], to change a parameter.
    pub fn behaviour_mut(&mut self) -> Option<&mut Behaviour> {
        self.behaviour.as_mut()
    }

    /// Checks every setting. A swarm does this itself, and reports a [`SwarmFault`](crate::SwarmFault).
    ///
    /// # Errors
    /// The first setting that is out of range, or that can have no effect without another.
    pub fn check(&self) -> Result<(), SettingError> {
        self.check_as_child()?;
        self.check_drives()
    }

    /// Checks all but the names of the parameters that drive its settings, which may be those of a parent.
    pub(crate) fn check_as_child(&self) -> Result<(), SettingError> {
        self.check_each()?;
        self.check_layered()?;
        self.look.check_together()?;
        require(
            self.look.light.is_none() || self.backend != Some(Backend::Gpu),
            "`ParticleLight`",
            format_args!("set"),
            "in an effect that may run on the CPU; remove its `Backend`",
        )?;
        require(
            self.half_precision.is_none() || !self.has_tree_or_grid(),
            "`HalfPrecision`",
            format_args!("set"),
            "in an effect with no octree and no neighbours",
        )?;
        let waits_for_hits =
            self.sub_emitters.iter().any(|sub| sub.occasion == Occasion::Collision);
        require(
            !waits_for_hits || self.collision.is_some(),
            "`SubEmitter`",
            format_args!("on collision"),
            "in an effect that has `Collision`",
        )
    }

    /// Checks what can be wrong with a setting on its own.
    fn check_each(&self) -> Result<(), SettingError> {
        require(
            (1..=Self::MAX_CAPACITY).contains(&self.capacity),
            "the capacity",
            self.capacity,
            "from 1 to 67,108,864",
        )?;
        self.time_budget.map_or(Ok(()), TimeBudget::check)?;
        self.sleep.map_or(Ok(()), Sleep::check)?;
        self.thin_beyond.map_or(Ok(()), ThinBeyond::check)?;
        self.max_instances.map_or(Ok(()), MaxInstances::check)?;
        let layers = self.effect_layers.len();
        require(layers <= EffectLayer::MOST, "the number of layers", layers, "at most 32")?;
        self.effect_layers.iter().try_for_each(EffectLayer::check)?;
        self.check_parameters()?;
        check_rate("`Rate`", self.rate.0)?;
        let rates = self.least_rate.unwrap_or(0.0)..=self.rate.0;
        require(
            (0.0..=self.rate.0).contains(rates.start()),
            "`Rate`",
            rates,
            "a range from 0 on, with the lower first",
        )?;
        check_rate("`RateOverDistance`", self.rate_over_distance.0)?;
        self.cycle.check()?;
        require(self.pulses.len() <= 64, "the number of pulses", self.pulses.len(), "at most 64")?;
        self.pulses.iter().try_for_each(|pulse| pulse.check(self.cycle))?;
        require(
            (0.0..=600.0).contains(&self.prewarm.0),
            "`Prewarm`",
            self.prewarm.0,
            "from 0 to 600 seconds",
        )?;
        self.lifetime.check()?;
        self.shape.check()?;
        self.launch.check()?;
        self.mass.map_or(Ok(()), Mass::check)?;
        require(
            self.sub_emitters.len() <= 8,
            "the number of sub-emitters",
            self.sub_emitters.len(),
            "at most 8",
        )?;
        self.sub_emitters.iter().try_for_each(SubEmitter::check)?;

        Force::from(self.gravity).check()?;
        self.drag.0.check("`Drag`")?;
        self.speed_limit.map_or(Ok(()), |limit| amount("`SpeedLimit`", limit.0))?;
        require(self.forces.len() <= 32, "the number of forces", self.forces.len(), "at most 32")?;
        self.forces.iter().try_for_each(Force::check)?;
        self.collision.map_or(Ok(()), Collision::check)?;
        self.hit_particles.iter().try_for_each(HitParticles::check)?;
        self.radius.map_or(Ok(()), |radius| amount("`Radius`", radius.0))?;
        self.mutual_gravity.map_or(Ok(()), |gravity| gravity.check(self.capacity))?;
        self.mutual_collision.map_or(Ok(()), MutualCollision::check)?;
        self.flocking.map_or(Ok(()), Flocking::check)?;
        self.fluid.map_or(Ok(()), Fluid::check)?;
        self.substeps.map_or(Ok(()), Substeps::check)?;
        self.behaviour.iter().try_for_each(Behaviour::check)?;

        self.look.check()
    }

    /// The largest swarm of up to `limit` particles whose steps take a bearable time.
    pub(crate) fn bearable_particles(&self, limit: u32) -> u32 {
        let mut halvings = std::iter::successors(Some(limit), |limit| Some(limit / 2));
        let is_bearable = |&limit: &u32| {
            limit <= self.capacity
                || self.mutual_gravity.is_none_or(|gravity| gravity.check(limit).is_ok())
        };
        halvings.find(is_bearable).unwrap_or_default().max(self.capacity)
    }

    pub(crate) fn mean_rate(&self) -> f32 {
        self.rate.0.midpoint(self.least_rate.unwrap_or(self.rate.0))
    }

    /// The number of substeps in each step of this many seconds.
    pub(crate) fn substep_count(&self, timestep: f32) -> u32 {
        // With nothing to lie on, nothing is pressed together.
        let weight = self.collision.map_or(0.0, |_| self.gravity_in_use().length());
        let fall = weight * timestep * timestep;
        let needs = [
            self.mutual_collision.map(|balls| balls.substeps(fall)),
            self.fluid.map(|fluid| fluid.substeps(fall)),
        ];
        self.substeps.map_or(needs.into_iter().flatten().max().unwrap_or(1), |substeps| substeps.0)
    }

    pub(crate) fn has_substeps(&self) -> bool {
        self.substeps.map_or(self.spacing().is_some(), |substeps| substeps.0 > 1)
    }

    /// Whether colliders bear its particles up, and do not hold or kill them.
    pub(crate) fn rests_on_colliders(&self) -> bool {
        self.collision.is_some_and(|collision| collision.response == collision::Response::Bounce)
    }

    /// Whether the effect has a built-in interaction between neighbours.
    pub(crate) fn has_neighbour_forces(&self) -> bool {
        self.mutual_collision.is_some() || self.fluid.is_some() || self.flocking.is_some()
    }

    /// The mass of each particle that it emits.
    pub(crate) fn mass(&self) -> f32 {
        self.mass.map_or(1.0, |mass| mass.0)
    }

    /// What a particle that has the default mass weighs on a collider.
    pub(crate) fn default_contact_mass(&self) -> f32 {
        let dimensions = if self.planar.is_some() { 2 } else { 3 };
        match self.fluid {
            Some(fluid) if self.mass.is_none() => fluid.density * fluid.spacing.powi(dimensions),
            Some(_) => self.mass(),
            None => 1.0,
        }
    }

    /// How far apart its particles are when they rest on each other, if they are balls or drops.
    pub(crate) fn spacing(&self) -> Option<f32> {
        self.mutual_collision
            .map(|balls| 2.0 * balls.radius)
            .or(self.fluid.map(|fluid| fluid.spacing))
    }

    /// Whether anything depends on how its emitter was turned or mirrored when a particle was born.
    pub(crate) fn uses_orientation(&self) -> bool {
        self.look.turns(self.planar.is_some())
            || self.has_placed_forces()
            || !self.sub_emitters.is_empty()
    }

    pub(crate) fn has_placed_forces(&self) -> bool {
        self.forces.iter().any(|force| force.position().is_some())
    }

    /// How far a particle's centre stays from a collider.
    pub(crate) fn collision_radius(&self) -> f32 {
        (self.collision.map(|collision| collision.radius).filter(|&radius| radius > 0.0))
            .or(self.radius.map(|radius| radius.0))
            .or(self.spacing().map(|spacing| 0.5 * spacing))
            .unwrap_or(0.0)
    }

    pub(crate) fn collides_with_depth(&self) -> bool {
        self.collision.is_some_and(|collision| collision.depth_thickness.is_some())
    }

    /// Whether its particles that are born between steps wait for the colliders to reach that time. In local space they
    /// are born in the frame of the last step instead.
    pub(crate) fn has_late_births(&self) -> bool {
        self.collision.is_some() && self.space == Space::World
    }

    /// Whether its particles can be seen to collide.
    pub(crate) fn shows_contacts(&self) -> bool {
        self.collision.is_some() && self.look.is_visible()
    }

    /// The radius within which the behaviour's `interact` finds neighbours.
    pub(crate) fn neighbour_radius(&self) -> Option<f32> {
        self.behaviour.as_ref()?.radius
    }

    /// Whether its behaviour's `update` and `interact` run in each substep.
    pub(crate) fn hooks_substeps(&self) -> bool {
        self.behaviour.as_ref().is_some_and(|behaviour| behaviour.runs_each_substep)
    }

    /// The uniform gravity, without its Z in a planar effect.
    pub(crate) fn gravity_in_use(&self) -> Vec3 {
        if self.planar.is_some() { self.gravity.0.with_z(0.0) } else { self.gravity.0 }
    }

    /// The radius with which its particles hit others, are hit, and are found by their behaviours.
    pub(crate) fn hit_radius(&self) -> f32 {
        self.radius.map_or(self.collision_radius(), |radius| radius.0)
    }

    /// The effects whose particles its own hit.
    pub(crate) fn hit_effects(&self) -> &[Handle<Self>] {
        self.hit_particles.as_ref().map_or(&[], |hits| &hits.targets)
    }

    /// Those whose particles its behaviour searches.
    pub(crate) fn searched_effects(&self) -> &[Handle<Self>] {
        self.behaviour.as_ref().map_or(&[], |behaviour| &behaviour.searched)
    }

    /// Whether its behaviour's `think` is given other swarms, or buffers and images of the user's.
    pub(crate) fn has_outside_data(&self) -> bool {
        self.behaviour.as_ref().is_some_and(|behaviour| {
            !behaviour.searched.is_empty() || !behaviour.bindings.0.is_empty()
        })
    }

    /// Whether its kernels need more storage buffers than a downlevel device has.
    pub(crate) fn needs_default_limits(&self) -> bool {
        self.has_tree_or_grid() || self.hit_particles.is_some() || self.has_outside_data()
    }

    /// Whether steps build an octree or a grid of neighbours.
    pub(crate) fn has_tree_or_grid(&self) -> bool {
        self.has_tree() || self.has_neighbour_forces() || self.neighbour_radius().is_some()
    }

    pub(crate) fn has_tree(&self) -> bool {
        self.octree.is_some() || self.mutual_gravity.is_some()
    }
}
