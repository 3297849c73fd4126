//! The data of shapes that are too large for a collider's record, and its places in the scene's buffer.

use std::sync::Arc;

use bevy::{platform::collections::HashMap, prelude::*};

use super::{heightfield::Heightfield, triangles::tree::TriangleTree};
use crate::simulation::data::scene::{CELL_WORK, NODE_WORK, TRIANGLE_WORK};

#[derive(Clone)]
pub(crate) enum ShapeData {
    Heights(Heightfield),
    Triangles(Arc<TriangleTree>),
}

impl ShapeData {
    pub fn entries(&self) -> &[UVec4] {
        match self {
            Self::Heights(heightfield) => heightfield.entries(),
            Self::Triangles(tree) => &tree.entries,
        }
    }

    /// The most work of one sweep against it, in tests of a box.
    pub fn work(&self) -> f64 {
        match self {
            Self::Heights(own) => f64::from(CELL_WORK) * f64::from(own.grid().element_sum()),
            // A sweep walks the tree up to three times.
            Self::Triangles(tree) => {
                3.0 * f64::from(2 * NODE_WORK + TRIANGLE_WORK) * f64::from(tree.triangles)
            }
        }
    }

    /// Shapes that share their data have the same.
    pub fn key(&self) -> usize {
        self.entries().as_ptr().addr()
    }
}

#[derive(Clone)]
pub(crate) struct PlacedData {
    pub data: ShapeData,
    pub first_entry: u32,
}

impl PlacedData {
    /// The data that starts at an entry. The list is in the order of the buffer.
    #[inline]
    pub fn find(all: &[Self], first_entry: u32) -> Option<&ShapeData> {
        Some(&all[all.binary_search_by_key(&first_entry, |own| own.first_entry).ok()?].data)
    }
}

/// Holds each shape's data once, however many colliders use it. New data goes after the rest, so nothing moves until it is compacted.
#[derive(Default)]
pub(crate) struct DataLayout {
    pub placed: Arc<Vec<PlacedData>>,
    uses: HashMap<usize, DataUse>,
    /// The entry after the last, and how many before it are in use.
    pub end: u32,
    pub used: u32,
    /// How often its data has moved.
    pub compactions: u64,
}

struct DataUse {
    first_entry: u32,
    users: u32,
}

impl DataLayout {
    /// The entries that it would take to add some data.
    pub fn lacks(&self, data: impl Iterator<Item = ShapeData>) -> u64 {
        let is_unused =
            |own: &ShapeData| self.uses.get(&own.key()).is_none_or(|own| own.users == 0);
        let sizes: HashMap<_, _> =
            data.filter(is_unused).map(|own| (own.key(), own.entries().len() as u64)).collect();
        sizes.into_values().sum()
    }

    pub fn add_user(&mut self, data: &ShapeData) {
        let own = self.uses.entry(data.key()).or_insert_with(|| {
            let first_entry = self.end;
            self.end += data.entries().len() as u32;
            Arc::make_mut(&mut self.placed).push(PlacedData { data: data.clone(), first_entry });
            DataUse { first_entry, users: 0 }
        });
        self.used += if own.users == 0 { data.entries().len() as u32 } else { 0 };
        own.users += 1;
    }

    pub fn remove_user(&mut self, data: &ShapeData) {
        if let Some(own) = self.uses.get_mut(&data.key()) {
            own.users -= 1;
            self.used -= if own.users == 0 { data.entries().len() as u32 } else { 0 };
        }
    }

    /// The first entry of data that has a user.
    pub fn first_entry(&self, data: &ShapeData) -> u32 {
        self.uses[&data.key()].first_entry
    }

    /// Drops the data that has no user, and closes the gaps.
    pub fn compact(&mut self) {
        self.uses.retain(|_, own| own.users > 0);
        (self.end, self.compactions) = (0, self.compactions + 1);
        Arc::make_mut(&mut self.placed).retain_mut(|placed| {
            let Some(own) = self.uses.get_mut(&placed.data.key()) else {
                return false;
            };
            (own.first_entry, placed.first_entry) = (self.end, self.end);
            self.end += placed.data.entries().len() as u32;
            true
        });
    }
}
