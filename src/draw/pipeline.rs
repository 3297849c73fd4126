//! The render pipeline of each variant in each kind of view.

use bevy::{
    camera::CompositingSpace,
    core_pipeline::{
        core_3d::CORE_3D_DEPTH_FORMAT,
        prepass::{PreviousViewData, prepass_target_descriptors},
        tonemapping::{Tonemapping, get_lut_bind_group_layout_entries},
    },
    mesh::MeshVertexBufferLayoutRef,
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_resource::{
            binding_types::{sampler, storage_buffer_read_only_sized, texture_2d, uniform_buffer},
            *,
        },
        view::ViewUniform,
    },
    shader::{ShaderDefVal, ValidateShader},
};

use super::{
    batch::{CHUNK, Chunk},
    liquid::{
        DropStage,
        pipeline::{self as liquid, LiquidLayouts, SurfaceKey, SurfacePipelines},
    },
    look::{LOOK, LookUniform, StorageForm},
    maps::{self, MAP_DEFS},
    material::MaterialShaders,
    pass::{DrawVariant, Geometry},
    splat::pass::{SPLAT, SUMS, drawing_layout},
    vertex::VERTEX,
};
use crate::{
    gpu::kernel::{
        compose::{EmbeddedShader, embedded_shader},
        generate::constants,
    },
    simulation::compiled::material::MATERIAL,
    simulation::data::{counters::write_len_word, frame::FRAME, instance::INSTANCE},
};

pub(super) static DRAWN_PARTICLE: EmbeddedShader =
    embedded_shader!("drawn_particle.wgsl", DRAW_TABLE, FRAME, INSTANCE).generating(write_len_word);
static DRAW_TABLE: EmbeddedShader = embedded_shader!("draw_table.wgsl", LOOK).generating(|wgsl| {
    constants!(wgsl, CHUNK);
    wgsl.loader::<Chunk>("chunk_at", "draw_table_at");
    wgsl.loader::<LookUniform>("look_at", "draw_table_at");
});
static TEXTURING: EmbeddedShader = embedded_shader!("texturing.wgsl", LOOK);
pub(super) static SURFACE: EmbeddedShader = embedded_shader!("surface.wgsl", TEXTURING);
static MATERIAL_HOST: EmbeddedShader = embedded_shader!("material.wgsl", SURFACE, MATERIAL);
pub(super) static PLAIN: EmbeddedShader = embedded_shader!("plain.wgsl", MATERIAL_HOST);
pub(super) static PREPASS: EmbeddedShader = embedded_shader!("prepass.wgsl", MATERIAL_HOST);
pub(super) static LIGHT: EmbeddedShader = embedded_shader!("light.wgsl", SURFACE);
pub(super) static SCENE: EmbeddedShader = embedded_shader!("scene.wgsl", MATERIAL_HOST, LIGHT);
pub(super) static DEPTH_BUFFER: EmbeddedShader = embedded_shader!("depth_buffer.wgsl");
pub(super) static DEPTH: EmbeddedShader = embedded_shader!("depth.wgsl", DEPTH_BUFFER);

/// The files that pipelines are made from.
pub(super) static ENTRY_FILES: [&EmbeddedShader; 15] = [
    &VERTEX,
    &PLAIN,
    &PREPASS,
    &SCENE,
    &DEPTH,
    &SPLAT,
    &SUMS,
    &liquid::DROPS,
    &liquid::BLOBS,
    &liquid::SCREEN,
    &liquid::SMOOTH,
    &liquid::LIMITS,
    &liquid::MASK,
    &liquid::LIT,
    &liquid::UNLIT,
];

/// The quads in one instance. GPUs draw instances of a single quad poorly.
pub(super) const BATCH: u32 = 4096;

/// The bindings of the tables, the counters, the particles, the attributes and the draw order.
pub(super) const BUFFER_BINDINGS: [u32; 5] = [3, 5, 4, 2, 6];
/// The bindings of the two data textures that replace those buffers: one for the swarm, and one for the draw order.
pub(super) const TEXEL_BINDINGS: [u32; 2] = [2, 6];

/// The binding of the table of looks and chunks that merged draws read.
pub(super) const DRAW_TABLE_BINDING: u32 = 10;

