//! Checks the gallery in headless Chromium: `drive SITE [EXAMPLE...]`. Pictures are saved in the site.

mod browser;

use std::{
    fs,
    io::Cursor,
    path::{Component, Path, PathBuf},
    time::{Duration, Instant},
};

use browser::Browser;
use serde_json::json;
use tiny_http::{Header, Response, Server};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// An example, the counts that its page may read back, and the colour that only its particles have.
type Case = (&'static str, std::ops::RangeInclusive<u64>, fn([u8; 3]) -> bool);

const CASES: [Case; 4] = [
    ("galaxy", 4_000..=4_000, |[red, _, blue]| red > 90 && red > blue),
    ("custom_behaviour", 4_000..=60_000, |[red, _, blue]| blue.abs_diff(red) > 20),
    ("campfire", 100..=10_000, |[red, green, _]| red > 230 && green > 170),
    ("sprites_2d", 100..=100_000, |[red, green, _]| red > 200 && green > 100),
];

/// A game of `web/faults.rs`, and how each line that it must show starts and goes on.
type Fault = (&'static str, [(&'static str, &'static str); 3]);

const FAULTS: [Fault; 2] = [
    ("out_of_memory", [("swarm", "no room for"), ("read", "no room for"), ("sort", "[1, 2, 3]")]),
    (
        "refused_kernel",
        [("swarm", "clamp"), ("read", "uniform control flow"), ("sort", "[1, 2, 3]")],
    ),
];

const STATUS: &str = "return document.getElementById('status').textContent";

const VALIDATE: &str = "
    globalThis.device ??= navigator.gpu.requestAdapter().then((adapter) => adapter.requestDevice());
    return device.then((device) => device.createShaderModule({ code: arguments[0] }).getCompilationInfo())
        .then((info) => info.messages.filter((note) => note.type == 'error').map((note) => `${note.lineNum}: ${note.message}`));";

/// Serves a folder on a free local port, and returns its address.
fn serve(site: PathBuf) -> Result<String> {
    let server = Server::http("127.0.0.1:0").map_err(|error| error.to_string())?;
    let address = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let name = Path::new(request.url().split('?').next().unwrap_or_default());
            let path = site.join(
                name.components()
                    .filter(|part| matches!(part, Component::Normal(_)))
                    .collect::<PathBuf>(),
            );
            let kind = match path.extension().and_then(|end| end.to_str()) {
                Some("html") => "text/html",
                Some("js") => "text/javascript",
                Some("wasm") => "application/wasm",
                _ => "text/plain",
            };
            _ = match (fs::File::open(path), Header::from_bytes("Content-Type", kind)) {
                (Ok(file), Ok(kind)) => {
                    request.respond(Response::from_file(file).with_header(kind))
                }
                _ => request.respond(Response::empty(404)),
            };
        }
    });
    Ok(address)
}

/// The pixels of a colour in the middle half of the rows, which has no text.
fn count_pixels(picture: &[u8], is_particle: fn([u8; 3]) -> bool) -> Result<usize> {
    let mut reader = png::Decoder::new(Cursor::new(picture)).read_info()?;
    let mut bytes = vec![0; reader.output_buffer_size().ok_or("the picture is too large")?];
    let info = reader.next_frame(&mut bytes)?;
    let rows =
        bytes.chunks(info.line_size).skip(info.height as usize / 3).take(info.height as usize / 2);
    Ok(rows
        .flat_map(|row| row.chunks(info.color_type.samples()))
        .filter(|pixel| is_particle([pixel[0], pixel[1], pixel[2]]))
        .count())
}

fn check_example(
    browser: &Browser,
    site: &Path,
    (api, backend): (&str, &str),
    (name, counts, is_particle): &Case,
) -> Result {
    let start = Instant::now();
    loop {
        std::thread::sleep(Duration::from_secs(2));
        let status = browser.run(STATUS, json!([]))?;
        let status = status.as_str().unwrap_or_default();
        let (picture, errors) = (browser.screenshot()?, browser.errors()?);
        fs::write(site.join(format!("{api}-{name}.png")), &picture)?;
        let (count, pixels) = (
            status.split(' ').next().and_then(|count| count.parse().ok()),
            count_pixels(&picture, *is_particle)?,
        );
        let report = format!("{name} on {api}: {status}; {pixels} of their pixels");
        if !errors.is_empty() || start.elapsed() > Duration::from_secs(240) {
            Err(format!("{report}\n{}", errors.join("\n")))?;
        }
        if count.is_some_and(|count| counts.contains(&count))
            && status.contains(backend)
            && pixels >= 20
        {
            println!("{report}");
            return Ok(());
        }
    }
}

