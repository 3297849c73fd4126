//! Brings swarms together in a step: those that behaviours search before it, and those that particles hit after it.

use bevy::{platform::collections::HashMap, prelude::*};

use super::{
    frame::{BusySwarm, Stepping},
    lane::Lane,
    state::SwarmState,
};
use crate::{
    effect::Effect,
    gpu::error::ComputeError,
    simulation::{
        backend::{
            meeting::{Delivery, Target, TargetTree},
            particles::Particles,
            step::Step,
        },
        compiled::effect::CompiledEffect,
        data::{
            stored_attributes::StoredAttributes,
            targets::{MOST_TREES, other_numbers},
        },
        emit::frame_input::Births,
        fault::SwarmError,
        time::clock::SimulationClock,
    },
};

/// What one swarm has to do with others in a round. They are named by their indices among the busy swarms.
#[derive(Default)]
pub(super) struct Meetings {
    hits: Vec<usize>,
    searches: Vec<usize>,
    /// See the fields of [`Step`].
    pub keeps_ways: bool,
    pub searched: Vec<Target>,
}

impl BusySwarm<'_, '_> {
    fn state(&self) -> Option<&SwarmState> {
        self.item.current.0.as_ref()
    }

    fn has_particles(&self) -> bool {
        self.state().is_some_and(|state| state.particles.slots() > 0)
    }

    /// Where the numbers of its behaviour's `Other` are among the attributes of another swarm.
    fn other_numbers(&mut self, of: &StoredAttributes) -> UVec4 {
        let wanted =
            self.state().and_then(|state| Some(state.compiled.code.hooks.as_ref()?.other.clone()));
        let (numbers, error) = other_numbers(&wanted.unwrap_or_default(), &of.fields);
        error.into_iter().for_each(|error| self.item.faults.note(error));
        numbers
    }

    /// Lets `work` change its particles after the step of the clock, whether or not it has taken one of its own.
    fn after_step<R>(
        &mut self,
        lanes: &mut [Lane; 2],
        (clock, targets): (&SimulationClock, &[Target]),
        work: impl FnOnce(&mut Particles, &CompiledEffect, &Step) -> Result<R, ComputeError>,
    ) -> Option<R> {
        let (lane, time) = (&mut lanes[usize::from(self.is_held_up)], &self.item.time);
        let (state, scene) = (self.item.current.0.as_mut()?, &lane.empty_scene.clone());
        let standing = Births {
            first_frame: state
                .particles
                .drawn_frames()
                .map(|entry| entry - state.compiled.table_entries),
            ..default()
        };
        let (dt, births) = self
            .taken
            .as_ref()
            .map_or((clock.timestep(), &standing), |(step, births)| (step.dt, births));
        let step = Step {
            dt: dt as f32,
            usual_dt: dt as f32,
            time: time.seconds,
            number: time.steps,
            repeats: 1,
            pace: 1.0,
            births,
            events: None,
            holds_survivors: false,
            foresight: None,
            scene,
            commands: &[],
            keeps_ways: true,
            targets,
            sink: state.sink((self.item.entity, self.item.family.is_kept), time.steps, scene, lane),
            substep: 0,
            substep_count: 1,
        };
        state.change();
        work(&mut state.particles, &state.compiled, &step)
            .map_err(|error| self.item.faults.note(error))
            .ok()
    }
}

