//! Lets an effect with layers be a sub-emitter.
//!
//! Its events happen on the GPU, where no emitter can be started. So each makes an unseen *carrier* particle, which
//! stays where it is born. Each pulse and each rate of a layer becomes a sub-emitter of that carrier.

use bevy::prelude::*;

use crate::{
    effect::{
        Effect,
        emission::Lifetime,
        sub_emitter::{CarriedLayer, Occasion, SubEmitter},
    },
    setting::check::require,
    simulation::assets::{AssetStores, NotReady},
};

/// A rate is cut into pulses that are at least this many seconds apart, since a particle has one event in a step at most.
const LEAST_INTERVAL: f32 = 1.0 / 60.0;
/// A carrier outlives its last event by this many seconds, which is more than the longest step.
const MARGIN: f32 = 0.25;
const MOST_SERIES: usize = 64;

/// Some particles at even intervals. Times are in seconds from the layer's start.
#[derive(Clone, Copy)]
struct Series {
    first: f32,
    interval: f32,
    times: u32,
    count: u32,
}

impl Series {
    fn once(first: f32, count: u32) -> Self {
        Self { first, interval: 1.0, times: 1, count }
    }

    /// The same in at most two parts, of which one that starts at 0 happens only once.
    fn split_at_birth(self) -> impl Iterator<Item = Self> {
        let parts = match self.first {
            0.0 => [
                Self { times: 1, ..self },
                Self { first: self.interval, times: self.times - 1, ..self },
            ],
            _ => [self, Self { times: 0, ..self }],
        };
        parts.into_iter().filter(|part| part.times > 0 && part.count > 0)
    }
}

/// What an effect makes when it is played once. Random counts and rates take their means.
fn series_of(effect: &Effect) -> Vec<Series> {
    let cycle = effect.single_cycle();
    if effect.has_layers() {
        return vec![Series::once(0.0, 1)];
    }
    let pulses = effect.pulses.iter().map(|pulse| Series {
        first: cycle.delay + pulse.at,
        interval: pulse.interval,
        times: pulse
            .times
            .min(((cycle.seconds - pulse.at) / pulse.interval).ceil().max(1.0) as u32),
        count: pulse.count - pulse.shortfall / 2,
    });
    let rate = effect.mean_rate();
    let steady = (rate > 0.0).then(|| {
        let count = (rate * LEAST_INTERVAL).ceil();
        let interval = count / rate;
        let times = (cycle.seconds / interval).round().max(1.0) as u32;
        Series { first: cycle.delay + interval, interval, times, count: count as u32 }
    });
    pulses.chain(steady).collect()
}

/// The effect of the carriers of an effect with layers.
pub(crate) fn carrier_of(mut effect: Effect, stores: &AssetStores) -> Result<Effect, NotReady> {
    let (mut sub_emitters, mut last) = (Vec::new(), 0.0_f32);
    for (index, layer) in effect.effect_layers.iter().enumerate() {
        let own = stores.fetch(&stores.effects, &layer.effect, "layer's effect")?;
        own.check_as_child()?;
        let counted = (!own.has_layers()).then_some(Series::once(own.cycle.delay, layer.count));
        let all = series_of(own).into_iter().chain(counted);
        let delayed = all.map(|series| Series { first: series.first + layer.delay, ..series });
        for Series { first, interval, times, count } in delayed.flat_map(Series::split_at_birth) {
            last = last.max(first + interval * (times - 1) as f32);
            sub_emitters.push(SubEmitter {
                occasion: if first == 0.0 { Occasion::Birth } else { Occasion::Every(interval) },
                layer: Some(CarriedLayer {
                    name: layer.name.clone(),
                    inherited: effect.inheritance(index).carried(),
                    pose: layer.pose,
                    first,
                    times,
                }),
                inherits_tint: true,
                ..SubEmitter::on_birth(layer.effect.clone(), count.min(u16::MAX.into()))
            });
        }
    }
    let count = sub_emitters.len();
    require(
        count <= MOST_SERIES,
        "the number of pulses in the layers of a `SubEmitter`",
        count,
        "at most 64",
    )?;
    effect.effect_layers.clear();
    Ok(Effect {
        sub_emitters,
        lifetime: Lifetime::seconds((last + MARGIN).min(86_400.0)),
        ..effect
    })
}
