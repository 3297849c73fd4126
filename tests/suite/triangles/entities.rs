//! Colliders follow their entities and assets, however long they have stood still.

use bevy::{
    asset::RenderAssetUsages,
    ecs::entity_disabling::Disabled,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};
use bevy_motes::{Restore, SaveSwarm, SwarmRestored, SwarmSaved, prelude::*};

use super::{FALL, first_touches, floor, heights, places_after};
use crate::rig::{Device, Rig, everywhere, on, on_every_path};

#[test]
fn meshes_under_an_entity_collide_as_they_come_change_and_go() {
    on_every_path(|rig| {
        const PLACES: [[f32; 2]; 3] = [[0.0, 0.0], [3.0, 0.0], [6.0, 0.0]];
        let tile = rig.add::<Mesh>(floor(1.0, 20));
        let level =
            rig.spawn((ParticleCollider::from_meshes(), Transform::from_xyz(0.0, 1.0, 0.0)));
        let node = rig.spawn((Transform::from_xyz(3.0, 1.0, 0.0), ChildOf(level)));
        let [first, second] =
            [level, node].map(|parent| rig.spawn((Mesh3d(tile.clone()), ChildOf(parent))));
        rig.spawn((Mesh3d(tile.clone()), Transform::from_xyz(6.0, 0.0, 0.0)));
        assert_eq!(heights(rig, &PLACES), [1.0, 2.0, -10.0]);

        rig.world()
            .resource_mut::<Assets<Mesh>>()
            .get_mut(&tile)
            .unwrap()
            .translate_by(Vec3::Y * 0.5);
        rig.until("the new tree", |rig| (heights(rig, &PLACES) == [1.5, 2.5, -10.0]).then_some(()));
        let mut meshes = rig.world().resource_mut::<Assets<Mesh>>();
        let old = meshes.remove(&tile).unwrap();
        meshes.insert(&tile, old.scaled_by(Vec3::new(9.0, 1.0, 1.0))).unwrap();
        rig.until("the wider tree", |rig| (heights(rig, &PLACES) == [2.5; 3]).then_some(()));
        let narrow = floor(1.0, 2).translated_by(Vec3::Y * 0.5);
        rig.world().resource_mut::<Assets<Mesh>>().insert(&tile, narrow).unwrap();
        let late =
            rig.spawn((Mesh2d(tile.clone()), Transform::from_xyz(3.0, 2.0, 0.0), ChildOf(node)));
        rig.world().entity_mut(first).remove::<Mesh3d>();
        assert_eq!(heights(rig, &PLACES), [-10.0, 2.5, 4.5]);
        rig.world().entity_mut(late).remove::<ChildOf>();
        rig.insert(second, Disabled);
        assert_eq!(heights(rig, &PLACES), [-10.0; 3]);
        rig.world().entity_mut(second).remove::<Disabled>();
        rig.insert(node, ParticleCollider::from(Sphere::new(0.25)));
        assert_eq!(heights(rig, &PLACES), [-10.0, 2.25, -10.0]);
        rig.world().entity_mut(node).remove::<ParticleCollider>();
        assert_eq!(heights(rig, &PLACES), [-10.0, 2.5, -10.0]);
        rig.get_mut::<ParticleCollider>(level).layers = Layers(2);
        assert_eq!(heights(rig, &PLACES), [-10.0; 3]);
    });
}

#[test]
fn random_changes_among_many_still_colliders_all_take_effect() {
    everywhere(|rig| {
        let mut random = fastrand::Rng::with_seed(1);
        let places: Vec<_> =
            (0..300).map(|index| [(index % 20) as f32, (index / 20) as f32]).collect();
        let shared = ParticleCollider::from(&floor(0.8, 3));
        let mut things: Vec<Option<(Entity, f32)>> = vec![None; places.len()];
        // It keeps the scene in use, so that changes are uploaded one by one.
        rig.swarm_of(Effect::new(4_096).with(Collision::stick()), &[Point::new(Vec3::Y * 50.0)]);
        for round in 0..14 {
            for _ in 0..[400, 1, 3, 30, 2][round % 5] {
                let index = random.usize(..places.len());
                let height = f32::from(random.i8(-4..4));
                let (place, old) = (
                    Transform::from_xyz(places[index][0], height, places[index][1]),
                    things[index],
                );
                let entity = old.map_or_else(|| rig.spawn(shared.clone()), |own| own.0);
                things[index] = Some((entity, height));
                match random.u8(..6) {
                    0 => things[index] = rig.world().despawn(entity).then_some(None).unwrap(),
                    1 => rig.insert(entity, ParticleCollider::from(&floor(0.8, random.u32(1..9)))),
                    2 => rig.insert(
                        entity,
                        ParticleCollider::compound([(
                            Transform::from_xyz(0.0, -0.3, 0.0),
                            Sphere::new(0.3).into(),
                        )]),
                    ),
                    3 => rig.insert(entity, Hits::default()),
                    4 => _ = rig.world().entity_mut(entity).remove::<Hits>(),
                    _ => {}
                }
                things[index].inspect(|_| rig.insert(entity, place));
            }
            rig.step(if round == 6 { 70 } else { 2 });
            let totals = |rig: &mut Rig| {
                things
                    .iter()
                    .map(|own| Some(rig.world().get::<Hits>(own.as_ref()?.0)?.total()))
                    .collect::<Vec<_>>()
            };
            let expected: Vec<_> = totals(rig).into_iter().map(|total| Some(total? + 1)).collect();
            assert_eq!(
                heights(rig, &places),
                things.iter().map(|own| own.map_or(-10.0, |own| own.1)).collect::<Vec<_>>(),
                "in round {round}"
            );
            assert_eq!(totals(rig), expected);
        }
    });
}

