//! Turns emitters and bursts into plain rows, one set for each step of the frame.

use bevy::{math::bounding::Aabb3d, prelude::*};
use half::f16;

use super::{
    burst::Burst,
    emitter::{Emitter, Nozzle},
    pace::Pace,
    pool::types::NONE,
    rows::Style,
    runtime::Live,
    timeline::Batch,
};
use crate::effect::{Effect, emission::Space};

/// The particles of one emitter or burst in one step. Times are in steps.
struct Spawn {
    count: u32,
    start: Vec3,
    end: Vec3,
    rotation: Quat,
    scale: Vec3,
    first_time: f32,
    interval: f32,
    velocity: Vec3,
    speed: f32,
    stamp: Style,
    row: u32,
}

impl Spawn {
    /// As `spawn_at` in `birth.wgsl` reads them.
    fn entries(&self, before: u32) -> [UVec4; 6] {
        let bits = |vector: Vec4| UVec4::from_array(vector.to_array().map(f32::to_bits));
        let [red, green, blue, alpha] = self.stamp.tint.to_array().map(|channel| {
            u32::from(f16::from_f32(channel.min(65_504.0)).to_bits() ^ f16::ONE.to_bits())
        });
        [
            bits(self.start.extend(0.0)).with_w(before),
            bits(self.end.extend(self.first_time)),
            bits(self.rotation.into()),
            bits(self.scale.extend(self.interval)),
            bits(self.velocity.extend(self.speed)),
            UVec4::new(
                red | green << 16,
                blue | alpha << 16,
                self.stamp.size.to_bits() ^ 1_f32.to_bits(),
                self.row,
            ),
        ]
    }
}

/// Who asks to be born in one step. Entries count from the start of the frame's rows.
#[derive(Clone, Debug)]
pub(crate) struct Births {
    pub requested: u64,
    /// Those that come after the capacity is surely full are left out.
    pub first_spawn: u32,
    pub spawn_count: u32,
    /// The emitters' rows, if particles must move to keep up with them.
    pub carries: u32,
    /// The most steps that any of them has lived when this one ends, which is more than 1 if it is pre-warmed.
    pub most_steps: f32,
}

impl Default for Births {
    fn default() -> Self {
        Self { requested: 0, first_spawn: 0, spawn_count: 0, carries: NONE, most_steps: 1.0 }
    }
}

/// An emitter that feeds a running swarm.
pub(super) struct Feeder<'a> {
    pub entity: Entity,
    pub emitter: &'a Emitter,
    pub nozzle: &'a mut Nozzle,
    pub style: Style,
    pub scale: Vec3,
    /// It is active, shown and valid.
    pub is_running: bool,
}

/// The input of one swarm for all steps of a frame.
#[derive(Default)]
pub(crate) struct FrameInput {
    pub entries: Vec<UVec4>,
    pub steps: Vec<Births>,
    /// The emitters' rows at the end of the frame, unless they change nothing.
    pub rows: Option<u32>,
    /// Whether any burst has a tint or size of its own.
    pub has_stamps: bool,
}

impl FrameInput {
    /// For each of the steps of `pace`, which take `dt`. The bursts go into the first.
    pub(super) fn new(
        live: &mut Live,
        time: f64,
        (dt, time_scale): (f64, f32),
        pace: &Pace,
        bursts: &[Burst],
        feeders: &mut [Feeder],
    ) -> Self {
        let mut input = Self::default();
        let is_local = live.loaded.effect.space == Space::Local;
        for (index, &(_, end)) in pace.steps.iter().enumerate() {
            let (version, time) = (live.version + 1 + index as u64, time + index as f64 * dt);
            let mut spawns = Vec::new();
            for burst in bursts.iter().filter(|burst| index == 0 && burst.count > 0) {
                input.has_stamps |= burst.style() != Style::PLAIN;
                spawns.push(burst_spawn(burst, live.rows.shared()));
            }
            for feeder in feeders.iter_mut() {
                let poses = feeder.nozzle.track.step(end);
                live.rows.update(feeder.entity, feeder.style, poses[1]);
                let first = spawns.len();
                feeder.emit(
                    &live.loaded.effect,
                    dt,
                    (time_scale, pace.load.emission),
                    poses,
                    &mut spawns,
                );
                for spawn in &mut spawns[first..] {
                    spawn.row =
                        live.rows.for_births(feeder.entity, feeder.style, poses[1], version);
                }
            }
            let mut births = input.add_spawns(live, &spawns, version, time, dt as f32);
            if is_local && live.rows.have_moved() {
                births.carries = input.add_rows(live, true);
                live.reach.lose_track(version);
            }
            live.rows.follow();
            input.steps.push(births);
        }
        feeders.iter().for_each(|feeder| {
            live.rows.update(feeder.entity, feeder.style, feeder.nozzle.track.now)
        });
        live.reach.is_carried = is_local && live.rows.have_moved();
        if !live.rows.are_plain() || live.reach.is_carried {
            input.rows = Some(input.add_rows(live, is_local));
        }
        input
    }

