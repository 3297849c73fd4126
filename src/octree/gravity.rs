//! Barnes-Hut gravity between the points of a tree.

use bevy::prelude::*;
use encase::ShaderType;

use super::{TYPES, build::OctreeBuilder};
use crate::gpu::{
    buffer::GpuBuffer,
    context::Compute,
    kernel::{
        build::Builtin,
        compose::{EmbeddedShader, WORKGROUP, embedded_shader},
    },
};

static TIDE: EmbeddedShader = embedded_shader!("tide.wgsl");
static SHADER: EmbeddedShader = embedded_shader!("gravity.wgsl", WORKGROUP, TYPES, TIDE);
static WALK: Builtin = Builtin::new(&SHADER, "attract");
static DIRECT: Builtin = WALK.with_defs(&["DIRECT"]);

/// The bodies of one workgroup, as in `gravity.wgsl`.
const TILE: u32 = 2 * 64;

/// Newton's law with Plummer softening, and how closely to follow it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Law {
    pub constant: f32,
    pub softening: f32,
    pub theta: f32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Params {
    constant: f32,
    softening: f32,
    inverse_theta: f32,
    first_word: u32,
}

impl Law {
    /// Below this angle the walk opens every node, so a direct sum is quicker.
    const SMALLEST_THETA: f32 = 1e-3;

    pub(super) fn is_direct(self) -> bool {
        self.theta < Self::SMALLEST_THETA
    }

    /// At least half the diagonal of a cube: a body is never pulled by a node that it lies in.
    pub(super) fn inverse_theta(self) -> f32 {
        self.theta.max(Self::SMALLEST_THETA).recip().max(0.867)
    }

    pub fn kernel(self) -> Builtin {
        if self.is_direct() { DIRECT } else { WALK }
    }

    /// Writes three floats for each point of `tree`, in the tree's order, from `first_word` on.
    pub fn accelerate(
        self,
        compute: &Compute,
        tree: &OctreeBuilder,
        (accelerations, first_word): (&GpuBuffer<f32>, u32),
    ) {
        let dispatch = compute
            .launch(self.kernel(), tree.bound().div_ceil(TILE))
            .uniform(
                "params",
                Params {
                    constant: self.constant,
                    softening: self.softening,
                    inverse_theta: self.inverse_theta(),
                    first_word,
                },
            )
            .bind("frame", &tree.frame)
            .bind("tree", &tree.nodes.tree)
            .bind("points", &tree.points)
            .bind("accelerations", accelerations);
        if self.is_direct() { dispatch } else { dispatch.bind("nodes", &tree.nodes.nodes) }.run();
    }
}
