//! The triangles of a convex hull.

use bevy::{math::DVec3, platform::collections::HashMap, prelude::*};
use quickhull::ConvexTriangleMesh;

/// Gives `None` if the points lie on a line. A flat hull has both its sides.
pub(super) fn hull_of(points: &[Vec3]) -> Option<Vec<[Vec3; 3]>> {
    // Quickhull's tolerance goes by the longest side. So it is given the points along axes on which they all spread alike.
    let origin = points.first()?.as_dvec3();
    let mut offsets: Vec<_> = points.iter().map(|point| point.as_dvec3() - origin).collect();
    let (mut evened, mut longest) = (vec![Vec3A::ZERO; points.len()], 0.0_f64);
    for axis in 0..3 {
        let farthest = offsets
            .iter()
            .copied()
            .max_by(|one, other| one.length_squared().total_cmp(&other.length_squared()))?;
        let (direction, length): (DVec3, _) = farthest.normalize_and_length();
        longest = longest.max(length);
        if length <= 1e-6 * longest {
            (axis == 2).then_some(())?;
            break;
        }
        for (offset, even) in offsets.iter_mut().zip(&mut evened) {
            let along = offset.dot(direction);
            even[axis] = (along / length) as f32;
            *offset -= along * direction;
        }
    }
    let key = |even: &Vec3A| even.to_array().map(f32::to_bits);
    let originals: HashMap<_, _> = evened.iter().map(key).zip(points).collect();
    let hull = ConvexTriangleMesh::try_from_points(&evened, None).ok()?;
    let corners: Vec<_> = hull
        .vertices()
        .iter()
        .map(|even| Some(**originals.get(&key(even))?))
        .collect::<Option<_>>()?;
    Some(
        hull.indices().iter().map(|indices| indices.map(|index| corners[index as usize])).collect(),
    )
}
