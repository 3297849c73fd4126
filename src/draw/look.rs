//! An effect's look as the shaders take it.

use std::hash::Hash;

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;

use crate::{
    effect::look::{Blend, DrawnBody, Facing, Lit},
    gpu::{
        kernel::compose::{EmbeddedShader, embedded_shader},
        record::{GpuEnum, Record, gpu_enum},
    },
    simulation::{
        backend::{gpu::GpuParticles, particles::Particles},
        compiled::effect::CompiledEffect,
        data::{
            NONE,
            attributes::{ATTRIBUTES, Channels},
            curve::{CURVE, KeyframeCurve},
            frame::FrameRecord,
            place::{PLACE, Place},
        },
        swarm::{state::SwarmState, view::DrawnState},
    },
};

pub(super) static LOOK: EmbeddedShader = embedded_shader!("look.wgsl", ATTRIBUTES, CURVE, PLACE)
    .generating(|wgsl| {
        wgsl.variants::<FacingId>("FACING");
        wgsl.variants::<BlendId>("BLEND");
    });

gpu_enum! {
    /// How a billboard or a mesh is turned.
    enum FacingId {
        /// A billboard faces the camera. A mesh is turned only by its spin.
        Camera,
        Velocity,
        Upright,
        Flat,
    }
}

gpu_enum! {
    /// What a fragment's alpha means.
    enum BlendId {
        /// Alpha scales the light that is added.
        Additive,
        /// Alpha covers what is behind, and the colour is added as it is.
        Premultiplied,
        /// Alpha covers what is behind, and scales the colour.
        Cover,
    }
}

/// The uniform of one swarm. `look.wgsl` describes its fields.
#[derive(Clone, Copy, Default, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(super) struct LookUniform {
    pub channels: Channels,
    place: Place,
    size_curve: KeyframeCurve,
    tint_curve: KeyframeCurve,
    trail_width_curve: KeyframeCurve,
    trail_tint_curve: KeyframeCurve,
    axis: Vec3,
    facing: u32,
    lifetime: Vec2,
    spin_angle: Vec2,
    spin_speed: Vec2,
    grid: Vec2,
    seed: u32,
    first_instance: u32,
    overstep: f32,
    aspect: f32,
    stretch: f32,
    frame_rate: f32,
    starts_at_random: u32,
    blends_frames: u32,
    blend: u32,
    cutoff: f32,
    softness: f32,
    translucency: f32,
    roughness: f32,
    trail_seconds: f32,
    trail_newest: u32,
    trail_since: f32,
    trail_interval: f32,
    pub is_listed: u32,
    newborn_overstep: f32,
    elapsed: f32,
    first_frame: u32,
    first_earlier_frame: u32,
    turns: u32,
    is_double_sided: u32,
    least_width: f32,
    collides: u32,
    details: u32,
    first_atlas_frame: u32,
    first_strip_end: u32,
    skipped_entries: u32,
    first_material_param: u32,
    block_stride: u32,
    time: f32,
    segments: u32,
    is_tiled: u32,
    first_played: f32,
    played_frames: f32,
    metallic: f32,
    reflectance: f32,
    has_srgb_normals: u32,
    normal_y: f32,
    emissive_exposure: f32,
    trail_sides: u32,
    is_grayscale_mask: u32,
}

impl LookUniform {
    /// The look of a debug proxy: masked discs, whose particles have their own sizes and colours.
    pub fn plain() -> Self {
        Self {
            first_instance: NONE,
            first_frame: NONE,
            first_earlier_frame: NONE,
            aspect: 1.0,
            blend: BlendId::Cover.id(),
            cutoff: 0.5,
            ..default()
        }
    }

    pub fn with_channels(self, channels: Channels) -> Self {
        Self { channels, ..self }
    }

