//! Keeps the bind groups.

use std::{
    any::{Any, TypeId},
    sync::{Arc, Weak},
};

use bevy::platform::collections::HashMap;

use super::check::check;
use crate::gpu::{
    confirmation::Confirmation,
    context::Compute,
    dispatch::Contents,
    error::ComputeError,
    image::{Texture, part::ImagePart, view::ViewPlan},
    kernel::build::Pipeline,
    layout::RustLayout,
    memory::Allocation,
    taint::TaintCell,
};

/// What is in one slot.
#[derive(Clone)]
pub(super) enum Bound {
    Uniform { buffer: Arc<Allocation>, offset: u32, layout: &'static RustLayout },
    Buffer(Arc<Allocation>, Contents),
    Image(Arc<Texture>, ImagePart),
}

/// All that decides whether a resource suits a slot, and what is bound there.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Uniform(u64, TypeId),
    Elements(u64, TypeId),
    List(u64),
    Raw(u64),
    Image(u64, [Option<u32>; 2], bool),
}

impl Bound {
    pub fn taint(&self) -> Option<&TaintCell> {
        match self {
            Self::Uniform { .. } => None,
            Self::Buffer(allocation, _) => Some(&allocation.taint),
            Self::Image(texture, _) => Some(&texture.taint),
        }
    }

    fn key(&self) -> Key {
        match self {
            Self::Uniform { buffer, layout, .. } => Key::Uniform(buffer.id, layout.id),
            Self::Buffer(buffer, Contents::Elements(layout, _)) => {
                Key::Elements(buffer.id, layout.id)
            }
            Self::Buffer(buffer, Contents::List(..)) => Key::List(buffer.id),
            Self::Buffer(buffer, Contents::Raw) => Key::Raw(buffer.id),
            Self::Image(texture, part) => {
                Key::Image(texture.id, [part.mip, part.layer], part.region.is_some())
            }
        }
    }

    fn owner(&self) -> Weak<dyn Any + Send + Sync> {
        match self {
            Self::Uniform { buffer, .. } | Self::Buffer(buffer, _) => Arc::downgrade(buffer) as _,
            Self::Image(texture, _) => Arc::downgrade(texture) as _,
        }
    }
}

struct Entry {
    group: wgpu::BindGroup,
    confirmation: Confirmation,
    owners: Vec<Weak<dyn Any + Send + Sync>>,
}

/// Bind groups that passed their checks. A steady frame makes none.
#[derive(Default)]
pub(super) struct BindGroups {
    entries: HashMap<(u64, Vec<Key>), Entry>,
    freed: u64,
}

impl BindGroups {
    /// The bind group for one resource in each slot, and whether the device has confirmed it.
    pub fn get(
        &mut self,
        compute: &Compute,
        pipeline: &Arc<Pipeline>,
        bound: &[Bound],
    ) -> Result<(wgpu::BindGroup, bool), ComputeError> {
        let key = (pipeline.id, bound.iter().map(Bound::key).collect());
        if let Some(entry) = self.entries.get(&key) {
            let is_confirmed = entry.confirmation.answer().transpose()?.is_some();
            return Ok((entry.group.clone(), is_confirmed));
        }
        let views = check(pipeline, bound, compute.device().features())?;
        let what = format!("the bindings of kernel `{}`", pipeline.name);
        let (group, confirmation) = compute.catch(
            |error| ComputeError::device(what, error),
            || create(compute.device(), pipeline, bound, &views),
        )?;
        let is_confirmed = confirmation.is_given();
        let owners =
            bound.iter().map(Bound::owner).chain([Arc::downgrade(pipeline) as _]).collect();
        self.entries.insert(key, Entry { group: group.clone(), confirmation, owners });
        Ok((group, is_confirmed))
    }

    /// Drops the groups that would keep the memory of a dropped buffer or image alive.
    pub fn release(&mut self, freed: u64) {
        if std::mem::replace(&mut self.freed, freed) != freed {
            self.entries
                .retain(|_, entry| entry.owners.iter().all(|owner| owner.strong_count() > 0));
        }
    }
}

fn create<'a>(
    device: &wgpu::Device,
    pipeline: &Pipeline,
    bound: &'a [Bound],
    views: &[Option<ViewPlan>],
) -> wgpu::BindGroup {
    use wgpu::BindingResource as Resource;
    let view = |(bound, plan): (&Bound, &Option<ViewPlan>)| match bound {
        Bound::Image(texture, _) => plan.as_ref().map(|plan| plan.create(texture)),
        _ => None,
    };
    let views: Vec<_> = bound.iter().zip(views).map(view).collect();
    let entry = |(index, bound): (usize, &'a Bound)| wgpu::BindGroupEntry {
        binding: index as u32,
        resource: match (bound, &views[index]) {
            (Bound::Uniform { buffer, .. }, _) => Resource::Buffer(wgpu::BufferBinding {
                buffer: &buffer.buffer,
                offset: 0,
                size: wgpu::BufferSize::new(pipeline.interface.slots[index].min_bytes()),
            }),
            (Bound::Buffer(allocation, _), _) => allocation.buffer.as_entire_binding(),
            (Bound::Image(..), Some(view)) => Resource::TextureView(view),
            (Bound::Image(texture, _), None) => Resource::Sampler(&texture.gpu.sampler),
        },
    };
    let entries: Vec<_> = bound.iter().enumerate().map(entry).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some(&pipeline.name),
        layout: &pipeline.layout,
        entries: &entries,
    })
}
