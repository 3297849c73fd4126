//! Lists every variant of the drawing shaders, for the tests in `shader_tests`.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use bevy::{
    camera::CompositingSpace,
    ecs::system::RunSystemOnce,
    mesh::MeshVertexBufferLayouts,
    pbr::MeshPipelineKey,
    platform::collections::HashSet,
    prelude::*,
    render::{RenderApp, render_resource::RenderPipelineDescriptor},
    shader::{ShaderCache, ShaderCacheSource, ShaderDefVal, ValidateShader},
};
use naga::{
    Expression, MathFunction, ScalarKind, TypeInner,
    valid::{Capabilities, ValidationFlags, Validator},
};

use super::{
    depth::depth_defs,
    liquid::{
        DropStage,
        pipeline::{SurfaceKey, describe_drops},
    },
    look::StorageForm,
    material::{MaterialKey, MaterialShaders},
    pass::{DrawVariant, Geometry, Pass},
    pipeline::{
        DEPTH, ENTRY_FILES, Layouts, PipelineKey, Shaders, SplatKey, Stage, ViewBindings, ViewKey,
    },
    scene::Lights,
    splat,
};
use crate::{
    gpu::kernel::library::ShaderFiles,
    rig::{Device, Rig},
    shader_tests::{Composer, ShaderVariant},
    simulation::compiled::{
        material::{MATERIAL, MaterialHooks},
        user_fields::AttributeFormat,
    },
};

/// One stage of a pipeline.
#[derive(Clone)]
struct PipelineStage {
    shader: Handle<Shader>,
    entry: &'static str,
    defs: Vec<ShaderDefVal>,
    fragment: Option<Box<PipelineStage>>,
}

/// Materials that hand nothing, some words and many words to their fragments. The second reads the scene's colour.
const MATERIALS: [&str; 3] = [
    "fn vertex(own: ptr<function, Vertex>) { (*own).position += (*own).normal; }",
    "fn fragment(own: Fragment, particle: Particle) -> vec4<f32> {
        return vec4(scene_color(own.screen + random(particle, 0u)), 1.0);
    }",
    "struct Params { glow: vec4<f32>, steps: vec2<i32> }
    struct Attributes { heat: f32, kind: u32 }
    fn vertex(own: ptr<function, Vertex>, params: Params, map: texture_2d<f32>, map_sampler: sampler) {
        (*own).position += textureSampleLevel(map, map_sampler, (*own).uv, 0.0).xyz * params.glow.w;
    }
    fn fragment(own: ptr<function, Fragment>, particle: Particle, params: Params, kept: Attributes, map: texture_2d<f32>, map_sampler: sampler) {
        if scene_distance((*own).screen) < f32(kept.kind) + f32(params.steps.x) { discard; }
        (*own).emissive = params.glow.rgb * kept.heat + particle.velocity * textureSample(map, map_sampler, (*own).uv).r;
    }",
];

fn add_materials(world: &mut World) -> [MaterialKey; 3] {
    let shaders = world.resource::<MaterialShaders>().clone();
    let mut assets = world.resource_mut::<Assets<Shader>>();
    MATERIALS.map(|text| {
        let imports = "Fragment, Particle, Vertex, random, scene_color, scene_distance";
        let text = format!("#import bevy_motes::material::{{{imports}}}\n{text}");
        let mut files = MATERIAL.with_imports();
        files.push(Arc::new(Shader::from_wgsl(text, "own.wgsl")));
        let hooks =
            MaterialHooks::new(ShaderFiles { files, assets: Vec::new() }, AttributeFormat::Whole);
        let hooks = hooks.unwrap_or_else(|error| panic!("{error}"));
        shaders.add(&hooks, &mut assets);
        MaterialKey::of(&hooks)
    })
}

fn plain(geometry: Geometry, form: StorageForm) -> DrawVariant {
    Pass::all_of(&default(), None, form, false)
        .map(|pass| DrawVariant { geometry, is_fogged: false, ..pass.variant })
        .next()
        .unwrap()
}

