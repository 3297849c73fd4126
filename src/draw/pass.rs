//! The passes that draw an effect, each with the variant of the shaders that it needs.

use std::sync::Arc;

use bevy::prelude::*;

use super::{
    look::StorageForm,
    maps::{maps_of, textures_of},
    material::MaterialKey,
    pipeline::Stage,
};
use crate::{
    effect::look::{Blend, DrawnBody, Fog, Look},
    simulation::compiled::material::MaterialHooks,
};

/// What one pass draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Geometry {
    Billboards,
    Meshes,
    Trails,
    Tubes,
    Ribbons,
    Beams,
    /// The drops of a [liquid](super::liquid).
    Drops,
    /// The billboards that are too large to splat.
    LargeSpots,
    /// A quad for each tile of the view, which adds the splatted light to it.
    Splats,
}

impl Geometry {
    pub fn is_trail(self) -> bool {
        matches!(self, Self::Trails | Self::Tubes)
    }
}

/// The shader features that an effect asks for in one pass. A view may be unable to give some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct DrawVariant {
    pub geometry: Geometry,
    pub form: StorageForm,
    pub is_textured: bool,
    /// One draw has particles of many swarms of a slab.
    pub is_merged: bool,
    pub is_solid: bool,
    pub is_masked: bool,
    pub is_soft: bool,
    pub is_lit: bool,
    pub is_fogged: bool,
    pub is_multiplied: bool,
    /// See [`Look::is_formed`].
    pub is_formed: bool,
    pub has_atlas: bool,
    pub is_emissive: bool,
    /// Which of the [built-in maps](super::maps::MAP_DEFS) it has.
    pub maps: [bool; 4],
    pub material: Option<MaterialKey>,
}

impl DrawVariant {
    /// The same without what a stage has no use for.
    pub fn in_stage(self, stage: Stage) -> Self {
        Self { is_emissive: self.is_emissive && !stage.is_depth_only(), ..self }
    }

    pub fn reads_color(&self) -> bool {
        self.material.is_some_and(|material| material.reads_color)
    }

    pub fn reads_depth(&self) -> bool {
        self.material.is_some_and(|material| material.reads_depth)
    }
}

/// One draw of a swarm's particles.
#[derive(Clone, Hash)]
pub(super) struct Pass {
    pub variant: DrawVariant,
    pub texture: Option<AssetId<Image>>,
    /// Its maps and then the textures of its material, if it has any.
    pub maps: Option<Arc<[AssetId<Image>]>>,
    pub mesh: Option<AssetId<Mesh>>,
    /// How many quads each particle has: 1 for a billboard, one for each segment of a strip, and 0 for a mesh.
    pub quads: u32,
}

impl Pass {
    /// The passes of a look, in order: the trails, and then the particles over them.
    pub fn all_of(
        look: &Look,
        hooks: Option<&MaterialHooks>,
        form: StorageForm,
        is_merged: bool,
    ) -> impl Iterator<Item = Self> + use<> {
        let material = hooks.map(MaterialKey::of);
        let pass = |geometry, texture: Option<&Handle<Image>>, mesh, quads| {
            // The maps and the frames go with the texture of the particles, and not with that of their trails.
            let is_body = !Geometry::is_trail(geometry);
            let maps = maps_of(look).map(|map| map.filter(|_| is_body));
            let images: Arc<[_]> =
                maps.into_iter().flatten().chain(textures_of(look, hooks)).collect();
            let variant = DrawVariant {
                geometry,
                form,
                is_textured: texture.is_some(),
                is_merged,
                is_solid: look.blend.is_solid(),
                is_masked: matches!(look.blend, Blend::Mask(_)),
                is_soft: look.is_soft(),
                is_lit: look.lit.is_some(),
                // The scene's colour has its fog already. Drops read their fog and their glow as data.
                is_fogged: look.fog != Some(Fog(false))
                    && geometry != Geometry::Drops
                    && material.is_none_or(|own| !own.reads_color),
                is_multiplied: look.blend == Blend::Multiply,
                is_formed: look.is_formed(),
                has_atlas: is_body
                    && look.texture.as_ref().is_some_and(|own| !own.atlas.is_empty()),
                is_emissive: look.emissive.is_some() && geometry != Geometry::Drops,
                maps: maps.map(|map| map.is_some()),
                material,
            };
            Self {
                variant,
                texture: texture.map(Handle::id),
                maps: Some(images).filter(|all| !all.is_empty()),
                mesh,
                quads,
            }
        };
        let texture = look.texture.as_ref().map(|texture| &texture.image);
        let trails = look.trail.as_ref().map(|trail| {
            let geometry = if trail.sides.is_some() { Geometry::Tubes } else { Geometry::Trails };
            pass(geometry, trail.image.as_ref(), None, trail.segments * trail.sides.unwrap_or(1))
        });
        trails.into_iter().chain(match &look.body {
            DrawnBody::Billboard(_) => Some(pass(Geometry::Billboards, texture, None, 1)),
            DrawnBody::Mesh(instanced) => {
                Some(pass(Geometry::Meshes, texture, Some(instanced.mesh.id()), 0))
            }
            DrawnBody::Ribbon(ribbon) => {
                Some(pass(Geometry::Ribbons, texture, None, ribbon.segments))
            }
            DrawnBody::Beam(beam) => Some(pass(Geometry::Beams, texture, None, beam.segments)),
            DrawnBody::Liquid(_) => Some(pass(Geometry::Drops, None, None, 1)),
            DrawnBody::Invisible => None,
        })
    }
}
