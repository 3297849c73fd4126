//! What the swarm of a sub-emitter expects of its parent's events in one frame.

use std::{ops::Range, sync::Arc};

use bevy::prelude::*;

use super::{
    bounds::{BirthSite, MovingBounds, NewParticles, padded},
    frame_input::{EmitFrame, FrameInput},
    instances::{InstanceStyle, Instances, Owner, Placing},
    requests::ActiveEmitter,
    round::Round,
};
use crate::{
    effect::{
        collision::Response,
        parameter::Driven,
        sub_emitter::{Occasion, SubEmitter},
    },
    simulation::{
        compiled::{effect::CompiledEffect, params::InstanceParams},
        time::clock::PlannedStep,
    },
};

/// A parent swarm's steps in one frame, as the swarm of one of its sub-emitters sees them.
#[derive(Default)]
pub(crate) struct ParentFrame {
    instances: Vec<ParentInstance>,
    absent: Vec<AbsentOwner>,
    /// The versions of its particles before and after the steps.
    versions: Range<u64>,
    /// The id of its compiled effect.
    effect: u64,
    /// That of its events, unless there is no parent.
    pub(super) round: Option<Round>,
    /// The last of its steps is a closing one.
    pub closes: bool,
    /// That of the births in that step.
    pub(super) lateness: f32,
    /// Its events are births, which happen within their steps.
    is_at_births: bool,
    /// Its events are deaths or collisions.
    pub is_at_ends: bool,
}

/// An emitter that has no particles in a swarm, and may have some in the swarms of its sub-emitters.
#[derive(Clone)]
pub(crate) struct AbsentOwner {
    placing: Placing,
    params: Option<Arc<InstanceParams>>,
}

/// What the instance of a sub-emitter takes from its parent's. The parent's tint comes with its events, if at all.
fn handed_on(placing: Placing) -> Placing {
    Placing { style: InstanceStyle { size: placing.style.size, ..InstanceStyle::PLAIN }, ..placing }
}

struct ParentInstance {
    index: u32,
    placing: Placing,
    params: Option<Arc<InstanceParams>>,
    /// The most particles that its events ask for.
    births: NewParticles,
    /// Where its particles are, and so where its events are.
    bounds: Option<MovingBounds>,
    has_certain_bounds: bool,
    /// The most size and scale in the world that its events hand on.
    size: f32,
    scale: f32,
}

impl ParentFrame {
    /// `instances` have been told of the frame's births, and `time` is when its last step ends.
    pub fn new(
        compiled: &CompiledEffect,
        sub_emitter: &SubEmitter,
        instances: &Instances,
        versions: Range<u64>,
        time: f64,
        input: &FrameInput,
    ) -> Self {
        let effect = &compiled.effect;
        let dies_at_hit = effect.collision.is_some_and(|own| own.response == Response::Die);
        let steps = (versions.end - versions.start) as u32;
        let instances = instances.iter().map(|(index, instance)| {
            let born = instance.bounds.most_born_after(versions.start);
            let older = instance.most_alive_in(versions.start, effect.capacity);
            let events = match (sub_emitter.occasion, dies_at_hit) {
                (Occasion::Birth, _) => NewParticles::now(born),
                (Occasion::Death, _) | (Occasion::Collision, true) => {
                    NewParticles { count: born, pending: older }
                }
                _ => NewParticles::now(instance.most_alive(effect.capacity).saturating_mul(steps)),
            };
            let (pose, scale) = (sub_emitter.pose(), instance.birth_scale * instance.frame_scale());
            let offset = Vec3A::splat(pose.offset.length() * scale);
            let swept = instance.swept_bounds(compiled, versions.start, time);
            ParentInstance {
                index,
                params: instance.params.clone(),
                placing: instance.placing,
                births: events.times(sub_emitter.count),
                bounds: swept.map(|mut own| {
                    own.bounds = padded(own.bounds, offset);
                    own
                }),
                has_certain_bounds: instance.has_certain_bounds(compiled),
                size: instance.birth_size,
                scale: scale * pose.scale,
            }
        });
        let (events_each, interval) = match sub_emitter.occasion {
            Occasion::Every(seconds) => {
                ((effect.lifetime.longest / seconds).min(sub_emitter.series(seconds).1), seconds)
            }
            Occasion::Collision if !dies_at_hit => (f32::INFINITY, 0.0),
            _ => (1.0, 0.0),
        };
        let particles = events_each * sub_emitter.chance * sub_emitter.count as f32;
        let round = Some(input.round.of_events(particles, interval, effect.lifetime.longest));
        Self {
            instances: instances.collect(),
            absent: input.absent.clone(),
            versions,
            effect: compiled.id,
            round,
            is_at_births: sub_emitter.occasion == Occasion::Birth,
            is_at_ends: matches!(sub_emitter.occasion, Occasion::Death | Occasion::Collision),
            closes: input.steps.last().is_some_and(|(step, _)| step.is_closing()),
            lateness: input.steps.last().map_or(0.0, |(_, births)| births.lateness),
        }
    }
}

