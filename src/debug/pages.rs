//! The text and images of each page of the panel.

use bevy::{color::palettes::tailwind, ecs::system::SystemParam, prelude::*};

use super::{
    buffer::DebugBuffer,
    felt::FeltThings,
    history::{History, STAGES},
    images::{heat_map, slice},
    log::OverlayLog,
    settings::{DebugOverlay, OverlayPage},
    snapshots::{ColorScale, OverlaySnapshots},
};
use crate::{
    backend::Backend,
    diagnostics::{SwarmSummaries, SwarmSummary},
    gpu::{context::Compute, journal::Journal},
    simulation::{query::snapshot::ParticleState, swarm::status::SwarmStatus},
};

/// A line of text, or an image.
#[derive(Default)]
pub(super) struct Line {
    pub text: String,
    pub color: Option<Srgba>,
    /// A click on it chooses this swarm.
    pub swarm: Option<Entity>,
    pub image: Option<LineImage>,
}

pub(super) struct LineImage {
    pub image: Image,
    /// Its height, in lines of text.
    pub lines: usize,
}

/// A page while it is being written.
struct Page {
    /// The width in characters at which text is wrapped.
    columns: usize,
    lines: Vec<Line>,
}

impl Page {
    /// Adds wrapped text, and replaces the characters that Bevy's default font lacks.
    fn add_text(&mut self, color: Option<Srgba>, text: &str) {
        for line in text.lines() {
            let plain = |letter| match letter {
                '│' => '|',
                '─' => '-',
                '┌' | '╭' | '╰' | '·' => '+',
                ' '..='~' => letter,
                '\t' => ' ',
                _ => '?',
            };
            let mut rest = &line.chars().take(4_096).map(plain).collect::<String>()[..];
            while !rest.trim().is_empty() {
                let space = rest.get(..=self.columns).map(|most| {
                    most.rfind(' ').filter(|&at| at > self.columns / 2).unwrap_or(self.columns)
                });
                let (text, after) = rest.split_at(space.unwrap_or(rest.len()));
                self.lines.push(Line { text: text.into(), color, ..default() });
                rest = after;
            }
        }
    }

    fn add_image(&mut self, image: Image, lines: usize) {
        self.lines.push(Line { image: Some(LineImage { image, lines }), ..default() });
    }
}

/// Writes 1234567 as 1,234,567.
fn grouped(number: impl Into<u64>) -> String {
    let number = number.into();
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// Writes 1234567 as 1.2M, in at most five letters.
fn brief(number: impl Into<u64>) -> String {
    let number = number.into();
    let power = number.checked_ilog(1000).unwrap_or(0).min(4);
    let value = number as f64 / 1000_f64.powi(power as i32);
    format!(
        "{value:.*}{}",
        usize::from(power > 0 && value < 99.95),
        ["", "k", "M", "G", "T"][power as usize]
    )
}

impl SwarmSummary<'_> {
    fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("swarm {}", self.entity))
    }

    /// The milliseconds that one stage took.
    fn ms(&self, stage: &str) -> Option<f32> {
        self.stages
            .iter()
            .find(|(known, _)| *known == stage)
            .map(|(_, time)| time.as_secs_f32() * 1e3)
    }

    fn color(&self) -> Option<Srgba> {
        match self.status {
            _ if self.view.fault().is_some() => Some(tailwind::RED_400),
            SwarmStatus::Waiting => Some(tailwind::GRAY_400),
            _ => (self.load.is_degraded() || self.stats.dropped > 0).then_some(tailwind::AMBER_400),
        }
    }
}

/// All that the pages show.
#[derive(SystemParam)]
pub(super) struct PageSources<'w, 's> {
    summaries: SwarmSummaries<'w, 's>,
    pub overlay: Res<'w, DebugOverlay>,
    compute: Option<Res<'w, Compute>>,
    journal: Res<'w, Journal>,
    history: Res<'w, History>,
    log: Res<'w, OverlayLog>,
    snapshots: Res<'w, OverlaySnapshots>,
    buffers: Query<'w, 's, (NameOrEntity, &'static DebugBuffer)>,
    names: Query<'w, 's, NameOrEntity>,
    felt: FeltThings<'w, 's>,
}

impl PageSources<'_, '_> {
    pub fn errors(&self) -> Vec<String> {
        let of_swarms = self
            .summaries
            .iter()
            .filter_map(|swarm| Some(format!("{}: {}", swarm.label(), swarm.view.fault()?)));
        let of_others =
            self.log.faults.iter().map(|fault| format!("entity {}: {}", fault.entity, fault.error));
        let mut errors: Vec<_> = of_swarms
            .chain(of_others)
            .chain(self.journal.active_errors().iter().map(ToString::to_string))
            .collect();
        errors.sort();
        errors.dedup();
        errors
    }

