//! Writes the WGSL that calls a material's functions, with whichever parameters each one declares.
//!
//! The fragment stage has no buffers of the swarm, since Bevy's lights may take all that a device allows. So the vertex
//! stage hands it the fields that it reads, as words in flat varyings. The only text of the user's that goes into the
//! glue is the names of fields, as naga has parsed them.

use std::fmt::Write;

use naga::{AddressSpace, Module, Scalar, TypeInner, VectorSize, valid};

use super::reach::Reach;
use crate::{
    gpu::kernel::reflect::plain_name,
    simulation::{
        compiled::{
            user_fields::{
                AttributeCode, AttributeFormat, Component, CustomAttributes, UserStructs,
            },
            user_functions::{check_spelling, function_named, is_texture, texture_names},
        },
        data::attribute_fields::{NumberType, UserField},
    },
};

/// The binding of a material's first texture in group 3. Each is followed by its sampler.
pub(crate) const FIRST_TEXTURE_BINDING: u32 = 12;
/// As many as `VertexOutput` in `draw/look.wgsl` has room for.
const MOST_VARYING_VECTORS: usize = 5;

/// The fields of `Particle` that are not handed on unless they are read.
const FLAT_FIELDS: [(&str, NumberType, usize); 5] = [
    ("position", NumberType::Float, 3),
    ("velocity", NumberType::Float, 3),
    ("color", NumberType::Float, 4),
    ("id", NumberType::Unsigned, 1),
    ("seed", NumberType::Unsigned, 1),
];

/// The statement that calls one of the user's functions on the variable `subject`. It is empty if there is no such function.
fn call(module: &Module, name: &str, subject: &str, textures: &[String]) -> Result<String, String> {
    let Some((_, function)) = function_named(module, name) else {
        return Ok(String::new());
    };
    let color = TypeInner::Vector { size: VectorSize::Quad, scalar: Scalar::F32 };
    let result = match function.result.as_ref().map(|result| &module.types[result.ty].inner) {
        None => "",
        Some(result) if name == "fragment" && *result == color => "subject.color = ",
        Some(_) if name == "fragment" => {
            return Err("`fragment` must return a colour as a `vec4<f32>`, or nothing".into());
        }
        Some(_) => {
            return Err(
                "`vertex` must return nothing; let it take a `ptr<function, Vertex>`".into()
            );
        }
    };
    let argument = |argument: &naga::FunctionArgument| {
        let own = argument.name.as_deref().unwrap_or_default();
        let texture = |name: &str| textures.iter().position(|known| known == name);
        let named = |ty: naga::Handle<naga::Type>| {
            plain_name(module.types[ty].name.as_deref().unwrap_or_default())
        };
        let found = match module.types[argument.ty].inner {
            _ if is_texture(module, argument) => {
                texture(own).map(|index| format!("material_{index}_texture"))
            }
            TypeInner::Sampler { comparison: false } => own
                .strip_suffix("_sampler")
                .and_then(texture)
                .map(|index| format!("material_{index}_sampler")),
            TypeInner::Pointer { base, space: AddressSpace::Function } => {
                (named(base) == subject).then(|| "&subject".into())
            }
            _ => [
                (subject, "subject"),
                ("Particle", "particle"),
                ("Attributes", "own"),
                ("Params", "params"),
            ]
            .into_iter()
            .find_map(|(ty, variable)| (named(argument.ty) == ty).then(|| variable.into())),
        };
        found.ok_or_else(|| {
            format!(
                "the parameter `{own}` of `{name}` must be a `{subject}` or a pointer to one, a `Particle`, `Attributes`, \
                 `Params`, a `texture_2d<f32>`, or a `sampler` that has a texture's name and then `_sampler`"
            )
        })
    };
    let arguments: Result<Vec<_>, _> = function.arguments.iter().map(argument).collect();
    Ok(format!("{result}user::{name}({});", arguments?.join(", ")))
}

/// The components that `fragment` reads, and that the vertex stage must therefore hand on.
fn varyings_of(reach: &Reach, structs: &UserStructs) -> Result<Vec<Component>, String> {
    let builtin =
        FLAT_FIELDS.map(|(name, kind, lanes)| UserField { name: name.into(), kind, lanes });
    let all = [
        ("Particle", "particle", &builtin[..]),
        ("Params", "params", &structs.params),
        ("Attributes", "own", &structs.attributes),
    ];
    let mut varyings = Vec::new();
    for (name, variable, fields) in all {
        let read = fields.iter().filter(|field| reach.reads(name, &field.name));
        varyings.extend(read.flat_map(|field| field.components(variable)));
    }
    if varyings.len() > 4 * MOST_VARYING_VECTORS {
        return Err(format!(
            "`fragment` reads {} numbers of `Params`, `Attributes` and the `Particle`, but may read 20 besides its age, life, size \
             and time; make some of them constants",
            varyings.len()
        ));
    }
    Ok(varyings)
}

