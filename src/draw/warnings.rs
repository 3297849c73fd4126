//! Warns of the settings that drawing cannot honour.

use bevy::{ecs::system::SystemParam, platform::collections::HashSet, prelude::*};

use crate::{
    effect::look::{Fog, Look},
    simulation::{
        fault::{SwarmError, warning},
        swarm::status::SwarmStatus,
    },
};

/// What one camera can draw with, in this app and on this device.
#[derive(Clone, Copy)]
pub(super) struct CameraSupport {
    pub is_2d: bool,
    pub has_lights: bool,
    pub has_compute: bool,
}

/// Warns once of each setting of each swarm.
#[derive(SystemParam)]
pub(super) struct Warnings<'w, 's> {
    commands: Commands<'w, 's>,
    /// The swarm and the setting of each warning so far.
    given: Local<'s, HashSet<(Entity, &'static str)>>,
    swarms: Query<'w, 's, (), With<SwarmStatus>>,
}

impl Warnings<'_, '_> {
    /// Warns of each setting of a look that a camera cannot show.
    pub fn check_look(
        &mut self,
        swarm: Entity,
        look: &Look,
        reads_depth: bool,
        support: CameraSupport,
    ) {
        let CameraSupport { is_2d, has_lights, has_compute } = support;
        let in_2d = is_2d.then_some("a 2D camera draws it; remove the setting, or use a 3D camera");
        let unlit = in_2d.or((!has_lights).then_some(
            "it needs Bevy's `PbrPlugin` and the cargo feature `pbr` of bevy_motes; add them",
        ));
        let no_depth =
            (!has_compute).then_some("WebGL2 cannot read the depth of the scene; use WebGPU");
        let settings = [
            ("`SoftEdges`", look.is_soft(), in_2d.or(no_depth)),
            ("`scene_distance` in a material", reads_depth, in_2d.or(no_depth)),
            ("`Lit`", look.lit.is_some(), unlit),
            ("`ParticleLight`", look.light.is_some(), unlit),
            ("`Fog`", look.fog == Some(Fog(true)), unlit),
        ];
        for (setting, is_set, cause) in settings {
            if is_set && let Some(cause) = cause {
                self.ignore(swarm, setting, cause);
            }
        }
    }

    /// Warns that a setting has no effect, unless the swarm has had that warning.
    pub fn ignore(&mut self, swarm: Entity, setting: &'static str, cause: &'static str) {
        if self.given.insert((swarm, setting)) {
            self.given.retain(|&(swarm, _)| self.swarms.contains(swarm));
            self.commands.queue(warning(swarm, SwarmError::Ignored { setting, cause }));
        }
    }
}