    pub fn lines(&self, columns: usize) -> Vec<Line> {
        let mut page = Page { columns, lines: Vec::new() };
        let chosen = self.summaries.iter().find(|swarm| Some(swarm.entity) == self.overlay.swarm);
        match (self.overlay.page, chosen) {
            (OverlayPage::Swarm, Some(swarm)) => self.describe(&mut page, &swarm),
            (OverlayPage::Swarms | OverlayPage::Swarm, _) => self.list(&mut page),
            (OverlayPage::Errors, _) => self
                .errors()
                .iter()
                .zip([tailwind::RED_300, tailwind::ORANGE_200].into_iter().cycle())
                .for_each(|(error, color)| page.add_text(Some(color), error)),
            (OverlayPage::Log, _) => {
                self.log.lines.iter().for_each(|line| page.add_text(None, line))
            }
            (OverlayPage::Buffers, _) => {
                self.buffers.iter().for_each(|(name, buffer)| match &buffer.values {
                    Ok(values) => {
                        let (image, [low, high]) = heat_map(buffer.columns, values);
                        page.add_text(None, &format!("{name}: from {low} to {high}"));
                        page.add_image(image, 8);
                    }
                    Err(error) => {
                        page.add_text(Some(tailwind::RED_300), &format!("{name}: {error}"))
                    }
                })
            }
        }
        if page.lines.is_empty() {
            page.add_text(Some(tailwind::GRAY_400), "nothing");
        }
        page.lines
    }

    fn lacks_timers(&self) -> bool {
        self.compute.as_ref().is_some_and(|compute| !compute.capabilities().timers)
    }

    /// Writes the table of all swarms.
    fn list(&self, page: &mut Page) {
        let mut swarms: Vec<_> = self.summaries.iter().collect();
        swarms.sort_by_key(|swarm| {
            (
                swarm.view.fault().is_none(),
                std::cmp::Reverse(swarm.stats.capacity),
                swarm.entity.index(),
            )
        });
        let alive: u64 = swarms.iter().map(|swarm| u64::from(swarm.stats.alive)).sum();
        let memory = self
            .compute
            .as_ref()
            .map(|compute| compute.memory())
            .map_or(0, |memory| memory.storage_bytes + memory.staging_bytes);
        let lost = Some(self.summaries.events.lost())
            .filter(|&lost| lost > 0)
            .map(|lost| format!(", {} events lost", grouped(lost)));
        let timers = if self.lacks_timers() { ", which has no timers" } else { "" };
        page.add_text(
            None,
            &format!(
                "{} particles, {}B on the GPU{timers}{}",
                grouped(alive),
                brief(memory),
                lost.unwrap_or_default()
            ),
        );

        let width = page.columns.saturating_sub(30).clamp(4, 24);
        let row = |name: &str, [on, alive, capacity, bytes, ms]: [&str; 5]| {
            format!("{name:<width$.width$} {on:3} {alive:>5} {capacity:>5} {bytes:>5} {ms:>6}")
        };
        page.add_text(
            Some(tailwind::GRAY_400),
            &row("swarm", ["on", "alive", "of", "bytes", "ms"]),
        );
        for swarm in swarms {
            let on = swarm
                .backend
                .map_or("-", |choice| if choice.backend == Backend::Gpu { "GPU" } else { "CPU" });
            let stats = swarm.stats;
            let ms = swarm.ms("step").map_or("-".into(), |ms| format!("{ms:.2}"));
            let first = page.lines.len();
            page.add_text(
                swarm.color(),
                &row(
                    &swarm.label(),
                    [
                        on,
                        &brief(stats.alive),
                        &brief(stats.capacity),
                        &brief(stats.memory.total_bytes()),
                        &ms,
                    ],
                ),
            );
            page.lines[first..].iter_mut().for_each(|line| line.swarm = Some(swarm.entity));
        }
    }

