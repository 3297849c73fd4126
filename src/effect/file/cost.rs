//! The settings of a file for where an effect runs, and what it may cost.

use std::time::Duration;

use serde::Deserialize;

use super::macros::file_setting;
use crate::setting::file::Maybe;

#[derive(Deserialize)]
pub(super) enum Backend {
    Gpu,
    Cpu,
}
file_setting!(Backend, |this, effect, _| effect.with(match this {
    Self::Gpu => crate::Backend::Gpu,
    Self::Cpu => crate::Backend::Cpu,
}));

/// It is written in seconds.
#[derive(Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct TimeBudget(Duration);
file_setting!(TimeBudget, |Self(time), effect, _| effect.with(crate::TimeBudget(*time)));

impl TryFrom<f64> for TimeBudget {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        Duration::try_from_secs_f64(seconds).map(Self).map_err(|_| {
            format!("`TimeBudget` is {seconds:?}, but must be {}", crate::TimeBudget::RANGE)
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sleep {
    #[serde(default)]
    unseen: bool,
    beyond: Option<f32>,
}
file_setting!(Sleep, |this, effect, _| {
    let sleep =
        if this.unseen { crate::Sleep::UNSEEN } else { crate::Sleep::beyond(f32::INFINITY) };
    effect.with(sleep.maybe(this.beyond, crate::Sleep::or_beyond))
});

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct HalfPrecision(bool);
file_setting!(HalfPrecision, |Self(is_on), effect, _| effect
    .when(*is_on, |effect| effect.with(crate::HalfPrecision)));

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct ThinBeyond(f32);

file_setting!(ThinBeyond, |Self(value), effect, _| effect.with(crate::ThinBeyond(*value)));

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct MaxInstances(u32);

file_setting!(MaxInstances, |Self(value), effect, _| effect.with(crate::MaxInstances(*value)));
