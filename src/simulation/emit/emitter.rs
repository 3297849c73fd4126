//! Entities that make particles.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use bevy::prelude::*;

use super::{instances::InstanceStyle, target::SwarmTarget, timeline::Timeline};
use crate::{
    effect::varying::not_negative,
    setting::check::{SettingError, require, signed},
    simulation::time::pose_history::PoseHistory,
};

/// Makes particles as its effect says, wherever this entity is. They outlive it.
///
/// In world space, the entity's scale stretches only the effect's [`Shape`](crate::Shape), and [`scale`](Self::scale)
/// is for the whole effect. While the entity is hidden, it emits nothing and its time stands still. When it starts,
/// restarts or reappears it does so where it is, and leaves no particles along the way there.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands, mut effects: ResMut<Assets<Effect>>) {
///     let smoke = effects.add(Effect::new(500).with(Rate(100.0)).with(Lifetime::seconds(2.0)));
///     commands.spawn((Emitter::new(&smoke), Transform::from_xyz(0.0, 1.0, 0.0)));
/// }
///
/// fn throttle(mut engine: Single<&mut Emitter>, time: Res<Time>) {
///     engine.rate = time.elapsed_secs().min(1.0);
/// }
/// ```
#[derive(Component, Clone, Debug, Reflect)]
#[reflect(Component)]
#[require(Transform, Visibility, EmitterState)]
#[type_path = "bevy_motes::simulation::emitter"]
pub struct Emitter {
    /// Where its particles go.
    #[entities]
    pub target: SwarmTarget,
    /// Whether it is emitting. While it is not, its time stands still.
    pub active: bool,
    /// Multiplies the effect's rates and pulses.
    pub rate: f32,
    /// Multiplies the speed that particles are launched at.
    pub speed: f32,
    /// Multiplies the size of all its particles, those already alive and those of sub-emitters too.
    pub size: f32,
    /// Multiplies the colour of all its particles, those already alive too.
    pub tint: Color,
    /// Whether the entity is despawned after its [`EmitterFinished`].
    pub despawns_when_finished: bool,
    /// Adds to the effect's [`SortBias`](crate::SortBias).
    #[reflect(default)]
    pub sort_bias: f32,
    /// Scales the whole effect for the particles born from now on: its shape, speeds, sizes, own forces, radius of
    /// collision and sub-emitters. The distances at which particles interact stay as they are.
    #[reflect(default = "one")]
    pub scale: f32,
    pub(crate) restarts: u32,
}

fn one() -> f32 {
    1.0
}

/// A smaller scale of a whole effect counts as this, since forces are divided by it.
pub(super) const LEAST_SCALE: f32 = 1e-6;

impl Emitter {
    /// An emitter for an effect's shared swarm, or for the swarm on an entity.
    pub fn new(target: impl Into<SwarmTarget>) -> Self {
        Self {
            target: target.into(),
            active: true,
            rate: 1.0,
            speed: 1.0,
            size: 1.0,
            tint: Color::WHITE,
            despawns_when_finished: false,
            sort_bias: 0.0,
            scale: 1.0,
            restarts: 0,
        }
    }

    /// Sets [`rate`](Self::rate).
    #[must_use]
    pub fn with_rate(self, rate: f32) -> Self {
        Self { rate, ..self }
    }

    /// Sets [`speed`](Self::speed).
    #[must_use]
    pub fn with_speed(self, speed: f32) -> Self {
        Self { speed, ..self }
    }

    /// Sets [`size`](Self::size).
    #[must_use]
    pub fn with_size(self, size: f32) -> Self {
        Self { size, ..self }
    }

    /// Sets [`scale`](Self::scale).
    #[must_use]
    pub fn with_scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// Sets [`tint`](Self::tint).
    #[must_use]
    pub fn with_tint(self, tint: impl Into<Color>) -> Self {
        Self { tint: tint.into(), ..self }
    }

    /// Sets [`sort_bias`](Self::sort_bias).
    #[must_use]
    pub fn with_sort_bias(self, sort_bias: f32) -> Self {
        Self { sort_bias, ..self }
    }

    /// Sets [`despawns_when_finished`](Self::despawns_when_finished).
    #[must_use]
    pub fn despawn_when_finished(self) -> Self {
        Self { despawns_when_finished: true, ..self }
    }

    /// Makes it active and starts its [`Cycle`](crate::Cycle) again. Its particles live on.
    pub fn restart(&mut self) {
        (self.active, self.restarts) = (true, self.restarts.wrapping_add(1));
    }

    /// The emitter's checked factors. A negative one, as from a fade that overshoots, counts as zero.
    pub(crate) fn factors(&self) -> Result<EmitterFactors, SettingError> {
        let tint = not_negative(self.tint.to_linear().to_vec4());
        let [rate, speed, size, scale] =
            not_negative(Vec4::new(self.rate, self.speed, self.size, self.scale)).to_array();
        let factors = [
            ("the rate of `Emitter`", rate),
            ("the speed of `Emitter`", speed),
            ("the size of `Emitter`", size),
            ("the scale of `Emitter`", scale),
        ];
        let channels =
            tint.to_array().map(|channel| ("a channel of the tint of `Emitter`", channel));
        let check = |(setting, value)| {
            require((0.0..=1e9).contains(&value), setting, value, "a number up to 1e9")
        };
        signed("the sort bias of `Emitter`", self.sort_bias)?;
        factors.into_iter().chain(channels).try_for_each(check).map(|()| EmitterFactors {
            style: InstanceStyle { tint, size },
            rate,
            speed,
            scale: scale.max(LEAST_SCALE),
            sort_bias: self.sort_bias,
        })
    }
}

