//! Follows an entity from step to step, between the poses that it has in frames.

pub(crate) mod saved;

use std::sync::Arc;

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{
    clock::{Round, SimulationClock},
    fixed_motion::FixedMotion,
    steadiness::{FAR_ABOVE, Steadiness},
    step_motion::StepMotion,
};
use crate::maths::Placement;

/// A turn of more than this many radians in one frame is a flip, as when a sprite turns to face the other way. It does
/// not pass through the angles between.
const FLIP_ANGLE: f32 = 2.6;
/// An entity counts as interpolated between fixed ticks for this many ticks after that was last seen.
const INTERPOLATED_TICKS: u8 = 8;

/// Insert it on an emitter, a collider or an ancestor of those, in the frame in which it jumps. It removes itself.
///
/// The emitter then leaves no particles along the way and hands on no velocity, and the collider sweeps none up.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
#[type_path = "bevy_motes::simulation::track"]
pub struct Teleported;

pub(super) fn spread_teleports(
    mut commands: Commands,
    jumped: Query<Entity, With<Teleported>>,
    children: Query<&Children>,
) {
    jumped
        .iter()
        .flat_map(|entity| children.iter_descendants(entity))
        .for_each(|entity| _ = commands.entity(entity).try_insert(Teleported));
}

pub(super) fn forget_teleports(mut commands: Commands, jumped: Query<Entity, With<Teleported>>) {
    jumped.iter().for_each(|entity| _ = commands.entity(entity).try_remove::<Teleported>());
}

/// When the poses that entities have in this frame were true.
#[derive(SystemParam)]
pub(crate) struct FrameTiming<'w> {
    pub clock: Res<'w, SimulationClock>,
    fixed: Res<'w, FixedMotion>,
    fixed_time: Res<'w, Time<Fixed>>,
    pub stepped: Res<'w, StepMotion>,
}

/// Whether an entity has come to its pose from that of the frame before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrival {
    Moved,
    /// It has jumped there.
    Teleported,
    /// Nothing was following it, so it may have been put there. It starts where it is, and keeps its velocity only if
    /// it goes on as it did before.
    Started,
    /// The same, but if it goes on as before it keeps its path too. In local space that leaves no trace, and the
    /// particles keep pace with the colliders that move along.
    Resumed,
}

impl Arrival {
    pub fn teleported_if(is_teleported: bool) -> Self {
        if is_teleported { Self::Teleported } else { Self::Moved }
    }
}

/// A pose that a tick of `FixedUpdate` gave an entity.
#[derive(Clone, Copy)]
struct Waypoint {
    /// The share of the frame at which it is passed.
    share: f32,
    pose: Isometry3d,
    /// That from here on.
    velocity: Vec3,
}

/// The way that an entity goes in one frame.
#[derive(Clone, Default)]
pub(crate) struct FramePath {
    from: Isometry3d,
    via: Option<Arc<[Waypoint]>>,
    to: Isometry3d,
}

impl FramePath {
    /// Its pose at some share of the frame.
    pub fn at(&self, share: f32) -> Isometry3d {
        let via = self.via.as_deref().unwrap_or_default();
        let (before, after) = via.split_at(via.partition_point(|own| own.share <= share));
        let (start, from) = before.last().map_or((0.0, self.from), |own| (own.share, own.pose));
        let (end, to) = after.first().map_or((1.0, self.to), |own| (own.share, own.pose));
        if share >= 1.0 || from == to {
            return to;
        }
        let share = (share - start) / (end - start);
        let rotation = if from.rotation == to.rotation {
            to.rotation
        } else {
            from.rotation.slerp(to.rotation, share)
        };
        Isometry3d::new(from.translation + (to.translation - from.translation) * share, rotation)
    }

    /// The poses that it is known to pass after the frame's start, each with its share of the frame.
    pub fn knots(&self) -> impl Iterator<Item = (f32, Isometry3d)> {
        let via = self.via.as_deref().unwrap_or_default();
        via.iter().map(|own| (own.share, own.pose)).chain([(1.0, self.to)])
    }

    /// Its velocity at some share of the frame, if several ticks have moved it.
    pub fn velocity_at(&self, share: f32) -> Option<Vec3> {
        let via = self.via.as_deref()?;
        Some(via.iter().rfind(|own| own.share <= share).or(via.first())?.velocity)
    }

    pub fn is_still(&self) -> bool {
        self.from == self.to && self.via.is_none()
    }
}

