//! Takes all running swarms through the steps of one frame.

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{
    commands::ParticleCommands,
    dormancy::Awake,
    emitters::{ActiveEmitters, Emitters, FrameEmitters},
    growth::GrowthLimit,
    lane::{Lane, Lanes},
    meetings::Meetings,
    state::SwarmState,
    status::{FaultState, SwarmStatus},
    stepping::{FrameContext, SharedFrame, SharedStep, SteppedSwarm, SteppedSwarmItem},
    watch::SensorLists,
};
use crate::{
    effect::{Effect, emission::Lifetime},
    gpu::context::Compute,
    simulation::{
        emit::{
            frame_input::{Births, FrameSteps},
            instances::Owner,
        },
        scene::{
            movers::Movers,
            state::Scene,
            step::{ColliderSweep, SceneStep},
        },
        time::{
            clock::{PlannedStep, Round},
            pose_history::FrameTiming,
            step_cost::StepCost,
        },
    },
};

/// A swarm that has something to do in this frame.
pub(super) struct BusySwarm<'w, 's> {
    pub item: SteppedSwarmItem<'w, 's>,
    /// The index of the first of its family. Parents come before their children.
    root: usize,
    /// Its family's work waits behind a user's kernel.
    pub is_held_up: bool,
    /// The steps that it has yet to take, the next one last.
    steps: FrameSteps,
    /// The step that it has taken in the present one of the clock, if any.
    pub taken: Option<(PlannedStep, Births)>,
    pub meetings: Meetings,
}

/// Swarms that share the scene and the feedback in one step.
#[derive(Clone, PartialEq)]
struct Group {
    is_held_up: bool,
    sweep: ColliderSweep,
}

/// The busy swarms, and what they share.
pub(super) struct Stepping<'a, 'w, 's> {
    pub swarms: Vec<BusySwarm<'w, 's>>,
    /// The most particles of each sub-emitter's swarm that is running.
    limits: EntityHashMap<u32>,
    pub lanes: [Lane<'a>; 2],
    /// The device, if any of them is on it.
    device: Option<Compute>,
    pub scene: &'a mut Scene,
    pending: &'a mut ParticleCommands,
}

/// Lets idle swarms skip the frame, and returns the others.
fn busy_swarms<'w, 's>(
    mut swarms: Vec<SteppedSwarmItem<'w, 's>>,
    emitters: &FrameEmitters,
) -> Vec<BusySwarm<'w, 's>> {
    // The query's order depends on when swarms were dormant.
    swarms.sort_by_cached_key(|swarm| (swarm.family.depth(), swarm.entity.index_u32()));
    let (mut busy, mut roots) = (Vec::with_capacity(swarms.len()), EntityHashMap::default());
    for mut item in swarms {
        let root = roots.remove(&item.entity);
        let has_sources = root.is_some() || emitters.by_swarm.contains_key(&item.entity);
        if *item.status == SwarmStatus::Running && !item.skip_if_idle(has_sources) {
            let root = root.unwrap_or(busy.len());
            roots.extend(item.family.children.iter().map(|&child| (child, root)));
            busy.push(BusySwarm {
                item,
                root,
                is_held_up: false,
                steps: default(),
                taken: None,
                meetings: default(),
            });
        }
    }
    busy
}

/// Marks the families in which some swarm is held up, and takes their members out of the slabs that others share.
fn set_held_up_apart(swarms: &mut [BusySwarm]) {
    let is_held_up = |swarm: &&BusySwarm| swarm.item.gpu().is_some_and(|gpu| gpu.is_held_up());
    let roots: Vec<_> = swarms.iter().filter(is_held_up).map(|swarm| swarm.root).collect();
    for swarm in swarms.iter_mut().filter(|swarm| roots.contains(&swarm.root)) {
        swarm.is_held_up = true;
        swarm
            .item
            .gpu()
            .inspect(|gpu| gpu.move_out().unwrap_or_else(|error| gpu.compute.report(error)));
    }
}

