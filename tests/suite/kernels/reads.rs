//! Every way for a read to end, exactly once.

use std::sync::{Arc, Mutex};

use bevy::{prelude::*, tasks::AsyncComputeTaskPool};
use bevy_motes::{ComputeError, GpuRead, GpuWatch, ReadbackSettings, prelude::*};

use super::{VALUES, main_of};
use crate::rig::{Device, Rig};

type Ends = Arc<Mutex<Vec<Result<Vec<u32>, ComputeError>>>>;

/// Spawns a request, and records what its own observer is told.
fn observed(rig: &mut Rig, request: impl Bundle) -> (Entity, Ends) {
    let ends = Ends::default();
    let record = ends.clone();
    let observer = move |ended: On<ReadEnded<Vec<u32>>>| {
        record.lock().unwrap().push(ended.result.clone().map(Readout::into_inner))
    };
    (rig.world().spawn(request).observe(observer).id(), ends)
}

#[test]
fn a_read_reaches_a_component_an_observer_a_system_and_a_future() {
    #[derive(Resource, Default)]
    struct Seen(Vec<u32>);
    for (mut rig, frames) in [(Rig::new(Device::Native), 2), (Rig::pipelined(Device::Native), 3)] {
        let compute = rig.compute();
        let values = compute.buffer(&[1_u32, 2]).unwrap();
        rig.world().init_resource::<Seen>();
        let note = |In(values): In<ReadResult<Vec<u32>>>, mut seen: ResMut<Seen>| {
            seen.0.extend(values.unwrap().iter())
        };
        rig.step(2);
        let stamp = compute.stamp();
        let (entity, ends) = observed(&mut rig, compute.read(&values));
        compute.read(&values).then(note);
        let count = |ended: On<ReadEnded<Vec<u32>>>, mut seen: ResMut<Seen>| {
            seen.0.extend(ended.result.iter().map(|values| values.len() as u32))
        };
        rig.world().spawn(compute.read(&values).observe(count));
        let task = AsyncComputeTaskPool::get().spawn(compute.read(&values));
        let kept = [(); 2].map(|()| compute.read(&values));
        drop((compute.read(&values), values));
        rig.until("the result", |rig| {
            assert!(compute.stamp().frame <= stamp.frame + frames + 1);
            rig.world().entity(entity).contains::<Readout<Vec<u32>>>().then_some(())
        });

        let readout = rig.get::<Readout<Vec<u32>>>(entity);
        assert_eq!((&readout[..], readout.stamp(), stamp.step), (&[1, 2][..], stamp, 2));
        assert_eq!(*bevy::tasks::block_on(task).unwrap(), [1, 2]);
        assert!(!rig.world().entity(entity).contains::<GpuRead<Vec<u32>>>());
        // These get their destinations after their results have come.
        let [first, second] = kept;
        first.then(note);
        let (_, late_ends) = observed(&mut rig, second);
        rig.frames(4);
        rig.world().despawn(entity);
        assert_eq!(rig.world().resource::<Seen>().0, [1, 2, 2, 1, 2]);
        for ends in [ends, late_ends] {
            assert_eq!(*ends.lock().unwrap(), [Ok(vec![1, 2])]);
        }
    }
}

#[test]
fn a_read_that_loses_its_place_ends_once_as_cancelled() {
    let mut rig = Rig::new(Device::Native);
    let compute = rig.compute();
    let [old, new] = [100_u32, 7].map(|value| compute.buffer(&[value]).unwrap());
    let [despawned, removed, replaced] = [(); 3].map(|()| observed(&mut rig, compute.read(&old)));
    rig.frame();
    rig.world().despawn(despawned.0);
    rig.world().entity_mut(removed.0).remove::<GpuRead<Vec<u32>>>();
    rig.world().entity_mut(replaced.0).insert(compute.read(&new));
    rig.frames(4);
    assert_eq!(*despawned.1.lock().unwrap(), [Err(ComputeError::Cancelled)]);
    assert_eq!(*removed.1.lock().unwrap(), [Err(ComputeError::Cancelled)]);
    assert_eq!(*replaced.1.lock().unwrap(), [Err(ComputeError::Cancelled), Ok(vec![7])]);
    assert!(!rig.world().entity(removed.0).contains::<Readout<Vec<u32>>>());
}

#[test]
fn quitting_cancels_the_reads_that_are_pending() {
    for mut rig in [Rig::new(Device::Native), Rig::pipelined(Device::Native)] {
        let compute = rig.compute();
        let values = compute.zeroed::<u32>(1).unwrap();
        let sent = compute.read(&values);
        rig.app.update();
        let queued = compute.read(&values);
        compute
            .read(&values)
            .then(|_: In<ReadResult<Vec<u32>>>| -> () { panic!("there is no world to run in") });
        rig.quit();
        for read in [sent, queued, compute.read(&values)] {
            assert_eq!(bevy::tasks::block_on(read).unwrap_err(), ComputeError::Cancelled);
        }
    }
}

