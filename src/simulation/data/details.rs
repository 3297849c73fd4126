//! The settings of a look that few effects have, as a record in their swarm's tables. Only some shaders read it.

use bevy::{math::Affine2, prelude::*};
use bytemuck::{Pod, Zeroable};

use super::curve::{CURVE, KeyframeCurve};
use crate::{
    effect::{
        look::{Fog, Look, PixelSnap},
        varying::Keys,
    },
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
};

pub(crate) static DETAILS: EmbeddedShader = embedded_shader!("details.wgsl", CURVE)
    .generating(|wgsl| wgsl.field_loaders::<LookDetails>("detail", "table_at"));

#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct LookDetails {
    size_x: KeyframeCurve,
    size_y: KeyframeCurve,
    size_z: KeyframeCurve,
    emissive: KeyframeCurve,
    /// The range of the angle about each axis, and then that of its speed.
    spin_x: Vec4,
    spin_y: Vec4,
    spin_z: Vec4,
    pivot: Vec3,
    /// The spacing of the grid in the world. It is negative for the screen's pixels, and 0 for no grid.
    snap: f32,
    flip: Vec2,
    /// The distances at which particles are gone and whole, or zeros.
    near_fade: Vec2,
    /// The columns and the translation of the transform of texture coordinates.
    uv_axes: Vec4,
    uv_offset: Vec2,
    is_in_pixels: u32,
    /// The length of a strip's texture, or 0 if that is stretched.
    tile: f32,
    /// A beam's length with no target, and the amplitude, the size and the pace of its noise.
    beam: Vec4,
    /// The factors on its width at its start, its middle and its end.
    beam_widths: Vec4,
    liquid_color: Vec3,
    /// It is 0 if the depth follows from the size of the drops.
    liquid_depth: f32,
    liquid_cloudiness: f32,
    liquid_roughness: f32,
    liquid_ior: f32,
    liquid_is_fogged: u32,
    liquid_foam: f32,
    #[reflect(ignore)]
    padding: [u32; 3],
}

impl LookDetails {
    /// Gives `None` if the look needs none. `add_curve` puts some keys into the tables.
    pub fn new(look: &Look, mut add_curve: impl FnMut(&Keys) -> KeyframeCurve) -> Option<Self> {
        if !(look.is_formed()
            || look.emissive.is_some()
            || look.has_strips()
            || look.liquid().is_some())
        {
            return None;
        }
        let sizes =
            look.size_by_axis.as_ref().map(|axes| axes.0.each_ref().map(|axis| add_curve(&axis.0)));
        let [size_x, size_y, size_z] = sizes.unwrap_or_default();
        let spins = look.spin_by_axis.unwrap_or_default().0;
        let [spin_x, spin_y, spin_z] = spins.map(|spin| Vec4::from((spin.angle, spin.speed)));
        let uv = look.standard.as_ref().map_or(Affine2::IDENTITY, |surface| surface.uv_transform);
        let liquid = look.liquid().unwrap_or_default();
        Some(Self {
            size_x,
            size_y,
            size_z,
            emissive: look.emissive.as_ref().map_or_else(default, |own| add_curve(&own.color.0)),
            spin_x,
            spin_y,
            spin_z,
            pivot: look.pivot.0,
            snap: look.pixel_snap.map_or(0.0, |snap| match snap {
                PixelSnap::Screen => -1.0,
                PixelSnap::World(spacing) => spacing,
            }),
            flip: Vec2::new(look.flip.x, look.flip.y),
            near_fade: look.near_fade.map_or(Vec2::ZERO, |fade| Vec2::new(fade.gone, fade.whole)),
            uv_axes: uv.matrix2.to_cols_array().into(),
            uv_offset: uv.translation,
            is_in_pixels: look.size_in_pixels.is_some().into(),
            beam_widths: look.beam().map_or(Vec4::ZERO, |own| own.widths.extend(0.0)),
            tile: look.tile().unwrap_or(0.0),
            beam: look.beam().map_or(Vec4::ZERO, |own| {
                Vec4::new(own.length, own.amplitude, own.wavelength, own.pace)
            }),
            liquid_color: liquid.color.to_vec3(),
            liquid_depth: liquid.depth.unwrap_or(0.0),
            liquid_cloudiness: liquid.cloudiness,
            liquid_roughness: liquid.roughness,
            liquid_ior: liquid.ior,
            liquid_foam: liquid.foam,
            padding: default(),
            liquid_is_fogged: (look.fog != Some(Fog(false))).into(),
        })
    }
}
