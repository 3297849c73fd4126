//! The births that emitters and bursts ask for in one step.

use bevy::prelude::*;

use super::{
    burst::QueuedBurst,
    emitter::{Emitter, EmitterState},
    instances::{InstanceStyle, Owner, Placing},
    timeline::{BirthRun, RateFactor, Timeline},
};
use crate::{
    effect::{Effect, emission::Space},
    maths::hash,
    simulation::data::{packing::pack_tint, spawn::Spawn},
};

/// Pre-warmed particles of which some are dead already are added in this many passes before the step, the oldest
/// first. Each pass frees the slots of the dead of the one before, so the dead take little room from the living.
const CATCH_UP_PASSES: usize = 3;

/// An emitter that feeds a swarm in this frame.
pub(crate) struct ActiveEmitter<'a> {
    pub entity: Entity,
    pub emitter: &'a Emitter,
    pub state: &'a mut EmitterState,
    pub scale: Vec3,
    /// It is active, visible, valid and awake.
    pub is_running: bool,
    /// The share of its particles that it makes.
    pub emission: f32,
}

/// The record of some births, before its instance and its place among the step's others are known.
pub(super) struct SpawnRequest {
    pub spawn: Spawn,
    pub placing: Placing,
    /// The size that a burst gives its particles.
    pub size: f32,
}

/// The requests of one step, and those of the passes before it.
#[derive(Default)]
pub(super) struct Requests {
    pub of_step: Vec<SpawnRequest>,
    pub catch_up: [Vec<SpawnRequest>; CATCH_UP_PASSES],
    /// How many bursts and newly started emitters are among them.
    pub newcomers: u32,
}

impl Requests {
    pub fn with_capacity(requests: usize) -> Self {
        Self { of_step: Vec::with_capacity(requests), ..default() }
    }

    pub fn add_burst(&mut self, QueuedBurst { burst, owner, emission }: &QueuedBurst) {
        let InstanceStyle { tint, size } = burst.style();
        let spawn = Spawn {
            start: burst.position,
            first_birth: 0,
            end: burst.position,
            first_time: 0.0,
            rotation: burst.rotation,
            scale: Vec3::ONE,
            interval: 0.0,
            velocity: burst.velocity,
            speed: burst.speed,
            tint: pack_tint(tint, size).into(),
            instance: 0,
            count: (f64::from(burst.count) * f64::from(*emission)).ceil() as u32,
            rationed: 0,
            padding: default(),
        };
        let pose = Isometry3d::from_translation(burst.position);
        let placing = Placing {
            owner: *owner,
            pose,
            style: InstanceStyle::PLAIN,
            sort_bias: burst.sort_bias,
        };
        self.of_step.extend((spawn.count > 0).then_some(SpawnRequest { spawn, placing, size }));
        self.newcomers += 1;
    }