    /// All that is read of the first look of a draw, as by the fragment stage. Swarms must agree in it to share a draw.
    pub fn surface_words(&self) -> impl Hash + use<> {
        let numbers = [
            self.grid.x,
            self.grid.y,
            self.first_played,
            self.played_frames,
            self.cutoff,
            self.softness,
            self.translucency,
            self.roughness,
            self.metallic,
            self.reflectance,
            self.normal_y,
            self.emissive_exposure,
        ];
        (
            [
                self.blend,
                self.blends_frames,
                self.is_tiled,
                self.has_srgb_normals,
                self.trail_sides,
                self.is_grayscale_mask,
            ],
            numbers.map(f32::to_bits),
        )
    }

    /// Adds what changes from frame to frame, but for the channels.
    pub fn in_frame(
        self,
        SwarmState { compiled, particles, instances, .. }: &SwarmState,
        form: StorageForm,
        &DrawnState { overstep, newborn_overstep, elapsed, time, .. }: &DrawnState,
    ) -> Self {
        let entry = |first: Option<u32>| {
            first.map_or(NONE, |first| first - skipped_entries(compiled, form))
        };
        let frames = particles.drawn_frames();
        let earlier_frames = frames.map(|first| first + instances.end() * FrameRecord::ENTRIES);
        let (trails, tables) = (particles.trail_clock(), particles.frame_tables());
        let blocks = tables.blocks;
        Self {
            first_strip_end: entry(tables.strip_ends),
            first_material_param: (blocks.first + compiled.defaults.first_material_param)
                .saturating_sub(self.skipped_entries),
            block_stride: blocks.stride,
            time,
            place: particles.gpu().map_or_else(default, GpuParticles::place),
            first_instance: entry(particles.first_instance()),
            first_frame: entry(frames),
            first_earlier_frame: entry(
                earlier_frames.filter(|_| compiled.effect.look.blend.is_solid()),
            ),
            newborn_overstep,
            elapsed,
            overstep,
            trail_newest: trails.newest,
            trail_since: trails.since + overstep,
            trail_interval: trails.interval.max(1e-30),
            ..self
        }
    }

