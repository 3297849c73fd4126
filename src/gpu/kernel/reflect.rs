//! Reads what an entry point needs out of its compiled module.

use naga::{
    AddressSpace, ArraySize, GlobalVariable, Handle, ImageClass, ImageDimension, Module,
    ScalarKind, StorageAccess, Type, TypeInner,
    valid::{FunctionInfo, GlobalUse},
};
use wgpu::{BindingType, BufferBindingType};

use crate::gpu::layout::{Field, Layout};

/// Larger types are compared element by element only.
const MAX_FLAT_BYTES: u32 = 1 << 16;

/// What one entry point declares.
#[derive(Debug, Default)]
pub(crate) struct Interface {
    /// The bindings that it uses. They are all in group 0, numbered in this order.
    pub slots: Vec<Slot>,
    /// The names of all bindings of its file, used or not.
    pub declared: Vec<String>,
    pub workgroup_size: [u32; 3],
    pub workgroup_bytes: u32,
    /// Whether it has barriers or subgroup operations, and so needs whole workgroups.
    pub cooperates: bool,
}

/// One binding.
#[derive(Debug)]
pub(crate) struct Slot {
    pub name: String,
    pub ty: BindingType,
    /// Whether the code reads or writes the binding, whatever the declaration allows.
    pub is_read: bool,
    pub is_written: bool,
    /// The layout of the part of a buffer that has a fixed size.
    pub fixed: Option<Layout>,
    /// The array that a buffer is, or ends in.
    pub array: Option<Array>,
}

#[derive(Debug)]
pub(crate) struct Array {
    pub element: Layout,
    pub offset: u32,
    pub len: Option<u32>,
}

impl Slot {
    pub fn is_uniform(&self) -> bool {
        matches!(self.ty, BindingType::Buffer { ty: BufferBindingType::Uniform, .. })
    }

    pub fn is_writable(&self) -> bool {
        match self.ty {
            BindingType::Buffer { ty, .. } => ty == BufferBindingType::Storage { read_only: false },
            BindingType::StorageTexture { access, .. } => {
                access != wgpu::StorageTextureAccess::ReadOnly
            }
            _ => false,
        }
    }

    pub fn min_bytes(&self) -> u64 {
        match self.ty {
            BindingType::Buffer { min_binding_size, .. } => min_binding_size.map_or(0, u64::from),
            _ => 0,
        }
    }
}

impl Interface {
    /// Describes the module's only entry point, and renumbers its bindings to match.
    ///
    /// Users' numbers thus never clash with a library's, or meet the limit on bind groups.
    ///
    /// With `skips_fourth_uniform`, that uniform gets two slots and the shader reads the second. Lavapipe 22.3
    /// overwrites its own memory, and may crash, if a branch depends on the fourth uniform of a layout.
    pub fn take_from(
        module: &mut Module,
        uses: &FunctionInfo,
        skips_fourth_uniform: bool,
    ) -> Result<Self, String> {
        let mut interface =
            Self { workgroup_size: module.entry_points[0].workgroup_size, ..Self::default() };
        let mut numbers = Vec::new();
        for (handle, global) in module.global_variables.iter() {
            let bytes = || module.types[global.ty].inner.size(module.to_ctx());
            numbers.push(None);
            match global.space {
                _ if uses[handle].is_empty() => {}
                AddressSpace::WorkGroup => {
                    interface.workgroup_bytes += bytes().next_multiple_of(16)
                }
                AddressSpace::Private => {}
                space => {
                    let uniforms = interface.slots.iter().filter(|slot| slot.is_uniform()).count();
                    if skips_fourth_uniform && space == AddressSpace::Uniform && uniforms == 3 {
                        interface.slots.push(slot(module, handle, uses)?);
                    }
                    numbers[handle.index()] = Some(interface.slots.len() as u32);
                    interface.slots.push(slot(module, handle, uses)?);
                }
            }
        }
        for (handle, global) in module.global_variables.iter_mut() {
            if let Some(binding) = &mut global.binding {
                let unused = (interface.slots.len() + handle.index()) as u32;
                *binding = naga::ResourceBinding {
                    group: 0,
                    binding: numbers[handle.index()].unwrap_or(unused),
                };
            }
        }
        Ok(interface)
    }
}

