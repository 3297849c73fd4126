//! The shaders by which particles feel their neighbours, and their settings as those take them.

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    behaviour::{HOST, NO_HOOKS},
    pool::kernels::{ATTRIBUTES, LEDGER, MATHS},
};
use crate::{
    effect::{
        Effect,
        collision::{Collision, Layers, Response},
        interaction,
    },
    gpu::{
        kernel::{
            build::Builtin,
            compose::{EmbeddedShader, WORKGROUP, embedded_shader},
        },
        watchdog::cost::Cost,
    },
    octree,
    primitives::sort::PAIR_KERNELS,
};

static GRID: EmbeddedShader = embedded_shader!("grid.wgsl", MATHS, ATTRIBUTES, LEDGER);
static BUILD: EmbeddedShader = embedded_shader!("build.wgsl", WORKGROUP, octree::TYPES, GRID);
static PUSH: EmbeddedShader = embedded_shader!("push.wgsl", GRID);
static CONTACT: EmbeddedShader = embedded_shader!("contact.wgsl", WORKGROUP, PUSH);
static FLUID: EmbeddedShader = embedded_shader!("fluid.wgsl", WORKGROUP, PUSH);
static FLOCK: EmbeddedShader = embedded_shader!("flock.wgsl", WORKGROUP, PUSH);
pub(crate) static NEIGHBOURS: EmbeddedShader = embedded_shader!("neighbours.wgsl", GRID);
static CUSTOM: EmbeddedShader =
    embedded_shader!("custom.wgsl", WORKGROUP, NEIGHBOURS, HOST, NO_HOOKS);

pub(super) static KEY_BY_CELL: Builtin = Builtin::new(&BUILD, "key_by_cell");
pub(super) static FIND_STARTS: Builtin = Builtin::new(&BUILD, "find_starts");
pub(super) static GATHER: Builtin = Builtin::new(&BUILD, "gather");
pub(super) static COUNT_CONTACTS: Builtin = Builtin::new(&CONTACT, "count_contacts");
pub(super) static PUSH_APART: Builtin = Builtin::new(&CONTACT, "push_apart");
pub(super) static FIND_DENSITY: Builtin = Builtin::new(&FLUID, "find_density");
pub(super) static FLOW: Builtin = Builtin::new(&FLUID, "flow");
pub(super) static STEER: Builtin = Builtin::new(&FLOCK, "steer");
pub(super) static INTERACT: Builtin = Builtin::new(&CUSTOM, "interact");

/// As in `flock.wgsl`.
pub(super) const MAX_TARGETS: usize = 16;

/// As in `grid.wgsl`.
pub(super) const MOST_IN_ROW: u32 = 1024;
/// Each thread of a workgroup looks at one more particle, which is a neighbour.
const CANDIDATE: Cost = Cost::new(6.0, 1_000.0);

/// All that an effect's interactions run, but for a behaviour's own.
pub(super) fn kernels(effect: &Effect) -> Vec<Builtin> {
    let mut kernels = Vec::new();
    kernels.extend(effect.mutual_collision.iter().flat_map(|_| [COUNT_CONTACTS, PUSH_APART]));
    kernels.extend(effect.fluid.iter().flat_map(|_| [FIND_DENSITY, FLOW]));
    kernels.extend(effect.flocking.map(|_| STEER));
    if effect.is_pushed() || effect.neighbour_radius().is_some() {
        kernels.extend([KEY_BY_CELL, FIND_STARTS, GATHER].into_iter().chain(PAIR_KERNELS));
    }
    kernels
}

/// The farthest that an effect's particles look for neighbours.
pub(crate) fn widest_radius(effect: &Effect) -> Option<f32> {
    let radii = [
        effect.mutual_collision.map(|balls| 2.0 * balls.radius),
        effect.fluid.map(|fluid| Liquid::new(effect, fluid, 0.0).1),
        effect.flocking.map(|flocking| flocking.radius),
        effect.neighbour_radius(),
    ];
    radii.into_iter().flatten().reduce(f32::max)
}

/// Particles with [`Flocking`](crate::Flocking) steer towards the nearest entity that has this.
///
/// One effect can seek up to 16 of them.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[reflect(Component, Default)]
#[require(Transform)]
#[non_exhaustive]
pub struct FlockTarget {
    /// Effects that share none of these ignore it.
    pub layers: Layers,
}

