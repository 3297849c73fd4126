//! The shaders, layouts and pipelines of liquids.

use bevy::{
    core_pipeline::core_3d::CORE_3D_DEPTH_FORMAT,
    prelude::*,
    render::render_resource::{
        binding_types::{sampler, texture_2d, texture_2d_array},
        *,
    },
    shader::ShaderDefVal,
};

use super::DropStage;
use crate::{
    draw::{
        pass::DrawVariant,
        pipeline::{BATCH, LIGHT, Layouts, SURFACE, Shaders, ViewBindings, ViewKey, enabled_defs},
        vertex::FORM,
    },
    gpu::kernel::compose::{EmbeddedShader, embedded_shader},
};

static LENS: EmbeddedShader = embedded_shader!("lens.wgsl");
static DROP: EmbeddedShader = embedded_shader!("drop.wgsl", FORM, LENS);
static OPTICS: EmbeddedShader = embedded_shader!("optics.wgsl", LENS);
pub(in crate::draw) static DROPS: EmbeddedShader = embedded_shader!("drops.wgsl", DROP);
pub(in crate::draw) static BLOBS: EmbeddedShader = embedded_shader!("blobs.wgsl", DROP, SURFACE);
pub(in crate::draw) static SCREEN: EmbeddedShader = embedded_shader!("screen.wgsl");
pub(in crate::draw) static SMOOTH: EmbeddedShader = embedded_shader!("smooth.wgsl", LENS);
pub(in crate::draw) static LIMITS: EmbeddedShader = embedded_shader!("limits.wgsl", LENS);
pub(in crate::draw) static MASK: EmbeddedShader = embedded_shader!("mask.wgsl", OPTICS);
pub(in crate::draw) static LIT: EmbeddedShader = embedded_shader!("lit.wgsl", OPTICS, LIGHT);
pub(in crate::draw) static UNLIT: EmbeddedShader = embedded_shader!("unlit.wgsl", OPTICS);

pub(super) const DISTANCE_FORMAT: TextureFormat = TextureFormat::R32Float;
pub(super) const LIMITS_FORMAT: TextureFormat = TextureFormat::Rgba32Float;
/// That of the finishes too.
pub(super) const SUMS_FORMAT: TextureFormat = TextureFormat::Rgba16Float;
/// The layers of the sums in 3D, and of a field in 2D.
pub(super) const SUMS_LAYERS: u32 = 4;
pub(super) const FIELD_LAYERS: u32 = 2;

const ADDING: BlendComponent = BlendComponent {
    src_factor: BlendFactor::One,
    dst_factor: BlendFactor::One,
    operation: BlendOperation::Add,
};

pub(in crate::draw) struct LiquidLayouts {
    /// Group 1 of the sums of drops, and of blobs.
    pub limits: BindGroupLayoutDescriptor,
    pub field: BindGroupLayoutDescriptor,
    /// Group 1 of smoothing and of finding the limits.
    pub distances: BindGroupLayoutDescriptor,
    /// Group 2 of the passes that import `optics.wgsl`.
    pub optics: BindGroupLayoutDescriptor,
}

impl Default for LiquidLayouts {
    fn default() -> Self {
        let [exact, smooth] =
            [false, true].map(|filterable| TextureSampleType::Float { filterable });
        let (image, sums) = (texture_2d(exact), texture_2d_array(smooth));
        let layout = |entries: &[BindGroupLayoutEntryBuilder]| {
            let built =
                (0..).zip(entries).map(|(index, own)| own.build(index, ShaderStages::FRAGMENT));
            BindGroupLayoutDescriptor::new("liquid", &built.collect::<Vec<_>>())
        };
        let linear = sampler(SamplerBindingType::Filtering);
        Self {
            limits: layout(&[image]),
            field: layout(&[sums]),
            distances: layout(&[image; 3]),
            optics: layout(&[image, image, sums, image, texture_2d(smooth), linear]),
        }
    }
}

/// Whether a device can draw into the images that liquids need. Only a few with WebGL2 cannot.
pub(in crate::draw) fn is_supported(adapter: &wgpu::Adapter) -> bool {
    [DISTANCE_FORMAT, LIMITS_FORMAT, SUMS_FORMAT].into_iter().all(|format| {
        let usages = adapter.get_texture_format_features(format).allowed_usages;
        usages.contains(TextureUsages::RENDER_ATTACHMENT)
    })
}

fn depth_state(writes: bool, compare: CompareFunction) -> DepthStencilState {
    DepthStencilState {
        format: CORE_3D_DEPTH_FORMAT,
        depth_write_enabled: Some(writes),
        depth_compare: Some(compare),
        stencil: default(),
        bias: default(),
    }
}