/// A name without the suffix that `naga_oil` gives to imported items.
pub(crate) fn plain_name(name: &str) -> &str {
    name.split("X_naga_oil_mod_X").next().unwrap_or(name)
}

pub(super) fn name_of(global: &GlobalVariable) -> String {
    plain_name(global.name.as_deref().unwrap_or_default()).into()
}

fn slot(
    module: &Module,
    handle: Handle<GlobalVariable>,
    uses: &FunctionInfo,
) -> Result<Slot, String> {
    let global = &module.global_variables[handle];
    let (name, inner) = (name_of(global), &module.types[global.ty].inner);
    let buffer = |ty| BindingType::Buffer {
        ty,
        has_dynamic_offset: ty == BufferBindingType::Uniform,
        min_binding_size: wgpu::BufferSize::new(inner.size(module.to_ctx()).into()),
    };
    let ty = match (global.space, inner) {
        (_, TypeInner::BindingArray { .. }) => None,
        (AddressSpace::Uniform, _) => Some(buffer(BufferBindingType::Uniform)),
        (AddressSpace::Storage { access }, _) => Some(buffer(BufferBindingType::Storage {
            read_only: !access.contains(StorageAccess::STORE),
        })),
        (_, &TypeInner::Image { dim, arrayed, class }) => texture_type(
            dim,
            arrayed,
            class,
            uses.sampling_set.iter().any(|pair| pair.image == handle),
        ),
        (_, TypeInner::Sampler { comparison: true }) => {
            Some(BindingType::Sampler(wgpu::SamplerBindingType::Comparison))
        }
        (_, TypeInner::Sampler { .. }) => {
            Some(BindingType::Sampler(wgpu::SamplerBindingType::Filtering))
        }
        _ => None,
    };
    let ty = ty.ok_or_else(|| {
        format!("`{name}` cannot be bound; use a uniform, a storage buffer, a texture or a sampler")
    })?;
    let is_buffer = matches!(ty, BindingType::Buffer { .. });
    let bytes = if is_buffer { inner.size(module.to_ctx()) } else { 0 };
    let array = array_in(module, global.ty, 0);
    let is_flat = is_buffer && (bytes <= MAX_FLAT_BYTES || array.is_none());
    Ok(Slot {
        name,
        ty,
        is_read: uses[handle].intersects(GlobalUse::READ | GlobalUse::ATOMIC),
        is_written: uses[handle].intersects(GlobalUse::WRITE | GlobalUse::ATOMIC),
        fixed: is_flat.then(|| layout_of(module, global.ty, bytes)),
        array,
    })
}

fn texture_type(
    dim: ImageDimension,
    arrayed: bool,
    class: ImageClass,
    filterable: bool,
) -> Option<BindingType> {
    use wgpu::{
        StorageTextureAccess as Access, TextureSampleType as Sample, TextureViewDimension as View,
    };
    let view_dimension = match (dim, arrayed) {
        (ImageDimension::D1, _) => View::D1,
        (ImageDimension::D2, false) => View::D2,
        (ImageDimension::D2, true) => View::D2Array,
        (ImageDimension::D3, _) => View::D3,
        (ImageDimension::Cube, false) => View::Cube,
        (ImageDimension::Cube, true) => View::CubeArray,
    };
    let (sample_type, multisampled) = match class {
        ImageClass::Sampled { kind: ScalarKind::Uint, multi } => (Sample::Uint, multi),
        ImageClass::Sampled { kind: ScalarKind::Sint, multi } => (Sample::Sint, multi),
        ImageClass::Sampled { multi, .. } => (Sample::Float { filterable }, multi),
        ImageClass::Depth { multi } => (Sample::Depth, multi),
        ImageClass::External => return None,
        ImageClass::Storage { format, access } => {
            let access =
                match (access.contains(StorageAccess::LOAD), access.contains(StorageAccess::STORE))
                {
                    _ if access.contains(StorageAccess::ATOMIC) => Access::Atomic,
                    (true, true) => Access::ReadWrite,
                    (true, false) => Access::ReadOnly,
                    (false, _) => Access::WriteOnly,
                };
            let format = wgpu_naga_bridge::map_storage_format_from_naga(format);
            return Some(BindingType::StorageTexture { access, format, view_dimension });
        }
    };
    Some(BindingType::Texture { sample_type, view_dimension, multisampled })
}

