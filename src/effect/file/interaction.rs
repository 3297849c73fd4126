//! The settings of a file for how particles feel each other, and what they tell the game.

use serde::Deserialize;

use super::macros::{file_setting, plain_settings};
use crate::setting::file::Maybe;

plain_settings!(Substeps(u32));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MutualCollision {
    radius: f32,
    restitution: Option<f32>,
    friction: Option<f32>,
}
file_setting!(MutualCollision, |this, effect, _| {
    use crate::MutualCollision as Balls;
    effect.with(
        Balls::new(this.radius)
            .maybe(this.restitution, Balls::restitution)
            .maybe(this.friction, Balls::friction),
    )
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Flocking {
    radius: f32,
    speed: f32,
    separation: Option<f32>,
    alignment: Option<f32>,
    cohesion: Option<f32>,
    seek: Option<f32>,
    avoid: Option<f32>,
}
file_setting!(Flocking, |this, effect, _| {
    use crate::Flocking as Flock;
    let flock = Flock::new(this.radius, this.speed)
        .maybe(this.separation, Flock::separation)
        .maybe(this.alignment, Flock::alignment);
    effect.with(
        flock
            .maybe(this.cohesion, Flock::cohesion)
            .maybe(this.seek, Flock::seek)
            .maybe(this.avoid, Flock::avoid),
    )
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fluid {
    spacing: f32,
    viscosity: Option<f32>,
}
file_setting!(Fluid, |this, effect, _| effect
    .with(crate::Fluid::new(this.spacing).maybe(this.viscosity, crate::Fluid::viscosity)));

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct ReportBirths(bool);
file_setting!(ReportBirths, |Self(is_on), effect, _| effect
    .when(*is_on, |effect| effect.with(crate::ReportBirths)));

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct ReportDeaths(bool);
file_setting!(ReportDeaths, |Self(is_on), effect, _| effect
    .when(*is_on, |effect| effect.with(crate::ReportDeaths)));
