//! Each mistake is a typed error that is reported once, and no read passes stale data off as a result.

use bevy::{
    prelude::*,
    render::render_resource::{Extent3d, ShaderType, TextureDimension, TextureFormat},
};
use bevy_motes::{ComputeError, Dispatch, KernelStatus, Reduction};

use super::{VALUES, main_of};
use crate::rig::{Device, Rig};

/// Runs a kernel on three frames, and returns the one error that this gives.
fn failure(rig: &mut Rig, text: &str, bind: impl Fn(Dispatch) -> Dispatch) -> ComputeError {
    let (compute, kernel) = (rig.compute(), rig.kernel(text, "main"));
    rig.until("the kernel", |_| (kernel.status() != KernelStatus::Waiting).then_some(()));
    for _ in 0..3 {
        bind(compute.dispatch(&kernel, 1)).run();
        rig.frames(2);
    }
    let errors = rig.take_errors();
    assert_eq!(errors.len(), 1, "{errors:?}");
    errors[0].clone()
}

#[track_caller]
fn assert_says(error: &ComputeError, parts: &[&str]) {
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}");
}

#[test]
fn a_compile_error_has_file_line_and_excerpt() {
    let mut rig = Rig::new(Device::Native);
    for body in ["values[i] = oops;", "values[i] = 1.5f;", "values[i] = ;"] {
        let error = failure(&mut rig, &main_of(&[VALUES], body), |dispatch| dispatch);
        assert!(matches!(error, ComputeError::Compile { .. }));
        assert_says(&error, &["inline.wgsl:4:", body]);
    }
    let error = failure(
        &mut rig,
        "override N = 8u; @compute @workgroup_size(N) fn main() {}",
        |dispatch| dispatch,
    );
    assert_says(&error, &["make it a `const`"]);
}

#[test]
fn an_unknown_kernel_lists_those_that_exist() {
    let text = "@compute @workgroup_size(1) fn first() {} @compute @workgroup_size(1) fn second() {} fn main() {}";
    let error = failure(&mut Rig::new(Device::Native), text, |dispatch| dispatch);
    assert!(
        matches!(&error, ComputeError::UnknownKernel { known, .. } if *known == ["first", "second"])
    );
    assert_says(&error, &["no kernel `main`", "`first`, `second`"]);
}

#[test]
fn a_missing_extra_or_mistyped_binding_is_named() {
    let mut rig = Rig::new(Device::Native);
    let compute = rig.compute();
    let [values, other] = [(); 2].map(|()| compute.zeroed::<u32>(4).unwrap());
    let (list, image) = (
        compute.append_buffer::<u32>(4).unwrap(),
        compute.storage_image(UVec2::ONE, TextureFormat::R32Uint).unwrap(),
    );
    let plain = main_of(&[VALUES], "values[i] = 1u;");
    let with = |declaration, body| main_of(&[VALUES, declaration], &format!("values[i] = {body};"));
    let cases: [(String, &dyn Fn(Dispatch) -> Dispatch, &[&str]); 12] = [
        (plain.clone(), &|d| d, &["`values`", "nothing is bound", ".bind(\"values\""]),
        (
            plain.clone(),
            &|d| d.bind("values", &values).bind("valeus", &other),
            &["`valeus`", "it has `values`"],
        ),
        (plain.clone(), &|d| d.bind("values", &values).bind("values", &other), &["bound twice"]),
        (plain.clone(), &|d| d.uniform("values", 1_u32), &["it is a storage buffer"]),
        (
            plain.replace("1u", "2u").replace("values", "pixels"),
            &|d| d.bind("pixels", &image),
            &["it is a storage buffer"],
        ),
        (plain.clone(), &|d| d.bind("values", &list), &["struct { count: atomic<u32>"]),
        (
            with("var<uniform> k: u32", "k"),
            &|d| d.bind("values", &values).bind("k", &other),
            &["`k`", "it is a uniform"],
        ),
        (
            with("var<storage> k: u32", "k"),
            &|d| d.bind("values", &values).bind("k", &other),
            &["one value, but the buffer has 4"],
        ),
        (
            with("var<storage> k: array<u32, 100000>", "k[i]"),
            &|d| d.bind("values", &values).bind("k", &other),
            &["100000 elements"],
        ),
        (
            with("var<storage> k: mat4x4f", "u32(k[0].x)"),
            &|d| d.bind("values", &values).bind("k", &other.raw()),
            &["64 bytes at least"],
        ),
        (
            with("var t: texture_2d<u32>", "textureLoad(t, id.xy, 0).x"),
            &|d| d.bind("values", &values).bind("t", &other),
            &["it is a texture"],
        ),
        // Desktop drivers would let this pass, and browsers would not.
        (
            with("var<storage, read_write> twin: array<u32>", "twin[i]"),
            &|d| d.bind("values", &values).bind("twin", &values),
            &["same memory", "`twin`"],
        ),
    ];
    for (text, bind, parts) in cases {
        let error = failure(&mut rig, &text, bind);
        assert!(matches!(error, ComputeError::Binding { .. }), "{error}");
        assert_says(&error, parts);
    }
}

