//! Every kind of buffer, and the order of calls.

use bevy::{prelude::*, render::render_resource::ShaderType};
use bevy_motes::{CheckBounds, KernelLog, LogValue, MotesSystems, Swarms, prelude::*};

use super::{VALUES, main_of};
use crate::rig::{Device, Rig, on_both_gpus};

#[test]
fn three_float_elements_keep_their_stride() {
    on_both_gpus(|rig| {
        let compute = rig.compute();
        let kernel = rig.kernel(
            &main_of(&["var<storage, read_write> v: array<vec3<f32>>"], "v[i] = v[i].yyy;"),
            "main",
        );
        let values =
            compute.buffer(&[[1., 2., 3.], [4., 5., 6.], [7., 8., 9.]].map(Vec3::from)).unwrap();
        compute.dispatch(&kernel, 3).bind("v", &values).run();
        assert_eq!(compute.read_blocking(&values).unwrap(), [2.0, 5.0, 8.0].map(Vec3::splat));
    });
}

#[test]
fn uniforms_of_any_size_arrive_whole() {
    #[derive(Clone, Copy, ShaderType, Reflect)]
    struct Nine {
        a: Vec3,
        b: Vec3,
        c: Vec2,
        d: f32,
    }
    #[derive(Clone, Copy, ShaderType, Reflect)]
    struct Three {
        a: u32,
        b: u32,
        c: u32,
    }
    on_both_gpus(|rig| {
        let compute = rig.compute();
        let declarations = [
            "struct Three { a: u32, b: u32, c: u32 }",
            "var<uniform> four: vec4<u32>",
            "var<uniform> three: Three",
            VALUES,
        ];
        let [of_four, of_three] = ["dot(four, vec4(1u))", "three.a + three.b + three.c"]
            .map(|sum| rig.kernel(&main_of(&declarations, &format!("values[i] = {sum};")), "main"));
        let values = compute.zeroed::<u32>(16).unwrap();
        compute
            .dispatch(&of_four, 16)
            .uniform("four", UVec4::new(1, 2, 3, 4))
            .bind("values", &values)
            .run();
        assert_eq!(compute.read_blocking(&values).unwrap(), [10; 16]);
        compute
            .dispatch(&of_three, 16)
            .uniform("three", Three { a: 1, b: 2, c: 3 })
            .bind("values", &values)
            .run();
        assert_eq!(compute.read_blocking(&values).unwrap(), [6; 16]);

        let declarations = [
            "struct Nine { a: vec3f, b: vec3f, c: vec2f, d: f32 }",
            "var<uniform> p: Nine",
            "var<storage, read_write> out: array<f32, 9>",
        ];
        let unpack = rig.kernel(
            &main_of(
                &declarations,
                "out = array(p.a.x, p.a.y, p.a.z, p.b.x, p.b.y, p.b.z, p.c.x, p.c.y, p.d);",
            ),
            "main",
        );
        let nine = Nine {
            a: Vec3::new(1., 2., 3.),
            b: Vec3::new(4., 5., 6.),
            c: Vec2::new(7., 8.),
            d: 9.,
        };
        let outputs = [(); 3].map(|()| compute.zeroed::<f32>(9).unwrap());
        outputs
            .iter()
            .for_each(|out| compute.dispatch(&unpack, 1).uniform("p", nine).bind("out", out).run());
        for out in outputs {
            assert_eq!(compute.read_blocking(&out).unwrap(), [1., 2., 3., 4., 5., 6., 7., 8., 9.]);
        }
    });
}

#[test]
fn writes_clears_dispatches_and_reads_keep_the_order_of_their_calls() {
    for mut rig in [Rig::new(Device::WebGpu), Rig::pipelined(Device::Native)] {
        let compute = rig.compute();
        // The file is still loading when all of this is queued.
        let path = rig.save(
            "digit.wgsl",
            &main_of(&["var<uniform> k: u32", VALUES], "values[i] = 10u * values[i] + k;"),
        );
        let (kernel, values) = (compute.kernel(path, "main"), compute.zeroed::<u32>(3).unwrap());
        let append = |k: u32| {
            compute.dispatch(&kernel, values.len()).uniform("k", k).bind("values", &values).run()
        };
        [1, 2, 3].into_iter().for_each(append);
        let first = compute.read(&values);
        compute.write(&values, 1, &[7]).and(compute.clear(&values.slice(2..))).unwrap();
        append(4);
        let second = compute.read(&values.slice(1..=2));
        compute.resize(&values.clone(), 5).unwrap();
        append(5);
        let third = compute.read(&values);
        compute.resize(&values, 2).and(compute.clear(&values)).unwrap();

        assert_eq!(*rig.finish(third).unwrap(), [12_345, 745, 45, 5, 5]);
        assert_eq!(*rig.finish(second).unwrap(), [74, 4]);
        assert_eq!(*rig.finish(first).unwrap(), [123; 3]);
        append(6);
        rig.app.update();
        append(7);
        assert_eq!(compute.read_blocking(&values).unwrap(), [67; 2]);
    }
}

