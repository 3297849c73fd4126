//! A large read on every frame, beside Bevy's own.

use std::sync::{Arc, Mutex};

use bevy::{
    prelude::*,
    render::{
        gpu_readback::{Readback, ReadbackComplete},
        render_resource::ShaderType,
    },
};
use bevy_motes::prelude::*;

use crate::{
    measure::{Outcome, added_frame_ms, require},
    rig::{Device, Rig},
};

/// 28 bytes.
#[derive(Clone, Copy, PartialEq, ShaderType, Reflect, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Record {
    position: [f32; 3],
    velocity: [f32; 3],
    lifetime: f32,
}

/// Both sides read the same buffer. Ours gives typed values, and the peer is spared that.
pub fn records(device: Device, count: u32) -> Outcome {
    let record = |i| Record {
        position: [i as f32, 0.0, 0.0],
        velocity: [0.0, 10.0 * i as f32, 0.0],
        lifetime: 666.0,
    };
    let records: Vec<_> = (0..count).map(record).collect();
    let [mut empty, mut ours, mut peer] = [(); 3].map(|()| Rig::new(device));

    let compute = ours.compute();
    let our_count = Arc::new(Mutex::new(0));
    let counted = our_count.clone();
    let watch = compute.watch(&compute.buffer(&records).unwrap());
    let watcher = ours
        .world()
        .spawn(watch)
        .observe(move |_: On<ReadEnded<Vec<Record>>>| *counted.lock().unwrap() += 1)
        .id();

    let shared = peer.compute().share(&peer.compute().buffer(&records).unwrap()).unwrap();
    let latest = Arc::new(Mutex::new((0, Vec::new())));
    let kept = latest.clone();
    peer.frames(2);
    peer.world().spawn(Readback::buffer(shared)).observe(move |mut done: On<ReadbackComplete>| {
        let kept = &mut *kept.lock().unwrap();
        *kept = (kept.0 + 1, std::mem::take(&mut done.data));
    });

    let [added, peer_added] =
        added_frame_ms(&mut empty, [&mut ours, &mut peer]).map(|added| added.whole);
    let (frames, our_count, (peer_count, bytes)) =
        (ours.clock().steps(), *our_count.lock().unwrap(), latest.lock().unwrap().clone());
    let notes = format!(
        "{added} against {peer_added}; {our_count} and {peer_count} results in {frames} frames"
    );
    let is_right = **ours.get::<Readout<Vec<Record>>>(watcher) == records
        && bytes == bytemuck::cast_slice::<_, u8>(&records);
    let check = require(is_right && our_count.min(peer_count) + 3 >= frames, || notes.clone());
    Outcome { ms: added.ms, peer_ms: Some(peer_added.ms), check, notes }
}
