//! The meshes that an emitter with [`Shape::ANIMATED_MESH`](crate::Shape::ANIMATED_MESH) emits from.
//!
//! Only the three corners around each new particle are skinned, on the CPU. So the cost goes with the births and the
//! joints, and not with the size of a mesh.

use std::sync::Arc;

use bevy::{
    ecs::system::SystemParam,
    math::Affine3A,
    mesh::{
        VertexAttributeValues,
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    platform::collections::HashMap,
    prelude::*,
};

use crate::simulation::compiled::shape::{Triangles, in_triangle};

/// A mesh in its bind pose.
struct BindMesh {
    triangles: Triangles,
    /// The joints of each vertex and their weights. It is empty if the mesh has no skin.
    skin: Vec<([u16; 4], [f32; 4])>,
}

impl BindMesh {
    fn new(mesh: &Mesh) -> Result<Self, &'static str> {
        use VertexAttributeValues::{Float32x4, Uint16x4};
        let triangles = Triangles::of(mesh)?;
        let attribute = |id| mesh.try_attribute_option(id).ok().flatten();
        let skin =
            match (attribute(Mesh::ATTRIBUTE_JOINT_INDEX), attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT))
            {
                (Some(Uint16x4(joints)), Some(Float32x4(weights))) => {
                    joints.iter().copied().zip(weights.iter().copied()).collect()
                }
                _ => Vec::new(),
            };
        Ok(Self { triangles, skin })
    }
}

/// The mesh of one entity in one frame.
#[derive(Clone)]
struct PosedMesh {
    entity: Entity,
    mesh: Arc<BindMesh>,
    is_skinned: bool,
    /// The transform of each joint or else of the entity, in this frame and in the one before. The second is moved
    /// along with the emitter, whose own velocity is known better than one frame tells.
    now: Arc<[Affine3A]>,
    earlier: Arc<[Affine3A]>,
    /// About the area of this mesh and of those before it.
    area_up_to: f32,
}

impl PosedMesh {
    fn transform_of(&self, vertex: u32, joints: &[Affine3A]) -> Mat4 {
        let Some((indices, weights)) =
            self.mesh.skin.get(vertex as usize).filter(|_| self.is_skinned)
        else {
            return joints[0].into();
        };
        let weighted = indices.iter().zip(weights).filter_map(|(&index, &weight)| {
            Some(Mat4::from(*joints.get(usize::from(index))?) * weight)
        });
        weighted.sum()
    }
}

/// A point of a [`Surface`], in the world.
pub(super) struct SurfacePoint {
    pub position: Vec3,
    pub normal: Vec3,
    /// The way that it has come since the frame before, less that of the emitter.
    pub way: Vec3,
}

/// The meshes of one emitter in one frame.
#[derive(Clone)]
pub(crate) struct Surface {
    /// There is one at least.
    meshes: Vec<PosedMesh>,
    /// Where the emitter is.
    origin: Vec3A,
}

impl Surface {
    /// Moves it with the world's origin.
    pub fn shift(&mut self, offset: Vec3) {
        let joints = self
            .meshes
            .iter_mut()
            .flat_map(|mesh| [&mut mesh.now, &mut mesh.earlier])
            .flat_map(Arc::make_mut);
        joints
            .map(|joint| &mut joint.translation)
            .chain([&mut self.origin])
            .for_each(|position| *position += Vec3A::from(offset));
    }

    /// Makes it stand still, as after a jump.
    pub fn forget_past(&mut self) {
        self.meshes.iter_mut().for_each(|mesh| mesh.earlier = mesh.now.clone());
    }

    /// `random` has four numbers in [0, 1).
    pub(super) fn sample(&self, random: Vec4) -> SurfacePoint {
        let (meshes, last) = (&self.meshes, self.meshes.len() - 1);
        let area = random.w * meshes[last].area_up_to;
        let posed = &meshes[meshes.partition_point(|mesh| mesh.area_up_to <= area).min(last)];
        let (triangles, vertices) = (&posed.mesh.triangles, posed.mesh.triangles.pick(random.z));
        let corners = |joints: &[Affine3A]| {
            vertices.map(|vertex| {
                posed
                    .transform_of(vertex, joints)
                    .transform_point3(triangles.positions[vertex as usize])
            })
        };
        let now @ [a, b, c] = corners(&posed.now);
        let handedness = posed.transform_of(vertices[0], &posed.now).determinant().signum();
        let position = in_triangle(now, random.xy());
        SurfacePoint {
            position,
            normal: (b - a).cross(c - a).normalize_or(Vec3::Y) * handedness,
            way: position - in_triangle(corners(&posed.earlier), random.xy()),
        }
    }
}

