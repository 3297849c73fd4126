//! Bevy's images as the textures of kernels.
//!
//! Bevy keeps the textures in the render world. A mirror of that table lets either world use them.

mod make;
pub(crate) mod part;
pub(super) mod view;

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use bevy::{
    platform::collections::HashMap,
    prelude::*,
    render::{render_asset::RenderAssets, texture::GpuImage},
};

use super::{
    confirmation::Confirmation,
    context::Compute,
    error::ComputeError,
    lock,
    taint::TaintCell,
    wait::{Lookup, Wait},
};

/// One version of an image on the GPU.
pub(crate) struct ImageTexture {
    /// An id that is never reused.
    pub id: u64,
    pub gpu: GpuImage,
    pub taint: TaintCell,
}

impl ImageTexture {
    fn new(gpu: GpuImage, taint: TaintCell) -> Arc<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self { id: MADE.fetch_add(1, Relaxed), gpu, taint })
    }
}

#[derive(Default)]
struct Images {
    known: HashMap<AssetId<Image>, Arc<ImageTexture>>,
    /// The images that [`Compute::image`] made and that are not yet in the render world.
    fresh: Vec<(Handle<Image>, Confirmation)>,
    /// The images that work is waiting for.
    awaited: HashMap<AssetId<Image>, Wait>,
}

#[derive(Default)]
struct TextureMirror(Mutex<Images>);

/// How errors refer to an image.
pub(crate) fn describe(image: &Handle<Image>) -> String {
    image.path().map_or_else(|| "the image".into(), |path| format!("image `{path}`"))
}

impl Compute {
    pub(crate) fn texture(&self, image: &Handle<Image>) -> Lookup<Arc<ImageTexture>> {
        let mirror = self.module_state::<TextureMirror>();
        let images = &mut *lock(&mirror.0);
        let fresh = images.fresh.iter().find(|(fresh, _)| fresh == image);
        match fresh.map_or(Some(Ok(())), |(_, confirmation)| confirmation.answer()) {
            None => return Lookup::Waiting,
            Some(Err(error)) => return Lookup::Failed(error),
            Some(Ok(())) => {}
        }
        if let Some(texture) = images.known.get(&image.id()) {
            return Lookup::Found(texture.clone());
        }
        let advice = "it is not on the GPU; its handle must point to an `Image` whose `asset_usage` has `RENDER_WORLD`";
        let wait = images.awaited.entry(image.id()).or_default();
        match wait.reason_to_give_up(
            self.server().get_load_state(image),
            self.stamp().frame,
            advice,
        ) {
            Some(cause) => Lookup::Failed(ComputeError::Missing { what: describe(image), cause }),
            None => Lookup::Waiting,
        }
    }
}

/// Gives Bevy the textures that were made for it. It keeps them when it prepares their assets.
pub(super) fn publish(compute: Res<Compute>, mut textures: ResMut<RenderAssets<GpuImage>>) {
    let mirror = compute.module_state::<TextureMirror>();
    let Images { known, fresh, .. } = &mut *lock(&mirror.0);
    for (handle, confirmation) in
        fresh.extract_if(.., |(_, confirmation)| !confirmation.is_pending())
    {
        if confirmation.is_given() {
            textures.insert(&handle, known[&handle.id()].gpu.clone());
        } else {
            known.remove(&handle.id());
        }
    }
}

/// Brings the mirror up to date with Bevy's textures.
pub(super) fn follow_textures(compute: Res<Compute>, textures: Res<RenderAssets<GpuImage>>) {
    let mirror = compute.module_state::<TextureMirror>();
    let Images { known, fresh, awaited } = &mut *lock(&mirror.0);
    known.retain(|&id, old| {
        let is_kept = match textures.get(id) {
            Some(gpu)
                if (gpu.texture_view.id(), gpu.sampler.id())
                    == (old.gpu.texture_view.id(), old.gpu.sampler.id()) =>
            {
                return true;
            }
            Some(gpu) => {
                let is_same = gpu.texture.id() == old.gpu.texture.id() && !gpu.had_data;
                *old = ImageTexture::new(
                    gpu.clone(),
                    if is_same { old.taint.clone() } else { default() },
                );
                true
            }
            None => fresh.iter().any(|(handle, _)| handle.id() == id),
        };
        compute.allocator().note_freed();
        is_kept
    });
    for (id, gpu) in textures.iter() {
        known.entry(id).or_insert_with(|| {
            awaited.remove(&id);
            ImageTexture::new(gpu.clone(), default())
        });
    }
}
