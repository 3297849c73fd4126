//! Forces on entities.

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};
use bytemuck::{Pod, Zeroable};

use crate::{
    effect::collision::Layers,
    forces::{
        force::{FORCE, Force, ForceRecord},
        images::ImageBinding,
    },
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    maths::Placement,
    setting::check::{SettingError, amount, require, vector},
    simulation::data::{
        LOCAL,
        bvh::{BVH, EVERYWHERE},
    },
};

pub(crate) static FORCE_FIELD: EmbeddedShader =
    embedded_shader!("force_field.wgsl", LOCAL, BVH, FORCE)
        .generating(|wgsl| wgsl.field_loaders::<FieldRecord>("field", "scene_at"));

/// The range of a field that reaches everywhere.
const ENDLESS: f32 = 1e30;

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
#[type_path = "bevy_motes::simulation::scene::force"]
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

    pub(crate) fn check(&self, placement: Placement) -> Result<(), SettingError> {
        self.force.check()?;
        require(self.range >= 0.0, "the range of `ForceField`", self.range, "0 or more")?;
        amount("the fade of `ForceField`", self.fade)?;
        vector("the position of `ForceField`", placement.pose.translation.into())?;
        vector("the scale of `ForceField`", placement.scale)
    }

    /// Its record, and a box around all that it reaches.
    pub(crate) fn pack(&self, placement: Placement, image: ImageBinding) -> (FieldRecord, Aabb3d) {
        let Isometry3d { translation, rotation } = placement.pose;
        let stretch = placement.largest_scale();
        let range =
            if self.range.is_finite() { (self.range * stretch).min(ENDLESS) } else { ENDLESS };
        let bounds = if range < ENDLESS {
            Aabb3d::new(translation, Vec3::splat(range))
        } else {
            let own = self.force.bounds(placement.scale);
            own.map_or(EVERYWHERE, |own| own.transformed_by(translation, rotation))
        };
        let record = FieldRecord {
            force: self.force.pack(placement, image),
            centre: translation.into(),
            range,
            fade: self.fade * stretch,
            layers: self.layers.0,
        };
        (record, bounds)
    }
}

/// A force field in one step, as a record in the scene's buffer.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct FieldRecord {
    pub force: ForceRecord,
    pub centre: Vec3,
    pub range: f32,
    /// The width of the rim in which the force fades to nothing.
    pub fade: f32,
    pub layers: u32,
}
