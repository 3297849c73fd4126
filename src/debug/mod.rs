//! The debug overlay: a panel of statistics, and outlines and colours in the scene.

pub(crate) mod buffer;
mod cells;
mod colors;
mod felt;
mod field_arrows;
mod history;
mod images;
mod log;
mod pages;
mod panel;
mod pick;
mod probes;
mod queries;
pub(crate) mod settings;
mod shapes;
mod snapshots;
mod toolbar;

use bevy::prelude::*;
use settings::DebugOverlay;

use crate::{gpu::journal::Journal, simulation::schedule::MotesSystems};

/// Adds the debug overlay. F3 switches it on, and until then it reads, times and draws nothing.
///
/// [`DebugOverlay`] says what it shows. Its outlines are gizmos, which Bevy draws in 3D only with its
/// `bevy_pbr` feature.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// App::new().add_plugins((DefaultPlugins, MotesPlugins, DebugOverlayPlugin::default())).run();
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DebugOverlayPlugin;

impl Plugin for DebugOverlayPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<DebugOverlay>();
    }

    fn finish(&self, app: &mut App) {
        if !app.world().contains_resource::<Journal>() {
            error!("`DebugOverlayPlugin` has nothing to show; add `MotesPlugins` too");
            return;
        }
        let is_visible = |overlay: Res<DebugOverlay>| overlay.visible;
        // This also holds in the frame in which the overlay is switched off, so that its systems can clear up.
        let has_work = |overlay: Res<DebugOverlay>, mut was_visible: Local<bool>| {
            std::mem::replace(&mut *was_visible, overlay.visible) || overlay.visible
        };
        app.init_resource::<snapshots::OverlaySnapshots>()
            .init_resource::<field_arrows::FieldImageCache>()
            .init_resource::<history::History>()
            .init_resource::<log::OverlayLog>()
            .init_resource::<queries::Traces>()
            .init_resource::<toolbar::Pagination>()
            .add_observer(log::record_fault)
            .add_systems(
                PreUpdate,
                (
                    toggle.run_if(resource_exists::<ButtonInput<KeyCode>>),
                    (
                        toolbar::handle_clicks,
                        pick::click.run_if(resource_exists::<ButtonInput<MouseButton>>),
                        pick::follow,
                        log::update,
                        log::forget_fixed_faults,
                    )
                        .chain()
                        .run_if(is_visible),
                    (
                        history::record,
                        cells::request,
                        colors::recolor,
                        queries::collect,
                        field_arrows::forget_images,
                        buffer::read,
                        panel::open_or_close,
                        (toolbar::label, panel::fill).run_if(is_visible),
                    )
                        .chain()
                        .run_if(has_work),
                )
                    .chain()
                    .after(MotesSystems::Receive)
                    .after(bevy::input::InputSystems)
                    .after(bevy::ui::UiSystems::Focus),
            )
            .add_systems(PostUpdate, snapshots::request.after(MotesSystems::Step).run_if(has_work));
        if app.is_plugin_added::<bevy::gizmos::GizmoPlugin>() {
            let line = GizmoLineConfig { width: 1.0, ..default() };
            app.insert_gizmo_config(Lines, GizmoConfig { line, ..default() }).add_systems(
                Update,
                (
                    choose_depth,
                    cells::draw,
                    shapes::draw,
                    field_arrows::draw,
                    queries::draw,
                    pick::draw,
                )
                    .run_if(is_visible),
            );
        }
    }
}

fn toggle(keys: Res<ButtonInput<KeyCode>>, mut overlay: ResMut<DebugOverlay>) {
    if overlay.toggle_key.is_some_and(|key| keys.just_pressed(key)) {
        overlay.visible ^= true;
    }
}

/// The gizmo group of all the overlay's outlines.
#[derive(GizmoConfigGroup, Default, Reflect)]
struct Lines;

/// Gizmos write depth, so their lines cut dark slits in the particles behind them. In a scene with no meshes that
/// could then hide them, the lines are pushed to the back.
fn choose_depth(mut store: ResMut<GizmoConfigStore>, meshes: Query<(), With<Mesh3d>>) {
    store.config_mut::<Lines>().0.depth_bias = if meshes.is_empty() { 0.99 } else { -0.001 };
}
