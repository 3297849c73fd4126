//! The settings of a file for how particles are born. Angles are in degrees.

use bevy::prelude::Dir3;
use serde::Deserialize;

use super::{
    macros::{file_setting, plain_settings},
    values::Span,
};
use crate::setting::file::{Direction, Maybe, Path, Vector};

plain_settings!(Seed(u32), Rate(f32), RateOverDistance(f32), Prewarm(f32), Mass(f32));

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Capacity(u32);
file_setting!(Capacity, |Self(capacity), effect, _| crate::Effect {
    capacity: *capacity,
    ..effect
});

#[derive(Deserialize)]
pub(super) enum WhenFull {
    Drop,
    Recycle,
}
file_setting!(WhenFull, |this, effect, _| effect.with(match this {
    Self::Drop => crate::WhenFull::Drop,
    Self::Recycle => crate::WhenFull::Recycle,
}));

#[derive(Deserialize)]
pub(super) enum Space {
    World,
    Local,
}
file_setting!(Space, |this, effect, _| effect.with(match this {
    Self::World => crate::Space::World,
    Self::Local => crate::Space::Local,
}));

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Planar(bool);
file_setting!(Planar, |Self(is_on), effect, _| effect
    .when(*is_on, |effect| effect.with(crate::Planar)));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pulse {
    count: u32,
    at: Option<f32>,
    times: Option<u32>,
    interval: Option<f32>,
}
file_setting!(Pulse, |this, effect, _| {
    let pulse = crate::Pulse::of(this.count).maybe(this.at, crate::Pulse::at);
    effect.with(pulse.repeated(this.times.unwrap_or(1), this.interval.unwrap_or(1.0)))
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cycle {
    seconds: Option<f32>,
    #[serde(default)]
    looping: bool,
    rest: Option<f32>,
    delay: Option<f32>,
}
file_setting!(Cycle, |this, effect, _| {
    let cycle = if this.looping { crate::Cycle::looping } else { crate::Cycle::once }(
        this.seconds.unwrap_or(f32::INFINITY),
    );
    effect.with(
        cycle.maybe(this.rest, crate::Cycle::resting).maybe(this.delay, crate::Cycle::delayed),
    )
});

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Lifetime(Span);
file_setting!(Lifetime, |Self(span), effect, _| effect
    .with(crate::Lifetime::between(span.0, span.1)));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum Shape {
    Point,
    Sphere {
        radius: f32,
        #[serde(default)]
        surface: bool,
    },
    Box {
        size: Vector,
        #[serde(default)]
        surface: bool,
    },
    Circle {
        radius: f32,
        #[serde(default)]
        surface: bool,
    },
    Cone {
        radius: f32,
        height: f32,
        #[serde(default)]
        surface: bool,
    },
    Mesh(Path),
    Points(Path),
}
file_setting!(Shape, |this, effect, paths| {
    let (shape, surface) = match *this {
        Self::Point => (crate::Shape::POINT, false),
        Self::Sphere { radius, surface } => (crate::Shape::sphere(radius), surface),
        Self::Box { size, surface } => (crate::Shape::cuboid(size.get()), surface),
        Self::Circle { radius, surface } => (crate::Shape::circle(radius), surface),
        Self::Cone { radius, height, surface } => (crate::Shape::cone(radius, height), surface),
        Self::Mesh(ref path) => (crate::Shape::mesh(paths.load(path)), false),
        Self::Points(ref path) => (crate::Shape::points(paths.load(path)), false),
    };
    effect.with(shape.when(surface, crate::Shape::surface))
});

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename = "Launch")]
struct LaunchFields {
    direction: Option<Direction>,
    outward: bool,
    speed: Span,
    spread: f32,
    inherit: f32,
}

#[derive(Deserialize)]
#[serde(try_from = "LaunchFields")]
pub(super) struct Launch(crate::Launch);
file_setting!(Launch, |Self(launch), effect, _| effect.with(*launch));

impl TryFrom<LaunchFields> for Launch {
    type Error = &'static str;

    fn try_from(
        LaunchFields { direction, outward, speed, spread, inherit }: LaunchFields,
    ) -> Result<Self, Self::Error> {
        let launch = match (direction, outward) {
            (Some(_), true) => return Err("give only one of `direction` and `outward`"),
            (None, true) => crate::Launch::outward(speed.0..=speed.1),
            (direction, false) => crate::Launch::along(
                direction.map_or(Dir3::Y, |direction| direction.0),
                speed.0..=speed.1,
            ),
        };
        Ok(Self(launch.spread(spread.to_radians()).inherit(inherit)))
    }
}

#[derive(Deserialize)]
enum Occasion {
    Birth,
    Death,
    Collision,
    Every(f32),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SubEmitter {
    on: Occasion,
    effect: Path,
    count: Option<u32>,
    chance: Option<f32>,
    #[serde(default)]
    inherit_tint: bool,
}
file_setting!(SubEmitter, |this, effect, paths| {
    use crate::SubEmitter as Sub;
    let child = paths.load(&this.effect);
    let count = this.count.unwrap_or(1);
    let sub = match this.on {
        Occasion::Birth => Sub::on_birth(child, count),
        Occasion::Death => Sub::on_death(child, count),
        Occasion::Collision => Sub::on_collision(child, count),
        Occasion::Every(seconds) => Sub::every(seconds, child, count),
    };
    effect.with(sub.maybe(this.chance, Sub::chance).when(this.inherit_tint, Sub::inherit_tint))
});