/// The generated WGSL, and what was learnt about the material in writing it.
pub(super) struct Glue {
    pub vertex: String,
    pub fragment: String,
    /// A whole shader that calls each function in its stage, and needs no module of drawing.
    pub trial: String,
    pub params: Vec<UserField>,
    pub attributes: CustomAttributes,
    pub textures: Vec<String>,
    pub varying_vectors: u8,
    pub has_vertex: bool,
    pub reads_color: bool,
    pub reads_depth: bool,
}

impl Glue {
    /// `import` is the name by which the user's file is imported.
    pub fn new(module: &Module, import: &str, format: AttributeFormat) -> Result<Self, String> {
        let structs = UserStructs::of(module)?;
        check_spelling(module, &["vertex", "fragment"])?;
        let textures = texture_names(module, &["vertex", "fragment"])?;
        let vertex = call(module, "vertex", "Vertex", &textures)?;
        let fragment = call(module, "fragment", "Fragment", &textures)?;
        if vertex.is_empty() && fragment.is_empty() {
            return Err("it has no function `vertex` or `fragment`; write them as plain functions, with no `@fragment`".into());
        }
        // The validator works out the type of each expression.
        let types =
            valid::Validator::new(valid::ValidationFlags::empty(), valid::Capabilities::all())
                .validate(module)
                .map_err(|error| error.to_string())?;
        let [of_vertex, of_fragment] =
            ["vertex", "fragment"].map(|name| Reach::of(module, &types, name));
        if of_vertex.calls("scene_color") || of_vertex.calls("scene_distance") {
            return Err(
                "`vertex` reads the scene, which only `fragment` can do; move that there".into()
            );
        }
        let varyings = varyings_of(&of_fragment, &structs)?;

        let mut head =
            format!("\n#import \"{import}\" as user\n#import bevy_motes::material as host\n");
        for (index, binding) in
            (FIRST_TEXTURE_BINDING..).step_by(2).take(textures.len()).enumerate()
        {
            _ = writeln!(
                head,
                "@group(3) @binding({binding}) var material_{index}_texture: texture_2d<f32>;"
            );
            _ = writeln!(
                head,
                "@group(3) @binding({}) var material_{index}_sampler: sampler;",
                binding + 1
            );
        }
        let AttributeCode { load, attributes, .. } =
            AttributeCode::new(&structs.attributes, format);
        let (mut loaded, mut blank) = (load, String::new());
        if !structs.attributes.is_empty() {
            blank += "var own: user::Attributes;";
        }
        if !structs.params.is_empty() {
            let params =
                structs.params_from(|index| format!("table::table_at(first_param + {index}u)"));
            _ = write!(loaded, "let params = {params};");
            blank += "var params: user::Params;";
        }
        let (mut packed, mut unpacked) = (String::new(), String::new());
        for (index, Component { kind, path }) in varyings.iter().enumerate() {
            let word = format!("handed[{}][{}]", index / 4, index % 4);
            _ = write!(packed, "{word} = bitcast<u32>({path});");
            _ = write!(unpacked, "{path} = bitcast<{}>({word});", kind.wgsl());
        }
        let handed = format!("array<vec4<u32>, {MOST_VARYING_VECTORS}>");
        Ok(Self {
            has_vertex: !vertex.is_empty(),
            reads_color: of_fragment.calls("scene_color"),
            reads_depth: of_fragment.calls("scene_distance"),
            vertex: format!(
                "{head}#import bevy_motes::attributes as words\n#import bevy_motes::tables as table\n\
                 fn hook_vertex(before: host::Vertex, particle: host::Particle, slot: u32, first_param: u32) -> host::Vertex {{\n\
                 var subject = before; {loaded} {vertex} return subject; }}\n\
                 fn hook_varyings(particle: host::Particle, slot: u32, first_param: u32) -> {handed} {{\n\
                 var handed: {handed}; {loaded} {packed} return handed; }}\n"
            ),
            fragment: format!(
                "{head}fn hook_fragment(before: host::Fragment, blended: host::Particle, handed: {handed}) -> host::Fragment {{\n\
                 var subject = before; var particle = blended; {blank} {unpacked} {fragment} return subject; }}\n"
            ),
            trial: format!(
                "{head}@vertex fn trial_vertex() -> @builtin(position) vec4<f32> {{\n\
                 var subject: host::Vertex; var particle: host::Particle; {blank}\n{vertex}\nreturn subject.color; }}\n\
                 @fragment fn trial_fragment() -> @location(0) vec4<f32> {{\n\
                 var subject: host::Fragment; var particle: host::Particle; {blank}\n{fragment}\nreturn subject.color; }}\n"
            ),
            params: structs.params,
            attributes,
            textures,
            varying_vectors: varyings.len().div_ceil(4) as u8,
        })
    }
}
