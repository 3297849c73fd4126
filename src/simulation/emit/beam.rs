//! Where an emitter's beams end.

use bevy::prelude::*;

/// Put it beside an [`Emitter`](crate::Emitter) of an effect with a [`Beam`](crate::Beam). All its beams end there,
/// those already alive too.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component)]
#[non_exhaustive]
pub enum BeamTarget {
    /// Wherever this entity is. Once it is gone, they end where it was last.
    Entity(#[entities] Entity),
    /// At this point of the world.
    Point(Vec3),
}

impl BeamTarget {
    /// Gives `None` if that is not known, or not finite.
    pub(crate) fn position(self, transforms: &Query<&GlobalTransform>) -> Option<Vec3> {
        let position = match self {
            Self::Entity(entity) => transforms.get(entity).ok()?.translation(),
            Self::Point(point) => point,
        };
        position.is_finite().then_some(position)
    }
}
