//! Nearest neighbours, beside kiddo's k-d tree on all cores.

use std::{num::NonZero, time::Instant};

use bevy::prelude::*;
use bevy_motes::{GpuTimings, prelude::*};
use kiddo::{ImmutableKdTree, SquaredEuclidean};

use crate::{
    clock::keep_up,
    measure::{Outcome, median, require, timed_rig},
    reference::uniform,
    rig::Device,
};

/// Each side builds its tree and answers, from points in its own memory. Ours is GPU time, and the
/// notes have the wall time until the answers are in the CPU's memory.
pub fn eight(device: Device, points: usize, queries: usize) -> Outcome {
    let [points, places] = [(points, 1), (queries, 2)].map(|(count, seed)| {
        uniform(count, seed).iter().map(|point| point.position.to_array()).collect::<Vec<_>>()
    });
    let mut rig = timed_rig(device);
    let compute = rig.compute();
    let (buffer, mut tree) =
        (compute.buffer(&points).unwrap(), compute.octree(points.len()).unwrap());

    let (mut ours, mut theirs, mut wrong, begun) = (Vec::new(), Vec::new(), 0, Instant::now());
    let mut walls = Vec::new();
    while ours.len() < 3 || (ours.len() < 25 && begun.elapsed().as_secs() < 10) {
        keep_up(&rig);
        let start = Instant::now();
        let mut read = compute.timed("nearest", || {
            compute.build_octree(&mut tree, &buffer).unwrap();
            compute.ask(&tree, places.iter().map(|&place| Probe::nearest(place.into(), 8)))
        });
        let answers = loop {
            rig.frame();
            if let Some(answers) = bevy::tasks::futures::check_ready(&mut read) {
                break answers.unwrap();
            }
        };
        walls.push(start.elapsed().as_secs_f64() * 1e3);
        rig.frames(2);
        ours.push(
            rig.world()
                .resource::<GpuTimings>()
                .get("nearest")
                .expect("the GPU has timers")
                .as_secs_f64()
                * 1e3,
        );

        let start = Instant::now();
        let peer = ImmutableKdTree::<f32, 3>::new_from_slice_parallel(&points).unwrap();
        let expected = peer
            .query_batch(&places)
            .nearest_n::<SquaredEuclidean<f32>>(NonZero::new(8).unwrap())
            .execute();
        theirs.push(start.elapsed().as_secs_f64() * 1e3);

        let agrees = |index: usize| {
            let found = answers.get(index).unwrap();
            found.count() == 8
                && found.points().zip(expected[index].iter()).all(|(ours, theirs)| {
                    (ours.distance - theirs.distance.sqrt()).abs() < 1e-7
                        && ours.position == Vec3::from(points[ours.id as usize])
                })
        };
        wrong += (0..queries).filter(|&index| !agrees(index)).count();
    }
    let notes = format!(
        "{:.2} by the wall clock; kiddo on {} threads",
        median(walls),
        std::thread::available_parallelism().map_or(1, NonZero::get)
    );
    Outcome {
        ms: median(ours),
        peer_ms: Some(median(theirs)),
        check: require(wrong == 0, || format!("{wrong} answers differ")),
        notes,
    }
}
