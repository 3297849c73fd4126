//! The parts of a file for how particles move.

use std::collections::BTreeMap;

use bevy::prelude::Dir3;
use serde::Deserialize;

use super::{
    Path,
    part::{Maybe, part, plain},
    values::{Direction, Lanes, Numbers, Vector},
};
use crate::{Attractor, CurlNoise, VectorField, Vortex, Wind};

plain!(SpeedLimit(f32), Layers(u32));

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Gravity(Vector);
part!(Gravity, |Self(vector), effect, _| effect.with(crate::Gravity(vector.get())));

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Drag(Numbers);
part!(Drag, |Self(numbers), effect, _| effect.with(crate::Drag(numbers.0.clone())));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum Force {
    Wind {
        velocity: Vector,
        grip: Option<f32>,
    },
    CurlNoise {
        strength: f32,
        size: Option<f32>,
        pace: Option<f32>,
        octaves: Option<u32>,
    },
    Vortex {
        swirl: f32,
        axis: Option<Direction>,
        pull: Option<f32>,
        #[serde(default)]
        at: Vector,
    },
    Attractor {
        strength: f32,
        #[serde(default)]
        inverse_square: bool,
        softening: Option<f32>,
        #[serde(default)]
        at: Vector,
    },
    VectorField {
        image: Path,
        size: Vector,
        strength: Option<f32>,
        grip: Option<f32>,
        #[serde(default)]
        at: Vector,
    },
}
part!(Force, |this, effect, paths| match *this {
    Self::Wind { velocity, grip } => effect.with(Wind::new(velocity.get()).maybe(grip, Wind::grip)),
    Self::CurlNoise { strength, size, pace, octaves } => {
        effect.with(
            CurlNoise::new(strength, size.unwrap_or(1.0))
                .maybe(pace, CurlNoise::pace)
                .maybe(octaves, CurlNoise::octaves),
        )
    }
    Self::Vortex { swirl, axis, pull, at } => {
        effect.with(
            Vortex::new(axis.map_or(Dir3::Y, |axis| axis.0), swirl)
                .maybe(pull, Vortex::pull)
                .at(at.get()),
        )
    }
    Self::Attractor { strength, inverse_square, softening, at } => {
        let attractor =
            if inverse_square { Attractor::inverse_square } else { Attractor::new }(strength);
        effect.with(attractor.maybe(softening, Attractor::softening).at(at.get()))
    }
    Self::VectorField { ref image, size, strength, grip, at } => {
        let field = VectorField::new(paths.load(image), size.get()).at(at.get());
        effect.with(field.maybe(strength, VectorField::strength).maybe(grip, VectorField::grip))
    }
});

#[derive(Deserialize)]
enum Response {
    Bounce(f32),
    Stick,
    Die,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Collision {
    response: Option<Response>,
    friction: f32,
    radius: f32,
    depth_thickness: Option<f32>,
}
part!(Collision, |this, effect, _| {
    let collision = match this.response {
        None => crate::Collision::bounce(0.5),
        Some(Response::Bounce(restitution)) => crate::Collision::bounce(restitution),
        Some(Response::Stick) => crate::Collision::stick(),
        Some(Response::Die) => crate::Collision::die(),
    };
    effect.with(
        collision
            .friction(this.friction)
            .radius(this.radius)
            .maybe(this.depth_thickness, crate::Collision::with_depth),
    )
});

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Octree(bool);
part!(Octree, |Self(is_on), effect, _| effect
    .when(*is_on, |effect| effect.with(crate::Octree::default())));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MutualGravity {
    constant: Option<f32>,
    theta: Option<f32>,
    softening: Option<f32>,
}
part!(MutualGravity, |this, effect, _| {
    use crate::MutualGravity as GravityLaw;
    effect.with(
        GravityLaw::new(this.constant.unwrap_or(1.0))
            .maybe(this.theta, GravityLaw::theta)
            .maybe(this.softening, GravityLaw::softening),
    )
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Behaviour {
    shader: Path,
    #[serde(default)]
    params: BTreeMap<String, Lanes>,
    neighbours_within: Option<f32>,
}
part!(Behaviour, |this, effect, paths| {
    let params = this.params.iter().map(|(name, lanes)| (name.clone(), lanes.0.clone())).collect();
    effect.with(crate::Behaviour {
        shader: paths.load(&this.shader),
        params,
        radius: this.neighbours_within,
    })
});