#[test]
fn a_counter_a_float_and_a_matrix_read_back_as_themselves() {
    on_both_gpus(|rig| {
        let compute = rig.compute();
        let declarations = [
            VALUES,
            "var<storage, read_write> alive: atomic<u32>",
            "var<storage, read_write> one: f32",
            "var<storage, read_write> m: mat4x4f",
        ];
        let kernel = rig.kernel(
            &main_of(
                &declarations,
                "atomicAdd(&alive, values[i]); if i == 0u { one += 0.1; m = transpose(m); }",
            ),
            "main",
        );
        let flags = compute
            .buffer(&(0..100_000).map(|i| u32::from(i % 4 == 0)).collect::<Vec<_>>())
            .unwrap();
        let matrix = Mat4::from_cols_array(&std::array::from_fn(|i| i as f32));
        let (alive, one, m) = (
            compute.value(9_u32).unwrap(),
            compute.value(0_f32).unwrap(),
            compute.value(matrix).unwrap(),
        );
        compute.clear(&alive).unwrap();
        compute.set(&one, 1.0);
        compute
            .dispatch(&kernel, flags.len())
            .bind("values", &flags)
            .bind("alive", &alive)
            .bind("one", &one)
            .bind("m", &m)
            .run();
        assert_eq!(*rig.finish(compute.read(&alive)).unwrap(), 25_000);
        assert_eq!(
            (compute.read_blocking(&one), compute.read_blocking(&m)),
            (Ok(1.1), Ok(matrix.transpose()))
        );
    });
}

#[test]
fn two_kernels_in_one_file_fill_every_element() {
    #[derive(Clone, Copy, Debug, PartialEq, ShaderType, Reflect)]
    struct Record {
        position: Vec3,
        velocity: Vec3,
        lifetime: f32,
    }
    const FILE: &str = "
        struct Record { position: vec3<f32>, velocity: vec3<f32>, lifetime: f32 }
        struct Integers { all: array<i32> }
        @group(0) @binding(0) var<storage, read_write> integers: Integers;
        @group(0) @binding(0) var<storage, read_write> records: array<Record>;
        @compute @workgroup_size(32) fn a(@builtin(global_invocation_id) id: vec3<u32>) { integers.all[id.x] = i32(id.x); }
        @compute @workgroup_size(32) fn b(@builtin(global_invocation_id) id: vec3<u32>) {
            records[id.x] = Record(vec3(f32(id.x), 0.0, 0.0), vec3(0.0, 10.0 * f32(id.x), 0.0), 666.0);
        }";
    on_both_gpus(|rig| {
        let compute = rig.compute();
        let integers = compute.zeroed::<i32>(1_000_000).unwrap();
        compute.dispatch(&rig.kernel(FILE, "a"), integers.len()).bind("integers", &integers).run();
        let blocking = compute.read_blocking(&integers).unwrap();
        assert!(
            *rig.finish(compute.read(&integers)).unwrap() == blocking
                && blocking.into_iter().eq(0..1_000_000)
        );

        for count in [2_000_000, 2_097_153] {
            let records = compute.zeroed::<Record>(count).unwrap();
            compute.dispatch(&rig.kernel(FILE, "b"), count).bind("records", &records).run();
            let record = |i| Record {
                position: Vec3::X * i as f32,
                velocity: Vec3::Y * 10.0 * i as f32,
                lifetime: 666.0,
            };
            let blocking = compute.read_blocking(&records).unwrap();
            assert!(
                *rig.finish(compute.read(&records)).unwrap() == blocking
                    && blocking.into_iter().eq((0..count).map(record))
            );
        }
        assert_eq!(rig.kernel(FILE, "b").workgroup_size(), Some(UVec3::new(32, 1, 1)));
    });
}

