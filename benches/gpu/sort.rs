//! The radix sort.

use crate::{
    measure::{Outcome, Samples, require, timed_rig},
    rig::Device,
};

/// Random 32-bit keys with their indices as values, restored before each frame.
pub fn pairs(device: Device, count: u32) -> Outcome {
    let mut rig = timed_rig(device);
    let (compute, mut random) = (rig.compute(), fastrand::Rng::with_seed(1));
    let keys: Vec<_> = (0..count).map(|_| random.u32(..)).collect();
    let mut order: Vec<_> = (0..count).collect();
    let input = [&keys, &order].map(|values| compute.buffer(values).unwrap());
    let work = [(); 2].map(|()| compute.zeroed::<u32>(keys.len()).unwrap());
    let sort = || {
        input.iter().zip(&work).for_each(|(from, to)| compute.copy(from, to).unwrap());
        compute.timed("sort", || compute.sort_pairs(&work[0], &work[1])).unwrap();
    };
    // A blocking read waits for the kernels to compile.
    sort();
    compute.read_blocking(&work[0]).unwrap();
    let samples = Samples::take(&mut rig, |rig| {
        sort();
        rig.frame();
    });

    order.sort_by_key(|&index| keys[index as usize]);
    let sorted = order.iter().map(|&index| keys[index as usize]).collect();
    let found = work.each_ref().map(|buffer| compute.read_blocking(buffer).unwrap());
    let check =
        require(found == [sorted, order], || "it differs from the standard library's sort".into());
    Outcome { ms: samples.ms(&["sort"]), peer_ms: None, check, notes: String::new() }
}
