//! Decides in the main world which instances each camera and each light with shadows sees, and makes its
//! [`CameraList`].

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
    liquid::blobs::assign_fields,
    list::{CameraList, DrawGroup, DrawList},
    order::gpu::GpuLists,
    pieces::{Ordering, SwarmPieces, most_alive_in},
    scene::ShadowLights,
    seen::{SeenSwarm, list_particles, ordering_of},
    shadows::ShadowLight,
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
    fn seen_by(&self, sees: impl Fn(&DrawnInstance) -> bool) -> SmallVec<[&'a DrawnInstance; 2]> {
        let shown = self.view.drawn.instances.iter().filter(|_| self.visibility.get());
        shown.filter(|own| self.is_never_culled || sees(own)).collect()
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

/// The list of one light's shadow maps while it is made.
struct LightView<'a> {
    light: ShadowLight,
    seen: Vec<SeenSwarm<'a>>,
    list: CameraList,
}

/// All views that may draw a swarm.
struct Views<'a> {
    cameras: Vec<View<'a>>,
    lights: Vec<LightView<'a>>,
}

/// Cuts the instances of a swarm that one view sees into pieces.
fn cut<'a>(
    whole: &SeenSwarm<'a>,
    instances: SmallVec<[&'a DrawnInstance; 2]>,
    sees_all: bool,
    ordering: Option<Ordering>,
    back: Vec3A,
) -> SeenSwarm<'a> {
    let slots = whole.group.slots;
    let cut = match ordering.filter(|_| whole.is_listable) {
        Some(ordering) => SwarmPieces::new(&instances, sees_all, slots, ordering, back),
        None => SwarmPieces::whole(&instances, slots, back),
    };
    SeenSwarm {
        group: whole.group.clone(),
        gather: whole.gather.clone(),
        instances,
        sees_all,
        cut,
        ..*whole
    }
}

impl DrawCache {
    /// Adds a swarm to the views that draw it.
    fn add_swarm<'a>(
        &mut self,
        swarm: &ListedSwarmItem<'a, '_>,
        views: &mut Views<'a>,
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
        let variant = appearance.passes.first()?.variant;
        let mut cameras = cameras_for(
            &mut views.cameras,
            |view| &view.camera,
            &state.compiled.effect,
            swarm.layers,
        )
        .peekable();
        cameras.peek()?;
        let gather = state.particles.gpu().and_then(|gpu| {
            appearance.gather(gpu).map_err(|error| gpu.compute.report(error)).ok()?
        });

        // What all views have in common is worked out for the first that sees anything.
        let mut whole = None;
        let mut take_whole = |warnings: &mut Warnings| {
            let snapshot = Snapshot::take(
                &swarm.view,
                swarm.debug_proxy,
                appearance,
                &mut self.slabs,
                device,
                warnings,
            )?;
            let Snapshot { sources, look, slots, style, is_current } =
                snapshot.confirmed(entity, device, &mut self.last_drawn)?;
            let group = DrawGroup {
                swarm: entity,
                look,
                passes: appearance.passes.clone(),
                form: appearance.form,
                slots,
                sources,
                order: None,
                is_additive: effect.look.blend == Blend::Additive && effect.look.liquid().is_none(),
                is_late: false,
                may_splat: false,
                splat_buffers: None,
                field: None,
            };
            Some(SeenSwarm {
                state,
                group,
                blend: effect.look.blend,
                style,
                overstep: swarm.view.drawn.overstep,
                instances: default(),
                sees_all: true,
                cut: default(),
                is_listable: is_current && (gather.is_some() || state.particles.gpu().is_none()),
                gather: gather.clone(),
            })
        };
        let (count, mut is_in_3d) = (swarm.view.drawn.instances.len(), false);
        for View { camera, back, seen, list, .. } in cameras {
            warnings.check_look(
                entity,
                &effect.look,
                variant.reads_depth(),
                device.support_of(camera),
            );
            is_in_3d |= camera.is_3d;
            let instances = swarm
                .seen_by(|own| camera.never_culls || !own.is_certain || camera.sees(own.bounds));
            if instances.is_empty() {
                list.unseen.push(appearance.passes.clone());
                continue;
            }
            let whole = whole.get_or_insert_with(|| take_whole(warnings)).as_ref()?;
            let sees_all = instances.len() == count;
            let mut own = cut(
                whole,
                instances,
                sees_all,
                Some(ordering_of(&effect.look, camera.is_3d)),
                *back,
            );
            own.group.is_late = camera.is_depth_collider
                && (effect.look.blend.is_solid() || own.group.is_liquid())
                && effect.collides_with_depth();
            own.group.may_splat = appearance.is_splattable
                && splat::has_enough(most_alive_in(&own.instances, own.group.slots));
            seen.push(own);
        }

        let casts_shadows = is_in_3d
            && effect.look.casts_shadows()
            && swarm.debug_proxy.is_none()
            && !variant.reads_color();
        let is_lit_by = |view: &&mut LightView| {
            casts_shadows && view.light.layers.intersects(swarm.layers.unwrap_or_default())
        };
        for LightView { light, seen, list } in views.lights.iter_mut().filter(is_lit_by) {
            let instances = swarm.seen_by(|own| light.reaches(own));
            if instances.is_empty() {
                list.unseen.push(appearance.passes.clone());
                continue;
            }
            // Listing a swarm for each light would cost more than the vertices that it spares.
            let ordering = effect.look.ribbon().map(|_| Ordering::Strands);
            seen.push(cut(
                whole.get_or_insert_with(|| take_whole(warnings)).as_ref()?,
                instances,
                true,
                ordering,
                Vec3A::Z,
            ));
        }
        Some(())
    }
}

pub(super) fn list_draws(
    device: DrawDevice,
    mut warnings: Warnings,
    (mut list, journal): (ResMut<DrawList>, Res<Journal>),
    mut cache: Local<DrawCache>,
    (cameras, lights): (Query<DrawCamera>, ShadowLights),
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
    let mut views = Views {
        cameras: cameras.iter().map(|camera| View::new(camera, busy)).collect(),
        lights: lights
            .iter()
            .map(|light| LightView { light, seen: Vec::new(), list: default() })
            .collect(),
    };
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
    for View { camera, back, depth_offset, mut seen, list: mut own } in views.cameras {
        list_particles(&mut seen, camera.entity, back, &mut cache.lists);
        if !camera.is_3d {
            assign_fields(&mut seen);
        }
        own.add_swarms(&seen, depth_offset, camera.is_3d);
        let mut passes = own.groups.iter().flat_map(|group| group.passes.iter());
        own.copies_depth = camera.is_depth_collider
            || passes.any(|pass| pass.variant.is_soft || pass.variant.reads_depth());
        // Whether a swarm can be splatted depends on all else that its camera draws.
        device
            .compute
            .iter()
            .for_each(|compute| cache.splats.assign(compute, &camera, &mut own.groups));
        list.cameras.insert(camera.entity, own.into());
    }
    list.lights.clear();
    for LightView { light, mut seen, list: mut own } in views.lights {
        list_particles(&mut seen, light.entity, Vec3A::Z, &mut cache.lists);
        own.add_swarms(&seen, 0.0, true);
        if !(own.pieces.is_empty() && own.unseen.is_empty()) {
            list.lights.insert(light.entity, own.into());
        }
    }
}
