//! A collider's shape once all its trees are built: a list of primitives, which become records.

use bevy::{
    math::{
        Affine3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    prelude::*,
};
use bytemuck::Zeroable;
use smallvec::SmallVec;

use super::{
    collider::ParticleCollider,
    frustum::Frustum,
    geometry::Fitting,
    half_space::HalfSpace,
    primitive::Primitive,
    record::{ColliderRecord, ColliderRole},
    rounded_box::{PRISM, RoundedBox},
    shape::ColliderShape,
    shape_data::ShapeData,
    triangles::{Triangles, assets::MeshTrees},
};
use crate::{
    gpu::record::GpuEnum,
    maths::{Placement, Stretch, UpperTriangular},
    setting::check::{SettingError, amount, require, vector},
    simulation::{
        assets::{AssetStores, NotReady},
        data::{NONE, bvh::EVERYWHERE},
        fault::{SwarmError, unusable},
    },
};

/// The most primitives in one collider.
const MOST_PARTS: usize = 1 << 16;
/// How deep compounds can be nested.
const MOST_NESTING: u32 = 32;

#[derive(Clone)]
struct Part {
    primitive: Primitive,
    margin: f32,
    /// From its own space to that of the entity, if it is a part of a compound.
    offset: Option<Affine3A>,
}

/// The default has no parts, and so stops nothing.
#[derive(Clone, Default)]
pub(crate) struct BuiltShape {
    parts: SmallVec<[Part; 1]>,
    prescale: Option<Vec3>,
    is_sensor: bool,
    /// Some of it comes from mesh assets.
    pub has_assets: bool,
    /// One of those has changed, and its new tree is being built.
    pub is_outdated: bool,
}

/// Where an entity is when a step starts, and when it ends.
#[derive(Clone, Copy)]
pub(crate) struct ShapeMotion {
    pub poses: [Isometry3d; 2],
    pub stretches: [Stretch; 2],
}

impl ShapeMotion {
    pub fn rigid(poses: [Isometry3d; 2], stretch: Stretch) -> Self {
        Self { poses, stretches: [stretch; 2] }
    }

    pub fn is_still(&self) -> bool {
        self.poses[0] == self.poses[1] && self.stretches[0] == self.stretches[1]
    }

    /// The record of a solid with this motion, and with no shape, layers or listener.
    fn bare_record(&self) -> ColliderRecord {
        let [from, to] = self.poses;
        ColliderRecord {
            start_position: from.translation.into(),
            role: ColliderRole::Solid.id(),
            start_rotation: from.rotation,
            end_position: to.translation.into(),
            // Interpolation must take the shorter way round.
            end_rotation: if from.rotation.dot(to.rotation) < 0.0 {
                -to.rotation
            } else {
                to.rotation
            },
            listener: NONE,
            ..Zeroable::zeroed()
        }
    }

    /// The same for a shape with a frame of its own, which is turned and stretched like this at both ends of the step. Other shapes
    /// push out what they have grown over, but triangles have no inside, so their growth `is_swept`.
    fn record(
        &mut self,
        frames: [(Quat, UpperTriangular); 2],
        is_swept: bool,
        is_prism: bool,
    ) -> ColliderRecord {
        let [before, after] = frames.map(|(_, own)| if is_prism { own.planar() } else { own });
        let change = (is_swept && before != after).then(|| after.change_to(before)).flatten();
        self.poses[0].rotation *= frames[usize::from(change.is_none())].0;
        self.poses[1].rotation *= frames[1].0;
        let change = change.unwrap_or(UpperTriangular::diagonal(Vec3::ZERO));
        ColliderRecord {
            scale_change: change.scale,
            shear_change: change.shear,
            scale: after.scale.extend(0.0),
            shear: after.shear.extend(0.0),
            ..self.bare_record()
        }
    }

    /// A box around all that a box of the entity's own frame covers.
    fn swept(&self, own: Aabb3d) -> Aabb3d {
        let [from, to] = self.poses;
        // A 2D shape stays one when rounding tilts it, as after half a turn about Y.
        let is_upright = |pose: &Isometry3d| (pose.rotation * Vec3::Z).xy().length() < 1e-5;
        let is_prism = own.max.z >= PRISM && self.poses.iter().all(is_upright);
        let depth = Vec3A::Z * if is_prism { PRISM } else { 0.0 };
        let own = if is_prism {
            Aabb3d { min: own.min.with_z(0.0), max: own.max.with_z(0.0) }
        } else {
            own
        };
        let [first, last] =
            self.poses.map(|pose| own.transformed_by(pose.translation, pose.rotation));
        // Halfway through a turn, a corner is outside both boxes.
        let arm = own.min.abs().max(own.max.abs());
        let turn = if from.rotation == to.rotation {
            0.0
        } else {
            1.0 - from.rotation.dot(to.rotation).abs()
        };
        first.merge(&last).grow(depth + arm.length() * turn.max(0.0))
    }
}

/// Takes the shear out of a transform. Its Y axis stays as it is, since capsules, cylinders and cones lie along that.
fn squared(transform: Affine3A) -> Affine3A {
    let across = |axis: Vec3A, other: Vec3A| axis.reject_from_normalized(other.normalize_or_zero());
    let Mat3A { x_axis, y_axis, z_axis } = transform.matrix3;
    let x_axis = across(x_axis, y_axis);
    Affine3A::from_cols(
        x_axis,
        y_axis,
        across(across(z_axis, y_axis), x_axis),
        transform.translation,
    )
}

impl Part {
    /// Its own motion, from that of its entity.
    fn motion(&self, mut motion: ShapeMotion) -> ShapeMotion {
        let has_shear = motion.stretches.iter().any(|own| own.has_shear());
        if let Some(offset) = self.offset.or(has_shear.then_some(Affine3A::IDENTITY)) {
            for (pose, stretch) in motion.poses.iter_mut().zip(&mut motion.stretches) {
                let transform = GlobalTransform::from(Affine3A::from_mat3(stretch.matrix) * offset);
                let placement = Placement::of(&squared(transform.affine()).into());
                (*pose, *stretch) = (*pose * placement.pose, Stretch::of(&transform, placement));
            }
        }
        motion
    }

    fn pack(
        &self,
        motion: ShapeMotion,
        first_entry: u32,
        is_sensor: bool,
    ) -> (ColliderRecord, Aabb3d) {
        let mut motion = self.motion(motion);
        let [before, after] = motion.stretches;
        let pack = |stretch| {
            self.primitive.pack(&Fitting { stretch, margin: self.margin, first_entry, is_sensor })
        };
        let shape = pack(after);
        let (is_swept, is_prism) = (shape.params.has_triangles(), self.primitive.is_prism());
        let earlier = (is_swept && before != after).then(|| pack(before));
        let frames =
            [earlier.as_ref().unwrap_or(&shape), &shape].map(|own| (own.rotation, own.stretch));
        let mut record = ColliderRecord {
            shape_params: shape.params.params[0],
            more_shape_params: shape.params.params[1],
            shape_kind: shape.params.kind,
            ..motion.record(frames, is_swept, is_prism)
        };
        // Games hide things with a scale of 0.
        if after.scale.xy() == Vec2::ZERO && (is_prism || after.scale.z == 0.0) {
            record.role = 0;
        }
        let bounds = shape
            .bounds
            .into_iter()
            .chain(earlier.and_then(|own| own.bounds))
            .reduce(|one, other| one.merge(&other));
        (record, bounds.map_or(EVERYWHERE, |own| motion.swept(own)))
    }
}

/// Gathers the parts of one collider.
struct Builder<'a, 'w> {
    shape: BuiltShape,
    trees: &'a mut MeshTrees,
    stores: &'a AssetStores<'w>,
    /// It goes on past a part that is loading, so that all builds start at once.
    is_loading: bool,
}

fn invalid(error: SettingError) -> NotReady {
    SwarmError::Component(error).into()
}

impl Builder<'_, '_> {
    fn add(
        &mut self,
        collider: &ParticleCollider,
        offset: Option<Affine3A>,
        margin: f32,
        nesting: u32,
    ) -> Result<(), NotReady> {
        amount("the rounding of `ParticleCollider`", collider.margin).map_err(invalid)?;
        let margin = margin + collider.margin;
        let primitive = match &collider.shape {
            &ColliderShape::Rounded { half, radius, tilt } => {
                Primitive::RoundedBox(RoundedBox { half, radius, tilt })
            }
            &ColliderShape::HalfSpace(normal) => {
                Primitive::HalfSpace(HalfSpace { normal, margin: 0.0 })
            }
            &ColliderShape::Frustum { radii, height } => {
                Primitive::Frustum(Frustum { radii, height })
            }
            ColliderShape::Heightfield(heightfield) => Primitive::Heightfield(heightfield.clone()),
            &ColliderShape::Triangles { ref source, is_solid } => {
                let tree = source.tree().ok_or(NotReady::Loading)?.clone();
                Primitive::Triangles(Triangles {
                    tree: tree.map_err(|cause| unusable("shape", cause))?,
                    is_solid,
                })
            }
            ColliderShape::Mesh(mesh) => {
                let found = self.trees.get(mesh, self.stores)?;
                self.shape.has_assets = true;
                self.shape.is_outdated |= found.is_outdated;
                Primitive::Triangles(Triangles { tree: found.tree, is_solid: false })
            }
            ColliderShape::Meshes => {
                let expected = "a shape; name each mesh by its handle";
                return Err(invalid(SettingError::new(
                    "a part of a compound `ParticleCollider`",
                    "from_meshes",
                    expected,
                )));
            }
            ColliderShape::Compound(compound) => {
                require(
                    nesting < MOST_NESTING,
                    "the nesting of a compound `ParticleCollider`",
                    nesting + 1,
                    "at most 32 deep",
                )
                .map_err(invalid)?;
                for (place, part) in compound.0.iter() {
                    let place =
                        if part.prescale.is_some() { place.with_scale(Vec3::ONE) } else { *place };
                    match self.add(
                        part,
                        Some(offset.unwrap_or_default() * place.compute_affine()),
                        margin,
                        nesting + 1,
                    ) {
                        Err(NotReady::Loading) => self.is_loading = true,
                        other => other?,
                    }
                }
                return Ok(());
            }
        };
        let count = self.shape.parts.len() + 1;
        require(
            count <= MOST_PARTS,
            "the number of parts of `ParticleCollider`",
            count,
            "at most 65,536",
        )
        .map_err(invalid)?;
        self.shape.parts.push(Part { primitive, margin, offset });
        Ok(())
    }
}

impl BuiltShape {
    pub fn new(
        collider: &ParticleCollider,
        is_sensor: bool,
        trees: &mut MeshTrees,
        stores: &AssetStores,
    ) -> Result<Self, NotReady> {
        let shape = Self { prescale: collider.prescale, is_sensor, ..default() };
        let mut builder = Builder { shape, trees, stores, is_loading: false };
        builder.add(collider, None, 0.0, 0)?;
        if builder.is_loading { Err(NotReady::Loading) } else { Ok(builder.shape) }
    }

    fn heeding_scale(&self, motion: ShapeMotion) -> ShapeMotion {
        if self.prescale.is_some() {
            ShapeMotion::rigid(motion.poses, Stretch::NONE)
        } else {
            motion
        }
    }

    fn with_prescale(&self, record: ColliderRecord) -> ColliderRecord {
        ColliderRecord {
            scale: record.scale * self.prescale.unwrap_or(Vec3::ONE).extend(0.0),
            ..record
        }
    }

    pub fn check(&self, pose: Isometry3d, stretch: Stretch) -> Result<(), SettingError> {
        let check_place = |motion: ShapeMotion| {
            vector("the position of `ParticleCollider`", motion.poses[0].translation.into())?;
            vector("the scale of `ParticleCollider`", motion.stretches[0].scale)
        };
        let motion = ShapeMotion::rigid([pose; 2], stretch);
        check_place(motion)?;
        vector("the `prescaled` of `ParticleCollider`", self.prescale.unwrap_or_default())?;
        self.parts.iter().try_for_each(|part| {
            let own = part.motion(self.heeding_scale(motion));
            check_place(own)?;
            part.primitive.check(&Fitting {
                stretch: own.stretches[0],
                margin: part.margin,
                first_entry: 0,
                is_sensor: self.is_sensor,
            })
        })
    }

    pub fn part_count(&self) -> usize {
        self.parts.len()
    }

    /// Whether it is one primitive, whose record can stand for the whole collider.
    pub fn is_simple(&self) -> bool {
        matches!(self.parts[..], [Part { offset: None, .. }])
    }

    pub fn has_triangles(&self) -> bool {
        self.parts.iter().any(|part| matches!(part.primitive, Primitive::Triangles(_)))
    }

    /// Whether its parts have the very data that those of another have.
    pub fn shares_data_with(&self, other: &Self) -> bool {
        self.data().map(|own| own.key()).eq(other.data().map(|own| own.key()))
    }

    /// That of each part which has any.
    pub fn data(&self) -> impl Iterator<Item = ShapeData> {
        self.parts.iter().filter_map(|part| part.primitive.data())
    }

    /// The record that stands for the whole of a compound. It has no shape, layers or listener.
    pub fn whole_record(&self, motion: ShapeMotion) -> ColliderRecord {
        let mut motion = self.heeding_scale(motion);
        let frames = motion.stretches.map(|own| UpperTriangular::split(own.matrix));
        let is_prism = self.parts.first().is_some_and(|part| part.primitive.is_prism());
        self.with_prescale(motion.record(
            frames,
            frames[0] != frames[1] && self.has_triangles(),
            is_prism,
        ))
    }

    /// Each part's record for a step, and a box around all that it covers meanwhile. The records are of solids with no layers
    /// or listener. `first_entry` tells where the scene's buffer has some data.
    pub fn pack(
        &self,
        motion: ShapeMotion,
        first_entry: impl Fn(&ShapeData) -> u32,
    ) -> impl Iterator<Item = (ColliderRecord, Aabb3d)> {
        let motion = self.heeding_scale(motion);
        self.parts.iter().map(move |part| {
            let first_entry = part.primitive.data().map_or(0, |data| first_entry(&data));
            let (record, bounds) = part.pack(motion, first_entry, self.is_sensor);
            (self.with_prescale(record), bounds)
        })
    }

    /// Outlines it in the debug overlay.
    #[cfg(feature = "debug_overlay")]
    pub fn draw(
        &self,
        lines: &mut Gizmos<impl GizmoConfigGroup>,
        at: &GlobalTransform,
        color: Color,
    ) {
        let at = if self.prescale.is_some() { Placement::of(at).pose.into() } else { at.affine() };
        for part in &self.parts {
            part.primitive.draw(
                lines,
                &(at * part.offset.unwrap_or_default()).into(),
                part.margin,
                color,
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_box_around_a_turning_2d_collider_is_tight_at_any_scale() {
        let square =
            RoundedBox { half: Vec3::new(0.5, 0.5, PRISM), radius: 0.0, tilt: Quat::IDENTITY };
        let square = Part { primitive: Primitive::RoundedBox(square), margin: 0.0, offset: None };
        for scale in [1e-3, 0.9, 1.0, 1e3] {
            for (depth, flip) in [(scale, 0.0), (0.0, 0.0), (1.0, std::f32::consts::PI)] {
                let pose = |angle| {
                    Isometry3d::from_rotation(
                        Quat::from_rotation_y(flip) * Quat::from_rotation_z(angle),
                    )
                };
                let scales = Vec3::new(scale, scale, depth);
                let stretch = Stretch { scale: scales, matrix: Mat3::from_diagonal(scales) };
                let (_, bounds) =
                    square.pack(ShapeMotion::rigid([pose(0.3), pose(0.32)], stretch), 0, false);
                assert!(
                    (0.5..0.72).contains(&(bounds.max.x / scale)) && bounds.max.z >= PRISM,
                    "{bounds:?}"
                );
            }
        }
    }
}