/// The handles of the drawing shaders.
#[derive(Resource)]
pub(super) struct Shaders {
    by_path: HashMap<String, Handle<Shader>>,
    pub of_materials: MaterialShaders,
}

impl Shaders {
    pub fn load(assets: &mut Assets<Shader>) -> Self {
        let mut handles = HashMap::new();
        for shader in ENTRY_FILES
            .into_iter()
            .chain([&super::state::MODULE])
            .flat_map(EmbeddedShader::with_imports)
        {
            let mut shader = Shader::clone(&shader);
            // These index buffers in stages that `CheckBounds` cannot watch, so wgpu keeps them in bounds.
            if [VERTEX.path, SUMS.path, liquid::DROPS.path, liquid::BLOBS.path]
                .contains(&shader.path.as_str())
            {
                shader.validate_shader = ValidateShader::Enabled;
            }
            handles.entry(shader.path.clone()).or_insert_with(|| assets.add(shader));
        }
        Self { by_path: handles, of_materials: default() }
    }

    pub fn get(&self, shader: &EmbeddedShader) -> Handle<Shader> {
        self.by_path[shader.path].clone()
    }
}

#[derive(Resource)]
pub(super) struct Layouts {
    pub view: BindGroupLayoutDescriptor,
    /// An empty group 1. Lit and fogged passes have Bevy's second group of the view there.
    pub empty: BindGroupLayoutDescriptor,
    /// Group 1 of the two passes that draw the result of splatting.
    pub splats: BindGroupLayoutDescriptor,
    /// Group 1 of a prepass with motion vectors.
    pub earlier_view: BindGroupLayoutDescriptor,
    pub liquid: LiquidLayouts,
    /// Group 2, of a swarm that is drawn from storage buffers.
    buffers: BindGroupLayoutDescriptor,
    /// Group 2, of a swarm that is drawn from data textures.
    texels: BindGroupLayoutDescriptor,
}

impl Layouts {
    pub fn swarm(&self, form: StorageForm) -> &BindGroupLayoutDescriptor {
        if form == StorageForm::Texels { &self.texels } else { &self.buffers }
    }
}

impl Default for Layouts {
    fn default() -> Self {
        let [vertex, fragment] = [ShaderStages::VERTEX, ShaderStages::FRAGMENT]
            .map(|stage| stage | ShaderStages::COMPUTE);
        let [lut, lut_sampler] =
            get_lut_bind_group_layout_entries().map(|entry| entry.visibility(fragment));
        let texture = |filterable| texture_2d(TextureSampleType::Float { filterable });
        let view =
            (uniform_buffer::<ViewUniform>(true).visibility(vertex | fragment), lut, lut_sampler);
        let common = BindGroupLayoutEntries::with_indices(
            ShaderStages::FRAGMENT,
            (
                (0, uniform_buffer::<LookUniform>(true).visibility(vertex | fragment)),
                (7, texture(true)),
                (8, sampler(SamplerBindingType::Filtering)),
                (9, texture(false)),
            ),
        );
        let storage = storage_buffer_read_only_sized(false, None);
        let swarm = |entry: BindGroupLayoutEntryBuilder, bindings: &[u32], more: &[_]| {
            let sources = bindings.iter().map(|&binding| entry.build(binding, vertex));
            BindGroupLayoutDescriptor::new(
                "swarm",
                &sources.chain(common.iter().chain(more).copied()).collect::<Vec<_>>(),
            )
        };
        Self {
            view: BindGroupLayoutDescriptor::new(
                "particle view",
                &BindGroupLayoutEntries::sequential(ShaderStages::FRAGMENT, view),
            ),
            empty: BindGroupLayoutDescriptor::new("empty", &[]),
            splats: drawing_layout(),
            earlier_view: BindGroupLayoutDescriptor::new(
                "earlier view",
                &BindGroupLayoutEntries::single(
                    ShaderStages::VERTEX,
                    uniform_buffer::<PreviousViewData>(true),
                ),
            ),
            liquid: default(),
            buffers: swarm(
                storage,
                &BUFFER_BINDINGS,
                &[storage.build(DRAW_TABLE_BINDING, ShaderStages::VERTEX)],
            ),
            texels: swarm(texture_2d(TextureSampleType::Uint), &TEXEL_BINDINGS, &[]),
        }
    }
}