#[test]
fn a_clone_of_the_front_stays_the_front() {
    let rig = Rig::new(Device::WebGpu);
    let compute = rig.compute();
    let kernel = rig.kernel(
        &main_of(
            &["var<storage> before: array<u32>", VALUES],
            "values[i] = before[(i + 1u) % 3u];",
        ),
        "main",
    );
    let mut pair = compute.ping_pong(&[1_u32, 2, 3]).unwrap();
    let front = pair.front().clone();
    for expected in [[2, 3, 1], [3, 1, 2], [1, 2, 3]] {
        compute.dispatch(&kernel, 3).bind("before", pair.front()).bind("values", pair.back()).run();
        pair.swap();
        assert_eq!(compute.read_blocking(&front).unwrap(), expected);
    }
}

#[test]
fn an_append_buffer_counts_what_it_loses_and_sizes_a_dispatch() {
    on_both_gpus(|rig| {
        let compute = rig.compute();
        let list = [
            "struct List { count: atomic<u32>, items: array<vec3<u32>> }",
            "var<storage, read_write> list: List",
        ];
        let add = "if i % 3u == 0u { let at = atomicAdd(&list.count, 1u); if at < arrayLength(&list.items) { list.items[at] = vec3(i, 1u, 0u); } }";
        let [add, mark] =
            [add, "list.items[i].z += 1u;"].map(|body| rig.kernel(&main_of(&list, body), "main"));
        let list = compute.append_buffer::<UVec3>(100).unwrap();
        for (threads, kept, lost) in [(900, 100, 200), (0, 0, 0), (210, 70, 0)] {
            compute.clear(&list).unwrap();
            compute.dispatch(&add, threads).bind("list", &list).run();
            compute.dispatch(&mark, &list).bind("list", &list).run();
            let mut found = compute.read_blocking(&list).unwrap();
            found.items.sort_by_key(|item| item.x);
            found.items.dedup();
            assert_eq!((found.items.len(), found.lost), (kept, lost));
            assert!(
                found
                    .items
                    .iter()
                    .all(|item| item.x % 3 == 0 && item.x < threads && item.yz() == UVec2::ONE)
            );
        }
    });
}

#[test]
fn raw_words_bind_to_any_layout() {
    let rig = Rig::new(Device::Native);
    let compute = rig.compute();
    let declarations =
        ["struct Odd { scale: f32, rest: array<vec2<f32>> }", "var<storage, read_write> odd: Odd"];
    let words = compute.buffer(&[2_f32, 9., 1., 2., 3., 4.]).unwrap();
    compute
        .dispatch(&rig.kernel(&main_of(&declarations, "odd.rest[i] *= odd.scale;"), "main"), 2)
        .bind("odd", &words.raw())
        .run();
    assert_eq!(
        compute.read_blocking(&words.raw()).unwrap(),
        [2_f32, 9., 2., 4., 6., 8.].map(f32::to_bits)
    );
}

#[test]
fn an_index_out_of_bounds_touches_no_other_buffer() {
    let rig = Rig::with(Device::Native, |app| _ = app.world_mut().remove_resource::<CheckBounds>());
    let compute = rig.compute();
    let buffers = [(); 3].map(|()| compute.zeroed::<u32>(4).unwrap());
    let body =
        "var own: array<u32, 2>; own[i * 977u] = 1u; values[i * 4099u] = 7u + own[1] - own[1];";
    compute
        .dispatch(&rig.kernel(&main_of(&[VALUES], body), "main"), 100_000)
        .bind("values", &buffers[1])
        .run();
    let [before, own, after] = buffers.map(|buffer| compute.read_blocking(&buffer).unwrap());
    assert_eq!((before, own[0], after), (vec![0; 4], 7, vec![0; 4]));

    let source = bevy_motes::KernelSource::from(Shader::from_wgsl(
        main_of(&[VALUES], "values[i] = i;"),
        "fast.wgsl",
    ));
    let values = compute.zeroed::<u32>(3).unwrap();
    // SAFETY: it runs one thread for each element.
    compute
        .dispatch(&compute.kernel(unsafe { source.unchecked() }, "main"), 3)
        .bind("values", &values)
        .run();
    assert_eq!(compute.read_blocking(&values).unwrap(), [0, 1, 2]);
}

#[test]
fn dropping_the_last_handle_frees_a_buffer() {
    let mut rig = Rig::new(Device::Native);
    let compute = rig.compute();
    let values = compute.zeroed::<u32>(1_000).unwrap();
    compute
        .dispatch(&rig.kernel(&main_of(&[VALUES], "values[i] = i;"), "main"), 1_000)
        .bind("values", &values)
        .run();
    let (clone, shared) = (values.clone(), compute.share(&values).unwrap());
    compute.read_blocking(&values).unwrap();
    drop((values, clone));
    rig.frames(3);
    assert_eq!(compute.memory().storage_bytes, 4_000);
    drop(shared);
    rig.frames(3);
    assert_eq!(compute.memory().storage_bytes, 0);
}

