//! Leaves idle swarms out of a frame's work, until something happens that concerns them.
//!
//! When a swarm is found idle depends on readbacks, so no result may depend on whether it is dormant.

use bevy::{
    camera::visibility::{NoFrustumCulling, RenderLayers},
    ecs::{
        entity_disabling::Disabled,
        query::{Allow, QueryData},
    },
    prelude::*,
};

use super::{
    component::Swarm, family::Family, prepare::Preparation, spawn_queue::SpawnQueue,
    state::CurrentState, stats::SwarmStats, status::SwarmStatus, time::SwarmTime,
};
use crate::{
    gpu::{context::Compute, journal::Journal},
    simulation::{
        emit::emitter::{Emitter, FeedsSwarm},
        time::clock::SimulationClock,
    },
};

/// Each swarm is woken and prepared at least once in this many frames, for upkeep such as compiling ahead of need.
const UPKEEP_INTERVAL: u64 = 256;

/// Swarms take turns, so that each frame has a few of them.
pub(crate) fn is_upkeep_due(swarm: Entity, frame: u64) -> bool {
    (u64::from(swarm.index_u32()) + frame).is_multiple_of(UPKEEP_INTERVAL)
}

/// Marks a swarm that has no particles and nothing to make any. The swarms of its layers and sub-emitters are dormant with it.
#[derive(Component)]
#[component(storage = "SparseSet", clone_behavior = Ignore)]
pub(crate) struct Dormant {
    /// The swarm that it descends from, or itself.
    root: Entity,
    /// Its trails have a clock, which must keep running.
    has_trails: bool,
}

/// A filter for the swarms that take part in this frame.
pub(crate) type Awake = Without<Dormant>;

/// The command that wakes a swarm, with all its family.
pub(super) fn wake(swarm: Entity) -> impl FnOnce(&mut World) {
    move |world| {
        let mut members = Vec::from_iter(world.get::<Dormant>(swarm).map(|dormant| dormant.root));
        while let Some(member) = members.pop() {
            if let Ok(mut member) = world.get_entity_mut(member) {
                member.remove::<Dormant>();
                members.extend(member.get::<Family>().into_iter().flat_map(|own| &own.children));
            }
        }
    }
}

#[derive(QueryData)]
pub(super) struct Watched {
    entity: Entity,
    swarm: Ref<'static, Swarm>,
    queue: Ref<'static, SpawnQueue>,
    family: Ref<'static, Family>,
    layers: Option<Ref<'static, RenderLayers>>,
}

/// Wakes the swarms that the game has changed or sent particles to, those that are due their upkeep, and all
/// if a slab was closed.
pub(super) fn wake_changed(
    world: &mut World,
    dormant: &mut QueryState<Watched, With<Dormant>>,
    mut slabs_closed: Local<u32>,
) {
    let frame = world.resource::<Journal>().stamp().frame;
    let closed = world.get_resource::<Compute>().map_or(0, Compute::slabs_closed);
    let may_have_to_move = std::mem::replace(&mut *slabs_closed, closed) != closed;
    let must_wake = |watched: &WatchedItem| {
        may_have_to_move
            || is_upkeep_due(watched.entity, frame)
            || watched.swarm.is_changed()
            || watched.queue.is_changed()
            || (watched.family.given_layers != 0 && watched.family.is_changed())
            || watched.layers.as_ref().is_some_and(Ref::is_changed)
    };
    let woken: Vec<_> = dormant.iter(world).filter(must_wake).map(|own| own.entity).collect();
    woken.into_iter().for_each(|swarm| wake(swarm)(world));
}

type MayHaveStarted =
    Or<(Changed<Emitter>, Changed<FeedsSwarm>, Changed<Visibility>, Changed<InheritedVisibility>)>;

pub(super) fn wake_for_emitters(
    mut commands: Commands,
    emitters: Query<&FeedsSwarm, MayHaveStarted>,
    dormant: Query<(), With<Dormant>>,
) {
    let swarms = emitters.iter().map(FeedsSwarm::swarm).filter(|&swarm| dormant.contains(swarm));
    swarms.for_each(|swarm| commands.queue(wake(swarm)));
}

