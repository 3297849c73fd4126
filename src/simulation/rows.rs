//! The row of each emitter in its swarm. A row lives until the emitter's last particle has died.

use bevy::{ecs::entity::EntityHashMap, prelude::*};

/// As in `tables.wgsl`.
const ROW_ENTRIES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Style {
    pub tint: Vec4,
    pub size: f32,
}

impl Style {
    pub const PLAIN: Self = Self { tint: Vec4::ONE, size: 1.0 };
}

#[derive(Clone)]
struct Row {
    style: Style,
    /// The pose that its particles have followed it to, and the one that it has reached.
    followed: Isometry3d,
    pose: Isometry3d,
    /// The version of the pool in which it last asked for particles, unless none of them is left.
    last_birth: Option<u64>,
    /// The frame in which its emitter was last seen.
    seen: u64,
}

#[derive(Default)]
pub(crate) struct Rows {
    rows: Vec<Row>,
    owners: EntityHashMap<u32>,
    /// For bursts, points and the births of sub-emitters.
    shared: Option<u32>,
    free: Vec<u32>,
    frame: u64,
    /// Whether something waits to hear which rows still have particles.
    pub(super) wants_census: bool,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    fn claim(&mut self, style: Style, pose: Isometry3d) -> u32 {
        let row = Row { style, followed: pose, pose, last_birth: None, seen: self.frame };
        match self.free.pop() {
            Some(index) => {
                self.rows[index as usize] = row;
                index
            }
            None => {
                self.rows.push(row);
                self.rows.len() as u32 - 1
            }
        }
    }

    pub(super) fn shared(&mut self) -> u32 {
        let row = self.shared.unwrap_or_else(|| self.claim(Style::PLAIN, Isometry3d::IDENTITY));
        *self.shared.insert(row)
    }

    /// The row for particles that an emitter asks for in this version of the pool.
    pub(super) fn for_births(
        &mut self,
        emitter: Entity,
        style: Style,
        pose: Isometry3d,
        version: u64,
    ) -> u32 {
        let index = self.owners.get(&emitter).copied().unwrap_or_else(|| self.claim(style, pose));
        self.owners.insert(emitter, index);
        self.rows[index as usize].last_birth = Some(version);
        index
    }

    pub(super) fn update(&mut self, emitter: Entity, style: Style, pose: Isometry3d) {
        if let Some(&index) = self.owners.get(&emitter) {
            let row = &mut self.rows[index as usize];
            (row.style, row.seen) = (style, self.frame);
            row.pose = if pose.translation.is_finite() { pose } else { row.pose };
        }
    }

    pub(super) fn may_have_particles(&self, emitter: Entity) -> bool {
        self.owners
            .get(&emitter)
            .is_some_and(|&index| self.rows[index as usize].last_birth.is_some())
    }

    /// Frees the empty rows of emitters that were not seen in this frame.
    pub(super) fn end_frame(&mut self) {
        self.owners.retain(|_, &mut index| {
            let row = &self.rows[index as usize];
            let (is_orphan, is_empty) = (row.seen != self.frame, row.last_birth.is_none());
            self.wants_census |= is_orphan && !is_empty;
            self.free.extend((is_orphan && is_empty).then_some(index));
            !(is_orphan && is_empty)
        });
        self.frame += 1;
    }

    /// Takes in which rows had a particle in some version of the pool.
    pub(super) fn learn(&mut self, version: u64, seen: &[u32]) {
        for (row, _) in self.rows.iter_mut().zip(seen).filter(|(_, seen)| **seen == 0) {
            row.last_birth.take_if(|born| *born <= version);
        }
    }

    pub(super) fn largest_size(&self) -> f32 {
        self.rows.iter().map(|row| row.style.size).fold(1.0, f32::max)
    }

    pub(super) fn are_plain(&self) -> bool {
        self.rows.iter().all(|row| row.style == Style::PLAIN)
    }

    pub(super) fn have_moved(&self) -> bool {
        self.rows.iter().any(|row| row.pose != row.followed)
    }

    /// Appends the rows to a table. They carry particles along only if `is_local`.
    pub(super) fn write(&self, table: &mut Vec<Vec4>, is_local: bool) {
        table.reserve(ROW_ENTRIES * self.rows.len());
        for Row { style, followed, pose, .. } in &self.rows {
            let pose = if is_local { pose } else { followed };
            let turn = if pose.rotation == followed.rotation {
                Quat::IDENTITY
            } else {
                (pose.rotation * followed.rotation.inverse()).normalize()
            };
            table.extend([
                style.tint,
                turn.into(),
                followed.translation.extend(style.size),
                (pose.translation - followed.translation).extend(0.0),
            ]);
        }
    }

    /// Says that a step carries the particles as the rows last written say.
    pub(super) fn follow(&mut self) {
        self.rows.iter_mut().for_each(|row| row.followed = row.pose);
    }
}
