//! Entities that are all parked in one spot, as in a pool, and each ask about the others.

use std::time::Instant;

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    measure::{Outcome, median, require},
    rig::{Device, Rig},
};

#[derive(Component)]
struct Unit;

/// The time of a whole frame, and whether its answers are right.
fn frame_ms(device: Device, count: u32) -> (f64, bool) {
    let mut rig =
        Rig::with(device, |app| _ = app.add_plugins(EntityOctreePlugin::<Unit>::default()));
    let cases = [(Probe::nearest(Vec3::ZERO, 4), 4), (Probe::sphere(Vec3::ZERO, 1.0), count - 1)];
    let cases = || cases.into_iter().cycle().take(count as usize);
    let units = cases().map(|(probe, _)| rig.spawn((Unit, EntityProbe::<Unit>::new(probe))));
    let units: Vec<_> = units.collect();
    let backend = if device == Device::NoRenderer { Backend::Cpu } else { Backend::Gpu };
    rig.until("the tree", |rig| {
        (rig.world().resource::<EntityOctree<Unit>>().backend() == Some(backend)).then_some(())
    });
    rig.frames(5);
    let times = (0..15).map(|_| {
        let start = Instant::now();
        rig.frame();
        start.elapsed().as_secs_f64() * 1e3
    });
    let ms = median(times.collect());
    let is_right = units.iter().zip(cases()).all(|(&unit, (_, count))| {
        let answer = rig.get::<EntityProbe<Unit>>(unit).answer();
        answer.is_some_and(|answer| answer.is_complete() && answer.count() == count)
    });
    (ms, is_right)
}

/// The time is that with the tree on the GPU. The notes compare both backends with a tenth as many entities.
pub fn entities(device: Device, count: u32) -> Outcome {
    let [gpu, gpu_tenth] = [count, count / 10].map(|count| frame_ms(device, count));
    let [cpu, cpu_tenth] = [count, count / 10].map(|count| frame_ms(Device::NoRenderer, count));
    let is_right = [gpu, gpu_tenth, cpu, cpu_tenth].iter().all(|run| run.1);
    Outcome {
        ms: gpu.0,
        peer_ms: None,
        check: require(is_right, || "an answer is wrong or incomplete".into()),
        notes: format!(
            "{:.2} for a tenth; on the CPU {:.2}, and {:.2} for a tenth",
            gpu_tenth.0, cpu.0, cpu_tenth.0
        ),
    }
}
