//! A skinned figure that runs on the spot. A game would load one from a glTF file.

use bevy::{
    mesh::{
        VertexAttributeValues,
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    prelude::*,
};

use super::common::{Props, matte};

#[derive(Component)]
pub struct Figure;

/// It turns about Z, by `bend` plus up to `swing` radians.
#[derive(Component)]
pub struct Joint {
    bend: f32,
    swing: f32,
    phase: f32,
}

/// One bone, which is a capsule from its joint along Y.
struct Bone {
    parent: Option<usize>,
    /// Where its joint is at rest.
    place: Vec3,
    length: f32,
    radius: f32,
    joint: Joint,
}

fn skeleton() -> Vec<Bone> {
    let bone = |parent, [y, z]: [f32; 2], length, radius, [bend, swing, phase]: [f32; 3]| Bone {
        parent,
        place: Vec3::new(0.0, y, z),
        length,
        radius,
        joint: Joint { bend, swing, phase },
    };
    let mut bones = vec![
        bone(None, [1.0, 0.0], 0.42, 0.14, [-0.2, 0.0, 0.0]),
        bone(Some(0), [1.68, 0.0], 0.04, 0.11, [0.0; 3]),
    ];
    for side in [-1.0, 1.0] {
        let first = bones.len();
        bones.extend([
            bone(Some(0), [0.95, 0.1 * side], -0.44, 0.075, [0.45, 0.8 * side, 0.0]),
            bone(Some(first), [0.51, 0.1 * side], -0.44, 0.055, [-0.9, 0.7 * side, 1.9]),
            bone(Some(0), [1.45, 0.2 * side], -0.3, 0.05, [0.0, -0.9 * side, 0.0]),
            bone(Some(first + 2), [1.15, 0.2 * side], -0.3, 0.04, [1.4, -0.2 * side, 0.0]),
        ]);
    }
    bones
}

pub fn spawn(
    mut commands: Commands,
    mut props: Props,
    mut bindposes: ResMut<Assets<SkinnedMeshInverseBindposes>>,
) -> Result {
    let figure = commands.spawn((Figure, Transform::default(), Visibility::default())).id();
    let (mut joints, mut places, mut limbs) = (Vec::new(), Vec::<Vec3>::new(), Vec::new());
    for (index, Bone { parent, place, length, radius, joint }) in (0..).zip(skeleton()) {
        let (parent, origin) =
            parent.map_or((figure, Vec3::ZERO), |own| (joints[own], places[own]));
        joints.push(
            commands
                .spawn((joint, Transform::from_translation(place - origin), ChildOf(parent)))
                .id(),
        );
        places.push(place);
        let limb = Mesh::from(Capsule3d::new(radius, length.abs()))
            .translated_by(place + Vec3::Y * length / 2.0);
        let count = limb.count_vertices();
        let indices = VertexAttributeValues::Uint16x4(vec![[index, 0, 0, 0]; count]);
        let limb = limb.with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_INDEX, indices);
        limbs
            .push(limb.with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, vec![Vec4::X; count]));
    }
    let mut body = limbs.remove(0);
    limbs.iter().try_for_each(|limb| body.merge(limb))?;
    let inverses: Vec<_> = places.iter().map(|&place| Mat4::from_translation(-place)).collect();
    let skin = SkinnedMesh { inverse_bindposes: bindposes.add(inverses), joints };
    commands.entity(figure).insert((props.of(body, matte(Color::srgb(0.08, 0.06, 0.06))), skin));
    Ok(())
}

pub fn run(time: Res<Time>, mut joints: Query<(&Joint, &mut Transform)>) {
    for (Joint { bend, swing, phase }, mut transform) in &mut joints {
        transform.rotation =
            Quat::from_rotation_z(bend + swing * (6.5 * time.elapsed_secs() + phase).sin());
    }
}
