//! Borrows what comes with Bevy's `PbrPlugin`: its lights, shadows, fog and transmissive materials.

use std::sync::Arc;

use bevy::{
    camera::visibility::RenderLayers,
    ecs::system::SystemParam,
    light::SimulationLightSystems,
    math::bounding::BoundingSphere,
    mesh::{MeshVertexBufferLayout, MeshVertexBufferLayoutRef},
    pbr::{
        LightEntity, MeshPipeline, MeshPipelineKey, MeshViewBindGroup, PbrPlugin, Shadow,
        ShadowBatchSetKey, ShadowBinKey, Transmissive3d, ViewKeyCache, ViewTransmissionTexture,
    },
    prelude::*,
    render::{
        RenderApp,
        render_phase::{
            AddRenderCommand, BinnedRenderPhaseType, DrawFunctions, TrackedRenderPass,
            ViewBinnedRenderPhases, ViewSortedRenderPhases,
        },
        render_resource::{CachedRenderPipelineId, SpecializedMeshPipeline, Texture},
        view::RetainedViewEntity,
    },
    shader::ShaderDefVal,
};

pub(super) use bevy::pbr::main_transmissive_pass_3d;

use super::{
    command::DrawSolids,
    lights::place_lights,
    liquid::behind::MeshesBehind,
    list::HasLights,
    phases::entity_of,
    pipeline::{SceneKey, ViewBindings},
    shadows::ShadowLight,
};
use crate::simulation::schedule::MotesSystems;

/// It does nothing in an app that lacks the `PbrPlugin`.
pub(super) fn borrow_lights(app: &mut App) {
    if app.is_plugin_added::<PbrPlugin>() {
        let lights =
            place_lights.after(MotesSystems::Step).before(SimulationLightSystems::UpdateBounds);
        app.insert_resource(HasLights).add_systems(PostUpdate, lights);
        app.sub_app_mut(RenderApp).add_render_command::<Shadow, DrawSolids<true>>();
    }
}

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

/// The lights of the main world.
#[derive(SystemParam)]
pub(super) struct ShadowLights<'w, 's> {
    lights: Query<
        'w,
        's,
        (
            Entity,
            AnyOf<(&'static DirectionalLight, &'static PointLight, &'static SpotLight)>,
            &'static GlobalTransform,
            &'static InheritedVisibility,
            Option<&'static RenderLayers>,
        ),
    >,
}

impl ShadowLights<'_, '_> {
    /// Those that are shown and have shadows.
    pub fn iter(&self) -> impl Iterator<Item = ShadowLight> {
        self.lights.iter().filter_map(
            |(entity, (sun, point, spot), transform, visibility, layers)| {
                let near = point
                    .map(|own| (own.shadow_maps_enabled, own.range))
                    .or(spot.map(|own| (own.shadow_maps_enabled, own.range)));
                let has_shadows = sun.is_some_and(|own| own.shadow_maps_enabled)
                    || near.is_some_and(|(has_shadows, _)| has_shadows);
                (has_shadows && visibility.get()).then(|| ShadowLight {
                    entity,
                    layers: layers.cloned().unwrap_or_default(),
                    reach: near.map(|(_, range)| {
                        BoundingSphere::new(transform.translation(), range.max(0.0))
                    }),
                })
            },
        )
    }
}

/// The component of the view of each shadow map.
pub(super) type ShadowViewMarker = LightEntity;

#[derive(SystemParam)]
pub(super) struct ShadowPhase<'w> {
    views: Option<ResMut<'w, ViewBinnedRenderPhases<Shadow>>>,
    functions: Option<Res<'w, DrawFunctions<Shadow>>>,
}

impl ShadowPhase<'_> {
    /// Gives the view of a shadow map one item for all its particles, or takes that away.
    pub fn set(&mut self, view: &RetainedViewEntity, has_item: bool) {
        let Some((phase, functions)) =
            self.views.as_mut().and_then(|views| views.get_mut(view)).zip(self.functions.as_ref())
        else {
            return;
        };
        phase.remove(entity_of(0).1);
        if has_item {
            let key = ShadowBatchSetKey {
                pipeline: CachedRenderPipelineId::INVALID,
                draw_function: functions.read().id::<DrawSolids<true>>(),
                material_bind_group_index: None,
                slabs: default(),
            };
            let bin = ShadowBinKey { asset_id: AssetId::<Mesh>::invalid().untyped() };
            phase.add(key, bin, entity_of(0), default(), BinnedRenderPhaseType::NonMesh);
        }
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

/// The copy of the picture that the transmissive materials of a view show, if it has any.
pub(super) fn glass_background(world: &World, view: Entity) -> Option<&Texture> {
    world.get::<ViewTransmissionTexture>(view).map(|copy| &copy.texture)
}

pub(super) fn draw_glass_behind<'w>(meshes: &MeshesBehind<'w>, pass: &mut TrackedRenderPass<'w>) {
    meshes.draw::<Transmissive3d>(pass, |item| &item.sorting_info);
}
