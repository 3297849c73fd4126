//! The list of all settings, and how each is put into an effect.

use bevy::prelude::Name;

use super::{
    Effect,
    behaviour::Behaviour,
    collision::{Collision, Layers, Radius},
    cost::{HalfPrecision, MaxInstances, Sleep, ThinBeyond, TimeBudget},
    emission::{Launch, Lifetime, Mass, Planar, Seed, Space, WhenFull},
    hit_particles::HitParticles,
    interaction::{Flocking, Fluid, MutualCollision, Substeps},
    layer::EffectLayer,
    look::*,
    motion::{Drag, MutualGravity, Octree, SpeedLimit},
    parameter::{Drive, Parameter},
    report::{ReportBirths, ReportDeaths},
    shape::Shape,
    sub_emitter::SubEmitter,
    timing::{Cycle, Prewarm, Pulse, RandomRate, Rate, RateOverDistance},
    varying::{Varying, VaryingColor},
};
use crate::{
    backend::Backend,
    forces::{for_each_force, force::Force, gravity::Gravity},
};

/// One part of an [`Effect`]. The list of implementors is the list of what an effect can do.
pub trait Setting: sealed::Apply {}

mod sealed {
    pub trait Apply {
        /// With `replace`, a setting that would add up with others of its kind takes their place.
        fn apply(self, effect: &mut super::Effect, replace: bool);
    }
}

/// Implements [`Setting`] for each type, with an expression that applies it.
macro_rules! settings {
    ($($(<$generic:ident: $bound:path>)? for $setting:ty => |$this:ident, $effect:ident, $replace:tt| $apply:expr;)*) => {$(
        impl$(<$generic: $bound>)? Setting for $setting {}
        impl$(<$generic: $bound>)? sealed::Apply for $setting {
            fn apply(self, $effect: &mut Effect, $replace: bool) {
                let $this = self;
                $apply
            }
        }
    )*};
}

/// Implements [`Setting`] for the types that are simply stored in one field of the effect.
macro_rules! fields {
    ($($setting:ty => $($field:ident).+),* $(,)?) => {
        settings! { $(for $setting => |setting, effect, _| effect.$($field).+ = setting.into();)* }
    };
}

fields! {
    WhenFull => when_full, Seed => seed, Space => space, Planar => planar,
    RateOverDistance => rate_over_distance, Cycle => cycle, Prewarm => prewarm, Lifetime => lifetime,
    Shape => shape, Launch => launch, Mass => mass, Gravity => gravity, SpeedLimit => speed_limit,
    Layers => layers, Collision => collision, Radius => radius, HitParticles => hit_particles, Octree => octree, MutualGravity => mutual_gravity,
    Behaviour => behaviour, Spin => look.spin, ParticleTexture => look.texture, Blend => look.blend,
    Trail => look.trail, SoftEdges => look.soft_edges, Lit => look.lit, Fog => look.fog,
    MutualCollision => mutual_collision, Flocking => flocking, Fluid => fluid, Substeps => substeps,
    ReportBirths => report_births, ReportDeaths => report_deaths,
    Backend => backend, HalfPrecision => half_precision, TimeBudget => time_budget, Sleep => sleep,
    ThinBeyond => thin_beyond,
    MaxInstances => max_instances,
    Name => name,
    SortBias => look.sort_bias,
    Alignment => look.alignment,
    SizeByAxis => look.size_by_axis, SpinByAxis => look.spin_by_axis, Pivot => look.pivot, Flip => look.flip,
    SizeInPixels => look.size_in_pixels, PixelSnap => look.pixel_snap, NearFade => look.near_fade,
    NormalMap => look.normal_map, Emissive => look.emissive, ParticleMaterial => look.material,
    CastShadows => look.cast_shadows, ParticleLight => look.light,
}

settings! {
<V: Into<Varying>> for Drag<V> => |drag, effect, _| effect.drag = drag.0.into();
<V: Into<Varying>> for Size<V> => |size, effect, _| effect.look.size = size.0.into();
<V: Into<VaryingColor>> for Tint<V> => |tint, effect, _| effect.look.tint = tint.0.into();
for Billboard => |billboard, effect, _| effect.look.body = DrawnBody::Billboard(billboard);
for ParticleMesh => |mesh, effect, _| effect.look.body = DrawnBody::Mesh(mesh);
for Ribbon => |ribbon, effect, _| effect.look.body = DrawnBody::Ribbon(ribbon);
for Beam => |beam, effect, _| effect.look.body = DrawnBody::Beam(beam);
for LiquidSurface => |liquid, effect, _| effect.look.body = DrawnBody::Liquid(liquid);
for Rate => |rate, effect, _| (effect.rate, effect.least_rate) = (rate, None);
for RandomRate => |rate, effect, _| (effect.rate, effect.least_rate) = (Rate(rate.most), Some(rate.least).filter(|&least| least != rate.most));
for EffectLayer => |layer, effect, replace| add(&mut effect.effect_layers, layer, |_| replace);
for Parameter => |parameter, effect, _| effect.declare(parameter);
for Drive => |drive, effect, _| effect.drive(drive);
for Invisible => |_invisible, effect, _| effect.look.body = DrawnBody::Invisible;
for Pulse => |pulse, effect, replace| add(&mut effect.pulses, pulse, |_| replace);
for SubEmitter => |sub, effect, replace| add(&mut effect.sub_emitters, sub, |_| replace);
}

fn add<T>(list: &mut Vec<T>, item: T, is_replaced: impl Fn(&T) -> bool) {
    list.retain(|old| !is_replaced(old));
    list.push(item);
}

/// Implements [`Setting`] for every force.
macro_rules! forces {
    ($($module:ident::$force:ident,)*) => {
        settings! { $(for crate::forces::settings::$force => |force, effect, replace| add_force(effect, force.into(), replace);)* }
    };
}
for_each_force!(forces);

fn add_force(effect: &mut Effect, force: Force, replace: bool) {
    add(&mut effect.forces, force.clone(), |old| replace && old.is_same_kind(&force));
}
