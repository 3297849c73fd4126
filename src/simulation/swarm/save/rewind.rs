//! Keeps the last steps of swarms where their particles are, and goes back to one of them.

use std::{collections::VecDeque, sync::Arc};

use bevy::prelude::*;

use super::{
    announce, catch_up,
    checkpoint::{Checkpoint, meets_scene},
    put_back::{Occasion, put_back},
    running_family,
};
use crate::simulation::{
    backend::{particles::Particles, saved::KeptParticles},
    compiled::effect::CompiledEffect,
    fault::{RestoreError, SwarmError, fault},
    feedback::undo::UndoLog,
    scene::saved::{KeptParts, restore_parts, shifted_parts},
    schedule::{FramePhase, StepPhase, StepSwarms},
    swarm::{
        family::{Family, members_of},
        shift::shift_by,
        state::CurrentState,
    },
    time::{
        clock::{Round, SimulationClock},
        origin::Origin,
        rounds::NeedsStepRounds,
    },
};

/// Put it on a [`Swarm`](crate::Swarm) to keep its last steps, so that a [`Rewind`] can go back to them with no readback.
///
/// Each kept step takes about half the memory of the swarm's particles and attributes, on their backend. The swarm's layers,
/// sub-emitters and emitters are kept with it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[reflect(Component)]
#[require(History)]
pub struct KeepSteps {
    steps: u32,
    #[reflect(ignore)]
    available: u32,
}

impl KeepSteps {
    /// The most steps that can be kept.
    pub const MOST: u32 = 4_096;

    /// Enough to go back this many steps of the clock. More than [`MOST`](Self::MOST) count as that.
    pub const fn new(steps: u32) -> Self {
        Self { steps, available: 0 }
    }

    /// How many steps it can go back at present. That starts again from 0 after a [`Restore`](crate::Restore), and when the swarm
    /// starts again.
    pub fn available(&self) -> u32 {
        self.available
    }
}

/// Trigger it to take all swarms that have [`KeepSteps`] back by some steps of the clock, at once.
///
/// They and their emitters are then as they were just after that step. Put your own entities back too, and play the steps again
/// with [`TakeStep`](crate::TakeStep). A swarm that has taken fewer steps in all goes back to its start. If another has not kept so
/// many, that is a [`SwarmFault`](crate::SwarmFault) and none goes back.
///
/// The totals of [`Hits`](crate::Hits) and [`SensorReading`](crate::SensorReading) lose what those swarms added in the undone steps, and
/// their events that have yet to arrive never do.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::{TakeStep, prelude::*};
/// fn roll_back(mut commands: Commands) {
///     commands.trigger(Rewind::by(3));
///     (0..3).for_each(|_| commands.queue(TakeStep));
/// }
/// ```
#[derive(Event, Clone, Copy, Debug)]
pub struct Rewind(u32);

impl Rewind {
    /// Back by this many steps. With 0, it undoes what has happened since the last one.
    pub const fn by(steps: u32) -> Self {
        Self(steps)
    }
}

/// What all swarms share after one step.
struct KeptScene {
    parts: KeptParts,
    origin: Origin,
    /// The end of the [`UndoLog`].
    log_end: u64,
}

struct KeptStep {
    checkpoint: Checkpoint,
    particles: Vec<KeptParticles>,
    scene: Arc<KeptScene>,
}

#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
struct History {
    /// The oldest first.
    steps: VecDeque<KeptStep>,
    /// Copies that are no longer needed, and whose memory can be used again.
    spare: Vec<Vec<KeptParticles>>,
    /// A step has been taken since the first was kept.
    has_begun: bool,
    /// The fault that has stopped it.
    fault: Option<SwarmError>,
}

impl History {
    /// The index of the kept step that is this many back.
    fn index_of(&self, steps: u32) -> Result<usize, RestoreError> {
        let starts_at_start =
            self.steps.front().is_some_and(|first| first.checkpoint.swarms[0].steps == 0);
        let index =
            self.steps.len().checked_sub(1 + steps as usize).or(starts_at_start.then_some(0));
        index.ok_or(RestoreError::TooFar {
            asked: steps,
            kept: self.steps.len().saturating_sub(1) as u32,
        })
    }
}

