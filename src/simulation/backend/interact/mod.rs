//! The shaders that find the forces between neighbouring particles, and their uniforms.

pub(crate) mod fluid;

use bevy::prelude::*;
use encase::ShaderType;
use fluid::{FIND_DENSITY, FLOW, FluidParams};

use crate::{
    effect::{Effect, interaction},
    gpu::{
        kernel::{
            build::Builtin,
            compose::{EmbeddedShader, WORKGROUP, embedded_shader},
            generate::constants,
        },
        watchdog::cost::Cost,
    },
    maths::MATHS,
    octree,
    primitives::sort::PAIR_KERNELS,
    simulation::{
        compiled::behaviour::{HOST, NO_HOOKS},
        data::{attributes::ATTRIBUTES, counters::COUNTERS},
        scene::flock_target::MAX_TARGETS,
    },
};

static GRID: EmbeddedShader = embedded_shader!("grid.wgsl", MATHS, ATTRIBUTES, COUNTERS)
    .generating(|wgsl| constants!(wgsl, MOST_IN_ROW));
static BUILD: EmbeddedShader = embedded_shader!("build.wgsl", WORKGROUP, octree::TYPES, GRID);
static NEIGHBOUR_FORCE: EmbeddedShader = embedded_shader!("neighbour_force.wgsl", GRID);
static CONTACT: EmbeddedShader = embedded_shader!("contact.wgsl", WORKGROUP, NEIGHBOUR_FORCE)
    .generating(|wgsl| constants!(wgsl, CONTACT_STIFFNESS));
static FLOCK: EmbeddedShader = embedded_shader!("flock.wgsl", WORKGROUP, NEIGHBOUR_FORCE);
pub(crate) static NEIGHBOURS: EmbeddedShader = embedded_shader!("neighbours.wgsl", GRID);
static CUSTOM: EmbeddedShader =
    embedded_shader!("custom.wgsl", WORKGROUP, NEIGHBOURS, HOST, NO_HOOKS);

pub(crate) static KEY_BY_CELL: Builtin = Builtin::new(&BUILD, "key_by_cell");
pub(crate) static FIND_STARTS: Builtin = Builtin::new(&BUILD, "find_starts");
pub(crate) static GATHER: Builtin = Builtin::new(&BUILD, "gather");
pub(crate) static COUNT_CONTACTS: Builtin = Builtin::new(&CONTACT, "count_contacts");
pub(crate) static PUSH_APART: Builtin = Builtin::new(&CONTACT, "push_apart");
pub(crate) static STEER: Builtin = Builtin::new(&FLOCK, "steer");
pub(crate) static INTERACT: Builtin = Builtin::new(&CUSTOM, "interact");

/// The most candidates that a particle looks at in each row of cells. This is the bound on work.
pub(crate) const MOST_IN_ROW: u32 = 1024;
/// The share of an overlap by which the spring of a contact moves each ball in one substep.
pub(crate) const CONTACT_STIFFNESS: f32 = 0.3;
/// The cost of each candidate at worst, when it is a neighbour for every thread of a workgroup.
const CANDIDATE: Cost = Cost::new(6.0, 1_000.0);

/// The kernels that an effect's interactions run, except for [`INTERACT`], which has the behaviour in it, and
/// [`fluid::PRESS_ON_WALLS`], which depends on the scene.
pub(crate) fn kernels(effect: &Effect) -> Vec<Builtin> {
    let mut kernels = Vec::new();
    kernels.extend(effect.mutual_collision.iter().flat_map(|_| [COUNT_CONTACTS, PUSH_APART]));
    kernels.extend(effect.fluid.iter().flat_map(|_| [FIND_DENSITY, FLOW]));
    kernels.extend(effect.flocking.map(|_| STEER));
    if effect.has_neighbour_forces() || effect.neighbour_radius().is_some() {
        kernels.extend([KEY_BY_CELL, FIND_STARTS, GATHER].into_iter().chain(PAIR_KERNELS));
    }
    kernels
}

/// The farthest that an effect's particles look for neighbours.
pub(crate) fn widest_radius(effect: &Effect) -> Option<f32> {
    let radii = [
        effect.mutual_collision.map(|setting| 2.0 * setting.radius),
        effect.fluid.map(|fluid| FluidParams::radius(effect, fluid)),
        effect.flocking.map(|flocking| flocking.radius),
        effect.neighbour_radius(),
    ];
    radii.into_iter().flatten().reduce(f32::max)
}

