//! A tree of boxes, laid out for `next_item` in `scene.wgsl`.

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
};

use crate::simulation::pool::types::NONE;

/// A box that holds any particle.
pub(super) const EVERYWHERE: Aabb3d = Aabb3d { min: Vec3A::splat(-1e30), max: Vec3A::splat(1e30) };

/// Appends a tree over boxes and their items to `entries`, whose first has the index `base`. Returns
/// the index of its first entry and one past its last.
pub(crate) fn append_tree(
    entries: &mut Vec<UVec4>,
    base: usize,
    mut items: Vec<(Aabb3d, u32)>,
) -> UVec2 {
    let first = base + entries.len();
    // One of these in a branch would make every walk enter it.
    let mut boundless: Vec<_> = items.extract_if(.., |(bounds, _)| *bounds == EVERYWHERE).collect();
    boundless
        .chunks_mut(1)
        .chain([&mut items[..]])
        .for_each(|items| append_node(entries, base, items));
    UVec2::new(first as u32, (base + entries.len()) as u32)
}

fn append_node(entries: &mut Vec<UVec4>, base: usize, items: &mut [(Aabb3d, u32)]) {
    let Some(bounds) = items.iter().map(|(bounds, _)| *bounds).reduce(|a, b| a.merge(&b)) else {
        return;
    };
    let at = entries.len();
    let entry =
        |corner: Vec3A, word| UVec3::from_array(corner.to_array().map(f32::to_bits)).extend(word);
    entries.extend([
        entry(bounds.min, 0),
        entry(bounds.max, if let [(_, item)] = items { *item } else { NONE }),
    ]);
    if items.len() > 1 {
        let centres = items.iter().map(|(bounds, _)| bounds.center());
        let (low, high) = centres.fold((Vec3A::MAX, Vec3A::MIN), |(low, high), centre| {
            (low.min(centre), high.max(centre))
        });
        let (axis, middle) = ((high - low).max_position(), items.len() / 2);
        items.select_nth_unstable_by(middle, |a, b| {
            a.0.center()[axis].total_cmp(&b.0.center()[axis])
        });
        let (left, right) = items.split_at_mut(middle);
        append_node(entries, base, left);
        append_node(entries, base, right);
    }
    entries[at].w = (base + entries.len()) as u32;
}

#[cfg(test)]
mod tests {
    use bevy::math::bounding::IntersectsVolume;

    use super::*;

    #[test]
    fn a_walk_finds_what_brute_force_does_and_looks_at_few_boxes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut cube = |half: f32| {
            Aabb3d::new(
                Vec3::new(random.f32(), random.f32(), random.f32()) * 100.0,
                Vec3::splat(half),
            )
        };
        let items: Vec<_> =
            (0..1_000).map(|item| (if item == 7 { EVERYWHERE } else { cube(2.0) }, item)).collect();
        let mut entries = Vec::new();
        let span = append_tree(&mut entries, 10, items.clone());
        let (queries, mut looked_at) = (200, 0);
        for _ in 0..queries {
            let (query, mut cursor, mut found) = (cube(0.5), span.x, Vec::new());
            while cursor < span.y {
                let [first, second] = [0, 1].map(|index| entries[(cursor - 10 + index) as usize]);
                let corner =
                    |entry: UVec4| Vec3A::from_array(entry.xyz().to_array().map(f32::from_bits));
                let meets = query.intersects(&Aabb3d { min: corner(first), max: corner(second) });
                found.extend((meets && second.w != NONE).then_some(second.w));
                cursor = if meets { cursor + 2 } else { first.w };
                looked_at += 1;
            }
            found.sort();
            assert!(found.into_iter().eq(
                items.iter().filter(|(bounds, _)| bounds.intersects(&query)).map(|(_, item)| *item)
            ));
        }
        assert!(looked_at < 40 * queries, "{looked_at}");
    }
}
