//! Which features of the motion of particles a swarm needs.

use super::layout::ParticleLayout;
use crate::{
    effect::{Effect, emission::Space, shape::ShapeKind},
    simulation::scene::state::SceneFeatures,
};

/// The features that a swarm's motion uses. On the GPU they choose the shader defs of `advance.wgsl`, and the
/// CPU skips the same work.
#[derive(Clone, Copy)]
pub(crate) struct MotionVariant {
    pub layout: ParticleLayout,
    /// The effect has anything beyond constant gravity and drag.
    pub is_general: bool,
    /// Its particles are swept against colliders or consuming sensors.
    pub collides: bool,
    /// Some of those may be made of triangles.
    pub has_triangles: bool,
    /// The swarm is a flock that steers round colliders.
    pub avoids: bool,
    /// The drag, unless it varies.
    pub steady_drag: Option<f32>,
    /// A force, a field or a behaviour samples an image.
    pub has_textures: bool,
    /// Its particles collide with a camera's depth.
    pub has_depth: bool,
    pub has_behaviour: bool,
    pub has_substeps: bool,
    /// Its behaviour loops over neighbours.
    pub has_interact: bool,
}

impl MotionVariant {
    pub fn new(layout: ParticleLayout, effect: &Effect, scene: SceneFeatures) -> Self {
        let avoids = effect.flocking.is_some_and(|flocking| flocking.avoid > 0.0);
        let collides = effect.collision.is_some() || scene.has_consuming_sensors || avoids;
        let needs = [
            scene.has_fields,
            effect.has_neighbour_forces(),
            effect.has_substeps(),
            effect.report_births.is_some() || effect.report_deaths.is_some(),
            !effect.forces.is_empty(),
            effect.drag.0.constant().is_none(),
            effect.speed_limit.is_some(),
            effect.drives.iter().any(|drive| drive.setting.acts_on_motion()),
            matches!(effect.shape.kind, ShapeKind::Image { .. }),
            layout.has_strands,
            collides,
            effect.behaviour.is_some(),
            effect.look.trail.is_some(),
            effect.hit_particles.is_some(),
            effect.space == Space::Local,
        ];
        Self {
            layout,
            is_general: needs.contains(&true),
            collides,
            has_triangles: collides && scene.has_triangles,
            avoids,
            steady_drag: effect.drag.0.constant().map(|drag| drag.x),
            has_substeps: effect.has_substeps(),
            has_interact: effect.neighbour_radius().is_some(),

            has_textures: scene.has_images
                || effect.forces.iter().any(|force| force.image().is_some())
                || effect.behaviour.as_ref().is_some_and(|own| !own.textures.0.is_empty()),
            has_depth: effect.collides_with_depth(),
            has_behaviour: effect.behaviour.is_some(),
        }
    }
}
