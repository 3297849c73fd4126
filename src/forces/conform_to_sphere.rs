//! A pull onto the surface of a sphere.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{
    force_type::{FORCE_SAMPLE, ForceSample, ForceType, FromFile},
    images::ImageBinding,
};
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    maths::{MATHS, Placement, SCATTER_STREAM, hash_random, in_cone, unit_or},
    setting::{
        check::{SettingError, amount, positive, vector},
        file::{Maybe, Paths, SaveError, Vector, unless},
    },
};

static SHADER: EmbeddedShader = embedded_shader!("conform_to_sphere.wgsl", FORCE_SAMPLE, MATHS);

/// Draws particles onto the surface of a sphere, from inside and outside, and lets them slide along it.
///
/// It is a critically damped spring, so a particle that starts at rest settles without overshooting. In a
/// [`Planar`](crate::Planar) effect the sphere is a circle. Particles at the very centre leave in all directions.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let shield = Effect::new(5_000)
///     .with(Rate(1_000.0))
///     .with(Shape::sphere(0.5))
///     .with(ConformToSphere::new(2.0))
///     .with(CurlNoise::new(3.0, 1.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct ConformToSphere {
    radius: f32,
    grip: f32,
    at: Vec3,
}

impl ConformToSphere {
    /// A sphere with a grip of 10. In a [`ForceField`](crate::ForceField), its radius takes the entity's largest scale.
    pub const fn new(radius: f32) -> Self {
        Self { radius, grip: 10.0, at: Vec3::ZERO }
    }

    /// With a grip of `k`, a particle at rest covers 99% of its way to the surface in `6.6 / k` seconds,
    /// and another force of `a` holds it about `a / k²` from there.
    ///
    /// A grip of more than half the substeps in a second acts as that, which is 30 by default. Add
    /// [`Substeps`](crate::Substeps) for a stiffer one.
    #[must_use]
    pub const fn grip(mut self, grip: f32) -> Self {
        self.grip = grip;
        self
    }

    /// Moves its centre away from the emitter or the entity.
    #[must_use]
    pub const fn at(mut self, offset: Vec3) -> Self {
        self.at = offset;
        self
    }
}

pub(crate) mod file {
    use crate::setting::file::{Vector, forms};

    forms! {
        /// The form of [`ConformToSphere`](crate::ConformToSphere) in a file.
        ConformToSphere {
            /// The radius of the sphere.
            radius: f32 = 1.0,
            optional:
            /// How quickly particles reach its surface: 10 by default.
            grip: Option<f32>,
            /// Its offset from the emitter.
            at: Option<Vector>,
        }
    }
}

impl FromFile for ConformToSphere {
    type File = file::ConformToSphere;

    fn from_file(file: &Self::File, _: &mut Paths) -> Self {
        Self::new(file.radius)
            .maybe(file.grip, Self::grip)
            .maybe(file.at.map(Vector::get), Self::at)
    }

    fn to_file(&self) -> Result<Self::File, SaveError> {
        let Self { radius, grip, at } = *self;
        Ok(file::ConformToSphere {
            radius,
            grip: unless(grip, Self::new(radius).grip),
            at: Vector::unless_zero(at),
        })
    }
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct ConformToSphereParams {
    radius: f32,
    grip: f32,
}

impl ForceType for ConformToSphere {
    type Params = ConformToSphereParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const POSITION: Option<fn(&Self) -> Vec3> = Some(|sphere| sphere.at);

    fn check(&self) -> Result<(), SettingError> {
        amount("the radius of `ConformToSphere`", self.radius)?;
        positive("the grip of `ConformToSphere`", self.grip)?;
        vector("the place of `ConformToSphere`", self.at)
    }

    /// For a particle at its emitter. No grip takes one to the surface in less than a few steps.
    fn typical_acceleration(&self) -> f32 {
        self.grip.min(120.0).powi(2) * (self.radius + self.at.length())
    }

    fn pack(&self, placement: Placement, _: ImageBinding) -> ConformToSphereParams {
        ConformToSphereParams { radius: self.radius * placement.largest_scale(), grip: self.grip }
    }

    fn evaluate(sphere: &ConformToSphereParams, particle: &ForceSample) -> Vec4 {
        let ForceSample { offset, velocity, dt, .. } = *particle;
        let mut outward = unit_or(offset, Vec3::ZERO);
        if outward == Vec3::ZERO {
            let random =
                |index| hash_random(particle.seed, particle.serial, SCATTER_STREAM + index);
            let height = if particle.is_planar { 0.5 } else { random(0) };
            outward = in_cone(Vec3::Z, 2.0, Vec2::new(height, random(1)));
        }
        let start = offset - 0.5 * dt * velocity;
        let outward_at_start = unit_or(start, outward);
        let height = start.length() - sphere.radius;
        let rise = velocity.dot(outward_at_start);
        let sliding = velocity - rise * outward_at_start;

        // The limit leaves a margin, in which two spheres that overlap are stable too.
        let grip = sphere.grip.min(0.5 / dt.max(particle.substep));
        // These gains make each move shrink the height by `exp(-grip * dt)`, as a double root.
        let z = grip * dt;
        let rate =
            if z < 0.02 { grip * (1.0 - z * (0.5 - z / 6.0)) } else { (1.0 - (-z).exp()) / dt };
        let spring = rate * (rate * height + (2.0 - 0.5 * rate * dt) * rise);

        // Without this, a particle that slides would ride above the surface.
        let distance = offset.length().max(sphere.radius).max(1e-18);
        let centripetal = sliding.length_squared() / distance;
        // Without this, one that falls inward would keep its angular momentum, and spin ever faster.
        let fall = (0.5 * dt * spring - rise).max(0.0);
        let braking =
            (fall / distance).min(1.0 / dt) * (velocity - velocity.dot(outward) * outward);
        (-(spring + centripetal) * outward - braking).extend(0.0)
    }

    #[cfg(feature = "debug_overlay")]
    fn draw(&self, gizmo: &mut super::force_type::ForceGizmo<impl GizmoConfigGroup>) {
        let radius = self.radius * gizmo.placement.largest_scale();
        gizmo.lines.sphere(gizmo.placement.point(self.at), radius, gizmo.color);
    }
}
