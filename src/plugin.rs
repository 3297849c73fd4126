//! The one line of set-up.

use bevy::{app::PluginGroupBuilder, prelude::*};

use crate::{draw::DrawPlugin, gpu::plugin::GpuPlugin, readback::ReadbackPlugin};

/// All of this crate. Add it after `DefaultPlugins` or, for a server, `MinimalPlugins`.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// App::new().add_plugins((DefaultPlugins, MotesPlugins)).run();
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct MotesPlugins;

impl PluginGroup for MotesPlugins {
    fn build(self) -> PluginGroupBuilder {
        PluginGroupBuilder::start::<Self>().add(AllLayers)
    }
}

struct AllLayers;

impl Plugin for AllLayers {
    fn build(&self, app: &mut App) {
        app.add_plugins((
            GpuPlugin,
            ReadbackPlugin,
            crate::simulation::plugin,
            crate::physics::plugin,
            DrawPlugin,
        ));
    }
}
