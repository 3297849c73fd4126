//! The debug overlay: a panel of figures, and outlines and colours in the scene.

pub(crate) mod buffer;
mod cells;
mod colors;
mod history;
mod notes;
mod pages;
mod panel;
mod pick;
mod pictures;
mod queries;
mod samples;
pub(crate) mod settings;
mod shapes;
mod toolbar;

use bevy::prelude::*;

use crate::{gpu::journal::Journal, simulation::MotesSystems};
use settings::DebugOverlay;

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
        // It also runs once as it is switched off, to clear up.
        let has_work = |overlay: Res<DebugOverlay>, mut was_visible: Local<bool>| {
            std::mem::replace(&mut *was_visible, overlay.visible) || overlay.visible
        };
        app.init_resource::<samples::Samples>()
            .init_resource::<history::History>()
            .init_resource::<notes::Notes>()
            .init_resource::<queries::Traces>()
            .init_resource::<toolbar::Leaf>()
            .add_observer(notes::note_fault)
            .add_systems(
                PreUpdate,
                (
                    toggle.run_if(resource_exists::<ButtonInput<KeyCode>>),
                    (
                        toolbar::obey,
                        pick::click.run_if(resource_exists::<ButtonInput<MouseButton>>),
                        pick::follow,
                        notes::keep_up,
                        notes::forget_mended,
                    )
                        .chain()
                        .run_if(is_visible),
                    (
                        history::keep,
                        cells::request,
                        colors::recolor,
                        queries::listen,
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
            .add_systems(PostUpdate, samples::request.after(MotesSystems::Step).run_if(has_work));
        if app.is_plugin_added::<bevy::gizmos::GizmoPlugin>() {
            let line = GizmoLineConfig { width: 1.0, ..default() };
            app.insert_gizmo_config(Lines, GizmoConfig { line, ..default() }).add_systems(
                Update,
                (choose_depth, cells::draw, shapes::draw, queries::draw, pick::draw)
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

#[derive(GizmoConfigGroup, Default, Reflect)]
struct Lines;

/// Gizmos write depth, so their lines cut dark slits in particles behind them. Where no mesh would
/// hide the lines for it, they go to the back.
fn choose_depth(mut store: ResMut<GizmoConfigStore>, meshes: Query<(), With<Mesh3d>>) {
    store.config_mut::<Lines>().0.depth_bias = if meshes.is_empty() { 0.99 } else { -0.001 };
}
