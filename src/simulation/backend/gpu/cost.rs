//! The longest that one workgroup of the kernels that move particles can take.

use crate::{
    gpu::watchdog::cost::Cost,
    simulation::{
        backend::{
            step::{MOST_CATCH_UP_STEPS, Step},
            variant::MotionVariant,
        },
        compiled::effect::CompiledEffect,
    },
};

/// One move with no forces and no scene, with all its keyframes searched and its events reported.
const MOVE: Cost = Cost::new(100.0, 20_000.0);
/// The most expensive force, which is noise of four octaves.
const FORCE: Cost = Cost::new(25.0, 5_000.0);
/// A behaviour's code is not known. This allows for a few thousand instructions in each move.
const BEHAVIOUR: Cost = Cost::new(50.0, 10_000.0);
/// One unit of [`SceneWork`](crate::simulation::scene::work::SceneWork).
pub(super) const SCENE_WORK: Cost = Cost::new(0.6, 150.0);

impl MotionVariant {
    /// What a workgroup of `advance` may take beyond a plain one. Its newborn may have many steps to catch up.
    pub(super) fn advance_cost(self, compiled: &CompiledEffect, step: &Step) -> Cost {
        self.cost_of_steps(compiled, step, step.births.most_steps)
    }

    /// The same for `move_in_place`, which has no newborn.
    pub(super) fn move_in_place_cost(self, compiled: &CompiledEffect, step: &Step) -> Cost {
        self.cost_of_steps(compiled, step, 1.0)
    }

    /// The same for `foresee` and `press_on_walls`, which make fewer searches among the colliders than a move.
    pub(super) fn search_cost(step: &Step) -> Cost {
        SCENE_WORK * step.scene.work.of_moves(1.0, true)
    }

    fn cost_of_steps(self, compiled: &CompiledEffect, step: &Step, steps: f32) -> Cost {
        if !self.is_general {
            return Cost::NONE;
        }
        let effect = &compiled.effect;
        let moves = f64::from(steps.ceil().min(MOST_CATCH_UP_STEPS));
        let behaviour = if effect.behaviour.is_some() { BEHAVIOUR } else { Cost::NONE };
        let trail_words = effect.look.trail.as_ref().map_or(0, |trail| 3 * trail.segments);
        (MOVE + FORCE * effect.forces.len() as f64 + behaviour) * moves
            + SCENE_WORK * step.scene.work.of_moves(moves, self.collides)
            + Cost::WORD_MOVED * f64::from(trail_words)
    }
}
