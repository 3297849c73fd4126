//! Decodes the images of vector fields while a swarm on the CPU may sample them.

use std::sync::Arc;

use bevy::{platform::collections::HashMap, prelude::*};

use super::{needs::SceneNeeds, state::Scene};
use crate::{
    forces::images::decoded::DecodedField,
    simulation::fault::{SwarmError, warning},
};

/// The vector fields that the CPU samples, by their images. An image that cannot be decoded has `None`.
pub(super) type DecodedFields = HashMap<AssetId<Image>, Option<Arc<DecodedField>>>;

pub(super) fn decode_fields(
    mut commands: Commands,
    mut scene: ResMut<Scene>,
    needs: Res<SceneNeeds>,
    images: Res<Assets<Image>>,
    mut changes: MessageReader<AssetEvent<Image>>,
) {
    let mut old = DecodedFields::clone(&scene.decoded);
    for change in changes.read() {
        if let AssetEvent::Added { id } | AssetEvent::Modified { id } = change {
            old.remove(id);
        }
    }
    let mut decoded = DecodedFields::new();
    for &(entity, ref own) in &needs.cpu_swarms {
        let handles = own.0.iter().chain(&scene.images.0).flatten();
        for id in handles.filter(|handle| handle.is_strong()).map(Handle::id) {
            decoded.entry(id).or_insert_with(|| {
                old.remove(&id).unwrap_or_else(|| {
                    let field = images.get(id).and_then(DecodedField::new).map(Arc::new);
                    if field.is_none() {
                        let cause = "the swarm is on the CPU, which cannot read its image; keep the data in the main world, as plain R, RG or RGBA";
                        commands.queue(warning(entity, SwarmError::Ignored { setting: "`VectorField`", cause }));
                    }
                    field
                })
            });
        }
    }
    scene.decoded = Arc::new(decoded);
}
