//! Tells an entity that travels from one that has been put somewhere with no `Teleported`.
//!
//! A jump shows as a pace far above that before it, and then as a pace far above that after it.

/// A pace is far above another if it is this many times as high.
const FAR_ABOVE: f32 = 1.5;
/// A difference in turning of less than this many radians a second is none.
const LEAST_TURN_RATE: f32 = 0.1;

#[derive(Clone, Copy, Default)]
pub(super) struct Steadiness {
    /// The latest speed, and the radians turned in a second.
    pace: [f32; 2],
    /// That is far above the one before it.
    is_sudden: bool,
    /// The seconds since it last may have jumped, if it ever has.
    since_jump: Option<f32>,
}

impl Steadiness {
    /// Takes in a frame of some seconds, and the pace in it if that was measured anew.
    pub fn pass(&mut self, seconds: f32, pace: Option<[f32; 2]>) {
        self.since_jump = self.since_jump.map(|since| since + seconds);
        let is_far_above = |[speed, turn]: [f32; 2], [other_speed, other_turn]: [f32; 2]| {
            speed > FAR_ABOVE * other_speed || turn > FAR_ABOVE * other_turn + LEAST_TURN_RATE
        };
        if let Some(pace) = pace {
            let earlier = std::mem::replace(&mut self.pace, pace);
            self.is_sudden = is_far_above(pace, earlier);
            if is_far_above(earlier, pace) {
                self.doubt();
            }
        }
    }

    /// Says that it may have jumped in this frame.
    pub fn doubt(&mut self) {
        self.since_jump = Some(0.0);
    }

    pub fn has_held_for(&self, seconds: f32) -> bool {
        !self.is_sudden && self.since_jump.is_none_or(|since| since > seconds)
    }
}
