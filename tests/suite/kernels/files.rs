//! Kernels from assets: imports, shader defs, hot reload, and files that never come.

use bevy::{prelude::*, shader::ShaderDefVal};
use bevy_motes::{ComputeError, KernelSource, KernelStatus, prelude::*};

use super::{VALUES, main_of};
use crate::rig::{Device, Rig};

fn result_of(rig: &mut Rig, kernel: &Kernel) -> Result<u32, ComputeError> {
    let (compute, values) = (rig.compute(), rig.compute().zeroed::<u32>(1).unwrap());
    compute.dispatch(kernel, 1).bind("values", &values).run();
    rig.finish(compute.read(&values)).map(|values| values[0])
}

fn wait_for_result(rig: &mut Rig, kernel: &Kernel, expected: u32) {
    rig.until("a reload", |rig| (result_of(rig, kernel) == Ok(expected)).then_some(()));
}

#[test]
fn imports_and_defs_reach_the_kernel_and_follow_their_files() {
    let mut rig = Rig::new(Device::Native);
    rig.save("ones.wgsl", "\u{feff}fn ones() -> u32 { return 1u; }");
    let tens = rig.save("tens.wgsl", "#define_import_path game::tens\nconst TENS: u32 = 20u;");
    let _held: Handle<Shader> = rig.world().resource::<AssetServer>().load(tens);
    let imports = ["#import \"files://ones.wgsl\"::ones", "#import game::tens::TENS", VALUES];
    let path = rig.save(
        "sum.wgsl",
        &main_of(
            &imports,
            "values[i] = ones() + TENS + #{MORE}u;\n#ifdef TWICE\nvalues[i] *= 2u;\n#endif",
        ),
    );
    let source = KernelSource::from(path).define(ShaderDefVal::UInt("MORE".into(), 300));
    let [once, twice] = [false, true].map(|on| {
        rig.compute().kernel(source.clone().define(ShaderDefVal::Bool("TWICE".into(), on)), "main")
    });
    assert_eq!((once.status(), once.workgroup_size()), (KernelStatus::Waiting, None));
    assert_eq!((result_of(&mut rig, &once), result_of(&mut rig, &twice)), (Ok(321), Ok(642)));

    rig.save("ones.wgsl", "fn ones() -> u32 { return 4u; }");
    wait_for_result(&mut rig, &once, 324);
    rig.save("tens.wgsl", "#define_import_path game::tens\nconst TENS: u32 = oops;");
    let errors =
        rig.until("the error", |rig| Some(rig.take_errors()).filter(|errors| !errors.is_empty()));
    assert!(
        matches!(&errors[..], [ComputeError::Compile { file, report, .. }] if file == "files://tens.wgsl" && report.contains("tens.wgsl:2:")),
        "{errors:?}"
    );
}

#[test]
fn a_broken_reload_keeps_the_last_good_kernel() {
    let mut rig = Rig::new(Device::Native);
    let version = |value: u32| main_of(&[VALUES], &format!("values[i] = {value}u;"));
    let path = rig.save("edited.wgsl", "not WGSL");
    let kernel = rig.compute().kernel(path, "main");
    let error = result_of(&mut rig, &kernel).unwrap_err();
    assert_eq!(
        (kernel.status(), rig.take_errors()),
        (KernelStatus::Failed(error.clone()), vec![error])
    );

    let broken = [
        "not WGSL".into(),
        "not WGSL".into(),
        version(0).replace("main", "other"),
        version(0).replace("values", "renamed"),
    ];
    for (value, broken) in (1..).zip(broken) {
        rig.save("edited.wgsl", &version(value));
        wait_for_result(&mut rig, &kernel, value);
        rig.save("edited.wgsl", &broken);
        let errors = rig.until("the error", |rig| {
            assert_eq!(
                (result_of(rig, &kernel), kernel.status()),
                (Ok(value), KernelStatus::Ready)
            );
            Some(rig.take_errors()).filter(|errors| !errors.is_empty())
        });
        assert_eq!(
            (result_of(&mut rig, &kernel), errors.len(), rig.take_errors()),
            (Ok(value), 1, vec![])
        );
    }
}

#[test]
fn what_never_arrives_is_named() {
    let mut rig = Rig::new(Device::Native);
    let importing =
        |import: &str| main_of(&[&format!("#import {import}::f"), VALUES], "values[i] = f();");
    let compute = rig.compute();
    let cases = [
        (compute.kernel("absent.wgsl", "main"), "`absent.wgsl` of kernel `main` never arrived"),
        (
            compute.kernel("/absolute.wgsl", "main"),
            "`/absolute.wgsl` never arrived: it is not a valid asset path",
        ),
        (compute.kernel(Handle::default(), "main"), "points to no asset"),
        (
            rig.kernel(&importing("\"files://absent.wgsl\""), "main"),
            "`files://absent.wgsl`, which `inline.wgsl` imports",
        ),
        (
            rig.kernel(&importing("game::late"), "main"),
            "`game::late`, which `inline.wgsl` imports, never arrived",
        ),
    ];
    for (kernel, expected) in &cases {
        let error = result_of(&mut rig, kernel).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    rig.frames(2);
    assert_eq!(rig.take_errors().len(), cases.len());

    let late = Shader::from_wgsl(
        "#define_import_path game::late\nfn f() -> u32 { return 9u; }",
        "late.wgsl",
    );
    let _late = rig.world().resource_mut::<Assets<Shader>>().add(late);
    wait_for_result(&mut rig, &cases[4].0, 9);
}

#[test]
fn a_blocking_read_cannot_wait_for_a_file_and_loses_no_work() {
    let mut rig = Rig::new(Device::Native);
    let (compute, path) =
        (rig.compute(), rig.save("slow.wgsl", &main_of(&[VALUES], "values[i] += 1u;")));
    let values = compute.zeroed::<u32>(1).unwrap();
    compute.dispatch(&compute.kernel(path, "main"), 1).bind("values", &values).run();
    let error = compute.read_blocking(&values).unwrap_err();
    assert!(
        matches!(error, ComputeError::NotReady { .. })
            && error.to_string().contains("kernel `main`"),
        "{error}"
    );
    assert_eq!(compute.read_blocking(&compute.value(3).unwrap()), Ok(3));
    assert_eq!(rig.until("the file", |_| compute.read_blocking(&values).ok()), [1]);
}
