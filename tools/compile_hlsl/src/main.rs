//! Compiles one HLSL file with Microsoft's compilers, optimised and with the flags of wgpu 29.
//!
//! Usage: `compile_hlsl FILE`. The file's first line is `// ENTRY PROFILE`, such as `// main cs_5_1`.
//! Shader model 5.1 goes to FXC, and later ones to DXC. `scripts/windows` runs this under Wine.

use std::{error::Error, ffi::CString, process::ExitCode, slice};

use windows::{
    Win32::{
        Foundation::FILETIME,
        Graphics::Direct3D::{Dxc::*, Fxc::*, ID3DBlob},
        System::Threading::{GetCurrentProcess, GetProcessTimes},
    },
    core::{HSTRING, Interface, PCSTR, PCWSTR},
};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// A game waits this long for a swarm's first frame, so no shader may take longer.
const MOST_CPU_SECONDS: f64 = 15.0;

fn compile_with_fxc(source: &str, entry: &str, profile: &str) -> Result {
    let (entry, profile) = (CString::new(entry)?, CString::new(profile)?);
    let (mut code, mut messages) = (None::<ID3DBlob>, None::<ID3DBlob>);
    // SAFETY: every pointer is to a local that outlives the call, and a blob holds the bytes that it says.
    unsafe {
        let compiled = D3DCompile(
            source.as_ptr().cast(),
            source.len(),
            PCSTR::null(),
            None,
            None,
            PCSTR(entry.as_ptr().cast()),
            PCSTR(profile.as_ptr().cast()),
            D3DCOMPILE_ENABLE_STRICTNESS,
            0,
            &mut code,
            Some(&mut messages),
        );
        match (compiled, messages) {
            (Err(_), Some(text)) => {
                let text =
                    slice::from_raw_parts(text.GetBufferPointer().cast(), text.GetBufferSize());
                let text = String::from_utf8_lossy(text);
                let errors: Vec<_> =
                    text.lines().filter(|line| !line.contains("warning X")).collect();
                Err(errors.join("\n"))?
            }
            (compiled, _) => Ok(compiled?),
        }
    }
}

fn compile_with_dxc(source: &str, entry: &str, profile: &str) -> Result {
    let mut flags = vec!["-E", entry, "-T", profile, "-HV", "2018", "-no-warnings", "-Ges"];
    // wgpu adds this where the device has `f16`, which takes shader model 6.2.
    flags.extend((!profile.ends_with("6_0")).then_some("-enable-16bit-types"));
    let flags: Vec<_> = flags.into_iter().map(HSTRING::from).collect();
    let flags: Vec<_> = flags.iter().map(|flag| PCWSTR(flag.as_ptr())).collect();
    let source =
        DxcBuffer { Ptr: source.as_ptr().cast(), Size: source.len(), Encoding: DXC_CP_UTF8.0 };
    // SAFETY: the source and the flags outlive the call, and the errors are a string that ends in a zero.
    unsafe {
        let compiler: IDxcCompiler3 = DxcCreateInstance(&CLSID_DxcCompiler)?;
        let result: IDxcResult = compiler.Compile(&source, Some(&flags), None)?;
        // As in wgpu, any message is a failure.
        let errors: IDxcBlobUtf8 = result.GetErrorBuffer()?.cast()?;
        if errors.GetStringLength() > 0 {
            Err(errors.GetStringPointer().to_string()?)?;
        }
        Ok(result.GetStatus()?.ok()?)
    }
}

fn cpu_seconds() -> Result<f64> {
    let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the four pointers are to locals.
    unsafe {
        GetProcessTimes(GetCurrentProcess(), &mut created, &mut ended, &mut kernel, &mut user)?
    };
    let ticks =
        |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Ok((ticks(kernel) + ticks(user)) as f64 / 1e7)
}

/// Returns the CPU time that it took.
fn compile(path: &str) -> Result<f64> {
    let source = std::fs::read_to_string(path)?;
    let header = source.lines().next().and_then(|line| line.strip_prefix("// ")?.split_once(' '));
    let (entry, profile) = header.ok_or("its first line must be `// ENTRY PROFILE`")?;
    let compile = if profile.ends_with("5_1") { compile_with_fxc } else { compile_with_dxc };
    compile(&source, entry, profile)?;
    match cpu_seconds()? {
        seconds @ ..=MOST_CPU_SECONDS => Ok(seconds),
        seconds => Err(format!(
            "it took {seconds:.1} s of CPU time, and {MOST_CPU_SECONDS} s are allowed"
        ))?,
    }
}

fn main() -> ExitCode {
    let Some(path) = std::env::args().nth(1) else {
        eprintln!("usage: compile_hlsl FILE");
        return ExitCode::from(2);
    };
    match compile(&path) {
        Ok(seconds) => {
            println!("{seconds:5.1} s  {path}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{path}: {error}");
            ExitCode::FAILURE
        }
    }
}