pub(super) fn plugin(app: &mut App) {
    app.add_observer(|asked: On<Rewind>, mut commands: Commands| {
        let Rewind(steps) = *asked;
        commands.queue(move |world: &mut World| rewind(world, steps));
    })
    .add_observer(|removed: On<Remove, KeepSteps>, mut commands: Commands| {
        _ = commands.entity(removed.entity).try_remove::<History>()
    })
    .add_systems(PostUpdate, ask_for_step_rounds.in_set(FramePhase::Follow))
    .add_systems(
        StepSwarms,
        (keep_start.in_set(StepPhase::ProvideScene), keep_step.in_set(StepPhase::Keep)),
    );
}

fn ask_for_step_rounds(kept: Query<(), With<KeepSteps>>, mut needs: ResMut<NeedsStepRounds>) {
    needs.0 = !kept.is_empty();
}

type KeptSwarms = QueryState<Entity, With<KeepSteps>>;

/// Drops all that a swarm has kept.
pub(super) fn forget_steps(world: &mut World, root: Entity) {
    world.get_mut::<History>(root).into_iter().for_each(|mut history| *history = default());
    world.get_mut::<KeepSteps>(root).into_iter().for_each(|mut keep| keep.available = 0);
}

/// Marks the families that keep their steps, and keeps the state before the first step of those that have nothing yet.
fn keep_start(world: &mut World, kept: &mut KeptSwarms, mut marked: Local<Vec<Entity>>) {
    let roots: Vec<_> = kept.iter(world).collect();
    let members: Vec<_> = roots.iter().flat_map(|&root| members_of(world, root)).collect();
    for (&member, is_kept) in
        marked.iter().map(|own| (own, false)).chain(members.iter().map(|own| (own, true)))
    {
        world
            .get_mut::<Family>(member)
            .into_iter()
            .for_each(|mut family| family.bypass_change_detection().is_kept = is_kept);
    }
    *marked = members;
    if world.resource::<SimulationClock>().round() == Round::Step {
        let new: Vec<_> = roots
            .into_iter()
            .filter(|&root| {
                world.get::<History>(root).is_some_and(|history| history.steps.is_empty())
            })
            .collect();
        keep_all(world, &new, false);
        for root in new {
            // What waits was fired for this step, and will be fired again when that is played again.
            let first = world
                .get_mut::<History>(root)
                .and_then(|history| history.into_inner().steps.front_mut());
            first
                .into_iter()
                .flat_map(|first| &mut first.checkpoint.swarms)
                .for_each(|swarm| (swarm.bursts, swarm.points) = default());
        }
    }
}

fn keep_step(world: &mut World, kept: &mut KeptSwarms) {
    let is_step = world.resource::<SimulationClock>().round() == Round::Step;
    // Until its first step, what a swarm would go back to is how it is now.
    let is_due = |&root: &Entity| {
        is_step || world.get::<History>(root).is_some_and(|history| !history.has_begun)
    };
    let roots: Vec<_> = kept.iter(world).collect();
    keep_all(world, &roots.iter().copied().filter(is_due).collect::<Vec<_>>(), is_step);
    let oldest = roots
        .iter()
        .filter_map(|&root| Some(world.get::<History>(root)?.steps.front()?.scene.log_end))
        .min();
    world.resource_mut::<UndoLog>().forget_before(oldest.unwrap_or(u64::MAX));
}

fn keep_all(world: &mut World, roots: &[Entity], is_step: bool) {
    let families: Vec<_> = roots.iter().map(|&root| (root, running_family(world, root))).collect();
    let needs_parts = families
        .iter()
        .any(|(_, members)| members.as_ref().is_ok_and(|members| meets_scene(world, members)));
    let parts = if needs_parts { KeptParts::new(world) } else { default() };
    let scene = Arc::new(KeptScene {
        parts,
        origin: *world.resource(),
        log_end: world.resource::<UndoLog>().end(),
    });
    for (root, members) in families {
        let Some(mut history) =
            world.get_mut::<History>(root).map(|mut history| std::mem::take(&mut *history))
        else {
            continue;
        };
        let is_child = world.get::<Family>(root).is_some_and(Family::is_child);
        let outcome = match members {
            Ok(members) => keep(world, &members, &mut history, &scene, is_step),
            Err(error) if is_child => Err(error),
            Err(_) => {
                history = default();
                Ok(())
            }
        };
        if let Err(error) = outcome {
            let known = std::mem::replace(
                &mut history,
                History { fault: Some(error.clone()), ..default() },
            )
            .fault;
            (known.as_ref() != Some(&error)).then(|| world.commands().queue(fault(root, error)));
        }
        store(world, root, history);
    }
}