/// Finds and poses the meshes of emitters.
#[derive(SystemParam)]
pub(crate) struct Surfaces<'w, 's> {
    meshes: Res<'w, Assets<Mesh>>,
    changes: MessageReader<'w, 's, AssetEvent<Mesh>>,
    bindposes: Option<Res<'w, Assets<SkinnedMeshInverseBindposes>>>,
    entities:
        Query<'w, 's, (AnyOf<(&'static Mesh3d, &'static Mesh2d)>, Option<&'static SkinnedMesh>)>,
    transforms: Query<'w, 's, &'static GlobalTransform>,
    visibilities: Query<'w, 's, &'static Visibility>,
    children: Query<'w, 's, &'static Children>,
    parents: Query<'w, 's, &'static ChildOf>,
    bind_meshes: Local<'s, HashMap<AssetId<Mesh>, Result<Arc<BindMesh>, &'static str>>>,
}

impl Surfaces<'_, '_> {
    /// Call it once a frame.
    pub fn forget_changed(&mut self) {
        for event in self.changes.read() {
            if let AssetEvent::Modified { id } | AssetEvent::Removed { id } = event {
                self.bind_meshes.remove(id);
            }
        }
    }

    /// Hidden ones count only if all are, since they are then there to give the shape.
    fn meshes_under(&self, root: Entity) -> Vec<Entity> {
        let all = std::iter::once(root).chain(self.children.iter_descendants(root));
        let is_hidden = |&mesh: &Entity| {
            let line = std::iter::once(mesh).chain(self.parents.iter_ancestors(mesh));
            let mut settings = self.visibilities.iter_many(line.take_while(|&own| own != root));
            settings.find(|&setting| setting != Visibility::Inherited) == Some(&Visibility::Hidden)
        };
        let (hidden, shown): (Vec<_>, _) =
            all.filter(|&entity| self.entities.contains(entity)).partition(is_hidden);
        if shown.is_empty() { hidden } else { shown }
    }

    /// The transforms that take a mesh's vertices into the world, unless a joint or an asset is missing.
    fn joints_of(&self, entity: Entity, skin: Option<&SkinnedMesh>) -> Option<Arc<[Affine3A]>> {
        let Some(skin) = skin else {
            return Some([self.transforms.get(entity).ok()?.affine()].into());
        };
        let bindposes = self.bindposes.as_ref()?.get(&skin.inverse_bindposes)?;
        let joint = |(&joint, &bindpose)| {
            Some(self.transforms.get(joint).ok()?.affine() * Affine3A::from_mat4(bindpose))
        };
        skin.joints
            .iter()
            .zip(bindposes.iter())
            .map(joint)
            .collect::<Option<Arc<[_]>>>()
            .filter(|all| !all.is_empty())
    }

    /// The surface of an emitter, or `None` while it has no meshes or any is loading. `earlier` is that of the frame before.
    pub fn of(
        &mut self,
        emitter: Entity,
        earlier: Option<&Surface>,
    ) -> Result<Option<Surface>, &'static str> {
        let mut entities = self.meshes_under(emitter);
        if entities.is_empty()
            && let Ok(parent) = self.parents.get(emitter)
        {
            entities = self.meshes_under(parent.parent());
        }
        let origin =
            self.transforms.get(emitter).map_or(Vec3A::ZERO, |own| own.translation_vec3a());
        let way = earlier.map_or(Vec3A::ZERO, |earlier| origin - earlier.origin);
        let (mut posed, mut area) = (Vec::new(), 0.0);
        for (entity, ((in_3d, in_2d), skin)) in
            entities.iter().zip(self.entities.iter_many(&entities))
        {
            let id =
                in_3d.map(|mesh| mesh.id()).or(in_2d.map(|mesh| mesh.id())).unwrap_or_default();
            let Some(asset) = self.meshes.get(id) else {
                return Ok(None);
            };
            let mesh = self
                .bind_meshes
                .entry(id)
                .or_insert_with(|| BindMesh::new(asset).map(Arc::new))
                .clone()?;
            let skin = skin.filter(|_| !mesh.skin.is_empty());
            let Some(now) = self.joints_of(*entity, skin) else {
                return Ok(None);
            };
            let before =
                earlier.and_then(|surface| surface.meshes.iter().find(|old| old.entity == *entity));
            let is_mirrored = |joints: &[Affine3A]| joints[0].matrix3.determinant() < 0.0;
            let moved = |old: &Affine3A| Affine3A { translation: old.translation + way, ..*old };
            let earlier = before
                .map(|old| &old.now)
                .filter(|old| old.len() == now.len() && is_mirrored(old) == is_mirrored(&now))
                .map_or_else(|| now.clone(), |old| old.iter().map(moved).collect());
            let axes = now[0].matrix3;
            let faces = [
                axes.x_axis.cross(axes.y_axis),
                axes.y_axis.cross(axes.z_axis),
                axes.z_axis.cross(axes.x_axis),
            ];
            area += mesh.triangles.area * faces.map(Vec3A::length).iter().sum::<f32>();
            posed.push(PosedMesh {
                entity: *entity,
                mesh,
                is_skinned: skin.is_some(),
                now,
                earlier,
                area_up_to: area,
            });
        }
        Ok((!posed.is_empty()).then_some(Surface { meshes: posed, origin }))
    }
}
