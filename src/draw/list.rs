//! Decides in the main world which cameras draw which swarms, and sorts those that need it.

use std::sync::Arc;

use bevy::{
    camera::{
        primitives::{Aabb, Frustum},
        visibility::{NoCpuCulling, NoFrustumCulling, RenderLayers},
    },
    ecs::{entity::EntityHashMap, query::QueryData, system::SystemParam},
    math::{Affine3A, bounding::BoundingVolume},
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::renderer::RenderDevice,
};

use super::{
    look::{Form, Look, Pass},
    scene::CameraFog,
    sort::sorted,
    splat::{self, Canvases},
    stand_in::StandIn,
    state::State,
    texels::Piece,
    words::words_of,
};
use crate::{
    effect::{Effect, look::Fog},
    gpu::{buffer::GpuBuffer, context::Compute, memory::Allocation},
    simulation::{
        clock::SimulationClock,
        error::{SwarmError, warning},
        runtime::{Live, Runtime},
        scene::depth::SceneDepth,
        swarm::SwarmStatus,
    },
};

/// Present if the app has Bevy's lights and fog, and this crate was built to use them.
#[derive(Resource)]
pub(super) struct HasLights;

/// One swarm in one frame.
pub(super) struct Drawn {
    pub entity: Entity,
    pub look: Look,
    pub passes: Vec<Pass>,
    /// No more slots than this are in use.
    pub slots: u32,
    pub form: Form,
    /// Its words, if any camera sees it.
    pub pieces: Vec<Piece>,
    /// Where it sorts among transparent objects.
    pub centre: Vec3,
    pub may_splat: bool,
}

/// A swarm before one camera. One that is out of sight only has its pipelines made ready.
#[derive(Clone)]
pub(super) struct Sight {
    pub swarm: Arc<Drawn>,
    pub is_in_view: bool,
    pub order: Option<Arc<Piece>>,
    /// The sums and the list of large spots, if it may be splatted.
    pub canvas: Option<[Arc<Allocation>; 2]>,
}

#[derive(Clone)]
pub(super) struct CameraList {
    pub depth: Option<AssetId<Image>>,
    pub sights: Vec<Sight>,
}

#[derive(Resource, Clone, Default)]
pub(super) struct DrawList {
    /// By the camera's entity in the main world.
    pub cameras: EntityHashMap<CameraList>,
    pub states: Vec<Arc<State>>,
}

#[derive(QueryData)]
pub(super) struct Viewer {
    pub entity: Entity,
    pub camera: &'static Camera,
    layers: Option<&'static RenderLayers>,
    is_2d: Has<Camera2d>,
    pub is_3d: Has<Camera3d>,
    pub has_fog: Has<CameraFog>,
    transform: &'static GlobalTransform,
    frustum: &'static Frustum,
    never_culls: Has<NoCpuCulling>,
    depth: Option<&'static SceneDepth>,
}

/// The cameras that draw an effect on these layers.
pub(super) fn audience<'a>(
    cameras: &'a Query<Viewer>,
    effect: &Effect,
    layers: Option<&RenderLayers>,
) -> Vec<ViewerItem<'a, 'a>> {
    let looks = |viewer: &ViewerItem| {
        let has_target =
            viewer.camera.physical_viewport_size().is_some_and(|size| size.min_element() > 0);
        viewer.camera.is_active
            && has_target
            && (viewer.is_2d || viewer.is_3d)
            && viewer.layers.unwrap_or_default().intersects(layers.unwrap_or_default())
    };
    let mut viewers: Vec<_> = cameras.iter().filter(looks).collect();
    // A 3D game may have a 2D camera for its interface, and a 2D game a 3D one for its backdrop.
    let is_meant = |viewer: &ViewerItem| viewer.is_2d == effect.planar.is_some();
    if viewers.iter().any(is_meant) {
        viewers.retain(is_meant);
    }
    viewers
}

