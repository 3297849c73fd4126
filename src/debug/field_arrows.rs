//! Draws a lattice of arrows in each force field, which show how it accelerates a particle at rest.

use bevy::{
    color::palettes::tailwind,
    math::bounding::{Aabb3d, BoundingVolume},
    platform::collections::HashMap,
    prelude::*,
};

use super::{Lines, felt::ChosenSwarm, settings::DebugOverlay};
use crate::{
    forces::{
        force_type::ForceSample,
        images::{FieldImages, IMAGE_SLOTS, ImageOwner, decoded::DecodedField},
    },
    maths::Placement,
    simulation::scene::force_field::{FieldRecord, ForceField},
};

/// The most fields that get arrows.
const MOST_FIELDS: usize = 64;
/// The arrows along each side of a lattice, in 3D and in a plane.
const SIDE: u32 = 4;
const FLAT_SIDE: u32 = 9;
/// Half the side of the lattice of a field that reaches everywhere, if no swarm is chosen.
const ENDLESS_HALF_SIDE: f32 = 2.0;
/// The length of the move that forces are evaluated for, in seconds.
const DT: f32 = 1.0 / 60.0;

/// The images of vector fields, which are kept while the arrows are drawn. One that the CPU cannot read is `None`.
#[derive(Resource, Default)]
pub(super) struct FieldImageCache(HashMap<AssetId<Image>, Option<DecodedField>>);

/// Forgets the images that have changed, and all of them once no arrows are drawn.
pub(super) fn forget_images(
    overlay: Res<DebugOverlay>,
    mut cache: ResMut<FieldImageCache>,
    mut changes: MessageReader<AssetEvent<Image>>,
) {
    for change in changes.read() {
        if let AssetEvent::Modified { id } | AssetEvent::Removed { id } = change {
            cache.0.remove(id);
        }
    }
    if !(overlay.visible && overlay.shapes) {
        cache.0.clear();
    }
}

/// The start and the extent of each arrow in a box. The strongest is nearly as long as a cell of the lattice is wide.
///
/// `at_rest` is any particle at rest, whose offset is replaced.
fn arrows(field: &FieldRecord, bounds: Aabb3d, at_rest: ForceSample) -> Vec<(Vec3, Vec3)> {
    let (counts, axes) = match at_rest.is_planar {
        true => (uvec3(FLAT_SIDE, FLAT_SIDE, 1), vec3(1.0, 1.0, 0.0)),
        false => (UVec3::splat(SIDE), Vec3::ONE),
    };
    let cell = Vec3::from(bounds.max - bounds.min) / counts.as_vec3();
    let mut arrows = Vec::new();
    for index in 0..counts.element_product() {
        let place = uvec3(index, index / counts.x, index / (counts.x * counts.y)) % counts;
        let start = Vec3::from(bounds.min) + (place.as_vec3() + 0.5) * cell;
        let inside = field.range - ((start - field.centre) * axes).length();
        let weight = (inside / field.fade.max(1e-6)).clamp(0.0, 1.0);
        let force = field.force.evaluate(ForceSample { offset: start, ..at_rest });
        arrows.push((start, weight * force.truncate() * axes));
    }
    arrows.retain(|(_, acceleration)| acceleration.length().is_normal());
    let strongest =
        arrows.iter().map(|(_, acceleration)| acceleration.length()).fold(0.0, f32::max);
    let longest = 0.7 * (cell * axes).max_element();
    arrows.iter_mut().for_each(|(_, acceleration)| *acceleration *= longest / strongest);
    arrows
}

pub(super) fn draw(
    mut gizmos: Gizmos<Lines>,
    overlay: Res<DebugOverlay>,
    chosen: ChosenSwarm,
    fields: Query<(&ForceField, &GlobalTransform)>,
    cameras_3d: Query<(), With<Camera3d>>,
    images: Res<Assets<Image>>,
    mut cache: ResMut<FieldImageCache>,
) {
    if !overlay.shapes {
        return;
    }
    let (feeling, swarm) = (chosen.feeling(), chosen.setting());
    let is_planar = swarm.map_or(cameras_3d.is_empty(), |swarm| swarm.is_planar);
    let felt =
        fields.iter().filter(|(field, _)| feeling.is_none_or(|feeling| feeling.feels_field(field)));
    for (field, transform) in felt.take(MOST_FIELDS) {
        let placement = Placement::of(transform);
        if field.check(placement).is_err() {
            continue;
        }
        let (mut binding, mut slots) = (default(), [None; IMAGE_SLOTS]);
        if let Some(handle) = field.force.image() {
            let Some(image) = images.get(handle) else { continue };
            let Ok(bound) = FieldImages::default().bind(handle, image, ImageOwner::ForceField)
            else {
                continue;
            };
            binding = bound;
            let decoded = cache.0.entry(handle.id()).or_insert_with(|| DecodedField::new(image));
            slots[bound.slot as usize] = decoded.as_ref();
        }
        let (record, mut bounds) = field.pack(placement, binding);
        if !field.range.is_finite() && field.force.bounds(placement.scale).is_none() {
            let around = Aabb3d::new(record.centre, Vec3::splat(ENDLESS_HALF_SIDE));
            let of_swarm = swarm.and_then(|swarm| swarm.bounds);
            bounds = of_swarm.filter(|own| own.half_size().max_element() > 0.0).unwrap_or(around);
        }
        let at_rest = ForceSample {
            offset: Vec3::ZERO,
            velocity: Vec3::ZERO,
            time: swarm.map_or(0.0, |swarm| swarm.seconds),
            dt: DT,
            substep: DT,
            is_planar,
            seed: 0,
            serial: 0,
            images: &slots,
        };
        for (start, extent) in arrows(&record, bounds, at_rest) {
            gizmos
                .arrow(start, start + extent, tailwind::SKY_300)
                .with_tip_length(0.25 * extent.length());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forces::settings::Attractor;

    #[test]
    fn the_arrows_of_an_attractor_point_at_it_and_stay_within_its_range() {
        let centre = vec3(5.0, -2.0, 1.0);
        let placement = Placement::of(&GlobalTransform::from_translation(centre));
        let (field, bounds) =
            ForceField::new(Attractor::new(9.0)).within(2.0).pack(placement, default());
        // The lattices have this many places within the range, less the centre itself.
        for (is_planar, count, cell) in [(false, 32, 1.0), (true, 68, 4.0 / 9.0)] {
            let at_rest = ForceSample {
                offset: Vec3::ZERO,
                velocity: Vec3::ZERO,
                time: 0.0,
                dt: DT,
                substep: DT,
                is_planar,
                seed: 0,
                serial: 0,
                images: &[None; IMAGE_SLOTS],
            };
            let mut arrows = arrows(&field, bounds, at_rest);
            arrows.retain(|(start, _)| start.distance(centre) > 1e-3);
            assert_eq!(arrows.len(), count);
            for (start, extent) in arrows {
                assert!(extent.normalize().abs_diff_eq((centre - start).normalize(), 1e-4));
                assert!(start.distance(centre) < 2.0 && extent.length() < cell);
            }
        }
    }
}