impl Stepping<'_, '_, '_> {
    pub fn dispatch_jobs(&self) {
        self.device.iter().for_each(Compute::dispatch_jobs);
    }

    /// Makes the input of each swarm.
    fn begin_frame(
        &mut self,
        commands: &mut Commands,
        context: &FrameContext,
        emitters: &mut EntityHashMap<ActiveEmitters>,
    ) {
        // The parent's frame, by the swarm of each sub-emitter.
        let mut parents = EntityHashMap::default();
        let shared = SharedFrame { commands: self.pending, movers: &Movers::new(self.scene) };
        for BusySwarm { item, is_held_up, steps, .. } in &mut self.swarms {
            let own_emitters =
                emitters.get_mut(&item.entity).map_or(&mut [][..], |own| &mut own[..]);
            let parent = parents.remove(&item.entity).unwrap_or_default();
            let lane = &mut self.lanes[usize::from(*is_held_up)];
            match Compute::apart(*is_held_up, || {
                item.begin_frame(context, lane, own_emitters, &parent, shared)
            }) {
                Ok(input) => {
                    parents.extend(item.children(&input));
                    self.limits
                        .extend(item.family.is_sub_emitter().then_some((item.entity, input.limit)));
                    *steps = input.steps;
                    steps.reverse();
                }
                Err(error) => item.abandon(commands, error),
            }
        }
        self.dispatch_jobs();
    }

    /// Takes the step of the clock with this index, or else the closing step, in each swarm that has it.
    fn step(&mut self, commands: &mut Commands, index: Option<usize>) {
        let mut groups = Vec::<(Group, Vec<usize>)>::new();
        let (mut poses, mut root_groups) = (None, Vec::with_capacity(self.swarms.len()));
        for (position, swarm) in self.swarms.iter_mut().enumerate() {
            let time = &mut swarm.item.time;
            let is_due = swarm.steps.last().is_some_and(|(step, _)| step.index == index);
            let has_scene = self.lanes[usize::from(swarm.is_held_up)].has_scene;
            let sweep = match (index, is_due) {
                (None, _) => ColliderSweep::None,
                (_, true) => {
                    time.colliders.take().map_or(ColliderSweep::LatestStep, ColliderSweep::Since)
                }
                (_, false) => {
                    let before =
                        || poses.get_or_insert_with(|| self.scene.poses_before_step()).clone();
                    time.colliders = (has_scene && time.scale > 0.0)
                        .then(|| time.colliders.take().unwrap_or_else(before));
                    ColliderSweep::None
                }
            };
            // A family stays in one group, so that parents come first.
            let group = is_due.then(|| {
                root_groups.get(swarm.root).copied().flatten().unwrap_or_else(|| {
                    let own = Group { is_held_up: swarm.is_held_up, sweep };
                    groups.iter().position(|(group, _)| *group == own).unwrap_or_else(|| {
                        groups.push((own, Vec::new()));
                        groups.len() - 1
                    })
                })
            });
            group.inspect(|&group| groups[group].1.push(position));
            root_groups.push(group);
        }
        for (Group { is_held_up, sweep }, members) in groups {
            let Lane { has_scene, empty_scene, .. } = &self.lanes[usize::from(is_held_up)];
            let (has_scene, empty) = (*has_scene, empty_scene.clone());
            let needs_scene = index.is_some()
                || members.iter().any(|&own| self.swarms[own].item.meets_scene_at_birth());
            Compute::apart(is_held_up, || {
                let scene =
                    if has_scene && needs_scene { self.scene.step(&empty, &sweep) } else { empty };
                self.step_group(commands, &members, &scene);
            });
        }
    }

    fn step_group(&mut self, commands: &mut Commands, members: &[usize], scene: &SceneStep) {
        // The spawn events of this step, by the child swarm that they are for.
        let mut parent_events = EntityHashMap::default();
        let mut depth = 0;
        for &member in members {
            // A parent may be in another slab, and its events must be listed first.
            if std::mem::replace(&mut depth, self.swarms[member].item.family.depth()) != depth {
                self.dispatch_jobs();
            }
            let BusySwarm { item, is_held_up, steps, taken, meetings, .. } =
                &mut self.swarms[member];
            let Some((step, births)) = steps.pop() else {
                continue;
            };
            let children = &item.family.children;
            let child_limits: Vec<_> =
                children.iter().map(|child| self.limits.get(child).copied()).collect();
            let shared = SharedStep {
                scene,
                lane: &mut self.lanes[usize::from(*is_held_up)],
                commands: self.pending,
                meetings,
            };
            let parent = parent_events.remove(&item.entity);
            match item.step(step, &births, shared, parent, &child_limits) {
                Ok(events) => parent_events.extend(
                    children
                        .iter()
                        .zip(events)
                        .filter_map(|(&child, events)| Some((child, events?))),
                ),
                Err(error) => item.abandon(commands, error),
            }
            *taken = Some((step, births));
        }
        self.dispatch_jobs();
    }

    /// Whether a swarm has a step of its own in the clock's step with this index.
    pub fn is_due(&self, swarm: usize, index: usize) -> bool {
        self.swarms[swarm].steps.last().is_some_and(|(step, _)| step.index == Some(index))
    }

    /// `step` is the clock's.
    fn end_step(&mut self, step: u64) {
        self.lanes.iter_mut().for_each(|lane| lane.end_step(step));
        self.swarms.iter_mut().for_each(|swarm| swarm.taken = None);
    }
}