/// The array that a type is, that it merely wraps, or that gives it no fixed size.
fn array_in(module: &Module, ty: Handle<Type>, offset: u32) -> Option<Array> {
    match module.types[ty].inner {
        TypeInner::Array { base, size, stride } => {
            let len = if let ArraySize::Constant(len) = size { Some(len.get()) } else { None };
            Some(Array { element: layout_of(module, base, stride), offset, len })
        }
        TypeInner::Struct { ref members, .. } => {
            let last = members.last()?;
            array_in(module, last.ty, offset + last.offset)
                .filter(|array| members.len() == 1 || array.len.is_none())
        }
        _ => None,
    }
}

pub(crate) fn layout_of(module: &Module, ty: Handle<Type>, stride: u32) -> Layout {
    use naga::common::wgsl::TypeContext;
    let mut fields = Vec::new();
    flatten(module, ty, String::new(), 0, &mut fields);
    Layout { name: plain_name(&module.to_ctx().type_to_string(ty)).into(), fields, stride }
}

fn flatten(module: &Module, ty: Handle<Type>, path: String, offset: u32, fields: &mut Vec<Field>) {
    const AXES: [char; 4] = ['x', 'y', 'z', 'w'];
    let mut vector = |path: &str, offset: u32, size: naga::VectorSize, scalar: naga::Scalar| {
        fields.extend((0..size as u32).zip(AXES).map(|(lane, axis)| Field {
            path: format!("{path}.{axis}"),
            offset: offset + lane * u32::from(scalar.width),
            scalar: scalar_name(scalar),
        }));
    };
    match module.types[ty].inner {
        TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
            fields.push(Field { path, offset, scalar: scalar_name(scalar) });
        }
        TypeInner::Vector { size, scalar } => vector(&path, offset, size, scalar),
        TypeInner::Matrix { columns, rows, scalar } => {
            let column_bytes = (rows as u32).next_power_of_two() * u32::from(scalar.width);
            for (column, axis) in (0..columns as u32).zip(AXES) {
                vector(
                    &format!("{path}.{axis}_axis"),
                    offset + column * column_bytes,
                    rows,
                    scalar,
                );
            }
        }
        TypeInner::Array { base, size: ArraySize::Constant(len), stride } => {
            for index in 0..len.get() {
                flatten(module, base, format!("{path}[{index}]"), offset + index * stride, fields);
            }
        }
        TypeInner::Struct { ref members, .. } => {
            for member in members {
                let path = format!("{path}.{}", member.name.as_deref().unwrap_or_default());
                flatten(module, member.ty, path, offset + member.offset, fields);
            }
        }
        _ => {}
    }
}

fn scalar_name(scalar: naga::Scalar) -> &'static str {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Float, 2) => "f16",
        (ScalarKind::Float, 4) => "f32",
        (ScalarKind::Float, _) => "f64",
        (ScalarKind::Sint, 4) => "i32",
        (ScalarKind::Sint, _) => "i64",
        (_, 4) => "u32",
        _ => "u64",
    }
}
