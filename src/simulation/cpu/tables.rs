//! Reads the entries that `tables.wgsl` and `scene.wgsl` read.

use bevy::prelude::*;

use super::maths::{floats, turning};
use crate::simulation::pool::types::NONE;

/// A table from the entry `first` on.
#[derive(Clone, Copy)]
pub(super) struct Entries<'a> {
    pub first: u32,
    pub entries: &'a [UVec4],
}

/// One emitter.
pub(super) struct Row {
    pub tint: Vec4,
    pub turn: Quat,
    pivot: Vec3,
    pub shift: Vec3,
}

impl Row {
    pub fn carry(&self, position: Vec3) -> Vec3 {
        position + (self.shift + turning(self.turn, position - self.pivot))
    }
}

impl Entries<'_> {
    pub fn words(self, at: u32) -> UVec4 {
        self.entries[(at - self.first) as usize]
    }

    pub fn floats(self, at: u32) -> Vec4 {
        floats(self.words(at))
    }

    pub fn vector(self, at: u32) -> Vec3 {
        self.floats(at).xyz()
    }

    pub fn rotation(self, at: u32) -> Quat {
        Quat::from_vec4(self.floats(at))
    }

    pub fn between_keys(self, first: u32, count: u32, at: f32) -> Vec4 {
        let Some(last) = count.checked_sub(1).map(|last| first + 2 * last) else {
            return Vec4::ONE;
        };
        let mut key = first;
        while key < last && self.floats(key + 3).x <= at {
            key += 2;
        }
        let start = self.floats(key + 1).x;
        if key == last || at <= start {
            return self.floats(key);
        }
        self.floats(key).lerp(self.floats(key + 2), (at - start) / (self.floats(key + 3).x - start))
    }

    /// `keys` has the first entry, and the number of keys over the roll, over life and over speed.
    pub fn vary(self, keys: UVec4, roll: f32, life: f32, speed: f32) -> Vec4 {
        self.between_keys(keys.x, keys.y, roll)
            * self.between_keys(keys.x + 2 * keys.y, keys.z, life)
            * self.between_keys(keys.x + 2 * (keys.y + keys.z), keys.w, speed)
    }

    pub fn row(self, first: u32, row: u32) -> Row {
        let at = first + 4 * row;
        Row {
            tint: self.floats(at),
            turn: self.rotation(at + 1),
            pivot: self.vector(at + 2),
            shift: self.vector(at + 3),
        }
    }

    /// The items of a tree of boxes that meet a box.
    pub fn items(self, tree: UVec2, low: Vec3, high: Vec3) -> impl Iterator<Item = u32> {
        let (mut cursor, low, high) = (tree.x, Vec3A::from(low), Vec3A::from(high));
        std::iter::from_fn(move || {
            while cursor < tree.y {
                let [first, second] = [cursor, cursor + 1].map(|at| self.words(at));
                let meets = (Vec3A::from_vec4(floats(first)).cmple(high)
                    & Vec3A::from_vec4(floats(second)).cmpge(low))
                .all();
                cursor = if meets { cursor + 2 } else { first.w };
                if meets && second.w != NONE {
                    return Some(second.w);
                }
            }
            None
        })
    }
}