#[test]
fn a_stuck_particle_stays_on_a_compound_that_rests_and_moves_by_turns() {
    on_every_path(|rig| {
        let arm = ParticleCollider::compound([(
            Transform::from_xyz(2.0, 0.0, 0.0).with_scale(Vec3::splat(0.5)),
            (&floor(2.0, 2)).into(),
        )]);
        let crane = rig.spawn(arm);
        let swarm = rig.swarm_of(
            Effect::new(4_096).with(FALL).with(Collision::stick()),
            &[Point::new(Vec3::new(2.2, 0.05, 0.1))],
        );
        rig.step(10);
        for turn in [1.0, 2.0] {
            let place =
                Transform::from_xyz(0.0, turn, 0.0).with_rotation(Quat::from_rotation_z(turn));
            rig.insert(crane, place);
            (0..9).for_each(|_| {
                _ = rig.spawn((
                    ParticleCollider::from(Sphere::new(1.0)),
                    Transform::from_xyz(9.0, 0.0, 0.0),
                ))
            });
            rig.step(80);
            assert!(
                rig.particles(swarm)[0].position.distance(place * Vec3::new(2.2, 0.0, 0.1)) < 1e-3
            );
        }
    });
}

#[test]
fn a_stuck_ball_stays_on_its_spot_of_a_collider_that_grows_a_hundredfold() {
    on_every_path(|rig| {
        const RADIUS: f32 = 0.05;
        let (block, tilt) = (Cuboid::new(2.0, 2.0, 2.0), Quat::from_rotation_z(0.3));
        let (small, uneven) = (Vec3::splat(0.02), Vec3::new(2.0, 3.0, 1.0));
        let raised = Transform::from_xyz(0.0, 0.5, 0.0).with_scale(Vec3::splat(0.5));
        let (spot, top) = (Vec3::new(0.3, 1.0, -0.2), Vec3::Y);
        // Each has the spot that is hit, its first scale, and the scale that its surface ends with.
        for (collider, spot, first, last) in [
            (ParticleCollider::from(block), spot, small, uneven),
            (block.into(), spot.with_y(0.0), Vec3::new(1.0, 0.0, 1.0), uneven),
            ((&Mesh::from(block)).into(), spot, small, uneven),
            (ParticleCollider::compound([(raised, block.into())]), spot, small, uneven),
            (Cylinder::new(1.0, 2.0).into(), spot, small, Vec3::new(2.0, 3.0, 2.0)),
            (Sphere::new(1.0).into(), top, small, Vec3::splat(3.0)),
            (ParticleCollider::from(block).prescaled(Vec3::ONE), spot, Vec3::ONE, Vec3::ONE),
        ] {
            let place = Transform::from_xyz(1.0, 2.0, 3.0).with_rotation(tilt);
            let entity = rig.spawn((collider.clone(), place.with_scale(first)));
            let dart =
                Point::new(place * (spot * first + Vec3::Y)).with_velocity(tilt * Vec3::Y * -90.0);
            let swarm =
                rig.swarm_of(Effect::new(4_096).with(Collision::stick().radius(RADIUS)), &[dart]);
            rig.step(2);
            rig.insert(entity, place.with_scale(uneven));
            rig.step(3);
            let (found, expected) =
                (rig.particles(swarm)[0].position, place * (spot * last + Vec3::Y * RADIUS));
            assert!(found.distance(expected) < 1e-3, "{found} is not {expected} on {collider:?}");
            [entity, swarm].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
        }
    });
}