    /// Takes an emitter through one step of `dt` between two poses.
    pub fn run_emitter(
        &mut self,
        effect: &Effect,
        emitter: &mut ActiveEmitter,
        [from, to]: [Isometry3d; 2],
        dt: f64,
        time_scale: f32,
    ) {
        let (placing, rate_factor) = (emitter.placing(to), emitter.rate());
        let EmitterState { timeline, poses, owes_event, is_fresh, factors, .. } =
            &mut *emitter.state;
        if std::mem::take(is_fresh) && timeline.is_over(effect) {
            *timeline = default();
        }
        if !emitter.is_running
            || timeline.is_over(effect)
            || (effect.launch.inherited != 0.0 && !poses.knows_velocity())
        {
            return;
        }
        *owes_event = true;
        // `earlier` is how many seconds before the start of the pass the run's times count from.
        let request = |BirthRun { count, first, interval }, earlier: f64| {
            let spawn = Spawn {
                // In local space, particles born on the way have come along with the emitter.
                start: if effect.space == Space::Local { to } else { from }.translation.into(),
                first_birth: 0,
                end: to.translation.into(),
                first_time: ((first - earlier) / dt) as f32,
                rotation: to.rotation,
                scale: emitter.scale,
                interval: (interval / dt) as f32,
                velocity: poses.velocity / time_scale,
                speed: factors.speed,
                // Zeros stand for white and a size of 1.
                tint: UVec3::ZERO,
                instance: 0,
                count,
                rationed: count,
                padding: default(),
            };
            (count > 0).then_some(SpawnRequest { spawn, placing, size: 1.0 })
        };

        self.newcomers += u32::from(timeline.is_new());
        let prewarm = f64::from(effect.prewarm.0);
        if timeline.is_new() && prewarm > 0.0 {
            let window = prewarm.min(filling_time(effect, rate_factor.whole()));
            timeline.advance(effect, rate_factor, prewarm - window, 0.0, drop);
            // Particles that are younger than the shortest life are all alive, and so are the youngest of the others.
            let mortal = window - f64::from(effect.lifetime.shortest).max(2.0 * dt);
            let span = mortal.max(0.0) / (CATCH_UP_PASSES + 1) as f64;
            let mut age = window;
            for pass in self.catch_up.iter_mut().filter(|_| span > 0.0) {
                // Such a pass ends where the step begins.
                timeline.advance(effect, rate_factor, span, 0.0, |run| {
                    pass.extend(request(run, age - dt))
                });
                age -= span;
            }
            timeline.advance(effect, rate_factor, age, 0.0, |run| {
                self.of_step.extend(request(run, age))
            });
        }
        let distance = from.translation.distance(to.translation);
        let distance = if distance.is_finite() { distance.into() } else { 0.0 };
        timeline.advance(effect, rate_factor, dt, distance, |run| {
            self.of_step.extend(request(run, 0.0))
        });
    }
}

impl ActiveEmitter<'_> {
    /// The factor on its counts and its timeline, if it has more to emit.
    pub(super) fn running(&self, effect: &Effect) -> Option<(f64, &Timeline)> {
        let timeline = &self.state.timeline;
        (self.is_running && !timeline.is_over(effect)).then(|| (self.rate().whole(), timeline))
    }

    fn rate(&self) -> RateFactor {
        RateFactor { own: self.state.factors.rate, emission: self.emission }
    }

    pub(super) fn placing(&self, pose: Isometry3d) -> Placing {
        let factors = self.state.factors;
        Placing {
            owner: Owner::Emitter(self.entity),
            pose,
            style: factors.style,
            sort_bias: factors.sort_bias,
        }
    }
}

/// The seconds after which an emitter has as many particles as it ever will. Earlier ones would be dead by then,
/// or would take the places of later ones.
fn filling_time(effect: &Effect, rate_factor: f64) -> f64 {
    let [shortest, longest] = [effect.lifetime.shortest, effect.lifetime.longest].map(f64::from);
    let without_deaths = f64::from(effect.capacity) / (f64::from(effect.rate.0) * rate_factor);
    if without_deaths <= shortest {
        return without_deaths;
    }
    // Lifetimes are spread evenly, so the dead grow with the square of the time past the shortest.
    longest - ((longest - shortest) * (longest + shortest - 2.0 * without_deaths)).max(0.0).sqrt()
}

/// Cuts requests down to `limit` particles in all, each by the same share. The number of the `step` varies which are rounded up.
pub(super) fn thin_alike(requests: &mut Vec<SpawnRequest>, limit: u32, step: u64) {
    let total: u64 = requests.iter().map(|request| u64::from(request.spawn.count)).sum();
    if total <= u64::from(limit) {
        return;
    }
    let mut carried = u64::from(hash(step as u32)) % total;
    requests.retain_mut(|SpawnRequest { spawn, .. }| {
        carried += u64::from(spawn.count) * u64::from(limit);
        let kept = (carried / total) as u32;
        carried %= total;
        spawn.interval *= spawn.count as f32 / kept.max(1) as f32;
        spawn.count = kept;
        kept > 0
    });
}
