//! Fills a new emitter with the particles that it would have after running for a while.

use super::timeline::{BirthRun, RateFactor, Timeline};
use crate::effect::Effect;

/// Pre-warmed particles of which some are dead already are added in this many passes before the step, the oldest
/// first. Each pass frees the slots of the dead of the one before, so the dead take little room from the living.
pub(super) const CATCH_UP_PASSES: usize = 3;

/// Takes a new timeline through the effect's `Prewarm`. `emit` gets each run, with the pass that it belongs in unless
/// that is the step itself. The run's times are negative, since they count from the end of the pre-warming.
/// `life` multiplies the effect's lifetimes.
pub(super) fn prewarm(
    timeline: &mut Timeline,
    effect: &Effect,
    factor: RateFactor,
    life: f32,
    dt: f64,
    mut emit: impl FnMut(Option<usize>, BirthRun),
) {
    let seconds = f64::from(effect.prewarm.0);
    let window = seconds.min(filling_time(effect, factor.whole(), life));
    timeline.skip(effect, factor, seconds - window);
    // Particles that are younger than the shortest life are all alive, and so are the youngest of the others.
    let mortal = window - f64::from(effect.lifetime.shortest * life).max(2.0 * dt);
    let span = mortal.max(0.0) / (CATCH_UP_PASSES + 1) as f64;
    let mut age = window;
    for pass in (0..CATCH_UP_PASSES).filter(|_| span > 0.0).map(Some).chain([None]) {
        let length = if pass.is_some() { span } else { age };
        timeline.advance(effect, factor, length, 0.0, |run| {
            emit(pass, BirthRun { first: run.first - age, ..run })
        });
        age -= length;
    }
}

/// The seconds after which an emitter has as many particles as it ever will. Earlier ones would be dead by then,
/// or would take the places of later ones.
fn filling_time(effect: &Effect, rate_factor: f64, life: f32) -> f64 {
    let [shortest, longest] =
        [effect.lifetime.shortest, effect.lifetime.longest].map(|own| f64::from(own * life));
    let period = f64::from(effect.cycle.seconds + effect.cycle.rest);
    let of_cycle: f64 =
        effect.pulses.iter().map(|pulse| f64::from(pulse.count - pulse.shortfall / 2)).sum();
    // Pulses come unevenly, so one more cycle makes sure of them.
    let (pulse_rate, margin) =
        if effect.cycle.loops && of_cycle > 0.0 { (of_cycle / period, period) } else { (0.0, 0.0) };
    let without_deaths =
        f64::from(effect.capacity) / ((f64::from(effect.mean_rate()) + pulse_rate) * rate_factor);
    if without_deaths <= shortest {
        return (without_deaths + margin).min(longest);
    }
    // Lifetimes are spread evenly, so the dead grow with the square of the time past the shortest.
    let spared =
        ((longest - shortest) * (longest + shortest - 2.0 * without_deaths)).max(0.0).sqrt();
    longest - (spared - margin).max(0.0)
}
