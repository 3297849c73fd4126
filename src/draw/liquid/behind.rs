//! Lets liquids show the transparent things behind them.
//!
//! A liquid shows a copy of what was drawn before it, and hides all that is drawn behind it later. So those things are
//! drawn once more before the copy is made, and only in the pixels that the liquid covers. Particles are tested against
//! its surface in each pixel. Bevy's pipelines cannot be, so a mesh is chosen by where its middle is.

use bevy::{
    core_pipeline::core_3d::{Transparent3d, TransparentSortingInfo3d},
    math::bounding::{Aabb3d, RayCast3d},
    prelude::*,
    render::{
        render_phase::{SortedPhaseItem, TrackedRenderPass, ViewSortedRenderPhases},
        render_resource::*,
        renderer::RenderContext,
        view::ExtractedView,
    },
};

use super::surface::SurfaceEncoder;
use crate::draw::{queue::ViewDraws, scene};

/// Whether a view has anything transparent, and the depth that is needed to draw it behind a liquid.
pub(super) fn has_things_behind(draws: &ViewDraws) -> bool {
    draws.list.depth.is_some() && (draws.has_see_through_meshes || has_particles(draws))
}

fn has_particles(draws: &ViewDraws) -> bool {
    draws.draws.iter().any(|draw| !draw.glass_passes.is_empty())
}

/// Picks the meshes of a view that count as behind its liquids.
pub(in crate::draw) struct MeshesBehind<'a> {
    world: &'a World,
    entity: Entity,
    view: &'a ExtractedView,
    /// A box around the drops of each instance.
    liquids: &'a [Aabb3d],
}

impl<'a> MeshesBehind<'a> {
    /// A mesh does if a liquid's box is between its middle and the eye, or else if it is further away than the box that
    /// is nearest to it.
    fn has(&self, item: &TransparentSortingInfo3d) -> bool {
        let TransparentSortingInfo3d::Sorted { mesh_center, .. } = *item else {
            return false;
        };
        let (middle, eye) = (Vec3A::from(mesh_center), &self.view.world_from_view);
        let back = Dir3A::from(eye.back());
        let (towards, distance) = match self.view.clip_from_view.w_axis.w == 1.0 {
            true => (back, f32::MAX),
            false => Dir3A::new_and_length(eye.translation_vec3a() - middle).unwrap_or((back, 0.0)),
        };
        let ray = RayCast3d::new(middle, towards, distance);
        let ways = self.liquids.iter().map(|liquid| liquid.closest_point(middle) - middle);
        self.liquids.iter().any(|liquid| ray.aabb_intersection_at(liquid).is_some())
            || (ways.min_by(|one, other| one.length_squared().total_cmp(&other.length_squared())))
                .is_some_and(|way| way.dot(*back) > 0.0)
    }

    /// Draws those of one phase. A batch goes by its farthest mesh.
    pub fn draw<'p, I: SortedPhaseItem>(
        &self,
        pass: &mut TrackedRenderPass<'p>,
        place_of: fn(&I) -> &TransparentSortingInfo3d,
    ) -> Option<()>
    where
        'a: 'p,
    {
        let phases = self.world.get_resource::<ViewSortedRenderPhases<I>>()?;
        let phase = phases.get(&self.view.retained_view_entity)?;
        let mut index = 0;
        while let Some((_, item)) = phase.items.get_index(index) {
            if self.has(place_of(item)) {
                phase.render_range(pass, self.world, self.entity, index..=index).ok()?;
            }
            index += item.batch_range().len().max(1);
        }
        Some(())
    }
}

/// If the liquids are late, glass and late solids have been drawn already.
pub(super) fn draw_things_behind(
    encoder: &SurfaceEncoder,
    world: &World,
    (entity, extracted): (Entity, &ExtractedView),
    is_late: bool,
    context: &mut RenderContext,
) {
    let SurfaceEncoder { view, main, targets, pipelines, .. } = *encoder;
    let Some(mask) = &targets.mask else {
        return;
    };
    let depth = |load| RenderPassDepthStencilAttachment {
        view: mask,
        depth_ops: Some(Operations { load, store: StoreOp::Store }),
        stencil_ops: None,
    };
    // Where there is no liquid, the mask keeps a depth that nothing passes.
    let write_mask = |context: &mut RenderContext, index, impassable| {
        let mut pass = main.begin(context, "liquid mask", &[], depth(LoadOp::Clear(impassable)));
        encoder.cover_view(&mut pass, pipelines.mask, false, index);
    };
    if view.draws.has_see_through_meshes {
        write_mask(context, 1, 1.0);
        // Bevy keeps the copy of a view that has no glass any more, whatever its size is now.
        let fits = |copy: &&Texture| {
            let color = main.color.main_texture();
            (copy.size(), copy.format()) == (color.size(), color.format())
        };
        if let Some(copy) = scene::glass_background(world, entity).filter(fits).filter(|_| !is_late)
        {
            main.copy_color(context, copy);
        }
        let color = [Some(main.color.get_color_attachment())];
        let mut pass = main.begin(context, "meshes behind liquids", &color, depth(LoadOp::Load));
        let meshes = MeshesBehind {
            world,
            entity,
            view: extracted,
            liquids: &view.draws.list.liquid_bounds,
        };
        if !is_late {
            scene::draw_glass_behind(&meshes, &mut pass);
        }
        // With order-independent transparency, they would only add their layers a second time.
        if !view.draws.is_layered {
            meshes.draw::<Transparent3d>(&mut pass, |item| &item.sorting_info);
        }
    }
    if has_particles(view.draws) {
        write_mask(context, 0, 0.0);
        let color = [Some(main.color.get_color_attachment())];
        let mut pass = main.begin(context, "particles behind liquids", &color, depth(LoadOp::Load));
        let late_solids = (!is_late).then_some(&view.draws.late_solids);
        for batches in late_solids.into_iter().chain(&view.draws.runs) {
            view.draw(&mut pass, batches, |draw| &draw.glass_passes);
        }
    }
}
