//! The layout of Rust types on the GPU, and its comparison with a shader's.

use std::{any::TypeId, fmt, mem::MaybeUninit, sync::Mutex};

use bevy::{
    prelude::*,
    reflect::{PartialReflect, ReflectRef},
    tasks::ComputeTaskPool,
    utils::TypeIdMap,
};
use encase::{
    ShaderSize, ShaderType,
    internal::{CreateFrom, Reader, WriteInto, Writer},
};

use super::lock;

/// A type that can live in a GPU buffer.
///
/// `u32`, `i32`, `f32`, Bevy's vectors and matrices, and arrays of them all qualify. For a struct
/// of these, derive the traits below: `ShaderType` pads it as WGSL does, and `Reflect` gives the
/// field names that a layout error quotes.
///
/// ```
/// # use bevy::{prelude::*, render::render_resource::ShaderType};
/// #[derive(Clone, Copy, ShaderType, Reflect)]
/// struct Boid {
///     position: Vec3,
///     speed: f32,
/// }
/// ```
#[diagnostic::on_unimplemented(note = "add `#[derive(Clone, Copy, ShaderType, Reflect)]`")]
pub trait GpuType: ShaderType + ShaderSize + WriteInto + CreateFrom + Reflect + Copy {}

impl<T: ShaderType + ShaderSize + WriteInto + CreateFrom + Reflect + Copy> GpuType for T {}

/// One scalar inside a type.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    /// The path to the scalar, such as `.position.x`. It is empty if the type is itself a scalar.
    pub path: String,
    pub offset: u32,
    /// The WGSL name of its type.
    pub scalar: &'static str,
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = self.path.trim_start_matches('.');
        let name = if name.is_empty() { "value" } else { name };
        write!(f, "`{name}` ({} at byte {})", self.scalar, self.offset)
    }
}

/// A type flattened to its scalars, in order of offset.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    pub name: String,
    pub fields: Vec<Field>,
    /// The distance in bytes between two values of the type in an array.
    pub stride: u32,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 24;
        write!(f, "{}, stride {}:", self.name, self.stride)?;
        self.fields.iter().take(SHOWN).try_for_each(|field| write!(f, " {field}"))?;
        match self.fields.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

impl Layout {
    /// A record in which each word holds its own offset in bytes.
    pub fn probe_record<R: bytemuck::Pod>() -> R {
        let offsets: Vec<u32> = (0..size_of::<R>() as u32).step_by(4).collect();
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&offsets))
    }

    /// The layout of a [`probe_record`](Self::probe_record), or of one field of it, with no stride.
    pub fn of_probe(probe: &dyn PartialReflect) -> Self {
        let mut fields = Vec::new();
        visit_scalars(probe, String::new(), &mut |field, _| fields.push(field));
        Self { name: probe.reflect_short_type_path().into(), fields, stride: 0 }
    }

    /// The first way in which this Rust layout differs from a WGSL one.
    pub fn difference(&self, wgsl: &Layout, in_array: bool) -> Option<String> {
        for (ours, theirs) in self.fields.iter().zip(&wgsl.fields) {
            if (ours.offset, ours.scalar) != (theirs.offset, theirs.scalar) {
                return Some(format!("Rust has {ours} where WGSL has {theirs}"));
            }
            // Names may differ, but one name in two places means that fields were swapped.
            if ours.path != theirs.path
                && let Some(moved) = wgsl.fields.iter().find(|field| field.path == ours.path)
            {
                return Some(format!("Rust has {ours}, but WGSL has {moved}"));
            }
        }
        if let Some(extra) = self.fields.get(wgsl.fields.len()) {
            return Some(format!("only Rust has {extra}"));
        }
        if let Some(extra) = wgsl.fields.get(self.fields.len()) {
            return Some(format!("only WGSL has {extra}"));
        }
        (in_array && self.stride != wgsl.stride).then(|| {
            format!("elements are {} bytes apart in Rust and {} in WGSL", self.stride, wgsl.stride)
        })
    }
}

/// The GPU layout of a Rust type, found once and cached.
#[derive(Debug)]
pub(crate) struct RustLayout {
    pub id: TypeId,
    pub layout: Layout,
    /// Whether the type is nothing but 32-bit scalars, in the same places in memory as on the GPU.
    /// Its bytes can then be copied as they are.
    verbatim: bool,
}

impl RustLayout {
    pub fn of<T: GpuType>() -> &'static Self {
        static KNOWN: Mutex<Option<TypeIdMap<&'static RustLayout>>> = Mutex::new(None);
        lock(&KNOWN)
            .get_or_insert_default()
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Box::leak(Box::new(Self::probe::<T>())))
    }

    /// Decodes a value from words that each hold their own offset, then asks every field what it
    /// got. This finds where `encase` really puts things, whatever attributes the type has.
    fn probe<T: GpuType>() -> Self {
        let stride = stride::<T>();
        let offsets: Vec<u32> = (0..stride as u32).step_by(4).collect();
        let value = decode_one::<T>(bytemuck::cast_slice(&offsets));
        let base = std::ptr::from_ref(&value).addr();

        let mut fields = Vec::new();
        let mut in_place = true;
        visit_scalars(&value, String::new(), &mut |field, address| {
            in_place &= address == base + field.offset as usize;
            fields.push(field);
        });
        fields.sort_by_key(|field| field.offset);
        let dense = fields.iter().map(|field| field.offset).eq(offsets);
        Self {
            id: TypeId::of::<T>(),
            verbatim: in_place && dense && size_of::<T>() == stride,
            layout: Layout {
                name: value.reflect_short_type_path().into(),
                fields,
                stride: stride as u32,
            },
        }
    }
}