/// Every combination of the features that most looks are made of.
fn common_looks(geometry: Geometry, form: StorageForm) -> impl Iterator<Item = DrawVariant> {
    const FLAGS: usize = 7;
    let count = match geometry {
        Geometry::LargeSpots | Geometry::Splats => u32::from(form != StorageForm::Texels),
        // Their fragments are those of meshes or trails.
        Geometry::Tubes | Geometry::Ribbons | Geometry::Beams => 1 << 2,
        _ => 1 << FLAGS,
    };
    (0..count).filter_map(move |choices| {
        let [is_textured, is_merged, is_solid, is_masked, is_soft, is_lit, is_fogged]: [bool;
            FLAGS] = std::array::from_fn(|bit| choices >> bit & 1 == 1);
        let suits_blend = if is_solid { !is_soft } else { !is_masked };
        let is_possible = suits_blend && !(is_merged && form == StorageForm::Texels);
        is_possible.then(|| DrawVariant {
            is_textured,
            is_merged,
            is_solid,
            is_masked,
            is_soft,
            is_lit,
            is_fogged,
            ..plain(geometry, form)
        })
    })
}

/// The other features have too many combinations. These looks have all of them, and for billboards each one alone.
fn rarer_looks(
    geometry: Geometry,
    form: StorageForm,
    materials: [MaterialKey; 3],
) -> Vec<DrawVariant> {
    let (bare, is_body) = (plain(geometry, form), !geometry.is_trail());
    // It names every field, so that a new one must be listed.
    let full = DrawVariant {
        geometry,
        form,
        is_textured: true,
        is_merged: form != StorageForm::Texels,
        is_solid: false,
        is_masked: false,
        is_soft: true,
        is_lit: true,
        is_fogged: true,
        is_multiplied: true,
        is_formed: true,
        has_atlas: is_body,
        is_emissive: true,
        maps: [is_body; 4],
        material: Some(materials[2]),
    };
    let solid = DrawVariant {
        is_solid: true,
        is_masked: true,
        is_soft: false,
        is_lit: false,
        is_fogged: false,
        is_multiplied: false,
        ..full
    };
    let alone = [
        DrawVariant { is_multiplied: true, ..bare },
        DrawVariant { is_formed: true, ..bare },
        DrawVariant { is_emissive: true, ..bare },
        DrawVariant { is_lit: true, maps: [true, false, false, false], ..bare },
        DrawVariant { material: Some(materials[0]), ..bare },
        DrawVariant { material: Some(materials[1]), ..bare },
    ];
    match geometry {
        Geometry::LargeSpots | Geometry::Splats => Vec::new(),
        Geometry::Billboards => [&[full, solid], &alone[..]].concat(),
        _ => vec![full, solid],
    }
}

/// The stages that a look is listed in. What the others add to the main one does not depend on lighting or the view.
fn stages_of(look: DrawVariant, view: ViewKey) -> Vec<Stage> {
    let mut stages = vec![Stage::Main];
    let is_splat = matches!(look.geometry, Geometry::LargeSpots | Geometry::Splats);
    if !(is_splat || look.is_lit || look.is_fogged || view.tonemapping.is_some()) {
        let prepasses = [(false, false), (true, false), (false, true), (true, true)]
            .map(|(normals, motion_vectors)| Stage::Prepass { normals, motion_vectors });
        stages.push(Stage::BehindGlass);
        stages.extend(look.is_solid.then_some(Stage::Shadow));
        stages.extend(if look.is_solid { &prepasses[..] } else { &[Stage::Layered] });
    }
    stages
}

