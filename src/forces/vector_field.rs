//! Accelerations from an image.

use bevy::{math::bounding::Aabb3d, prelude::*};
use bytemuck::{Pod, Zeroable};

use super::{
    force_type::{FORCE_SAMPLE, ForceSample, ForceType, FromFile},
    images::{FIELD_IMAGES, ImageBinding},
};
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    maths::{MATHS, Placement, rotate, unrotate},
    setting::{
        check::{SettingError, amount, positive, signed, vector},
        file::{Maybe, Path, Paths, SaveError, Vector, unless},
    },
};

static SHADER: EmbeddedShader =
    embedded_shader!("vector_field.wgsl", FORCE_SAMPLE, MATHS, FIELD_IMAGES);

/// Accelerations from the red, green and blue of a 3D or 2D image that fills a box.
///
/// Its first texel is at the minimum corner, but a 2D image has its top row at +Y, and is the same
/// at any Z. In a `Unorm` format 0 stands for -1 and the middle for 0. A kernel may write it. One
/// swarm can feel up to four 3D and four 2D images.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn river(flow: Handle<Image>) -> ForceField {
///     ForceField::new(VectorField::new(flow, Vec3::new(40.0, 2.0, 10.0)).grip(2.0))
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::force"]
pub struct VectorField {
    image: Handle<Image>,
    size: Vec3,
    strength: f32,
    grip: Option<f32>,
    at: Vec3,
}

impl VectorField {
    /// A box with sides of these lengths. Outside it there is no force.
    pub const fn new(image: Handle<Image>, size: Vec3) -> Self {
        Self { image, size, strength: 1.0, grip: None, at: Vec3::ZERO }
    }

    /// Multiplies the vectors.
    #[must_use]
    pub fn strength(mut self, strength: f32) -> Self {
        self.strength = strength;
        self
    }

    /// Takes the vectors as velocities of the air, as for a [`Wind`](crate::Wind) with this grip.
    #[must_use]
    pub fn grip(mut self, grip: f32) -> Self {
        self.grip = Some(grip);
        self
    }

    /// Moves its middle away from the emitter or the entity.
    #[must_use]
    pub fn at(mut self, offset: Vec3) -> Self {
        self.at = offset;
        self
    }
}

pub(crate) mod file {
    use crate::setting::file::{Path, Vector, forms};

    forms! {
        /// The form of [`VectorField`](crate::VectorField) in a file.
        VectorField {
            /// The 2D or 3D image of the vectors.
            image: Path = Path::default(),
            /// The sides of the box that it fills.
            size: Vector = Vector(1.0, 1.0, 1.0),
            optional:
            /// It multiplies the vectors.
            strength: Option<f32>,
            /// With this, the vectors are velocities of the air.
            grip: Option<f32>,
            /// Its offset from the emitter.
            at: Option<Vector>,
        }
    }
}

impl FromFile for VectorField {
    type File = file::VectorField;

    fn from_file(file: &Self::File, paths: &mut Paths) -> Self {
        Self::new(paths.load(&file.image), file.size.get())
            .maybe(file.strength, Self::strength)
            .maybe(file.grip, Self::grip)
            .maybe(file.at.map(Vector::get), Self::at)
    }

    fn to_file(&self) -> Result<Self::File, SaveError> {
        let Self { ref image, size, strength, grip, at } = *self;
        Ok(file::VectorField {
            image: Path::of(image.path(), "the image of the vector field")?,
            size: size.into(),
            strength: unless(strength, 1.0),
            grip,
            at: Vector::unless_zero(at),
        })
    }
}

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct VectorFieldParams {
    rotation: Quat,
    size: Vec3,
    strength: f32,
    image: ImageBinding,
    drag: f32,
}

impl ForceType for VectorField {
    type Params = VectorFieldParams;
    const SHADER: &EmbeddedShader = &SHADER;
    const POSITION: Option<fn(&Self) -> Vec3> = Some(|field| field.at);

    fn check(&self) -> Result<(), SettingError> {
        let sides = self.size.to_array();
        sides.into_iter().try_for_each(|side| positive("a side of `VectorField`", side))?;
        signed("the strength of `VectorField`", self.strength)?;
        amount("the grip of `VectorField`", self.grip.unwrap_or(0.0))?;
        vector("the place of `VectorField`", self.at)
    }

    fn typical_acceleration(&self) -> f32 {
        self.strength.abs() * self.grip.unwrap_or(1.0)
    }

    fn image(&self) -> Option<&Handle<Image>> {
        Some(&self.image)
    }

    fn bounds(&self, scale: Vec3) -> Option<Aabb3d> {
        Some(Aabb3d::new(self.at * scale, (self.size * scale).abs() / 2.0))
    }

    fn pack(&self, placement: Placement, image: ImageBinding) -> VectorFieldParams {
        VectorFieldParams {
            rotation: placement.pose.rotation,
            size: self.size * placement.scale,
            strength: self.strength * self.grip.unwrap_or(1.0),
            image,
            drag: self.grip.unwrap_or(0.0),
        }
    }

    fn evaluate(field: &VectorFieldParams, particle: &ForceSample) -> Vec4 {
        let uvw = unrotate(field.rotation, particle.offset) / field.size + 0.5;
        let found = particle.images[field.image.slot as usize].and_then(|image| image.sample(uvw));
        found.map_or(Vec4::ZERO, |found| {
            (rotate(field.rotation, found) * field.strength).extend(field.drag)
        })
    }

    #[cfg(feature = "debug_overlay")]
    fn draw(&self, gizmo: &mut super::force_type::ForceGizmo<impl GizmoConfigGroup>) {
        let own = Transform::from_translation(self.at).with_scale(self.size);
        gizmo.lines.cube(gizmo.transform * own, gizmo.color);
    }
}
