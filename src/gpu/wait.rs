//! Decides when an asset is never going to arrive.

use std::time::Duration;

use bevy::{asset::LoadState, platform::time::Instant, prelude::*};

use super::{error::ComputeError, image::describe};

/// For a file that the asset server is still reading.
const LOADING: Duration = Duration::from_secs(30);
/// For anything that nobody is known to be loading.
const UNANNOUNCED: Duration = Duration::from_secs(3);
/// One long frame must not use up the time.
const FRAMES: u64 = 10;

/// Something that is there, may yet come, or will not.
pub(crate) enum Lookup<T> {
    Found(T),
    Waiting,
    Failed(ComputeError),
}

impl<T> Lookup<T> {
    /// For a caller that cannot wait for `image`.
    pub fn now(self, image: &Handle<Image>) -> Result<T, ComputeError> {
        match self {
            Self::Found(found) => Ok(found),
            Self::Waiting => Err(ComputeError::NotReady { what: describe(image) }),
            Self::Failed(error) => Err(error),
        }
    }
}

/// How long an asset has been waited for.
#[derive(Default)]
pub(super) struct Wait(Option<(bool, Instant, u64)>);

impl Wait {
    /// Why to give up, if it is time to. `advice` is for an asset that nobody is loading.
    pub fn verdict(
        &mut self,
        state: Option<LoadState>,
        frame: u64,
        advice: &str,
    ) -> Option<String> {
        let is_loading = match state {
            Some(LoadState::Failed(error)) => return Some(error.to_string()),
            state => matches!(state, Some(LoadState::Loading)),
        };
        let same = self.0.filter(|(was_loading, ..)| *was_loading == is_loading);
        let (_, since, first_frame) =
            *self.0.insert(same.unwrap_or_else(|| (is_loading, Instant::now(), frame)));
        let allowed = if is_loading { LOADING } else { UNANNOUNCED };
        (since.elapsed() > allowed && frame >= first_frame + FRAMES).then(|| match is_loading {
            true => format!(
                "it was still loading after {} s; check its asset source",
                LOADING.as_secs()
            ),
            false => advice.into(),
        })
    }
}
