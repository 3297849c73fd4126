//! Keeps a swarm's particles in an image, for users' materials.

use std::sync::Arc;

use bevy::{
    ecs::entity::EntityHashMap, math::bounding::BoundingVolume, platform::collections::HashMap,
    prelude::*,
};
use half::f16;
use wgpu::{Extent3d, TextureDimension, TextureFormat, TextureUsages};

use super::{
    data_texture::{BufferSource, WIDTH},
    list::DrawList,
    warnings::Warnings,
};
use crate::{
    gpu::{
        buffer::GpuBuffer,
        error::ComputeError,
        kernel::{
            build::Build,
            compose::{EmbeddedShader, GROUP_SIZE, embedded_shader},
        },
        memory::ByteRange,
    },
    simulation::{
        backend::{
            cpu::CpuParticles,
            gpu::{GpuParticles, kernels::WRITE_STATE},
            particles::Particles,
        },
        swarm::view::SwarmView,
    },
};

pub(crate) static MODULE: EmbeddedShader = embedded_shader!("state_image.wgsl");

/// The texels before the first particle's.
const HEADER_TEXELS: u32 = 6;
/// The two texels of a slot with no particle, which has a negative age.
const EMPTY_SLOT: [Vec4; 2] = [Vec4::NEG_W, Vec4::ZERO];

/// Put it on a [`Swarm`](crate::Swarm) to have its particles in an `Rgba16Float` image in every frame.
///
/// Any material can bind the image, on any device and for either backend. Its shader reads it with
/// `bevy_motes::state_image`, as `docs/platforms.md` shows. Positions are relative to the swarm's
/// bounds, and right to 1/4000 of those. A particle's slot changes from step to step.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::{StateImage, prelude::*};
/// fn spawn(mut commands: Commands, mut images: ResMut<Assets<Image>>, assets: Res<AssetServer>) {
///     let state = StateImage::new(&mut images, 10_000);
///     let for_the_material = state.image().clone();
///     commands.spawn((Swarm::new(assets.load("fireflies.motes.ron")), state));
/// }
/// ```
#[derive(Component, Clone, Debug, Reflect)]
#[reflect(Component)]
pub struct StateImage {
    image: Handle<Image>,
    slots: u32,
}

impl StateImage {
    /// The most particles that one image holds.
    pub const MAX_SLOTS: u32 = (WIDTH * WIDTH - HEADER_TEXELS) / 2;

    /// Makes the image, with room for a swarm of this capacity, up to [`MAX_SLOTS`](Self::MAX_SLOTS).
    /// A larger swarm warns, and shows its first slots.
    pub fn new(images: &mut Assets<Image>, capacity: u32) -> Self {
        let slots = capacity.min(Self::MAX_SLOTS);
        let size = Extent3d { width: WIDTH, height: rows_for(slots), depth_or_array_layers: 1 };
        let empty = pack_halves(EMPTY_SLOT).xy();
        let image = Image::new_fill(
            size,
            TextureDimension::D2,
            bytemuck::bytes_of(&empty),
            TextureFormat::Rgba16Float,
            default(),
        );
        Self { image: images.add(image), slots }
    }

    /// The image.
    pub fn image(&self) -> &Handle<Image> {
        &self.image
    }
}

fn rows_for(slots: u32) -> u32 {
    (HEADER_TEXELS + 2 * slots).div_ceil(WIDTH)
}

/// Packs two texels as half-precision floats.
fn pack_halves(texels: [Vec4; 2]) -> UVec4 {
    let values: [f32; 8] = bytemuck::cast(texels);
    bytemuck::cast(values.map(|value| f16::from_f32(value.clamp(-65504.0, 65504.0)).to_bits()))
}

/// What one image is to hold after this frame.
pub(super) struct StateUpload {
    pub image: AssetId<Image>,
    pub source: BufferSource,
    rows: u32,
}

impl StateUpload {
    /// Whether the texture still has the right format, size and usage. The game may have changed the image.
    pub fn fits(&self, texture: &wgpu::Texture) -> bool {
        (texture.format(), texture.width()) == (TextureFormat::Rgba16Float, WIDTH)
            && texture.height() >= self.rows
            && texture.usage().contains(TextureUsages::COPY_DST)
    }
}

