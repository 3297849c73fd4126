//! Forces on entities, and how any force is laid out for `forces.wgsl`.

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use super::bvh::EVERYWHERE;
use crate::{
    effect::{
        check::{SettingError, amount, require, vector},
        collision::Layers,
        force::{Force, ForceKind},
    },
    simulation::{error::SwarmError, loaded::unusable},
};

/// A force on the particles of every effect, placed and turned with this entity.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands) {
///     commands.spawn(ForceField::new(Wind::new(Vec3::X * 3.0)));
///     commands.spawn((ForceField::new(Attractor::new(-40.0)).within(2.0), Transform::from_xyz(0.0, 1.0, 0.0)));
/// }
/// ```
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component)]
#[require(Transform)]
#[non_exhaustive]
pub struct ForceField {
    /// What it does.
    pub force: Force,
    /// How far from the entity it reaches, times the entity's largest scale. It is infinite by default.
    pub range: f32,
    /// Over this distance inside its range, it fades to nothing.
    pub fade: f32,
    /// Effects that share none of these do not feel it.
    pub layers: Layers,
}

impl ForceField {
    /// A field that reaches everywhere.
    pub fn new(force: impl Into<Force>) -> Self {
        Self { force: force.into(), range: f32::INFINITY, fade: 0.0, layers: Layers::DEFAULT }
    }

    /// Sets [`range`](Self::range).
    #[must_use]
    pub fn within(self, range: f32) -> Self {
        Self { range, ..self }
    }

    /// Sets [`fade`](Self::fade).
    #[must_use]
    pub fn fading_over(self, fade: f32) -> Self {
        Self { fade, ..self }
    }

    /// Sets [`layers`](Self::layers).
    #[must_use]
    pub fn on_layers(self, layers: Layers) -> Self {
        Self { layers, ..self }
    }

    pub(super) fn check(&self, pose: Isometry3d, scale: Vec3) -> Result<(), SettingError> {
        self.force.check()?;
        require(self.range >= 0.0, "the range of `ForceField`", self.range, "0 or more")?;
        amount("the fade of `ForceField`", self.fade)?;
        vector("the position of `ForceField`", pose.translation.into())
            .and(vector("the scale of `ForceField`", scale))
    }

    /// Its entries, and a box around all that it reaches.
    pub(super) fn entries(
        &self,
        pose: Isometry3d,
        scale: Vec3,
        image: Option<Vec3>,
    ) -> (Vec<UVec4>, Aabb3d) {
        let stretch = scale.abs().max_element();
        let range = if self.range.is_finite() { (self.range * stretch).min(1e30) } else { 1e30 };
        let mut entries = Vec::from(force_entries(&self.force, pose, scale, image));
        entries.extend([
            bytemuck::cast(pose.translation.extend(range)),
            UVec4::new((self.fade * stretch).to_bits(), self.layers.0, 0, 0),
        ]);
        let bounds = match &self.force.0 {
            _ if range < 1e30 => Aabb3d::new(pose.translation, Vec3::splat(range)),
            ForceKind::VectorField(field) => {
                Aabb3d::new(field.at * scale, (field.size * scale).abs() / 2.0)
                    .transformed_by(pose.translation, pose.rotation)
            }
            _ => EVERYWHERE,
        };
        (entries, bounds)
    }
}

