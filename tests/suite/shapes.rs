//! Where in an emitter's shape particles are born, and which way they leave.

use bevy::{
    mesh::{
        VertexAttributeValues,
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    prelude::*,
};
use bevy_motes::{ParticleState, prelude::*};

use crate::{
    picture::{PIXELS, Picture, SIDE, squares, texture},
    rig::{Device, Rig, on_both_backends},
};

#[test]
fn every_shape_is_filled_evenly() {
    const COUNT: u32 = 30_000;
    on_both_backends(|rig| {
        rig.clock().set_timestep(1e-9).unwrap();
        // A small triangle at z = 0, and one of three times its area at z = 1.
        let corners = vec![
            [0.0, 0.0, 0.0],
            [1.0, 0.0, 0.0],
            [0.0, 1.0, 0.0],
            [0.0, 0.0, 1.0],
            [0.0, 1.0, 1.0],
            [3.0, 0.0, 1.0],
        ];
        let mesh = rig.add(
            Mesh::new(bevy::mesh::PrimitiveTopology::TriangleList, default())
                .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners),
        );
        let points = rig.add::<PointCloud>(
            [Vec3::X, Vec3::Y, Vec3::Z].map(Point::new).into_iter().collect::<PointCloud>(),
        );

        type Test = fn(Vec3, Vec3) -> bool;
        let outward = Effect::new(COUNT).with(Launch::outward(1.0));
        let of = |shape| outward.clone().with(shape);
        let cases: [(Effect, Test, f32, Test); 17] = [
            (
                of(Shape::frustum(1.0, 2.0, 1.0)),
                |p, _| (0.0..1.001).contains(&p.y) && p.xz().length() < p.y + 1.001,
                2.375 / 7.0,
                |p, _| p.y < 0.5,
            ),
            (
                of(Shape::frustum(2.0, 2.0, 4.0).surface()),
                |p, v| (p.xz().length() - 2.0).abs() < 1e-3 && v.y > 0.999,
                0.25,
                |p, _| p.y < 1.0,
            ),
            (
                of(Shape::line(Vec3::X, Vec3::X * 5.0)),
                |p, v| {
                    p.yz().length() < 1e-6
                        && (1.0..=5.0).contains(&p.x)
                        && v.x.abs() < 1e-3
                        && v.is_normalized()
                },
                0.25,
                |p, _| p.x < 2.0,
            ),
            (
                of(Shape::ring(1.0, 3.0)),
                |p, v| (0.999..3.001).contains(&p.length()) && p.normalize().distance(v) < 1e-3,
                3.0 / 8.0,
                |p, _| p.length() < 2.0,
            ),
            (
                of(Shape::ring(1.0, 3.0).surface()),
                |p, _| ((p.length() - 2.0).abs() - 1.0).abs() < 1e-3,
                0.25,
                |p, _| p.length() < 2.0,
            ),
            (
                of(Shape::circle(2.0).arc(1.0)).with(Planar),
                |p, _| p.xy().to_angle().abs() < 0.501,
                0.25,
                |p, _| p.xy().to_angle() > 0.25,
            ),
            (
                of(Shape::circle(2.0).surface()).with(Launch::around(Dir3::Y, 2.0)),
                |p, v| Vec3::Y.cross(p).distance(v) < 1e-3,
                0.5,
                |p, _| p.x > 0.0,
            ),
            (
                of(Shape::sphere(2.0).surface()),
                |p, v| (p.length() - 2.0).abs() < 1e-3 && p.distance(2.0 * v) < 1e-3,
                0.25,
                |p, _| p.y > 1.0,
            ),
            (
                of(Shape::cuboid(Vec3::new(2.0, 2.0, 4.0)).surface()),
                |p, v| (p / Vec3::new(1.0, 1.0, 2.0)).dot(v) > 0.999,
                0.1,
                |_, v| v.z > 0.9,
            ),
            (
                of(Shape::circle(2.0)),
                |p, v| p.y.abs() < 1e-6 && p.length() < 2.001 && v.y.abs() < 1e-6,
                0.25,
                |p, _| p.length() < 1.0,
            ),
            (
                of(Shape::circle(2.0).surface()).with(Planar),
                |p, v| p.z == 0.0 && p.distance(2.0 * v) < 1e-3,
                1.0 / 3.0,
                |p, _| p.y > 1.0,
            ),
            (
                of(Shape::cone(1.0, 2.0)),
                |p, _| p.y < 2.001 && p.xz().length() < p.y / 2.0 + 1e-3,
                0.125,
                |p, _| p.y < 1.0,
            ),
            (
                of(Shape::cone(1.0, 2.0).surface()),
                |p, _| (p.xz().length() - p.y / 2.0).abs() < 1e-3,
                0.25,
                |p, _| p.y < 1.0,
            ),
            (
                of(Shape::cone(1.0, 2.0)).with(Planar),
                |p, _| p.z == 0.0 && p.x.abs() < p.y / 2.0 + 1e-3,
                0.25,
                |p, _| p.y < 1.0,
            ),
            (
                of(Shape::mesh(mesh)),
                |p, v| {
                    p.x / (1.0 + 2.0 * p.z) + p.y < 1.001 && (v.z - 1.0 + 2.0 * p.z).abs() < 1e-3
                },
                0.75 * 0.25,
                |p, _| p.z > 0.5 && p.y > 0.5,
            ),
            (
                of(Shape::points(points)),
                |p, _| (p.max_element() - 1.0).abs() < 1e-6,
                1.0 / 3.0,
                |p, _| p.x > 0.5,
            ),
            (
                Effect::new(COUNT).with(Planar).with(Launch::any_direction(1.0)),
                |_, v| v.z == 0.0 && v.is_normalized(),
                1.0 / 3.0,
                |_, v| v.x > 0.5,
            ),
        ];
        for (index, (effect, always, share, sometimes)) in cases.into_iter().enumerate() {
            let swarm = rig.swarm(effect);
            rig.world().trigger(Burst::new(swarm, COUNT));
            rig.step(1);
            let particles = rig.particles(swarm);
            let count = |test: Test| {
                particles
                    .iter()
                    .filter(|ParticleState { position, velocity, .. }| test(*position, *velocity))
                    .count() as f32
                    / COUNT as f32
            };
            assert!(
                count(always) == 1.0 && (count(sometimes) - share).abs() < 0.01,
                "case {index}: {} and {}",
                count(always),
                count(sometimes)
            );
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn a_mirrored_or_flat_emitter_launches_as_its_transform_says() {
    on_both_backends(|rig| {
        let launch = Vec3::new(1.0, 2.0, 0.0);
        let swarm = rig.swarm(Effect::new(10).with(Pulse::of(1)).with(Launch::velocity(launch)));
        let turned = Transform::from_rotation(Quat::from_rotation_z(1.0));
        let transforms = [[-1.0, 1.0, 1.0], [1.0, -1.0, 1.0], [-1.0, -1.0, -1.0], [1.0, 1.0, 0.0]]
            .map(|scale| turned.with_scale(scale.into()));
        transforms.iter().for_each(|&transform| _ = rig.spawn((Emitter::new(swarm), transform)));
        rig.step(1);
        for (particle, transform) in rig.particles(swarm).iter().zip(transforms) {
            assert!(
                particle.velocity.distance(transform * launch) < 1e-5,
                "{particle:?} for {transform:?}"
            );
        }
    });
}

#[test]
fn the_opaque_pixels_of_an_image_are_born_once_each_in_their_colours() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let image = texture(
            rig,
            2,
            &[LinearRgba::RED, LinearRgba::NONE, LinearRgba::GREEN, LinearRgba::BLUE],
        );
        let effect =
            squares(rig, 1.0).with(Shape::image(image, 4.0)).with(Tint(LinearRgba::gray(0.25)));
        let swarm = rig.swarm(effect);
        rig.world().trigger(Burst::new(swarm, 6));
        rig.step(1);
        let picture = Picture::of(rig, camera);
        picture.assert_at(-1.0, 1.0, [0.5, 0.0, 0.0]);
        picture.assert_at(1.0, 1.0, [0.0; 3]);
        picture.assert_at(-1.0, -1.0, [0.0, 0.5, 0.0]);
        picture.assert_at(1.0, -1.0, [0.0, 0.0, 0.5]);
    });
}

#[test]
fn particles_leave_a_skinned_mesh_where_it_was_at_their_births_with_its_velocity() {
    on_both_backends(|rig| {
        rig.app.init_asset::<SkinnedMeshInverseBindposes>();
        // The upper edge of a unit square is bound to a joint that rises at 4 units a second.
        let joints =
            VertexAttributeValues::Uint16x4([1, 1, 0, 0].map(|joint| [joint, 0, 0, 0]).into());
        let mesh = Mesh::from(Rectangle::from_length(1.0))
            .translated_by(Vec3::Y * 0.5)
            .with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_INDEX, joints)
            .with_inserted_attribute(
                Mesh::ATTRIBUTE_JOINT_WEIGHT,
                vec![[1.0_f32, 0.0, 0.0, 0.0]; 4],
            );
        let place = Transform::from_xyz(50.0, 0.0, 0.0);
        let [still, rising] = [(); 2].map(|()| rig.spawn(place));
        let skin = SkinnedMesh {
            inverse_bindposes: rig.add(vec![Mat4::IDENTITY; 2]),
            joints: vec![still, rising],
        };
        let mesh = Mesh3d(rig.add(mesh));
        let swarm = rig.swarm(
            Effect::new(2_000)
                .with(Rate(2_000.0))
                .with(Shape::ANIMATED_MESH)
                .with(Launch::outward(2.0).inherit(1.0)),
        );
        rig.spawn((Emitter::new(swarm), children![(mesh, skin)]));
        rig.settle_all();
        rig.run(0.5, 20, |rig, time| rig.get_mut::<Transform>(rising).translation.y = 4.0 * time);
        let particles = rig.particles(swarm);
        assert_eq!(particles.len(), 1_000);
        let mut mean_share = 0.0;
        for ParticleState { position, velocity, age, .. } in particles {
            let (birth, share) = (position - velocity * age, velocity.y / 4.0);
            let height = share * (1.0 + 4.0 * (0.5 - age));
            assert!(
                (birth.x - 50.0).abs() < 0.501 && birth.yz().distance(Vec2::X * height) < 0.01,
                "{birth}, not {height} high, at {age}"
            );
            assert!(velocity.xz().distance(Vec2::Y * 2.0) < 0.05, "{velocity}");
            mean_share += share / 1_000.0;
        }
        assert!((mean_share - 0.5).abs() < 0.03, "{mean_share}");
    });
}

