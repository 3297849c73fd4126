//! The debug overlay: each swarm's counts as text, and its octree's cells in the scene.

mod cells;
mod panel;

use bevy::prelude::*;

/// Switches the debug overlay, which is off by default and then costs nothing.
///
/// Cells are gizmos, which Bevy draws in 3D only with its `bevy_pbr` feature.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// App::new().add_plugins((DefaultPlugins, MotesPlugins)).insert_resource(DebugOverlay::shown());
/// ```
#[derive(Resource, Clone, Debug, Reflect)]
#[reflect(Resource, Default)]
#[non_exhaustive]
pub struct DebugOverlay {
    /// Whether it is on.
    pub visible: bool,
    /// The key that switches it, if any. By default there is none.
    pub toggle_key: Option<KeyCode>,
    /// The most cells drawn for one swarm: the fullest, 128 by default. With 0, none are.
    pub max_cells: u32,
}

impl Default for DebugOverlay {
    fn default() -> Self {
        Self { visible: false, toggle_key: None, max_cells: 128 }
    }
}

impl DebugOverlay {
    /// The overlay, switched on.
    pub fn shown() -> Self {
        Self { visible: true, ..default() }
    }

    /// Lets `key` switch it.
    #[must_use]
    pub fn toggled_by(mut self, key: KeyCode) -> Self {
        self.toggle_key = Some(key);
        self
    }
}

pub(crate) struct DebugPlugin;

impl Plugin for DebugPlugin {
    fn build(&self, app: &mut App) {
        let is_visible = |overlay: Res<DebugOverlay>| overlay.visible;
        let has_work = || is_visible.or_else(resource_changed::<DebugOverlay>);
        app.init_resource::<DebugOverlay>().add_systems(
            Update,
            (
                toggle.run_if(resource_exists::<ButtonInput<KeyCode>>),
                (panel::update, cells::request).run_if(has_work()),
            )
                .chain(),
        );
        if app.is_plugin_added::<bevy::gizmos::GizmoPlugin>() {
            let line = GizmoLineConfig { width: 1.0, ..default() };
            app.insert_gizmo_config(cells::CellGizmos, GizmoConfig { line, ..default() })
                .add_systems(
                    Update,
                    (cells::choose_depth, cells::draw).run_if(is_visible).after(toggle),
                );
        }
    }
}

fn toggle(keys: Res<ButtonInput<KeyCode>>, mut overlay: ResMut<DebugOverlay>) {
    if overlay.toggle_key.is_some_and(|key| keys.just_pressed(key)) {
        overlay.visible ^= true;
    }
}
