//! Checks every variant of the built-in shaders for devices that the tests may never run on.
//!
//! `kernels.rs` and `draw/variants.rs` list the variants. The first test fails if a shader has an entry
//! point or a shader def that those lists leave out, so a new shader cannot escape the others.

mod kernels;
mod records;
mod sources;
mod translate;

use std::{
    collections::BTreeSet,
    hash::BuildHasher,
    path::PathBuf,
    sync::{Arc, LazyLock},
};

use bevy::platform::hash::FixedHasher;
use naga::{Binding, BuiltIn, Module, TypeInner, back::hlsl::ShaderModel};
use rayon::prelude::*;

/// One entry point with one choice of shader defs.
pub(crate) struct ShaderVariant {
    /// The path of its file, as an `EmbeddedShader` has it, and then those of the files that it imports.
    pub files: Vec<String>,
    pub entry: String,
    pub defs: BTreeSet<String>,
    /// Whether a device that has FXC ever runs it.
    pub runs_under_fxc: bool,
    /// The runtime checks that wgpu is asked to add.
    pub checks: wgpu::ShaderRuntimeChecks,
    pub zeroes_workgroup_memory: bool,
    pub compose: Composer,
    /// For a vertex shader, the fragment shader of its pipeline.
    pub compose_fragment: Option<Composer>,
}

pub(crate) type Composer = Box<dyn Fn() -> Arc<Module> + Send + Sync>;

impl ShaderVariant {
    /// A name that is unique among the variants, and can be a file's.
    fn name(&self) -> String {
        let file = self.files[0].rsplit('/').next().unwrap().trim_end_matches(".wgsl");
        let hash = FixedHasher.hash_one((&self.files, &self.defs)) as u32;
        format!("{file}-{}-{hash:08x}", self.entry)
    }

    fn describe(&self) -> String {
        format!("`{}` of {} with {:?}", self.entry, self.files[0], self.defs)
    }

    /// Whether both are the same entry point for the same compilers, whatever their defs.
    fn is_like(&self, other: &Self) -> bool {
        (&self.files[0], &self.entry, self.runs_under_fxc)
            == (&other.files[0], &other.entry, other.runs_under_fxc)
    }
}

static VARIANTS: LazyLock<Vec<ShaderVariant>> = LazyLock::new(|| variants(&LIGHTING_FEATURES));

/// The defs of Bevy's cargo features for lighting.
const LIGHTING_FEATURES: [&str; 4] =
    ["AREA_LIGHT_LUTS", "BLUE_NOISE_TEXTURE", "DFG_LUT", SOFT_SHADOWS];
const SOFT_SHADOWS: &str = "PCSS_SAMPLERS_AVAILABLE";

fn variants(lighting_features: &[&str]) -> Vec<ShaderVariant> {
    let mut variants = kernels::variants();
    variants.extend(crate::draw::variants::variants(lighting_features));
    variants
}

/// Few enough variants for Microsoft's compilers: of each entry point, the smallest, and then the largest
/// that adds a shader def until each of its defs is in one.
fn extremes() -> Vec<&'static ShaderVariant> {
    let mut by_size: Vec<_> = VARIANTS.iter().collect();
    by_size.sort_by_key(|variant| variant.defs.len());
    let mut chosen: Vec<&ShaderVariant> = Vec::new();
    for &variant in &by_size {
        // A variant is chosen if it is the first of its entry point, or lacks a def that all chosen so far have.
        let alike = || chosen.iter().filter(|other| other.is_like(variant));
        let in_all = |def: &&String| alike().all(|other| other.defs.contains(*def));
        let mut defs = alike().flat_map(|other| &other.defs).filter(in_all);
        if alike().next().is_none() || defs.any(|def| !variant.defs.contains(def)) {
            chosen.push(variant);
        }
    }
    let mut largest: Vec<&ShaderVariant> = Vec::new();
    for &variant in by_size.iter().rev() {
        let is_covered =
            |def| largest.iter().any(|other| other.is_like(variant) && other.defs.contains(def));
        if !variant.defs.iter().all(is_covered) {
            largest.push(variant);
        }
    }
    largest.retain(|variant| !chosen.iter().any(|other| std::ptr::eq(*variant, *other)));
    [chosen, largest].concat()
}