#[test]
fn a_figure_that_moves_in_ticks_and_flips_hands_on_its_speed_from_the_meshes_that_are_shown() {
    let mut rig = Rig::with(Device::NoRenderer, |app| {
        let walk = |mut figure: Single<&mut Transform, With<Emitter>>, time: Res<Time>| {
            figure.translation.x += 3.0 * time.delta_secs();
        };
        app.add_systems(FixedUpdate, walk);
    });
    let effect = Effect::new(999).with(Rate(500.0)).with(Shape::ANIMATED_MESH);
    let swarm = rig.swarm(effect.with(Launch::outward(0.0).inherit(1.0)));
    let mesh = Mesh3d(rig.add(Rectangle::from_length(1.0)));
    let sheathed = (mesh.clone(), Transform::from_xyz(0.0, 9.0, 0.0), Visibility::Hidden);
    let figure = rig.spawn((Emitter::new(swarm), children![mesh, sheathed]));
    rig.run(0.5, 144, |rig, time| {
        rig.get_mut::<Transform>(figure).scale.x = if time < 0.3 { 1.0 } else { -1.0 };
    });
    let particles = rig.particles(swarm);
    assert!(particles.len() > 240 && particles.iter().all(|own| own.position.y.abs() < 0.51));
    for ParticleState { velocity, age, .. } in particles.into_iter().filter(|own| own.age < 0.4) {
        assert!(velocity.distance(Vec3::X * 3.0) < 0.1, "{velocity} at {age}");
    }
}
