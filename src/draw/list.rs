//! Decides in the main world which cameras draw which swarms, and sorts those that need it.

use std::sync::Arc;

use bevy::{
    camera::{
        primitives::{Aabb, Frustum},
        visibility::{NoCpuCulling, NoFrustumCulling, RenderLayers},
    },
    ecs::{entity::EntityHashMap, query::QueryData},
    math::{Affine3A, bounding::BoundingVolume},
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::{
    look::{Look, Pass},
    sort,
    splat::Canvas,
};
use crate::{
    effect::{Effect, look::Fog},
    gpu::{buffer::GpuBuffer, context::Compute, error::ComputeError, memory::Allocation},
    simulation::{
        clock::SimulationClock,
        error::{SwarmError, warning},
        pool::attributes::Planes,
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
    pub planes: Planes,
    pub passes: Vec<Pass>,
    /// No more slots than this are in use.
    pub slots: u32,
    /// Its attributes, tables, particles and ledger.
    pub buffers: [Arc<Allocation>; 4],
    /// Where it sorts among transparent objects.
    pub centre: Vec3,
}

/// A swarm before one camera. One that is out of sight only has its pipelines made ready.
#[derive(Clone)]
pub(super) struct Sight {
    pub swarm: Arc<Drawn>,
    pub is_in_view: bool,
    pub order: Option<Arc<Allocation>>,
    /// The sums and the list of large spots, if it may be splatted.
    pub canvas: Option<[Arc<Allocation>; 2]>,
}

#[derive(Clone)]
pub(super) struct CameraList {
    pub depth: Option<AssetId<Image>>,
    pub sights: Vec<Sight>,
}

/// By the camera's entity in the main world.
#[derive(Resource, Clone, Default)]
pub(super) struct DrawList(pub EntityHashMap<CameraList>);

#[derive(QueryData)]
pub(super) struct Viewer {
    pub entity: Entity,
    camera: &'static Camera,
    layers: Option<&'static RenderLayers>,
    is_2d: Has<Camera2d>,
    is_3d: Has<Camera3d>,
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
    has_lights: bool,
) -> impl Iterator<Item = (&'static str, &'static str)> {
    let in_2d = is_2d.then_some("a 2D camera draws it; remove the setting, or use a 3D camera");
    let unlit = in_2d.or((!has_lights).then_some(
        "it needs Bevy's `PbrPlugin` and the cargo feature `pbr` of bevy_motes; add them",
    ));
    let settings = [
        ("`SoftEdges`", effect.is_soft(), in_2d),
        ("`Lit`", effect.lit.is_some(), unlit),
        ("`Fog`", effect.fog == Some(Fog(true)), unlit),
    ];
    settings
        .into_iter()
        .filter_map(|(setting, is_asked, cause)| Some((setting, cause.filter(|_| is_asked)?)))
}

#[derive(Default)]
pub(super) struct Memory {
    /// By camera and swarm.
    orders: HashMap<(Entity, Entity), GpuBuffer<u32>>,
    canvases: HashMap<(Entity, Entity), Canvas>,
    warned: HashSet<(Entity, &'static str)>,
}

/// Gives `None` while its kernels compile.
fn sorted(
    compute: &Compute,
    live: &Live,
    viewer: &ViewerItem,
    overstep: f32,
    old: Option<GpuBuffer<u32>>,
) -> Result<Option<GpuBuffer<u32>>, ComputeError> {
    let capacity = live.loaded.effect.capacity;
    if !sort::is_ready(compute, capacity)? {
        return Ok(None);
    }
    let order = old
        .filter(|order| order.len() == capacity as usize)
        .map_or_else(|| compute.labelled("depth order", capacity as usize), Ok)?;
    sort::sort(compute, &live.pool, *viewer.transform.back(), overstep, &order)?;
    Ok(Some(order))
}

type Swarms<'a> = (
    Entity,
    &'a mut Runtime,
    &'a SwarmStatus,
    &'a InheritedVisibility,
    Option<&'a RenderLayers>,
    Has<NoFrustumCulling>,
);

pub(super) fn list_draws(
    mut commands: Commands,
    (compute, clock, has_lights): (Res<Compute>, Res<SimulationClock>, Option<Res<HasLights>>),
    mut list: ResMut<DrawList>,
    mut memory: Local<Memory>,
    cameras: Query<Viewer>,
    mut swarms: Query<Swarms>,
) {
    let camera_list = |viewer: ViewerItem| {
        (
            viewer.entity,
            CameraList { depth: viewer.depth.map(|depth| depth.image.id()), sights: Vec::new() },
        )
    };
    list.0 = cameras.iter().map(camera_list).collect();
    memory.orders.retain(|&(camera, swarm), _| cameras.contains(camera) && swarms.contains(swarm));
    let mut canvases = std::mem::take(&mut memory.canvases);
    memory.warned.retain(|&(swarm, _)| swarms.contains(swarm));

    for (entity, mut runtime, status, visibility, layers, is_never_culled) in &mut swarms {
        let overstep =
            if *status == SwarmStatus::Running { clock.overstep() * runtime.pace } else { 0.0 };
        let (bounds, is_sure) = runtime.drawn_bounds(overstep);
        let Some(live @ Live { loaded, pool, .. }) = &runtime.live else {
            continue;
        };
        let swarm = Arc::new(Drawn {
            entity,
            look: Look::new(live, overstep),
            planes: pool.planes(),
            passes: Pass::all_of(&loaded.effect).collect(),
            slots: pool.bound(),
            buffers: [
                pool.attributes.buffer.allocation(),
                pool.tables.buffer.allocation(),
                pool.particles().allocation(),
                pool.ledger.allocation(),
            ],
            centre: bounds.map_or(Vec3::ZERO, |bounds| bounds.center().into()),
        });
        let bounds = bounds.map(|bounds| Aabb::from_min_max(bounds.min.into(), bounds.max.into()));
        for viewer in audience(&cameras, &loaded.effect, layers)
            .into_iter()
            .filter(|_| !swarm.passes.is_empty())
        {
            for (setting, cause) in ignored(&loaded.effect, viewer.is_2d, has_lights.is_some()) {
                if memory.warned.insert((entity, setting)) {
                    commands.queue(warning(entity, SwarmError::Ignored { setting, cause }));
                }
            }
            let meets_frustum = bounds.is_some_and(|bounds| {
                viewer.frustum.intersects_obb(&bounds, &Affine3A::IDENTITY, true, false)
            });
            let mut is_in_view = visibility.get()
                && swarm.slots > 0
                && (meets_frustum || !is_sure || is_never_culled || viewer.never_culls);
            let (key, mut order) = ((viewer.entity, entity), None);
            if !loaded.effect.blend.needs_sorting() {
                memory.orders.remove(&key);
            } else if is_in_view {
                let outcome = sorted(&compute, live, &viewer, overstep, memory.orders.remove(&key));
                let buffer = outcome.unwrap_or_else(|error| {
                    compute.report(error);
                    None
                });
                (is_in_view, order) =
                    (buffer.is_some(), buffer.as_ref().map(GpuBuffer::allocation));
                memory.orders.extend(buffer.map(|buffer| (key, buffer)));
            }
            let viewport = viewer.camera.physical_viewport_size().filter(|_| viewer.is_3d);
            let canvas = viewport.and_then(|size| {
                Canvas::for_swarm(
                    &compute,
                    &loaded.effect,
                    swarm.slots,
                    size,
                    canvases.remove(&key),
                )
            });
            let sight = Sight {
                swarm: swarm.clone(),
                is_in_view,
                order,
                canvas: canvas.as_ref().map(Canvas::allocations),
            };
            memory.canvases.extend(canvas.map(|canvas| (key, canvas)));
            list.0.entry(viewer.entity).and_modify(|list| list.sights.push(sight));
        }
    }
}

/// Lets shaders read the depth buffers of the cameras that need that.
pub(super) fn open_depth(list: Res<DrawList>, mut cameras: Query<&mut Camera3d>) {
    let needs_depth = |list: &CameraList| {
        list.depth.is_some() || list.sights.iter().any(|sight| sight.canvas.is_some())
    };
    let mut cameras = cameras.iter_many_mut(
        list.0.iter().filter(|(_, list)| needs_depth(list)).map(|(camera, _)| camera),
    );
    while let Some(mut camera) = cameras.fetch_next() {
        let usages = wgpu::TextureUsages::from(camera.depth_texture_usages)
            | wgpu::TextureUsages::TEXTURE_BINDING;
        camera.depth_texture_usages = usages.into();
    }
}
