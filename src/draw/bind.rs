//! The uniforms and bind groups of the frame's draws.

use bevy::{
    core_pipeline::tonemapping::{Tonemapping, TonemappingLuts, get_lut_bindings},
    ecs::entity::EntityHashMap,
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::*,
        renderer::{RenderDevice, RenderQueue},
        texture::{FallbackImage, GpuImage},
        view::ViewUniforms,
    },
};

use super::{
    look::{Form, Look},
    pipeline::{BATCH, BUFFER_BINDINGS, Layouts, TEXEL_BINDINGS},
    queue::Draws,
    texels::{Piece, Sheets},
};
use crate::simulation::loaded::is_drawable;

/// A bind group keeps its buffers alive, but each side of a swarm rests between its steps.
const IDLE_FRAMES: u32 = 16;

#[derive(PartialEq, Eq, Hash)]
struct Contents {
    looks: BufferId,
    buffers: Vec<u64>,
    sheets: Vec<TextureViewId>,
    textures: [TextureViewId; 2],
    sampler: SamplerId,
}

#[derive(Resource)]
pub(super) struct Bindings {
    /// Two triangles for each quad of a batch.
    pub indices: Buffer,
    pub empty: BindGroup,
    pub views: EntityHashMap<BindGroup>,
    looks: DynamicUniformBuffer<Look>,
    /// Each with the frames since it was used.
    swarms: HashMap<Contents, (BindGroup, u32)>,
}

impl FromWorld for Bindings {
    fn from_world(world: &mut World) -> Self {
        let device = world.resource::<RenderDevice>();
        let indices: Vec<_> = (0..BATCH as u16)
            .flat_map(|quad| [0, 2, 1, 1, 2, 3].map(|corner| 4 * quad + corner))
            .collect();
        let empty = world
            .resource::<PipelineCache>()
            .get_bind_group_layout(&world.resource::<Layouts>().empty);
        Self {
            indices: device.create_buffer_with_data(&BufferInitDescriptor {
                label: Some("particle quads"),
                contents: bytemuck::cast_slice(&indices),
                usage: BufferUsages::INDEX,
            }),
            empty: device.create_bind_group("nothing", &empty, &[]),
            views: default(),
            looks: default(),
            swarms: default(),
        }
    }
}

pub(super) fn prepare(
    (mut draws, bindings): (ResMut<Draws>, ResMut<Bindings>),
    (layouts, cache, device, queue): (
        Res<Layouts>,
        Res<PipelineCache>,
        Res<RenderDevice>,
        Res<RenderQueue>,
    ),
    (images, fallback, luts): (
        Res<RenderAssets<GpuImage>>,
        Res<FallbackImage>,
        Res<TonemappingLuts>,
    ),
    (view_uniforms, sheets): (Res<ViewUniforms>, Res<Sheets>),
    tonemappings: Query<&Tonemapping>,
) {
    let Bindings { views, looks, swarms, .. } = bindings.into_inner();
    swarms.retain(|_, (_, idle)| {
        *idle += 1;
        *idle < IDLE_FRAMES
    });
    views.clear();
    let Some(view_uniform) = view_uniforms.uniforms.binding().filter(|_| !draws.0.is_empty())
    else {
        return;
    };
    looks.clear();
    draws.0.values_mut().for_each(|draw| draw.offset = looks.push(&draw.sight.swarm.look));
    looks.write_buffer(&device, &queue);
    let (Some(look), Some(looks)) = (looks.binding(), looks.buffer()) else {
        return;
    };

    for (&(view, swarm), draw) in &mut draws.0 {
        views.entry(view).or_insert_with(|| {
            let (lut, sampler) = get_lut_bindings(
                &images,
                &luts,
                tonemappings.get(view).unwrap_or(&Tonemapping::None),
                &fallback,
            );
            let entries = BindGroupEntries::sequential((view_uniform.clone(), lut, sampler));
            device.create_bind_group(
                "particle view",
                &cache.get_bind_group_layout(&layouts.view),
                &entries,
            )
        });
        // Without a depth order, anything else takes its binding.
        let (form, pieces) = (draw.sight.swarm.form, &draw.sight.swarm.pieces);
        let pieces = pieces.iter().chain(draw.sight.order.as_deref().or(pieces.first()));
        let buffers: Vec<_> =
            pieces.filter(|_| form != Form::Texels).filter_map(Piece::allocation).collect();
        let keys = [(swarm, None), (swarm, draw.sight.order.is_some().then_some(view))];
        let sheets: Vec<_> = keys.iter().filter_map(|key| sheets.0.get(key)).collect();
        let confirmed = sheets.iter().filter(|sheet| sheet.confirmation.is_given());
        if form == Form::Texels && confirmed.count() < keys.len() {
            continue;
        }
        let depth = draw.depth.and_then(|depth| images.get(depth)).unwrap_or(&fallback.d2);
        draw.splats =
            draw.sight.canvas.as_ref().filter(|_| draw.splatting.is_some()).map(|[sums, large]| {
                let entries = BindGroupEntries::sequential((
                    sums.buffer.as_entire_binding(),
                    large.buffer.as_entire_binding(),
                ));
                device.create_bind_group(
                    "splats",
                    &cache.get_bind_group_layout(&layouts.splats),
                    &entries,
                )
            });
        for pass in &mut draw.passes {
            let picture =
                pass.pass.texture.map_or(Some(&fallback.d2), |texture| images.get(texture));
            // The game may have changed the image since the effect was checked.
            let Some(picture) = picture.filter(|picture| is_drawable(&picture.texture_descriptor))
            else {
                continue;
            };
            let contents = Contents {
                looks: looks.id(),
                buffers: buffers.iter().map(|allocation| allocation.id).collect(),
                sheets: sheets.iter().map(|sheet| sheet.view.id()).collect(),
                textures: [picture.texture_view.id(), depth.texture_view.id()],
                sampler: picture.sampler.id(),
            };
            let (group, idle) = swarms.entry(contents).or_insert_with(|| {
                let common = BindGroupEntries::with_indices((
                    (0, look.clone()),
                    (7, &picture.texture_view),
                    (8, &picture.sampler),
                    (9, &depth.texture_view),
                ));
                let buffers = buffers
                    .iter()
                    .map(|allocation| allocation.buffer.as_entire_binding())
                    .zip(BUFFER_BINDINGS);
                let sheets =
                    sheets.iter().map(|sheet| sheet.view.into_binding()).zip(TEXEL_BINDINGS);
                let words = buffers
                    .chain(sheets)
                    .map(|(resource, binding)| BindGroupEntry { binding, resource });
                let entries: Vec<_> = words.chain(common.iter().cloned()).collect();
                (
                    device.create_bind_group(
                        "swarm",
                        &cache.get_bind_group_layout(layouts.swarm(form)),
                        &entries,
                    ),
                    0,
                )
            });
            (pass.group, *idle) = (Some(group.clone()), 0);
        }
    }
}
