//! Reads what an entry point needs out of its compiled module.

use naga::{AddressSpace, ArraySize, Handle, Module, ScalarKind, StorageAccess, Type, TypeInner};

use super::layout::{Field, Layout};

/// What one entry point declares.
#[derive(Debug)]
pub(crate) struct Interface {
    /// The bindings that it uses, in order of group and index.
    pub slots: Vec<Slot>,
    pub workgroup_size: [u32; 3],
    pub workgroup_bytes: u32,
}

/// One binding.
#[derive(Debug)]
pub(crate) struct Slot {
    pub name: String,
    pub group: u32,
    pub index: u32,
    pub kind: SlotKind,
    /// One element, if the binding is an array of any length; else all that has a fixed size.
    pub layout: Layout,
    pub is_array: bool,
    pub min_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SlotKind {
    Uniform,
    Storage { writable: bool },
}

impl Interface {
    pub fn of(module: &Module, info: &naga::valid::ModuleInfo, entry: usize) -> Self {
        let uses = info.get_entry_point(entry);
        let mut interface = Self {
            slots: Vec::new(),
            workgroup_size: module.entry_points[entry].workgroup_size,
            workgroup_bytes: 0,
        };
        for (handle, global) in module.global_variables.iter() {
            if uses[handle].is_empty() {
                continue;
            }
            let bytes = module.types[global.ty].inner.size(module.to_ctx());
            let (kind, binding) = match (global.space, &global.binding) {
                (AddressSpace::Uniform, Some(binding)) => (SlotKind::Uniform, binding),
                (AddressSpace::Storage { access }, Some(binding)) => {
                    (SlotKind::Storage { writable: access.contains(StorageAccess::STORE) }, binding)
                }
                (AddressSpace::WorkGroup, _) => {
                    interface.workgroup_bytes += bytes.next_multiple_of(16);
                    continue;
                }
                _ => continue,
            };
            let (layout, is_array) = match module.types[global.ty].inner {
                TypeInner::Array { base, size: ArraySize::Dynamic, stride } => {
                    (layout_of(module, base, stride), true)
                }
                _ => (layout_of(module, global.ty, bytes), false),
            };
            interface.slots.push(Slot {
                name: plain_name(global.name.as_deref().unwrap_or_default()).into(),
                group: binding.group,
                index: binding.binding,
                kind,
                layout,
                is_array,
                min_bytes: bytes.into(),
            });
        }
        interface.slots.sort_by_key(|slot| (slot.group, slot.index));
        interface
    }
}

/// A name without the suffix that `naga_oil` gives to imported items.
fn plain_name(name: &str) -> &str {
    name.split("X_naga_oil_mod_X").next().unwrap_or(name)
}

fn layout_of(module: &Module, ty: Handle<Type>, stride: u32) -> Layout {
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
