//! An octree over the entities that have some component.

use std::{marker::PhantomData, sync::Arc};

use bevy::{
    ecs::{lifecycle::HookContext, world::DeferredWorld},
    prelude::*,
};
use encase::ShaderType;

use super::{
    build::OctreeBuilder,
    cpu::{CpuOctree, search::CpuSearchTree},
    properties::{self, OctreePoint},
    query::{
        self,
        answers::{Answer, Answers},
        per_frame::{InFlight, LatestAnswer},
        probe::Probe,
    },
    tree::{GpuOctree, OctreeFields, PICK},
};
use crate::{
    backend::{Backend, BackendSettings, Workers},
    gpu::{
        buffer::GpuBuffer,
        context::{Compute, Stamp},
        error::ComputeError,
        journal::Journal,
        kernel::build::Build,
        layout::{GpuType, stride},
    },
    readback::read::GpuRead,
};

/// Builds an [`EntityOctree`] on every frame, over the entities with an `M` and a `GlobalTransform`.
///
/// An [`OctreePoint`] gives one a radius and layers.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// #[derive(Component)]
/// struct Unit;
///
/// fn recruit(mut commands: Commands) {
///     commands.spawn((Unit, EntityProbe::<Unit>::new(Probe::nearest(Vec3::ZERO, 4))));
/// }
///
/// fn look_around(units: Query<&EntityProbe<Unit>>) {
///     for answer in units.iter().filter_map(EntityProbe::answer) {
///         let neighbours: Vec<Entity> = answer.points().map(|found| found.id).collect();
///     }
/// }
///
/// App::new().add_plugins((DefaultPlugins, MotesPlugins, EntityOctreePlugin::<Unit>::default()));
/// ```
pub struct EntityOctreePlugin<M>(PhantomData<fn(M)>);

impl<M> Default for EntityOctreePlugin<M> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<M: Component> Plugin for EntityOctreePlugin<M> {
    fn build(&self, app: &mut App) {
        let connect = |mut commands: Commands, journal: Option<Res<Journal>>| match journal {
            Some(journal) => commands.insert_resource(EntityOctree::<M> {
                journal: journal.clone(),
                built: None,
                entities: default(),
                marker: PhantomData,
            }),
            None => error!("`EntityOctreePlugin` needs `MotesPlugins`, and does nothing"),
        };
        app.insert_resource(HasPlugin::<M>(PhantomData));
        app.add_systems(PreStartup, connect).add_systems(
            PostUpdate,
            rebuild::<M>
                .after(TransformSystems::Propagate)
                .run_if(resource_exists::<EntityOctree<M>>),
        );
    }
}

/// Marks that the app has the [`EntityOctreePlugin`] for `M`.
#[derive(Resource)]
struct HasPlugin<M: Component>(PhantomData<fn(M)>);

/// The octree over the entities with an `M`, as they were in the last `PostUpdate`. See [`EntityOctreePlugin`].
#[derive(Resource)]
pub struct EntityOctree<M: Component> {
    journal: Journal,
    built: Option<BuiltTree>,
    entities: Arc<[Entity]>,
    marker: PhantomData<fn(M)>,
}

/// The entities of a tree, in the order of their ids.
struct Members {
    positions: Vec<[f32; 3]>,
    /// It is empty if none has a radius or layers of its own.
    properties: Vec<OctreePoint>,
}

impl Members {
    fn properties_of(&self, index: usize) -> OctreePoint {
        self.properties.get(index).copied().unwrap_or_default()
    }
}

/// An entity with its radius and layers, as the GPU takes it.
#[derive(Clone, Copy, ShaderType, Reflect)]
#[repr(C)]
struct MemberRecord {
    position: [f32; 3],
    radius: f32,
    layers: u32,
}

/// The latest tree, on the backend that built it.
enum BuiltTree {
    /// The words of `records` hold positions, or a [`MemberRecord`] for each entity.
    Gpu {
        compute: Compute,
        tree: Box<GpuOctree>,
        records: GpuBuffer<u32>,
    },
    Cpu {
        workers: Workers,
        tree: Box<CpuOctree>,
    },
}

