//! Brings words into textures, for shaders that cannot read them from storage buffers.

use bevy::{
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::*,
        renderer::{RenderDevice, RenderQueue},
        texture::GpuImage,
    },
};

use super::{list::DrawList, look::Form, queue::Draws};
use crate::gpu::{
    confirmation::{Confirmation, catch_device_error},
    error::ComputeError,
    journal::Journal,
    memory::{Allocation, ByteRange},
};

/// As in `texels.wgsl`. Every device has textures this wide, and as high.
pub(super) const WIDTH: u32 = 2048;
const TEXEL_BYTES: u64 = 16;

/// Some words. In a texture, each piece begins a row.
pub(super) enum Piece {
    Memory(Vec<UVec4>),
    Buffer(ByteRange),
}

impl Piece {
    fn bytes(&self) -> u64 {
        match self {
            Self::Memory(texels) => size_of_val(&texels[..]) as u64,
            Self::Buffer(range) => range.size,
        }
    }

    /// Those that it takes as whole words.
    pub fn rows(&self) -> u32 {
        self.bytes().div_ceil(TEXEL_BYTES * u64::from(WIDTH)) as u32
    }

    pub fn allocation(&self) -> Option<&Allocation> {
        if let Self::Buffer(range) = self { Some(&range.allocation) } else { None }
    }

    /// Whether Bevy may be given it. A draw from a buffer that a browser has refused would end the app.
    pub fn is_confirmed(&self) -> bool {
        self.allocation().is_none_or(|buffer| buffer.confirmation.is_given())
    }

    /// Its whole rows go in one copy, and the rest in another.
    fn upload(
        &self,
        texture: &wgpu::Texture,
        first_row: u32,
        queue: &RenderQueue,
        encoder: &mut impl FnMut(wgpu::TexelCopyBufferInfo, wgpu::TexelCopyTextureInfo, Extent3d),
    ) {
        let texel = texture.format().block_copy_size(None).unwrap_or(1);
        let texels = (self.bytes() / u64::from(texel)) as u32;
        let whole = texels / WIDTH;
        for (row, width, height) in [(0, WIDTH, whole), (whole, texels % WIDTH, 1)] {
            if width == 0 || height == 0 {
                continue;
            }
            let origin = Origin3d { y: first_row + row, ..Origin3d::ZERO };
            let target = wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() };
            let size = Extent3d { width, height, depth_or_array_layers: 1 };
            let offset = u64::from(row * WIDTH) * u64::from(texel);
            let layout = |offset| TexelCopyBufferLayout {
                offset,
                bytes_per_row: Some(WIDTH * texel),
                rows_per_image: None,
            };
            match self {
                Self::Memory(texels) => queue.write_texture(
                    target,
                    &bytemuck::cast_slice(texels)[offset as usize..],
                    layout(0),
                    size,
                ),
                Self::Buffer(range) => {
                    let source = wgpu::TexelCopyBufferInfo {
                        buffer: &range.allocation.buffer,
                        layout: layout(range.offset + offset),
                    };
                    encoder(source, target, size);
                }
            }
        }
    }
}

/// A swarm, and the view if the texture holds its depth order.
pub(super) type SheetKey = (Entity, Option<Entity>);

/// The textures of the swarms that are drawn from texels.
#[derive(Resource, Default)]
pub(super) struct Sheets(pub HashMap<SheetKey, Sheet>);

pub(super) struct Sheet {
    texture: Texture,
    pub view: TextureView,
    /// Nothing is drawn from it unless this is given.
    pub confirmation: Confirmation,
}

impl Sheet {
    fn new(device: &RenderDevice, journal: &Journal, rows: u32) -> Result<Self, ComputeError> {
        let height = rows.next_power_of_two().min(device.limits().max_texture_dimension_2d);
        let bytes = TEXEL_BYTES * u64::from(WIDTH * height);
        let refused = move |error: &wgpu::Error| {
            ComputeError::allocation("the texture that a swarm is drawn from".into(), bytes, error)
        };
        let ((view, texture), confirmation) =
            catch_device_error(device.wgpu_device(), journal, refused, || {
                let texture = device.create_texture(&TextureDescriptor {
                    label: Some("particle texels"),
                    size: Extent3d { width: WIDTH, height, depth_or_array_layers: 1 },
                    mip_level_count: 1,
                    sample_count: 1,
                    dimension: TextureDimension::D2,
                    format: TextureFormat::Rgba32Uint,
                    usage: TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST,
                    view_formats: &[],
                });
                (texture.create_view(&default()), texture)
            })?;
        Ok(Self { texture, view, confirmation })
    }
}

fn contents(draws: &Draws) -> HashMap<SheetKey, &[Piece]> {
    let sights = draws.0.iter().filter(|(_, draw)| draw.sight.swarm.form == Form::Texels);
    let pieces = sights.flat_map(|(&(view, swarm), draw)| {
        let order = draw
            .sight
            .order
            .as_deref()
            .map(|order| ((swarm, Some(view)), std::slice::from_ref(order)));
        order.into_iter().chain([((swarm, None), &draw.sight.swarm.pieces[..])])
    });
    pieces.collect()
}

pub(super) fn make_sheets(
    draws: Res<Draws>,
    (device, journal): (Res<RenderDevice>, Res<Journal>),
    mut sheets: ResMut<Sheets>,
) {
    let mut old = std::mem::take(&mut sheets.0);
    for (key, pieces) in contents(&draws) {
        let rows: u32 = pieces.iter().map(Piece::rows).sum();
        let fits = |sheet: &Sheet| {
            sheet.texture.height() >= rows && sheet.confirmation.refusal().is_none()
        };
        match old.remove(&key).filter(fits).map_or_else(|| Sheet::new(&device, &journal, rows), Ok)
        {
            Ok(sheet) => _ = sheets.0.insert(key, sheet),
            Err(error) => journal.report(error),
        }
    }
}

/// It runs after the frame's steps, and before the cameras.
pub(super) fn fill_textures(
    (draws, sheets, list): (Res<Draws>, Res<Sheets>, Res<DrawList>),
    (device, queue, images): (Res<RenderDevice>, Res<RenderQueue>, Res<RenderAssets<GpuImage>>),
) {
    let mut encoder = None;
    let mut copy = |source: wgpu::TexelCopyBufferInfo, target: wgpu::TexelCopyTextureInfo, size| {
        encoder
            .get_or_insert_with(|| device.create_command_encoder(&default()))
            .copy_buffer_to_texture(source, target, size);
    };
    for (key, pieces) in contents(&draws) {
        let Some(sheet) = sheets.0.get(&key).filter(|sheet| sheet.confirmation.is_given()) else {
            continue;
        };
        let mut row = 0;
        for piece in pieces {
            piece.upload(&sheet.texture, row, &queue, &mut copy);
            row += piece.rows();
        }
    }
    for state in list.states.iter().filter(|state| state.piece.is_confirmed()) {
        if let Some(image) = images.get(state.image).filter(|image| state.fits(&image.texture)) {
            state.piece.upload(&image.texture, 0, &queue, &mut copy);
        }
    }
    if let Some(encoder) = encoder {
        queue.submit([encoder.finish()]);
    }
}
