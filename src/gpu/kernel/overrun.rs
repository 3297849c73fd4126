//! Where kernels record their indices that are out of bounds, under [`CheckBounds`].
//!
//! The record is a small storage image, since the fullest kernels have no storage buffer to spare.

use std::sync::Mutex;

use bevy::{platform::collections::HashSet, prelude::*};

use crate::gpu::{context::Compute, error::ComputeError, lock};

/// The name of the image in instrumented kernels.
pub(in crate::gpu) const BINDING: &str = "motes_overruns";
/// The group and binding of the image.
pub(super) const LOCATION: naga::ResourceBinding = naga::ResourceBinding { group: 3, binding: 903 };
pub(super) const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba32Uint;
/// The number of texels in the image. Each holds the number of a [`IndexSite`] plus one, an index and a
/// length.
pub(super) const TEXELS: u32 = 64;

/// Makes every kernel report an index that is out of bounds, as a [`ComputeError::Overrun`].
///
/// Most drivers hide such an index, while on Metal it corrupts memory. This covers the built-in kernels,
/// behaviours and your own kernels, and slows them all, so it is for tests. Add it before the app runs.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::{CheckBounds, prelude::*};
/// App::new().add_plugins((DefaultPlugins, MotesPlugins)).init_resource::<CheckBounds>().run();
/// ```
#[derive(Resource, Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct CheckBounds {}

/// A place in a kernel where something is indexed.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct IndexSite {
    pub file: String,
    pub kernel: String,
    pub function: String,
    pub array: String,
}

static SITES: Mutex<Vec<IndexSite>> = Mutex::new(Vec::new());

impl IndexSite {
    /// The number by which shaders refer to this site.
    pub fn number(self) -> u32 {
        let sites = &mut *lock(&SITES);
        sites.iter().position(|known| *known == self).unwrap_or_else(|| {
            sites.push(self);
            sites.len() - 1
        }) as u32
    }
}

#[derive(Default)]
struct OverrunState {
    image: Option<Handle<Image>>,
    /// Whether an instrumented kernel has run since the image was last asked for.
    is_due: bool,
    /// The sites that were reported. The image is never cleared, and goes on naming them.
    reported: HashSet<u32>,
}

#[derive(Default)]
pub(crate) struct Overruns(Mutex<OverrunState>);

impl Overruns {
    /// The image, for a run of an instrumented kernel.
    pub(crate) fn open(&self, compute: &Compute) -> Result<Handle<Image>, ComputeError> {
        let state = &mut *lock(&self.0);
        let make = || compute.storage_image(UVec2::new(TEXELS, 1), FORMAT);
        let image = state.image.clone().map_or_else(make, Ok)?;
        state.is_due = true;
        Ok(state.image.insert(image).clone())
    }

    /// The image, if there may be something new in it.
    pub fn take_due(&self) -> Option<Handle<Image>> {
        let state = &mut *lock(&self.0);
        state.image.clone().filter(|_| std::mem::take(&mut state.is_due))
    }

    /// An error for each site in the image's bytes that has not had one yet.
    pub fn decode(&self, bytes: &[u8]) -> Vec<ComputeError> {
        let state = &mut *lock(&self.0);
        let sites = lock(&SITES);
        let texels: Vec<[u32; 4]> = bytemuck::pod_collect_to_vec(bytes);
        let error = |[site, index, len, _]: [u32; 4]| {
            let IndexSite { file, kernel, function, array } =
                sites.get(site.checked_sub(1)? as usize)?.clone();
            let error = ComputeError::Overrun { file, kernel, function, array, index, len };
            state.reported.insert(site).then_some(error)
        };
        texels.into_iter().filter_map(error).collect()
    }
}