/// An entity's motion in the latest tick of `FixedUpdate`.
#[derive(Clone, Copy, Default)]
struct TickMotion {
    velocity: Vec3,
    /// The way and the turn from its pose after the tick back to that before.
    way_back: Vec3A,
    turn_back: Quat,
    /// See [`INTERPOLATED_TICKS`].
    interpolated_ticks: u8,
}

impl TickMotion {
    /// Takes in the ticks of a frame in which an entity has gone from the pose `shown` to `pose`. Returns how far they
    /// have moved it.
    fn update(
        &mut self,
        entity: Entity,
        [shown, pose]: [Isometry3d; 2],
        timing: &FrameTiming,
    ) -> Vec3A {
        let is_standing = timing.clock.is_standing();
        if timing.fixed.ticks == 0 && !is_standing {
            return Vec3A::ZERO;
        }
        *self = Self { interpolated_ticks: self.interpolated_ticks.saturating_sub(1), ..default() };
        let poses = timing.fixed.poses.get(&entity).filter(|_| !is_standing);
        let Some(&[before, after]) = poses.and_then(|poses| poses.last_chunk()) else {
            return Vec3A::ZERO;
        };
        // Interpolation moves an entity back along its way after the ticks, to a pose that is true for the frame.
        let (way, later) =
            (after.translation - shown.translation, pose.translation - after.translation);
        let rounding = 1e-6 * pose.translation.abs().max_element() + 1e-3 * way.length();
        if later.length() > rounding && later.dot(way).abs() > 0.95 * later.length() * way.length()
        {
            self.interpolated_ticks = INTERPOLATED_TICKS;
        }
        if self.interpolated_ticks > 0 || !way.is_finite() {
            return Vec3A::ZERO;
        }
        self.way_back = before.translation - after.translation;
        self.velocity = Vec3::from(-self.way_back) / timing.fixed_time.timestep().as_secs_f32();
        if pose.rotation.abs_diff_eq(after.rotation, 1e-5)
            && !is_flip(before.rotation, after.rotation)
        {
            self.turn_back = before.rotation * after.rotation.inverse();
        }
        way
    }

    /// Where the [smoothed](Self::smoothed) pose has passed the poses of several ticks, if those alone have moved an entity to `pose`.
    fn via(
        &self,
        entity: Entity,
        pose: Isometry3d,
        timing: &FrameTiming,
    ) -> Option<Arc<[Waypoint]>> {
        let poses = timing.fixed.poses.get(&entity).filter(|poses| poses.len() > 2)?;
        let (ticks, last) = (poses.len() - 1, poses.last()?);
        let rounding = 1e-5 * (1.0 + pose.translation.length());
        let is_last = last.translation.abs_diff_eq(pose.translation, rounding)
            && last.rotation.abs_diff_eq(pose.rotation, 1e-5);
        let has_flip = poses.windows(2).any(|pair| is_flip(pair[0].rotation, pair[1].rotation));
        let (tick, span) =
            (timing.fixed_time.timestep().as_secs_f32(), timing.clock.frame_span() as f32);
        let via = (1..).zip(poses.windows(2)).map(|(count, pair)| Waypoint {
            share: 1.0
                - tick / span * (timing.fixed_time.overstep_fraction() + (ticks - count) as f32),
            pose: pair[0],
            velocity: Vec3::from(pair[1].translation - pair[0].translation) / tick,
        });
        (is_last && !has_flip && self.interpolated_ticks == 0)
            .then(|| via.filter(|own| own.share > 0.0).collect())
    }

    /// The pose that moves evenly from frame to frame: that of one tick ago.
    fn smoothed(&self, pose: Isometry3d, timing: &FrameTiming) -> Isometry3d {
        let behind = 1.0 - timing.fixed_time.overstep_fraction();
        let rotation = match self.turn_back == Quat::IDENTITY {
            true => pose.rotation,
            false => (Quat::IDENTITY.slerp(self.turn_back, behind) * pose.rotation).normalize(),
        };
        Isometry3d::new(pose.translation + self.way_back * behind, rotation)
    }
}

fn is_flip(from: Quat, to: Quat) -> bool {
    from.dot(to).abs() < (0.5 * FLIP_ANGLE).cos()
}

/// The angle of a turn, which keeps its digits when it is small.
fn angle_of(turn: Quat) -> f32 {
    2.0 * turn.xyz().length().atan2(turn.w.abs())
}

