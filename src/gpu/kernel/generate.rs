//! Writes the WGSL that follows from Rust's declarations: constants, and functions that read and write
//! [records](Record).
//!
//! A shader declares each record's struct by hand, and no shader counts entries or lanes. The test
//! `every_record_has_the_layout_of_its_wgsl_struct` compares every struct that is used here with its Rust type.

use std::{collections::BTreeSet, fmt::Write};

use bevy::reflect::{PartialReflect, ReflectRef};

use crate::gpu::{
    layout::Layout,
    record::{GpuEnum, Record},
};

/// The text that is appended to one shader.
#[derive(Default)]
pub(crate) struct Wgsl {
    pub text: String,
    /// The Rust layout of each record that the text uses, named as the shader names its struct.
    pub records: Vec<Layout>,
}

/// A Rust number that WGSL has a literal for.
pub(crate) trait Literal {
    /// The name of its WGSL type, and the literal.
    fn in_wgsl(self) -> (&'static str, String);
}

impl Literal for u32 {
    fn in_wgsl(self) -> (&'static str, String) {
        ("u32", format!("{self}u"))
    }
}

impl Literal for i32 {
    fn in_wgsl(self) -> (&'static str, String) {
        ("i32", self.to_string())
    }
}

impl Literal for f32 {
    fn in_wgsl(self) -> (&'static str, String) {
        ("f32", format!("{self:?}"))
    }
}

/// Gives a shader Rust constants under their own names.
macro_rules! constants {
    ($wgsl:expr, $($name:ident),+ $(,)?) => {{
        $($wgsl.constant(stringify!($name), $name);)+
    }};
}
pub(crate) use constants;

impl Wgsl {
    pub fn line(&mut self, line: impl AsRef<str>) {
        _ = writeln!(self.text, "{}", line.as_ref());
    }

    pub fn constant(&mut self, name: &str, value: impl Literal) {
        let (scalar, literal) = value.in_wgsl();
        self.line(format!("const {name}: {scalar} = {literal};"));
    }

    /// A constant for each variant: with the prefix `BLEND`, the variant `Additive` is `BLEND_ADDITIVE`.
    pub fn variants<E: GpuEnum>(&mut self, prefix: &str) {
        for (variant, name) in E::VARIANTS {
            self.constant(&format!("{prefix}_{}", upper_snake_case(name)), variant.id());
        }
    }

    /// The number of entries of a record: `SPAWN_ENTRIES` for `Spawn`.
    pub fn entry_count<R: Record>(&mut self) {
        let name = self.checked::<R>("");
        self.constant(&format!("{}_ENTRIES", upper_snake_case(&name)), R::ENTRIES);
    }

    /// For a record that atomics add to, word by word: its length, as `HIT_TOTALS_WORDS` for `HitTotals`,
    /// and the first word of each field, as `HIT_TOTALS_COUNT` for its `count`.
    pub fn word_offsets<R: Record>(&mut self) {
        let prefix = upper_snake_case(&self.checked::<R>(""));
        self.constant(&format!("{prefix}_WORDS"), R::WORDS as u32);
        for (name, field) in fields_of(&Layout::probe_record::<R>()) {
            let first = Layout::of_probe(field).fields[0].offset / 4;
            self.constant(&format!("{prefix}_{}", name.to_uppercase()), first);
        }
    }

    /// `fn <name>(at: u32) -> R`, which reads the record whose first entry is `at`. `source` is the WGSL
    /// function that returns one entry.
    pub fn loader<R: Record>(&mut self, name: &str, source: &str) {
        self.checked::<R>("");
        self.load(name, &Layout::probe_record::<R>(), source);
    }

    /// As [`loader`](Self::loader), with a function `<prefix>_<field>` for each field. Hot loops use
    /// these to read no more entries than they need.
    pub fn field_loaders<R: Record>(&mut self, prefix: &str, source: &str) {
        self.checked::<R>("");
        for (name, field) in fields_of(&Layout::probe_record::<R>()) {
            self.load(&format!("{prefix}_{name}"), field, source);
        }
    }

    /// `fn <name>(record: R) -> array<u32, N>`, which gives the words that stand for a record.
    pub fn encoder<R: Record>(&mut self, name: &str) {
        let record = self.checked::<R>("");
        let words = self.encoded::<R>("", "record");
        let (count, words) = (words.len(), words.join(", "));
        self.line(format!(
            "fn {name}(record: {record}) -> array<u32, {count}> {{ return array({words}); }}"
        ));
    }

    /// An expression for each word that stands for the record `value`, whose struct `module` declares.
    pub fn encoded<R: Record>(&mut self, module: &str, value: &str) -> Vec<String> {
        self.checked::<R>(module);
        let mut words = vec!["0u".to_owned(); R::WORDS];
        for field in Layout::of_probe(&Layout::probe_record::<R>()).fields {
            words[field.offset as usize / 4] = format!("bitcast<u32>({value}{})", field.path);
        }
        words
    }

    /// An expression for a record whose struct `module` declares. `entry` gives an expression for one of its entries.
    pub fn decoded<R: Record>(
        &mut self,
        module: &str,
        mut entry: impl FnMut(u32) -> String,
    ) -> String {
        self.checked::<R>(module);
        expression(&Layout::probe_record::<R>(), &format!("{module}::"), &mut entry)
    }

