//! The forces of `forces.wgsl`. Each gives an acceleration, and in `w` a drag.

use bevy::prelude::*;

use super::{
    maths::{hash, rotate, unit_or, unrotate},
    motion::Stage,
    tables::Entries,
};

const NOISE: u32 = 2;
const VORTEX: u32 = 3;
const ATTRACTOR: u32 = 4;
const VECTOR_FIELD: u32 = 5;
pub(super) const FORCE_ENTRIES: u32 = 4;

pub(super) fn is_placed(table: Entries, at: u32) -> bool {
    table.words(at).w >= VORTEX
}

fn potential_at(corner: IVec3) -> Vec3 {
    let cell = corner.as_uvec3().wrapping_mul(UVec3::new(0x8da6_b343, 0xd816_3841, 0xcb1a_b31f));
    let bits = hash(cell.x.wrapping_add(hash(cell.y.wrapping_add(cell.z))));
    (UVec3::new(bits, bits >> 10, bits >> 20) & 0x3ff).as_vec3() / 511.5 - 1.0
}

/// As in `noise.wgsl`.
fn curl(position: Vec3, is_planar: bool) -> Vec3 {
    let cell = position.clamp(Vec3::splat(-1e9), Vec3::splat(1e9)).floor();
    let t = (position - cell).clamp(Vec3::ZERO, Vec3::ONE);
    let upper = t * t * t * (t * (6.0 * t - 15.0) + 10.0);
    let slope = 30.0 * t * t * (1.0 - t) * (1.0 - t);
    let part = |corner: i32| {
        let step = IVec3::new(corner, corner >> 1, corner >> 2) & 1;
        let is_upper = step.cmpeq(IVec3::ONE);
        let weight = Vec3::select(is_upper, upper, 1.0 - upper);
        let gradient = Vec3::select(is_upper, slope, -slope) * weight.yzx() * weight.zxy();
        let potential = potential_at(cell.as_ivec3() + step);
        gradient.cross(if is_planar { Vec3::Z * 1.7 * potential.z } else { potential })
    };
    0.55 * (0..8).map(part).sum::<Vec3>()
}

impl Stage<'_> {
    fn turbulence(&self, numbers: Vec4, offset: Vec3, time: f32) -> Vec3 {
        let layer = |octave: u32| {
            let (scale, (sin, cos)) =
                ((1 << octave) as f32, self.slides[octave as usize % self.slides.len()]);
            let slide = if self.is_planar { Vec3::Z } else { Vec3::new(cos, 0.6, sin) };
            let place =
                offset * scale / numbers.x + slide * numbers.y * time + 17.31 * (octave + 1) as f32;
            curl(place, self.is_planar) / scale
        };
        (0..numbers.z as u32).map(layer).sum()
    }

    /// Of the force whose first entry is `at`.
    pub fn force_of(&self, table: Entries, at: u32, position: Vec3, time: f32) -> Vec4 {
        let (given, numbers) = (table.floats(at + 2), table.floats(at + 3));
        let (vector, strength, offset) =
            (given.xyz(), given.w, self.flattened(position - table.vector(at)));
        match table.words(at).w {
            NOISE => (strength * self.turbulence(numbers, offset, time)).extend(0.0),
            VORTEX => {
                let outward = unit_or(offset - vector * offset.dot(vector), Vec3::ZERO);
                (strength * vector.cross(outward) - numbers.x * outward).extend(0.0)
            }
            ATTRACTOR => {
                let inverse =
                    (offset.length_squared() + numbers.x * numbers.x).max(1e-12).sqrt().recip();
                (-offset
                    * inverse
                    * strength
                    * if numbers.y != 0.0 { inverse * inverse } else { 1.0 })
                .extend(0.0)
            }
            VECTOR_FIELD => {
                let rotation = table.rotation(at + 1);
                let unit = unrotate(rotation, offset) / vector + 0.5;
                let found = self.fields[numbers.y as usize].and_then(|field| field.sample(unit));
                found.map_or(Vec4::ZERO, |found| {
                    (rotate(rotation, found) * strength).extend(numbers.x)
                })
            }
            _ => given,
        }
    }

    /// The sum of the force fields that reach a place.
    pub fn scene_forces(&self, position: Vec3, time: f32) -> Vec4 {
        let (scene, reach) = (self.scene, Vec3::Z * if self.is_planar { 1e30 } else { 0.0 });
        let felt = scene
            .items(self.step.scene.index.fields, position - reach, position + reach)
            .filter_map(|at| {
                let ball = scene.floats(at + 4);
                let inside = ball.w - self.flattened(position - ball.xyz()).length();
                (inside > 0.0 && scene.words(at + 5).y & self.extras.layers != 0).then(|| {
                    (inside / scene.floats(at + 5).x.max(1e-6)).min(1.0)
                        * self.force_of(scene, at, position, time)
                })
            });
        felt.sum()
    }
}