/// The pipeline of one pass over the drops of a liquid.
pub(in crate::draw) fn describe_drops(
    stage: DropStage,
    variant: DrawVariant,
    view: ViewKey,
    shaders: &Shaders,
    layouts: &Layouts,
) -> RenderPipelineDescriptor {
    let blended = |format, blend| ColorTargetState { blend: Some(blend), ..From::from(format) };
    let sums = |layers| {
        vec![blended(SUMS_FORMAT, BlendState { color: ADDING, alpha: ADDING }); layers as usize]
    };
    let tested = |writes| Some(depth_state(writes, CompareFunction::GreaterEqual));
    let (file, inputs, targets, depth_stencil) = match stage {
        DropStage::Nearest => {
            (&DROPS, &layouts.empty, vec![DISTANCE_FORMAT.into(), SUMS_FORMAT.into()], tested(true))
        }
        DropStage::Sums => (&DROPS, &layouts.liquid.limits, sums(SUMS_LAYERS), None),
        DropStage::Field => (&BLOBS, &layouts.empty, sums(FIELD_LAYERS), None),
        DropStage::Blobs => {
            let target = blended(view.format, BlendState::PREMULTIPLIED_ALPHA_BLENDING);
            (&BLOBS, &layouts.liquid.field, vec![target], tested(false))
        }
    };
    let mut defs = enabled_defs([
        ("DRAWING", true),
        ("DROP_SUMS", matches!(stage, DropStage::Sums | DropStage::Field)),
    ]);
    defs.extend(variant.form.def().map(Into::into));
    defs.push(ShaderDefVal::UInt("BATCH".into(), BATCH));
    let is_in_view = stage == DropStage::Blobs;
    let view_defs = if is_in_view { ViewBindings::plain(view, layouts).defs } else { Vec::new() };
    RenderPipelineDescriptor {
        label: Some("liquid drops".into()),
        layout: vec![layouts.view.clone(), inputs.clone(), layouts.swarm(variant.form).clone()],
        vertex: VertexState {
            shader: shaders.get(file),
            shader_defs: [defs.clone(), enabled_defs([("MERGED", variant.is_merged)])].concat(),
            ..default()
        },
        fragment: Some(FragmentState {
            shader: shaders.get(file),
            shader_defs: [defs, view_defs].concat(),
            targets: targets.into_iter().map(Some).collect(),
            ..default()
        }),
        depth_stencil,
        multisample: MultisampleState {
            count: if is_in_view { view.samples } else { 1 },
            ..default()
        },
        ..default()
    }
}

/// What the passes over a whole 3D view are specialised on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::draw) struct SurfaceKey {
    pub view: ViewKey,
    /// The bits of Bevy's own key of the view, if it has lights.
    pub scene: Option<u64>,
    pub has_fog: bool,
    /// The depth of the opaque scene can be read.
    pub has_depth: bool,
}

/// The pipelines of those passes.
#[derive(Clone, Copy)]
pub(in crate::draw) struct SurfacePipelines {
    pub smooth: CachedRenderPipelineId,
    pub limits: CachedRenderPipelineId,
    pub mask: CachedRenderPipelineId,
    pub shade: CachedRenderPipelineId,
    /// Whether shading takes Bevy's own bind groups of the view.
    pub is_lit: bool,
}

impl SurfacePipelines {
    pub fn ids(&self) -> [CachedRenderPipelineId; 4] {
        [self.smooth, self.limits, self.mask, self.shade]
    }
}

impl SurfaceKey {
    /// The pipelines in the order of [`SurfacePipelines::ids`]. With `scene`, the surface is lit.
    pub fn describe(
        self,
        scene: Option<ViewBindings>,
        shaders: &Shaders,
        layouts: &Layouts,
    ) -> [RenderPipelineDescriptor; 4] {
        let pipeline = |file, layout, shader_defs, format: Option<TextureFormat>| {
            let targets = format.into_iter().map(|format| Some(format.into())).collect();
            RenderPipelineDescriptor {
                label: Some("liquid surface".into()),
                layout,
                vertex: VertexState { shader: shaders.get(&SCREEN), ..default() },
                fragment: Some(FragmentState {
                    shader: shaders.get(file),
                    shader_defs,
                    targets,
                    ..default()
                }),
                ..default()
            }
        };
        let filter = |file, format| {
            let layout = vec![layouts.view.clone(), layouts.liquid.distances.clone()];
            pipeline(file, layout, Vec::new(), Some(format))
        };
        let in_view = |file, mut bindings: ViewBindings, format, depth| {
            bindings.layouts.push(layouts.liquid.optics.clone());
            RenderPipelineDescriptor {
                depth_stencil: Some(depth),
                multisample: MultisampleState { count: self.view.samples, ..default() },
                ..pipeline(file, bindings.layouts, bindings.defs, format)
            }
        };
        let plain = || ViewBindings::plain(self.view, layouts);
        let is_lit = scene.is_some();
        let mut shading = scene.unwrap_or_else(plain);
        shading.defs.extend(enabled_defs([
            ("SCENE_DEPTH", self.has_depth),
            ("FOGGED", is_lit && self.has_fog),
        ]));
        // With no depth to read, transparent things cannot be drawn behind the liquid, so it must not hide them.
        let depth = depth_state(self.has_depth, CompareFunction::GreaterEqual);
        let masking = ViewBindings { defs: Vec::new(), ..plain() };
        [
            filter(&SMOOTH, DISTANCE_FORMAT),
            filter(&LIMITS, LIMITS_FORMAT),
            in_view(&MASK, masking, None, depth_state(true, CompareFunction::Always)),
            in_view(if is_lit { &LIT } else { &UNLIT }, shading, Some(self.view.format), depth),
        ]
    }
}
