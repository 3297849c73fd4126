//! Checks a call's arguments against its kernel, and keeps the bind groups.

use std::{
    any::TypeId,
    sync::{Arc, Weak},
};

use bevy::platform::collections::HashMap;

use super::{
    dispatch::{Argument, Call, Value},
    error::{ComputeError, catch_device_error},
    kernel::Pipeline,
    memory::Allocation,
    reflect::{Slot, SlotKind},
};

/// A pipeline, and the buffer and Rust type in each of its slots.
type Key = (u64, Vec<(u64, TypeId)>);

struct Entry {
    groups: Vec<wgpu::BindGroup>,
    buffers: Vec<Weak<Allocation>>,
}

/// Bind groups that passed their checks. A steady frame makes none.
#[derive(Default)]
pub(super) struct BindGroups {
    entries: HashMap<Key, Entry>,
    freed: u64,
}

/// The arguments of a call, one for each slot of its kernel.
pub(super) fn in_slot_order<'a>(
    pipeline: &Pipeline,
    call: &'a Call,
) -> Result<Vec<&'a Argument>, ComputeError> {
    let slots = &pipeline.interface.slots;
    let find = |slot: &Slot| {
        (call.arguments.iter().find(|argument| argument.name == slot.name))
            .ok_or_else(|| problem(pipeline, &slot.name, "nothing is bound to it".into()))
    };
    slots.iter().map(find).collect()
}

impl BindGroups {
    /// The bind groups for `arguments`, which are in slot order. Uniforms live in `uniforms`.
    pub fn get(
        &mut self,
        device: &wgpu::Device,
        pipeline: &Pipeline,
        arguments: &[&Argument],
        uniforms: &Arc<Allocation>,
    ) -> Result<&[wgpu::BindGroup], ComputeError> {
        let buffers: Vec<_> = (arguments.iter())
            .map(|argument| match &argument.value {
                Value::Uniform(_) => uniforms,
                Value::Buffer(allocation) => allocation,
            })
            .collect();
        let bound = buffers
            .iter()
            .zip(arguments)
            .map(|(buffer, argument)| (buffer.id, argument.element.id));
        let key = (pipeline.id, bound.collect());
        if !self.entries.contains_key(&key) {
            check(pipeline, arguments)?;
            let groups = catch_device_error(device, || create(device, pipeline, &buffers))
                .map_err(|error| ComputeError::Device {
                    what: format!("the bindings of kernel `{}`", pipeline.name),
                    message: error.to_string(),
                })?;
            let buffers = buffers.into_iter().map(Arc::downgrade).collect();
            self.entries.insert(key.clone(), Entry { groups, buffers });
        }
        Ok(&self.entries[&key].groups)
    }

    /// Drops the groups that would keep a dropped buffer's memory alive.
    pub fn release(&mut self, freed: u64) {
        if std::mem::replace(&mut self.freed, freed) != freed {
            self.entries
                .retain(|_, entry| entry.buffers.iter().all(|buffer| buffer.strong_count() > 0));
        }
    }
}

fn problem(pipeline: &Pipeline, binding: &str, problem: String) -> ComputeError {
    ComputeError::Binding { kernel: pipeline.name.clone(), binding: binding.into(), problem }
}

fn check(pipeline: &Pipeline, arguments: &[&Argument]) -> Result<(), ComputeError> {
    let pairs = || pipeline.interface.slots.iter().zip(arguments);
    for (slot, argument) in pairs() {
        let refuse = |text: String| Err(problem(pipeline, &slot.name, text));
        match (slot.kind, &argument.value) {
            (SlotKind::Uniform, Value::Uniform(_)) => {}
            (SlotKind::Uniform, _) => {
                return refuse("it is a uniform, but a buffer is bound".into());
            }
            (SlotKind::Storage { .. }, Value::Uniform(_)) => {
                return refuse("it is a storage buffer, but a uniform is bound".into());
            }
            (SlotKind::Storage { writable }, Value::Buffer(buffer)) => {
                // Desktop drivers let this pass, and browsers do not.
                let alias = pairs().find(|(other, argument)| {
                    other.name != slot.name
                        && matches!(&argument.value, Value::Buffer(b) if b.id == buffer.id)
                });
                if let (true, Some((other, _))) = (writable, alias) {
                    return refuse(format!(
                        "it is writable, and its buffer is also bound to `{}`; use two buffers",
                        other.name
                    ));
                }
            }
        }
        let rust = &argument.element.layout;
        if let Some(difference) = rust.difference(&slot.layout, slot.is_array) {
            return Err(ComputeError::Layout {
                kernel: pipeline.name.clone(),
                binding: slot.name.clone(),
                difference,
                rust: rust.to_string(),
                wgsl: slot.layout.to_string(),
            });
        }
    }
    Ok(())
}

fn create(
    device: &wgpu::Device,
    pipeline: &Pipeline,
    buffers: &[&Arc<Allocation>],
) -> Vec<wgpu::BindGroup> {
    let group = |(group, layout)| {
        let entries: Vec<_> = (pipeline.interface.slots.iter().zip(buffers))
            .filter(|(slot, _)| slot.group == group)
            .map(|(slot, allocation)| wgpu::BindGroupEntry {
                binding: slot.index,
                resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                    buffer: &allocation.buffer,
                    offset: 0,
                    size: wgpu::BufferSize::new(slot.min_bytes)
                        .filter(|_| slot.kind == SlotKind::Uniform),
                }),
            })
            .collect();
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(&pipeline.name),
            layout,
            entries: &entries,
        })
    };
    (0..).zip(&pipeline.groups).map(group).collect()
}
