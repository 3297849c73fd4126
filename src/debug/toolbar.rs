//! The panel's buttons.

use bevy::{color::palettes::tailwind, prelude::*};

use super::{
    pages::PageSources,
    settings::{CellView, DebugOverlay, OverlayPage, ParticleView},
};
use crate::simulation::time::clock::SimulationClock;

#[derive(Component, Clone, Copy, PartialEq)]
#[require(Button)]
pub(super) enum PanelButton {
    Page(OverlayPage),
    /// Goes on to the next screen of a long page.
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

pub(super) const TOOLBAR: [PanelButton; 12] = [
    PanelButton::Page(OverlayPage::Swarms),
    PanelButton::Page(OverlayPage::Errors),
    PanelButton::Page(OverlayPage::Log),
    PanelButton::Page(OverlayPage::Buffers),
    PanelButton::More,
    PanelButton::Pause,
    PanelButton::Step,
    PanelButton::Cells,
    PanelButton::Shapes,
    PanelButton::Queries,
    PanelButton::Colors,
    PanelButton::Slice,
];

/// Which screen of a long page is shown, and how many there are.
#[derive(Resource, Default)]
pub(super) struct Pagination {
    pub index: usize,
    pub count: usize,
}

fn cycle<T: Copy + PartialEq>(value: &mut T, all: &[T]) {
    *value =
        all[all.iter().position(|known| known == value).map_or(0, |index| (index + 1) % all.len())];
}

pub(super) fn handle_clicks(
    mut overlay: ResMut<DebugOverlay>,
    mut clock: ResMut<SimulationClock>,
    mut pagination: ResMut<Pagination>,
    buttons: Query<(&PanelButton, &Interaction), Changed<Interaction>>,
) {
    use ParticleView::{Age, Density, Neighbours, Own, Speed};
    for (button, _) in
        buttons.iter().filter(|(_, interaction)| **interaction == Interaction::Pressed)
    {
        match *button {
            PanelButton::Page(page) => {
                overlay.swarm.take_if(|_| page == OverlayPage::Swarms);
                (overlay.page, pagination.index) = (page, 0);
            }
            PanelButton::More => {
                pagination.index = (pagination.index + 1) % pagination.count.max(1)
            }
            PanelButton::Pause if clock.is_paused() => clock.resume(),
            PanelButton::Pause => clock.pause(),
            PanelButton::Step => {
                clock.pause();
                clock.step_once();
            }
            PanelButton::Cells => {
                cycle(&mut overlay.cells, &[CellView::Level, CellView::Occupancy, CellView::Hidden])
            }
            PanelButton::Shapes => overlay.shapes ^= true,
            PanelButton::Queries => overlay.queries ^= true,
            PanelButton::Colors => {
                cycle(&mut overlay.particles, &[Own, Speed, Age, Density, Neighbours])
            }
            PanelButton::Slice => {
                cycle(&mut overlay.slice, &[None, Some(Dir3::Z), Some(Dir3::Y), Some(Dir3::X)])
            }
            PanelButton::Line(swarm @ Some(_)) => {
                (overlay.swarm, overlay.page, pagination.index) = (swarm, OverlayPage::Swarm, 0)
            }
            PanelButton::Line(None) => {}
        }
    }
}

/// Updates the text, colour and visibility of each button.
pub(super) fn label(
    sources: PageSources,
    clock: Res<SimulationClock>,
    pagination: Res<Pagination>,
    mut buttons: Query<(&PanelButton, &mut Text, &mut BackgroundColor, &mut Node)>,
) {
    let overlay = &sources.overlay;
    let errors = sources.errors().len();
    for (button, mut text, mut background, mut node) in &mut buttons {
        let (label, is_on) = match *button {
            PanelButton::Page(page @ OverlayPage::Errors) => {
                (format!("{errors} errors"), overlay.page == page)
            }
            PanelButton::Page(page) => (format!("{page:?}"), overlay.page == page),
            PanelButton::More => (format!("{}/{}", pagination.index + 1, pagination.count), false),
            PanelButton::Pause => ("pause".into(), clock.is_paused()),
            PanelButton::Step => ("step".into(), false),
            PanelButton::Cells => {
                (format!("cells:{:?}", overlay.cells), overlay.cells != CellView::Hidden)
            }
            PanelButton::Shapes => ("shapes".into(), overlay.shapes),
            PanelButton::Queries => ("queries".into(), overlay.queries),
            PanelButton::Colors => {
                (format!("colour:{:?}", overlay.particles), overlay.particles != ParticleView::Own)
            }
            PanelButton::Slice => (
                format!(
                    "slice{}",
                    overlay
                        .slice
                        .map_or("", |normal| [":x", ":y", ":z"][normal.abs().max_position()])
                ),
                overlay.slice.is_some(),
            ),
            PanelButton::Line(_) => continue,
        };
        let is_alarm = *button == PanelButton::Page(OverlayPage::Errors) && errors > 0;
        let is_idle = (*button == PanelButton::More && pagination.count <= 1)
            || (*button == PanelButton::Slice && overlay.page != OverlayPage::Swarm);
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
