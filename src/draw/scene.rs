//! Borrows what comes with Bevy's `PbrPlugin`: its lights, shadows, fog and transmissive materials.

use std::sync::Arc;

use bevy::{
    ecs::system::SystemParam,
    mesh::{MeshVertexBufferLayout, MeshVertexBufferLayoutRef},
    pbr::{MeshPipeline, MeshPipelineKey, MeshViewBindGroup, Transmissive3d, ViewKeyCache},
    prelude::*,
    render::{
        render_phase::{TrackedRenderPass, ViewSortedRenderPhases},
        render_resource::SpecializedMeshPipeline,
        view::RetainedViewEntity,
    },
    shader::ShaderDefVal,
};

pub(super) use bevy::pbr::main_transmissive_pass_3d;

use super::pipeline::{SceneKey, ViewBindings};

#[derive(SystemParam)]
pub(super) struct Lights<'w> {
    keys: Option<Res<'w, ViewKeyCache>>,
    meshes: Option<Res<'w, MeshPipeline>>,
    glass: Option<Res<'w, ViewSortedRenderPhases<Transmissive3d>>>,
}

impl Lights<'_> {
    /// Gives `None` unless this is a 3D view in an app with Bevy's lights.
    pub fn key_of(&self, view: &RetainedViewEntity) -> Option<SceneKey> {
        let key = self.keys.as_ref()?.get(view)?;
        Some(SceneKey {
            bits: key.bits(),
            has_fog: key.contains(MeshPipelineKey::DISTANCE_FOG),
            has_layers: key.contains(MeshPipelineKey::OIT_ENABLED),
        })
    }

    /// Whether a view draws a transmissive material in this frame.
    pub fn sees_glass(&self, view: &RetainedViewEntity) -> bool {
        self.glass
            .as_ref()
            .and_then(|phases| phases.get(view))
            .is_some_and(|phase| !phase.items.is_empty())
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

pub(super) type LitView = MeshViewBindGroup;

/// Sets Bevy's two bind groups of a view.
pub(super) fn bind<'w>(view: &'w LitView, pass: &mut TrackedRenderPass<'w>) {
    pass.set_bind_group(0, &view.main, &view.main_offsets);
    pass.set_bind_group(1, &view.binding_array, &[]);
}

/// Draws the transmissive materials of a view, and says whether that has worked.
pub(super) fn draw_glass<'w>(
    world: &'w World,
    view: (Entity, &RetainedViewEntity),
    pass: &mut TrackedRenderPass<'w>,
) -> bool {
    let phase = world.resource::<ViewSortedRenderPhases<Transmissive3d>>().get(view.1);
    phase.is_some_and(|phase| phase.render(pass, world, view.0).is_ok())
}
