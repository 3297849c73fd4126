//! Saves a swarm with its children and its emitters, restores it, and rewinds it.
//!
//! All three work on a [`Checkpoint`](checkpoint::Checkpoint). A save has the particles on the CPU, and a rewind keeps them where they are.

mod checkpoint;
pub(crate) mod file;
mod matching;
pub(super) mod pending;
mod put_back;
pub(crate) mod rewind;

use std::sync::{Arc, Mutex};

use bevy::{asset::uuid::Uuid, prelude::*};
use checkpoint::{Checkpoint, meets_scene};
use file::{Contents, SwarmSave};
use pending::{PendingRestore, restore_pending};

use super::{
    edits::apply_edits,
    family::{Family, members_of},
    route::{SharedSwarms, find_or_make},
    state::CurrentState,
    status::SwarmStatus,
    time::SwarmTime,
};
use crate::{
    gpu::{journal::Journal, lock},
    simulation::{
        emit::target::SwarmTarget,
        fault::{RestoreError, SwarmError, fault},
        scene::saved::save_parts,
        schedule::{FindSwarms, StepPhase, StepSwarms},
    },
};

/// Trigger it to save a swarm as it is at that moment, with its layers, its sub-emitters and its emitters.
///
/// [`SwarmSaved`] brings the save a frame or two later. `docs/game-objects.md` says what it holds.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn quick_save(mut commands: Commands, enemies: Single<Entity, With<Swarm>>) {
///     commands.trigger(SaveSwarm::new(*enemies));
/// }
///
/// fn write(saved: On<SwarmSaved>) -> Result {
///     Ok(std::fs::write("enemies.save", saved.save.to_bytes())?)
/// }
///
/// fn quick_load(mut commands: Commands, enemies: Single<Entity, With<Swarm>>) -> Result {
///     let save = SwarmSave::from_bytes(&std::fs::read("enemies.save")?)?;
///     commands.trigger(Restore::new(*enemies, save));
///     Ok(())
/// }
/// ```
#[derive(Event, Clone, Debug)]
pub struct SaveSwarm(SwarmTarget);

impl SaveSwarm {
    /// For the swarm on an entity, or an effect's shared swarm.
    pub fn new(target: impl Into<SwarmTarget>) -> Self {
        Self(target.into())
    }
}

/// Triggered on a swarm when the save that [`SaveSwarm`] asked for has arrived, even if the swarm is gone by then.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct SwarmSaved {
    /// The swarm.
    pub entity: Entity,
    /// All its state.
    pub save: SwarmSave,
}

/// Trigger it to put a [`SwarmSave`] in place of all that a swarm has. It acts at once, or else as soon as the swarm is running.
///
/// A save that does not fit is a [`SwarmFault`](crate::SwarmFault), and changes nothing. See [`SaveSwarm`] for an example.
#[derive(Event, Clone, Debug)]
pub struct Restore {
    target: SwarmTarget,
    save: SwarmSave,
}

impl Restore {
    /// For the swarm on an entity, or an effect's shared swarm.
    pub fn new(target: impl Into<SwarmTarget>, save: SwarmSave) -> Self {
        Self { target: target.into(), save }
    }
}

/// Triggered on a swarm once a [`Restore`] or a [`Rewind`](crate::Rewind) has acted on it.
#[derive(EntityEvent, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SwarmRestored {
    /// The swarm.
    pub entity: Entity,
    /// How many steps it has now taken. Its events of later steps have been undone.
    pub step: u64,
}

/// Tells this world from all others, whose entities mean nothing here.
#[derive(Resource)]
struct WorldToken(u128);

pub(super) fn plugin(app: &mut App) {
    app.insert_resource(WorldToken(Uuid::new_v4().as_u128()))
        .add_plugins(rewind::plugin)
        .add_observer(|asked: On<SaveSwarm>, mut commands: Commands| {
            let SaveSwarm(target) = asked.clone();
            commands.queue(move |world: &mut World| save(world, &target));
        })
        .add_observer(|asked: On<Restore>, mut commands: Commands| {
            let Restore { target, save } = asked.clone();
            commands.queue(move |world: &mut World| begin_restore(world, &target, save));
        })
        .add_systems(StepSwarms, restore_pending.in_set(StepPhase::Begin));
}

