//! Decides in the main world which cameras draw which swarms, and sorts those that need it.

use std::sync::Arc;

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{NoFrustumCulling, RenderLayers},
    },
    ecs::{entity::EntityHashMap, query::QueryData, system::SystemParam},
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    platform::collections::HashMap,
    prelude::*,
    render::renderer::RenderDevice,
};

use super::{
    cameras::{CameraSwarm, DrawCamera, DrawCameraItem, cameras_for},
    data_texture::BufferSource,
    debug_proxy::DebugProxy,
    look::{LookUniform, Pass, StorageForm},
    sort::sorted,
    splat::{self, SplatAllocations, SplatBufferCache},
    state::StateUpload,
    swarm_buffers::SwarmBuffers,
    warnings::{CameraSupport, Warnings},
};
use crate::{
    effect::Effect,
    gpu::{buffer::GpuBuffer, context::Compute},
    simulation::swarm::{state::SwarmState, view::SwarmView},
};

/// Present if the app has Bevy's lights and fog, and this crate was built to use them.
#[derive(Resource)]
pub(super) struct HasLights;

/// What all cameras need to draw one swarm in one frame.
pub(super) struct DrawnSwarm {
    pub entity: Entity,
    pub look: LookUniform,
    pub passes: Vec<Pass>,
    /// An upper bound on the slots in use.
    pub slots: u32,
    pub form: StorageForm,
    /// The buffers that the vertex stage reads. There are none if no camera sees the swarm.
    pub sources: Vec<BufferSource>,
    /// The point by which the swarm is sorted among transparent objects.
    pub centre: Vec3,
    /// Whether its look and its size allow splatting. Each view has conditions of its own too.
    pub may_splat: bool,
}

/// One swarm in one camera's list.
#[derive(Clone)]
pub(super) struct ViewItem {
    pub swarm: Arc<DrawnSwarm>,
    /// A swarm that is not in view is not drawn, but its pipelines are still compiled.
    pub is_in_view: bool,
    /// The slots from far to near, if the blend needs sorting.
    pub depth_order: Option<Arc<BufferSource>>,
    /// The buffers to splat into, if the swarm is to be splatted in this view.
    pub splat_buffers: Option<SplatAllocations>,
}

/// What one camera draws.
#[derive(Clone)]
pub(super) struct CameraList {
    /// The image that the camera's opaque depth is copied to, if anything needs that.
    pub depth: Option<AssetId<Image>>,
    pub view_items: Vec<ViewItem>,
}

/// All that the render world is to draw and upload in one frame.
#[derive(Resource, Clone, Default)]
pub(super) struct DrawList {
    /// The list of each camera, by the camera's entity in the main world.
    pub cameras: EntityHashMap<CameraList>,
    pub state_uploads: Vec<Arc<StateUpload>>,
}

impl DrawList {
    /// Gives each camera an empty list, and returns the lists of the last frame.
    fn begin_frame(&mut self, cameras: &Query<DrawCamera>) -> EntityHashMap<CameraList> {
        let empty_list = |camera: DrawCameraItem| {
            let depth = camera.depth.map(|depth| depth.image.id());
            (camera.entity, CameraList { depth, view_items: Vec::new() })
        };
        std::mem::replace(&mut self.cameras, cameras.iter().map(empty_list).collect())
    }
}

/// The buffers that are kept from frame to frame for each camera and swarm.
#[derive(Default)]
pub(super) struct ViewBuffers {
    depth_orders: HashMap<CameraSwarm, GpuBuffer<u32>>,
    splats: SplatBufferCache,
}

impl ViewBuffers {
    /// `exists` says whether both the camera and the swarm are still there.
    fn free_unused(&mut self, exists: impl Fn(CameraSwarm) -> bool) {
        self.depth_orders.retain(|&key, _| exists(key));
        self.splats.free_unused(exists);
    }
}