/// A position and the kind, a rotation, a vector and a strength, and four more numbers.
///
/// `image` is what [`FieldImages`] gave for a vector field.
pub(crate) fn force_entries(
    force: &Force,
    pose: Isometry3d,
    scale: Vec3,
    image: Option<Vec3>,
) -> [UVec4; 4] {
    let turned = |vector: Vec3| pose.rotation * vector;
    let (kind, at, vector, strength, numbers) = match &force.0 {
        ForceKind::Gravity(acceleration) => (0, Vec3::ZERO, turned(*acceleration), 0.0, Vec4::ZERO),
        ForceKind::Wind(wind) => {
            (1, Vec3::ZERO, turned(wind.velocity) * wind.grip, wind.grip, Vec4::ZERO)
        }
        ForceKind::CurlNoise(noise) => (
            2,
            Vec3::ZERO,
            Vec3::ZERO,
            noise.strength,
            Vec4::new(noise.size, noise.pace, noise.octaves as f32, 0.0),
        ),
        ForceKind::Vortex(vortex) => {
            (3, vortex.at, turned(vortex.axis), vortex.swirl, Vec4::X * vortex.pull)
        }
        ForceKind::Attractor(attractor) => (
            4,
            attractor.at,
            Vec3::ZERO,
            attractor.strength,
            Vec4::new(attractor.softening, f32::from(attractor.is_inverse_square), 0.0, 0.0),
        ),
        ForceKind::VectorField(field) => {
            let numbers = image.unwrap_or_default().extend(field.grip.unwrap_or(0.0)).wxyz();
            (5, field.at, field.size * scale, field.strength * field.grip.unwrap_or(1.0), numbers)
        }
    };
    let bits = bytemuck::cast::<Vec4, UVec4>;
    [
        bits(pose.transform_point(at * scale).extend(0.0)).with_w(kind),
        bits(pose.rotation.into()),
        bits(vector.extend(strength)),
        bits(numbers),
    ]
}

/// The image of a vector field.
pub(crate) struct FieldImage {
    handle: Handle<Image>,
    is_volume: bool,
    /// 0 for vectors as they are, 1 for `Unorm`, 2 for `Unorm` that loads as sRGB.
    encoding: u8,
    channels: u8,
}

impl FieldImage {
    pub fn new(handle: &Handle<Image>, image: &Image) -> Result<Self, &'static str> {
        let descriptor = &image.texture_descriptor;
        let (format, is_volume) =
            (descriptor.format, descriptor.dimension == wgpu::TextureDimension::D3);
        let is_flat = descriptor.dimension == wgpu::TextureDimension::D2
            && descriptor.size.depth_or_array_layers == 1
            && descriptor.sample_count == 1;
        if !(is_volume || is_flat)
            || !matches!(
                format.sample_type(None, None),
                Some(wgpu::TextureSampleType::Float { .. })
            )
        {
            return Err(
                "it must be a 3D image or one 2D image, in a `Float`, `Unorm` or `Snorm` format",
            );
        }
        let encoding =
            u8::from(format!("{format:?}").contains("Unorm")) + u8::from(format.is_srgb());
        Ok(Self { handle: handle.clone(), is_volume, encoding, channels: format.components() })
    }
}

/// The texture bindings of vector fields: four volumes, then four flat images. The scene fills each
/// kind from the start, and an effect from the end.
#[derive(Clone, Default)]
pub(crate) struct FieldImages(pub(super) [Option<Handle<Image>>; 8]);

impl FieldImages {
    /// Returns the slot, the encoding and the channels, as the shader takes them.
    fn add(&mut self, image: FieldImage, order: [usize; 4]) -> Result<Vec3, SwarmError> {
        let slots = order.map(|slot| slot + if image.is_volume { 0 } else { 4 });
        let slot = slots
            .into_iter()
            .find(|&slot| self.0[slot].as_ref().is_none_or(|known| *known == image.handle));
        let slot = slot.ok_or_else(too_many_images)?;
        self.0[slot] = Some(image.handle);
        Ok(Vec3::new(slot as f32, image.encoding.into(), image.channels.into()))
    }

    pub(super) fn add_from_start(&mut self, image: FieldImage) -> Result<Vec3, SwarmError> {
        self.add(image, [0, 1, 2, 3])
    }

    pub fn add_from_end(&mut self, image: FieldImage) -> Result<Vec3, SwarmError> {
        self.add(image, [3, 2, 1, 0])
    }

    /// Keeps the slots of `other` from being filled.
    pub(super) fn reserve(&mut self, other: &Self) {
        self.0
            .iter_mut()
            .zip(&other.0)
            .filter(|(_, other)| other.is_some())
            .for_each(|(own, _)| *own = Some(Handle::default()));
    }
}

fn too_many_images() -> SwarmError {
    unusable(
        "vector field",
        "force fields and any one effect can have four 3D and four 2D images between them; share images, or merge some",
    )
}
