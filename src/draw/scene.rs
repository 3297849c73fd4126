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

use super::pipeline::{SceneKey, ViewBindings};

#[derive(SystemParam)]
pub(super) struct Lights<'w> {
    keys: Option<Res<'w, ViewKeyCache>>,
    meshes: Option<Res<'w, MeshPipeline>>,
}

impl Lights<'_> {
    /// Gives `None` unless this is a 3D view in an app with Bevy's lights.
    pub fn key_of(&self, view: &RetainedViewEntity) -> Option<SceneKey> {
        let key = self.keys.as_ref()?.get(view)?;
        Some(SceneKey { bits: key.bits(), has_fog: key.contains(MeshPipelineKey::DISTANCE_FOG) })
    }

    /// The layouts and shader defs of a view with this key. Bevy's defs follow from many things, so they are taken
    /// from a mesh pipeline that Bevy specialises for that key.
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

/// The component that gives a camera fog.
pub(super) type CameraFog = DistanceFog;

pub(super) type LitView = Option<&'static MeshViewBindGroup>;

/// Sets Bevy's two bind groups of a view, if it has them.
pub(super) fn bind<'w>(
    view: Option<&'w MeshViewBindGroup>,
    pass: &mut TrackedRenderPass<'w>,
) -> Option<()> {
    let view = view?;
    pass.set_bind_group(0, &view.main, &view.main_offsets);
    pass.set_bind_group(1, &view.binding_array, &[]);
    Some(())
}