/// What this app can draw with.
#[derive(SystemParam)]
pub(super) struct DrawDevice<'w> {
    compute: Option<Res<'w, Compute>>,
    render: Res<'w, RenderDevice>,
    has_lights: Option<Res<'w, HasLights>>,
}

impl DrawDevice<'_> {
    fn support_of(&self, camera: &DrawCameraItem) -> CameraSupport {
        CameraSupport {
            is_2d: camera.is_2d,
            has_lights: self.has_lights.is_some(),
            has_compute: self.compute.is_some(),
        }
    }
}

#[derive(QueryData)]
pub(super) struct ListedSwarm {
    view: SwarmView,
    visibility: &'static InheritedVisibility,
    layers: Option<&'static RenderLayers>,
    is_never_culled: Has<NoFrustumCulling>,
    debug_proxy: Option<&'static DebugProxy>,
}

/// A swarm that has particles, before it is culled.
struct Candidate<'a> {
    entity: Entity,
    state: &'a SwarmState,
    /// If there is a proxy, the next three fields describe it and not the swarm's own particles.
    debug_proxy: Option<&'a DebugProxy>,
    effect: &'a Effect,
    form: StorageForm,
    slots: u32,
    /// The swarm's own seconds by which the frame is ahead of its last step.
    overstep: f32,
    bounds: Option<Aabb3d>,
    is_visible: bool,
    /// Whether `bounds` surely holds all particles, and the game allows frustum culling.
    can_be_culled: bool,
}

impl<'a> Candidate<'a> {
    fn new(swarm: &ListedSwarmItem<'a, '_>) -> Option<Self> {
        let state = swarm.view.state()?;
        let particles = &state.particles;
        let (effect, form, slots) = match swarm.debug_proxy {
            Some(proxy) => (&proxy.effect, StorageForm::Texels, proxy.count),
            None => (&state.compiled.effect, StorageForm::of(particles), particles.slots()),
        };
        let drawn = swarm.view.drawn;
        Some(Self {
            entity: swarm.view.entity,
            state,
            debug_proxy: swarm.debug_proxy,
            effect,
            form,
            slots,
            overstep: drawn.overstep,
            bounds: drawn.bounds.known,
            is_visible: swarm.visibility.get(),
            can_be_culled: drawn.bounds.is_certain && !swarm.is_never_culled,
        })
    }

    fn is_seen_by(&self, camera: &DrawCameraItem) -> bool {
        let is_in_frustum = |bounds: Aabb3d| {
            let aabb = Aabb::from_min_max(bounds.min.into(), bounds.max.into());
            camera.frustum.intersects_obb(&aabb, &Affine3A::IDENTITY, true, false)
        };
        self.is_visible
            && self.slots > 0
            && (!self.can_be_culled || camera.never_culls || self.bounds.is_some_and(is_in_frustum))
    }

    /// The buffers to draw from. There are none if they need a larger data texture than the device has.
    fn buffers(&self, device: &RenderDevice, warnings: &mut Warnings) -> SwarmBuffers {
        let mut buffers = match self.debug_proxy {
            Some(proxy) => proxy.buffers(),
            None => SwarmBuffers::of(self.state, self.form),
        };
        if self.form == StorageForm::Texels
            && buffers.sources.iter().map(BufferSource::rows).sum::<u32>()
                > device.limits().max_texture_dimension_2d
        {
            warnings.ignore(
                self.entity,
                "drawing",
                "the swarm is larger than this device's textures; lower its capacity",
            );
            buffers.sources.clear();
        }
        buffers
    }

