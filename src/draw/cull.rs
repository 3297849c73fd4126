//! Decides in the main world which instances each camera sees, and makes its [`CameraList`].

use bevy::{
    camera::visibility::{NoFrustumCulling, RenderLayers},
    ecs::{entity::EntityHashMap, query::QueryData},
    prelude::*,
};
use smallvec::SmallVec;

use super::{
    appearance::Appearance,
    cameras::{DrawCamera, DrawCameraItem, cameras_for},
    debug_proxy::DebugProxy,
    list::{CameraList, DrawGroup, DrawList},
    order::gpu::GpuLists,
    pieces::{SwarmPieces, most_alive_in},
    seen::{SeenSwarm, list_particles, ordering_of},
    snapshot::{DrawDevice, Snapshot},
    splat::{self, SplatBufferCache},
    swarm_buffers::SlabSources,
    warnings::Warnings,
};
use crate::{
    effect::look::Blend,
    gpu::journal::Journal,
    simulation::swarm::{
        dormancy::{Dormant, is_upkeep_due},
        status::SwarmStatus,
        view::{DrawnInstance, SwarmView},
    },
};

/// What is kept from frame to frame.
#[derive(Default)]
pub(super) struct DrawCache {
    /// The cameras that rendered in the frame before.
    cameras: Vec<Entity>,
    appearances: EntityHashMap<Appearance>,
    /// On a device that confirms its buffers late, each swarm as it was drawn last.
    last_drawn: EntityHashMap<Snapshot>,
    lists: GpuLists,
    splats: SplatBufferCache,
    /// It is empty between frames, so that it keeps no memory alive.
    slabs: SlabSources,
}

#[derive(QueryData)]
pub(super) struct ListedSwarm {
    view: SwarmView,
    status: &'static SwarmStatus,
    visibility: &'static InheritedVisibility,
    layers: Option<&'static RenderLayers>,
    is_never_culled: Has<NoFrustumCulling>,
    is_dormant: Has<Dormant>,
    debug_proxy: Option<&'static DebugProxy>,
}

impl<'a> ListedSwarmItem<'a, '_> {
    fn seen_by(&self, camera: &DrawCameraItem) -> SmallVec<[&'a DrawnInstance; 2]> {
        let is_culled = !self.is_never_culled && !camera.never_culls;
        let is_seen =
            |own: &&DrawnInstance| !(is_culled && own.is_certain) || camera.sees(own.bounds);
        self.view.drawn.instances.iter().filter(|_| self.visibility.get()).filter(is_seen).collect()
    }
}

/// One camera's list while it is made.
struct View<'a> {
    camera: DrawCameraItem<'a, 'a>,
    /// The depth of a point is its dot product with this.
    back: Vec3A,
    depth_offset: f32,
    seen: Vec<SeenSwarm<'a>>,
    list: CameraList,
}

impl<'a> View<'a> {
    /// It has room for this many swarms.
    fn new(camera: DrawCameraItem<'a, 'a>, swarms: usize) -> Self {
        // Bevy sorts by the Z of the view in 3D, and by that of the world in 2D.
        let row = if camera.is_3d {
            Mat4::from(camera.transform.affine().inverse()).row(2)
        } else {
            Vec4::Z
        };
        let list = CameraList { depth: camera.depth.map(|depth| depth.image.id()), ..default() };
        Self {
            camera,
            back: Vec3A::from_vec4(row),
            depth_offset: row.w,
            seen: Vec::with_capacity(swarms),
            list,
        }
    }
}

