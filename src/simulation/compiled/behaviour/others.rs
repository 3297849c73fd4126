//! What a [`Twin`](crate::Twin) meets besides its own particles: colliders, and the particles of other swarms.

use std::cell::Cell;

use bevy::prelude::*;

use crate::{
    effect::collision::Layers,
    simulation::data::{
        attribute_fields::{AttributeFields, AttributeStruct, struct_by_names},
        targets::{CpuTree, TargetPoint, TargetRow},
    },
};

/// A particle's hit on a collider, for [`Twin::collide`](crate::Twin::collide).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Contact {
    /// On the collider's surface.
    pub position: Vec3,
    /// Out of the collider.
    pub normal: Vec3,
    /// The speed at which the two closed along the normal.
    pub speed: f32,
    /// The collider's.
    pub layers: Layers,
}

/// A hit between two particles, for [`Twin::hit`](crate::Twin::hit) and [`Twin::was_hit`](crate::Twin::was_hit).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Hit<'a> {
    /// Where the two touched.
    pub position: Vec3,
    /// Out of the other particle.
    pub normal: Vec3,
    /// The speed at which the two closed along the normal.
    pub speed: f32,
    /// The other particle, as it was before the hit. Its position and radius are those of the point of the hit.
    pub other: Other<'a>,
}

/// A particle of another swarm.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Other<'a> {
    /// In world space.
    pub position: Vec3,
    /// From the centre of the search to its centre. If either effect is planar, Z is left out.
    pub offset: Vec3,
    /// The length of `offset`.
    pub distance: f32,
    /// Its [`Radius`](crate::Radius), times its scale.
    pub radius: f32,
    /// In world space.
    pub velocity: Vec3,
    /// The low 32 bits of its serial number.
    pub id: u32,
    /// The tag of its emitter or burst.
    pub tag: u32,
    /// Its layers.
    pub layers: Layers,
    fields: &'a AttributeFields,
    numbers: &'a [u32],
}

impl<'a> Other<'a> {
    pub(crate) fn new(
        position: Vec3,
        row: &TargetRow,
        fields: &'a AttributeFields,
        numbers: &'a [u32],
    ) -> Self {
        let TargetRow { velocity, layers, serial, tag, .. } = *row;
        Self {
            position,
            offset: Vec3::ZERO,
            distance: 0.0,
            radius: 0.0,
            velocity,
            id: serial.x,
            tag,
            layers: Layers(layers),
            fields,
            numbers,
        }
    }

    /// Those of its attributes that a struct has fields for, as `Other` in WGSL. A field that it lacks keeps its default.
    pub fn read<T: AttributeStruct>(&self) -> T {
        struct_by_names(self.fields, self.numbers)
    }
}

/// A tree, as one swarm on the CPU sees it.
pub(crate) struct SeenTree<'a> {
    pub tree: &'a CpuTree,
    /// What offsets are multiplied by.
    pub axes: Vec3,
    pub is_own: bool,
    /// The number that marks an event's target as one of its swarm.
    pub source: u32,
}

impl SeenTree<'_> {
    /// Whether a particle with this serial number and these layers has anything to do with the one in a row.
    pub fn concerns(&self, row: &TargetRow, serial: u32, layers: u32) -> bool {
        row.layers & layers != 0 && !(self.is_own && row.serial.x == serial)
    }
}

/// The particles of the effects that a behaviour is [`searching`](crate::Behaviour::searching), as they were when the step
/// began. Only those that share a layer with the particle are found.
pub struct Others<'a> {
    pub(crate) trees: &'a [SeenTree<'a>],
    /// Those of the particle that searches.
    pub(crate) serial: u32,
    pub(crate) layers: u32,
    /// See [`CpuTree::walk`].
    pub(crate) tests_left: Cell<i32>,
}

impl<'a> Others<'a> {
    /// `visit` returns the radius from then on.
    fn search(&self, centre: Vec3, mut radius: f32, mut visit: impl FnMut(Other<'a>) -> f32) {
        let mut work = self.tests_left.get();
        for seen @ &SeenTree { tree, axes, .. } in self.trees {
            tree.walk(
                [centre; 2],
                radius,
                axes,
                &mut work,
                |index, TargetPoint { end, radius: own, .. }| {
                    let (offset, (row, numbers)) = ((end - centre) * axes, tree.row(index));
                    if offset.length() - own <= radius
                        && seen.concerns(&row, self.serial, self.layers)
                    {
                        radius = visit(Other {
                            offset,
                            distance: offset.length(),
                            radius: own,
                            ..Other::new(end, &row, &tree.fields, numbers)
                        });
                    }
                    radius
                },
            );
        }
        self.tests_left.set(work);
    }

    /// Those whose edges are within `radius` of a point.
    pub fn within(&self, centre: Vec3, radius: f32) -> Vec<Other<'a>> {
        let mut found = Vec::new();
        self.search(centre, radius, |other| {
            found.push(other);
            radius
        });
        found
    }

    /// The one whose edge is nearest to a point, and no farther than `range`.
    pub fn nearest(&self, centre: Vec3, range: f32) -> Option<Other<'a>> {
        let (mut nearest, gap) = (None, |other: &Other| other.distance - other.radius);
        self.search(centre, range, |other| {
            nearest.take_if(|known| gap(&other) < gap(known));
            gap(nearest.get_or_insert(other)).max(0.0)
        });
        nearest
    }
}
