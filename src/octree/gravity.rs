//! Barnes-Hut gravity between the points of a tree.
//!
//! Work is counted in pulls. A pull is one interaction: the force of one point or node on one body.

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    MOMENTS, TYPES,
    build::{MOMENT_KERNELS, OctreeBuilder},
};
use crate::gpu::{
    buffer::GpuBuffer,
    context::Compute,
    kernel::{
        build::Builtin,
        compose::{EmbeddedShader, WORKGROUP, embedded_shader},
        generate::constants,
    },
    watchdog::cost::Cost,
};

static LOCAL_EXPANSION: EmbeddedShader = embedded_shader!("local_expansion.wgsl", MOMENTS);
static SHADER: EmbeddedShader =
    embedded_shader!("gravity.wgsl", WORKGROUP, TYPES, MOMENTS, LOCAL_EXPANSION).generating(
        |wgsl| constants!(wgsl, LEAST_ROUNDNESS, LEAST_BREADTH, SURFACE_REACH, CURVE_REACH),
    );
static WALK: Builtin = Builtin::new(&SHADER, "attract");
static DIRECT: Builtin = WALK.with_defs(&["DIRECT"]);

/// Bodies lie near a surface below this roundness of the directions between them, which is 0 in a plane and 1 in a ball.
pub(super) const LEAST_ROUNDNESS: f32 = 0.35;
/// They lie along a curve below this breadth of those directions, which is 0 on a line and 1 in a plane.
pub(super) const LEAST_BREADTH: f32 = 0.35;
/// In a surface or along a curve, the pulls from opposite sides nearly cancel, which magnifies the error of their sum. So
/// such bodies open nodes from this many times as far. They have fewer nodes within any reach than those of a ball.
pub(super) const SURFACE_REACH: f32 = 1.2;
pub(super) const CURVE_REACH: f32 = 2.2;

/// The number of bodies that one workgroup handles, as in `gravity.wgsl`.
const TILE: u32 = 2 * 64;
/// The work of one round of a walk, in pulls, as in `gravity.wgsl`.
const ROUND_WORK: f64 = 128.0;
/// The work of a node that pulls with its quadrupole, in pulls, as in `gravity.wgsl`.
const QUADRUPOLE_WORK: f64 = 3.0;
/// The most pulls that a workgroup adds up in one dispatch.
const MOST_PULLS: f64 = 400_000.0;
/// What a walk may do past its budget, in pulls: one large leaf, and the rounds that end its ranges.
const OVERSHOOT: f64 = 131_072.0;
/// The cost of one pull on all bodies of a workgroup, in a direct sum.
const DIRECT_PULL: Cost = Cost::new(0.15, 110.0);
/// The same cost in a tree walk.
const WALK_PULL: Cost = Cost::new(0.2, 110.0);

/// Newton's law with Plummer softening, and how closely to follow it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GravityLaw {
    pub constant: f32,
    pub softening: f32,
    pub theta: f32,
}

#[derive(Clone, Copy, ShaderType, Reflect)]
struct BarnesHutParams {
    constant: f32,
    softening: f32,
    inverse_theta: f32,
    first_word: u32,
    budget: u32,
    pass_index: u32,
    pass_count: u32,
}

/// How the sum of forces is split and bounded, so that no workgroup runs for too long. It is the
/// same on every device.
#[derive(Clone, Copy, Debug)]
pub(super) struct GravityPlan {
    /// The number of dispatches. Each adds the pulls of one range of the nodes or points.
    pub pass_count: u32,
    /// The number of pulls in one pass after which its walk opens no more nodes.
    pub budget: u32,
}

impl GravityLaw {
    /// Below this angle the walk opens every node, so a direct sum is quicker.
    const SMALLEST_THETA: f32 = 1e-3;

    pub(super) fn is_direct(self) -> bool {
        self.theta < Self::SMALLEST_THETA
    }

    /// The reciprocal of the opening angle. It is at least half the diagonal of a unit cube, so
    /// that a body is never pulled by a node that it lies in.
    pub(super) fn inverse_theta(self) -> f32 {
        self.theta.max(Self::SMALLEST_THETA).recip().max(0.867)
    }

    /// About how many pulls each body adds up in a typical cloud of `bodies` bodies.
    pub fn usual_pulls(self, bodies: u32) -> f64 {
        f64::from(bodies).min(300.0 / f64::from(self.theta).powi(3).abs())
    }

    fn plan(self, bodies: u32) -> GravityPlan {
        // This is far more pulls than the bodies of one workgroup need in any cloud, even at its
        // thin edge.
        let ample = 128.0 * self.usual_pulls(u32::MAX);
        // Opening every node takes less time than the pulls of all bodies do.
        let pulls = ample.min(2.0 * f64::from(bodies));
        GravityPlan {
            pass_count: ((pulls / MOST_PULLS).ceil() as u32).max(1),
            budget: ample.clamp(2_f64.powi(18), MOST_PULLS) as u32,
        }
    }

    /// The longest that one workgroup can take over one pass, in a tree of `bodies` bodies.
    fn cost(self, plan: GravityPlan, bodies: u32) -> Cost {
        if self.is_direct() {
            return DIRECT_PULL * f64::from(bodies.div_ceil(plan.pass_count));
        }
        // At worst each round takes one node, and there are at most three of those for each body.
        let whole_tree = f64::from(bodies) * (1.0 + 3.0 * (ROUND_WORK + QUADRUPOLE_WORK));
        WALK_PULL * whole_tree.min(f64::from(plan.budget) + OVERSHOOT)
    }

    /// The kernels that gravity needs, besides those of any tree.
    pub fn kernels(self) -> impl Iterator<Item = Builtin> {
        MOMENT_KERNELS.into_iter().chain([self.kernel()])
    }

    fn kernel(self) -> Builtin {
        if self.is_direct() { DIRECT } else { WALK }
    }

    /// Writes the acceleration of each point of `tree` as three floats, in the tree's order, from
    /// `first_word` on. The tree must have been made [with moments](OctreeBuilder::with_moments).
    pub fn accelerate(
        self,
        compute: &Compute,
        tree: &OctreeBuilder,
        accelerations: &GpuBuffer<f32>,
        first_word: u32,
    ) {
        self.accelerate_by(self.plan(tree.bound()), compute, tree, accelerations, first_word);
    }

    pub(super) fn accelerate_by(
        self,
        plan: GravityPlan,
        compute: &Compute,
        tree: &OctreeBuilder,
        accelerations: &GpuBuffer<f32>,
        first_word: u32,
    ) {
        let Self { constant, softening, .. } = self;
        let GravityPlan { pass_count, budget } = plan;
        let inverse_theta = self.inverse_theta();
        for pass_index in 0..pass_count {
            let params = BarnesHutParams {
                constant,
                softening,
                inverse_theta,
                first_word,
                budget,
                pass_index,
                pass_count,
            };
            let dispatch = compute
                .launch(self.kernel(), tree.bound().div_ceil(TILE))
                .uniform("params", params)
                .costing(self.cost(plan, tree.bound()))
                .bind("key_space", &tree.key_space)
                .bind("tree", &tree.nodes.header)
                .bind("points", &tree.points)
                .bind("accelerations", accelerations);
            match tree.nodes.moments.as_ref().filter(|_| !self.is_direct()) {
                Some(moments) => {
                    dispatch.bind("nodes", &tree.nodes.nodes).bind("node_moments", moments).run()
                }
                None => dispatch.run(),
            }
        }
    }
}