#[test]
fn a_layout_that_differs_names_the_field_and_both_layouts() {
    #[derive(Clone, Copy, ShaderType, Reflect)]
    struct Packed {
        position: [f32; 3],
        velocity: [f32; 3],
        lifetime: f32,
    }
    #[derive(Clone, Copy, ShaderType, Reflect)]
    struct Pair {
        mass: f32,
        charge: f32,
    }
    let mut rig = Rig::new(Device::Native);
    let compute = rig.compute();
    let (triples, packed) =
        (compute.zeroed::<[f32; 3]>(3).unwrap(), compute.zeroed::<Packed>(3).unwrap());
    let pairs = compute.zeroed::<Pair>(3).unwrap();
    let cases: [(&str, &dyn Fn(Dispatch) -> Dispatch, &[&str]); 5] = [
        (
            "alias T = vec3f;",
            &|d| d.bind("v", &triples),
            &["12 bytes apart in Rust and 16 in WGSL"],
        ),
        (
            "struct T { position: vec3f, velocity: vec3f, lifetime: f32 }",
            &|d| d.bind("v", &packed),
            &[
                "`velocity[0]` (f32 at byte 12)",
                "`velocity.x` (f32 at byte 16)",
                "stride 28",
                "stride 32",
            ],
        ),
        (
            "struct T { mass: f32, charge: i32 }",
            &|d| d.bind("v", &pairs),
            &["`charge` (f32 at byte 4) where WGSL has `charge` (i32"],
        ),
        (
            "struct T { charge: f32, mass: f32 }",
            &|d| d.bind("v", &pairs),
            &["`mass` (f32 at byte 0), but WGSL has `mass` (f32 at byte 4)"],
        ),
        (
            "struct T { mass: f32, charge: f32, spin: f32 }",
            &|d| d.bind("v", &pairs),
            &["only WGSL has `spin`"],
        ),
    ];
    for (element, bind, parts) in cases {
        let error = failure(
            &mut rig,
            &main_of(&[element, "var<storage, read_write> v: array<T>"], "v[i] = T();"),
            bind,
        );
        assert!(matches!(error, ComputeError::Layout { .. }), "{error}");
        assert_says(&error, parts);
    }
    let error =
        failure(&mut rig, &main_of(&["var<uniform> k: f32"], "if k > 0.0 { return; }"), |d| {
            d.uniform("k", 1)
        });
    assert_says(&error, &["(i32 at byte 0)", "(f32 at byte 0)"]);
}

#[test]
fn a_limit_or_feature_that_the_device_lacks_is_named() {
    let mut rig = Rig::new(Device::WebGpu);
    let many: Vec<_> = (0..9).map(|n| format!("var<storage, read_write> b{n}: u32")).collect();
    let many = main_of(
        &many.iter().map(String::as_str).collect::<Vec<_>>(),
        "b0 = b1 + b2 + b3 + b4 + b5 + b6 + b7 + b8;",
    );
    let cases = [
        (many.as_str(), "max_storage_buffers_per_shader_stage"),
        ("@compute @workgroup_size(32, 32) fn main() {}", "max_compute_invocations_per_workgroup"),
        (
            "var<workgroup> a: array<u32, 5000>; @compute @workgroup_size(1) fn main() { a[0] = 1u; }",
            "max_compute_workgroup_storage_size",
        ),
    ];
    for (text, name) in cases {
        let error = failure(&mut rig, text, |dispatch| dispatch);
        assert!(
            matches!(error, ComputeError::LimitExceeded { limit, .. } if limit == name),
            "{error}"
        );
    }
    let text = main_of(&[VALUES], "values[i] = subgroupAdd(i);")
        + "@compute @workgroup_size(1) fn plain() { values[0] = 5u; }";
    let error = failure(&mut rig, &text, |dispatch| dispatch);
    assert!(
        matches!(&error, ComputeError::MissingFeature { feature, .. } if feature == "SUBGROUP"),
        "{error}"
    );

    // The file's other kernel does not need the feature.
    let (compute, values) = (rig.compute(), rig.compute().zeroed::<u32>(1).unwrap());
    compute.dispatch(&rig.kernel(&text, "plain"), 1).bind("values", &values).run();
    assert_eq!(compute.read_blocking(&values).unwrap(), [5]);
    let error = compute.storage_image(UVec2::new(8_193, 1), TextureFormat::R32Uint).unwrap_err();
    assert!(matches!(error, ComputeError::LimitExceeded { limit: "max_texture_dimension_2d", .. }));
}