impl BuiltTree {
    fn on_gpu(
        old: Option<Self>,
        compute: &Compute,
        members: &Members,
    ) -> Result<Self, ComputeError> {
        let Members { positions, properties } = members;
        if properties.is_empty() {
            return Self::over_records(old, compute, positions, OctreeFields::None);
        }
        let records = positions.iter().zip(properties).map(|(&position, point)| MemberRecord {
            position,
            radius: point.radius,
            layers: point.layers.0,
        });
        let has_radii = properties.iter().any(|point| point.radius > 0.0);
        let fields = if has_radii { OctreeFields::RadiusAndLayers } else { OctreeFields::Layers };
        Self::over_records(old, compute, &Vec::from_iter(records), fields)
    }

    fn over_records<T: GpuType>(
        old: Option<Self>,
        compute: &Compute,
        members: &[T],
        fields: OctreeFields,
    ) -> Result<Self, ComputeError> {
        let len = members.len();
        let words = stride::<T>() / 4;
        let (mut tree, records) = match old {
            Some(Self::Gpu { compute: old_compute, tree, records })
                if !old_compute.is_lost()
                    && (len..=8 * len.max(128)).contains(&tree.capacity())
                    && records.len() >= words * tree.capacity() =>
            {
                (tree, records)
            }
            _ => (
                compute.octree(len + len / 2)?.into(),
                compute.labelled("entity positions", words * (len + len / 2))?,
            ),
        };
        tree.fields = fields;
        compute.write(&records.cast(), 0, members)?;
        compute.build_over_first(&mut tree, &records.cast::<T>(), len as u32)?;
        Ok(Self::Gpu { compute: compute.clone(), tree, records })
    }

    fn on_cpu(old: Option<Self>, workers: Workers, members: &Members) -> Self {
        let Members { positions, properties } = members;
        let mut tree = if let Some(Self::Cpu { tree, .. }) = old { tree } else { default() };
        tree.build(workers, positions.len(), |index| Vec3::from(positions[index]).extend(1.0));
        if !properties.is_empty() {
            tree.set_properties(workers, |index| properties[index]);
        }
        Self::Cpu { workers, tree }
    }
}

impl<M: Component> EntityOctree<M> {
    /// Answers a batch of probes. An entity may be despawned by the time that they name it.
    pub fn ask(&self, probes: impl IntoIterator<Item = Probe>) -> GpuRead<Answers<Entity>> {
        let entities = self.entities.clone();
        let map_id = Arc::new(move |index| entities[index as usize]);
        match &self.built {
            Some(BuiltTree::Gpu { compute, tree, .. }) => {
                compute.search(&tree.searchable(), probes, map_id, None)
            }
            Some(BuiltTree::Cpu { workers, tree }) => {
                let id_of = &|slot| tree.source_of(slot) as u64;
                self.journal.search(
                    Some(&CpuSearchTree { tree, id_of, workers: *workers }),
                    probes,
                    map_id,
                    None,
                )
            }
            None => self.journal.search(None, probes, map_id, None),
        }
    }

    /// What built it last, unless it has no entities. It is the GPU where that is possible, once the
    /// kernels have compiled.
    pub fn backend(&self) -> Option<Backend> {
        self.built.as_ref().map(|built| match built {
            BuiltTree::Gpu { .. } => Backend::Gpu,
            BuiltTree::Cpu { .. } => Backend::Cpu,
        })
    }
}

/// Asks the [`EntityOctree`] of `M` on every frame, and keeps the latest answer. It never finds its own entity.
#[derive(Component)]
#[require(Transform)]
#[component(on_add = Self::check_plugin)]
pub struct EntityProbe<M: Component> {
    /// It is [placed](Probe::placed) and turned with this entity.
    pub probe: Probe,
    latest: LatestAnswer<Entity>,
    marker: PhantomData<fn(M)>,
}

impl<M: Component> EntityProbe<M> {
    /// One with no answer yet.
    pub const fn new(probe: Probe) -> Self {
        Self { probe, latest: LatestAnswer::NONE, marker: PhantomData }
    }