/// The recent poses of one entity.
#[derive(Clone, Default)]
pub(crate) struct PoseHistory {
    /// The pose that it has in this frame.
    pub shown: Isometry3d,
    /// The way along which this frame's steps follow it.
    pub path: FramePath,
    /// The seconds by which that ends before the pose that it is shown with, if ticks of `FixedUpdate` move it.
    pub lag: f32,
    /// The pose at the end of the last step.
    last_step: Isometry3d,
    /// In the game's time. It is zero until it is known.
    pub velocity: Vec3,
    /// What its motion in the last frame would give, even if that was a jump.
    measured_velocity: Vec3,
    tick: TickMotion,
    /// A change of this is a flip too.
    is_mirrored: bool,
    is_followed: bool,
    /// It has not gone the way to where it is in this frame.
    pub has_jumped: bool,
    knows_velocity: bool,
    steadiness: Steadiness,
    /// Its past is that of what it rides on.
    pub is_riding: bool,
    /// Its way in the whole of a frame that has several rounds, with the number of that frame. `path` is then this round's part.
    whole: Option<Box<(u64, FramePath)>>,
    /// It was last moved for one step, and not for a frame.
    is_stepped: bool,
    /// What it was before a rewind or a restore, which it goes back to if the game has not put the entity back too.
    unrestored: Option<Box<Self>>,
    /// That was a rewind.
    is_rewound: bool,
}

impl PoseHistory {
    /// That of something which stays in one pose, and hands on this velocity all the same.
    pub fn fixed(pose: Isometry3d, velocity: Vec3) -> Self {
        let mut history = Self { shown: pose, velocity, knows_velocity: true, ..default() };
        history.forget_path();
        history
    }

    /// Takes in an entity's placement in this round.
    pub fn begin_frame(
        &mut self,
        entity: Entity,
        placement: Placement,
        arrival: Arrival,
        timing: &FrameTiming,
    ) {
        let (clock, pose) = (&timing.clock, placement.pose);
        let is_step = clock.round() == Round::Step;
        let is_posed_for_step =
            is_step && (clock.is_step_driven() || timing.stepped.moved.contains(&entity));
        // A step that is played again can take it to just where it was before the rewind.
        let is_replayed = std::mem::take(&mut self.is_rewound) && is_posed_for_step;
        if let Some(unrestored) = self.unrestored.take().filter(|_| !is_replayed) {
            let distance = |own: &Self| {
                own.shown.translation.distance(pose.translation)
                    + own.shown.rotation.angle_between(pose.rotation)
            };
            if distance(&unrestored) < distance(self) {
                *self = *unrestored;
            }
        }
        if clock.round() == Round::Frame {
            (self.whole, self.is_stepped) = (None, false);
            return self.follow_frame(entity, placement, arrival, timing);
        }
        let is_unmoved =
            self.is_followed && pose == self.shown && placement.is_mirrored() == self.is_mirrored;
        if is_posed_for_step || (is_step && self.is_stepped && is_unmoved) {
            return self.follow_step(placement, arrival, clock.timestep() as f32);
        }
        if self.is_stepped && arrival == Arrival::Moved && (is_unmoved || clock.has_driver()) {
            (self.shown, self.has_jumped, self.path.from) = (pose, false, self.path.to);
            return;
        }
        let (frame, window) = clock.window();
        let whole = self.whole.take().filter(|_| !std::mem::take(&mut self.is_stepped));
        let is_begun = whole.as_ref().is_some_and(|whole| whole.0 == frame);
        whole.into_iter().for_each(|whole| self.path = whole.1);
        self.is_stepped = false;
        match is_begun {
            true if is_unmoved && arrival == Arrival::Moved => self.has_jumped = false,
            true => {
                (self.shown, self.is_mirrored) = (pose, placement.is_mirrored());
                self.forget_path();
            }
            false => self.follow_frame(entity, placement, arrival, timing),
        }
        let [from, to] = window.map(|share| self.path.at(share));
        self.whole = Some(
            (frame, std::mem::replace(&mut self.path, FramePath { from, via: None, to })).into(),
        );
    }

    /// Takes in a pose that is exact for a step of this length. Nothing of the frames comes into it.
    fn follow_step(&mut self, placement: Placement, arrival: Arrival, dt: f32) {
        let (from, pose) = (self.last_step, placement.pose);
        let has_flipped = std::mem::replace(&mut self.is_mirrored, placement.is_mirrored())
            != self.is_mirrored
            || is_flip(from.rotation, pose.rotation);
        let has_past = std::mem::replace(&mut self.is_followed, true)
            && from.translation.is_finite()
            && arrival != Arrival::Teleported;
        let velocity = if has_past {
            Vec3::from(pose.translation - from.translation) / dt
        } else {
            Vec3::ZERO
        };
        let old_velocity = std::mem::replace(&mut self.measured_velocity, velocity);
        let is_sudden = velocity.distance(old_velocity) > 0.5 * old_velocity.length();
        let has_jumped = !has_past || (is_sudden && (has_flipped || arrival != Arrival::Moved));
        (self.shown, self.velocity, self.knows_velocity) =
            (pose, if has_jumped { Vec3::ZERO } else { velocity }, has_past);
        (self.is_stepped, self.whole, self.tick, self.steadiness) =
            (true, None, default(), default());
        self.forget_path();
        self.has_jumped = has_jumped || has_flipped;
        if !has_jumped && arrival != Arrival::Started {
            self.last_step = Isometry3d {
                rotation: if has_flipped { pose.rotation } else { from.rotation },
                ..from
            };
            self.path.from = self.last_step;
        }
    }

