//! Times the plugin on the GPU, through its public API, and checks every result.

#[path = "../../tests/support/reference.rs"]
mod reference;
#[path = "../../tests/support/rig/mod.rs"]
mod rig;

mod backends;
mod battle;
mod clock;
mod draw;
mod duel;
mod games;
mod graph;
mod level;
mod liquid;
mod measure;
mod nearest;
mod neighbours;
mod parameters;
mod parked;
mod particles;
mod plot;
mod readback;
mod sort;
mod survivors;
mod tree;
mod watchdog;

use std::{path::PathBuf, process::ExitCode};

use bevy_motes::Effect;
use clap::Parser;
use draw::Style;
use measure::Outcome;
use rig::Device;
use survivors::Fire;

/// A name, a count of particles or the like, and what to do with so many.
type Case = (&'static str, u32, fn(Device, u32) -> Outcome);

const CASES: &[Case] = &[
    ("update-16m", 16 << 20, particles::update),
    ("sort-4m", 4 << 20, |device, count| sort::pairs(device, count as _)),
    ("octree-1m", 1 << 20, |device, count| tree::build(device, count as _)),
    ("octree-4m", 4 << 20, |device, count| tree::build(device, count as _)),
    ("gravity-1m", 1 << 20, |device, count| tree::gravity(device, count as _, false)),
    ("gravity-1m-stray", 1 << 20, |device, count| tree::gravity(device, count as _, true)),
    ("galaxy-4m", 4 << 20, tree::galaxy),
    ("circles-1m", 1 << 20, neighbours::circles),
    ("flock-1m", 1 << 20, neighbours::flock),
    ("collide-1m", 1 << 20, neighbours::collide),
    ("fluid-1m", 1 << 20, neighbours::fluid),
    ("one-spot-1m", 1 << 20, neighbours::one_spot),
    ("level-1m", 1 << 20, level::bounce),
    ("still-10k", 10_000, level::still_colliders),
    ("nearest-100k", 1 << 20, |device, count| {
        nearest::eight(device, count as _, 100_000.min(count as _))
    }),
    ("parked-20k", 20_000, parked::entities),
    ("backends-100k", 100_000, backends::collisions),
    ("cpu-octree-100k", 100_000, |_, count| backends::octree(count as _)),
    ("draw-1m", 1_000_000, |device, count| draw::fountains(device, [1, 1], count, Style::Plain)),
    ("draw-4m", 4_000_000, |device, count| draw::fountains(device, [1, 1], count, Style::Plain)),
    ("msaa-1m", 1_000_000, |device, count| draw::fountains(device, [1, 1], count, Style::Msaa)),
    ("quads-1m", 1_000_000, |device, count| draw::fountains(device, [1, 1], count, Style::Quads)),
    ("emitters-1000", 1_000, |device, count| {
        draw::fountains(device, [1, count], 1_000, Style::Plain)
    }),
    ("effects-100", 100, |device, count| {
        draw::fountains(device, [count, count], 1_000, Style::Plain)
    }),
    ("liquid-250k", 250_000, liquid::pool),
    ("sparks", 200_000, games::sparks),
    ("dust", 1_000_000, games::dust),
    ("smoke", 20_000, games::smoke),
    ("effects-300", 300, games::additive_effects),
    ("effects-alpha", 100, games::alpha_effects),
    ("torches", 2_000, games::torches),
    ("parameters-500", 500, parameters::instances),
    ("battle", 300, battle::battle),
    ("survivors-1m", 1_000_000, |device, count| survivors::step(device, count, Fire::FromClearing)),
    ("melee-1m", 1_000_000, |device, count| survivors::step(device, count, Fire::Everywhere)),
    ("keep-1m", 1_000_000, survivors::keep),
    ("idle-1000", 1_000, games::idle),
    ("readback-56mb", 2_000_000, |device, count| readback::records(device, count as _)),
    ("watchdog-neighbours", 1 << 20, watchdog::neighbours),
    ("watchdog-direct", 1 << 20, |device, count| watchdog::gravity(device, count, 0.0)),
    ("watchdog-walk", 1 << 20, |device, count| watchdog::gravity(device, count, 0.01)),
    ("watchdog-colliders", 1 << 20, watchdog::colliders),
    ("watchdog-small-swarm", 4_096, watchdog::colliders),
    ("watchdog-terrain", 1 << 20, watchdog::terrain),
    ("watchdog-triangles", 1 << 20, watchdog::triangles),
    ("watchdog-forces", 1 << 20, watchdog::forces),
    ("watchdog-sensors", 1 << 20, |device, count| watchdog::sensors(device, count, 256)),
    ("watchdog-many-sensors", 1_024, |device, count| watchdog::sensors(device, count, 50_000)),
    ("watchdog-probes", 1 << 20, watchdog::probes),
    ("watchdog-shapes", 1 << 20, watchdog::shapes),
    ("watchdog-hits", 1 << 20, watchdog::hits),
    ("watchdog-boss", 1 << 20, watchdog::boss),
    ("watchdog-volumes", 1 << 20, watchdog::volumes),
    ("watchdog-splats", 16 << 20, watchdog::splats),
    ("watchdog-capacity", Effect::MAX_CAPACITY, watchdog::capacity),
    ("scaling-plain", 16 << 20, |device, count| particles::scaling(device, count, false)),
    ("scaling-tree", 16 << 20, |device, count| particles::scaling(device, count, true)),
];

/// Times the plugin on the GPU, and checks every result.
#[derive(Parser)]
struct Options {
    /// Run only the cases whose names contain one of these
    cases: Vec<String>,
    /// Print one JSON object for each case
    #[arg(long)]
    json: bool,
    /// Divide each case's count by 4, 16 or 64, to try it on a slow machine
    #[arg(long, value_name = "N", default_value = "1", value_parser = shrink)]
    shrink: u32,
    /// Draw the results of the `scaling` cases
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// Others would leave tanks that are not square, or too few particles to check.
fn shrink(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|by| [1, 4, 16, 64].contains(by)).ok_or("it must be 1, 4, 16 or 64")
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

    let device = Device::Native;
    let adapter = rig::Rig::new(device).adapter();
    if !options.json {
        println!("{adapter}\n{:<18} {:>9} {:>9}  {:<8} notes", "case", "ms", "peer ms", "checked");
    }
    let mut all_right = true;
    for (case, count, run) in CASES {
        if !options.cases.is_empty() && !options.cases.iter().any(|wanted| matches(case, wanted)) {
            continue;
        }
        let Outcome { ms, peer_ms, check, notes } = run(device, count.div_ceil(options.shrink));
        let case = match options.shrink {
            1 => case.to_string(),
            shrink => format!("{case}/{shrink}"),
        };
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
    if let Some(file) = options.plot
        && let Err(error) = plot::save(&file, &adapter)
    {
        eprintln!("error: {} was not drawn: {error}", file.display());
        return ExitCode::FAILURE;
    }
    if all_right { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
