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
    watchdog::cost::Cost,
};

static TIDE: EmbeddedShader = embedded_shader!("tide.wgsl");
static SHADER: EmbeddedShader = embedded_shader!("gravity.wgsl", WORKGROUP, TYPES, TIDE);
static WALK: Builtin = Builtin::new(&SHADER, "attract");
static DIRECT: Builtin = WALK.with_defs(&["DIRECT"]);

/// The bodies of one workgroup, as in `gravity.wgsl`.
const TILE: u32 = 2 * 64;
/// The work of one round of a walk, in pulls, as in `gravity.wgsl`.
const ROUND_WORK: f64 = 128.0;
/// The most pulls that a workgroup adds up in one dispatch.
const MOST_PULLS: f64 = 400_000.0;
/// What a walk may do past its budget, in pulls: one large leaf, and the rounds that end its ranges.
const OVERSHOOT: f64 = 131_072.0;
/// All bodies of a workgroup add one more pull, in a direct sum and in a walk.
const DIRECT_PULL: Cost = Cost::new(0.15, 110.0);
const WALK_PULL: Cost = Cost::new(0.2, 110.0);

/// Newton's law with Plummer softening, and how closely to follow it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GravityLaw {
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
    budget: u32,
    part: u32,
    parts: u32,
}

/// How a sum is kept from holding one workgroup for too long. It is the same on every device.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    /// The dispatches that each add a part of it.
    pub parts: u32,
    /// The pulls of a part after which its walk opens no more nodes.
    pub budget: u32,
}

impl GravityLaw {
    /// Below this angle the walk opens every node, so a direct sum is quicker.
    const SMALLEST_THETA: f32 = 1e-3;

    pub(super) fn is_direct(self) -> bool {
        self.theta < Self::SMALLEST_THETA
    }

    /// At least half the diagonal of a cube: a body is never pulled by a node that it lies in.
    pub(super) fn inverse_theta(self) -> f32 {
        self.theta.max(Self::SMALLEST_THETA).recip().max(0.867)
    }

    /// About how many others each of so many bodies meets.
    pub fn usual_pulls(self, bodies: u32) -> f64 {
        f64::from(bodies).min(300.0 / f64::from(self.theta).powi(3).abs())
    }

    fn plan(self, bodies: u32) -> Plan {
        // Far more than the bodies of one workgroup meet in any cloud, even at its thin edge.
        let ample = 128.0 * self.usual_pulls(u32::MAX);
        // Opening every node takes less time than the pulls of all bodies do.
        let pulls = ample.min(2.0 * f64::from(bodies));
        Plan {
            parts: ((pulls / MOST_PULLS).ceil() as u32).max(1),
            budget: ample.clamp(2_f64.powi(18), MOST_PULLS) as u32,
        }
    }

    /// The longest that one workgroup can take over one part, in a tree of so many bodies.
    fn cost(self, plan: Plan, bodies: u32) -> Cost {
        if self.is_direct() {
            return DIRECT_PULL * f64::from(bodies.div_ceil(plan.parts));
        }
        // At worst each round takes one node, and there are at most three of those for each body.
        let whole_tree = f64::from(bodies) * (1.0 + 3.0 * (ROUND_WORK + 1.0));
        WALK_PULL * whole_tree.min(f64::from(plan.budget) + OVERSHOOT)
    }

    pub fn kernel(self) -> Builtin {
        if self.is_direct() { DIRECT } else { WALK }
    }

    /// Writes three floats for each point of `tree`, in the tree's order, from `first_word` on.
    pub fn accelerate(
        self,
        compute: &Compute,
        tree: &OctreeBuilder,
        target: (&GpuBuffer<f32>, u32),
    ) {
        self.accelerate_by(self.plan(tree.bound()), compute, tree, target);
    }

    pub(super) fn accelerate_by(
        self,
        plan: Plan,
        compute: &Compute,
        tree: &OctreeBuilder,
        (accelerations, first_word): (&GpuBuffer<f32>, u32),
    ) {
        let (Self { constant, softening, .. }, Plan { parts, budget }) = (self, plan);
        let inverse_theta = self.inverse_theta();
        for part in 0..parts {
            let params =
                Params { constant, softening, inverse_theta, first_word, budget, part, parts };
            let dispatch = compute
                .launch(self.kernel(), tree.bound().div_ceil(TILE))
                .uniform("params", params)
                .costing(self.cost(plan, tree.bound()))
                .bind("frame", &tree.frame)
                .bind("tree", &tree.nodes.tree)
                .bind("points", &tree.points)
                .bind("accelerations", accelerations);
            if self.is_direct() { dispatch } else { dispatch.bind("nodes", &tree.nodes.nodes) }
                .run();
        }
    }
}
