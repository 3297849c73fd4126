//! Checks the arguments of a call against what its kernel declares.

use std::sync::Arc;

use super::bindings::BoundResource;
use crate::gpu::{
    dispatch::{Argument, BufferContents},
    error::ComputeError,
    image::view::ViewPlan,
    kernel::{
        build::Pipeline,
        reflect::{Array, Slot},
    },
    layout::{Layout, RustLayout},
    memory::Allocation,
};

pub(super) fn problem(
    pipeline: &Pipeline,
    binding: &str,
    problem: impl Into<String>,
) -> ComputeError {
    ComputeError::Binding {
        kernel: pipeline.name.clone(),
        binding: binding.into(),
        problem: problem.into(),
    }
}

/// Refuses names that are given twice, or that the kernel's file does not have.
pub(super) fn check_names(pipeline: &Pipeline, arguments: &[Argument]) -> Result<(), ComputeError> {
    let declared = &pipeline.interface.declared;
    for (index, Argument { name, is_internal, .. }) in arguments.iter().enumerate() {
        if arguments[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(problem(pipeline, name, "it is bound twice; remove one"));
        }
        if !is_internal && !declared.iter().any(|known| known == name) {
            let own = declared.iter().filter(|known| !known.starts_with("motes_"));
            let names = crate::gpu::error::listed(own);
            return Err(problem(
                pipeline,
                name,
                format!("the shader has no such binding; it has {names}"),
            ));
        }
    }
    Ok(())
}

pub(super) fn unbound(pipeline: &Pipeline, slot: &Slot) -> ComputeError {
    let name = &slot.name;
    let fix = match slot.is_uniform() {
        _ if name.starts_with("motes_") => {
            "pass the data of the imported module to `.with(..)`".into()
        }
        true => format!("add `.uniform(\"{name}\", value)`"),
        false => format!("add `.bind(\"{name}\", ..)`"),
    };
    problem(pipeline, name, format!("nothing is bound to it; {fix}"))
}

/// Checks one resource for each slot, and plans the views of the images among them.
pub(super) fn check(
    pipeline: &Pipeline,
    bound: &[BoundResource],
    features: wgpu::Features,
) -> Result<Vec<Option<ViewPlan>>, ComputeError> {
    let slots = &pipeline.interface.slots;
    let views = (slots.iter().zip(bound))
        .map(|(slot, bound)| SlotCheck { pipeline, slot }.resource(bound, features))
        .collect::<Result<Vec<_>, _>>()?;

    // Desktop drivers let some of this pass, and browsers do not.
    for (index, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.is_writable()) {
        let is_alias = |&other: &usize| match (&bound[index], &bound[other]) {
            (BoundResource::Buffer(a, _), BoundResource::Buffer(b, _)) => a.id == b.id,
            (BoundResource::Image(a, _), BoundResource::Image(b, _)) => {
                a.id == b.id
                    && views[index]
                        .as_ref()
                        .zip(views[other].as_ref())
                        .is_some_and(|(a, b)| a.overlaps(b))
            }
            _ => false,
        };
        if let Some(other) = (0..slots.len()).filter(|&other| other != index).find(is_alias) {
            let text = format!(
                "it is writable, and the same memory is bound to `{}`; use two, such as a `PingPong`",
                slots[other].name
            );
            return Err(problem(pipeline, &slot.name, text));
        }
    }
    Ok(views)
}

struct SlotCheck<'a> {
    pipeline: &'a Pipeline,
    slot: &'a Slot,
}

