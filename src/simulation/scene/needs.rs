//! What the swarms ask of the scene, which itself knows nothing of swarms.

use bevy::prelude::*;

use crate::forces::images::FieldImages;

/// The swarms write it in every frame.
#[derive(Resource, Default)]
pub(crate) struct SceneNeeds {
    /// The image slots that effects' own forces have taken, which force fields must leave free.
    pub reserved_images: FieldImages,
    /// Each swarm on the CPU, with the images of its own forces. It samples those of force fields too.
    pub cpu_swarms: Vec<(Entity, FieldImages)>,
    /// Some effect has soft edges, which need the depth of every 3D camera.
    pub has_soft_edges: bool,
    /// Some effect collides with the depth of the camera that has `DepthCollider`.
    pub collides_with_depth: bool,
    /// The layers of the swarms that run with kernels which would miss triangles.
    pub lacking_triangles: u32,
}