/// The settings that a camera cannot show, and why.
fn ignored(
    effect: &Effect,
    is_2d: bool,
    (has_lights, has_compute): (bool, bool),
) -> impl Iterator<Item = (&'static str, &'static str)> {
    let in_2d = is_2d.then_some("a 2D camera draws it; remove the setting, or use a 3D camera");
    let unlit = in_2d.or((!has_lights).then_some(
        "it needs Bevy's `PbrPlugin` and the cargo feature `pbr` of bevy_motes; add them",
    ));
    let no_depth =
        (!has_compute).then_some("WebGL2 cannot read the depth of the scene; use WebGPU");
    let settings = [
        ("`SoftEdges`", effect.is_soft(), in_2d.or(no_depth)),
        ("`Lit`", effect.lit.is_some(), unlit),
        ("`Fog`", effect.fog == Some(Fog(true)), unlit),
    ];
    settings
        .into_iter()
        .filter_map(|(setting, is_asked, cause)| Some((setting, cause.filter(|_| is_asked)?)))
}

/// Warns once of each setting of each swarm.
#[derive(SystemParam)]
pub(super) struct Warnings<'w, 's> {
    commands: Commands<'w, 's>,
    given: Local<'s, HashSet<(Entity, &'static str)>>,
    swarms: Query<'w, 's, (), With<SwarmStatus>>,
}

impl Warnings<'_, '_> {
    pub fn ignore(&mut self, swarm: Entity, setting: &'static str, cause: &'static str) {
        if self.given.insert((swarm, setting)) {
            self.given.retain(|&(swarm, _)| self.swarms.contains(swarm));
            self.commands.queue(warning(swarm, SwarmError::Ignored { setting, cause }));
        }
    }
}

/// By camera and swarm.
#[derive(Default)]
pub(super) struct Memory {
    orders: HashMap<(Entity, Entity), GpuBuffer<u32>>,
    canvases: Canvases,
}

type Swarms<'a> = (
    Entity,
    &'a mut Runtime,
    &'a SwarmStatus,
    &'a InheritedVisibility,
    Option<&'a RenderLayers>,
    Has<NoFrustumCulling>,
    Option<&'a StandIn>,
);