    /// Gathers what all cameras share.
    fn to_drawn(
        &self,
        passes: Vec<Pass>,
        buffers: SwarmBuffers,
        last_frame: &EntityHashMap<CameraList>,
    ) -> Arc<DrawnSwarm> {
        let SwarmBuffers { mut sources, channels } = buffers;
        if !sources.iter().all(BufferSource::is_confirmed) {
            // Its steps wait until a browser has confirmed its new buffers, and it stays as it was drawn last.
            let view_items = last_frame.values().flat_map(|list| &list.view_items);
            let last_drawn = view_items.map(|item| &item.swarm).find(|old| {
                old.entity == self.entity && old.look.channels.capacity == channels.capacity
            });
            if let Some(last_drawn) = last_drawn {
                return last_drawn.clone();
            }
            sources.clear();
        }
        let look = match self.debug_proxy {
            Some(_) => LookUniform::plain(),
            None => LookUniform::new(self.state, self.form, self.overstep),
        };
        Arc::new(DrawnSwarm {
            entity: self.entity,
            look: look.with_channels(channels),
            passes,
            slots: self.slots,
            form: self.form,
            sources,
            centre: self.bounds.map_or(Vec3::ZERO, |bounds| bounds.center().into()),
            may_splat: self.form != StorageForm::Texels
                && splat::suits(&self.effect.look, self.slots),
        })
    }

    /// Culls the swarm for one camera, and sorts it by depth if its blend needs that.
    fn view_item(
        &self,
        swarm: &Arc<DrawnSwarm>,
        camera: &DrawCameraItem,
        depth_orders: &mut HashMap<CameraSwarm, GpuBuffer<u32>>,
    ) -> ViewItem {
        let key = CameraSwarm { camera: camera.entity, swarm: self.entity };
        let mut is_in_view = self.is_seen_by(camera) && !swarm.sources.is_empty();
        let mut depth_order = None;
        if !self.effect.look.blend.needs_sorting() {
            depth_orders.remove(&key);
        } else if is_in_view {
            let mut buffer = depth_orders.remove(&key);
            let back = *camera.transform.back();
            depth_order =
                sorted(&self.state.particles, back, self.overstep, &mut buffer).map(Arc::new);
            is_in_view = depth_order.as_deref().is_some_and(BufferSource::is_confirmed);
            depth_orders.extend(buffer.map(|buffer| (key, buffer)));
        }
        ViewItem { swarm: swarm.clone(), is_in_view, depth_order, splat_buffers: None }
    }
}

pub(super) fn list_draws(
    device: DrawDevice,
    mut warnings: Warnings,
    mut list: ResMut<DrawList>,
    mut view_buffers: Local<ViewBuffers>,
    cameras: Query<DrawCamera>,
    swarms: Query<ListedSwarm>,
) {
    let last_frame = list.begin_frame(&cameras);
    if device.compute.as_ref().is_some_and(Res::is_changed) {
        *view_buffers = default();
    }
    view_buffers.free_unused(|key| cameras.contains(key.camera) && swarms.contains(key.swarm));

    for swarm in &swarms {
        let Some(candidate) = Candidate::new(&swarm) else {
            continue;
        };
        let passes: Vec<_> = Pass::all_of(candidate.effect, candidate.form).collect();
        if passes.is_empty() {
            continue;
        }
        let its_cameras = cameras_for(&cameras, &candidate.state.compiled.effect, swarm.layers);
        let buffers = if its_cameras.iter().any(|camera| candidate.is_seen_by(camera)) {
            candidate.buffers(&device.render, &mut warnings)
        } else {
            default()
        };
        let drawn = candidate.to_drawn(passes, buffers, &last_frame);
        for camera in &its_cameras {
            warnings.check_look(
                candidate.entity,
                &candidate.effect.look,
                device.support_of(camera),
            );
            let item = candidate.view_item(&drawn, camera, &mut view_buffers.depth_orders);
            list.cameras.entry(camera.entity).and_modify(|list| list.view_items.push(item));
        }
    }

    // Whether a swarm can be splatted depends on all else that its camera draws.
    for (&camera, list) in &mut list.cameras {
        if let (Some(compute), Ok(camera)) = (&device.compute, cameras.get(camera)) {
            view_buffers.splats.assign(compute, &camera, &mut list.view_items);
        }
    }
}