#[test]
fn the_variants_have_every_entry_point_and_every_shader_def_both_ways() {
    let variants = extremes();
    for source in sources::all() {
        let using =
            || variants.iter().filter(|variant| variant.files.iter().any(|file| source.is(file)));
        for entry in &source.entry_points {
            let is_listed =
                using().any(|variant| source.is(&variant.files[0]) && variant.entry == *entry);
            assert!(is_listed, "no variant is of `{entry}` in {:?}", source.path);
        }
        for def in &source.defs {
            let ways: BTreeSet<_> = using().map(|variant| variant.defs.contains(def)).collect();
            assert_eq!(
                ways.len(),
                2,
                "the variants of {:?} have `{def}` only as {ways:?}",
                source.path
            );
        }
    }
}

/// Naga's HLSL drops subgroup built-ins in a struct, and gives `num_workgroups` there the group's id. A
/// fragment's position must be in the struct of its inputs, and is translated rightly.
fn built_ins_in_structs(module: &Module) -> Vec<BuiltIn> {
    let arguments = module.entry_points.iter().flat_map(|entry| &entry.function.arguments);
    let members = arguments.flat_map(|argument| match &module.types[argument.ty].inner {
        TypeInner::Struct { members, .. } => &members[..],
        _ => &[],
    });
    let built_ins = members.filter_map(|member| match member.binding {
        Some(Binding::BuiltIn(BuiltIn::Position { .. })) => None,
        Some(Binding::BuiltIn(built_in)) => Some(built_in),
        _ => None,
    });
    built_ins.collect()
}

#[test]
fn built_ins_in_a_struct_are_found() {
    let text = "struct Group { @builtin(num_workgroups) count: vec3<u32> }
        @compute @workgroup_size(1) fn main(group: Group) {}";
    let module = naga::front::wgsl::parse_str(text).unwrap();
    assert_eq!(built_ins_in_structs(&module), [BuiltIn::NumWorkGroups]);
}

/// Composing a kernel also checks it against the limits of the smallest device that runs it, which has
/// no subgroup operations.
#[test]
fn every_variant_translates_to_hlsl_msl_and_glsl() {
    VARIANTS.par_iter().for_each(|variant| {
        let module = (variant.compose)();
        assert_eq!(built_ins_in_structs(&module), [], "in {}", variant.describe());
        let shader = translate::Shader::new(variant, &module);
        let translated = [shader.hlsl(ShaderModel::V5_1, None), shader.msl(), shader.glsl()];
        if let Some(error) = translated.into_iter().find_map(Result::err) {
            panic!("{} does not translate: {error}", variant.describe());
        }
    });
}

fn write(name: String, text: String) {
    let folder =
        PathBuf::from(std::env::var_os("MOTES_SHADER_FOLDER").expect("a script names a folder"));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(name), text).unwrap();
}

#[test]
#[ignore = "`scripts/web test` runs it"]
fn write_wgsl() {
    // A browser refuses Bevy's own code for soft shadows, and wgpu offers no subgroup operations there.
    let features = Vec::from_iter(LIGHTING_FEATURES.into_iter().filter(|def| *def != SOFT_SHADOWS));
    variants(&features).par_iter().filter(|variant| !variant.defs.contains("SUBGROUPS")).for_each(
        |variant| {
            let module = (variant.compose)();
            write(variant.name() + ".wgsl", translate::Shader::new(variant, &module).wgsl());
        },
    );
}

#[test]
#[ignore = "`scripts/windows` runs it"]
fn write_hlsl() {
    let is_all = std::env::var_os("MOTES_ALL_VARIANTS").is_some_and(|value| !value.is_empty());
    let variants = if is_all { Vec::from_iter(&*VARIANTS) } else { extremes() };
    variants.par_iter().for_each(|variant| {
        let module = (variant.compose)();
        let fragment = variant.compose_fragment.as_ref().map(|compose| compose());
        let shader = translate::Shader::new(variant, &module);
        // FXC's only model, and the oldest and the newest that wgpu asks of its own build of DXC.
        for (model, compiler) in
            [(ShaderModel::V5_1, "fxc"), (ShaderModel::V6_0, "dxc60"), (ShaderModel::V6_7, "dxc67")]
        {
            if model != ShaderModel::V5_1 || variant.runs_under_fxc {
                write(
                    format!("{}.{compiler}.hlsl", variant.name()),
                    shader.hlsl(model, fragment.as_deref()).unwrap(),
                );
            }
        }
    });
}