/// A view with HDR, one that tonemaps as it draws, and one for each way of compositing in 2D.
fn views() -> [ViewKey; 4] {
    let format = wgpu::TextureFormat::Rgba16Float;
    let hdr = ViewKey { format, samples: 4, tonemapping: None, dithers: false, compositing: None };
    let ldr = ViewKey { samples: 1, tonemapping: Some(default()), dithers: true, ..hdr };
    let in_2d = |space| ViewKey { compositing: Some(space), dithers: false, ..ldr };
    [hdr, ldr, in_2d(CompositingSpace::Srgb), in_2d(CompositingSpace::Oklab)]
}

/// Bevy's key of a 3D view: with its defaults if it has HDR, and else with all that adds to lighting.
fn scene_key(view: ViewKey) -> u64 {
    let usual = MeshPipelineKey::DISTANCE_FOG | MeshPipelineKey::SHADOW_FILTER_METHOD_GAUSSIAN;
    let more = MeshPipelineKey::TONEMAP_IN_SHADER
        | MeshPipelineKey::TONEMAP_METHOD_TONY_MC_MAPFACE
        | MeshPipelineKey::DEBAND_DITHER
        | MeshPipelineKey::DEPTH_PREPASS
        | MeshPipelineKey::ENVIRONMENT_MAP
        | MeshPipelineKey::IRRADIANCE_VOLUME
        | MeshPipelineKey::CONTACT_SHADOWS
        | MeshPipelineKey::ATMOSPHERE;
    if view.tonemapping.is_none() { usual } else { usual | more }.bits()
}

/// Bevy's bindings of a view. The view that has every lighting feature also gets the defs `features`.
fn scene_bindings(
    key: u64,
    view: ViewKey,
    lights: &Lights,
    features: &[ShaderDefVal],
) -> ViewBindings {
    let mut bindings = lights.bindings(key).unwrap();
    if view.tonemapping.is_some() {
        bindings.defs.extend_from_slice(features);
    }
    bindings
}

/// The pipelines of liquids: those over their drops, and those over a whole 3D view.
fn liquid_pipelines(
    features: &[ShaderDefVal],
    shaders: &Shaders,
    layouts: &Layouts,
    lights: &Lights,
) -> Vec<RenderPipelineDescriptor> {
    use {DropStage::*, StorageForm::*};
    let mut pipelines = Vec::new();
    for view in views() {
        for (form, is_merged) in
            [(Buffers, false), (Buffers, true), (HalfPrecisionBuffers, true), (Texels, false)]
        {
            let variant = DrawVariant { is_merged, ..plain(Geometry::Drops, form) };
            pipelines.extend(
                [Nearest, Sums, Field, Blobs]
                    .map(|stage| describe_drops(stage, variant, view, shaders, layouts)),
            );
        }
        if view.compositing.is_none() {
            for (is_lit, is_full) in [(false, false), (false, true), (true, false), (true, true)] {
                let scene = is_lit.then(|| scene_key(view));
                let key = SurfaceKey { view, scene, has_fog: is_full, has_depth: is_full };
                let scene = scene.map(|scene| scene_bindings(scene, view, lights, features));
                pipelines.extend(key.describe(scene, shaders, layouts));
            }
        }
    }
    pipelines
}

/// The vertex stage of a pipeline, and then its fragment stage if it has one.
fn stages_in(pipeline: RenderPipelineDescriptor) -> impl Iterator<Item = PipelineStage> {
    let stage = |shader, entry, defs| PipelineStage { shader, entry, defs, fragment: None };
    let fragment = pipeline.fragment.map(|own| stage(own.shader, "fragment", own.shader_defs));
    let vertex = stage(pipeline.vertex.shader, "vertex", pipeline.vertex.shader_defs);
    [PipelineStage { fragment: fragment.clone().map(Into::into), ..vertex }]
        .into_iter()
        .chain(fragment)
}