#[test]
fn a_range_out_of_bounds_says_so() {
    let mut rig = Rig::new(Device::Native);
    let compute = rig.compute();
    let values = compute.zeroed::<u32>(4).unwrap();
    let (_, ends) = observed(&mut rig, compute.read(&values.slice(2..5)));
    rig.frames(3);
    let error = compute.read_blocking(&values.slice(2..5)).unwrap_err();
    assert!(matches!(error, ComputeError::OutOfBounds { start: 2, end: 5, len: 4, .. }));
    assert_eq!(
        (&ends.lock().unwrap()[..], &rig.take_errors()[..]),
        (&[Err(error.clone())][..], &[error][..])
    );
    assert!(rig.finish(compute.read(&values.slice(4..))).unwrap().is_empty());
}

#[test]
fn a_watch_follows_every_frame_in_order_without_allocating() {
    for mut rig in [Rig::new(Device::WebGpu), Rig::pipelined(Device::Native)] {
        let compute = rig.compute();
        let (kernel, values) = (
            rig.kernel(&main_of(&[VALUES], "values[i] += 1u;"), "main"),
            compute.zeroed::<u32>(30_000).unwrap(),
        );
        compute.dispatch(&kernel, 0).bind("values", &values).run();
        compute.read_blocking(&values).unwrap();
        let (entity, ends) = observed(&mut rig, compute.watch(&values));
        for step in 1..=200 {
            compute.dispatch(&kernel, values.len()).bind("values", &values).run();
            rig.step(1);
            if let Some(readout) = rig.world().get::<Readout<Vec<u32>>>(entity) {
                assert!(
                    readout.stamp().step + 3 >= step
                        && u64::from(readout[29_999]) == readout.stamp().step
                );
            }
        }
        rig.frames(4);
        rig.world().entity_mut(entity).remove::<GpuWatch<Vec<u32>>>();
        rig.frames(4);
        let mut ends: Vec<_> =
            ends.lock().unwrap().drain(..).map(|end| end.map(|values| values[0])).collect();
        assert_eq!(ends.pop(), Some(Err(ComputeError::Cancelled)));
        ends.dedup();
        assert!(ends.into_iter().eq((1..=200).map(Ok)));
        assert!(compute.memory().allocations < 12, "{:?}", compute.memory());
    }
}

#[test]
fn a_spent_budget_delays_reads_and_loses_none() {
    let mut rig = Rig::new(Device::Native);
    rig.world().resource_mut::<ReadbackSettings>().budget_bytes = 1;
    rig.frame();
    let compute = rig.compute();
    let values = compute.zeroed::<u32>(50_000).unwrap();
    let read = |value| compute.write(&values, 0, &[value]).map(|()| compute.read(&values)).unwrap();
    let reads: Vec<_> = (0..8).map(read).collect();
    rig.frames(3);
    assert!(compute.memory().staging_bytes < 2 * 200_000);
    assert_eq!(compute.read_blocking(&values).unwrap()[0], 7);
    assert!(reads.into_iter().map(|read| rig.finish(read).unwrap()[0]).eq(0..8));

    let watchers = [(); 3].map(|()| observed(&mut rig, compute.watch(&values)).1);
    rig.frames(13);
    assert!(watchers.iter().all(|ends| ends.lock().unwrap().len() >= 3));
}

#[test]
fn elements_go_onto_their_entities() {
    #[derive(Component, Debug, PartialEq)]
    struct Health(u32);
    impl From<u32> for Health {
        fn from(points: u32) -> Self {
            Self(points)
        }
    }
    let mut rig = Rig::new(Device::Native);
    let compute = rig.compute();
    let (units, values) = (
        [(); 3].map(|()| rig.world().spawn_empty().id()),
        compute.buffer(&[10_u32, 20, 30]).unwrap(),
    );
    let read = compute.read(&values).onto::<Health>(units);
    rig.world().despawn(units[1]);
    rig.finish(read).unwrap();
    assert_eq!((rig.get(units[0]), rig.get(units[2])), (&Health(10), &Health(30)));

    rig.world().spawn(compute.watch(&values).onto::<Health>(units));
    compute.write(&values, 2, &[31]).unwrap();
    rig.frames(3);
    assert_eq!(rig.get::<Health>(units[2]), &Health(31));

    let error = rig.finish(compute.read(&values).onto::<Health>([units[0]])).unwrap_err();
    assert!(error.to_string().contains("3 values but 1 entities"));
    rig.frame();
    assert_eq!(rig.take_errors(), [error]);
}

#[test]
fn an_observer_goes_with_its_read_and_a_skipped_system_is_reported() {
    #[derive(Resource, Default)]
    struct Calls(u32);
    let mut rig = Rig::with(Device::Native, |app| _ = app.init_resource::<Calls>());
    let (compute, entity) = (rig.compute(), rig.world().spawn_empty().id());
    let value = compute.value(1_u32).unwrap();
    for frames in [3, 0, 3, 3] {
        let count = |_: On<ReadEnded<u32>>, mut calls: ResMut<Calls>| calls.0 += 1;
        rig.world().entity_mut(entity).insert(compute.read(&value).observe(count));
        rig.frames(frames);
    }
    assert_eq!(rig.world().resource::<Calls>().0, 4);

    compute.read(&value).then(|_: In<ReadResult<u32>>, _: Single<&Camera>| {});
    rig.frames(4);
    assert!(matches!(&rig.take_errors()[..], [error] if error.to_string().contains("was skipped")));
}
