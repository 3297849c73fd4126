//! Questions that entities ask about each other.

use std::collections::HashMap;

use bevy::{diagnostic::FrameCount, math::bounding::Aabb3d, prelude::*};
use bevy_motes::prelude::*;

use super::Question;
use crate::{
    reference::uniform,
    rig::{BACKENDS, Rig},
};

#[derive(Component)]
pub struct Unit;

pub fn wait_for_backend(rig: &mut Rig, wanted: Backend) {
    rig.until("the backend", |rig| {
        (rig.world().resource::<EntityOctree<Unit>>().backend() == Some(wanted)).then_some(())
    });
}

pub fn wait_for_fresh_answer(rig: &mut Rig, asker: Entity) {
    let asked = u64::from(rig.world().resource::<FrameCount>().0);
    rig.until("a fresh answer", |rig| {
        rig.get::<EntityProbe<Unit>>(asker).stamp().filter(|stamp| stamp.frame >= asked)
    });
}

#[test]
fn entities_find_their_neighbours_as_they_come_and_go() {
    for device in BACKENDS {
        let mut rig =
            Rig::with(device, |app| _ = app.add_plugins(EntityOctreePlugin::<Unit>::default()));
        let watcher = rig.spawn(EntityProbe::<Unit>::new(Probe::sphere(Vec3::ZERO, 9.0)));
        let mut units = Vec::new();
        for (round, count) in [0, 40, 2_000, 3, 0].into_iter().enumerate() {
            units
                .drain(count.min(units.len())..)
                .for_each(|(unit, _)| _ = rig.world().despawn(unit));
            for point in uniform(count - units.len(), round as u64) {
                units.push((
                    rig.spawn((
                        Unit,
                        Transform::from_translation(point.position),
                        EntityProbe::<Unit>::new(Probe::nearest(Vec3::ZERO, 3)),
                    )),
                    point.position,
                ));
            }
            if count == 2_000 && device == BACKENDS[0] {
                wait_for_backend(&mut rig, Backend::Gpu);
            }
            wait_for_fresh_answer(&mut rig, watcher);
            assert_eq!(
                rig.get::<EntityProbe<Unit>>(watcher).answer().unwrap().count() as usize,
                count
            );
            let points: Vec<_> = units.iter().map(|(_, place)| *place).collect();
            for &(unit, place) in units.iter().take(200) {
                let expected = Question::Nearest(place, 4)
                    .solve(&points, 1.0)
                    .into_iter()
                    .skip(1)
                    .map(|(_, index)| units[index as usize].0);
                assert!(
                    rig.get::<EntityProbe<Unit>>(unit)
                        .answer()
                        .unwrap()
                        .points()
                        .map(|found| found.id)
                        .eq(expected)
                );
            }
        }
    }
}

#[test]
fn entities_in_a_crowd_count_all_but_themselves_and_list_as_many_as_they_ask() {
    // On a lattice, 18 are within 1.5 of one in the middle, and 26 in the box around it.
    let places: Vec<_> =
        (0..1_000).map(|index| IVec3::new(index % 10, index / 10 % 10, index / 100)).collect();
    let cube = Probe::aabb(Aabb3d::new(Vec3::ZERO, Vec3::ONE));
    let shapes = [(Probe::sphere(Vec3::ZERO, 1.5), 2), (cube, 3), (cube.within(1.0), 1)];
    let question = |index: usize| (shapes[index % 3], [0, 4, 99][index / 3 % 3]);
    for device in BACKENDS {
        let mut rig =
            Rig::with(device, |app| _ = app.add_plugins(EntityOctreePlugin::<Unit>::default()));
        let units = places.iter().enumerate().map(|(index, place)| {
            let ((probe, _), room) = question(index);
            let probe = EntityProbe::<Unit>::new(probe.listing(room));
            rig.spawn((Unit, Transform::from_translation(place.as_vec3()), probe))
        });
        let units: Vec<_> = units.collect();
        let wanted = if device == BACKENDS[0] { Backend::Gpu } else { Backend::Cpu };
        wait_for_backend(&mut rig, wanted);
        wait_for_fresh_answer(&mut rig, units[0]);
        for (index, here) in places.iter().enumerate() {
            let ((_, most_squared), room) = question(index);
            let mut expected: HashMap<_, _> = units
                .iter()
                .zip(&places)
                .map(|(unit, place)| (*unit, place.distance_squared(*here)))
                .filter(|(_, squared)| (1..=most_squared).contains(squared))
                .collect();
            let (answer, count) = (
                rig.get::<EntityProbe<Unit>>(units[index]).answer().unwrap(),
                expected.len() as u32,
            );
            assert_eq!(
                (answer.count(), answer.points().len() as u32, answer.is_complete()),
                (count, count.min(room), room == 0 || count <= room),
                "at {here}"
            );
            for found in answer.points() {
                let squared = expected.remove(&found.id).unwrap();
                assert!((found.distance - (squared as f32).sqrt()).abs() < 1e-6, "{found:?}");
            }
        }
    }
}

#[test]
fn entities_in_one_spot_find_all_but_themselves() {
    // With this many, the CPU walks the tree for each probe, and the GPU has a kernel for the nearest.
    const COUNT: u32 = 1_600;
    let around = Probe::sphere(Vec3::ZERO, 0.0);
    let cases = [
        (Probe::nearest(Vec3::ZERO, 4), 4, 4),
        (Probe::nearest(Vec3::ZERO, 20), 20, 20),
        (around, COUNT - 1, 0),
        (around.listing(5), COUNT - 1, 5),
        (Probe::aabb(Aabb3d::new(Vec3::ZERO, Vec3::ONE)).listing(2), COUNT - 1, 2),
        (Probe::sphere(Vec3::X, 0.5), 0, 0),
    ];
    for (device, backend) in BACKENDS.into_iter().zip([Backend::Gpu, Backend::Cpu]) {
        let mut rig =
            Rig::with(device, |app| _ = app.add_plugins(EntityOctreePlugin::<Unit>::default()));
        let cases = || cases.into_iter().cycle().take(COUNT as usize);
        let units = cases().map(|(probe, ..)| rig.spawn((Unit, EntityProbe::<Unit>::new(probe))));
        let units: Vec<_> = units.collect();
        wait_for_backend(&mut rig, backend);
        wait_for_fresh_answer(&mut rig, units[0]);
        for (&unit, (probe, count, listed)) in units.iter().zip(cases()) {
            let answer = rig.get::<EntityProbe<Unit>>(unit).answer().unwrap();
            assert_eq!((answer.count(), answer.points().len()), (count, listed), "{probe:?}");
            assert!(answer.points().all(|found| found.id != unit));
        }
    }
}