/// What an emitter changes about its effect.
#[derive(Clone, Copy)]
pub(crate) struct EmitterFactors {
    pub style: InstanceStyle,
    pub sort_bias: f32,
    pub rate: f32,
    pub speed: f32,
    pub scale: f32,
}

/// An emitter that is inserted in place of one that was over plays again.
pub(super) fn note_insertion(
    inserted: On<Insert, Emitter>,
    time: Option<Res<Time>>,
    mut emitters: Query<(&Emitter, &mut EmitterState)>,
) {
    if let Ok((emitter, mut state)) = emitters.get_mut(inserted.entity) {
        (state.is_fresh, state.last_ran, state.ticked_restarts) = (true, None, emitter.restarts);
        state.inserted_at = time.map(|time| time.elapsed());
    }
}

/// A frame may have many ticks, and an emitter plays for each that has restarted it.
pub(super) fn count_restarts(mut emitters: Query<(&Emitter, &mut EmitterState), Changed<Emitter>>) {
    /// More than this pile up only while its swarm stands still.
    const MOST: u32 = 256;
    for (emitter, mut state) in &mut emitters {
        if std::mem::replace(&mut state.ticked_restarts, emitter.restarts) != emitter.restarts {
            state.restarting_ticks = MOST.min(state.restarting_ticks + 1);
        }
    }
}

/// Triggered on an [`Emitter`] once it has stopped and its last particle has died.
///
/// It has stopped if its cycle is over or it is not active. The event comes a frame or two after that death, once for
/// each time that the emitter has run. It waits for the particles of sub-emitters too, but for those that live for ever.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct EmitterFinished {
    /// The emitter.
    pub entity: Entity,
}

/// The swarm that an [`Emitter`] feeds. The plugin keeps it up to date, on the emitter's entity.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable, clone_behavior = Ignore)]
pub struct FeedsSwarm(pub(crate) Entity);

impl FeedsSwarm {
    /// The entity with the [`Swarm`](crate::Swarm) and its [`SwarmStats`](crate::SwarmStats).
    pub fn swarm(&self) -> Entity {
        self.0
    }
}

/// What an emitter remembers between frames.
#[derive(Component, Clone)]
#[component(clone_behavior = Ignore)]
pub(crate) struct EmitterState {
    /// A serial number. Emitters take their turns in the order in which they were made.
    pub order: u64,
    /// Its target entity, if that has no `Swarm`. It is kept so that the error is logged once.
    pub missing_swarm: Option<Entity>,
    /// One of its factors is out of range.
    pub is_faulty: bool,
    /// The last factors that were in range.
    pub factors: EmitterFactors,
    /// The generation of the swarm's particles that its timeline belongs to.
    pub generation: Option<u64>,
    /// Its `Emitter` was inserted since its last step.
    pub is_fresh: bool,
    pub timeline: Timeline,
    pub poses: PoseHistory,
    /// The calls of [`Emitter::restart`] that it has acted on.
    pub restarts: u32,
    /// It has run since its last [`EmitterFinished`], and so is due another.
    pub owes_event: bool,
    /// The last frame in which it was active and shown, unless it has been restarted since.
    pub last_ran: Option<u64>,
    /// It has fed a swarm with particles in local space, which follow it.
    pub leads: bool,
    /// It has made particles before its velocity was known, which are yet to inherit that.
    pub owes_velocity: bool,
    /// The seconds for which it would have run, had its swarm not been waiting to start.
    pub waited: f64,
    /// Its swarm's seconds for which it has run, and whose particles it has yet to make.
    pub unspent: f64,
    pub ending: Ending,
    /// It has started in this frame.
    pub has_started: bool,
    /// The restarts as the last tick of `FixedUpdate` saw them, and the ticks with one that have yet to be played.
    pub ticked_restarts: u32,
    pub restarting_ticks: u32,
    /// The game's time when its `Emitter` was inserted, until a frame has seen it.
    pub inserted_at: Option<Duration>,
}

/// An emitter at the end of the last frame in which it ran. If it stops there, it makes its last particles from this.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ending {
    pub pose: Isometry3d,
    /// In its swarm's time, as are the seconds since the last step.
    pub velocity: Vec3,
    pub overstep: f64,
}

impl Ending {
    /// Its poses at the start and the end of the next step, of this length, if it went on evenly.
    pub(super) fn way(&self, dt: f64) -> [Isometry3d; 2] {
        [-self.overstep, dt - self.overstep].map(|seconds| Isometry3d {
            translation: self.pose.translation + Vec3A::from(self.velocity) * seconds as f32,
            ..self.pose
        })
    }
}

/// A number for a new emitter or burst, which is higher than that of any before it.
pub(super) fn next_order() -> u64 {
    static MADE: AtomicU64 = AtomicU64::new(0);
    MADE.fetch_add(1, Relaxed)
}

impl Default for EmitterState {
    fn default() -> Self {
        Self {
            order: next_order(),
            missing_swarm: None,
            is_faulty: false,
            factors: EmitterFactors {
                style: InstanceStyle::PLAIN,
                sort_bias: 0.0,
                rate: 1.0,
                speed: 1.0,
                scale: 1.0,
            },
            generation: None,
            is_fresh: true,
            timeline: default(),
            poses: default(),
            restarts: 0,
            owes_event: false,
            last_ran: None,
            leads: false,
            owes_velocity: false,
            waited: 0.0,
            unspent: 0.0,
            ending: default(),
            has_started: false,
            ticked_restarts: 0,
            restarting_ticks: 0,
            inserted_at: None,
        }
    }
}
