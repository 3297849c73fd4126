//! Overruns that are planted in built-in kernels, and a device that answers as late as a browser.

use bevy::prelude::*;

use super::{
    confirmation::delay::AnswerDelay,
    kernel::{
        build::Builtin,
        compose::{EmbeddedShader, WORKGROUP},
    },
};
use crate::{
    ComputeError,
    primitives::sort::{DoubleBuffer, SortBuffers, count_words},
    rig::{Device, Rig},
};

/// Each entry point is off by one, in one kind of memory and in one thread alone.
static PLANTED: EmbeddedShader = EmbeddedShader {
    path: "bevy_motes::planted.wgsl",
    text: "
        #import bevy_motes::workgroup::index_of_thread
        @group(0) @binding(0) var<storage, read_write> words: array<u32>;
        @group(0) @binding(1) var image: texture_2d<f32>;
        @group(0) @binding(2) var layers: texture_2d_array<f32>;
        var<workgroup> tile: array<u32, 255>;

        fn peek(at: u32) -> u32 { return words[at]; }

        @compute @workgroup_size(256)
        fn read_buffer(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
            words[0] = peek(index_of_thread(group, lane));
        }
        @compute @workgroup_size(256)
        fn constant_index() { words[255] = 1u; }
        @compute @workgroup_size(256)
        fn early_return(@builtin(local_invocation_index) lane: u32) {
            words[lane] = words[0];
            if lane == 255u { return; }
            words[0] = 1u;
        }
        @compute @workgroup_size(256)
        fn write_workgroup(@builtin(local_invocation_index) lane: u32) { tile[lane] = 1u; words[0] = tile[0]; }
        @compute @workgroup_size(256)
        fn negative_index(@builtin(local_invocation_index) lane: u32) {
            var own = vec4(lane);
            words[0] = own[min(i32(lane) - 1, 3)];
        }
        @compute @workgroup_size(256)
        fn load_texel(@builtin(local_invocation_index) lane: u32) {
            words[0] = u32(textureLoad(image, vec2(0u, lane), 0).x);
        }
        @compute @workgroup_size(256)
        fn load_level(@builtin(local_invocation_index) lane: u32) {
            words[0] = u32(textureLoad(image, vec2(0u), lane / 255u).x);
        }
        @compute @workgroup_size(256)
        fn load_layer(@builtin(local_invocation_index) lane: u32) {
            words[0] = u32(textureLoad(layers, vec2(0u), lane / 255u, 0).x);
        }",
    imports: &[&WORKGROUP],
    generate: |_| {},
};

#[test]
fn checking_bounds_finds_an_overrun_in_every_kind_of_memory() {
    let mut rig = Rig::new(Device::WebGpu);
    let compute = rig.compute();
    let words = compute.zeroed::<u32>(255).unwrap();
    let image = compute.storage_image(UVec2::new(1, 255), wgpu::TextureFormat::Rgba8Unorm).unwrap();
    for (entry, function, array, index, len) in [
        ("read_buffer", "peek", "words", 255, 255),
        ("constant_index", "constant_index", "words", 255, 255),
        ("early_return", "early_return", "words", 255, 255),
        ("write_workgroup", "write_workgroup", "tile", 255, 255),
        ("negative_index", "negative_index", "own", u32::MAX, 4),
        ("load_texel", "load_texel", "image", 255, 255),
        ("load_level", "load_level", "image", 1, 1),
        ("load_layer", "load_layer", "layers", 1, 1),
    ] {
        compute
            .launch(Builtin::new(&PLANTED, entry), 1)
            .bind("words", &words)
            .bind_if_used("image", &image)
            .bind_if_used("layers", &image)
            .run();
        let errors = rig.until("the overrun", |rig| {
            Some(rig.take_errors()).filter(|errors| !errors.is_empty())
        });
        let (kernel, function, array) = (entry.into(), function.into(), array.into());
        let file = PLANTED.path.into();
        assert_eq!(errors, [ComputeError::Overrun { file, kernel, function, array, index, len }]);
    }
}

#[test]
#[should_panic = "sort.wgsl\", kernel: \"scatter\", function: \"scatter\", array: \"sorted_keys\", index: 999, len: 999 }"]
fn an_overrun_in_the_sort_fails_a_test_that_does_not_look_for_it() {
    let rig = Rig::new(Device::WebGpu);
    let compute = rig.compute();
    let [keys, spare, counts] =
        [1_000, 999, count_words(1_000)].map(|len| compute.zeroed(len).unwrap());
    compute.sort_low_bytes::<u32>(
        1_000,
        1,
        &SortBuffers {
            keys: DoubleBuffer { data: &keys, spare: &spare },
            values: None,
            counts: &counts,
        },
    );
    compute.read_blocking(&keys).unwrap();
}

/// A rig whose device answers for what it was asked to make only in the next frame but one.
pub(crate) fn late_rig() -> Rig {
    let mut rig = Rig::new(Device::Native);
    let delay = rig.compute().journal().module_state::<AnswerDelay>();
    delay.turn_on();
    rig.app.add_systems(First, move |mut frame: Local<u32>| {
        *frame += 1;
        frame.is_multiple_of(2).then(|| delay.release());
    });
    rig
}

#[test]
fn a_buffer_that_is_refused_late_fails_what_depends_on_it_and_nothing_else() {
    let mut rig = late_rig();
    let compute = rig.compute();
    let [sound, copied] = [(); 2].map(|()| compute.buffer(&[3_u32, 1, 2]).unwrap());
    compute.allocator().set_ceiling(100_000);
    let (refused, few) =
        (compute.zeroed::<u32>(1 << 20).unwrap(), compute.zeroed::<u32>(3).unwrap());
    compute.write(&refused, 0, &[7]).unwrap();
    compute.copy_bytes(refused.bytes("a copy", 0..3).unwrap(), copied.allocation(), 0);
    compute.copy(&copied, &few).unwrap();
    drop(compute.scratch(1 << 21).unwrap());
    compute.sort(&sound).unwrap();

    let reads = [&refused, &few, &sound].map(|buffer| compute.read(buffer));
    let [refused, few, sound] = reads.map(|read| rig.finish(read).map(|values| values.to_vec()));
    let no_room =
        ComputeError::OutOfMemory { what: "buffer `[u32; 1048576]`".into(), bytes: 4 << 20 };
    assert_eq!(
        [refused, few, sound],
        [Err(no_room.clone()), Err(no_room.clone()), Ok(vec![1, 2, 3])]
    );
    let errors = rig.take_errors();
    assert!(errors.len() == 2 && errors.contains(&no_room), "{errors:?}");
}
