//! Times the plugin on the GPU, through its public API, and checks every result.

#[path = "../../tests/support/reference.rs"]
mod reference;
#[path = "../../tests/support/rig.rs"]
mod rig;

mod backends;
mod draw;
mod measure;
mod nearest;
mod neighbours;
mod particles;
mod readback;
mod sort;
mod tree;

use std::process::ExitCode;

use clap::Parser;
use measure::Outcome;
use rig::Device;

type Case = (&'static str, fn(Device) -> Outcome);

const CASES: &[Case] = &[
    ("update-16m", |device| particles::update(device, 16 << 20)),
    ("sort-4m", |device| sort::pairs(device, 4 << 20)),
    ("octree-1m", |device| tree::build(device, 1 << 20)),
    ("gravity-1m", |device| tree::gravity(device, 1 << 20, false)),
    ("gravity-1m-stray", |device| tree::gravity(device, 1 << 20, true)),
    ("circles-1m", |device| neighbours::circles(device, 1 << 20)),
    ("flock-1m", |device| neighbours::flock(device, 1 << 20)),
    ("collide-1m", |device| neighbours::collide(device, 1 << 20)),
    ("fluid-1m", |device| neighbours::fluid(device, 1 << 20)),
    ("nearest-100k", |device| nearest::eight(device, 1 << 20, 100_000)),
    ("backends-100k", |device| backends::collisions(device, 100_000)),
    ("cpu-octree-100k", |_| backends::octree(100_000)),
    ("draw-1m", |device| draw::fountains(device, 1, 1_000_000)),
    ("emitters-1000", |device| draw::fountains(device, 1_000, 1_000)),
    ("readback-56mb", |device| readback::records(device, 2_000_000)),
];

/// Times the plugin on the GPU, and checks every result.
#[derive(Parser)]
struct Options {
    /// Run only the cases whose names contain one of these
    cases: Vec<String>,
    /// Print one JSON object for each case
    #[arg(long)]
    json: bool,
    /// Take the portable paths, with no subgroup operations
    #[arg(long)]
    portable: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let matches = |name: &str, wanted: &String| name.contains(wanted.as_str());
    if let Some(unknown) =
        options.cases.iter().find(|wanted| !CASES.iter().any(|case| matches(case.0, wanted)))
    {
        let names: Vec<_> = CASES.iter().map(|case| case.0).collect();
        eprintln!("error: no case is named like `{unknown}`; there are {}", names.join(", "));
        return ExitCode::FAILURE;
    }

    let device = if options.portable { Device::NoSubgroups } else { Device::Native };
    let adapter = rig::Rig::new(device).adapter();
    if !options.json {
        println!("{adapter}\n{:<18} {:>9} {:>9}  {:<8} notes", "case", "ms", "peer ms", "checked");
    }
    let mut all_right = true;
    for (case, run) in CASES {
        if !options.cases.is_empty() && !options.cases.iter().any(|wanted| matches(case, wanted)) {
            continue;
        }
        let Outcome { ms, peer_ms, check, notes } = run(device);
        let checked = check.inspect_err(|fault| eprintln!("{case} is wrong: {fault}")).is_ok();
        all_right &= checked;
        if options.json {
            let mut line = serde_json::json!({ "case": case, "ms": ms, "checked": checked, "adapter": adapter, "notes": notes });
            if let Some(peer_ms) = peer_ms {
                line["peer_ms"] = peer_ms.into();
            }
            println!("{line}");
        } else {
            let peer = peer_ms.map_or_else(|| "-".into(), |ms| format!("{ms:.3}"));
            println!("{case:<18} {ms:>9.3} {peer:>9}  {checked:<8} {notes}");
        }
    }
    if all_right { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
