//! Exactly the threads that were asked for run, once each, with the right indices.

use bevy::prelude::*;
use bevy_motes::{ComputeError, DispatchSize, prelude::*};
use fastrand::Rng;

use super::{VALUES, main_of};
use crate::rig::{Device, Rig, on_both_gpus};

#[test]
fn surplus_threads_write_nothing() {
    on_both_gpus(|rig| {
        let (compute, kernel) =
            (rig.compute(), rig.kernel(&main_of(&[VALUES], "values[i] = i;"), "main"));
        let on_gpu = compute.value(1_000_u32).unwrap();
        for size in [DispatchSize::from(1_000), (&on_gpu).into()] {
            let values = compute.buffer(&[7_777_u32; 1_024]).unwrap();
            compute.dispatch(&kernel, size).bind("values", &values).run();
            assert!(
                compute
                    .read_blocking(&values)
                    .unwrap()
                    .into_iter()
                    .eq((0..1_000).chain([7_777; 24]))
            );
        }
    });
}

/// Adds 1 to its cell if all the built-in indices agree, and 100 if not.
fn counting_kernel(rig: &Rig, size: UVec3, barrier: &str) -> Kernel {
    let UVec3 { x, y, z } = size;
    let text = format!(
        "struct Ids {{ @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32, @builtin(num_workgroups) groups: vec3u }}
        @group(3) @binding(9) var<uniform> shape: vec3u;
        @group(7) @binding(0) var<storage, read_write> cells: array<atomic<u32>>;
        @compute @workgroup_size({x}, {y}, {z})
        fn main(@builtin(local_invocation_id) local: vec3u, ids: Ids, @builtin(global_invocation_id) id: vec3u) {{
            {barrier}
            let size = vec3u({x}, {y}, {z});
            let agree = all(id == ids.group * size + local) && all(id < shape) && all(ids.groups == (shape + size - 1u) / size)
                && ids.index == (local.z * size.y + local.y) * size.x + local.x;
            atomicAdd(&cells[min((id.z * shape.y + id.y) * shape.x + id.x, arrayLength(&cells) - 1u)], select(100u, 1u, agree));
        }}"
    );
    rig.kernel(&text, "main")
}

fn assert_each_once(compute: &Compute, dispatch: bevy_motes::Dispatch, shape: UVec3) {
    let count = shape.element_product() as usize;
    let cells = compute.zeroed::<u32>(count + 1).unwrap();
    dispatch.uniform("shape", shape).bind("cells", &cells).run();
    assert!(
        compute
            .read_blocking(&cells)
            .unwrap()
            .into_iter()
            .eq(std::iter::repeat_n(1, count).chain([0])),
        "{shape}"
    );
}

#[test]
fn any_shape_runs_each_thread_once() {
    on_both_gpus(|rig| {
        let (compute, mut random) = (rig.compute(), Rng::with_seed(1));
        for size in [UVec3::ONE, UVec3::new(3, 1, 1), UVec3::new(2, 3, 2)] {
            let (plain, cooperating) =
                (counting_kernel(rig, size, ""), counting_kernel(rig, size, "workgroupBarrier();"));
            let random_shapes: Vec<_> =
                (0..12).map(|_| UVec3::from_array([(); 3].map(|()| random.u32(0..20)))).collect();
            let long =
                [UVec3::new(200_003, 2, 1), UVec3::new(1, 200_003, 1), UVec3::new(2, 1, 140_001)];
            for shape in random_shapes.into_iter().chain(long) {
                assert_each_once(&compute, compute.dispatch(&plain, shape), shape);
                let groups = shape / size;
                assert_each_once(
                    &compute,
                    compute.dispatch_groups(&cooperating, groups),
                    groups * size,
                );
            }
            assert_each_once(
                &compute,
                compute.dispatch(&plain, UVec2::new(5, 7)),
                UVec3::new(5, 7, 1),
            );
            for count in [0, 1, 100, 200_003] {
                let on_gpu = compute.value(count).unwrap();
                assert_each_once(
                    &compute,
                    compute.dispatch(&plain, &on_gpu),
                    UVec3::new(count, 1, 1),
                );
                assert_each_once(
                    &compute,
                    compute.dispatch_groups(&cooperating, &on_gpu),
                    UVec3::new(count, 1, 1) * size,
                );
            }
        }
    });
}

#[test]
fn a_grid_stride_loop_writes_each_element_once() {
    let rig = Rig::new(Device::WebGpu);
    let text = "@group(0) @binding(0) var<storage, read_write> values: array<atomic<u32>>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
            for (var i = id.x; i < arrayLength(&values); i += 64u * groups.x) { atomicAdd(&values[i], 1u); }
        }";
    let (compute, values) = (rig.compute(), rig.compute().zeroed::<u32>(10_000).unwrap());
    compute.dispatch_groups(&rig.kernel(text, "main"), 4).bind("values", &values).run();
    assert_eq!(compute.read_blocking(&values).unwrap(), [1; 10_000]);
}

#[test]
fn a_size_that_cannot_run_rightly_names_the_fix() {
    let mut rig = Rig::new(Device::WebGpu);
    let compute = rig.compute();
    let kernel = rig.kernel(
        &main_of(&["fn meet() { workgroupBarrier(); }", VALUES], "meet(); values[i] = 1u;"),
        "main",
    );
    let (values, on_gpu) = (compute.zeroed::<u32>(128).unwrap(), compute.value(128_u32).unwrap());
    let cases = [
        (DispatchSize::from(100), "use `dispatch_groups` with [2, 1, 1]"),
        ((&on_gpu).into(), "count groups there"),
        ((-1).into(), "negative"),
        (usize::MAX.into(), "split the work"),
        (UVec3::splat(u32::MAX).into(), "split the work"),
    ];
    for (size, fix) in cases {
        compute.dispatch(&kernel, size).bind("values", &values).run();
        let error = compute.read_blocking(&values).unwrap_err();
        assert!(
            matches!(error, ComputeError::Size { .. }) && error.to_string().contains(fix),
            "{error}"
        );
        rig.frame();
        assert_eq!(rig.take_errors(), [error]);
    }
    compute.dispatch(&kernel, 128).bind("values", &values).run();
    assert_eq!(compute.read_blocking(&values).unwrap(), [1; 128]);
}