fn stages(
    In((features, materials)): In<(Vec<ShaderDefVal>, [MaterialKey; 3])>,
    shaders: Res<Shaders>,
    layouts: Res<Layouts>,
    lights: Lights,
) -> Vec<PipelineStage> {
    let full = Mesh::from(Cuboid::default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, vec![[1.0_f32; 4]; 24]);
    let bare = Mesh::from(Cuboid::default())
        .with_removed_attribute(Mesh::ATTRIBUTE_NORMAL)
        .with_removed_attribute(Mesh::ATTRIBUTE_UV_0);
    let [full, bare] = [full, bare].map(|mesh| {
        Some(mesh.get_mesh_vertex_buffer_layout(&mut MeshVertexBufferLayouts::default()))
    });
    let bodies = [
        (Geometry::Billboards, None),
        (Geometry::Meshes, full),
        (Geometry::Meshes, bare),
        (Geometry::Trails, None),
        (Geometry::Tubes, None),
        (Geometry::Ribbons, None),
        (Geometry::Beams, None),
        (Geometry::LargeSpots, None),
        (Geometry::Splats, None),
    ];
    let stage = |shader, entry, defs| PipelineStage { shader, entry, defs, fragment: None };
    let mut stages = Vec::from(
        [1, 4].map(|samples| stage(shaders.get(&DEPTH), "fragment", depth_defs(0, samples))),
    );
    for form in [StorageForm::Buffers, StorageForm::HalfPrecisionBuffers, StorageForm::Texels] {
        for view in views() {
            if form != StorageForm::Texels && view.compositing.is_none() {
                let splatting = splat::pass::describe(SplatKey { view, form }, &shaders, &layouts);
                stages.push(stage(splatting.shader, "splat", splatting.shader_defs));
            }
            for (geometry, mesh) in &bodies {
                let rarer = rarer_looks(*geometry, form, materials).into_iter();
                let rarer = rarer.filter(|_| {
                    view.tonemapping.is_none() && form != StorageForm::HalfPrecisionBuffers
                });
                for look in common_looks(*geometry, form).chain(rarer) {
                    for pass in stages_of(look, view) {
                        let variant = look.in_stage(pass);
                        let is_in_scene =
                            variant.is_lit || variant.is_fogged || pass == Stage::Layered;
                        if view.compositing.is_some() && (is_in_scene || variant.is_soft) {
                            continue;
                        }
                        let scene = is_in_scene.then(|| scene_key(view));
                        let pipeline =
                            PipelineKey { stage: pass, variant, view, mesh: mesh.clone(), scene }
                                .describe(
                                    scene.map(|scene| {
                                        scene_bindings(scene, view, &lights, &features)
                                    }),
                                    &shaders,
                                    &layouts,
                                );
                        stages.extend(stages_in(pipeline));
                    }
                }
            }
        }
    }
    stages.extend(
        liquid_pipelines(&features, &shaders, &layouts, &lights).into_iter().flat_map(stages_in),
    );
    stages
}

/// The defs that change nothing in a stage, though it is given them.
fn ignored_by(entry: &str) -> &'static [&'static str] {
    match entry {
        "vertex" => &[
            "SOLID",
            "MASKED",
            "SOFT",
            "LIT",
            "FOGGED",
            "BEHIND_GLASS",
            "OIT_ENABLED",
            "PREPASS_TARGETS",
        ],
        "fragment" => &[
            "HALF_PRECISION",
            "LARGE_SPOTS",
            "VERTEX_NORMALS",
            "VERTEX_UVS",
            "VERTEX_COLORS",
            "TEXELS",
            "SHADOW",
        ],
        _ => &[],
    }
}

