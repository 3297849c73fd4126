//! The settings of a file for how particles look. Angles are in degrees.

use bevy::prelude::Dir3;
use serde::Deserialize;

use super::{
    macros::{file_setting, plain_settings},
    values::{Span, VaryingColorValue, VaryingValue},
};
use crate::setting::file::{Direction, Maybe, Path};
use crate::{Billboard, ParticleMesh, ParticleTexture};

plain_settings!(SoftEdges(f32), Fog(bool));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum Body {
    Facing {
        aspect: Option<f32>,
    },
    Stretched {
        seconds: f32,
        aspect: Option<f32>,
    },
    Upright {
        axis: Option<Direction>,
        aspect: Option<f32>,
    },
    Flat {
        normal: Option<Direction>,
        aspect: Option<f32>,
    },
    Mesh {
        mesh: Path,
        #[serde(default)]
        along_velocity: bool,
        #[serde(default)]
        double_sided: bool,
    },
    Invisible,
}
file_setting!(Body, |this, effect, paths| {
    let or_up = |direction: Option<Direction>| direction.map_or(Dir3::Y, |direction| direction.0);
    let (billboard, aspect) = match *this {
        Self::Facing { aspect } => (Billboard::FACING, aspect),
        Self::Stretched { seconds, aspect } => (Billboard::stretched(seconds), aspect),
        Self::Upright { axis, aspect } => (Billboard::upright(or_up(axis)), aspect),
        Self::Flat { normal, aspect } => (Billboard::flat(or_up(normal)), aspect),
        Self::Mesh { ref mesh, along_velocity, double_sided } => {
            return effect.with(
                ParticleMesh::new(paths.load(mesh))
                    .when(along_velocity, ParticleMesh::along_velocity)
                    .when(double_sided, ParticleMesh::double_sided),
            );
        }
        Self::Invisible => return effect.with(crate::Invisible),
    };
    effect.with(billboard.maybe(aspect, Billboard::aspect))
});

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Size(VaryingValue);
file_setting!(Size, |Self(numbers), effect, _| effect.with(crate::Size(numbers.0.clone())));

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Tint(VaryingColorValue);
file_setting!(Tint, |Self(colors), effect, _| effect.with(crate::Tint(colors.0.clone())));

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Spin {
    angle: Span,
    speed: Span,
}
file_setting!(Spin, |Self { angle, speed }, effect, _| {
    let spin = crate::Spin::between(angle.0.to_radians(), angle.1.to_radians());
    effect.with(spin.speed_between(speed.0.to_radians(), speed.1.to_radians()))
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Texture {
    image: Path,
    flipbook: Option<(u32, u32)>,
    frames_per_second: Option<f32>,
    #[serde(default)]
    random_start: bool,
    #[serde(default)]
    blend_frames: bool,
}
file_setting!(Texture, |this, effect, paths| effect.with(
    ParticleTexture::new(paths.texture(&this.image))
        .maybe(this.flipbook, |texture, (columns, rows)| texture.flipbook(columns, rows))
        .maybe(this.frames_per_second, ParticleTexture::frames_per_second)
        .when(this.random_start, ParticleTexture::random_start)
        .when(this.blend_frames, ParticleTexture::blend_frames)
));

#[derive(Deserialize)]
pub(super) enum Blend {
    Additive,
    Alpha,
    Premultiplied,
    Mask(f32),
    Opaque,
}
file_setting!(Blend, |this, effect, _| effect.with(match *this {
    Self::Additive => crate::Blend::Additive,
    Self::Alpha => crate::Blend::Alpha,
    Self::Premultiplied => crate::Blend::Premultiplied,
    Self::Mask(cutoff) => crate::Blend::Mask(cutoff),
    Self::Opaque => crate::Blend::Opaque,
}));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trail {
    seconds: f32,
    segments: Option<u32>,
    width: Option<VaryingValue>,
    tint: Option<VaryingColorValue>,
    texture: Option<Path>,
}
file_setting!(Trail, |this, effect, paths| effect.with(
    crate::Trail::new(this.seconds)
        .maybe(this.segments, crate::Trail::segments)
        .maybe(this.width.as_ref(), |trail, width| trail.width(width.0.clone()))
        .maybe(this.tint.as_ref(), |trail, tint| trail.tint(tint.0.clone()))
        .maybe(this.texture.as_ref(), |trail, path| trail.texture(paths.texture(path)))
));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Lit {
    translucency: Option<f32>,
    roughness: Option<f32>,
}
file_setting!(Lit, |this, effect, _| {
    effect.with(
        crate::Lit::SMOKE
            .maybe(this.translucency, crate::Lit::translucency)
            .maybe(this.roughness, crate::Lit::roughness),
    )
});

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct SortBias(f32);

file_setting!(SortBias, |Self(value), effect, _| effect.with(crate::SortBias(*value)));

#[derive(Deserialize)]
pub(super) enum Alignment {
    Emitter,
    World,
}
file_setting!(Alignment, |this, effect, _| effect.with(match this {
    Self::Emitter => crate::Alignment::Emitter,
    Self::World => crate::Alignment::World,
}));