    fn follow_frame(
        &mut self,
        entity: Entity,
        placement: Placement,
        arrival: Arrival,
        timing: &FrameTiming,
    ) {
        let (pose, span) = (placement.pose, timing.clock.frame_span() as f32);
        let shown = std::mem::replace(&mut self.shown, pose);
        self.has_jumped = false;
        let was_mirrored = std::mem::replace(&mut self.is_mirrored, placement.is_mirrored());
        let is_valid = shown.translation.is_finite() && self.last_step.translation.is_finite();
        if !std::mem::replace(&mut self.is_followed, true)
            || !is_valid
            || arrival == Arrival::Teleported
        {
            (self.velocity, self.measured_velocity, self.tick, self.steadiness) = default();
            return self.forget_path();
        }
        if span == 0.0 {
            // No time has passed, so it has been put wherever it has gone.
            if shown != pose || arrival == Arrival::Started {
                self.forget_path();
            }
            return;
        }

        let in_ticks = self.tick.update(entity, [shown, pose], timing);
        let velocity =
            self.tick.velocity + Vec3::from(pose.translation - shown.translation - in_ticks) / span;
        let old_velocity = std::mem::replace(&mut self.measured_velocity, velocity);
        self.velocity = velocity;
        self.knows_velocity |=
            shown != pose || timing.fixed.ticks > 0 || timing.clock.is_standing();
        let via = self.tick.via(entity, pose, timing).filter(|_| was_mirrored == self.is_mirrored);
        let has_flipped = was_mirrored != self.is_mirrored
            || (via.is_none() && is_flip(shown.rotation, pose.rotation));
        // What is at an offset from the middle of a flip jumps to the other side.
        if has_flipped && velocity.length() > 1.5 * old_velocity.length() {
            (self.velocity, self.tick) = default();
            return self.forget_path();
        }
        self.note_pace(shown, in_ticks, timing);
        if has_flipped {
            self.steadiness.doubt();
        }
        let has_jumped = velocity.distance(old_velocity) > 0.5 * old_velocity.length()
            || self.steadiness.has_sudden_speed();
        if arrival == Arrival::Started || (arrival == Arrival::Resumed && has_jumped) {
            if has_jumped {
                (self.velocity, self.tick) = default();
            }
            self.forget_path();
            self.has_jumped = has_jumped;
            return;
        }
        if has_flipped {
            (self.path.to.rotation, self.last_step.rotation) = (pose.rotation, pose.rotation);
            (self.tick.turn_back, self.has_jumped) = (Quat::IDENTITY, true);
        }
        self.path = FramePath { from: self.path.to, via, to: self.tick.smoothed(pose, timing) };
        let until_tick = timing.fixed_time.timestep().saturating_sub(timing.fixed_time.overstep());
        self.lag = if self.path.to == pose { 0.0 } else { until_tick.as_secs_f32() };
    }

    /// Tells its [`Steadiness`] of a frame that it began at the pose `earlier`, and whose ticks moved it by `in_ticks`.
    fn note_pace(&mut self, earlier: Isometry3d, in_ticks: Vec3A, timing: &FrameTiming) {
        let (pose, span) = (self.shown, timing.clock.frame_span() as f32);
        let tick = timing.fixed_time.timestep().as_secs_f32();
        let turn_rate = match self.tick.turn_back == Quat::IDENTITY {
            true if earlier.rotation == pose.rotation => 0.0,
            true => angle_of(earlier.rotation.inverse() * pose.rotation) / span,
            false => angle_of(self.tick.turn_back) / tick,
        };
        // Between ticks, the pace of what they move is no news.
        let is_news = timing.fixed.ticks > 0 || earlier != pose || self.path.to == pose;
        self.steadiness.pass(span, is_news.then(|| Vec2::new(self.velocity.length(), turn_rate)));
        // The pace is that of the last tick, so a jump in an earlier one shows only in their whole way.
        let even_way = self.tick.velocity.length() * tick * timing.fixed.ticks as f32;
        if in_ticks.length() > FAR_ABOVE * even_way {
            self.steadiness.doubt();
        }
    }

