//! An octree over the entities that have some component.

use std::{marker::PhantomData, sync::Arc};

use bevy::prelude::*;

use super::{
    query::{
        answers::{Answer, Answers},
        probe::Probe,
        standing::{Latest, Traffic},
    },
    tree::GpuOctree,
};
use crate::{
    gpu::{
        buffer::GpuBuffer,
        context::{Compute, Stamp},
        error::ComputeError,
    },
    readback::read::GpuRead,
};

/// Builds an [`EntityOctree`] on every frame, over the entities with an `M` and a `GlobalTransform`.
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
        let connect = |mut commands: Commands, compute: Option<Res<Compute>>| match compute {
            Some(compute) => commands.insert_resource(EntityOctree::<M> {
                compute: compute.clone(),
                built: None,
                marker: PhantomData,
            }),
            None => error!(
                "`EntityOctreePlugin` needs `MotesPlugins` and a device with compute shaders, and does nothing"
            ),
        };
        app.add_systems(PreStartup, connect).add_systems(
            PostUpdate,
            rebuild::<M>
                .after(TransformSystems::Propagate)
                .run_if(resource_exists::<EntityOctree<M>>),
        );
    }
}

/// The octree over the entities with an `M`, as they were in the last `PostUpdate`. See [`EntityOctreePlugin`].
#[derive(Resource)]
pub struct EntityOctree<M: Component> {
    compute: Compute,
    built: Option<Built>,
    marker: PhantomData<fn(M)>,
}

struct Built {
    tree: GpuOctree,
    positions: GpuBuffer<[f32; 3]>,
    entities: Arc<[Entity]>,
}

impl<M: Component> EntityOctree<M> {
    /// Answers a batch of probes. An entity may be despawned by the time that they name it.
    pub fn ask(&self, probes: impl IntoIterator<Item = Probe>) -> GpuRead<Answers<Entity>> {
        let entities =
            self.built.as_ref().map_or_else(Arc::default, |built| built.entities.clone());
        let tree = self.built.as_ref().map(|built| built.tree.searchable());
        self.compute.search(
            tree.as_ref(),
            probes,
            Arc::new(move |index| entities[index as usize]),
            None,
        )
    }

    fn build(&mut self, entities: Vec<Entity>, positions: &[[f32; 3]]) -> Result<(), ComputeError> {
        let (compute, len) = (&self.compute, entities.len());
        let (mut tree, buffer) = match self
            .built
            .take()
            .filter(|old| len <= old.tree.capacity() && old.tree.capacity() <= 8 * len.max(128))
        {
            _ if len == 0 => return Ok(()),
            Some(old) => (old.tree, old.positions),
            None => (
                compute.octree(len + len / 2)?,
                compute.labelled("entity positions", len + len / 2)?,
            ),
        };
        compute.write(&buffer, 0, positions)?;
        compute.build_over_first(&mut tree, &buffer, len as u32)?;
        self.built = Some(Built { tree, positions: buffer, entities: entities.into() });
        Ok(())
    }
}

/// Asks the [`EntityOctree`] of `M` on every frame, and keeps the latest answer. It never finds its own entity.
#[derive(Component)]
#[require(Transform)]
pub struct EntityProbe<M: Component> {
    /// It is placed and turned with this entity, but not scaled, and a box is not turned.
    pub probe: Probe,
    latest: Latest<Entity>,
    marker: PhantomData<fn(M)>,
}

impl<M: Component> EntityProbe<M> {
    /// One with no answer yet.
    pub const fn new(probe: Probe) -> Self {
        Self { probe, latest: Latest::NONE, marker: PhantomData }
    }

    /// What it found, a frame or two ago.
    pub fn answer(&self) -> Option<Answer<'_, Entity>> {
        self.latest.answer()
    }

    /// When that was asked.
    pub fn stamp(&self) -> Option<Stamp> {
        self.latest.stamp()
    }
}

impl<M: Component> Clone for EntityProbe<M> {
    fn clone(&self) -> Self {
        Self { latest: self.latest.clone(), ..*self }
    }
}

fn rebuild<M: Component>(
    mut tree: ResMut<EntityOctree<M>>,
    traffic: Local<Traffic>,
    members: Query<(Entity, &GlobalTransform, Option<&EntityProbe<M>>), With<M>>,
    outsiders: Query<(Entity, &GlobalTransform, &EntityProbe<M>), Without<M>>,
) {
    let (entities, positions): (_, Vec<_>) = members
        .iter()
        .map(|(entity, transform, _)| (entity, transform.translation().to_array()))
        .unzip();
    if let Err(error) = tree.build(entities, &positions) {
        return tree.compute.report(error);
    }
    let own = (0..).zip(&members).filter_map(|(index, (entity, transform, asker))| {
        Some((entity, asker?.probe.placed(transform).leaving_out(index)))
    });
    let others =
        outsiders.iter().map(|(entity, transform, asker)| (entity, asker.probe.placed(transform)));
    let (askers, probes): (Vec<_>, Vec<_>) = own.chain(others).unzip();
    if !askers.is_empty() && traffic.has_room() {
        traffic.deliver(tree.ask(probes), askers, |asker: &mut EntityProbe<M>| {
            Some(&mut asker.latest)
        });
    }
}
