//! The shaders of a liquid, their uniform, and the constants that both backends share.

use bevy::prelude::*;
use encase::ShaderType;

use super::NEIGHBOUR_FORCE;
use crate::{
    effect::{Effect, interaction::Fluid},
    gpu::kernel::{
        build::Builtin,
        compose::{EmbeddedShader, WORKGROUP, embedded_shader},
        generate::constants,
    },
    simulation::{
        backend::gpu::kernels::CONTACT_FORCE,
        data::{LOCAL, attributes::ATTRIBUTES, bvh::BVH},
    },
};

static PRESSURE: EmbeddedShader = embedded_shader!("pressure.wgsl", ATTRIBUTES, super::GRID)
    .generating(|wgsl| {
        constants!(wgsl, FLUID_STIFFNESS, MOST_COMPRESSION, RELAXED_SHARE, RELAXATION_RATE);
    });
static FLUID: EmbeddedShader = embedded_shader!("fluid.wgsl", WORKGROUP, NEIGHBOUR_FORCE, PRESSURE)
    .generating(|wgsl| constants!(wgsl, BULK_DAMPING, SPRAY_GAP, SPRAY_PARTING));
static WALLS: EmbeddedShader =
    embedded_shader!("walls.wgsl", WORKGROUP, NEIGHBOUR_FORCE, PRESSURE, LOCAL, BVH, CONTACT_FORCE)
        .generating(|wgsl| {
            constants!(wgsl, MOST_WALLS, WALL_REACH, PROBE_OFFSET, LEAST_OVERLAP, MOST_WALL_GRIP);
            constants!(wgsl, LEAST_RESTING_DEPTH, TOUCHING_DEPTH);
        });

pub(crate) static FIND_DENSITY: Builtin = Builtin::new(&FLUID, "find_density");
pub(crate) static PRESS_ON_WALLS: Builtin = Builtin::new(&WALLS, "press_on_walls");
pub(crate) static FLOW: Builtin = Builtin::new(&FLUID, "flow");

/// Sound crosses a little over half a smoothing radius in a substep.
pub(crate) const FLUID_STIFFNESS: f32 = 0.22;
/// Pressure rises no further than this compression takes it, so that a jam does not explode.
pub(crate) const MOST_COMPRESSION: f32 = 0.5;
/// This share of the pressure fades while a compression lasts, by this much of the rest in each substep. That stills long
/// waves of sound, in which neighbours move too much alike for any damping between them.
pub(crate) const RELAXED_SHARE: f32 = 0.3;
pub(crate) const RELAXATION_RATE: f32 = 1.0 / 16.0;
/// Damps drops that close in on each other, which stills short waves of sound.
pub(crate) const BULK_DAMPING: f32 = 0.25;
/// Spray has no pressure. Its drops part if they are nearer than this many spacings, by this share of the shortfall in a
/// substep.
pub(crate) const SPRAY_GAP: f32 = 0.7;
pub(crate) const SPRAY_PARTING: f32 = 0.02;

/// A drop feels this many walls, as in the corner of a box.
pub(crate) const MOST_WALLS: u32 = 3;
/// It feels those within this many spacings.
pub(crate) const WALL_REACH: f32 = 1.5;
/// The curvature of a wall is probed this many spacings to the side of a drop.
pub(crate) const PROBE_OFFSET: f32 = 1.1;
/// An overlap of fewer spacings than this is rounding.
pub(crate) const LEAST_OVERLAP: f32 = 2e-3;
/// A drop counts as resting on a wall that is this many spacings within its reach. From the second depth on it touches the
/// wall, and its move counts it.
pub(crate) const LEAST_RESTING_DEPTH: f32 = WALL_REACH - 1.0;
pub(crate) const TOUCHING_DEPTH: f32 = WALL_REACH - 0.505;
/// The friction of a wall takes at most this share of a drop's slip in a substep.
pub(crate) const MOST_WALL_GRIP: f32 = 0.25;
/// Drops pack closer against a wall than on a lattice. With this much more weight on walls, a tank fills to its volume.
const WALL_PACKING: f32 = 1.1;

/// The part of the grid's uniform that describes a liquid.
#[derive(Clone, Copy, Default, ShaderType, Reflect)]
pub(crate) struct FluidParams {
    /// The sum of the kernel over a drop's neighbours at rest.
    pub rest_density: f32,
    pub spacing: f32,
    /// The share of its neighbours' velocity that a drop takes on in a substep.
    pub blend: f32,
    /// The share of the kernel that a flat wall fills, half a spacing away. It goes as the square of how far the wall is
    /// within [`WALL_REACH`].
    pub wall_share: f32,
    /// If not 0, [`PRESS_ON_WALLS`] runs between the other two kernels.
    pub has_walls: u32,
}

impl FluidParams {
    /// The smoothing radius in spacings, which takes in about 32 neighbours, or 20 in the plane.
    fn reach(effect: &Effect) -> f32 {
        if effect.planar.is_some() { 2.5 } else { 2.1 }
    }

    /// The smoothing radius, within which drops act on each other.
    pub fn radius(effect: &Effect, fluid: Fluid) -> f32 {
        Self::reach(effect) * fluid.spacing
    }

    pub fn new(effect: &Effect, fluid: Fluid, dt: f32) -> Self {
        let reach = Self::reach(effect);
        // At rest, drops lie on a cubic lattice, or on a square one in the plane.
        let depth = if effect.planar.is_some() { 0 } else { 2 };
        let layer = |y: i32| {
            (-2..=2)
                .flat_map(|x| (-depth..=depth).map(move |z| IVec3::new(x, y, z).as_vec3()))
                .map(|position| (1.0 - position.length() / reach).max(0.0).powi(2))
                .sum::<f32>()
        };
        let below = layer(1) + layer(2);
        let whole = layer(0) + 2.0 * below;
        Self {
            rest_density: whole - 1.0,
            spacing: fluid.spacing,
            // A blend of more than 0.6 would be unstable beside the pressure.
            blend: 0.6 * (1.0 - (-fluid.viscosity * dt / 0.6).exp()),
            wall_share: WALL_PACKING * below / whole,
            has_walls: effect.rests_on_colliders().into(),
        }
    }
}