    /// Lists a record for the layout test, and returns the name of its struct. `module` is empty for the shader's own.
    fn checked<R: Record>(&mut self, module: &str) -> String {
        let mut layout = Layout::of_probe(&Layout::probe_record::<R>());
        if !module.is_empty() {
            layout.name = format!("{module}::{}", layout.name);
        }
        let name = layout.name.clone();
        if !self.records.contains(&layout) {
            self.records.push(layout);
        }
        name
    }

    /// Each entry is read once, however many fields lie in it.
    fn load(&mut self, name: &str, probe: &dyn PartialReflect, source: &str) {
        let mut used = BTreeSet::new();
        let value = expression(probe, "", &mut |index| {
            used.insert(index);
            format!("entry_{index}")
        });
        self.line(format!("fn {name}(at: u32) -> {} {{", type_of(probe)));
        for index in used {
            self.line(format!("    let entry_{index} = {source}(at + {index}u);"));
        }
        self.line(format!("    return {value};\n}}"));
    }
}

/// `HalfSpace` becomes `HALF_SPACE`.
fn upper_snake_case(name: &str) -> String {
    let words = name.char_indices().map(|(index, letter)| {
        let gap = if index > 0 && letter.is_uppercase() { "_" } else { "" };
        format!("{gap}{}", letter.to_ascii_uppercase())
    });
    words.collect()
}

fn fields_of(value: &dyn PartialReflect) -> Vec<(&str, &dyn PartialReflect)> {
    value.reflect_ref().as_struct().map_or(Vec::new(), |fields| fields.iter_fields().collect())
}

/// Whether WGSL has a scalar or a vector for this type. All of glam's are, quaternions too.
fn is_numeric(value: &dyn PartialReflect) -> bool {
    matches!(value.reflect_ref(), ReflectRef::Opaque(_))
        || value.reflect_type_path().starts_with("glam::")
}

fn type_of(probe: &dyn PartialReflect) -> String {
    let layout = Layout::of_probe(probe);
    match (probe.reflect_ref(), &layout.fields[..]) {
        (ReflectRef::Array(items), _) => {
            let item = items.get(0).expect("an array in a record has an item");
            format!("array<{}, {}>", type_of(item), items.len())
        }
        _ if !is_numeric(probe) => layout.name,
        (_, [only]) => only.scalar.into(),
        (_, lanes) => format!("vec{}<{}>", lanes.len(), lanes[0].scalar),
    }
}

/// Builds a value from the entries that it lies in. `module` goes before the name of a struct.
fn expression(
    probe: &dyn PartialReflect,
    module: &str,
    entry: &mut dyn FnMut(u32) -> String,
) -> String {
    if is_numeric(probe) {
        let lanes = Layout::of_probe(probe).fields;
        let swizzle: String =
            lanes.iter().map(|lane| ['x', 'y', 'z', 'w'][lane.offset as usize / 4 % 4]).collect();
        let words = format!("{}.{swizzle}", entry(lanes[0].offset / 16));
        return match lanes[0].scalar {
            "u32" => words,
            _ => format!("bitcast<{}>({words})", type_of(probe)),
        };
    }
    let members: Vec<_> = match probe.reflect_ref() {
        ReflectRef::Array(items) => items.iter().collect(),
        _ => fields_of(probe).into_iter().map(|(_, field)| field).collect(),
    };
    let arguments: Vec<_> =
        members.into_iter().map(|member| expression(member, "", entry)).collect();
    format!("{module}{}({})", type_of(probe), arguments.join(", "))
}

#[cfg(test)]
mod tests {
    use bevy::prelude::*;
    use bytemuck::{Pod, Zeroable};

    use super::*;

    #[derive(Clone, Copy, Pod, Zeroable, Reflect)]
    #[repr(C)]
    struct LightProbe {
        rotation: Quat,
        position: Vec3,
        layers: u32,
        cell: IVec2,
        #[reflect(ignore)]
        padding: [u32; 2],
    }

    #[test]
    fn a_loader_takes_each_field_from_the_lanes_that_rust_writes_it_to() {
        let mut wgsl = Wgsl::default();
        wgsl.entry_count::<LightProbe>();
        wgsl.loader::<LightProbe>("probe_at", "table_at");
        let expected = "const LIGHT_PROBE_ENTRIES: u32 = 3u;
fn probe_at(at: u32) -> LightProbe {
    let entry_0 = table_at(at + 0u);
    let entry_1 = table_at(at + 1u);
    let entry_2 = table_at(at + 2u);
    return LightProbe(bitcast<vec4<f32>>(entry_0.xyzw), bitcast<vec3<f32>>(entry_1.xyz), entry_1.w, \
bitcast<vec2<i32>>(entry_2.xy));
}
";
        assert_eq!((wgsl.text.as_str(), wgsl.records.len()), (expected, 1));

        let probe = LightProbe { layers: 7, cell: IVec2::new(-1, 2), ..LightProbe::zeroed() };
        let entries = [UVec4::ZERO, UVec4::new(0, 0, 0, 7), UVec4::new(u32::MAX, 2, 0, 0)];
        assert_eq!(probe.to_entries(), entries);
    }
}
