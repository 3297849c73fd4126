//! Tells an entity that travels from one that has been put somewhere with no `Teleported`.
//!
//! A jump shows as a pace far above that before it, and then as a pace far above that after it.

use bevy::prelude::*;

/// A pace is far above another if it is this many times as high.
pub(super) const FAR_ABOVE: f32 = 1.5;
/// A difference in turning of less than this many radians a second is none.
const LEAST_TURN_RATE: f32 = 0.1;

fn is_far_above(pace: Vec2, other: Vec2) -> BVec2 {
    pace.cmpgt(FAR_ABOVE * other + Vec2::Y * LEAST_TURN_RATE)
}

#[derive(Clone, Copy, Default)]
pub(super) struct Steadiness {
    /// The latest pace and the one before it. Each is a speed, and the radians turned in a second.
    pace: Vec2,
    earlier: Vec2,
    /// The seconds since it last may have jumped, if it ever has.
    since_jump: Option<f32>,
}

impl Steadiness {
    /// Takes in a frame of some seconds, and the pace in it if that was measured anew.
    pub fn pass(&mut self, seconds: f32, pace: Option<Vec2>) {
        self.since_jump = self.since_jump.map(|since| since + seconds);
        if let Some(pace) = pace {
            self.earlier = std::mem::replace(&mut self.pace, pace);
            if is_far_above(self.earlier, pace).any() {
                self.doubt();
            }
        }
    }

    /// Says that it may have jumped in this frame.
    pub fn doubt(&mut self) {
        self.since_jump = Some(0.0);
    }

    pub fn has_sudden_speed(&self) -> bool {
        is_far_above(self.pace, self.earlier).x
    }

    pub fn has_held_for(&self, seconds: f32) -> bool {
        !is_far_above(self.pace, self.earlier).any()
            && self.since_jump.is_none_or(|since| since > seconds)
    }
}
