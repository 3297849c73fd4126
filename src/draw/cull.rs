//! Decides in the main world which instances each camera sees, and makes its [`CameraList`].

use std::{collections::BTreeMap, sync::Arc};

use bevy::{
    camera::visibility::{NoFrustumCulling, RenderLayers},
    ecs::{entity::EntityHashMap, query::QueryData, system::SystemParam},
    platform::collections::HashMap,
    prelude::*,
    render::renderer::RenderDevice,
};

use super::{
    appearance::Appearance,
    cameras::{DrawCamera, DrawCameraItem, cameras_for},
    data_texture::BufferSource,
    debug_proxy::DebugProxy,
    list::{CameraList, DrawGroup, DrawList, HasLights, ListedPiece},
    look::{LookUniform, StorageForm},
    order::{GpuListing, GpuLists, Listing, list_on_cpu},
    pieces::{Ordering, SwarmPieces},
    splat::{self, SplatBufferCache},
    swarm_buffers::SwarmBuffers,
    warnings::{CameraSupport, Warnings},
};
use crate::{
    effect::{Effect, look::Blend},
    gpu::{context::Compute, kernel::build::Build, record::Record},
    simulation::{
        backend::{gpu::slab::Part, particles::Particles},
        swarm::{
            state::SwarmState,
            status::SwarmStatus,
            view::{DrawnInstance, SwarmView},
        },
    },
};

/// An empty swarm is looked at once in this many frames, so that a new camera gets its pipelines ahead of need.
const IDLE_INTERVAL: u32 = 64;

/// What is kept from frame to frame.
#[derive(Default)]
pub(super) struct DrawCache {
    frame: u32,
    appearances: EntityHashMap<Appearance>,
    /// On a device that confirms its buffers late, each swarm as it was drawn last.
    last_drawn: EntityHashMap<Snapshot>,
    lists: GpuLists,
    splats: SplatBufferCache,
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
    status: &'static SwarmStatus,
    visibility: &'static InheritedVisibility,
    layers: Option<&'static RenderLayers>,
    is_never_culled: Has<NoFrustumCulling>,
    debug_proxy: Option<&'static DebugProxy>,
}

/// What the vertex stage needs of one swarm in one frame.
#[derive(Clone)]
struct Snapshot {
    sources: Arc<[BufferSource]>,
    look: LookUniform,
    slots: u32,
    /// See [`Appearance::style`].
    style: u64,
    /// It is that of this frame, so the swarm's particles can be listed.
    is_current: bool,
}

/// A swarm of which one camera sees something.
struct SeenSwarm<'a> {
    state: &'a SwarmState,
    /// If the swarm has a debug proxy, this is the proxy's.
    effect: &'a Effect,
    group: DrawGroup,
    style: u64,
    overstep: f32,
    instances: Vec<&'a DrawnInstance>,
    cut: SwarmPieces,
    /// Its particles are drawn in the order of a list, which is sorted if this holds `true`.
    listing: Option<bool>,
    gather: Option<Arc<Build>>,
}

impl<'a> ListedSwarmItem<'a, '_> {
    fn seen_by(&self, camera: &DrawCameraItem) -> Vec<&'a DrawnInstance> {
        let is_culled = !self.is_never_culled && !camera.never_culls;
        let is_seen =
            |own: &&DrawnInstance| !(is_culled && own.is_certain) || camera.sees(own.bounds);
        self.view.drawn.instances.iter().filter(|_| self.visibility.get()).filter(is_seen).collect()
    }

    /// Gives `None` if it needs a larger data texture than the device has.
    fn snapshot(
        &self,
        state: &SwarmState,
        appearance: &Appearance,
        device: &DrawDevice,
        warnings: &mut Warnings,
    ) -> Option<Snapshot> {
        let (SwarmBuffers { sources, channels }, look, slots) = match self.debug_proxy {
            Some(proxy) => (proxy.buffers(), appearance.look, proxy.count),
            None => {
                let look =
                    appearance.look.in_frame(state, appearance.form, self.view.drawn.overstep);
                (SwarmBuffers::of(state, appearance.form), look, state.particles.slots())
            }
        };
        let rows = || sources.iter().map(BufferSource::rows).sum::<u32>();
        if appearance.form == StorageForm::Texels
            && rows() > device.render.limits().max_texture_dimension_2d
        {
            warnings.ignore(
                self.view.entity,
                "drawing",
                "the swarm is larger than this device's textures; lower its capacity",
            );
            return None;
        }
        Some(Snapshot {
            sources: sources.into(),
            look: look.with_channels(channels),
            slots,
            style: appearance.style,
            is_current: self.debug_proxy.is_none(),
        })
    }
}