#[test]
fn a_collider_at_a_scale_of_zero_stops_nothing() {
    on_every_path(|rig| {
        let (block, flat) = (ParticleCollider::from(Cuboid::default()), Vec3::Z);
        let gone = Transform::from_scale(Vec3::ZERO);
        for (collider, scale) in [
            (block.clone(), Vec3::ZERO),
            ((&floor(2.0, 2)).into(), Vec3::ZERO),
            (InfinitePlane3d::default().into(), Vec3::ZERO),
            (Circle::new(1.0).into(), flat),
            (RegularPolygon::new(1.0, 5).into(), flat),
            (ParticleCollider::compound([(gone, block)]), Vec3::ONE),
        ] {
            let entity = rig.spawn((collider, Transform::from_scale(scale)));
            assert_eq!(
                first_touches(rig, 0.2, &[[Vec3::Y, Vec3::Y * -2.0]])[0].round(),
                Vec3::NEG_Y
            );
            rig.world().despawn(entity);
        }
    });
}

#[test]
fn what_rests_on_a_floor_stays_on_the_one_that_replaces_it() {
    for is_same_entity in [false, true] {
        for mut rig in [Rig::with_late_pipelines(Device::WebGpu), Rig::new(Device::NoRenderer)] {
            let mut ground = rig.spawn(ParticleCollider::from(Plane3d::new(Vec3::Y, Vec2::ONE)));
            let swarm = rig.swarm_of(
                Effect::new(4_096).with(FALL).with(Collision::bounce(0.0)),
                &[Point::new(Vec3::Y * 0.01)],
            );
            // The first needs another kernel, and the second a tree that takes long to build.
            for (cells, height) in [(2, -0.01), (200, -0.02)] {
                rig.step(10);
                let new =
                    ParticleCollider::from(&floor(2.0, cells).translated_by(Vec3::Y * height));
                if is_same_entity {
                    rig.insert(ground, new);
                } else {
                    rig.world().despawn(ground);
                    ground = rig.spawn(new);
                }
                let reached = rig.until("the new floor", |rig| {
                    rig.step(5);
                    Some(rig.particles(swarm)[0].position.y).filter(|&own| own < height + 1e-3)
                });
                assert!(reached >= height, "it has fallen to {reached}");
            }
            rig.step(10);
            assert!(rig.particles(swarm)[0].position.y >= -0.02);
        }
    }
}

#[test]
fn a_despawned_collider_goes_at_once_while_others_load_elsewhere() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let door = rig.spawn(ParticleCollider::from(Plane3d::default()));
    let swarm = rig.swarm_of(
        Effect::new(1).with(FALL).with(Collision::bounce(0.0)),
        &[Point::new(Vec3::Y * 1e-3)],
    );
    rig.step(5);
    rig.world().despawn(door);
    let large = ParticleCollider::from(&floor(20.0, 200));
    rig.spawn((large.clone(), Transform::from_xyz(30.0, 0.0, 0.0)));
    rig.spawn(large.on_layers(Layers(2)));
    rig.step(1);
    assert!(rig.particles(swarm)[0].position.y < 0.0);
}

#[test]
fn copies_of_a_mesh_share_its_memory_which_is_freed_with_the_last() {
    let rig = &mut Rig::new(Device::WebGpu);
    rig.swarm_of(Effect::new(4_096).with(Collision::stick()), &[Point::new(Vec3::Y * 50.0)]);
    let mesh = rig.add::<Mesh>(floor(1.0, 100));
    let bytes_with = |rig: &mut Rig, copies: u32| {
        let place = |index| Transform::from_xyz(index as f32, 0.0, 0.0);
        let all: Vec<_> = (0..copies)
            .map(|index| rig.spawn((ParticleCollider::from(mesh.clone()), place(index))))
            .collect();
        rig.settle_all();
        rig.step(3);
        let bytes = rig.storage_bytes();
        assert_eq!(heights(rig, &[[499.2, 0.1]]), [if copies == 500 { 0.0 } else { -10.0 }]);
        all.into_iter().for_each(|entity| _ = rig.world().despawn(entity));
        rig.step(70);
        bytes
    };
    let [none, one, many, none_again] = [0, 1, 500, 0].map(|copies| bytes_with(rig, copies));
    assert!(
        one > none + 20_000 * 48 && many < one + 500 * 600 && none_again < none + 300_000,
        "{none} {one} {many} {none_again}"
    );
}

#[test]
fn a_new_swarm_waits_for_the_trees_of_its_colliders() {
    on(&[Device::WebGpu, Device::NoRenderer], |rig| {
        rig.spawn(ParticleCollider::from(&floor(4.0, 200)));
        let effect = rig
            .effect(Effect::new(4_096).with(FALL).with(Collision::bounce(0.0)).with(Pulse::of(1)));
        rig.clock().resume();
        let emitter = rig.place(&effect, Vec3::Y * 1e-3);
        let swarm = rig.swarm_fed_by(emitter);
        rig.run(0.2, 60, |_, _| {});
        assert!(rig.particles(swarm)[0].position.y >= 0.0);
    });
}