impl Stepping<'_, '_, '_> {
    /// Finds the swarms that each one hits and searches.
    pub(super) fn find_partners(&mut self) {
        for BusySwarm { item, meetings, .. } in &mut self.swarms {
            meetings.keeps_ways = item.current.0.iter().any(|own| {
                own.compiled.effect.hit_particles.is_some()
                    || self.scene.watches(own.compiled.layers_in_use)
            });
        }
        for index in 0..self.swarms.len() {
            let Some(effect) = self.swarms[index].state().map(|state| &state.compiled.effect)
            else {
                continue;
            };
            let [hits, searches] = [effect.hit_effects(), effect.searched_effects()]
                .map(|effects| self.swarms_of(effects));
            let [hits, searches] = [(hits, "`HitParticles`"), (searches, "`Behaviour::searching`")]
                .map(|(all, setting)| self.reachable(index, all, setting));
            let has_radius = |swarm: usize| {
                self.swarms[swarm]
                    .state()
                    .is_some_and(|state| state.compiled.effect.hit_radius() > 0.0)
            };
            if !has_radius(index) && !hits.iter().all(|&target| has_radius(target)) {
                let cause = "neither its particles nor their targets have any size; give one of the effects a `Radius`";
                self.swarms[index]
                    .item
                    .faults
                    .note(SwarmError::Ignored { setting: "`HitParticles`", cause });
            }
            hits.iter().for_each(|&target| self.swarms[target].meetings.keeps_ways = true);
            (self.swarms[index].meetings.hits, self.swarms[index].meetings.searches) =
                (hits, searches);
        }
    }

    /// The swarms of some effects and of their layers, in the order of the effects and then of the swarms' seeds.
    fn swarms_of(&self, effects: &[Handle<Effect>]) -> Vec<usize> {
        let mut found = Vec::new();
        for effect in effects {
            let mut own: Vec<_> = (0..self.swarms.len())
                .filter(|&swarm| {
                    self.swarms[swarm].item.family.plays(self.swarms[swarm].item.swarm, effect.id())
                })
                .collect();
            own.retain(|swarm| !found.contains(swarm));
            own.sort_by_key(|&swarm| {
                self.swarms[swarm].state().map(|state| state.compiled.effect.seed.0)
            });
            found.append(&mut own);
        }
        found
    }

    /// Those of some swarms that one can meet. It is told why it cannot meet the others.
    fn reachable(
        &mut self,
        swarm: usize,
        mut others: Vec<usize>,
        setting: &'static str,
    ) -> Vec<usize> {
        others.retain(|&other| {
            self.swarms[other].state().is_some_and(|state| !state.compiled.effect.has_layers())
        });
        let (all, backend) = (others.len(), |own: usize| {
            self.swarms[own].state().map(|state| state.particles.backend())
        });
        others.retain(|&other| backend(other) == backend(swarm));
        let cause = match (others.len() < all, others.len() > MOST_TREES as usize) {
            (true, _) => {
                "one of the two effects is on the GPU and the other on the CPU; give both the same `Backend`"
            }
            (_, true) => {
                "its targets are in more than 32 swarms, and the rest are left out; let their emitters share swarms"
            }
            _ => return others,
        };
        self.swarms[swarm].item.faults.note(SwarmError::Ignored { setting, cause });
        others.truncate(MOST_TREES as usize);
        others
    }

    /// The trees of those of some swarms that have particles. Each is built once, and kept in `built`.
    fn targets(
        &mut self,
        swarm: usize,
        others: &[usize],
        built: &mut HashMap<usize, Option<TargetTree>>,
    ) -> Vec<(usize, Target)> {
        let is_planar = |swarms: &[BusySwarm], own: usize| {
            swarms[own].state().is_some_and(|state| state.compiled.effect.planar.is_some())
        };
        let target = |&other: &usize| {
            let BusySwarm { item, taken, .. } =
                Some(&mut self.swarms[other]).filter(|other| other.has_particles())?;
            let SwarmState { compiled, particles, .. } = item.current.0.as_mut()?;
            let build = || {
                particles
                    .target_tree(compiled, taken.is_some())
                    .map_err(|error| item.faults.note(error))
                    .ok()
            };
            let tree = built.entry(other).or_insert_with(build).clone()?;
            let is_planar = is_planar(&self.swarms, swarm) || is_planar(&self.swarms, other);
            Some((
                other,
                Target {
                    tree,
                    is_own: other == swarm,
                    is_planar,
                    source: 0,
                    other_numbers: UVec4::ZERO,
                },
            ))
        };
        others.iter().filter_map(target).collect()
    }

    /// Gives each swarm that has a step in the clock's next one the trees that its behaviour searches.
    pub(super) fn build_searched_trees(&mut self, index: usize) {
        let mut built = HashMap::new();
        for swarm in 0..self.swarms.len() {
            let searches = self.swarms[swarm].meetings.searches.clone();
            if !searches.is_empty()
                && self.is_due(swarm, index)
                && self.swarms[swarm].has_particles()
            {
                self.swarms[swarm].meetings.searched = self
                    .targets(swarm, &searches, &mut built)
                    .into_iter()
                    .map(|(_, target)| target)
                    .collect();
            }
        }
    }

    /// Lets the particles that have moved in this step hit others. All trees are built first, so no hit hides another.
    pub(super) fn deliver_hits(&mut self, clock: &SimulationClock) {
        let (mut built, mut strikers) = (HashMap::new(), Vec::new());
        for swarm in 0..self.swarms.len() {
            let own = &self.swarms[swarm];
            if !own.meetings.hits.is_empty() && own.taken.is_some() && own.has_particles() {
                strikers.push((swarm, self.targets(swarm, &own.meetings.hits.clone(), &mut built)));
            }
        }
        for (swarm, targets) in strikers.into_iter().filter(|(_, targets)| !targets.is_empty()) {
            self.strike(swarm, targets, clock);
        }
    }

    fn strike(
        &mut self,
        swarm: usize,
        targets: Vec<(usize, Target)>,
        clock: &SimulationClock,
    ) -> Option<()> {
        let (others, mut targets): (Vec<_>, Vec<_>) = targets.into_iter().unzip();
        let state = self.swarms[swarm].state()?;
        let (lists, attributes) =
            (state.particles.hit_lists(&state.compiled), state.compiled.attributes.clone());
        let has_hook = state.compiled.may_have(|has| has.hit);
        for (&other, target) in others.iter().zip(&mut targets) {
            let item = &self.swarms[other].item;
            let mut source = self.swarms[other].state()?.event_source(item.entity, item.time.steps);
            // A tree has each number of the attributes as a whole word.
            source.legend.attributes =
                StoredAttributes::new(source.legend.attributes.fields.clone(), false);
            if has_hook {
                target.other_numbers = self.swarms[swarm].other_numbers(&source.legend.attributes);
            }
            let feedback = self.lanes[usize::from(self.swarms[swarm].is_held_up)]
                .feedback(self.swarms[swarm].item.family.is_kept);
            target.source = feedback.map_or(0, |feedback| feedback.add_source(source));
        }
        for list in 0..lists {
            let find = |particles: &mut Particles, compiled: &_, step: &Step| {
                particles.find_hits(compiled, step, list)
            };
            let hits = self.swarms[swarm].after_step(&mut self.lanes, (clock, &targets), find)?;
            for (tree, &other) in (0..).zip(&others) {
                let target = &mut self.swarms[other];
                if target.state()?.compiled.may_have(|has| has.was_hit) {
                    let delivery =
                        Delivery { tree, other_numbers: target.other_numbers(&attributes) };
                    target.after_step(
                        &mut self.lanes,
                        (clock, &[]),
                        |particles, compiled, step| {
                            particles.take_hits(compiled, step, &hits, delivery)
                        },
                    );
                }
            }
        }
        Some(())
    }
}