pub(crate) fn variants(lighting_features: &[&str]) -> Vec<ShaderVariant> {
    let mut rig = Rig::with_lights(Device::WebGpu);
    rig.frames(30);
    let features = lighting_features.iter().map(|&def| def.into()).collect();
    let materials = add_materials(rig.world());
    let stages = rig
        .app
        .sub_app_mut(RenderApp)
        .world_mut()
        .run_system_once_with(stages, (features, materials))
        .unwrap();
    let assets = rig.world().resource::<Assets<Shader>>();
    let mut cache =
        ShaderCache::new((), default(), wgpu::DownlevelFlags::all(), |(), source, _| {
            let ShaderCacheSource::Naga(module) = source else { panic!("it was not composed") };
            Ok(module)
        });
    for (id, shader) in assets.iter() {
        let mut shader = shader.clone();
        shader.shader_defs.push(ShaderDefVal::UInt("AVAILABLE_STORAGE_BUFFER_BINDINGS".into(), 8));
        cache.set_shader(id, shader);
    }
    let cache = Arc::new(Mutex::new(cache));
    let composer = |PipelineStage { shader, defs, .. }: &PipelineStage| -> Composer {
        let cache = cache.clone();
        let id = shader.id();
        let defs = defs.clone();
        Box::new(move || cache.lock().unwrap().get(0, id, &defs).unwrap())
    };

    let mut seen = HashSet::new();
    let variant = |stage: &PipelineStage| {
        let names = stage.defs.iter().map(|def| match def {
            ShaderDefVal::Bool(name, _)
            | ShaderDefVal::Int(name, _)
            | ShaderDefVal::UInt(name, _) => name,
        });
        let defs: BTreeSet<_> = names.cloned().collect();
        let relevant: Vec<_> = defs
            .iter()
            .filter(|def| !ignored_by(stage.entry).contains(&def.as_str()))
            .cloned()
            .collect();
        if !seen.insert((stage.shader.id(), stage.entry, relevant)) {
            return None;
        }
        let shader = assets.get(&stage.shader).unwrap();
        let file = ENTRY_FILES.iter().find(|file| shader.path.starts_with(file.path)).unwrap();
        Some(ShaderVariant {
            files: file.with_imports().iter().rev().map(|shader| shader.path.clone()).collect(),
            entry: stage.entry.into(),
            defs,
            checks: match shader.validate_shader {
                ValidateShader::Enabled => wgpu::ShaderRuntimeChecks::checked(),
                ValidateShader::Disabled => wgpu::ShaderRuntimeChecks::unchecked(),
            },
            runs_under_fxc: true,
            zeroes_workgroup_memory: false,
            compose: composer(stage),
            compose_fragment: stage.fragment.as_deref().map(composer),
        })
    };
    stages.iter().filter_map(variant).collect()
}

/// Naga translates these without complaint, into GLSL that ES 3.0 refuses.
#[test]
fn drawing_from_texels_needs_no_function_that_webgl2_lacks() {
    let on_webgl2 = |variant: &&ShaderVariant| {
        variant.defs.contains("TEXELS") && !variant.defs.contains("MESH_PIPELINE")
    };
    let modules: Vec<_> =
        variants(&[]).iter().filter(on_webgl2).map(|variant| (variant.compose)()).collect();
    assert!(modules.len() > 10);
    for module in modules {
        let info =
            Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
        let helpers = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
        let entries = module.entry_points.iter().enumerate();
        let entries = entries.map(|(index, entry)| (&entry.function, info.get_entry_point(index)));
        for (function, info) in helpers.chain(entries) {
            let type_of =
                |value: naga::Handle<Expression>| info[value].ty.inner_with(&module.types);
            for (_, expression) in function.expressions.iter() {
                use MathFunction::*;
                let is_lacking = match *expression {
                    Expression::Select { condition, accept, .. } => {
                        matches!(type_of(condition), TypeInner::Vector { .. })
                            && type_of(accept).scalar_kind() != Some(ScalarKind::Float)
                    }
                    Expression::Math { fun, .. } => matches!(
                        fun,
                        CountOneBits
                            | CountTrailingZeros
                            | ExtractBits
                            | FirstLeadingBit
                            | FirstTrailingBit
                            | Frexp
                            | InsertBits
                            | Ldexp
                            | ReverseBits
                    ),
                    _ => false,
                };
                assert!(!is_lacking, "{:?} has {expression:?}", function.name);
            }
        }
    }
}
