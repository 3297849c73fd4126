//! The longest that one workgroup of the kernels that move particles can take.

use super::kernels::Variant;
use crate::{
    gpu::watchdog::cost::Cost,
    simulation::{loaded::Loaded, step::Step},
};

/// As in `motion.wgsl`.
const MOST_CATCH_UP_STEPS: f32 = 240.0;

/// One move with no forces and no scene, with all its keys searched and its events reported.
const MOVE: Cost = Cost::new(100.0, 20_000.0);
/// The dearest force, which is noise of four octaves.
const FORCE: Cost = Cost::new(25.0, 5_000.0);
/// A behaviour's code is not known. This allows for a few thousand instructions in each move.
const BEHAVIOUR: Cost = Cost::new(50.0, 10_000.0);
/// One unit of [`SceneWork`](crate::simulation::scene::work::SceneWork).
const SCENE_WORK: Cost = Cost::new(0.6, 150.0);

impl Variant {
    /// What a workgroup may take beyond a plain one. `has_births` is whether its particles may be newborn.
    pub(super) fn cost(self, loaded: &Loaded, step: &Step, has_births: bool) -> Cost {
        if !self.is_general {
            return Cost::NONE;
        }
        let effect = &loaded.effect;
        let steps = if has_births { step.births.most_steps } else { 1.0 };
        let moves = f64::from(steps.ceil().min(MOST_CATCH_UP_STEPS));
        let behaviour = if effect.behaviour.is_some() { BEHAVIOUR } else { Cost::NONE };
        let trail_words = effect.trail.as_ref().map_or(0, |trail| 3 * trail.segments);
        (MOVE + FORCE * effect.forces.len() as f64 + behaviour) * moves
            + SCENE_WORK * step.scene.work.of_moves(moves, self.collides)
            + Cost::WORD_MOVED * f64::from(trail_words)
    }
}