impl SlotCheck<'_> {
    fn refuse<T>(&self, text: impl Into<String>) -> Result<T, ComputeError> {
        Err(problem(self.pipeline, &self.slot.name, text))
    }

    fn resource(
        &self,
        bound: &BoundResource,
        features: wgpu::Features,
    ) -> Result<Option<ViewPlan>, ComputeError> {
        let is_buffer = matches!(self.slot.ty, wgpu::BindingType::Buffer { .. });
        match bound {
            BoundResource::Uniform { layout, .. } if self.slot.is_uniform() => {
                self.single(layout)?
            }
            _ if self.slot.is_uniform() => {
                return self.refuse("it is a uniform; pass a value with `.uniform(name, value)`");
            }
            BoundResource::Buffer(allocation, contents) if is_buffer => {
                self.buffer(allocation, *contents)?
            }
            _ if is_buffer => {
                return self
                    .refuse("it is a storage buffer; bind a `GpuBuffer` or its like with `.bind`");
            }
            BoundResource::Image(..) if matches!(self.slot.ty, wgpu::BindingType::Sampler(_)) => {}
            BoundResource::Image(texture, part) => {
                return ViewPlan::new(part, texture, self.slot.ty, features)
                    .map(Some)
                    .or_else(|text| self.refuse(text));
            }
            _ => {
                return self
                    .refuse("it is a texture or a sampler; bind a `Handle<Image>` with `.bind`");
            }
        }
        Ok(None)
    }

    fn compare(
        &self,
        rust: &RustLayout,
        wgsl: &Layout,
        in_array: bool,
    ) -> Result<(), ComputeError> {
        let Some(difference) = rust.layout.difference(wgsl, in_array) else {
            return Ok(());
        };
        let (kernel, binding) = (self.pipeline.name.clone(), self.slot.name.clone());
        Err(ComputeError::Layout {
            kernel,
            binding,
            difference,
            rust: rust.layout.to_string(),
            wgsl: wgsl.to_string(),
        })
    }

    /// Checks a binding that is one value, and not an array.
    fn single(&self, rust: &RustLayout) -> Result<(), ComputeError> {
        match &self.slot.fixed {
            Some(fixed) => self.compare(rust, fixed, fixed.stride > rust.layout.stride),
            None => self.refuse("it is too large to be one value; make it a storage buffer"),
        }
    }

    fn buffer(
        &self,
        allocation: &Arc<Allocation>,
        contents: BufferContents,
    ) -> Result<(), ComputeError> {
        let (size, least) = (allocation.buffer.size(), self.slot.min_bytes());
        match (contents, &self.slot.array) {
            (BufferContents::Raw, _) if size < least => self.refuse(format!("it takes {least} bytes at least, but the buffer has {size}")),
            (BufferContents::Raw, _) => Ok(()),
            (BufferContents::List(rust, first_item), array) => {
                let is_count = |fixed: &Layout| matches!(&fixed.fields[..], [count] if (count.offset, count.scalar) == (0, "u32"));
                match array {
                    Some(Array { element, offset, len: None }) if self.slot.fixed.as_ref().is_some_and(is_count) => {
                        self.compare(rust, element, true)?;
                        if *offset == first_item {
                            return Ok(());
                        }
                        self.refuse(format!("its items start at byte {first_item} in Rust and {offset} in WGSL; declare the same type in both"))
                    }
                    _ => self.refuse("an `AppendBuffer` is bound; declare it as `struct { count: atomic<u32>, items: array<T> }`"),
                }
            }
            (BufferContents::Elements(rust, len), Some(Array { element, offset: 0, len: needed })) => {
                if len == 1 && needed.is_some() && self.single(rust).is_ok() {
                    return Ok(());
                }
                self.compare(rust, element, true)?;
                match needed {
                    Some(needed) if len < *needed as usize => {
                        self.refuse(format!("WGSL declares {needed} elements, but the buffer has {len}; make it larger"))
                    }
                    _ => Ok(()),
                }
            }
            // Only this crate makes buffers with a tail.
            (BufferContents::Elements(rust, 1), Some(_)) if size >= least && size > u64::from(rust.layout.stride) => {
                self.slot.fixed.iter().try_for_each(|fixed| self.compare(rust, fixed, false))
            }
            (BufferContents::Elements(..), Some(_)) => {
                self.refuse("it is a struct that ends in an array; bind an `AppendBuffer`, or `buffer.raw()`")
            }
            (BufferContents::Elements(rust, 1), None) => self.single(rust),
            (BufferContents::Elements(_, len), None) => {
                self.refuse(format!("WGSL declares one value, but the buffer has {len}; declare an array, or bind a `GpuValue`"))
            }
        }
    }
}