fn visit_scalars(value: &dyn PartialReflect, path: String, found: &mut dyn FnMut(Field, usize)) {
    let scalar = None
        .or_else(|| value.try_downcast_ref::<u32>().map(|bits| ("u32", *bits)))
        .or_else(|| value.try_downcast_ref::<i32>().map(|bits| ("i32", *bits as u32)))
        .or_else(|| value.try_downcast_ref::<f32>().map(|bits| ("f32", bits.to_bits())));
    if let Some((scalar, offset)) = scalar {
        return found(Field { path, offset, scalar }, std::ptr::from_ref(value).addr());
    }
    match value.reflect_ref() {
        ReflectRef::Struct(fields) => {
            for (name, field) in fields.iter_fields() {
                visit_scalars(field, format!("{path}.{name}"), found);
            }
        }
        ReflectRef::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                visit_scalars(item, format!("{path}[{index}]"), found);
            }
        }
        _ => {}
    }
}

/// The bytes from one `T` to the next on the GPU.
pub(crate) const fn stride<T: GpuType>() -> usize {
    <[T; 1]>::SHADER_SIZE.get() as usize
}

/// Lays values out as the GPU wants them.
pub(crate) fn encode<T: GpuType>(values: &[T]) -> Vec<u8> {
    if RustLayout::of::<T>().verbatim {
        // SAFETY: every byte of a verbatim type belongs to an initialised scalar.
        let bytes =
            unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        return bytes.to_vec();
    }
    let mut bytes = vec![0; values.len() * stride::<T>()];
    for (value, slot) in values.iter().zip(bytes.chunks_exact_mut(stride::<T>())) {
        value.write_into(&mut Writer::new(value, slot, 0).expect("a stride holds one value"));
    }
    bytes
}

/// Reads the value that `bytes` begin with.
pub(crate) fn decode_one<T: GpuType>(bytes: &[u8]) -> T {
    T::create_from(&mut Reader::new::<T>(bytes, 0).expect("a stride holds one value"))
}

/// Replaces `values` with those in `bytes`, keeping its allocation.
pub(crate) fn decode_into<T: GpuType>(bytes: &[u8], values: &mut Vec<T>) {
    /// One thread cannot copy as fast as memory goes, so larger reads are split into tasks of this
    /// size.
    const PIECE_BYTES: usize = 1 << 20;
    let len = bytes.len() / stride::<T>();
    values.clear();
    values.reserve(len);
    let per_piece = PIECE_BYTES.div_ceil(stride::<T>());
    let pieces = bytes
        .chunks(per_piece * stride::<T>())
        .zip(values.spare_capacity_mut()[..len].chunks_mut(per_piece));
    match ComputeTaskPool::try_get().filter(|_| len > 2 * per_piece) {
        Some(pool) => {
            pool.scope(|scope| {
                pieces.for_each(|(bytes, slots)| scope.spawn(async move { fill(slots, bytes) }));
            });
        }
        None => pieces.for_each(|(bytes, slots)| fill(slots, bytes)),
    }
    // SAFETY: `fill` has written each of the first `len` slots.
    unsafe { values.set_len(len) };
}

fn fill<T: GpuType>(slots: &mut [MaybeUninit<T>], bytes: &[u8]) {
    let bytes = &bytes[..slots.len() * stride::<T>()];
    if RustLayout::of::<T>().verbatim {
        // SAFETY: both have the same size, and a verbatim type holds only `u32`, `i32` and `f32`, for
        // which any bits are valid.
        unsafe {
            std::ptr::copy_nonoverlapping(bytes.as_ptr(), slots.as_mut_ptr().cast(), bytes.len())
        };
    } else {
        slots
            .iter_mut()
            .zip(bytes.chunks_exact(stride::<T>()))
            .for_each(|(slot, bytes)| _ = slot.write(decode_one(bytes)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Copy, Debug, PartialEq, ShaderType, Reflect)]
    struct Padded {
        flag: u32,
        position: Vec3,
        #[shader(align(16))]
        charge: i32,
    }

    #[test]
    fn probing_finds_offsets_by_the_rules_of_wgsl() {
        let layout = &RustLayout::of::<Padded>().layout;
        let found: Vec<_> = layout.fields.iter().map(|f| (&*f.path, f.offset, f.scalar)).collect();
        let expected = [
            (".flag", 0, "u32"),
            (".position.x", 16, "f32"),
            (".position.y", 20, "f32"),
            (".position.z", 24, "f32"),
            (".charge", 32, "i32"),
        ];
        assert_eq!((found, layout.stride), (expected.to_vec(), 48));
    }

    #[test]
    fn only_types_without_padding_are_copied_verbatim() {
        assert!(RustLayout::of::<[f32; 3]>().verbatim && RustLayout::of::<Mat4>().verbatim);
        assert!(!RustLayout::of::<Vec3>().verbatim && !RustLayout::of::<Padded>().verbatim);
    }

    #[test]
    fn values_survive_encoding() {
        fn check<T: GpuType + PartialEq + fmt::Debug>(values: &[T]) {
            let mut decoded = Vec::new();
            decode_into::<T>(&encode(values), &mut decoded);
            assert_eq!(decoded, values);
        }
        check(&[Padded { flag: 7, position: Vec3::new(1.0, 2.0, 3.0), charge: -4 }; 3]);
        check(&[Vec3::X, Vec3::Y]);
        check(&[[1.5_f32, 2.5, 3.5]; 5]);
        check::<u32>(&[]);
        ComputeTaskPool::get_or_init(Default::default);
        check(&(0..300_001).map(UVec3::splat).collect::<Vec<_>>());
        check(&(0..300_001_u32).map(|i| [i; 7]).collect::<Vec<_>>());
    }
}