fn store(world: &mut World, root: Entity, history: History) {
    let available = history.steps.len().saturating_sub(1) as u32;
    world
        .get_mut::<KeepSteps>(root)
        .into_iter()
        .for_each(|keep| _ = keep.map_unchanged(|keep| &mut keep.available).set_if_neq(available));
    world
        .get_mut::<History>(root)
        .into_iter()
        .zip([history])
        .for_each(|(mut own, history)| *own = history);
}

fn keep(
    world: &mut World,
    members: &[Entity],
    history: &mut History,
    scene: &Arc<KeptScene>,
    is_step: bool,
) -> Result<(), SwarmError> {
    let checkpoint = Checkpoint::of(world, members).ok_or(RestoreError::NotRunning)?;
    let is_same = |last: &KeptStep| {
        last.checkpoint
            .swarms
            .iter()
            .map(|own| own.generation)
            .eq(checkpoint.swarms.iter().map(|own| own.generation))
    };
    let most = world.get::<KeepSteps>(members[0]).map_or(0, |keep| keep.steps.min(KeepSteps::MOST))
        as usize;
    let room = if is_step && history.steps.back().is_some_and(is_same) { most } else { 0 };
    let dropped = history.steps.len().saturating_sub(room);
    history.spare.extend(history.steps.drain(..dropped).map(|old| old.particles));
    let mut spare = history.spare.pop().unwrap_or_default().into_iter();
    history.spare.truncate(most.saturating_sub(history.steps.len()));
    let states = members.iter().filter_map(|&member| world.get::<CurrentState>(member)?.0.as_ref());
    let particles =
        states.map(|state| state.particles.keep(spare.next())).collect::<Result<_, _>>()?;
    history.steps.push_back(KeptStep { checkpoint, particles, scene: scene.clone() });
    (history.has_begun, history.fault) = (is_step, None);
    Ok(())
}

fn rewind(world: &mut World, steps: u32) {
    catch_up(world);
    let roots: Vec<_> = world.query_filtered::<Entity, With<KeepSteps>>().iter(world).collect();
    let mut plans = Vec::new();
    for root in roots {
        // One that has yet to start has nothing to undo.
        let (Ok(members), Some(history)) =
            (running_family(world, root), world.get::<History>(root))
        else {
            continue;
        };
        let generations: Vec<_> = members
            .iter()
            .filter_map(|&member| Some(world.get::<CurrentState>(member)?.0.as_ref()?.generation))
            .collect();
        let is_same = |&index: &usize| {
            history.steps[index]
                .checkpoint
                .swarms
                .iter()
                .map(|own| &own.generation)
                .eq(&generations)
        };
        match history.index_of(steps).and_then(|index| {
            Some(index).filter(is_same).ok_or(RestoreError::TooFar { asked: steps, kept: 0 })
        }) {
            Ok(index) => plans.push((
                members,
                generations,
                index,
                history.steps[index].scene.clone(),
                history.steps.len() - 1 - index,
            )),
            Err(error) => return fault(root, error)(world),
        }
    }
    let Some(scene) =
        plans.iter().max_by_key(|(.., undone)| *undone).map(|(.., scene, _)| scene.clone())
    else {
        return warn_once!("`Rewind` has no effect, since no running swarm has `KeepSteps`");
    };
    let undone = scene.origin.undoable - world.resource::<Origin>().undoable;
    shift_by(world, undone.as_vec3());
    world.resource_mut::<Origin>().undoable = scene.origin.undoable;
    let parts = scene.parts.to_vec();
    let parts = shifted_parts(&parts, scene.origin.offset_since(world));
    restore_parts(world, parts.iter().map(|part| (part, part.entity.entity())), true);
    UndoLog::undo_from(world, scene.log_end);
    let roots: Vec<_> = plans.iter().map(|(members, ..)| members[0]).collect();
    for (members, generations, index, ..) in plans {
        let Some(mut history) =
            world.get_mut::<History>(members[0]).map(|mut history| std::mem::take(&mut *history))
        else {
            continue;
        };
        history.spare.extend(history.steps.drain(index + 1..).map(|undone| undone.particles));
        let KeptStep { checkpoint, particles, scene } = &history.steps[index];
        let offset = scene.origin.offset_since(world);
        let particles = &mut |member: usize, own: &mut Particles, compiled: &CompiledEffect| {
            own.rewind(compiled, &particles[member])
        };
        let outcome = put_back(
            world,
            &members,
            checkpoint,
            Occasion { is_same_world: true, is_rewind: true, offset, generations, particles },
        );
        store(world, members[0], history);
        outcome.unwrap_or_else(|error| fault(members[0], error)(world));
    }
    roots.into_iter().for_each(|root| announce(world, root));
}
