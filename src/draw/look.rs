//! An effect's look as the shaders take it: some data, and a variant of them for each pass.

use bevy::prelude::*;
use encase::ShaderType;

use crate::{
    effect::{
        Effect,
        look::{Blend, Body, Facing, Fog, Lit},
    },
    simulation::{
        pool::{attributes::Planes, types::NONE},
        runtime::Live,
        store::Store,
    },
};

/// As in `look.wgsl`.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct Look {
    pub planes: Planes,
    size_keys: UVec4,
    tint_keys: UVec4,
    trail_width_keys: UVec4,
    trail_tint_keys: UVec4,
    axis: Vec3,
    facing: u32,
    lifetime: Vec2,
    spin_angle: Vec2,
    spin_speed: Vec2,
    grid: Vec2,
    seed: u32,
    rows: u32,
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
}

impl Look {
    /// Masked discs, whose particles have their own sizes and colours.
    pub fn plain() -> Self {
        Self { rows: NONE, aspect: 1.0, blend: 2, cutoff: 0.5, ..default() }
    }

    pub fn with_planes(self, planes: Planes) -> Self {
        Self { planes, ..self }
    }

    /// `overstep` is in the swarm's own time.
    pub fn new(Live { loaded, pool, .. }: &Live, form: Form, overstep: f32) -> Self {
        // A texture has the tables less the shape.
        let skipped = if form == Form::Texels { loaded.shape.entries.len() as u32 } else { 0 };
        let (rows, trails) = pool.marks();
        let moved = |keys: UVec4| keys.with_x(keys.x.saturating_sub(skipped));
        let (effect, keys) = (&loaded.effect, loaded.keys);
        let (facing, axis, aspect) = match &effect.body {
            Body::Billboard(billboard) => match billboard.facing {
                Facing::Camera => (0, Vec3::Y, billboard.aspect),
                Facing::Stretched(_) => (1, Vec3::Y, billboard.aspect),
                Facing::Upright(axis) => (2, axis, billboard.aspect),
                Facing::Flat(normal) => (3, normal, billboard.aspect),
            },
            Body::Mesh(instanced) => (
                instanced.follows_velocity.into(),
                if effect.planar.is_some() { Vec3::Z } else { Vec3::ZERO },
                1.0,
            ),
            Body::Invisible => (0, Vec3::Y, 1.0),
        };
        let (blend, cutoff) = match effect.blend {
            Blend::Additive => (0, 0.0),
            Blend::Premultiplied => (1, 0.0),
            Blend::Alpha | Blend::Opaque => (2, 0.0),
            Blend::Mask(cutoff) => (2, cutoff),
        };
        let (texture, lit) = (effect.texture.as_ref(), effect.lit.unwrap_or(Lit::SOLID));
        Self {
            size_keys: moved(keys.size),
            tint_keys: moved(keys.tint),
            trail_width_keys: moved(keys.trail_width),
            trail_tint_keys: moved(keys.trail_tint),
            axis,
            facing,
            lifetime: effect.lifetime.range(),
            spin_angle: effect.spin.angle,
            spin_speed: effect.spin.speed,
            grid: texture.map_or(Vec2::ONE, |texture| texture.grid.as_vec2()),
            seed: effect.seed.0,
            rows: rows.map_or(NONE, |rows| rows - skipped),
            overstep,
            aspect,
            stretch: loaded.stretch,
            frame_rate: texture.and_then(|texture| texture.frames_per_second).unwrap_or(-1.0),
            starts_at_random: texture.is_some_and(|texture| texture.starts_at_random).into(),
            blends_frames: texture.is_some_and(|texture| texture.blends_frames).into(),
            blend,
            cutoff,
            softness: effect.soft_edges.0,
            translucency: lit.translucency,
            roughness: lit.roughness,
            trail_seconds: effect.trail.as_ref().map_or(0.0, |trail| trail.seconds),
            trail_newest: trails.newest,
            trail_since: trails.since + overstep,
            trail_interval: trails.interval.max(1e-30),
            planes: default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Geometry {
    Billboards,
    Meshes,
    Trails,
    /// The billboards that are too large to splat.
    LargeSpots,
    /// The sums of the others.
    Splats,
}

/// How the shaders find a swarm's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Buffers,
    CompactBuffers,
    Texels,
}

impl Form {
    pub fn of(pool: &Store) -> Self {
        match pool.gpu().filter(|pool| pool.compute.capabilities().draws_from_buffers()) {
            Some(pool) if pool.layout.is_compact => Self::CompactBuffers,
            Some(_) => Self::Buffers,
            None => Self::Texels,
        }
    }

    pub fn def(self) -> Option<&'static str> {
        match self {
            Self::Buffers => None,
            Self::CompactBuffers => Some("COMPACT"),
            Self::Texels => Some("TEXELS"),
        }
    }
}

/// What an effect asks of the shaders in one pass. A view may lack some of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub geometry: Geometry,
    pub form: Form,
    pub is_textured: bool,
    pub is_sorted: bool,
    pub is_solid: bool,
    pub is_masked: bool,
    pub is_soft: bool,
    pub is_lit: bool,
    pub is_fogged: bool,
}

/// One draw of all of a swarm's particles.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub variant: Variant,
    pub texture: Option<AssetId<Image>>,
    pub mesh: Option<AssetId<Mesh>>,
    /// The quads of each particle.
    pub quads: u32,
}

impl Pass {
    /// The trails, and then the particles over them.
    pub fn all_of(effect: &Effect, form: Form) -> impl Iterator<Item = Self> + use<> {
        let pass = |geometry, texture: Option<&Handle<Image>>, mesh, quads| Self {
            variant: Variant {
                geometry,
                form,
                is_textured: texture.is_some(),
                is_sorted: effect.blend.needs_sorting(),
                is_solid: effect.blend.is_solid(),
                is_masked: matches!(effect.blend, Blend::Mask(_)),
                is_soft: effect.is_soft(),
                is_lit: effect.lit.is_some(),
                is_fogged: effect.fog != Some(Fog(false)),
            },
            texture: texture.map(Handle::id),
            mesh,
            quads,
        };
        let texture = effect.texture.as_ref().map(|texture| &texture.image);
        let trails = effect
            .trail
            .as_ref()
            .map(|trail| pass(Geometry::Trails, trail.image.as_ref(), None, trail.segments));
        trails.into_iter().chain(match &effect.body {
            Body::Billboard(_) => Some(pass(Geometry::Billboards, texture, None, 1)),
            Body::Mesh(instanced) => {
                Some(pass(Geometry::Meshes, texture, Some(instanced.mesh.id()), 0))
            }
            Body::Invisible => None,
        })
    }
}