/// Packs the texels as `simulation/backend/gpu/state.wgsl` does. With no particles, all slots are empty.
fn from_cpu(particles: Option<&CpuParticles>, slots: u32) -> BufferSource {
    let bounds =
        particles.map(CpuParticles::bounds).filter(|bounds| bounds.min.cmple(bounds.max).all());
    let (middle, half): (Vec3, Vec3) =
        bounds.map_or_else(default, |bounds| (bounds.center().into(), bounds.half_size().into()));
    let header = [[middle.x, middle.y], [middle.z, half.x], [half.y, half.z]]
        .map(|pair| pair.map(|value| Vec4::from_array(value.to_le_bytes().map(f32::from))));
    let texels =
        particles.into_iter().flat_map(CpuParticles::states).map(|(position, velocity, age)| {
            let place = (position - middle) / half.max(Vec3::splat(1e-30));
            if age >= 0.0 { [place.extend(age), velocity.extend(0.0)] } else { EMPTY_SLOT }
        });
    let texels = texels.chain(std::iter::repeat(EMPTY_SLOT)).take(slots as usize);
    BufferSource::Memory(header.into_iter().chain(texels).map(pack_halves).collect())
}

/// The kernel that fills the image of these particles, once it has compiled.
pub(super) fn state_build(particles: &GpuParticles) -> Result<Option<Arc<Build>>, ComputeError> {
    let build = particles.build(WRITE_STATE);
    Ok(Build::are_ready([build.clone()])?.then_some(build))
}

/// Packs the texels into a buffer, which is `old` if that fits. Gives `None` while the kernel compiles.
fn from_gpu(
    particles: &GpuParticles,
    slots: u32,
    old: Option<GpuBuffer<UVec2>>,
) -> Result<Option<GpuBuffer<UVec2>>, ComputeError> {
    let Some(build) = state_build(particles)? else {
        return Ok(None);
    };
    let len = (HEADER_TEXELS + 2 * slots) as usize;
    let texels = old
        .filter(|old| old.len() == len)
        .map_or_else(|| particles.compute.labelled("particle state", len), Ok)?;
    particles
        .job(build, slots.max(HEADER_TEXELS).div_ceil(GROUP_SIZE))
        .run_now(|dispatch| dispatch.uniform("room", slots).bind("texels", &texels))?;
    Ok(Some(texels))
}

pub(super) fn list_state_uploads(
    mut list: ResMut<DrawList>,
    mut warnings: Warnings,
    mut buffers: Local<EntityHashMap<GpuBuffer<UVec2>>>,
    mut image_slots: Local<HashMap<AssetId<Image>, u32>>,
    swarms: Query<(Entity, &StateImage, SwarmView)>,
) {
    let mut old = std::mem::take(&mut *buffers);
    let this_frame = swarms
        .iter()
        .map(|(_, state, _)| (state.image.id(), state.slots.min(StateImage::MAX_SLOTS)));
    let last_frame = std::mem::replace(&mut *image_slots, this_frame.collect());
    // A material may outlive the swarm, so an image that has lost its swarm is emptied.
    let emptied = |(image, slots)| {
        Arc::new(StateUpload { image, source: from_cpu(None, slots), rows: rows_for(slots) })
    };
    list.state_uploads = last_frame
        .into_iter()
        .filter(|(image, _)| !image_slots.contains_key(image))
        .map(emptied)
        .collect();
    for (entity, &StateImage { ref image, slots }, swarm) in &swarms {
        let particles = swarm.state().map(|state| &state.particles);
        let slots = slots.min(StateImage::MAX_SLOTS);
        if particles
            .is_some_and(|particles| particles.layout().capacity.max(particles.slots()) > slots)
        {
            warnings.ignore(
                entity,
                "the capacity past that of its `StateImage`",
                "the image has no room; make it with the effect's capacity",
            );
        }
        let source = match particles {
            None => from_cpu(None, slots),
            Some(Particles::Cpu(particles)) => from_cpu(Some(particles), slots),
            Some(Particles::Gpu(particles)) => {
                let old = old.remove(&entity).filter(|old| {
                    particles.compute.allocator().fault_of(&old.allocation()).is_none()
                });
                let Ok(Some(texels)) = from_gpu(particles, slots, old)
                    .map_err(|error| particles.compute.report(error))
                else {
                    continue;
                };
                let source = BufferSource::Buffer(ByteRange::whole(&texels.allocation()));
                buffers.insert(entity, texels);
                source
            }
        };
        list.state_uploads.push(Arc::new(StateUpload {
            image: image.id(),
            source,
            rows: rows_for(slots),
        }));
    }
}
