//! What the main world hands to the render world: all that each camera draws.

use std::{ops::Range, sync::Arc};

use bevy::{ecs::entity::EntityHashMap, math::bounding::Aabb3d, prelude::*};

use super::{
    data_texture::BufferSource,
    look::{LookUniform, StorageForm},
    pass::{Geometry, Pass},
    splat::SplatAllocations,
    state::StateUpload,
};

/// Present if the app has Bevy's lights and fog, and this crate was built to use them.
#[derive(Resource)]
pub(super) struct HasLights;

/// What one camera draws with one set of pipelines and bind groups: one swarm, or the swarms of a slab that look alike.
#[derive(Clone)]
pub(super) struct DrawGroup {
    /// The first of its swarms.
    pub swarm: Entity,
    /// That swarm's look. The vertex stage of a merged draw has each swarm's own in [`CameraList::looks`].
    pub look: LookUniform,
    pub passes: Arc<[Pass]>,
    pub form: StorageForm,
    /// An upper bound on that swarm's slots in use.
    pub slots: u32,
    /// The buffers that the vertex stage reads.
    pub sources: Arc<[BufferSource]>,
    /// The [draw order](super::order), if any of its swarms needs one.
    pub order: Option<Arc<BufferSource>>,
    /// Its pieces add light, so they may change places with others that do.
    pub is_additive: bool,
    /// It is solid or a liquid, and must stay out of the depth that it collides with.
    pub is_late: bool,
    /// Whether its look and its size allow splatting. Each view has conditions of its own too.
    pub may_splat: bool,
    /// The buffers to splat into, if it may be splatted in this view.
    pub splat_buffers: Option<SplatAllocations>,
    /// If it is a liquid in a 2D view, the index of the [field](super::liquid::blobs) that it adds to.
    pub field: Option<usize>,
}

impl DrawGroup {
    pub fn set_order(&mut self, order: Option<Arc<BufferSource>>) {
        self.look.is_listed = order.is_some().into();
        self.order = order;
    }

    /// Whether it is drawn over all else, from a copy of the scene's colour.
    pub fn is_over_scene(&self) -> bool {
        self.passes[0].variant.reads_color()
    }

    pub fn is_liquid(&self) -> bool {
        self.passes[0].variant.geometry == Geometry::Drops
    }

    /// Whether its draws find their swarms through a table of chunks.
    pub fn is_merged(&self) -> bool {
        self.passes[0].variant.is_merged
    }
}

/// In 3D, the sort keys of solid pieces, of [late](DrawGroup::is_late) ones, and of liquids.
pub(super) const SOLID_KEY: f32 = f32::NEG_INFINITY;
pub(super) const LATE_SOLID_KEY: f32 = f32::MIN;
pub(super) const LIQUID_KEY: f32 = f32::MIN.next_up();

/// A [`Piece`](super::pieces::Piece) in a camera's list.
#[derive(Clone)]
pub(super) struct ListedPiece {
    /// The sort key that it would have as an item of Bevy's transparent phase.
    pub key: f32,
    /// Its effect's place among layers, the generation of its swarm's particles and the order of its instances, which
    /// settle ties.
    pub order: (u32, u64, u64),
    /// The index of its group, and the entry of its swarm's look.
    pub group: u32,
    pub look: u32,
    pub range: Range<u32>,
    pub bounds: Option<Aabb3d>,
}

/// What one camera draws, or one light into its shadow maps.
#[derive(Default)]
pub(super) struct CameraList {
    /// The image that the camera's opaque depth is copied to, if anything may need that.
    pub depth: Option<AssetId<Image>>,
    /// Whether anything needs that copy in this frame.
    pub copies_depth: bool,
    pub groups: Vec<DrawGroup>,
    /// In the order in which they are drawn, with those [over the scene](DrawGroup::is_over_scene) last.
    pub pieces: Vec<ListedPiece>,
    /// The records of the looks of the swarms in merged groups.
    pub looks: Vec<UVec4>,
    /// In 3D, a box around the drops of each instance of a liquid.
    pub liquid_bounds: Vec<Aabb3d>,
    /// The passes of some swarms that are not in view. Their pipelines are compiled all the same.
    pub unseen: Vec<Arc<[Pass]>>,
}

/// All that the render world is to draw and upload in one frame.
#[derive(Resource, Clone, Default)]
pub(super) struct DrawList {
    /// The list of each camera, by the camera's entity in the main world.
    pub cameras: EntityHashMap<Arc<CameraList>>,
    /// The same for each light that has shadows, and any particles to cast them.
    pub lights: EntityHashMap<Arc<CameraList>>,
    pub state_uploads: Vec<Arc<StateUpload>>,
}