    fn describe_particle(&self, picked: ParticleState) -> String {
        let ParticleState { id, age, position, velocity, tag, .. } = picked;
        let mass = picked.mass.map(|mass| format!(", mass {mass}")).unwrap_or_default();
        let emitter = picked.emitter.map_or("no emitter".into(), |emitter| {
            self.names
                .get(emitter)
                .map_or(format!("{emitter}, which is gone"), |name| name.to_string())
        });
        let mut text = format!(
            "particle {}: age {age:.3}{mass}\n at {position:.3}\n moving {velocity:.3}\n from {emitter}, tag {tag}",
            id.serial(),
        );
        for (name, value) in self.overlay.picked_attributes.iter() {
            let number =
                |number: &f64| format!("{number:.*}", if number.fract() == 0.0 { 0 } else { 3 });
            text +=
                &format!("\n {name}: {}", Vec::from_iter(value.0.iter().map(number)).join(", "));
        }
        text
    }

    /// Writes the page of one swarm.
    fn describe(&self, page: &mut Page, swarm: &SwarmSummary) {
        let &SwarmSummary { stats, load, .. } = swarm;
        let Self { history, snapshots, .. } = self;
        let state = match (swarm.status, swarm.backend) {
            (SwarmStatus::Running, Some(backend)) => format!("runs {backend}"),
            (SwarmStatus::Failed(_), _) => "has failed".into(),
            _ => "waits for assets or kernels".into(),
        };
        page.add_text(swarm.color(), &format!("{} {state}", swarm.label()));
        swarm
            .view
            .fault()
            .iter()
            .for_each(|fault| page.add_text(Some(tailwind::RED_300), &fault.to_string()));
        if let Some(effect) = swarm.effect.as_ref().filter(|effect| **effect != swarm.label()) {
            page.add_text(None, &format!("effect {effect}"));
        }
        if let Some(picked) = self.overlay.picked {
            page.add_text(Some(tailwind::LIME_300), &self.describe_particle(picked));
        }
        self.felt.lines().iter().for_each(|line| page.add_text(Some(tailwind::GREEN_300), line));
        page.add_text(
            None,
            &format!(
                "alive {} of {}, in {}B",
                grouped(stats.alive),
                grouped(stats.capacity),
                brief(stats.memory.total_bytes())
            ),
        );
        page.add_text(
            None,
            &format!(
                "spawned {}, dropped {}, lost to overflow {}",
                grouped(stats.spawned),
                grouped(stats.dropped),
                grouped(stats.diverged)
            ),
        );
        let unit = if stats.delay == 1 { "frame" } else { "frames" };
        page.add_text(
            None,
            &format!("step {}, read back in {} {unit}", grouped(stats.step), stats.delay),
        );
        stats.octree.inspect(|tree| {
            page.add_text(
                None,
                &format!("octree of {} nodes, {} deep", grouped(tree.nodes), tree.depth),
            )
        });
        let warnings = [
            (stats.crowded > 0, format!("{} searches were too crowded", grouped(stats.crowded))),
            (stats.cut_short > 0, format!("{} moves were cut short", grouped(stats.cut_short))),
            (
                load.emission < 1.0,
                format!(
                    "over its budget: emits {}%, steps 1 in {}",
                    100.0 * load.emission,
                    load.step_every
                ),
            ),
            (load.is_asleep, "asleep".into()),
        ];
        warnings
            .iter()
            .filter(|(holds, _)| *holds)
            .for_each(|(_, text)| page.add_text(Some(tailwind::AMBER_400), text));

        if self.lacks_timers() && swarm.backend.is_some_and(|choice| choice.backend == Backend::Gpu)
        {
            page.add_text(Some(tailwind::GRAY_400), "this device has no timers");
        } else {
            STAGES.iter().for_each(|(stage, color)| {
                _ = swarm
                    .ms(stage)
                    .inspect(|ms| page.add_text(Some(*color), &format!("{stage:8}{ms:7.3} ms")))
            });
            page.add_text(None, &format!("recent frames, up to {:.3} ms", history.peak()));
            page.add_image(history.graph(), 3);
        }
        if let Some(ColorScale { view, range: [low, high] }) = snapshots
            .0
            .get(&swarm.entity)
            .and_then(|snapshot| snapshot.colored)
            .filter(|scale| scale.view == self.overlay.particles)
        {
            page.add_text(None, &format!("{view:?}: blue is {low:.3}, yellow {high:.3}"));
        }
        if let Some((image, [_, most])) = snapshots
            .of(swarm.entity)
            .zip(self.overlay.slice)
            .map(|(particles, normal)| slice(particles, normal))
        {
            page.add_text(None, &format!("slice: up to {most} in a pixel"));
            page.add_image(image, 8);
        }
    }
}