impl SeenSwarm<'_> {
    /// Cuts it into pieces, and decides whether those need a list.
    fn cut(&mut self, camera: &DrawCameraItem, back: Vec3A, sees_all: bool) {
        let blend = self.effect.look.blend;
        let ordering = match blend {
            Blend::Additive => Ordering::ByInstance,
            _ if blend.is_solid() && camera.is_3d => Ordering::Solid,
            _ => Ordering::ByParticle,
        };
        self.cut = SwarmPieces::new(&self.instances, sees_all, self.group.slots, ordering, back);
        // A list that is not sorted changes from frame to frame, and solid particles at one depth would flicker.
        let is_listed = blend.needs_sorting() || !self.cut.assignments.is_empty();
        self.listing = is_listed.then_some(blend != Blend::Additive);
    }

    fn listing(&mut self) -> Option<Listing<'_>> {
        let (instances, overstep) = (self.state.instances.end(), self.overstep);
        Some(Listing { cut: &mut self.cut, is_sorted: self.listing?, instances, overstep })
    }

    /// The id of the buffer that holds its counters, which the swarms of a slab share.
    fn store(&self) -> Option<u64> {
        Some(self.state.particles.gpu()?.region(Part::Counters).buffer.allocation().id)
    }
}

/// Makes the draw orders of the swarms that need them. A swarm that gets none is drawn whole, in the order of its slots.
fn list_particles(swarms: &mut [SeenSwarm], camera: Entity, back: Vec3A, lists: &mut GpuLists) {
    let mut by_store = BTreeMap::<_, Vec<_>>::new();
    for swarm in swarms.iter_mut().filter(|swarm| swarm.listing.is_some()) {
        match (&swarm.state.particles, swarm.store()) {
            (Particles::Cpu(cpu), _) => {
                swarm.group.order =
                    swarm.listing().map(|listing| Arc::new(list_on_cpu(cpu, listing, back.into())));
            }
            (_, store) => by_store.entry(store.unwrap_or_default()).or_default().push(swarm),
        }
    }
    for (store, mut swarms) in by_store {
        let mut listings: Vec<_> = (swarms.iter_mut())
            .filter_map(|swarm| {
                Some(GpuListing {
                    particles: swarm.state.particles.gpu()?,
                    gather: swarm.gather.clone()?,
                    listing: swarm.listing()?,
                })
            })
            .collect();
        let compute = &listings[0].particles.compute;
        let order = lists.list((camera, store), &mut listings, back.into());
        let order = order.map_err(|error| compute.report(error)).ok().flatten().map(Arc::new);
        for swarm in swarms {
            swarm.group.order = order.clone();
            if order.is_none() {
                swarm.cut = SwarmPieces::whole(&swarm.instances, swarm.group.slots, back);
            }
        }
    }
}

