//! The settings of a file for how particles are turned, stretched, trailed and lit.

use bevy::math::Vec2;

use super::{Span, Varying, VaryingColor};
use crate::{
    ParticleLight,
    setting::file::{Maybe, Path, Paths, SaveError, forms, unless},
};

forms! {
    /// The form of [`Spin`](crate::Spin) in a file.
    Spin {
        optional:
        /// The starting angle, in degrees.
        angle: Option<Span<f64>>,
        /// The degrees in each second.
        speed: Option<Span<f64>>,
    }

    /// The form of [`SpinByAxis`](crate::SpinByAxis) in a file.
    SpinByAxis {
        optional:
        /// The turn about X.
        x: Option<Spin>,
        /// The turn about Y.
        y: Option<Spin>,
        /// The turn about Z.
        z: Option<Spin>,
    }

    /// The form of [`SizeByAxis`](crate::SizeByAxis) in a file.
    SizeByAxis {
        optional:
        /// The factor along X: 1 by default.
        x: Option<Varying>,
        /// The factor along Y: 1 by default.
        y: Option<Varying>,
        /// The factor along Z: 1 by default.
        z: Option<Varying>,
    }

    /// The form of [`Flip`](crate::Flip) in a file.
    Flip {
        optional:
        /// The share of particles that are mirrored from left to right.
        x: Option<f32>,
        /// The share that are mirrored from top to bottom.
        y: Option<f32>,
    }

    /// The form of [`NearFade`](crate::NearFade) in a file.
    NearFade {
        /// Nothing is drawn nearer than this to the camera.
        gone: f32 = 0.5,
        /// From this distance on, particles are drawn in full.
        whole: f32 = 2.0,
    }

    /// The form of [`Trail`](crate::Trail) in a file.
    Trail {
        /// The time of the path that it shows.
        seconds: f32 = 0.5,
        optional:
        /// Its straight parts: 16 by default.
        segments: Option<u32>,
        /// It multiplies the particle's size. By default the trail tapers.
        width: Option<Varying>,
        /// It multiplies the particle's colour. By default the trail fades.
        tint: Option<VaryingColor>,
        /// An image that is stretched along it.
        texture: Option<Path>,
        /// It is a tube with this many sides.
        tube: Option<u32>,
    }

    /// The form of [`Lit`](crate::Lit) in a file.
    Lit {
        optional:
        /// The share of light that passes through: 0.5 by default.
        translucency: Option<f32>,
        /// From 0 for a sharp gloss to 1, the default, for none.
        roughness: Option<f32>,
        /// From 0, the default, to 1 for a metal.
        metallic: Option<f32>,
    }

    /// The form of [`ParticleLight`] in a file.
    Light {
        /// The lumens of a white particle.
        intensity: f32 = 1e5,
        /// How far each light reaches.
        range: f32 = 10.0,
        optional:
        /// The radius of each light.
        radius: Option<f32>,
        /// The most lights of the swarm: 8 by default.
        at_most: Option<u32>,
    }
}

impl Spin {
    pub(super) fn build(&self) -> crate::Spin {
        let [angle, speed] =
            [self.angle, self.speed].map(|span| span.unwrap_or_default().to_radians());
        crate::Spin::between(angle.x, angle.y).speed_between(speed.x, speed.y)
    }

    /// It is none if nothing turns.
    pub(super) fn of(spin: crate::Spin) -> Option<Self> {
        let crate::Spin { angle, speed } = unless(spin, crate::Spin::default())?;
        let [angle, speed] =
            [angle, speed].map(|ends| unless(ends, Vec2::ZERO).map(Span::of_radians));
        Some(Self { angle, speed })
    }
}

impl SpinByAxis {
    pub(super) fn build(&self) -> crate::SpinByAxis {
        let axes = [&self.x, &self.y, &self.z];
        crate::SpinByAxis(axes.map(|axis| axis.as_ref().map(Spin::build).unwrap_or_default()))
    }

    pub(super) fn of(crate::SpinByAxis(axes): crate::SpinByAxis) -> Self {
        let [x, y, z] = axes.map(Spin::of);
        Self { x, y, z }
    }
}

impl SizeByAxis {
    pub(super) fn build(&self) -> crate::SizeByAxis {
        let axes = [&self.x, &self.y, &self.z];
        crate::SizeByAxis(axes.map(|axis| axis.as_ref().map_or(1.0.into(), Varying::build)))
    }

    pub(super) fn of(crate::SizeByAxis(axes): &crate::SizeByAxis) -> Self {
        let [x, y, z] = axes.each_ref().map(|axis| unless(Varying::of(axis), Varying::default()));
        Self { x, y, z }
    }
}

impl Flip {
    pub(super) fn build(&self) -> crate::Flip {
        crate::Flip { x: self.x.unwrap_or(0.0), y: self.y.unwrap_or(0.0) }
    }

    pub(super) fn of(crate::Flip { x, y }: crate::Flip) -> Self {
        Self { x: unless(x, 0.0), y: unless(y, 0.0) }
    }
}

impl NearFade {
    pub(super) fn build(&self) -> crate::NearFade {
        crate::NearFade { gone: self.gone, whole: self.whole }
    }

    pub(super) fn of(crate::NearFade { gone, whole }: crate::NearFade) -> Self {
        Self { gone, whole }
    }
}

impl Trail {
    pub(super) fn build(&self, paths: &mut Paths) -> crate::Trail {
        crate::Trail::new(self.seconds)
            .maybe(self.segments, crate::Trail::segments)
            .maybe(self.tube, crate::Trail::tube)
            .maybe(self.width.as_ref().map(Varying::build), crate::Trail::width)
            .maybe(self.tint.as_ref().map(VaryingColor::build), crate::Trail::tint)
            .maybe(self.texture.as_ref().map(|path| paths.texture(path)), crate::Trail::texture)
    }

    pub(super) fn of(trail: &crate::Trail) -> Result<Self, SaveError> {
        let crate::Trail { seconds, segments, ref width, ref tint, ref image, sides } = *trail;
        let usual = crate::Trail::new(seconds);
        Ok(Self {
            seconds,
            segments: unless(segments, usual.segments),
            tube: sides,
            width: unless(width, &usual.width).map(Varying::of),
            tint: unless(tint, &usual.tint).map(VaryingColor::of),
            texture: (image.as_ref())
                .map(|image| Path::of(image.path(), "the texture of the trail"))
                .transpose()?,
        })
    }
}

impl Lit {
    pub(super) fn build(&self) -> crate::Lit {
        crate::Lit::SMOKE
            .maybe(self.translucency, crate::Lit::translucency)
            .maybe(self.roughness, crate::Lit::roughness)
            .maybe(self.metallic, crate::Lit::metallic)
    }

    pub(super) fn of(crate::Lit { translucency, roughness, metallic }: crate::Lit) -> Self {
        let usual = crate::Lit::SMOKE;
        Self {
            translucency: unless(translucency, usual.translucency),
            roughness: unless(roughness, usual.roughness),
            metallic: unless(metallic, usual.metallic),
        }
    }
}

impl Light {
    pub(super) fn build(&self) -> ParticleLight {
        ParticleLight::new(self.intensity, self.range)
            .maybe(self.radius, ParticleLight::radius)
            .maybe(self.at_most, ParticleLight::at_most)
    }

    pub(super) fn of(ParticleLight { intensity, range, radius, most }: ParticleLight) -> Self {
        let usual = ParticleLight::new(intensity, range);
        Self {
            intensity,
            range,
            radius: unless(radius, usual.radius),
            at_most: unless(most, usual.most),
        }
    }
}