/// Whether an owner may have particles in a swarm, or in a descendant whose particles die of age.
fn has_particles(swarms: &Query<SteppedSwarm, Awake>, swarm: Entity, owner: Owner) -> bool {
    swarms.get(swarm).is_ok_and(|swarm| {
        let is_awaited = |state: &&SwarmState| {
            !swarm.family.is_sub_emitter() || state.compiled.effect.lifetime != Lifetime::FOREVER
        };
        swarm.current.0.as_ref().filter(is_awaited).is_some_and(|state| {
            state.instances.may_have_particles(owner)
                || swarm.family.children.iter().any(|&child| has_particles(swarms, child, owner))
        })
    })
}

pub(super) fn step_swarms(
    mut commands: Commands,
    (timing, mut cost): (FrameTiming, ResMut<StepCost>),
    (mut scene, mut pending): (ResMut<Scene>, ResMut<ParticleCommands>),
    (effects, limit): (Res<Assets<Effect>>, Res<GrowthLimit>),
    (mut lanes, mut lists): (Lanes, Local<SensorLists>),
    mut swarms: Query<SteppedSwarm, Awake>,
    mut all_emitters: Emitters,
) {
    let clock = &*timing.clock;
    let mut emitters = all_emitters.begin_frame(&mut commands, &timing, &scene, |swarm| {
        Some(swarms.get(swarm).ok()?.as_target())
    });
    let mut busy = busy_swarms(swarms.iter_mut().collect(), &emitters);
    busy.iter().for_each(|swarm| swarm.item.add_stand_in_leaders(&mut emitters.leaders));
    let device = busy.iter().find_map(|swarm| Some(swarm.item.gpu()?.compute.clone()));
    if device.as_ref().is_some_and(Compute::has_loading_kernels) {
        set_held_up_apart(&mut busy);
    }
    let states =
        busy.iter().filter_map(|swarm| Some((swarm.item.current.0.as_ref()?, swarm.is_held_up)));
    let mut stepping = Stepping {
        lanes: lanes.begin_frame(
            &mut scene,
            states,
            busy.iter().any(|swarm| swarm.item.family.is_kept),
            busy.iter().map(|swarm| swarm.item.contact_stride(clock)).max().unwrap_or(1),
        ),
        swarms: busy,
        limits: default(),
        device: device.clone(),
        scene: &mut scene,
        pending: &mut pending,
    };

    let count = clock.frame_steps().len() as u32;
    let first_step = clock.steps() - u64::from(count);
    let context =
        FrameContext { clock, effects: &effects, limit: *limit, leaders: &emitters.leaders };
    stepping.begin_frame(&mut commands, &context, &mut emitters.by_swarm);
    stepping.find_partners();
    stepping.end_step(first_step);
    // Step by step and not swarm by swarm, so that like swarms share their dispatches.
    cost.measure(count, device.as_ref(), || {
        for step in clock.frame_steps() {
            let number = first_step + step.index as u64 + 1;
            stepping.scene.advance(step.end);
            stepping.build_searched_trees(step.index);
            stepping.step(&mut commands, Some(step.index));
            stepping.watch_sensors(number, &mut lists);
            stepping.deliver_hits(clock);
            stepping.end_step(number);
        }
    });
    if stepping.swarms.iter().any(|swarm| !swarm.steps.is_empty()) {
        stepping.step(&mut commands, None);
        stepping.end_step(clock.steps());
    }
    // Sensors may move, and particles may come and go, while time stands still.
    if clock.is_standing() && clock.round() != Round::Step && count == 0 {
        stepping.watch_sensors(clock.steps(), &mut lists);
    }
    stepping.swarms.iter_mut().for_each(|BusySwarm { item, .. }| {
        FaultState::report(&mut item.faults, &mut commands, item.entity)
    });
    drop(stepping);

    let stopped = std::mem::take(&mut emitters.stopped);
    drop(emitters);
    for (emitter, swarm) in stopped {
        if !has_particles(&swarms, swarm, Owner::Emitter(emitter)) {
            all_emitters.finish(&mut commands, emitter);
        }
    }
}