impl CameraList {
    /// Adds the pieces of the swarms in view. A point has the sort key `depth_offset` plus its depth.
    fn add_swarms(&mut self, swarms: Vec<SeenSwarm>, depth_offset: f32, is_3d: bool) {
        let mut merged = HashMap::new();
        for swarm in swarms {
            let shares_draws = swarm.group.is_merged() && !swarm.group.may_splat;
            let key = shares_draws.then(|| {
                (swarm.group.sources[0].allocation().map(|buffer| buffer.id), swarm.style)
            });
            let SeenSwarm { mut group, cut, state, effect, .. } = swarm;
            group.look.is_listed = group.order.is_some().into();
            let look = if group.is_merged() { group.look.append_to(&mut self.looks) } else { 0 };
            let next = self.groups.len() as u32;
            let index = key.map_or(next, |key| *merged.entry(key).or_insert(next));
            match self.groups.get_mut(index as usize) {
                Some(known) => known.order = known.order.take().or(group.order),
                None => self.groups.push(group),
            }
            // Solid particles write depth, and so come before all that is transparent.
            let offset = if is_3d && effect.look.blend.is_solid() {
                f32::NEG_INFINITY
            } else {
                depth_offset
            };
            self.pieces.extend(cut.pieces.into_iter().filter(|piece| !piece.range.is_empty()).map(
                |piece| ListedPiece {
                    key: piece.key + offset,
                    order: (state.generation, piece.order),
                    group: index,
                    look,
                    range: piece.range,
                    bounds: piece.bounds,
                },
            ));
        }
        self.pieces
            .sort_by(|one, other| one.key.total_cmp(&other.key).then(one.order.cmp(&other.order)));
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
    fn new(camera: DrawCameraItem<'a, 'a>) -> Self {
        // Bevy sorts by the Z of the view in 3D, and by that of the world in 2D.
        let row = if camera.is_3d {
            Mat4::from(camera.transform.affine().inverse()).row(2)
        } else {
            Vec4::Z
        };
        let list = CameraList { depth: camera.depth.map(|depth| depth.image.id()), ..default() };
        Self { camera, back: Vec3A::from_vec4(row), depth_offset: row.w, seen: Vec::new(), list }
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
                confirmed(
                    swarm.snapshot(state, appearance, device, warnings)?,
                    entity,
                    device,
                    &mut self.last_drawn,
                )
            };
            let Snapshot { sources, look, slots, style, is_current } =
                snapshot.get_or_insert_with(take).clone()?;
            let most_seen =
                instances.iter().fold(0, |sum: u32, own| sum.saturating_add(own.most_alive));
            let group = DrawGroup {
                swarm: entity,
                look,
                passes: appearance.passes.clone(),
                form: appearance.form,
                slots,
                sources,
                order: None,
                is_additive: effect.look.blend == Blend::Additive,
                may_splat: appearance.is_splattable && splat::has_enough(most_seen.min(slots)),
                splat_buffers: None,
            };
            let overstep = swarm.view.drawn.overstep;
            let sees_all = instances.len() == swarm.view.drawn.instances.len();
            let cut = SwarmPieces::whole(&instances, slots, view.back);
            let mut seen = SeenSwarm {
                state,
                effect,
                group,
                style,
                overstep,
                instances,
                cut,
                listing: None,
                gather,
            };
            if is_current && (seen.gather.is_some() || state.particles.gpu().is_none()) {
                seen.cut(&view.camera, view.back, sees_all);
            }
            view.seen.push(seen);
        }
        Some(())
    }
}

/// A swarm's steps wait until a browser has confirmed its new buffers, and meanwhile it stays as it was drawn last.
fn confirmed(
    new: Snapshot,
    swarm: Entity,
    device: &DrawDevice,
    last_drawn: &mut EntityHashMap<Snapshot>,
) -> Option<Snapshot> {
    if !device.compute.as_ref().is_some_and(|compute| compute.allocator().answers_late()) {
        return Some(new);
    }
    if new.sources.iter().all(BufferSource::is_confirmed) {
        last_drawn.insert(swarm, Snapshot { is_current: false, ..new.clone() });
        return Some(new);
    }
    last_drawn.get(&swarm).filter(|old| old.style == new.style).cloned()
}

pub(super) fn list_draws(
    device: DrawDevice,
    mut warnings: Warnings,
    mut list: ResMut<DrawList>,
    mut cache: Local<DrawCache>,
    cameras: Query<DrawCamera>,
    swarms: Query<ListedSwarm>,
    mut removed: RemovedComponents<SwarmStatus>,
) {
    let cache = &mut *cache;
    if device.compute.as_ref().is_some_and(Res::is_changed) {
        *cache = default();
    }
    cache.frame = cache.frame.wrapping_add(1);
    removed.read().for_each(|swarm| _ = cache.appearances.remove(&swarm));
    cache.last_drawn.retain(|&swarm, _| {
        swarms.get(swarm).is_ok_and(|swarm| !swarm.view.drawn.instances.is_empty())
    });
    cache.lists.free_unused();
    cache.splats.free_unused(|key| cameras.contains(key.camera) && swarms.contains(key.swarm));

    let mut views: Vec<_> = cameras.iter().map(View::new).collect();
    for swarm in &swarms {
        let is_due = swarm.view.entity.index_u32().wrapping_add(cache.frame) % IDLE_INTERVAL == 0;
        if is_due || !swarm.view.drawn.instances.is_empty() || *swarm.status == SwarmStatus::Waiting
        {
            cache.add_swarm(&swarm, &mut views, &device, &mut warnings);
        }
    }
    list.cameras.clear();
    for View { camera, back, depth_offset, mut seen, list: mut own } in views {
        list_particles(&mut seen, camera.entity, back, &mut cache.lists);
        own.add_swarms(seen, depth_offset, camera.is_3d);
        // Whether a swarm can be splatted depends on all else that its camera draws.
        device
            .compute
            .iter()
            .for_each(|compute| cache.splats.assign(compute, &camera, &mut own.groups));
        list.cameras.insert(camera.entity, own.into());
    }
}
