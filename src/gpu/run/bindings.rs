//! A cache of bind groups.

use std::{
    any::{Any, TypeId},
    sync::{Arc, Weak},
};

use bevy::platform::collections::HashMap;

use super::check::check;
use crate::gpu::{
    confirmation::Confirmation,
    context::Compute,
    dispatch::BufferContents,
    error::ComputeError,
    image::{ImageTexture, part::ImagePart, view::ViewPlan},
    kernel::build::Pipeline,
    layout::RustLayout,
    memory::Allocation,
    taint::TaintCell,
};

/// The resource that is bound to one slot of a kernel.
#[derive(Clone)]
pub(super) enum BoundResource {
    Uniform { buffer: Arc<Allocation>, offset: u32, layout: &'static RustLayout },
    Buffer(Arc<Allocation>, BufferContents),
    Image(Arc<ImageTexture>, ImagePart),
}

/// The cache key of one bound resource: its id, and all that decides whether it suits a slot.
#[derive(PartialEq, Eq, Hash)]
enum BindingKey {
    Uniform(u64, TypeId),
    Elements(u64, TypeId),
    List(u64),
    Raw(u64),
    Image { id: u64, mip: Option<u32>, layer: Option<u32>, has_region: bool },
}

impl BoundResource {
    pub fn taint(&self) -> Option<&TaintCell> {
        match self {
            Self::Uniform { .. } => None,
            Self::Buffer(allocation, _) => Some(&allocation.taint),
            Self::Image(texture, _) => Some(&texture.taint),
        }
    }

    fn key(&self) -> BindingKey {
        match self {
            Self::Uniform { buffer, layout, .. } => BindingKey::Uniform(buffer.id, layout.id),
            Self::Buffer(buffer, BufferContents::Elements(layout, _)) => {
                BindingKey::Elements(buffer.id, layout.id)
            }
            Self::Buffer(buffer, BufferContents::List(..)) => BindingKey::List(buffer.id),
            Self::Buffer(buffer, BufferContents::Raw) => BindingKey::Raw(buffer.id),
            Self::Image(texture, part) => BindingKey::Image {
                id: texture.id,
                mip: part.mip,
                layer: part.layer,
                has_region: part.region.is_some(),
            },
        }
    }

    fn owner(&self) -> Weak<dyn Any + Send + Sync> {
        match self {
            Self::Uniform { buffer, .. } | Self::Buffer(buffer, _) => Arc::downgrade(buffer) as _,
            Self::Image(texture, _) => Arc::downgrade(texture) as _,
        }
    }
}

struct CachedBindGroup {
    group: wgpu::BindGroup,
    confirmation: Confirmation,
    /// The pipeline, buffers and textures that the group uses. It is dropped once any of them is.
    owners: Vec<Weak<dyn Any + Send + Sync>>,
}

/// Bind groups that passed their checks. A steady frame makes none.
#[derive(Default)]
pub(super) struct BindGroups {
    /// The groups, by the id of their pipeline and the keys of their resources.
    entries: HashMap<(u64, Vec<BindingKey>), CachedBindGroup>,
    /// The allocator's count of freed resources when the cache was last swept.
    freed: u64,
}

impl BindGroups {
    /// The bind group for one resource in each slot, and whether the device has confirmed it.
    pub fn get(
        &mut self,
        compute: &Compute,
        pipeline: &Arc<Pipeline>,
        bound: &[BoundResource],
    ) -> Result<(wgpu::BindGroup, bool), ComputeError> {
        let key = (pipeline.id, bound.iter().map(BoundResource::key).collect());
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
            bound.iter().map(BoundResource::owner).chain([Arc::downgrade(pipeline) as _]).collect();
        self.entries.insert(key, CachedBindGroup { group: group.clone(), confirmation, owners });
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
    bound: &'a [BoundResource],
    views: &[Option<ViewPlan>],
) -> wgpu::BindGroup {
    use wgpu::BindingResource as Resource;
    let view = |(bound, plan): (&BoundResource, &Option<ViewPlan>)| match bound {
        BoundResource::Image(texture, _) => plan.as_ref().map(|plan| plan.create(texture)),
        _ => None,
    };
    let views: Vec<_> = bound.iter().zip(views).map(view).collect();
    let entry = |(index, bound): (usize, &'a BoundResource)| wgpu::BindGroupEntry {
        binding: index as u32,
        resource: match (bound, &views[index]) {
            (BoundResource::Uniform { buffer, .. }, _) => Resource::Buffer(wgpu::BufferBinding {
                buffer: &buffer.buffer,
                offset: 0,
                size: wgpu::BufferSize::new(pipeline.interface.slots[index].min_bytes()),
            }),
            (BoundResource::Buffer(allocation, _), _) => allocation.buffer.as_entire_binding(),
            (BoundResource::Image(..), Some(view)) => Resource::TextureView(view),
            (BoundResource::Image(texture, _), None) => Resource::Sampler(&texture.gpu.sampler),
        },
    };
    let entries: Vec<_> = bound.iter().enumerate().map(entry).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some(&pipeline.name),
        layout: &pipeline.layout,
        entries: &entries,
    })
}