/// What pipelines are specialised on in a view.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ViewKey {
    pub format: TextureFormat,
    pub samples: u32,
    /// Without HDR, each fragment is tonemapped as it is drawn.
    pub tonemapping: Option<Tonemapping>,
    pub dithers: bool,
    pub compositing: Option<CompositingSpace>,
}

/// The kind of render pass that a pipeline is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    Main,
    /// The main pass of a camera with order-independent transparency.
    Layered,
    /// It writes depth, and these.
    Prepass {
        normals: bool,
        motion_vectors: bool,
    },
    /// It draws only what is behind a transmissive material or a liquid, before that is drawn.
    BehindGlass,
    /// It writes depth, into a light's shadow map.
    Shadow,
    /// It draws the drops of a liquid.
    Drops(DropStage),
}

impl Stage {
    /// Whether it draws no colour.
    pub fn is_depth_only(self) -> bool {
        matches!(self, Self::Prepass { .. } | Self::Shadow)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct PipelineKey {
    pub stage: Stage,
    /// The effect's variant, without the features that the view cannot show.
    pub variant: DrawVariant,
    pub view: ViewKey,
    pub mesh: Option<MeshVertexBufferLayoutRef>,
    /// The bits of Bevy's own key of the view, if the variant is lit, fogged or layered.
    pub scene: Option<u64>,
}

/// What the compute pipeline that splats is specialised on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SplatKey {
    pub view: ViewKey,
    pub form: StorageForm,
}

/// Bevy's own pipeline key of a 3D view that has lights.
#[derive(Clone, Copy)]
pub(super) struct SceneKey {
    /// The bits of its `MeshPipelineKey`.
    pub bits: u64,
    pub has_fog: bool,
    /// It has order-independent transparency.
    pub has_layers: bool,
}

/// The first two bind groups of a view, and the shader defs that go with them.
pub(super) struct ViewBindings {
    pub layouts: Vec<BindGroupLayoutDescriptor>,
    pub defs: Vec<ShaderDefVal>,
}

impl ViewBindings {
    /// The bindings of a pass that is neither lit nor fogged.
    pub fn plain(view: ViewKey, layouts: &Layouts) -> Self {
        let method = view.tonemapping.map(|tonemapping| match tonemapping {
            Tonemapping::None => "NONE",
            Tonemapping::Reinhard => "REINHARD",
            Tonemapping::ReinhardLuminance => "REINHARD_LUMINANCE",
            Tonemapping::AcesFitted => "ACES_FITTED",
            Tonemapping::AgX => "AGX",
            Tonemapping::SomewhatBoringDisplayTransform => "SOMEWHAT_BORING_DISPLAY_TRANSFORM",
            Tonemapping::TonyMcMapface => "TONY_MC_MAPFACE",
            Tonemapping::BlenderFilmic => "BLENDER_FILMIC",
            Tonemapping::KhronosPbrNeutral => "PBR_NEUTRAL",
        });
        let mut defs = enabled_defs([
            ("TONEMAP_IN_SHADER", method.is_some()),
            ("DEBAND_DITHER", view.dithers),
            ("SRGB_OUTPUT", view.compositing == Some(CompositingSpace::Srgb)),
            ("OKLAB_OUTPUT", view.compositing == Some(CompositingSpace::Oklab)),
        ]);
        defs.extend(method.map(|method| format!("TONEMAP_METHOD_{method}").into()));
        defs.extend([("TEXTURE", 1), ("SAMPLER", 2)].map(|(part, index)| {
            ShaderDefVal::UInt(format!("TONEMAPPING_LUT_{part}_BINDING_INDEX"), index)
        }));
        Self { layouts: vec![layouts.view.clone(), layouts.empty.clone()], defs }
    }
}

pub(super) fn enabled_defs<const N: usize>(defs: [(&str, bool); N]) -> Vec<ShaderDefVal> {
    defs.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name.into()).collect()
}

