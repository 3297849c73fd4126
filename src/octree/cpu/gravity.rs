//! Barnes-Hut gravity, as in `gravity.wgsl`. Four bodies share a walk, one in each lane of a vector.

use bevy::prelude::*;

use super::CpuOctree;
use crate::{
    backend::Workers,
    octree::{gravity::GravityLaw, nodes::LEAF},
};

/// A vector for each of four bodies, by axis.
type Lanes = [Vec4; 3];

fn offsets(from: &Lanes, to: Vec4) -> (Lanes, Vec4) {
    let offset = [to.x - from[0], to.y - from[1], to.z - from[2]];
    (offset, offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2])
}

/// The floor on `spread` and the cap on the factor keep a body's pull on itself at exactly zero.
fn add_pull(sum: &mut Lanes, (offset, squared): (Lanes, Vec4), mass: f32, spread: f32) {
    let inverse = Vec4::from_array((squared + spread).to_array().map(f32::sqrt)).recip();
    let factor = (mass * inverse * inverse * inverse).min(Vec4::splat(1e37));
    (0..3).for_each(|axis| sum[axis] += offset[axis] * factor);
}

impl CpuOctree {
    /// Finds the acceleration of each point, in the tree's order.
    pub fn accelerate(&mut self, workers: Workers, law: GravityLaw, accelerations: &mut Vec<Vec3>) {
        accelerations.resize(self.len(), Vec3::ZERO);
        let coarse = workers.map(
            accelerations.chunks_mut(256).zip(self.points.chunks(256)),
            |(found, bodies)| {
                let groups = found.chunks_mut(4).zip(bodies.chunks(4)).map(|(found, bodies)| {
                    let lanes = [0, 1, 2].map(|axis| {
                        Vec4::from_array(
                            [0, 1, 2, 3].map(|lane| bodies[lane.min(bodies.len() - 1)][axis]),
                        )
                    });
                    let (sum, is_coarse) = self.walk(&lanes, law);
                    for (lane, found) in found.iter_mut().enumerate() {
                        *found = law.constant * Vec3::from_array(sum.map(|axis| axis[lane]));
                    }
                    u32::from(is_coarse) * bodies.len() as u32
                });
                groups.sum::<u32>()
            },
        );
        self.header.approximated = coarse.into_iter().sum();
    }

    fn walk(&self, bodies: &Lanes, law: GravityLaw) -> (Lanes, bool) {
        let (spread, inverse_theta) =
            ((law.softening * law.softening).max(1e-36), law.inverse_theta());
        let add_all = |sum: &mut Lanes, points: &[Vec4]| {
            points.iter().for_each(|&point| add_pull(sum, offsets(bodies, point), point.w, spread));
        };
        let (mut sum, mut is_coarse, mut index) = ([Vec4::ZERO; 3], false, 0);
        if law.is_direct() {
            add_all(&mut sum, &self.points);
            return (sum, false);
        }
        let largest_leaf = (u32::MAX / self.frame.count).saturating_mul(2).max(4096);
        while let Some(node) = self.nodes.get(index) {
            let (offset, reach) =
                (offsets(bodies, node.body), node.side * inverse_theta + node.offset);
            index += 1;
            match node.link.checked_sub(LEAF) {
                count if !offset.1.cmplt(Vec4::splat(reach * reach)).any() => {
                    add_pull(&mut sum, offset, node.body.w, spread);
                    index = count.map_or(node.link as usize, |_| index);
                }
                Some(count) if count <= largest_leaf => {
                    add_all(&mut sum, &self.points[node.first as usize..][..count as usize])
                }
                Some(_) => {
                    add_pull(&mut sum, offset, node.body.w, spread + 0.25 * node.side * node.side);
                    is_coarse |= 32.0 * node.side > law.softening;
                }
                None => {}
            }
        }
        (sum, is_coarse)
    }
}
