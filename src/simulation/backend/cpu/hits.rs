//! The hits of a swarm's particles on others, as in `meeting.wgsl`.

use bevy::prelude::*;
use smallvec::SmallVec;

use super::{
    CpuParticles,
    advance::PassCounts,
    columns::Body,
    motion::{ParticleContext, custom_range},
    targets::{seen_trees, target_row},
};
use crate::{
    effect::hit_particles::HitParticles,
    gpu::error::ComputeError,
    maths::unit_or,
    simulation::{
        backend::step::Step,
        compiled::{
            behaviour::others::{Hit, Other, SeenTree},
            effect::CompiledEffect,
        },
        data::{
            attribute_fields::AttributeFields,
            attributes::Attribute,
            targets::{HitRecord, MOST_TESTS, SLOT_BITS, TargetRow},
            trail_clock::TrailPoint,
            way::{WAY_HITS, WAY_IS_KILLED, WAY_IS_SPENT, WAY_ONE_HIT, WAY_STATE_CHANNEL, Way},
        },
        feedback::records::{EventKind, EventRecord},
    },
};

/// One hit, with the row and the attributes of the particle that has made it.
struct ListedHit {
    record: HitRecord,
    row: TargetRow,
    numbers: SmallVec<[u32; 4]>,
}

pub(crate) struct CpuHits {
    all: Vec<ListedHit>,
    fields: AttributeFields,
}

/// One particle that another meets.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Meeting {
    share: f32,
    tree: usize,
    serial: u32,
    index: u32,
}

/// A particle on its way through the trees.
struct Striker<'a> {
    trees: &'a [SeenTree<'a>],
    settings: &'a HitParticles,
    slot: usize,
    way: Way,
    state: u32,
    tests_left: i32,
}

impl ParticleContext<'_> {
    fn hit_radius(&self) -> f32 {
        self.substep.compiled.effect.hit_radius() * self.scale
    }

    /// The first meeting on its way after another one.
    fn next_meeting(
        &self,
        striker: &mut Striker,
        serial: u32,
        last: Option<Meeting>,
    ) -> Option<Meeting> {
        let (way, radius, mut first) = (striker.way, self.hit_radius(), None);
        for (tree, seen) in striker.trees.iter().enumerate() {
            seen.tree.walk(
                [way.start, way.end],
                radius,
                seen.axes,
                &mut striker.tests_left,
                |index, point| {
                    if let Some(share) = way
                        .meeting(&point.way(), radius + point.radius, seen.axes)
                        .filter(|_| point.share <= 1.0)
                    {
                        let (row, _) = seen.tree.row(index);
                        let found = Some(Meeting { share, tree, serial: row.serial.x, index });
                        if seen.concerns(&row, serial, self.layers)
                            && last < found
                            && (first.is_none() || found < first)
                        {
                            first = found;
                        }
                    }
                    radius
                },
            );
        }
        first
    }

    /// Makes one hit, and returns it with whether the particle stops there.
    fn make_hit(
        &mut self,
        body: &mut Body,
        striker: &mut Striker,
        Meeting { share, tree, index, .. }: Meeting,
    ) -> (ListedHit, bool) {
        let (substep, seen, radius) = (self.substep, &striker.trees[tree], self.hit_radius());
        let (point, (row, numbers), here) =
            (seen.tree.point(index), seen.tree.row(index), striker.way.at(share));
        let offset = (here - point.way().at(share)) * seen.axes;
        let normal = unit_or(offset, unit_or((row.velocity - body.velocity) * seen.axes, Vec3::Y));
        let position = here - offset * (radius / (radius + point.radius).max(1e-30));
        let speed = (row.velocity - body.velocity).dot(normal);
        let listed = ListedHit {
            record: HitRecord {
                position,
                key: (tree as u32) << SLOT_BITS | row.slot,
                normal,
                speed,
            },
            row: target_row(
                body,
                striker.slot,
                &substep.channels,
                self.row,
                substep.motion_params.layers,
            ),
            numbers: self.row[custom_range(&substep.channels)].into(),
        };
        if let Some(sink) = substep.step.sink.filter(|_| striker.settings.has_events) {
            let own = self.event(EventKind::Strike, body.serial, position, normal.extend(speed), 0);
            let target = EventRecord {
                serial: row.serial,
                source: seen.source,
                instance: row.instance,
                tag: row.tag,
                ..own
            };
            self.counts.feedback.add_event(&sink, &[(own, &listed.numbers), (target, numbers)]);
        }
        let piercing = striker.settings.piercing;
        let is_alive = piercing > HitParticles::MOST_PIERCING
            || (striker.state & WAY_HITS) / WAY_ONE_HIT < piercing;
        let hit = Hit {
            position,
            normal,
            speed,
            other: Other::new(position, &row, &seen.tree.fields, numbers),
        };
        let at_hit = here - self.anchor;
        let mut after = Body { position: at_hit, ..*body };
        let is_alive = (self.call_twin(
            &mut after,
            substep.step.dt,
            substep.motion_params.time,
            |twin, particle| {
                particle.alive = is_alive;
                twin.hit(particle, &hit);
                particle.alive
            },
        ))
        .unwrap_or(is_alive);
        striker.state += if striker.state & WAY_HITS == WAY_HITS { 0 } else { WAY_ONE_HIT };
        striker.state |= if is_alive { 0 } else { WAY_IS_SPENT };
        let is_turned_back =
            after.velocity != body.velocity && (after.velocity - row.velocity).dot(normal) > 0.0;
        let stops = !is_alive || after.position != at_hit || is_turned_back;
        (body.position, body.velocity) =
            (if stops { after.position } else { body.position }, after.velocity);
        (listed, stops)
    }

    fn hit_targets(&mut self, body: &mut Body, striker: &mut Striker, hits: &mut Vec<ListedHit>) {
        let (mut last, most) = (None, hits.len() + striker.settings.most_in_step() as usize);
        while let Some(meeting) = self.next_meeting(striker, body.serial, last) {
            if hits.len() == most {
                striker.tests_left = -1;
                break;
            }
            let (hit, stops) = self.make_hit(body, striker, meeting);
            hits.push(hit);
            if stops {
                break;
            }
            last = Some(meeting);
        }
        self.counts.crowded += u32::from(striker.tests_left < 0);
    }
}

