//! The settings of a file for how particles move.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    macros::{file_setting, plain_settings},
    values::{ParamValue, VaryingValue},
};
use crate::{
    forces::{for_each_force, force_type::FromFile},
    setting::file::{Maybe, Path, Vector},
};

plain_settings!(SpeedLimit(f32), Layers(u32));

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Gravity(Vector);
file_setting!(Gravity, |Self(vector), effect, _| effect.with(crate::Gravity(vector.get())));

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Drag(VaryingValue);
file_setting!(Drag, |Self(numbers), effect, _| effect.with(crate::Drag(numbers.0.clone())));

/// A variant for each force, which holds the file form that the force declares.
macro_rules! file_forces {
    ($($module:ident::$force:ident,)*) => {
        #[derive(Deserialize)]
        pub(super) enum Force {
            $($force(<crate::forces::settings::$force as FromFile>::File),)*
        }
        file_setting!(Force, |this, effect, paths| match this {
            $(Self::$force(file) => effect.with(crate::forces::settings::$force::from_file(file, paths)),)*
        });
    };
}
for_each_force!(file_forces);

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
file_setting!(Collision, |this, effect, _| {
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
file_setting!(Octree, |Self(is_on), effect, _| effect
    .when(*is_on, |effect| effect.with(crate::Octree::default())));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MutualGravity {
    constant: Option<f32>,
    theta: Option<f32>,
    softening: Option<f32>,
}
file_setting!(MutualGravity, |this, effect, _| {
    effect.with(
        crate::MutualGravity::new(this.constant.unwrap_or(1.0))
            .maybe(this.theta, crate::MutualGravity::theta)
            .maybe(this.softening, crate::MutualGravity::softening),
    )
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Behaviour {
    shader: Path,
    #[serde(default)]
    params: BTreeMap<String, ParamValue>,
    neighbours_within: Option<f32>,
}
file_setting!(Behaviour, |this, effect, paths| {
    let params = this.params.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect();
    effect.with(crate::Behaviour {
        shader: paths.load(&this.shader),
        params,
        radius: this.neighbours_within,
    })
});
