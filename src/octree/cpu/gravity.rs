//! Barnes-Hut gravity, as in `gravity.wgsl`. Four bodies share a walk, one in each lane of a vector.

use bevy::prelude::*;

use super::{CpuOctree, moments::Moments};
use crate::{
    backend::Workers,
    octree::{
        gravity::{CURVE_REACH, GravityLaw, LEAST_BREADTH, LEAST_ROUNDNESS, SURFACE_REACH},
        nodes::LEAF,
    },
};

/// A vector for each of four bodies, by axis.
type Vec3x4 = [Vec4; 3];

/// The offsets from four bodies to one position.
#[derive(Clone, Copy)]
struct Separations {
    offsets: Vec3x4,
    /// The squared length of each offset.
    squared: Vec4,
}

fn separations(from: &Vec3x4, to: Vec4) -> Separations {
    let offsets = [to.x - from[0], to.y - from[1], to.z - from[2]];
    let [x, y, z] = offsets;
    Separations { offsets, squared: x * x + y * y + z * z }
}

fn inverse_distances(to: Separations, softening_squared: f32) -> Vec4 {
    Vec4::from_array((to.squared + softening_squared).to_array().map(f32::sqrt)).recip()
}

/// Adds the pull of one mass. The floor on `softening_squared` and the cap on the factor keep a
/// body's pull on itself at exactly zero.
fn add_pull(sum: &mut Vec3x4, to_mass: Separations, mass: f32, softening_squared: f32) {
    let inverse = inverse_distances(to_mass, softening_squared);
    let factor = (mass * inverse * inverse * inverse).min(Vec4::splat(1e37));
    (0..3).for_each(|axis| sum[axis] += to_mass.offsets[axis] * factor);
}

/// Adds the pull of a node's mass and quadrupole. `pull_of_multipole` in `gravity.wgsl` has the formula.
fn add_multipole(
    sum: &mut Vec3x4,
    to_node: Separations,
    mass: f32,
    Moments { squares, pairs }: Moments,
    softening_squared: f32,
) {
    let inverse = inverse_distances(to_node, softening_squared);
    let inverse_square = inverse * inverse;
    let factor = (mass * inverse * inverse_square).min(Vec4::splat(1e37));
    let [x, y, z] = to_node.offsets.map(|offset| offset * inverse_square);
    let skew = [
        squares.x * x + pairs.x * y + pairs.z * z,
        pairs.x * x + squares.y * y + pairs.y * z,
        pairs.z * x + pairs.y * y + squares.z * z,
    ];
    let along = skew[0] * x + skew[1] * y + skew[2] * z;
    let radial = 1.0 + 7.5 * along - 1.5 * squares.element_sum() * inverse_square;
    (0..3)
        .for_each(|axis| sum[axis] += (to_node.offsets[axis] * radial - 3.0 * skew[axis]) * factor);
}

/// The factor on the distance from which a run of bodies opens nodes. `group_spread` in `gravity.wgsl` has the method.
fn reach_of(bodies: &[Vec4]) -> f32 {
    let chords =
        bodies.iter().zip(bodies.iter().skip(16)).map(|(one, other)| (*other - *one).xyz());
    let (mut squares, mut pairs) = (Vec3::ZERO, Vec3::ZERO);
    for direction in chords.map(Vec3::normalize_or_zero) {
        squares += direction * direction;
        pairs += direction * direction.yzx();
    }
    let mean = squares.element_sum() / 3.0;
    let minors = squares.dot(squares.yzx()) - pairs.length_squared();
    let determinant = squares.element_product() + 2.0 * pairs.element_product()
        - squares.zxy().dot(pairs * pairs);
    if minors < LEAST_BREADTH * 2.25 * mean * mean {
        CURVE_REACH
    } else if determinant < LEAST_ROUNDNESS * mean.powi(3) {
        SURFACE_REACH
    } else {
        1.0
    }
}

impl CpuOctree {
    /// Finds the acceleration of each point, in the tree's order.
    pub fn accelerate(&mut self, workers: Workers, law: GravityLaw, accelerations: &mut Vec<Vec3>) {
        accelerations.resize(self.len(), Vec3::ZERO);
        self.find_moments();
        let approximated = workers.map(
            accelerations.chunks_mut(256).zip(self.points.chunks(256)),
            |(found, bodies)| {
                let reach = reach_of(bodies);
                let groups = found.chunks_mut(4).zip(bodies.chunks(4)).map(|(found, bodies)| {
                    let lanes = [0, 1, 2].map(|axis| {
                        Vec4::from_array(
                            [0, 1, 2, 3].map(|lane| bodies[lane.min(bodies.len() - 1)][axis]),
                        )
                    });
                    let (sum, is_approximate) = self.walk(&lanes, law, reach);
                    for (lane, found) in found.iter_mut().enumerate() {
                        *found = law.constant * Vec3::from_array(sum.map(|axis| axis[lane]));
                    }
                    u32::from(is_approximate) * bodies.len() as u32
                });
                groups.sum::<u32>()
            },
        );
        self.header.approximated = approximated.into_iter().sum();
    }

    /// Sums the pulls on four bodies. Also returns whether a leaf was too large to sum point by
    /// point, so that the result is approximate. `reach` multiplies the distance from which nodes are opened.
    fn walk(&self, bodies: &Vec3x4, law: GravityLaw, reach: f32) -> (Vec3x4, bool) {
        let softening_squared = (law.softening * law.softening).max(1e-36);
        let inverse_theta = law.inverse_theta() * reach;
        let add_all = |sum: &mut Vec3x4, points: &[Vec4]| {
            points.iter().for_each(|&point| {
                add_pull(sum, separations(bodies, point), point.w, softening_squared)
            });
        };
        let mut sum = [Vec4::ZERO; 3];
        let mut is_approximate = false;
        let mut index = 0;
        if law.is_direct() {
            add_all(&mut sum, &self.points);
            return (sum, false);
        }
        let largest_leaf = (u32::MAX / self.key_space.count).saturating_mul(2).max(4096);
        while let Some(node) = self.nodes.get(index) {
            let to_node = separations(bodies, node.body);
            let opening_radius = node.side * inverse_theta + node.offset;
            index += 1;
            let is_opened =
                to_node.squared.cmplt(Vec4::splat(opening_radius * opening_radius)).any();
            match node.link.checked_sub(LEAF) {
                count if !is_opened => {
                    let moments = self.moments[index - 1];
                    add_multipole(&mut sum, to_node, node.body.w, moments, softening_squared);
                    index = count.map_or(node.link as usize, |_| index);
                }
                Some(count) if count <= largest_leaf => {
                    add_all(&mut sum, &self.points[node.first as usize..][..count as usize])
                }
                Some(_) => {
                    add_pull(
                        &mut sum,
                        to_node,
                        node.body.w,
                        softening_squared + 0.25 * node.side * node.side,
                    );
                    is_approximate |= 32.0 * node.side > law.softening;
                }
                None => {}
            }
        }
        (sum, is_approximate)
    }
}