/// Hands the swarms the bursts, the emitters and the changes that the game has made so far.
pub(super) fn catch_up(world: &mut World) {
    // It fails only within that schedule, which is doing just this.
    _ = world.try_run_schedule(FindSwarms);
    _ = world.run_system_cached(apply_edits);
}

/// The members of a swarm's family, if it is no child and all are running.
fn running_family(world: &World, root: Entity) -> Result<Vec<Entity>, SwarmError> {
    let (family, members) =
        (world.get::<Family>(root).ok_or(SwarmError::NotASwarm)?, members_of(world, root));
    let is_running = |&member: &Entity| {
        let state = world.get::<CurrentState>(member).and_then(|current| current.0.as_ref());
        world.get(member) == Some(&SwarmStatus::Running)
            && state
                .zip(world.get::<Family>(member))
                .is_some_and(|(state, own)| own.is_whole(state))
    };
    if family.is_child() || !members.iter().all(is_running) {
        Err(RestoreError::NotRunning.into())
    } else {
        Ok(members)
    }
}

fn save(world: &mut World, target: &SwarmTarget) {
    catch_up(world);
    let Some(root) = world.resource::<SharedSwarms>().find(target) else {
        return error!(
            "`SaveSwarm` names an effect that has no shared swarm; spawn a `Swarm` of it, which stays while it is empty"
        );
    };
    running_family(world, root)
        .and_then(|members| read_family(world, &members))
        .unwrap_or_else(|error| fault(root, error)(world));
}

/// Reads the particles of all members. The last to arrive completes the save.
fn read_family(world: &mut World, members: &[Entity]) -> Result<(), SwarmError> {
    let parts = if meets_scene(world, members) { save_parts(world) } else { Vec::new() };
    let checkpoint = Checkpoint::of(world, members).ok_or(RestoreError::NotRunning)?;
    let contents = Contents {
        world: world.resource::<WorldToken>().0,
        checkpoint,
        parts,
        particles: vec![default(); members.len()],
    };
    let (root, gathered) = (members[0], Arc::new(Mutex::new(Some(contents))));
    let states = members.iter().filter_map(|&member| world.get::<CurrentState>(member)?.0.as_ref());
    for (index, (state, gathered)) in
        states.zip(std::iter::repeat_n(gathered, members.len())).enumerate()
    {
        state.particles.save(
            &state.compiled,
            world.resource::<Journal>(),
            move |world, particles| {
                let contents = lock(&gathered).take().zip(particles);
                *lock(&gathered) = contents.map(|(mut contents, particles)| {
                    contents.particles[index] = particles;
                    contents
                });
                match Arc::into_inner(gathered).map(|all| lock(&all).take()) {
                    Some(Some(contents)) => {
                        world.trigger(SwarmSaved { entity: root, save: SwarmSave::new(contents) })
                    }
                    Some(None) => fault(root, RestoreError::NotRunning)(world),
                    None => {}
                }
            },
        )?;
    }
    Ok(())
}

fn begin_restore(world: &mut World, target: &SwarmTarget, save: SwarmSave) {
    // This forgets a shared swarm that the game has despawned.
    catch_up(world);
    let root = find_or_make(world, target);
    catch_up(world);
    if world.get(root) == Some(&SwarmStatus::Waiting) || pending::has_loading_colliders(world) {
        let pending = PendingRestore::new(world, root, save);
        world.entity_mut(root).insert(pending);
    } else {
        conclude(restore(world, root, &save, Vec3::ZERO), world, root);
    }
}

/// `offset` is how far the world's origin has moved all things since the restore was asked for.
fn restore(
    world: &mut World,
    root: Entity,
    save: &SwarmSave,
    offset: Vec3,
) -> Result<(), SwarmError> {
    let members = running_family(world, root)?;
    put_back::restore(world, &members, save.contents(), offset)
}

fn conclude(outcome: Result<(), SwarmError>, world: &mut World, root: Entity) {
    match outcome {
        Ok(()) => announce(world, root),
        Err(error) => fault(root, error)(world),
    }
}

fn announce(world: &mut World, root: Entity) {
    if let Some(step) = world.get::<SwarmTime>(root).map(|time| time.steps) {
        world.trigger(SwarmRestored { entity: root, step });
    }
}