    /// What it found, a frame or two ago.
    pub fn answer(&self) -> Option<Answer<'_, Entity>> {
        self.latest.answer()
    }

    /// When that was asked.
    pub fn stamp(&self) -> Option<Stamp> {
        self.latest.stamp()
    }

    fn check_plugin(world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        if !world.contains_resource::<HasPlugin<M>>() {
            warn_once!(
                "the `EntityProbe` of {entity} gets no answers; add `EntityOctreePlugin::<{}>` to the app",
                ShortName::of::<M>()
            );
        }
    }
}

impl<M: Component> Clone for EntityProbe<M> {
    fn clone(&self) -> Self {
        Self { latest: self.latest.clone(), ..*self }
    }
}

/// An entity's radius and layers. A radius that is out of range is reported, and counts as 0.
fn checked(journal: &Journal, entity: Entity, point: Option<&OctreePoint>) -> OctreePoint {
    let point = point.copied().unwrap_or_default();
    if point.has_valid_radius() {
        return point;
    }
    let problem =
        format!("the radius of {entity} is not a number from 0 to 1e18, so it counts as 0");
    journal.report(ComputeError::Arguments { what: "an `OctreePoint`", problem });
    OctreePoint { radius: 0.0, ..point }
}

/// Builds the tree anew, and asks it the probes of all entities that have an [`EntityProbe`].
fn rebuild<M: Component>(
    mut tree: ResMut<EntityOctree<M>>,
    compute: Option<Res<Compute>>,
    settings: Res<BackendSettings>,
    in_flight: Local<InFlight>,
    members: Query<
        (Entity, &GlobalTransform, Option<&EntityProbe<M>>, Option<&OctreePoint>),
        With<M>,
    >,
    with_properties: Query<(), (With<M>, With<OctreePoint>)>,
    outsiders: Query<(Entity, &GlobalTransform, &EntityProbe<M>), Without<M>>,
) {
    let (entities, positions): (Vec<_>, Vec<_>) = members
        .iter()
        .map(|(entity, transform, ..)| (entity, transform.translation().to_array()))
        .unzip();
    let mut properties = Vec::new();
    if !with_properties.is_empty() {
        properties.extend(
            members.iter().map(|(entity, .., point)| checked(&tree.journal, entity, point)),
        );
    }
    let points = Members { positions, properties };
    let can_build = |compute: &Res<Compute>| {
        // Builds that waited for their kernels would pile up, and all run in one frame.
        let kernels = OctreeBuilder::kernels().chain([PICK]).chain(query::KERNELS);
        let kernels = kernels
            .chain(properties::gpu::KERNELS.into_iter().filter(|_| !points.properties.is_empty()));
        settings.forced != Some(Backend::Cpu)
            && !compute.is_lost()
            && !compute.capabilities().is_downlevel()
            && Build::are_ready(kernels.map(|kernel| compute.build_of(kernel))) == Ok(true)
    };
    let old = tree.built.take();
    let built = match compute.filter(can_build) {
        _ if entities.is_empty() => Ok(None),
        Some(compute) => BuiltTree::on_gpu(old, &compute, &points).map(Some),
        None => Ok(Some(BuiltTree::on_cpu(old, settings.workers(), &points))),
    };
    match built {
        Ok(built) => {
            tree.built = built;
            tree.entities = entities.into();
        }
        Err(error) => return tree.journal.report(error),
    }
    let of_members = (0..).zip(&members).filter_map(|(index, (entity, transform, asker, _))| {
        let probe = asker?.probe.placed(transform);
        let own = points.properties_of(index as usize);
        Some((entity, probe.leaving_out(index, transform.translation(), own)))
    });
    let of_outsiders =
        outsiders.iter().map(|(entity, transform, asker)| (entity, asker.probe.placed(transform)));
    let (askers, probes): (Vec<_>, Vec<_>) = of_members.chain(of_outsiders).unzip();
    if !askers.is_empty() && in_flight.has_room() {
        in_flight.deliver(tree.ask(probes), askers, |asker: &mut EntityProbe<M>| {
            Some(&mut asker.latest)
        });
    }
}
