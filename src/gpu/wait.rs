//! Decides when an asset is never going to arrive.

use std::time::Duration;

use bevy::{asset::LoadState, platform::time::Instant, prelude::*};

use super::{error::ComputeError, image::describe};

/// The timeout for a file that the asset server is still reading.
const LOADING_TIMEOUT: Duration = Duration::from_secs(30);
/// The timeout for an asset that nobody is known to be loading.
const UNKNOWN_TIMEOUT: Duration = Duration::from_secs(3);
/// The fewest frames before a timeout, so that one long frame cannot use up the time.
const LEAST_FRAMES: u64 = 10;

/// Something that is there, may yet come, or will not.
pub(crate) enum Lookup<T> {
    Found(T),
    Waiting,
    Failed(ComputeError),
}

impl<T> Lookup<T> {
    /// Turns `Waiting` into an error, for a caller that cannot wait for `image`.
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
pub(super) struct Wait(Option<WaitStart>);

/// When a wait began. It begins again whenever the asset starts or stops loading.
#[derive(Clone, Copy)]
struct WaitStart {
    is_loading: bool,
    time: Instant,
    frame: u64,
}

impl Wait {
    /// Why to give up, if it is time to. `advice` is for an asset that nobody is loading.
    pub fn reason_to_give_up(
        &mut self,
        state: Option<LoadState>,
        frame: u64,
        advice: &str,
    ) -> Option<String> {
        let is_loading = match state {
            Some(LoadState::Failed(error)) => return Some(error.to_string()),
            state => matches!(state, Some(LoadState::Loading)),
        };
        let same = self.0.filter(|start| start.is_loading == is_loading);
        let start = *self.0.insert(same.unwrap_or_else(|| WaitStart {
            is_loading,
            time: Instant::now(),
            frame,
        }));
        let allowed = if is_loading { LOADING_TIMEOUT } else { UNKNOWN_TIMEOUT };
        (start.time.elapsed() > allowed && frame >= start.frame + LEAST_FRAMES).then(|| {
            match is_loading {
                true => format!(
                    "it was still loading after {} s; check its asset source",
                    LOADING_TIMEOUT.as_secs()
                ),
                false => advice.into(),
            }
        })
    }
}