/// Removals leave no mark of a change, and what happened to an entity while it was disabled has gone unseen.
pub(super) fn wake_on_removal(
    removed: On<Remove, (Disabled, RenderLayers, NoFrustumCulling)>,
    mut commands: Commands,
    emitters: Query<&FeedsSwarm, Allow<Disabled>>,
    dormant: Query<(), (With<Dormant>, Allow<Disabled>)>,
) {
    let swarms =
        emitters.get(removed.entity).map(FeedsSwarm::swarm).into_iter().chain([removed.entity]);
    swarms.filter(|&swarm| dormant.contains(swarm)).for_each(|swarm| commands.queue(wake(swarm)));
}

/// Takes dormant swarms through the frame's steps, in which only their time goes by.
pub(super) fn pass_time(
    clock: Res<SimulationClock>,
    mut swarms: Query<(&Dormant, &mut SwarmTime, &mut SwarmStats, &mut CurrentState)>,
) {
    for (dormant, mut time, mut stats, mut current) in
        swarms.iter_mut().filter(|own| own.1.scale > 0.0)
    {
        time.overstep = clock.overstep() * time.scale;
        for step in clock.frame_steps() {
            let scale = f64::from(time.scale);
            time.advance(step.seconds * scale);
            (stats.step, stats.delay) = (time.steps, 0);
            if dormant.has_trails
                && let Some(state) = &mut current.0
            {
                state.skip_step(
                    step.seconds * scale,
                    clock.timestep() * scale.max(1.0),
                    time.seconds,
                );
            }
        }
    }
}

#[derive(QueryData)]
pub(super) struct Activity {
    entity: Entity,
    status: &'static SwarmStatus,
    current: &'static CurrentState,
    preparation: &'static Preparation,
    family: &'static Family,
}

impl ActivityItem<'_, '_> {
    fn may_be_dormant(&self) -> bool {
        self.current.0.as_ref().is_some_and(|state| {
            // A budget is adjusted in every frame.
            let has_budget = state.compiled.effect.time_budget.is_some();
            state.is_idle
                && *self.status == SwarmStatus::Running
                && state.reads.has_stats_of(state.last_change)
                && self.preparation.is_settled()
                && self.family.is_up_to_date(state)
                && !has_budget
        })
    }
}