impl DrawCache {
    /// Adds a swarm to the views that draw it.
    fn add_swarm<'a>(
        &mut self,
        swarm: &ListedSwarmItem<'a, '_>,
        views: &mut [View<'a>],
        device: &DrawDevice,
        warnings: &mut Warnings,
    ) -> Option<()> {
        let (entity, state) = (swarm.view.entity, swarm.view.state()?);
        let known = self.appearances.entry(entity).or_insert_with(|| Appearance::new(state));
        if !known.is_of(state) {
            *known = Appearance::new(state);
        }
        let mut of_proxy =
            swarm.debug_proxy.map(|proxy| Appearance::of_proxy(state, &proxy.effect));
        let appearance = of_proxy.as_mut().unwrap_or(known);
        let effect = swarm.debug_proxy.map_or(&state.compiled.effect, |proxy| &proxy.effect);
        appearance.passes.first()?;
        let mut snapshot = None;
        for view in cameras_for(views, |view| &view.camera, &state.compiled.effect, swarm.layers) {
            warnings.check_look(entity, &effect.look, device.support_of(&view.camera));
            let gather = state.particles.gpu().and_then(|gpu| {
                appearance.gather(gpu).map_err(|error| gpu.compute.report(error)).ok()?
            });
            let instances = swarm.seen_by(&view.camera);
            if instances.is_empty() {
                view.list.unseen.push(appearance.passes.clone());
                continue;
            }
            let take = || {
                Snapshot::take(
                    &swarm.view,
                    swarm.debug_proxy,
                    appearance,
                    &mut self.slabs,
                    device,
                    warnings,
                )?
                .confirmed(entity, device, &mut self.last_drawn)
            };
            let Snapshot { sources, look, slots, style, is_current } =
                snapshot.get_or_insert_with(take).clone()?;

            let group = DrawGroup {
                swarm: entity,
                look,
                passes: appearance.passes.clone(),
                form: appearance.form,
                slots,
                sources,
                order: None,
                is_additive: effect.look.blend == Blend::Additive,
                is_late: view.camera.is_depth_collider
                    && effect.look.blend.is_solid()
                    && effect.collides_with_depth(),
                may_splat: appearance.is_splattable
                    && splat::has_enough(most_alive_in(&instances, slots)),
                splat_buffers: None,
            };
            let overstep = swarm.view.drawn.overstep;
            let sees_all = instances.len() == swarm.view.drawn.instances.len();
            let is_listable = is_current && (gather.is_some() || state.particles.gpu().is_none());
            let blend = effect.look.blend;
            let cut = if is_listable {
                SwarmPieces::new(
                    &instances,
                    sees_all,
                    slots,
                    ordering_of(blend, view.camera.is_3d),
                    view.back,
                )
            } else {
                SwarmPieces::whole(&instances, slots, view.back)
            };
            view.seen.push(SeenSwarm {
                state,
                group,
                blend,
                style,
                overstep,
                instances,
                sees_all,
                cut,
                is_listable,
                gather,
            });
        }
        Some(())
    }
}

pub(super) fn list_draws(
    device: DrawDevice,
    mut warnings: Warnings,
    (mut list, journal): (ResMut<DrawList>, Res<Journal>),
    mut cache: Local<DrawCache>,
    cameras: Query<DrawCamera>,
    swarms: Query<ListedSwarm>,
    mut removed: RemovedComponents<SwarmStatus>,
) {
    let cache = &mut *cache;
    if device.compute.as_ref().is_some_and(Res::is_changed) {
        *cache = default();
    }

    removed.read().for_each(|swarm| _ = cache.appearances.remove(&swarm));
    cache.last_drawn.retain(|&swarm, _| {
        swarms.get(swarm).is_ok_and(|swarm| !swarm.view.drawn.instances.is_empty())
    });
    cache.lists.free_unused();
    cache.splats.free_unused(|key| cameras.contains(key.camera) && swarms.contains(key.swarm));

    let frame = journal.stamp().frame;
    let active: Vec<_> =
        cameras.iter().filter(DrawCameraItem::is_rendering).map(|camera| camera.entity).collect();
    let has_new_camera = active.iter().any(|camera| !cache.cameras.contains(camera));
    cache.cameras = active;
    let busy = swarms.iter().filter(|swarm| !swarm.is_dormant).count();
    let mut views: Vec<_> = cameras.iter().map(|camera| View::new(camera, busy)).collect();
    for swarm in &swarms {
        // An empty swarm is looked at now and then, so that it has its pipelines ahead of need.
        let is_due = has_new_camera || is_upkeep_due(swarm.view.entity, frame);
        let is_needed =
            || !swarm.view.drawn.instances.is_empty() || *swarm.status == SwarmStatus::Waiting;
        if is_due || (!swarm.is_dormant && is_needed()) {
            cache.add_swarm(&swarm, &mut views, &device, &mut warnings);
        }
    }
    cache.slabs = default();
    list.cameras.clear();
    for View { camera, back, depth_offset, mut seen, list: mut own } in views {
        list_particles(&mut seen, camera.entity, back, &mut cache.lists);
        own.add_swarms(&seen, depth_offset, camera.is_3d);
        let mut passes = own.groups.iter().flat_map(|group| group.passes.iter());
        own.copies_depth = camera.is_depth_collider || passes.any(|pass| pass.variant.is_soft);
        // Whether a swarm can be splatted depends on all else that its camera draws.
        device
            .compute
            .iter()
            .for_each(|compute| cache.splats.assign(compute, &camera, &mut own.groups));
        list.cameras.insert(camera.entity, own.into());
    }
}