    /// Moves all its poses with the world's origin.
    pub fn shift(&mut self, offset: Vec3) {
        let offset = Vec3A::from(offset);
        self.shown.translation += offset;
        self.last_step.translation += offset;
        for FramePath { from, via, to } in
            self.whole.iter_mut().map(|whole| &mut whole.1).chain([&mut self.path])
        {
            let waypoints = via.iter_mut().flat_map(Arc::make_mut).map(|own| &mut own.pose);
            waypoints.chain([from, to]).for_each(|pose| pose.translation += offset);
        }
        self.unrestored.iter_mut().for_each(|own| own.shift(offset.into()));
    }

    /// Lets the steps go on from where it is shown, without passing through the poses before.
    pub fn forget_path(&mut self) {
        (self.path, self.last_step) =
            (FramePath { from: self.shown, via: None, to: self.shown }, self.shown);
        (self.has_jumped, self.lag, self.is_riding) = (true, 0.0, false);
        (self.tick.way_back, self.tick.turn_back) = default();
        self.whole.iter_mut().for_each(|whole| whole.1 = self.path.clone());
    }

    /// Takes the path that it would have, had it always been fixed to `carrier` as it is now. It does nothing if that
    /// may have jumped on the way. Its velocity stays its own, since it may move on the carrier.
    pub fn ride(&mut self, carrier: &Self, timing: &FrameTiming) {
        let (shown, offset) = (self.shown, carrier.shown.inverse_mul(self.shown));
        let tick = timing.fixed_time.timestep().as_secs_f64();
        let looks_back = timing.clock.frame_span() + timing.clock.timestep() + tick;
        let is_steady = if carrier.is_stepped {
            !carrier.has_jumped
        } else {
            carrier.steadiness.has_held_for(looks_back as f32)
        };
        if !is_steady || !offset.translation.is_finite() {
            return;
        }
        let carried = |pose: Isometry3d| if pose == carrier.shown { shown } else { pose * offset };
        let velocity = self.velocity;
        let waypoint = |own: &Waypoint| Waypoint { pose: carried(own.pose), velocity, ..*own };
        let carried_path = |FramePath { from, via, to }: &FramePath| FramePath {
            from: carried(*from),
            via: via.as_ref().map(|via| via.iter().map(waypoint).collect()),
            to: carried(*to),
        };
        self.path = carried_path(&carrier.path);
        self.whole = carrier.whole.as_ref().map(|whole| (whole.0, carried_path(&whole.1)).into());
        (self.last_step, self.lag, self.is_riding) =
            (carried(carrier.last_step), carrier.lag, true);
        let TickMotion { way_back, turn_back, interpolated_ticks, .. } = carrier.tick;
        let lever = shown.translation - carrier.shown.translation;
        let way_back = way_back + (turn_back * lever - lever);
        self.tick = TickMotion { way_back, turn_back, interpolated_ticks, ..self.tick };
    }

    /// Whether it has been followed for long enough to tell.
    pub fn knows_velocity(&self) -> bool {
        self.knows_velocity
    }

    /// Whether another frame at the same pose would change nothing.
    pub fn is_still(&self) -> bool {
        self.knows_velocity
            && self.measured_velocity == Vec3::ZERO
            && self.last_step == self.shown
            && self.path.from == self.shown
    }

    /// Whether it has been still for so long that it need not be followed until it moves.
    pub fn is_at_rest(&self) -> bool {
        /// Longer than any frame looks back for a jump.
        const SECONDS: f32 = 1.0;
        let is_settled = |path: &FramePath| path.is_still() && path.to == self.shown;
        self.is_still()
            && is_settled(&self.path)
            && self.whole.as_ref().is_none_or(|whole| is_settled(&whole.1))
            && self.unrestored.is_none()
            && self.tick.interpolated_ticks == 0
            && self.steadiness.has_held_for(SECONDS)
    }

    /// Lets all steps of the frame go by.
    pub fn skip_steps(&mut self, clock: &SimulationClock) {
        clock.frame_steps().next_back().inspect(|step| _ = self.step(step.end));
    }

    /// Its pose at the end of the last step.
    pub fn last_step(&self) -> Isometry3d {
        self.last_step
    }

    /// Its poses when a step starts and ends. The step ends `end` of the way through the frame.
    pub fn step(&mut self, end: f32) -> [Isometry3d; 2] {
        let pose = self.path.at(end);
        [std::mem::replace(&mut self.last_step, pose), pose]
    }
}