pub(super) fn mark_dormant(mut commands: Commands, swarms: Query<Activity, Awake>) {
    for root in swarms.iter().filter(|own| own.may_be_dormant() && !own.family.is_child()) {
        let (root, mut waiting, mut members) = (root.entity, vec![root.entity], Vec::new());
        while let Some(Ok(member)) = waiting.last().map(|&member| swarms.get(member))
            && member.may_be_dormant()
        {
            waiting.pop();
            waiting.extend(&member.family.children);
            members.push(member);
        }
        for member in members.iter().filter(|_| waiting.is_empty()) {
            let has_trails =
                member.current.0.iter().any(|state| state.compiled.effect.look.trail.is_some());
            commands.entity(member.entity).try_insert(Dormant { root, has_trails });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Point, SpawnPoints,
        prelude::*,
        rig::{Rig, on_both_backends},
        simulation::swarm::emitters::HasVisibility,
    };

    /// An effect that has played once and is over.
    #[derive(Clone)]
    struct Played {
        effect: Handle<Effect>,
        emitter: Entity,
        swarm: Entity,
    }

    fn wait_until_dormant(rig: &mut Rig, swarm: Entity) {
        rig.step(10);
        assert!(rig.world().entity(swarm).contains::<Dormant>());
    }

    fn played(rig: &mut Rig) -> Played {
        let brief = || Effect::new(10).with(Lifetime::seconds(0.03));
        let sparks = SubEmitter::on_birth(rig.effect(brief()), 1);
        let launch = Launch::velocity(Vec3::ZERO).inherit(1.0);
        let effect = rig.effect(brief().with(Pulse::of(3)).with(launch).with(sparks));
        let emitter = rig.place(&effect, Vec3::ZERO);
        let swarm = rig.swarm_fed_by(emitter);
        wait_until_dormant(rig, swarm);
        Played { effect, emitter, swarm }
    }

    #[test]
    fn a_dormant_swarm_keeps_its_time_and_misses_no_step_of_what_wakes_it() {
        let causes: [fn(&mut Rig, Played); _] = [
            |rig, own| rig.world().trigger(Burst::new(&own.effect, 3)),
            |rig, own| {
                let points = [Point::new(Vec3::ZERO); 3].into_iter().collect();
                rig.world().trigger(SpawnPoints::new(own.swarm, points));
                // Points have a kernel of their own to wait for.
                rig.settle_all();
            },
            |rig, own| rig.get_mut::<Emitter>(own.emitter).restart(),
            |rig, own| rig.insert(own.emitter, Emitter::new(&own.effect)),
            |rig, own| {
                rig.insert(own.emitter, Visibility::Hidden);
                rig.get_mut::<Emitter>(own.emitter).restart();
                rig.step(10);
                let is_dormant = rig.world().entity(own.swarm).contains::<Dormant>();
                assert_eq!(is_dormant, rig.world().contains_resource::<HasVisibility>());
                rig.insert(own.emitter, Visibility::Inherited);
            },
            |rig, own| {
                rig.get_mut::<Emitter>(own.emitter).restart();
                rig.insert(own.emitter, Disabled);
                wait_until_dormant(rig, own.swarm);
                rig.world().entity_mut(own.emitter).remove::<Disabled>();
            },
        ];
        on_both_backends(|rig| {
            for (index, cause) in causes.iter().enumerate() {
                let start = rig.clock().steps();
                let own = played(rig);
                cause(rig, own.clone());
                rig.step(1);
                let stats = rig.stats(own.swarm);
                assert_eq!(
                    (stats.spawned, stats.step),
                    (6, rig.clock().steps() - start),
                    "{index}"
                );
            }
        });
    }

    #[test]
    fn the_emitter_of_a_dormant_swarm_is_followed_and_its_family_wakes_with_it() {
        on_both_backends(|rig| {
            let Played { emitter, swarm, .. } = played(rig);
            for x in 1..=3 {
                rig.get_mut::<Transform>(emitter).translation.x = x as f32;
                if x == 3 {
                    rig.get_mut::<Emitter>(emitter).restart();
                }
                rig.step(1);
            }
            let child = rig.get::<Children>(swarm)[0];
            let [particles, sparks] = [swarm, child].map(|swarm| rig.particles(swarm));
            assert_eq!((particles.len(), sparks.len()), (3, 3));
            assert!(
                particles.iter().all(|one| (one.velocity.x - 60.0).abs() < 0.01),
                "{particles:?}"
            );
        });
    }

    #[test]
    fn a_dormant_swarm_feels_a_field_that_came_while_it_was_dormant() {
        on_both_backends(|rig| {
            let Played { effect, swarm, .. } = played(rig);
            rig.spawn(ForceField::new(Gravity(Vec3::X * 60.0)));
            rig.settle_all();
            rig.world().trigger(Burst::new(&effect, 1));
            rig.step(1);
            let particle = rig.particles(swarm)[0];
            assert!(particle.age > 0.0 && (particle.velocity.x - 60.0 * particle.age).abs() < 1e-4);
        });
    }

    #[test]
    fn a_dormant_swarm_takes_in_a_pause_and_an_edit_at_once() {
        on_both_backends(|rig| {
            let Played { effect, swarm, .. } = played(rig);
            rig.get_mut::<Swarm>(swarm).paused = true;
            rig.step(3);
            assert_eq!(rig.stats(swarm).step, 10);
            rig.edit(&effect, |effect| *effect = effect.clone().with(Drag(f32::NAN)));
            rig.frames(2);
            assert_eq!(rig.take_faults().len(), 1);
        });
    }
}