impl FlockTarget {
    /// Sets [`layers`](Self::layers).
    #[must_use]
    pub const fn on_layers(mut self, layers: Layers) -> Self {
        self.layers = layers;
        self
    }
}

#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(super) struct Grid {
    pub strides: UVec2,
    pub mask: u32,
    pub bound: u32,
    pub radius: f32,
    pub dt: f32,
    pub lead: f32,
    pub adds: u32,
}

impl Grid {
    /// Forces are found halfway through the substep, which makes it a leapfrog step. Its table suits so many `particles`.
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
        Self { strides, mask: keys - 1, bound, radius, dt, lead: dt / 2.0, adds: 0 }
    }

    /// The longest that a workgroup can take to look at its particles' neighbours.
    pub fn search_cost(&self) -> Cost {
        let rows = if self.strides.y == 0 { 3 } else { 9 };
        CANDIDATE * f64::from(self.bound.min(rows * MOST_IN_ROW))
    }
}

#[derive(Clone, Copy, ShaderType, Reflect)]
pub(super) struct Balls {
    pub gravity: Vec3,
    pub restitution: f32,
    pub friction: f32,
    /// The overlap at which a contact counts in full.
    pub onset: f32,
    /// How far the ground can hold a pile from sliding, from 0 to 1.
    pub hold: f32,
}

impl Balls {
    pub fn new(effect: &Effect, balls: interaction::MutualCollision, dt: f32) -> Self {
        let (gravity, width) = (effect.gravity_in_use(), 2.0 * balls.radius);
        // About the overlap under one ball's weight. Were the contacts of a resting pile to count
        // for less than they damp, it would shake.
        let sag = if gravity == Vec3::ZERO { width } else { 6.0 * gravity.length() * dt * dt };
        let hold = |ground: Collision| match ground.response {
            Response::Bounce => (10.0 * ground.friction).min(1.0),
            Response::Stick | Response::Die => 1.0,
        };
        Self {
            // With no ground there is no pile to settle.
            gravity: effect.collision.map_or(Vec3::ZERO, |_| gravity),
            hold: effect.collision.map_or(0.0, hold),
            onset: sag.min(1e-2 * width).max(1e-5 * width),
            restitution: balls.restitution,
            friction: balls.friction,
        }
    }
}

#[derive(Clone, Copy, ShaderType, Reflect)]
pub(super) struct Liquid {
    pub rest: f32,
    pub spacing: f32,
    pub blend: f32,
}

impl Liquid {
    /// Also gives the radius, which takes in about 32 neighbours, or 20 in the plane.
    pub fn new(effect: &Effect, fluid: interaction::Fluid, dt: f32) -> (Self, f32) {
        let (reach, depth) = if effect.planar.is_some() { (2.5, 0) } else { (2.1, 2) };
        let lattice = (-2..=2).flat_map(|x| {
            (-2..=2).flat_map(move |y| (-depth..=depth).map(move |z| IVec3::new(x, y, z).as_vec3()))
        });
        let rest =
            lattice.map(|place| (1.0 - place.length() / reach).max(0.0).powi(2)).sum::<f32>() - 1.0;
        // More would be unstable beside the pressure.
        let blend = 0.6 * (1.0 - (-fluid.viscosity * dt / 0.6).exp());
        (Self { rest, spacing: fluid.spacing, blend }, reach * fluid.spacing)
    }
}

#[derive(Clone, Copy, ShaderType, Reflect)]
pub(super) struct Flock {
    pub targets: [Vec4; MAX_TARGETS],
    pub target_count: u32,
    pub speed: f32,
    pub separation: f32,
    pub cohesion: f32,
    pub seek: f32,
    pub alignment: f32,
    pub cruise: f32,
}

impl Flock {
    pub fn new(
        flocking: interaction::Flocking,
        dt: f32,
        places: impl Iterator<Item = Vec3>,
    ) -> Self {
        let (mut targets, agility) = ([Vec4::ZERO; _], flocking.agility());
        let target_count = targets
            .iter_mut()
            .zip(places)
            .map(|(target, place)| *target = place.extend(0.0))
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