/// The uniform of a spatial hash grid. `grid.wgsl` describes the fields.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(crate) struct Grid {
    pub strides: UVec2,
    pub mask: u32,
    pub bound: u32,
    pub radius: f32,
    pub dt: f32,
    pub prediction_time: f32,
    pub accumulates: u32,
    #[shader(align(16))]
    pub fluid: fluid::FluidParams,
}

impl Grid {
    /// A grid whose table of keys is sized for `particles` particles. Forces are found halfway through the
    /// substep, which makes it a leapfrog step.
    pub fn new(effect: &Effect, particles: u32, bound: u32, radius: f32, dt: f32) -> Self {
        let keys = (2 * particles).next_power_of_two().clamp(256, 1 << 24);
        // Multiples of these fill the table evenly: the golden ratio, and its like for two dimensions.
        let shares = if effect.planar.is_some() {
            [0.618_033_988_7, 0.0]
        } else {
            [0.754_877_666_2, 0.569_840_291]
        };
        let strides =
            UVec2::from_array(shares.map(|share| (share * f64::from(keys)).round() as u32));
        Self {
            strides,
            mask: keys - 1,
            bound,
            radius,
            dt,
            prediction_time: dt / 2.0,
            accumulates: 0,
            fluid: default(),
        }
    }

    /// The longest that a workgroup can take to look at its particles' neighbours.
    pub fn search_cost(&self) -> Cost {
        let rows = if self.strides.y == 0 { 3 } else { 9 };
        CANDIDATE * f64::from(self.bound.min(rows * MOST_IN_ROW))
    }
}

/// The uniform of `contact.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
pub(crate) struct ContactParams {
    /// The gravity that presses a pile to the ground, or zero if there is no ground.
    pub gravity: Vec3,
    pub restitution: f32,
    pub friction: f32,
    /// The overlap at which a contact counts in full.
    pub full_overlap: f32,
}

impl ContactParams {
    pub fn new(effect: &Effect, setting: interaction::MutualCollision, dt: f32) -> Self {
        let gravity = effect.gravity_in_use();
        let width = 2.0 * setting.radius;
        // About the overlap under one ball's weight. Were the contacts of a resting pile to count
        // for less than they damp, it would shake.
        let resting_overlap =
            if gravity == Vec3::ZERO { width } else { 6.0 * gravity.length() * dt * dt };
        Self {
            // With no ground there is no pile to settle.
            gravity: effect.collision.map_or(Vec3::ZERO, |_| gravity),
            full_overlap: resting_overlap.min(1e-2 * width).max(1e-5 * width),
            restitution: setting.restitution,
            friction: setting.friction,
        }
    }
}

/// The uniform of `flock.wgsl`, which describes the fields.
#[derive(Clone, Copy, ShaderType, Reflect)]
pub(crate) struct FlockParams {
    pub targets: [Vec4; MAX_TARGETS],
    pub target_count: u32,
    pub speed: f32,
    pub separation: f32,
    pub cohesion: f32,
    pub seek: f32,
    pub alignment: f32,
    pub cruise: f32,
}

impl FlockParams {
    pub fn new(
        flocking: interaction::Flocking,
        dt: f32,
        positions: impl Iterator<Item = Vec3>,
    ) -> Self {
        let mut targets = [Vec4::ZERO; _];
        let agility = flocking.agility();
        let target_count = targets
            .iter_mut()
            .zip(positions)
            .map(|(target, position)| *target = position.extend(0.0))
            .count() as u32;
        // However long the step, a difference is never overshot.
        let rate = |weight: f32| -(-weight * flocking.speed / flocking.radius * dt).exp_m1() / dt;
        Self {
            targets,
            target_count,
            speed: flocking.speed,
            separation: 0.6 * agility * flocking.separation,
            cohesion: 0.3 * agility * flocking.cohesion,
            seek: 0.2 * agility * flocking.seek,
            alignment: rate(0.8 * flocking.alignment),
            cruise: rate(1.5),
        }
    }
}