    fn add_spawns(
        &mut self,
        live: &mut Live,
        spawns: &[Spawn],
        version: u64,
        time: f64,
        dt: f32,
    ) -> Births {
        let mut births = Births { first_spawn: self.entries.len() as u32, ..default() };
        for spawn in spawns {
            if births.requested < u64::from(live.loaded.effect.capacity) {
                self.entries.extend(spawn.entries(births.requested as u32));
                births.spawn_count += 1;
                births.most_steps = births.most_steps.max(1.0 - spawn.first_time);
                let path = Aabb3d {
                    min: spawn.start.min(spawn.end).into(),
                    max: spawn.start.max(spawn.end).into(),
                };
                let (scale, speed) =
                    (spawn.scale.abs().max_element(), (spawn.speed, spawn.velocity.length()));
                live.reach.add_births(
                    &live.loaded,
                    version,
                    time + f64::from(spawn.first_time.min(0.0) * dt),
                    path,
                    scale,
                    speed,
                );
                live.reach.largest_stamp = live.reach.largest_stamp.max(spawn.stamp.size);
            }
            births.requested += u64::from(spawn.count);
        }
        births
    }

    fn add_rows(&mut self, live: &Live, is_local: bool) -> u32 {
        let (first, mut rows) = (self.entries.len() as u32, Vec::new());
        live.rows.write(&mut rows, is_local);
        self.entries.extend_from_slice(bytemuck::cast_slice(&rows));
        first
    }
}

fn burst_spawn(burst: &Burst, row: u32) -> Spawn {
    let Burst { count, position, rotation, velocity, speed, .. } = *burst;
    Spawn {
        count,
        start: position,
        end: position,
        rotation,
        scale: Vec3::ONE,
        first_time: 0.0,
        interval: 0.0,
        velocity,
        speed,
        stamp: burst.style(),
        row,
    }
}

impl Feeder<'_> {
    fn emit(
        &mut self,
        effect: &Effect,
        dt: f64,
        (time_scale, share): (f32, f32),
        [from, to]: [Isometry3d; 2],
        spawns: &mut Vec<Spawn>,
    ) {
        let Nozzle { timeline, track, owes_event, is_fresh, factors: (_, factors), .. } =
            &mut *self.nozzle;
        if std::mem::take(is_fresh) && timeline.is_over(effect) {
            *timeline = default();
        }
        if !self.is_running
            || timeline.is_over(effect)
            || (effect.launch.inherited != 0.0 && !track.knows_velocity())
        {
            return;
        }
        *owes_event = true;
        let mut add = |Batch { count, first, interval }, earlier: f64| {
            spawns.extend((count > 0).then(|| Spawn {
                count,
                // In local space, those born on the way have come along with it.
                start: if effect.space == Space::Local { to } else { from }.translation.into(),
                end: to.translation.into(),
                rotation: to.rotation,
                scale: self.scale,
                first_time: ((first - earlier) / dt) as f32,
                interval: (interval / dt) as f32,
                velocity: track.velocity / time_scale,
                speed: factors.y,
                stamp: Style::PLAIN,
                row: 0,
            }));
        };
        let (scale, prewarm) = (f64::from(factors.x * share), f64::from(effect.prewarm.0));
        if timeline.is_new() && prewarm > 0.0 {
            // Earlier particles would be dead by now, or would take the places of later ones.
            let window = prewarm
                .min(effect.lifetime.longest.into())
                .min(f64::from(effect.capacity) / (f64::from(effect.rate.0) * scale));
            timeline.advance(effect, scale, prewarm - window, 0.0, drop);
            timeline.advance(effect, scale, window, 0.0, |batch| add(batch, window));
        }
        let distance = from.translation.distance(to.translation);
        timeline.advance(
            effect,
            scale,
            dt,
            if distance.is_finite() { distance.into() } else { 0.0 },
            |batch| add(batch, 0.0),
        );
    }
}
