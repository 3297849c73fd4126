//! The panel's buttons.

use bevy::{color::palettes::tailwind, prelude::*};

use super::{
    pages::Sources,
    settings::{CellView, DebugOverlay, OverlayPage, ParticleView},
};
use crate::simulation::clock::SimulationClock;

#[derive(Component, Clone, Copy, PartialEq)]
#[require(Button)]
pub(super) enum Tool {
    Page(OverlayPage),
    More,
    Pause,
    Step,
    Cells,
    Shapes,
    Queries,
    Colors,
    Slice,
    /// A line of the page, and the swarm that it is of.
    Line(Option<Entity>),
}

pub(super) const TOOLS: [Tool; 12] = [
    Tool::Page(OverlayPage::Swarms),
    Tool::Page(OverlayPage::Errors),
    Tool::Page(OverlayPage::Log),
    Tool::Page(OverlayPage::Buffers),
    Tool::More,
    Tool::Pause,
    Tool::Step,
    Tool::Cells,
    Tool::Shapes,
    Tool::Queries,
    Tool::Colors,
    Tool::Slice,
];

/// Which part of a long page is shown, and of how many.
#[derive(Resource, Default)]
pub(super) struct Leaf {
    pub index: usize,
    pub count: usize,
}

fn cycle<T: Copy + PartialEq>(value: &mut T, all: &[T]) {
    *value =
        all[all.iter().position(|known| known == value).map_or(0, |index| (index + 1) % all.len())];
}

pub(super) fn obey(
    mut overlay: ResMut<DebugOverlay>,
    mut clock: ResMut<SimulationClock>,
    mut leaf: ResMut<Leaf>,
    tools: Query<(&Tool, &Interaction), Changed<Interaction>>,
) {
    use ParticleView::{Age, Density, Neighbours, Own, Speed};
    for (tool, _) in tools.iter().filter(|(_, interaction)| **interaction == Interaction::Pressed) {
        match *tool {
            Tool::Page(page) => {
                overlay.swarm.take_if(|_| page == OverlayPage::Swarms);
                (overlay.page, leaf.index) = (page, 0);
            }
            Tool::More => leaf.index = (leaf.index + 1) % leaf.count.max(1),
            Tool::Pause if clock.is_paused() => clock.resume(),
            Tool::Pause => clock.pause(),
            Tool::Step => {
                clock.pause();
                clock.step_once();
            }
            Tool::Cells => {
                cycle(&mut overlay.cells, &[CellView::Level, CellView::Occupancy, CellView::Hidden])
            }
            Tool::Shapes => overlay.shapes ^= true,
            Tool::Queries => overlay.queries ^= true,
            Tool::Colors => cycle(&mut overlay.particles, &[Own, Speed, Age, Density, Neighbours]),
            Tool::Slice => {
                cycle(&mut overlay.slice, &[None, Some(Dir3::Z), Some(Dir3::Y), Some(Dir3::X)])
            }
            Tool::Line(swarm @ Some(_)) => {
                (overlay.swarm, overlay.page, leaf.index) = (swarm, OverlayPage::Swarm, 0)
            }
            Tool::Line(None) => {}
        }
    }
}

pub(super) fn label(
    sources: Sources,
    (clock, leaf): (Res<SimulationClock>, Res<Leaf>),
    mut tools: Query<(&Tool, &mut Text, &mut BackgroundColor, &mut Node)>,
) {
    let (overlay, errors) = (&sources.overlay, sources.errors().len());
    for (tool, mut text, mut background, mut node) in &mut tools {
        let (label, is_on) = match *tool {
            Tool::Page(page @ OverlayPage::Errors) => {
                (format!("{errors} errors"), overlay.page == page)
            }
            Tool::Page(page) => (format!("{page:?}"), overlay.page == page),
            Tool::More => (format!("{}/{}", leaf.index + 1, leaf.count), false),
            Tool::Pause => ("pause".into(), clock.is_paused()),
            Tool::Step => ("step".into(), false),
            Tool::Cells => {
                (format!("cells:{:?}", overlay.cells), overlay.cells != CellView::Hidden)
            }
            Tool::Shapes => ("shapes".into(), overlay.shapes),
            Tool::Queries => ("queries".into(), overlay.queries),
            Tool::Colors => {
                (format!("colour:{:?}", overlay.particles), overlay.particles != ParticleView::Own)
            }
            Tool::Slice => (
                format!(
                    "slice{}",
                    overlay
                        .slice
                        .map_or("", |normal| [":x", ":y", ":z"][normal.abs().max_position()])
                ),
                overlay.slice.is_some(),
            ),
            Tool::Line(_) => continue,
        };
        let is_alarm = *tool == Tool::Page(OverlayPage::Errors) && errors > 0;
        let is_idle = (*tool == Tool::More && leaf.count <= 1)
            || (*tool == Tool::Slice && overlay.page != OverlayPage::Swarm);
        text.set_if_neq(Text(label.to_lowercase()));
        background.set_if_neq(
            if is_on {
                tailwind::SKY_800
            } else if is_alarm {
                tailwind::RED_800
            } else {
                tailwind::GRAY_800
            }
            .into(),
        );
        node.reborrow().map_unchanged(|node| &mut node.display).set_if_neq(if is_idle {
            Display::None
        } else {
            Display::Flex
        });
    }
}