#[test]
fn running_out_of_memory_is_an_error_and_the_game_goes_on() {
    let rig = Rig::new(Device::Native);
    let compute = rig.compute();
    // 2 TiB.
    let size = Extent3d { width: 8_192, height: 8_192, depth_or_array_layers: 2_048 };
    let error = compute
        .image(Image::new_uninit(size, TextureDimension::D2, TextureFormat::Rgba32Float, default()))
        .unwrap_err();
    assert!(matches!(error, ComputeError::OutOfMemory { .. }), "{error}");
    assert_eq!(compute.read_blocking(&compute.value(7).unwrap()), Ok(7));
}

#[test]
fn whatever_depends_on_a_failed_dispatch_fails_until_it_is_redone() {
    let mut rig = Rig::new(Device::Native);
    let compute = rig.compute();
    let kernel = rig.kernel(
        &main_of(
            &["var<uniform> k: u32", "var<storage> input: array<u32>", VALUES],
            "values[i] += k * input[i];",
        ),
        "main",
    );
    let [input, values, copy] = [(); 3].map(|()| compute.buffer(&[2_u32, 1]).unwrap());
    let sum = compute.value(0).unwrap();
    let run = || compute.dispatch(&kernel, 2).bind("input", &input).bind("values", &values);
    let derive = || {
        compute
            .sort(&values)
            .and(compute.copy(&values, &copy))
            .and(compute.reduce(&copy, Reduction::Sum, &sum))
            .unwrap()
    };

    run().run();
    derive();
    let error = rig.finish(compute.read(&sum)).unwrap_err();
    assert_says(&error, &["binding `k`"]);
    assert_eq!(
        (compute.read_blocking(&values), compute.read_blocking(&input)),
        (Err(error.clone()), Ok(vec![2, 1]))
    );
    // Other work shares the temporary buffers, and is not affected.
    compute.sort(&input).unwrap();
    assert_eq!(compute.read_blocking(&input).unwrap(), [1, 2]);
    compute.write(&copy, 0, &[5, 6]).and(compute.reduce(&copy, Reduction::Sum, &sum)).unwrap();
    assert_eq!(compute.read_blocking(&sum), Ok(11));

    // Neither a partial write nor a later step in place makes up for the step that was lost.
    let patch = rig.kernel(&main_of(&[VALUES], "values[i] = 9u;"), "main");
    compute.dispatch(&patch, 1).bind("values", &values).run();
    run().uniform("k", 10_u32).run();
    assert_eq!(compute.read_blocking(&values), Err(error.clone()));
    derive();

    compute.write(&values, 0, &[1, 2]).unwrap();
    run().uniform("k", 10_u32).run();
    assert_eq!(
        (compute.read_blocking(&values), compute.read_blocking(&sum)),
        (Ok(vec![11, 22]), Err(error.clone()))
    );
    derive();
    assert_eq!(compute.read_blocking(&sum), Ok(33));
    rig.frame();
    assert_eq!(rig.take_errors(), [error]);
}

#[test]
fn a_kernel_that_does_not_compile_spares_its_inputs() {
    let mut rig = Rig::new(Device::Native);
    let compute = rig.compute();
    let [input, values] = [(); 2].map(|()| compute.buffer(&[4_u32]).unwrap());
    let kernel =
        rig.kernel(&main_of(&["var<storage, read> input: array<u32>", VALUES], "oops"), "main");
    compute.dispatch(&kernel, 1).bind("input", &input).bind("values", &values).run();
    assert_eq!(
        (compute.read_blocking(&input), compute.read_blocking(&values).is_err()),
        (Ok(vec![4]), true)
    );
    rig.frame();
    assert_eq!(rig.take_errors().len(), 1);
}
