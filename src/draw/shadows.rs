//! Draws solid particles into the shadow maps of Bevy's lights.
//!
//! Each light that has shadows gets a list as a camera does, with the swarms that are within its range.

use bevy::{
    camera::visibility::RenderLayers,
    core_pipeline::core_3d::CORE_3D_DEPTH_FORMAT,
    math::bounding::{BoundingSphere, IntersectsVolume},
    prelude::*,
    render::view::ExtractedView,
};

use super::{
    batch::may_show,
    list::{DrawList, ListedPiece},
    pass::Pass,
    pipeline::{Stage, ViewKey},
    queue::{Batcher, Draw, Draws, ViewDraws},
    scene::{Lights, ShadowPhase, ShadowViewMarker},
    specialize::PipelineSpecializer,
};
use crate::simulation::swarm::view::DrawnInstance;

const SHADOW_VIEW: ViewKey = ViewKey {
    format: CORE_3D_DEPTH_FORMAT,
    samples: 1,
    tonemapping: None,
    dithers: false,
    compositing: None,
};

/// A light that has shadows, in the main world.
pub(super) struct ShadowLight {
    pub entity: Entity,
    pub layers: RenderLayers,
    /// It is `None` for a directional light.
    pub reach: Option<BoundingSphere>,
}

impl ShadowLight {
    pub fn reaches(&self, instance: &DrawnInstance) -> bool {
        !instance.is_certain || self.reach.is_none_or(|reach| reach.intersects(&instance.bounds))
    }
}

/// Gives each view of a shadow map the pieces of its light's list that may fall into it.
pub(super) fn queue_shadows(
    list: Res<DrawList>,
    lights: Lights,
    mut draws: ResMut<Draws>,
    mut specializer: PipelineSpecializer,
    mut phase: ShadowPhase,
    views: Query<(Entity, &ExtractedView), With<ShadowViewMarker>>,
) {
    for (entity, view) in &views {
        let retained = &view.retained_view_entity;
        let Some(list) = list.lights.get(&retained.main_entity.id()) else {
            phase.set(retained, false);
            continue;
        };
        let mut prepare = |passes: &[Pass]| {
            let prepare = |pass: &Pass| {
                specializer.prepare(pass.clone(), Stage::Shadow, SHADOW_VIEW, false, None, &lights)
            };
            Draw { prepasses: passes.iter().filter_map(prepare).collect(), ..default() }
        };
        list.unseen.iter().for_each(|passes| _ = prepare(passes));
        let own = list.groups.iter().map(|group| prepare(&group.passes)).collect();
        let mut batcher = Batcher::new(list, view, &mut draws.table);
        let shows = |piece: &&ListedPiece| {
            piece.bounds.is_none_or(|bounds| may_show(bounds, &batcher.clip_from_world))
        };
        let pieces: Vec<_> = list.pieces.iter().filter(shows).cloned().collect();
        phase.set(retained, !pieces.is_empty());
        if !pieces.is_empty() {
            let solids = batcher.take(&mut &pieces[..], pieces.len());
            draws
                .views
                .insert(entity, ViewDraws { list: list.clone(), draws: own, solids, ..default() });
        }
    }
}