/// The pipelines that have been queued for compiling.
#[derive(Resource, Default)]
pub(super) struct Pipelines {
    /// A pipeline that the device cannot have is `None`.
    pub drawing: HashMap<PipelineKey, Option<CachedRenderPipelineId>>,
    pub splatting: HashMap<SplatKey, CachedComputePipelineId>,
    pub surfaces: HashMap<SurfaceKey, SurfacePipelines>,
    /// Whether the device can draw liquids, once one has asked.
    pub draws_liquids: Option<bool>,
}

/// What is behind is multiplied by the colour, as far as the alpha goes.
const MULTIPLYING: BlendState = BlendState {
    color: BlendComponent {
        src_factor: BlendFactor::Dst,
        dst_factor: BlendFactor::OneMinusSrcAlpha,
        operation: BlendOperation::Add,
    },
    alpha: BlendComponent {
        src_factor: BlendFactor::Zero,
        dst_factor: BlendFactor::One,
        operation: BlendOperation::Add,
    },
};

impl PipelineKey {
    /// Whether it writes normals, and whether motion vectors.
    fn prepass_targets(&self) -> (bool, bool) {
        match self.stage {
            Stage::Prepass { normals, motion_vectors } => (normals, motion_vectors),
            _ => (false, false),
        }
    }

    fn writes_depth(&self) -> bool {
        self.variant.is_solid && self.stage != Stage::BehindGlass
    }

    /// The shader defs of both stages, but for those of the mesh and the view.
    fn defs(&self) -> Vec<ShaderDefVal> {
        let Self { variant, stage, .. } = *self;
        let DrawVariant { geometry, material, maps: [has_normal_map, ..], .. } = variant;
        let (normals, motion_vectors) = self.prepass_targets();
        let has_volume = matches!(geometry, Geometry::Meshes | Geometry::Tubes);
        let is_surfaced = has_normal_map || material.is_some();
        let varying_vectors = material.map_or(0, |material| material.varying_vectors);
        let mut defs = enabled_defs([
            ("DRAWING", true),
            ("BILLBOARDS", matches!(geometry, Geometry::Billboards | Geometry::LargeSpots)),
            ("LARGE_SPOTS", geometry == Geometry::LargeSpots),
            ("MESHES", geometry == Geometry::Meshes),
            ("TRAILS", geometry.is_trail()),
            ("TUBES", geometry == Geometry::Tubes),
            ("VOLUME", has_volume),
            ("RIBBONS", geometry == Geometry::Ribbons),
            ("STRIPS", matches!(geometry, Geometry::Trails | Geometry::Ribbons | Geometry::Beams)),
            ("TEXTURED", variant.is_textured),
            (
                "FRAMES",
                !geometry.is_trail() && (variant.is_textured || variant.maps.contains(&true)),
            ),
            ("ATLAS", variant.has_atlas),
            ("FORMED", variant.is_formed),
            ("EMISSIVE", variant.is_emissive),
            ("MATERIAL", material.is_some()),
            ("HANDS_SOME", varying_vectors > 0),
            ("HANDS_MANY", varying_vectors > 2),
            ("OVER_SCENE", variant.reads_color()),
            ("MULTIPLIED", variant.is_multiplied),
            ("WIDENED", !variant.is_solid),
            ("SOLID", variant.is_solid),
            ("MASKED", variant.is_masked),
            ("SOFT", variant.is_soft),
            ("LIT", variant.is_lit),
            ("FOGGED", variant.is_fogged),
            ("WORLD_POSITIONS", self.scene.is_some() || is_surfaced),
            ("NORMALS", variant.is_lit || normals || is_surfaced),
            ("NORMAL_TARGET", normals),
            ("MOTION_VECTORS", motion_vectors),
            ("PREPASS_TARGETS", normals || motion_vectors),
            ("ONE_SIDED", has_volume && !self.writes_depth()),
            ("BEHIND_GLASS", stage == Stage::BehindGlass),
            ("SHADOW", stage == Stage::Shadow),
            ("OIT_ENABLED", stage == Stage::Layered),
        ]);
        defs.extend(enabled_defs(std::array::from_fn::<_, 4, _>(|map| {
            (MAP_DEFS[map], variant.maps[map])
        })));
        defs.extend(variant.form.def().map(Into::into));
        defs.push(ShaderDefVal::UInt("BATCH".into(), BATCH));
        defs
    }

