//! Composes the variants of the drawing shaders, for browsers that the tests may never run in.

use std::sync::Arc;

use bevy::{
    ecs::system::RunSystemOnce,
    mesh::MeshVertexBufferLayouts,
    pbr::MeshPipelineKey,
    prelude::*,
    render::RenderApp,
    shader::{ShaderCache, ShaderCacheSource, ShaderDefVal},
};
use naga::{
    Expression, MathFunction, ScalarKind, TypeInner,
    valid::{Capabilities, ValidationFlags, Validator},
};

use super::{
    look::{Form, Geometry, Variant},
    pipeline::{DEPTH, Key, Layouts, Shaders, ViewKey},
    scene::Lights,
    splat,
};
use crate::{
    rig::{Device, Rig},
    shader_tests::write_for_browser,
};

type Stage = (Handle<Shader>, Vec<ShaderDefVal>);

fn stages(shaders: Res<Shaders>, layouts: Res<Layouts>, lights: Lights) -> Vec<Stage> {
    let mesh = Mesh::from(Cuboid::default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, vec![[1.0_f32; 4]; 24]);
    let mesh = mesh.get_mesh_vertex_buffer_layout(&mut MeshVertexBufferLayouts::default());
    let view = |is_hdr: bool| ViewKey {
        format: wgpu::TextureFormat::Rgba16Float,
        samples: if is_hdr { 4 } else { 1 },
        tonemapping: (!is_hdr).then(default),
        dithers: !is_hdr,
        compositing: None,
    };
    let mut stages =
        vec![(shaders.get(&DEPTH), Vec::new()), (shaders.get(&DEPTH), vec!["MULTISAMPLED".into()])];
    for form in [Form::Buffers, Form::CompactBuffers, Form::Texels] {
        for geometry in [
            Geometry::Billboards,
            Geometry::Meshes,
            Geometry::Trails,
            Geometry::LargeSpots,
            Geometry::Splats,
        ] {
            let is_splat = matches!(geometry, Geometry::LargeSpots | Geometry::Splats);
            for choices in 0..if is_splat { 2 * u32::from(form != Form::Texels) } else { 1 << 8 } {
                let [
                    is_hdr,
                    is_textured,
                    is_sorted,
                    is_solid,
                    is_masked,
                    is_soft,
                    is_lit,
                    is_fogged,
                ] = std::array::from_fn(|bit| choices >> bit & 1 == 1);
                if (is_masked && !is_solid) || (is_solid && (is_sorted || is_soft)) {
                    continue;
                }
                let variant = Variant {
                    geometry,
                    form,
                    is_textured,
                    is_sorted,
                    is_solid,
                    is_masked,
                    is_soft,
                    is_lit,
                    is_fogged,
                };
                let scene = (is_lit || is_fogged).then(|| {
                    (MeshPipelineKey::DISTANCE_FOG | MeshPipelineKey::SHADOW_FILTER_METHOD_GAUSSIAN)
                        .bits()
                });
                let key = Key {
                    variant,
                    view: view(is_hdr),
                    mesh: (geometry == Geometry::Meshes).then(|| mesh.clone()),
                    scene,
                };
                let pipeline = key.describe(
                    scene.map(|scene| lights.bindings(scene).unwrap()),
                    &shaders,
                    &layouts,
                );
                // Each stage ignores some of the choices.
                stages.extend(
                    (!is_hdr && !is_soft && !is_masked)
                        .then_some((pipeline.vertex.shader, pipeline.vertex.shader_defs)),
                );
                let fragment = pipeline.fragment.filter(|_| {
                    form == Form::Buffers && !is_sorted && !(is_hdr && scene.is_some())
                });
                stages.extend(fragment.map(|fragment| (fragment.shader, fragment.shader_defs)));
                let splatting =
                    is_splat.then(|| splat::pass::describe((key.view, form), &shaders, &layouts));
                stages.extend(splatting.map(|pipeline| (pipeline.shader, pipeline.shader_defs)));
            }
        }
    }
    stages
}

fn compose(is_wanted: impl Fn(&Stage) -> bool) -> Vec<Arc<naga::Module>> {
    let mut rig = Rig::with_lights(Device::WebGpu);
    rig.frames(30);
    let stages = rig.app.sub_app_mut(RenderApp).world_mut().run_system_once(stages).unwrap();
    let mut cache =
        ShaderCache::new((), default(), wgpu::DownlevelFlags::all(), |(), source, _| {
            let ShaderCacheSource::Naga(module) = source else { panic!("it was not composed") };
            Ok(module)
        });
    for (id, shader) in rig.world().resource::<Assets<Shader>>().iter() {
        let mut shader = shader.clone();
        shader.shader_defs.push(ShaderDefVal::UInt("AVAILABLE_STORAGE_BUFFER_BINDINGS".into(), 8));
        cache.set_shader(id, shader);
    }
    let wanted = stages.into_iter().filter(is_wanted);
    wanted.map(|(shader, defs)| cache.get(0, shader.id(), &defs).unwrap()).collect()
}

#[test]
#[ignore = "`scripts/web test` runs it"]
fn write_every_drawing_shader() {
    compose(|_| true).iter().for_each(|module| write_for_browser("draw", module));
}

/// Naga translates these without complaint, into GLSL that ES 3.0 refuses.
#[test]
fn drawing_from_texels_needs_no_function_that_webgl2_lacks() {
    let texels = Form::Texels.def().unwrap().into();
    let modules = compose(|(_, defs)| defs.contains(&texels) && !defs.contains(&"SCENE".into()));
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
