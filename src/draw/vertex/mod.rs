//! The shaders of the vertex stage: one for each kind of geometry, and the entry point that completes what they place.

use super::pipeline::DRAWN_PARTICLE;
use crate::{
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
    simulation::{
        compiled::material::MATERIAL,
        data::{details::DETAILS, strip::STRIP_END},
    },
};

static PLACED: EmbeddedShader = embedded_shader!("placed.wgsl", DRAWN_PARTICLE);
pub(super) static FORM: EmbeddedShader = embedded_shader!("form.wgsl", PLACED, DETAILS);
static BILLBOARD: EmbeddedShader = embedded_shader!("billboard.wgsl", FORM);
static MESH: EmbeddedShader = embedded_shader!("mesh.wgsl", FORM);
static TRAIL: EmbeddedShader = embedded_shader!("trail.wgsl", FORM);
static RIBBON: EmbeddedShader = embedded_shader!("ribbon.wgsl", FORM, STRIP_END);
static BEAM: EmbeddedShader = embedded_shader!("beam.wgsl", FORM, STRIP_END);
pub(super) static VERTEX: EmbeddedShader =
    embedded_shader!("vertex.wgsl", BILLBOARD, MESH, TRAIL, RIBBON, BEAM, MATERIAL);