/// Each fault must be told once, and the game must go on stepping and drawing its other swarm.
fn check_fault(browser: &Browser, site: &Path, (name, expected): &Fault) -> Result {
    let start = Instant::now();
    loop {
        std::thread::sleep(Duration::from_secs(2));
        let status = browser.run(STATUS, json!([]))?;
        let (steps, told) =
            status.as_str().and_then(|text| text.split_once('\n')).unwrap_or_default();
        let (picture, mut errors) = (browser.screenshot()?, browser.errors()?);
        fs::write(site.join(format!("{name}.png")), &picture)?;
        // The plugin logs its faults. Only its files have relative paths. Any other error was not caught.
        errors.retain(|error| !error.contains("%cERROR%c src/"));
        let pixels = count_pixels(&picture, |[red, green, _]| red > 200 && green < 100)?;
        let report = format!("{name}: {steps} more steps and {pixels} pixels after\n{told}");
        if !errors.is_empty() || start.elapsed() > Duration::from_secs(240) {
            Err(format!("{report}\n{}", errors.join("\n")))?;
        }
        let is_told = |(who, what): &(&str, &str)| {
            told.lines().any(|line| line.starts_with(who) && line.contains(what))
        };
        if expected.iter().all(is_told)
            && told.lines().count() == expected.len()
            && steps.parse().is_ok_and(|steps: u64| steps >= 30)
            && pixels >= 20
        {
            println!("{report}");
            return Ok(());
        }
    }
}

fn check_shaders(browser: &Browser, folder: &Path) -> Result {
    let (mut count, mut faults) = (0, Vec::new());
    for file in fs::read_dir(folder)? {
        let path = file?.path();
        let found = browser.run(VALIDATE, json!([fs::read_to_string(&path)?]))?;
        faults.extend(
            found
                .as_array()
                .into_iter()
                .flatten()
                .map(|fault| format!("{}: {fault}", path.display())),
        );
        count += 1;
    }
    if count == 0 || !faults.is_empty() {
        Err(format!("of {count} shaders:\n{}", faults.join("\n")))?;
    }
    println!("{count} shaders are valid");
    Ok(())
}

fn main() -> Result {
    let mut args = std::env::args().skip(1);
    let (site, chosen): (PathBuf, Vec<_>) =
        (args.next().ok_or("usage: drive SITE [EXAMPLE...]")?.into(), args.collect());
    let (address, mut outcomes) = (serve(site.clone())?, Vec::new());
    let is_chosen = |name| chosen.is_empty() || chosen.iter().any(|other| other == name);
    if is_chosen("shaders") {
        let browser = Browser::start()?;
        browser.open(&format!("{address}/webgpu/gallery.js"))?;
        outcomes.push(check_shaders(&browser, &site.join("shaders")));
    }
    for api in
        [("webgpu", "on the GPU"), ("webgl2", "on the CPU, as the device has no compute shaders")]
    {
        for case in CASES.iter().filter(|case| is_chosen(case.0)) {
            let browser = Browser::start()?;
            browser.open(&format!("{address}/index.html?api={}&example={}", api.0, case.0))?;
            outcomes.push(check_example(&browser, &site, api, case));
        }
    }
    for fault in FAULTS.iter().filter(|fault| is_chosen(fault.0)) {
        let browser = Browser::start()?;
        browser.open(&format!("{address}/index.html?api=webgpu&example={}", fault.0))?;
        outcomes.push(check_fault(&browser, &site, fault));
    }
    match outcomes
        .into_iter()
        .filter_map(Result::err)
        .inspect(|fault| eprintln!("FAILED {fault}"))
        .count()
    {
        0 => Ok(()),
        failed => Err(format!("{failed} checks failed"))?,
    }
}