#[test]
fn the_log_brings_every_digit_with_its_thread_and_step_and_counts_overflow() {
    let mut rig = Rig::new(Device::WebGpu);
    let compute = rig.compute();
    let logs = |rig: &mut Rig| {
        rig.until("a log", |rig| rig.world().resource_mut::<Messages<KernelLog>>().drain().next())
    };
    let import = "#import bevy_motes::log::{log_float, log_int, log_uint, log_vec2f, log_vec3f, log_vec3u, log_vec4f}";
    let body = "if i == 70u { log_float(1u, 0.123456789); log_int(2u, -5); log_vec2f(3u, vec2(1.0, 2.0)); log_vec4f(4u, vec4(1.0, 2.0, 3.0, 4.0)); }
        if i == 3u { log_vec3f(5u, vec3(0.25, 0.5, 16777215.0)); log_uint(6u, 0xffffffffu); log_vec3u(7u, id); }";
    rig.step(4);
    compute.dispatch(&rig.kernel(&main_of(&[import], body), "main"), 100).run();
    let stamp = compute.stamp();
    let log = logs(&mut rig);
    let expected = [
        (3, 5, LogValue::Vec3(Vec3::new(0.25, 0.5, 16_777_215.0))),
        (3, 6, LogValue::Uint(u32::MAX)),
        (3, 7, LogValue::UVec3(UVec3::new(3, 0, 0))),
        (70, 1, LogValue::Float(0.123_456_79)),
        (70, 2, LogValue::Int(-5)),
        (70, 3, LogValue::Vec2(Vec2::new(1.0, 2.0))),
        (70, 4, LogValue::Vec4(Vec4::new(1.0, 2.0, 3.0, 4.0))),
    ];
    assert_eq!(
        log.entries
            .iter()
            .map(|entry| (entry.thread.x, entry.tag, entry.value))
            .collect::<Vec<_>>(),
        expected
    );
    assert_eq!(
        log.entries[3].to_string(),
        format!("`main`, frame {}, step 4, thread [70, 0, 0], tag 1: 0.12345679", stamp.frame)
    );

    compute.dispatch(&rig.kernel(&main_of(&[import], "log_uint(0u, i);"), "main"), 20_000).run();
    let log = logs(&mut rig);
    assert_eq!((log.entries.len(), log.lost), (16_384, 3_616));
    assert!(log.entries.iter().all(|entry| entry.value == LogValue::Uint(entry.thread.x)));
}

#[test]
fn kernels_see_particles_before_and_after_the_step() {
    #[derive(Resource)]
    struct Probe(Kernel, Entity, GpuBuffer<Vec2>);
    fn probe<const WHEN: u32>(compute: Res<Compute>, swarms: Swarms, probe: If<Res<Probe>>) {
        let Probe(kernel, swarm, seen) = &**probe;
        let particles = swarms.particles(*swarm).unwrap();
        compute
            .dispatch(kernel, particles.slots() + 100)
            .with(&particles)
            .uniform("when", WHEN)
            .bind("seen", seen)
            .run();
    }
    let mut rig = Rig::with(Device::WebGpu, |app| {
        app.add_systems(Update, probe::<0>)
            .add_systems(PostUpdate, probe::<1>.after(MotesSystems::Step));
    });
    let declarations = [
        "#import bevy_motes::swarm::{age_of, is_alive, position_of, set_velocity, velocity_of}",
        "var<uniform> when: u32",
        "var<storage, read_write> seen: array<vec2f>",
    ];
    let body = "if is_alive(i) { seen[when] = vec2(position_of(i).x, age_of(i)); if when == 0u { set_velocity(i, 2.0 * velocity_of(i)); } }";
    rig.clock().set_timestep(1.0).unwrap();
    let swarm = rig.swarm_of(Effect::new(500), &[Point::new(Vec3::ZERO).with_velocity(Vec3::X)]);
    let (kernel, seen) =
        (rig.kernel(&main_of(&declarations, body), "main"), rig.compute().zeroed(2).unwrap());
    rig.world().insert_resource(Probe(kernel, swarm, seen.clone()));
    rig.step(3);
    assert_eq!(
        rig.compute().read_blocking(&seen).unwrap(),
        [Vec2::new(6.0, 2.0), Vec2::new(14.0, 3.0)]
    );
}