    /// `scene` is given if the key has one.
    pub fn describe(
        &self,
        scene: Option<ViewBindings>,
        shaders: &Shaders,
        layouts: &Layouts,
    ) -> RenderPipelineDescriptor {
        let Self { variant, view, stage, .. } = *self;
        if let Stage::Drops(stage) = stage {
            return liquid::describe_drops(stage, variant, view, shaders, layouts);
        }
        let (is_prepass, (normals, motion_vectors)) =
            (stage.is_depth_only(), self.prepass_targets());
        let (is_behind_glass, writes_depth) = (stage == Stage::BehindGlass, self.writes_depth());
        let mut defs = self.defs();
        let buffers = self.mesh.iter().filter_map(|layout| {
            let known = [
                (Mesh::ATTRIBUTE_POSITION, "POSITIONS"),
                (Mesh::ATTRIBUTE_NORMAL, "NORMALS"),
                (Mesh::ATTRIBUTE_UV_0, "UVS"),
                (Mesh::ATTRIBUTE_COLOR, "COLORS"),
            ];
            let present =
                (0..).zip(known).filter(|(_, (attribute, _))| layout.0.contains(*attribute));
            let (attributes, names): (Vec<_>, Vec<_>) = present
                .map(|(location, (attribute, name))| (attribute.at_shader_location(location), name))
                .unzip();
            defs.extend(names.into_iter().map(|name| format!("VERTEX_{name}").into()));
            layout.0.get_layout(&attributes).ok()
        });
        let buffers = buffers.collect();
        let [vertex, fragment] = match variant.geometry {
            Geometry::Splats => [&SUMS; 2],
            _ if is_prepass => [&VERTEX, &PREPASS],
            _ => [&VERTEX, if scene.is_some() { &SCENE } else { &PLAIN }],
        };
        let [vertex, fragment] = [vertex, fragment].map(|file| {
            let own =
                variant.material.and_then(|material| shaders.of_materials.get(material, file));
            own.unwrap_or_else(|| shaders.get(file))
        });
        let mut bindings = scene.unwrap_or_else(|| ViewBindings::plain(view, layouts));
        if matches!(variant.geometry, Geometry::LargeSpots | Geometry::Splats) {
            bindings.layouts[1] = layouts.splats.clone();
        }
        if motion_vectors {
            bindings.layouts[1] = layouts.earlier_view.clone();
        }
        let targets = match (is_prepass, normals || motion_vectors) {
            (true, true) => prepass_target_descriptors(normals, motion_vectors, false),
            (true, false) => Vec::new(),
            (false, _) => vec![Some(ColorTargetState {
                format: view.format,
                blend: (!variant.is_solid).then_some(if variant.is_multiplied {
                    MULTIPLYING
                } else {
                    BlendState::PREMULTIPLIED_ALPHA_BLENDING
                }),
                write_mask: ColorWrites::ALL,
            })],
        };
        RenderPipelineDescriptor {
            label: Some("particles".into()),
            layout: bindings
                .layouts
                .into_iter()
                .chain([layouts.swarm(variant.form).clone()])
                .chain(maps::layout_of(&variant))
                .collect(),
            vertex: VertexState {
                shader: vertex,
                shader_defs: [defs.clone(), enabled_defs([("MERGED", variant.is_merged)])].concat(),
                buffers,
                ..default()
            },
            fragment: (!targets.is_empty() || variant.is_masked || variant.material.is_some())
                .then(|| FragmentState {
                    shader: fragment,
                    shader_defs: [defs, bindings.defs].concat(),
                    targets,
                    ..default()
                }),
            depth_stencil: Some(DepthStencilState {
                // 2D has the same.
                format: CORE_3D_DEPTH_FORMAT,
                depth_write_enabled: Some(writes_depth),
                depth_compare: Some(if is_behind_glass {
                    CompareFunction::Less
                } else {
                    CompareFunction::GreaterEqual
                }),
                stencil: default(),
                bias: default(),
            }),
            multisample: MultisampleState { count: view.samples, ..default() },
            ..default()
        }
    }
}