impl CpuParticles {
    pub fn find_hits(&mut self, compiled: &CompiledEffect, step: &Step) -> CpuHits {
        let (trees, channels) = (seen_trees(step), self.channels());
        let substep = self.tables.substep(
            &self.frame,
            compiled,
            step,
            self.layout,
            channels,
            TrailPoint::NotDue,
        );
        let by_chunk = self.workers.map(self.columns.chunks(0), |mut chunk| {
            let (mut counts, mut hits) = (PassCounts::default(), Vec::new());
            for (settings, index) in
                compiled.effect.hit_particles.iter().cycle().zip(0..chunk.len())
            {
                let (stored, slot, earlier) = (chunk.body(index), chunk.first + index, hits.len());
                let mut context = substep.context(chunk.row(index), &mut counts);
                let words @ [.., state] = context.load::<4>(channels.way);
                let way = Way::of(words, stored.position, true);
                if stored.age <= 0.0 || state & WAY_IS_SPENT != 0 {
                    continue;
                }
                let mut striker =
                    Striker { trees: &trees, settings, slot, way, state, tests_left: MOST_TESTS };
                let mut body = stored;
                context.in_frame(&mut body, |context, body| {
                    context.hit_targets(body, &mut striker, &mut hits)
                });
                if hits.len() > earlier {
                    context.save(channels.way + WAY_STATE_CHANNEL, [striker.state]);
                    chunk.set(index, body);
                }
            }
            (counts, hits)
        });
        let (counts, hits): (Vec<_>, Vec<_>) = by_chunk.into_iter().unzip();
        self.counters.add_counts(step, counts);
        let mut all: Vec<_> = hits.into_iter().flatten().collect();
        all.sort_by_key(|hit| hit.record.key);
        CpuHits { all, fields: compiled.attributes.fields.clone() }
    }

    pub fn take_hits(
        &mut self,
        compiled: &CompiledEffect,
        step: &Step,
        hits: &CpuHits,
        tree: u32,
    ) -> Result<(), ComputeError> {
        self.require([Attribute::Way])?;
        let channels = self.channels();
        let substep = self.tables.substep(
            &self.frame,
            compiled,
            step,
            self.layout,
            channels,
            TrailPoint::NotDue,
        );
        let chunk_counts = self.workers.map(self.columns.chunks(0), |mut chunk| {
            let mut counts = PassCounts::default();
            let first_key = (tree << SLOT_BITS) + chunk.first as u32;
            let [first, end] = [first_key, first_key + chunk.len() as u32]
                .map(|key| hits.all.partition_point(|hit| hit.record.key < key));
            for own in
                hits.all[first..end].chunk_by(|one, other| one.record.key == other.record.key)
            {
                let index = (own[0].record.key - first_key) as usize;
                let stored = chunk.body(index);
                let (mut body, mut context) =
                    (stored, substep.context(chunk.row(index), &mut counts));
                let [state] = context.load(channels.way + WAY_STATE_CHANNEL);
                context.in_frame(&mut body, |context, body| {
                    context.call_twin(
                        body,
                        step.dt,
                        substep.motion_params.time,
                        |twin, particle| {
                            particle.alive = state & WAY_IS_KILLED == 0;
                            for ListedHit {
                                record: HitRecord { position, normal, speed, .. },
                                row,
                                numbers,
                            } in own
                            {
                                let other = Other::new(*position, row, &hits.fields, numbers);
                                twin.was_hit(
                                    particle,
                                    &Hit {
                                        position: *position,
                                        normal: -*normal,
                                        speed: *speed,
                                        other,
                                    },
                                );
                            }
                        },
                    );
                });
                context.save(
                    channels.way + WAY_STATE_CHANNEL,
                    [state | if body.age < 0.0 { WAY_IS_KILLED } else { 0 }],
                );
                chunk.set(index, Body { age: stored.age, ..body });
            }
            counts
        });
        self.counters.add_counts(step, chunk_counts);
        Ok(())
    }
}