pub(super) fn list_draws(
    (compute, device): (Option<Res<Compute>>, Res<RenderDevice>),
    (clock, has_lights): (Res<SimulationClock>, Option<Res<HasLights>>),
    mut warnings: Warnings,
    mut list: ResMut<DrawList>,
    mut memory: Local<Memory>,
    cameras: Query<Viewer>,
    mut swarms: Query<Swarms>,
) {
    let camera_list = |viewer: ViewerItem| {
        let depth = viewer.depth.map(|depth| depth.image.id());
        (viewer.entity, CameraList { depth, sights: Vec::new() })
    };
    let last_frame =
        std::mem::replace(&mut list.cameras, cameras.iter().map(camera_list).collect());
    if compute.as_ref().is_some_and(Res::is_changed) {
        *memory = default();
    }
    memory.orders.retain(|&(camera, swarm), _| cameras.contains(camera) && swarms.contains(swarm));
    memory.canvases.age(|camera, swarm| cameras.contains(camera) && swarms.contains(swarm));

    for (entity, mut runtime, status, visibility, layers, is_never_culled, stand_in) in &mut swarms
    {
        let overstep = if *status == SwarmStatus::Running { runtime.overstep(&clock) } else { 0.0 };
        let (bounds, is_sure) = runtime.drawn_bounds(overstep);
        let Some(live @ Live { loaded, pool, .. }) = &runtime.live else {
            continue;
        };
        let (effect, form, slots, look) = match stand_in {
            Some(discs) => (&discs.effect, Form::Texels, discs.count, Look::plain()),
            None => (
                &loaded.effect,
                Form::of(pool),
                pool.slots(),
                Look::new(live, Form::of(pool), overstep),
            ),
        };
        let passes: Vec<_> = Pass::all_of(effect, form).collect();
        let viewers =
            if passes.is_empty() { Vec::new() } else { audience(&cameras, &loaded.effect, layers) };
        let aabb = bounds.map(|bounds| Aabb::from_min_max(bounds.min.into(), bounds.max.into()));
        let sees = |viewer: &ViewerItem| {
            let meets =
                |aabb| viewer.frustum.intersects_obb(&aabb, &Affine3A::IDENTITY, true, false);
            visibility.get()
                && slots > 0
                && (!is_sure || is_never_culled || viewer.never_culls || aabb.is_some_and(meets))
        };
        let (mut pieces, planes) = if viewers.iter().any(sees) {
            stand_in.map_or_else(|| words_of(live, form), StandIn::words)
        } else {
            default()
        };
        if form == Form::Texels
            && pieces.iter().map(Piece::rows).sum::<u32>()
                > device.limits().max_texture_dimension_2d
        {
            warnings.ignore(
                entity,
                "drawing",
                "the swarm is larger than this device's textures; lower its capacity",
            );
            pieces.clear();
        }
        let centre = bounds.map_or(Vec3::ZERO, |bounds| bounds.center().into());
        let may_splat = form != Form::Texels && splat::suits(effect);
        let is_confirmed = pieces.iter().all(Piece::is_confirmed);
        if !is_confirmed {
            pieces.clear();
        }
        let mut swarm = Arc::new(Drawn {
            entity,
            look: look.with_planes(planes),
            passes,
            slots,
            form,
            pieces,
            centre,
            may_splat,
        });
        if !is_confirmed {
            // Its steps wait until a browser has confirmed its new buffers, and it stays as it was drawn last.
            let mut earlier =
                last_frame.values().flat_map(|list| &list.sights).map(|sight| &sight.swarm);
            let is_same = |old: &&Arc<Drawn>| {
                old.entity == entity && old.look.planes.capacity == planes.capacity
            };
            swarm = earlier.find(is_same).cloned().unwrap_or(swarm);
        }

        for viewer in viewers {
            ignored(effect, viewer.is_2d, (has_lights.is_some(), compute.is_some()))
                .for_each(|(setting, cause)| warnings.ignore(entity, setting, cause));
            let mut is_in_view = sees(&viewer) && !swarm.pieces.is_empty();
            let (key, mut order) = ((viewer.entity, entity), None);
            if !effect.blend.needs_sorting() {
                memory.orders.remove(&key);
            } else if is_in_view {
                let mut buffer = memory.orders.remove(&key);
                order = sorted(pool, *viewer.transform.back(), overstep, &mut buffer).map(Arc::new);
                is_in_view = order.as_deref().is_some_and(Piece::is_confirmed);
                memory.orders.extend(buffer.map(|buffer| (key, buffer)));
            }
            let sight = Sight { swarm: swarm.clone(), is_in_view, order, canvas: None };
            list.cameras.entry(viewer.entity).and_modify(|list| list.sights.push(sight));
        }
    }
    for (&camera, list) in &mut list.cameras {
        if let (Some(compute), Ok(viewer)) = (&compute, cameras.get(camera)) {
            memory.canvases.hand_out(compute, &viewer, &mut list.sights);
        }
    }
}

/// Lets shaders read the depth buffers of the cameras that need that.
pub(super) fn open_depth(list: Res<DrawList>, mut cameras: Query<&mut Camera3d>) {
    let needs_depth = |list: &CameraList| {
        list.depth.is_some() || list.sights.iter().any(|sight| sight.canvas.is_some())
    };
    let mut cameras = cameras.iter_many_mut(
        list.cameras.iter().filter(|(_, list)| needs_depth(list)).map(|(camera, _)| camera),
    );
    while let Some(mut camera) = cameras.fetch_next() {
        let usages = wgpu::TextureUsages::from(camera.depth_texture_usages)
            | wgpu::TextureUsages::TEXTURE_BINDING;
        camera.depth_texture_usages = usages.into();
    }
}
