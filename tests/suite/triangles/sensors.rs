//! Sensors, hits, forces and flocks with meshes and compounds.

use bevy::prelude::*;
use bevy_motes::{ContactForce, prelude::*};

use super::{FALL, brute_force::Soup, floor, in_cube, lumpy_ball, places_after};
use crate::rig::{everywhere, on_every_path};

#[test]
fn a_sensor_of_any_shape_counts_each_particle_inside_it_once() {
    everywhere(|rig| {
        let mut random = fastrand::Rng::with_seed(1);
        let mesh = lumpy_ball(&mut random);
        let place = Transform::from_xyz(0.2, 0.0, 0.1).with_scale(Vec3::new(-1.0, 0.8, 1.1));
        let soup = Soup::of(&mesh, place.into());
        let points: Vec<_> = (0..500).map(|_| Point::new(in_cube(&mut random) * 1.3)).collect();
        let inverted = mesh.clone().with_inverted_winding().unwrap();
        let [mesh, inverted] = [mesh, inverted].map(|own| rig.add::<Mesh>(own));
        let pair =
            [-0.3, 0.3].map(|x| (Transform::from_xyz(x, 0.0, 0.0), Cylinder::new(0.6, 1.0).into()));
        let scene = rig.spawn(ParticleSensor::new(ParticleCollider::from_meshes()));
        rig.spawn((Mesh3d(mesh.clone()), place, ChildOf(scene)));
        let in_mesh: &dyn Fn(Vec3) -> bool = &|point| soup.holds(point);
        let cases = [
            (rig.spawn((ParticleSensor::new(mesh), place)), in_mesh),
            (rig.spawn((ParticleSensor::new(inverted), place)), in_mesh),
            (scene, in_mesh),
            (rig.spawn(ParticleSensor::new(ParticleCollider::compound(pair))), &|own| {
                own.y.abs() < 0.5 && (own.x.abs() - 0.3).hypot(own.z) < 0.6
            }),
        ];
        rig.settle_all();
        rig.swarm_of(Effect::new(500), &points);
        rig.frames(5);
        for (sensor, holds) in cases {
            let inside: Vec<_> =
                points.iter().map(|point| point.position).filter(|&own| holds(own)).collect();
            let reading = rig.get::<SensorReading>(sensor);
            assert!(
                reading.count as usize == inside.len() && inside.len() > 20,
                "{reading:?} of {}",
                inside.len()
            );
            assert!(
                reading
                    .centroid
                    .unwrap()
                    .distance(inside.iter().sum::<Vec3>() / inside.len() as f32)
                    < 1e-4
            );
        }
    });
}

#[test]
fn an_open_mesh_reports_or_consumes_what_passes_through_it() {
    on_every_path(|rig| {
        let (entered, left) = (rig.record::<ParticleEntered>(), rig.record::<ParticleLeft>());
        let gate = ParticleSensor::new(&floor(2.0, 3));
        rig.spawn((gate.clone().with_events(), Transform::from_xyz(0.0, 1.0, 0.0)));
        let drain = rig.spawn((gate.consuming(), Transform::from_xyz(1.0, 0.0, 0.0)));
        let points = [-1.5, -0.5, 0.5, 0.6, 1.5]
            .map(|x| Point::new(Vec3::new(x, 3.1, 0.0)).with_velocity(Vec3::Y * -50.0));
        let survivors = places_after(rig, Effect::new(8), &points, 8);
        assert_eq!(survivors.iter().map(|place| place.x).collect::<Vec<_>>(), [-1.5, -0.5]);
        assert_eq!(
            (entered().len(), left().len(), rig.get::<SensorReading>(drain).total_consumed),
            (3, 3, 3)
        );
    });
}

#[test]
fn hits_and_forces_on_all_meshes_and_parts_go_to_one_entity() {
    on_every_path(|rig| {
        let (tile, events) = (rig.add::<Mesh>(floor(1.0, 2)), rig.record::<ParticleHit>());
        let places = [2.0, -1.0].map(|x| Transform::from_xyz(x, 0.0, 0.0));
        let scene =
            rig.spawn((ParticleCollider::from_meshes(), Transform::from_xyz(50.0, 0.0, 0.0)));
        places
            .iter()
            .for_each(|&place| _ = rig.spawn((Mesh3d(tile.clone()), place, ChildOf(scene))));
        let compound =
            rig.spawn(ParticleCollider::compound(places.map(|place| (place, tile.clone().into()))));
        // They listen only once they have stood still for a while.
        rig.step(5);
        [scene, compound]
            .into_iter()
            .for_each(|own| rig.insert(own, (Hits::with_events(), ContactForce::default())));
        let points =
            [2.25, -1.0, 52.25, 49.0].map(|x| Point::new(Vec3::new(x, 0.1, 0.0)).with_mass(3.0));
        rig.swarm_of(Effect::new(4_096).with(FALL).with(Collision::bounce(0.0)), &points);
        rig.step(40);
        rig.frames(3);
        for entity in [scene, compound] {
            let force = rig.get::<ContactForce>(entity);
            assert!(
                force.force().distance(Vec3::Y * -60.0) < 0.1
                    && force.torque().distance(Vec3::Z * -37.5) < 0.1,
                "{force:?}"
            );
            assert_eq!(
                (
                    rig.get::<Hits>(entity).total(),
                    events().iter().filter(|hit| hit.entity == entity).count()
                ),
                (2, 2)
            );
        }
    });
}

#[test]
fn a_flock_turns_aside_from_a_mesh_as_from_a_solid() {
    on_every_path(|rig| {
        let wall = Cuboid::new(1.0, 40.0, 40.0);
        let ends = [ParticleCollider::from(wall), (&Mesh::from(wall)).into()].map(|collider| {
            let wall = rig.spawn((collider, Transform::from_xyz(5.0, 0.0, 0.0)));
            let bird = Point::new(Vec3::ZERO).with_velocity(Vec3::new(4.0, 0.0, 1.0));
            let end = places_after(
                rig,
                Effect::new(8).with(Flocking::new(1.0, 4.0).avoid(1.0)),
                &[bird],
                100,
            )[0];
            rig.world().despawn(wall);
            end
        });
        assert!(ends[0].distance(ends[1]) < 0.01 && ends[1].x < 4.5 && ends[1].z > 2.0, "{ends:?}");
    });
}