/// What a swarm expects of the events of one frame.
pub(super) struct ExpectedEvents {
    /// An instance may have no room for their particles, or have a count of its own.
    pub need_admitting: bool,
    /// No instance multiplies the count by more than this.
    pub most_factor: u32,
}

impl EmitFrame<'_> {
    /// The emitters that reach the swarms of its sub-emitters through no instance of its own.
    pub(super) fn absent_owners(
        &self,
        emitters: &[ActiveEmitter],
        parent: &ParentFrame,
    ) -> Vec<AbsentOwner> {
        let effect = &self.compiled.effect;
        if effect.sub_emitters.is_empty() {
            return Vec::new();
        }
        let own = emitters.iter().map(|own| (own.placing(effect), &own.state.params));
        let of_parent = parent.instances.iter().map(|own| (own.placing, &own.params));
        let earlier = parent.absent.iter().map(|own| (own.placing, &own.params));
        let is_absent =
            |owner| matches!(owner, Owner::Emitter(_)) && self.instances.index_of(owner).is_none();
        (own.chain(of_parent).chain(earlier))
            .filter(|(placing, _)| is_absent(placing.owner))
            .map(|(placing, params)| AbsentOwner { placing, params: params.clone() })
            .collect()
    }

    /// Brings the instances of the emitters that have none in the parent up to date.
    pub(super) fn follow_absent_owners(&mut self, parent: &ParentFrame) {
        for AbsentOwner { placing, params } in &parent.absent {
            if let Some(instance) = self.instances.get_mut(placing.owner) {
                instance.placing = handed_on(*placing);
                instance.take_params(self.compiled, params.as_ref());
            }
        }
    }

    /// Allows for the particles that the parent's events may make in the frame's `steps`.
    pub(super) fn expect_events(
        &mut self,
        parent: &ParentFrame,
        steps: &[PlannedStep],
    ) -> ExpectedEvents {
        let effect = &self.compiled.effect;
        let is_driven = effect.is_driven(Driven::Rate) && !parent.instances.is_empty();
        let version = self.version + steps.len() as u64;
        // What was pending in the last frame still is, unless the parent was edited or has changed unseen since.
        let seen =
            std::mem::replace(&mut self.demand.parent_seen, (parent.effect, parent.versions.end));
        let is_unbroken = seen == (parent.effect, parent.versions.start) && !is_driven;
        let time = self.time + if parent.is_at_births { 0.0 } else { steps[0].seconds() };
        let (mut may_overflow, mut most_factor) = (false, 1);
        for own in &parent.instances {
            let births =
                if is_unbroken { own.births } else { NewParticles::now(own.births.total()) };
            let placing = handed_on(own.placing);
            let instance = match births.total() {
                0 => self.instances.get_mut(placing.owner),
                _ => Some(self.instances.for_births(placing).1),
            };
            let Some(instance) = instance else {
                continue;
            };
            instance.placing = Placing {
                owner: instance.placing.owner,
                source: instance.placing.source,
                ..placing
            };
            instance.take_params(self.compiled, own.params.as_ref());
            if births.total() > 0 {
                instance.join(self.leaders, None);
                instance.birth_size = instance.birth_size.max(own.size);
                instance.birth_scale = instance.birth_scale.max(own.scale / instance.frame_scale());
                let site = |MovingBounds { bounds: path, speed: emitter_speed, .. }| {
                    let site = BirthSite {
                        path,
                        time,
                        scale: own.scale,
                        launch_factor: own.scale,
                        emitter_speed,
                    };
                    instance.birth_bounds(self.compiled, site)
                };
                let bounds = own.bounds.and_then(site);
                let factor =
                    (instance.params(self.compiled).driven.event_factor.ceil() as u32).max(1);
                most_factor = most_factor.max(factor);
                instance.add_births(self.compiled, version, births.times(factor), bounds, true);
                if !own.has_certain_bounds {
                    instance.bounds.invalidate(version);
                }
                may_overflow |= instance.bounds.most_alive() > instance.most_alive(effect.capacity);
            }
        }
        ExpectedEvents { need_admitting: is_driven || (may_overflow && self.grows), most_factor }
    }

    /// Appends the swarm's instance for each index of its parent's, and returns the entry of the first.
    pub(super) fn write_parents(&self, parent: &ParentFrame, entries: &mut Vec<UVec4>) -> u32 {
        let first = entries.len();
        let len = parent.instances.last().map_or(0, |last| last.index as usize / 4 + 1);
        entries.resize(first + len, UVec4::ZERO);
        for &ParentInstance { index, placing, .. } in &parent.instances {
            let own =
                self.instances.index_of(placing.owner).or(self.instances.index_of(Owner::Crowd));
            entries[first + index as usize / 4][index as usize % 4] = own.unwrap_or(0);
        }
        first as u32
    }
}
