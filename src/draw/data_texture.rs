//! Copies swarms' buffers into data textures, for vertex stages that cannot read storage buffers.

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

use super::{
    list::{DrawGroup, DrawList},
    look::StorageForm,
    queue::Draws,
};
use crate::gpu::{
    confirmation::{Confirmation, catch_device_error},
    error::ComputeError,
    journal::Journal,
    memory::{Allocation, ByteRange},
};

/// The width of a data texture in texels, as in `simulation/data/texels.wgsl`. Every device has textures this wide,
/// and as high.
pub(super) const WIDTH: u32 = 2048;
const TEXEL_BYTES: u64 = 16;

/// Data that drawing reads, in the CPU's memory or in a buffer. In a data texture, each source begins a new row.
pub(super) enum BufferSource {
    Memory(Vec<UVec4>),
    Buffer(ByteRange),
}

impl BufferSource {
    fn bytes(&self) -> u64 {
        match self {
            Self::Memory(texels) => size_of_val(&texels[..]) as u64,
            Self::Buffer(range) => range.size,
        }
    }

    /// The rows that it takes in a data texture.
    pub fn rows(&self) -> u32 {
        self.bytes().div_ceil(TEXEL_BYTES * u64::from(WIDTH)) as u32
    }

    pub fn allocation(&self) -> Option<&Allocation> {
        if let Self::Buffer(range) = self { Some(&range.allocation) } else { None }
    }

    /// Whether it is safe to hand to Bevy. A draw from a buffer that a browser has refused would end the app.
    pub fn is_confirmed(&self) -> bool {
        self.allocation().is_none_or(|buffer| buffer.confirmation.is_given())
    }

    /// Writes the data into a texture from `first_row` on: the whole rows in one copy, and the remainder in
    /// another. `copy` encodes a copy from a buffer.
    fn upload(
        &self,
        texture: &wgpu::Texture,
        first_row: u32,
        queue: &RenderQueue,
        copy: &mut impl FnMut(wgpu::TexelCopyBufferInfo, wgpu::TexelCopyTextureInfo, Extent3d),
    ) {
        let texel_bytes = texture.format().block_copy_size(None).unwrap_or(1);
        let texels = (self.bytes() / u64::from(texel_bytes)) as u32;
        let whole_rows = texels / WIDTH;
        for (row, width, height) in [(0, WIDTH, whole_rows), (whole_rows, texels % WIDTH, 1)] {
            if width == 0 || height == 0 {
                continue;
            }
            let origin = Origin3d { y: first_row + row, ..Origin3d::ZERO };
            let target = wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() };
            let size = Extent3d { width, height, depth_or_array_layers: 1 };
            let offset = u64::from(row * WIDTH) * u64::from(texel_bytes);
            let layout = |offset| TexelCopyBufferLayout {
                offset,
                bytes_per_row: Some(WIDTH * texel_bytes),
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
                    copy(source, target, size);
                }
            }
        }
    }
}

/// What a data texture holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum DataTextureKey {
    /// The buffers of this swarm, for all views.
    Swarm(Entity),
    /// The draw order of one swarm in one view.
    Order { view: Entity, swarm: Entity },
}

/// The data textures of this frame's draws.
#[derive(Resource, Default)]
pub(super) struct DataTextures(pub HashMap<DataTextureKey, DataTexture>);

pub(super) struct DataTexture {
    texture: Texture,
    pub view: TextureView,
    /// Nothing is drawn from the texture until the device has confirmed that it was made.
    pub confirmation: Confirmation,
}

impl DataTexture {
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

/// The sources of each data texture that this frame's draws need.
fn contents(draws: &Draws) -> HashMap<DataTextureKey, &[BufferSource]> {
    let mut contents = HashMap::new();
    for (&view, draws) in &draws.views {
        for DrawGroup { swarm, order, sources, .. } in
            draws.list.groups.iter().filter(|group| group.form == StorageForm::Texels)
        {
            contents.extend(order.as_deref().map(|order| {
                (DataTextureKey::Order { view, swarm: *swarm }, std::slice::from_ref(order))
            }));
            contents.insert(DataTextureKey::Swarm(*swarm), &sources[..]);
        }
    }
    contents
}

/// Makes the textures that this frame needs, reuses those that are large enough, and frees the rest.
pub(super) fn make_data_textures(
    draws: Res<Draws>,
    device: Res<RenderDevice>,
    journal: Res<Journal>,
    mut data_textures: ResMut<DataTextures>,
) {
    let mut old = std::mem::take(&mut data_textures.0);
    for (key, sources) in contents(&draws) {
        let rows: u32 = sources.iter().map(BufferSource::rows).sum();
        let fits = |old: &DataTexture| {
            old.texture.height() >= rows && old.confirmation.refusal().is_none()
        };
        match old
            .remove(&key)
            .filter(fits)
            .map_or_else(|| DataTexture::new(&device, &journal, rows), Ok)
        {
            Ok(data_texture) => _ = data_textures.0.insert(key, data_texture),
            Err(error) => journal.report(error),
        }
    }
}

/// Uploads the data textures and state images. It runs after the frame's steps, and before the cameras.
pub(super) fn fill_textures(
    draws: Res<Draws>,
    data_textures: Res<DataTextures>,
    list: Res<DrawList>,
    device: Res<RenderDevice>,
    queue: Res<RenderQueue>,
    images: Res<RenderAssets<GpuImage>>,
) {
    let mut encoder = None;
    let mut copy = |source: wgpu::TexelCopyBufferInfo, target: wgpu::TexelCopyTextureInfo, size| {
        encoder
            .get_or_insert_with(|| device.create_command_encoder(&default()))
            .copy_buffer_to_texture(source, target, size);
    };
    for (key, sources) in contents(&draws) {
        let Some(data_texture) =
            data_textures.0.get(&key).filter(|data_texture| data_texture.confirmation.is_given())
        else {
            continue;
        };
        let mut row = 0;
        for source in sources {
            source.upload(&data_texture.texture, row, &queue, &mut copy);
            row += source.rows();
        }
    }
    for state in list.state_uploads.iter().filter(|state| state.source.is_confirmed()) {
        if let Some(image) = images.get(state.image).filter(|image| state.fits(&image.texture)) {
            state.source.upload(&image.texture, 0, &queue, &mut copy);
        }
    }
    if let Some(encoder) = encoder {
        queue.submit([encoder.finish()]);
    }
}