#[test]
fn a_mesh_that_cannot_be_used_is_an_error_that_names_it_and_the_rest_goes_on() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let corners = vec![
        Vec3::new(-1.0, 0.0, -1.0),
        Vec3::new(-1.0, 0.0, 1.0),
        Vec3::new(1.0, 0.0, -1.0),
        Vec3::new(1.0, 0.0, 1.0),
    ];
    let mesh = |topology, corners: &[Vec3], indices: &[u16]| {
        let mesh = Mesh::new(topology, RenderAssetUsages::all())
            .with_inserted_indices(Indices::U16(indices.into()));
        mesh.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners.to_vec())
    };
    let list = PrimitiveTopology::TriangleList;
    let mut extracted = mesh(list, &corners, &[0, 1, 2]);
    extracted.take_gpu_data().unwrap();
    for (bad, cause) in [
        (mesh(PrimitiveTopology::LineList, &corners, &[0, 1]), "points or lines"),
        (mesh(list, &corners, &[0, 1, 7]), "the index 7"),
        (mesh(list, &corners, &[0, 1, 1]), "no triangle"),
        (mesh(list, &[Vec3::X, Vec3::NAN, Vec3::Y], &[0, 1, 2]), "vertex 1"),
        (Mesh::new(list, default()), "no positions"),
        (extracted, "MAIN_WORLD"),
    ] {
        let handle = rig.add::<Mesh>(bad);
        let entity = rig.spawn(ParticleCollider::from(handle.clone()));
        rig.settle_all();
        let faults: Vec<_> = rig.take_faults().iter().map(ToString::to_string).collect();
        assert!(
            matches!(&faults[..], [one] if one.contains(cause) && one.contains(&handle.id().to_string())),
            "{faults:?}"
        );
        // It is a strip with a restart and with triangles of no area.
        let mended =
            mesh(PrimitiveTopology::TriangleStrip, &corners, &[0, 0, 1, u16::MAX, 0, 1, 2, 3]);
        rig.world().resource_mut::<Assets<Mesh>>().insert(&handle, mended).unwrap();
        assert_eq!(heights(rig, &[[-0.5, -0.5], [0.5, 0.5]]), [0.0; 2]);
        rig.world().despawn(entity);
    }
    for (bad, cause) in [
        (
            ParticleCollider::triangles(corners, vec![[0, 1, 2]; (1 << 23) + 1]),
            "the limit is 8388608",
        ),
        (ParticleCollider::convex_hull([Vec3::ZERO, Vec3::X, Vec3::X * 2.0]), "no hull"),
        (Polygon::new([]).into(), "no segment"),
        (ParticleCollider::from(Sphere::new(1.0)).rounded(-1.0), "rounding"),
        (
            ParticleCollider::compound([(
                Transform::from_xyz(f32::NAN, 0.0, 0.0),
                Sphere::new(1.0).into(),
            )]),
            "position",
        ),
    ] {
        rig.spawn(bad);
        assert_eq!(
            places_after(rig, Effect::new(1).with(Collision::die()), &[Point::new(Vec3::ZERO)], 2)
                .len(),
            1
        );
        let faults: Vec<_> = rig.take_faults().iter().map(ToString::to_string).collect();
        assert!(matches!(&faults[..], [one] if one.contains(cause)), "{faults:?}");
    }
}

#[test]
fn a_restore_waits_for_the_level_that_was_spawned_with_it() {
    let rig = &mut Rig::new(Device::NoRenderer);
    let spawn_level = |rig: &mut Rig| {
        let (mesh, root) =
            (rig.add::<Mesh>(floor(9.0, 100)), rig.spawn(ParticleCollider::from_meshes()));
        rig.spawn((Name::new("tile"), Mesh3d(mesh), ChildOf(root)));
        root
    };
    for (response, carried) in [(Collision::stick(), Vec3::X), (Collision::bounce(0.0), Vec3::ZERO)]
    {
        let (level, saved) = (spawn_level(rig), rig.record::<SwarmSaved>());
        let swarm =
            rig.swarm_of(Effect::new(8).with(FALL).with(response), &[Point::new(Vec3::Y * 0.05)]);
        rig.step(15);
        rig.world().trigger(SaveSwarm::new(swarm));
        let save = rig.until("the save", |_| saved().pop()).save;
        rig.world().despawn(level);
        rig.step(2);

        let (level, restored) = (spawn_level(rig), rig.record::<SwarmRestored>());
        rig.world().trigger(Restore::new(swarm, save));
        rig.until("the restore", |rig| {
            rig.step(1);
            restored().pop()
        });
        rig.insert(level, Transform::from_xyz(1.0, 0.0, 0.0));
        rig.step(5);
        assert!(rig.particles(swarm)[0].position.distance(carried) < 1e-3);
        [level, swarm].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
    }
}