    pub fn new(compiled: &CompiledEffect, form: StorageForm) -> Self {
        let skipped = skipped_entries(compiled, form);
        let rebased = |mut curve: KeyframeCurve| {
            curve.first_key = curve.first_key.saturating_sub(skipped);
            curve
        };
        let CompiledEffect { effect, curves, .. } = compiled;
        let plane = if effect.planar.is_some() { Vec3::Z } else { Vec3::ZERO };
        let (facing, axis, aspect) = match &effect.look.body {
            DrawnBody::Billboard(billboard) => match billboard.facing {
                Facing::Camera => (FacingId::Camera, Vec3::Y, billboard.aspect),
                Facing::Stretched(_) => (FacingId::Velocity, Vec3::Y, billboard.aspect),
                Facing::Upright(axis) => (FacingId::Upright, axis, billboard.aspect),
                Facing::Flat(normal) => (FacingId::Flat, normal, billboard.aspect),
            },
            DrawnBody::Mesh(instanced) => (
                if instanced.follows_velocity { FacingId::Velocity } else { FacingId::Camera },
                plane,
                1.0,
            ),
            DrawnBody::Ribbon(ribbon) => ribbon
                .axis
                .map_or((FacingId::Camera, Vec3::Y, 1.0), |axis| (FacingId::Upright, axis, 1.0)),
            DrawnBody::Beam(_) | DrawnBody::Liquid(_) | DrawnBody::Invisible => {
                (FacingId::Camera, plane, 1.0)
            }
        };
        let (blend, cutoff) = match effect.look.blend {
            _ if effect.look.liquid().is_some() => (BlendId::Cover, 0.0),
            Blend::Additive => (BlendId::Additive, 0.0),
            Blend::Premultiplied => (BlendId::Premultiplied, 0.0),
            Blend::Alpha | Blend::Multiply | Blend::Opaque => (BlendId::Cover, 0.0),
            Blend::Mask(cutoff) => (BlendId::Cover, cutoff),
        };
        let texture = effect.look.texture.as_ref();
        let lit = effect.look.lit.unwrap_or(Lit::SOLID);
        let standard = effect.look.standard.as_ref();
        let played = texture.map_or(Vec2::Y, |texture| texture.played_frames().as_vec2());
        let segments = effect
            .look
            .ribbon()
            .map(|own| own.segments)
            .or(effect.look.beam().map(|own| own.segments));
        Self {
            details: compiled.details.map_or(NONE, |entry| entry - skipped),
            first_atlas_frame: compiled.first_atlas_frame - skipped,
            skipped_entries: skipped,
            segments: segments.unwrap_or(1),
            is_tiled: effect.look.tile().is_some().into(),
            first_played: played.x,
            played_frames: played.y,
            metallic: lit.metallic,
            reflectance: standard.map_or(-1.0, |surface| surface.reflectance),
            has_srgb_normals: compiled.has_srgb_normals.into(),
            normal_y: if standard.is_some_and(|surface| surface.flips_normal_y) {
                -1.0
            } else {
                1.0
            },
            emissive_exposure: standard.map_or(0.0, |surface| surface.emissive_exposure_weight),
            size_curve: rebased(curves.size),
            tint_curve: rebased(curves.tint),
            trail_width_curve: rebased(curves.trail_width),
            trail_tint_curve: rebased(curves.trail_tint),
            axis,
            facing: facing.id(),
            lifetime: effect.lifetime.range(),
            spin_angle: effect.look.spin.angle,
            spin_speed: effect.look.spin.speed,
            grid: texture.map_or(Vec2::ONE, |texture| texture.grid.as_vec2()),
            seed: effect.seed.0,
            turns: effect.look.turns(effect.planar.is_some()).into(),
            is_double_sided: (compiled.has_flat_mesh
                || matches!(&effect.look.body, DrawnBody::Mesh(mesh) if mesh.is_double_sided))
            .into(),
            // A quad of one pixel always covers exactly one, but only pixel art is even enough to be sampled anywhere.
            least_width: if compiled.has_nearest_texture { 1.0 } else { 2.0 },
            collides: effect.collision.is_some().into(),
            aspect,
            stretch: compiled.stretch,
            frame_rate: texture.and_then(|texture| texture.frames_per_second).unwrap_or(-1.0),
            starts_at_random: texture.is_some_and(|texture| texture.starts_at_random).into(),
            blends_frames: texture.is_some_and(|texture| texture.blends_frames).into(),
            blend: blend.id(),
            cutoff,
            softness: effect.look.soft_edges.0,
            translucency: lit.translucency,
            roughness: lit.roughness,
            is_grayscale_mask: texture.is_some_and(|texture| texture.is_grayscale_mask).into(),
            trail_sides: effect.look.trail.as_ref().and_then(|trail| trail.sides).unwrap_or(1),
            trail_seconds: effect.look.trail.as_ref().map_or(0.0, |trail| trail.seconds),
            ..default()
        }
    }
}

/// A data texture leaves out the shape at the start of the tables, so the entries after it move down by this many.
fn skipped_entries(compiled: &CompiledEffect, form: StorageForm) -> u32 {
    if form == StorageForm::Texels { compiled.shape.entries.len() as u32 } else { 0 }
}

/// Where the vertex stage reads a swarm from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum StorageForm {
    Buffers,
    HalfPrecisionBuffers,
    /// A data texture, for a swarm on the CPU or a vertex stage that cannot read storage buffers.
    Texels,
}

impl StorageForm {
    pub fn of(particles: &Particles) -> Self {
        match particles
            .gpu()
            .filter(|particles| particles.compute.capabilities().draws_from_buffers())
        {
            Some(particles) if particles.layout.is_half_precision => Self::HalfPrecisionBuffers,
            Some(_) => Self::Buffers,
            None => Self::Texels,
        }
    }

    /// The shader def that selects this form.
    pub fn def(self) -> Option<&'static str> {
        match self {
            Self::Buffers => None,
            Self::HalfPrecisionBuffers => Some("HALF_PRECISION"),
            Self::Texels => Some("TEXELS"),
        }
    }
}
