//! Keeps a swarm's particles in an image, for users' materials.

use std::sync::Arc;

use bevy::{
    ecs::entity::EntityHashMap, math::bounding::BoundingVolume, platform::collections::HashMap,
    prelude::*,
};
use half::f16;
use wgpu::{Extent3d, TextureDimension, TextureFormat, TextureUsages};

use super::{
    list::{DrawList, Warnings},
    texels::{Piece, WIDTH},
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
        cpu::CpuPool,
        pool::{Pool, kernels::WRITE_STATE},
        runtime::Runtime,
        store::Store,
    },
};

pub(crate) static MODULE: EmbeddedShader = embedded_shader!("state_image.wgsl");

/// The texels before the first particle's.
const HEAD: u32 = 6;
const NOBODY: [Vec4; 2] = [Vec4::NEG_W, Vec4::ZERO];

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
    pub const MAX_SLOTS: u32 = (WIDTH * WIDTH - HEAD) / 2;

    /// Makes the image, with room for a swarm of this capacity, up to [`MAX_SLOTS`](Self::MAX_SLOTS).
    /// A larger swarm warns, and shows its first slots.
    pub fn new(images: &mut Assets<Image>, capacity: u32) -> Self {
        let slots = capacity.min(Self::MAX_SLOTS);
        let size = Extent3d { width: WIDTH, height: rows_for(slots), depth_or_array_layers: 1 };
        let nobody = halves(NOBODY).xy();
        let image = Image::new_fill(
            size,
            TextureDimension::D2,
            bytemuck::bytes_of(&nobody),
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
    (HEAD + 2 * slots).div_ceil(WIDTH)
}

/// Two texels.
fn halves(texels: [Vec4; 2]) -> UVec4 {
    let values: [f32; 8] = bytemuck::cast(texels);
    bytemuck::cast(values.map(|value| f16::from_f32(value.clamp(-65504.0, 65504.0)).to_bits()))
}

/// What one image is to hold after this frame.
pub(super) struct State {
    pub image: AssetId<Image>,
    pub piece: Piece,
    rows: u32,
}

impl State {
    /// The game may have changed the image.
    pub fn fits(&self, texture: &wgpu::Texture) -> bool {
        (texture.format(), texture.width()) == (TextureFormat::Rgba16Float, WIDTH)
            && texture.height() >= self.rows
            && texture.usage().contains(TextureUsages::COPY_DST)
    }
}

/// As `state.wgsl` does it.
fn from_cpu(pool: Option<&CpuPool>, slots: u32) -> Piece {
    let bounds = pool.map(CpuPool::bounds).filter(|bounds| bounds.min.cmple(bounds.max).all());
    let (middle, half): (Vec3, Vec3) =
        bounds.map_or_else(default, |bounds| (bounds.center().into(), bounds.half_size().into()));
    let head = [[middle.x, middle.y], [middle.z, half.x], [half.y, half.z]]
        .map(|pair| pair.map(|value| Vec4::from_array(value.to_le_bytes().map(f32::from))));
    let particles = pool.into_iter().flat_map(CpuPool::states).map(|(position, velocity, age)| {
        let place = (position - middle) / half.max(Vec3::splat(1e-30));
        if age >= 0.0 { [place.extend(age), velocity.extend(0.0)] } else { NOBODY }
    });
    let particles = particles.chain(std::iter::repeat(NOBODY)).take(slots as usize);
    Piece::Memory(head.into_iter().chain(particles).map(halves).collect())
}

/// Gives `None` while its kernel compiles.
fn from_gpu(
    pool: &Pool,
    slots: u32,
    old: Option<GpuBuffer<UVec2>>,
) -> Result<Option<GpuBuffer<UVec2>>, ComputeError> {
    if !Build::are_ready([pool.build(WRITE_STATE)])? {
        return Ok(None);
    }
    let len = (HEAD + 2 * slots) as usize;
    let texels = old
        .filter(|old| old.len() == len)
        .map_or_else(|| pool.compute.labelled("particle state", len), Ok)?;
    pool.inspect(WRITE_STATE, slots.max(HEAD).div_ceil(GROUP_SIZE))
        .uniform("room", slots)
        .bind("texels", &texels)
        .run();
    Ok(Some(texels))
}

pub(super) fn list_states(
    mut list: ResMut<DrawList>,
    mut warnings: Warnings,
    mut buffers: Local<EntityHashMap<GpuBuffer<UVec2>>>,
    mut shown: Local<HashMap<AssetId<Image>, u32>>,
    swarms: Query<(Entity, &StateImage, &Runtime)>,
) {
    let mut old = std::mem::take(&mut *buffers);
    let now = swarms
        .iter()
        .map(|(_, state, _)| (state.image.id(), state.slots.min(StateImage::MAX_SLOTS)));
    let before = std::mem::replace(&mut *shown, now.collect());
    // A material may outlive the swarm.
    let emptied = |(image, slots)| {
        Arc::new(State { image, piece: from_cpu(None, slots), rows: rows_for(slots) })
    };
    list.states =
        before.into_iter().filter(|(image, _)| !shown.contains_key(image)).map(emptied).collect();
    for (entity, &StateImage { ref image, slots }, runtime) in &swarms {
        let (pool, slots) =
            (runtime.live.as_ref().map(|live| &live.pool), slots.min(StateImage::MAX_SLOTS));
        if pool.is_some_and(|pool| pool.layout().capacity > slots) {
            warnings.ignore(
                entity,
                "the capacity past that of its `StateImage`",
                "the image has no room; make it with the effect's capacity",
            );
        }
        let piece = match pool {
            None => from_cpu(None, slots),
            Some(Store::Cpu(pool)) => from_cpu(Some(pool), slots),
            Some(Store::Gpu(pool)) => {
                let old = old
                    .remove(&entity)
                    .filter(|old| pool.compute.allocator().fault_of(&old.allocation()).is_none());
                let Ok(Some(texels)) =
                    from_gpu(pool, slots, old).map_err(|error| pool.compute.report(error))
                else {
                    continue;
                };
                let piece = Piece::Buffer(ByteRange::whole(&texels.allocation()));
                buffers.insert(entity, texels);
                piece
            }
        };
        list.states.push(Arc::new(State { image: image.id(), piece, rows: rows_for(slots) }));
    }
}
