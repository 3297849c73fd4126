//! Borrows the bindings of Bevy's lights, shadows and fog.

use std::sync::Arc;

use bevy::{
    ecs::system::SystemParam,
    mesh::{MeshVertexBufferLayout, MeshVertexBufferLayoutRef},
    pbr::{MeshPipeline, MeshPipelineKey, MeshViewBindGroup, ViewKeyCache},
    prelude::*,
    render::{
        render_phase::TrackedRenderPass, render_resource::SpecializedMeshPipeline,
        view::RetainedViewEntity,
    },
    shader::ShaderDefVal,
};

use super::pipeline::ViewBindings;

#[derive(SystemParam)]
pub(super) struct Lights<'w> {
    keys: Option<Res<'w, ViewKeyCache>>,
    meshes: Option<Res<'w, MeshPipeline>>,
}

impl Lights<'_> {
    /// The key of a 3D view, and whether that has fog.
    pub fn key_of(&self, view: &RetainedViewEntity) -> Option<(u64, bool)> {
        let key = self.keys.as_ref()?.get(view)?;
        Some((key.bits(), key.contains(MeshPipelineKey::DISTANCE_FOG)))
    }

    /// Bevy's shader defs follow from many things, so they are taken from a pipeline of its own.
    pub fn bindings(&self, key: u64) -> Option<ViewBindings> {
        let key =
            MeshPipelineKey::from_bits_retain(key) | MeshPipelineKey::BLEND_PREMULTIPLIED_ALPHA;
        let no_mesh =
            MeshVertexBufferLayoutRef(Arc::new(MeshVertexBufferLayout::new(Vec::new(), default())));
        let mut pipeline = self.meshes.as_ref()?.specialize(key, &no_mesh).ok()?;
        pipeline.layout.truncate(2);
        pipeline.vertex.shader_defs.push(ShaderDefVal::UInt("MATERIAL_BIND_GROUP".into(), 3));
        Some(ViewBindings { layouts: pipeline.layout, defs: pipeline.vertex.shader_defs })
    }
}

/// What gives a camera fog.
pub(super) type CameraFog = DistanceFog;

pub(super) type LitView = Option<&'static MeshViewBindGroup>;

pub(super) fn bind<'w>(
    view: Option<&'w MeshViewBindGroup>,
    pass: &mut TrackedRenderPass<'w>,
) -> Option<()> {
    let view = view?;
    pass.set_bind_group(0, &view.main, &view.main_offsets);
    pass.set_bind_group(1, &view.binding_array, &[]);
    Some(())
}
