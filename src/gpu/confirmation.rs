//! Catches the errors of a device, which would otherwise end the app.
//!
//! A native device says at once whether it made a buffer or a pipeline. A browser says so a frame or
//! two later, and until then it hands out an object that may be invalid. Using an invalid one loses
//! all commands that are submitted with it, so work waits for the [`Confirmation`] of what it needs.

use std::{
    future::poll_fn,
    sync::{Arc, Mutex, OnceLock},
    task::{Poll, Waker},
};

use bevy::tasks::{AsyncComputeTaskPool, futures::check_ready};
use wgpu::ErrorFilter;

use super::{error::ComputeError, journal::Journal, lock};

type DeviceAnswer = Result<(), ComputeError>;

/// Whether the device has really made a buffer, a texture or a pipeline. The default is a
/// confirmation that was given at once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Confirmation(Option<Arc<LateAnswer>>);

/// An answer that the device gives later, and the tasks that wait for it.
#[derive(Debug, Default)]
struct LateAnswer {
    answer: OnceLock<DeviceAnswer>,
    waiting: Mutex<Vec<Waker>>,
}

impl Confirmation {
    /// The device's answer, unless that is still to come.
    pub fn answer(&self) -> Option<DeviceAnswer> {
        self.0.as_ref().map_or(Some(Ok(())), |late| late.answer.get().cloned())
    }

    pub async fn wait(&self) -> DeviceAnswer {
        poll_fn(|context| {
            self.0.iter().for_each(|late| lock(&late.waiting).push(context.waker().clone()));
            self.answer().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    pub fn is_pending(&self) -> bool {
        self.answer().is_none()
    }

    pub fn is_given(&self) -> bool {
        self.answer() == Some(Ok(()))
    }

    pub fn refusal(&self) -> Option<ComputeError> {
        self.answer()?.err()
    }
}

/// Runs `make`, and turns the error that it raises on the device into one of ours with `describe`.
///
/// An error that is known at once is returned. A later one goes to the confirmation and to the journal.
pub(crate) fn catch_device_error<T>(
    device: &wgpu::Device,
    journal: &Journal,
    describe: impl FnOnce(&wgpu::Error) -> ComputeError + Send + 'static,
    make: impl FnOnce() -> T,
) -> Result<(T, Confirmation), ComputeError> {
    let [invalid, internal, no_memory] =
        [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory]
            .map(|filter| device.push_error_scope(filter));
    let made = make();
    let [no_memory, internal, invalid] = [no_memory, internal, invalid].map(|scope| scope.pop());
    #[cfg(test)]
    let delay = journal.module_state::<delay::AnswerDelay>().wait();
    let mut answer = Box::pin(async move {
        #[cfg(test)]
        delay.await;
        // wgpu panics if it is asked for a browser's internal error, so that scope only swallows it.
        let internal = if cfg!(target_family = "wasm") { None } else { internal.await };
        let error = no_memory.await.or(internal).or(invalid.await);
        error.map_or(Ok(()), |error| Err(describe(&error)))
    });
    if let Some(answer) = check_ready(&mut answer) {
        return answer.map(|()| (made, Confirmation::default()));
    }
    let late = Arc::<LateAnswer>::default();
    let journal = journal.clone();
    let confirmation = Confirmation(Some(late.clone()));
    let record = async move {
        _ = late.answer.set(answer.await.inspect_err(|error| journal.report(error.clone())));
        lock(&late.waiting).drain(..).for_each(Waker::wake);
    };
    AsyncComputeTaskPool::get().spawn(record).detach();
    Ok((made, confirmation))
}

/// Makes a native device answer late, as a browser does.
#[cfg(test)]
pub(crate) mod delay {
    use std::sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    };

    #[derive(Default)]
    pub struct AnswerDelay {
        is_on: AtomicBool,
        releases: AtomicU64,
    }

    impl AnswerDelay {
        pub fn turn_on(&self) {
            self.is_on.store(true, Relaxed);
        }

        /// Lets the answers through that are being held back.
        pub fn release(&self) {
            self.releases.fetch_add(1, Relaxed);
        }

        pub(super) fn wait(self: Arc<Self>) -> impl Future<Output = ()> {
            let held_since = self.is_on.load(Relaxed).then(|| self.releases.load(Relaxed));
            async move {
                while held_since == Some(self.releases.load(Relaxed))
                    && Arc::strong_count(&self) > 1
                {
                    bevy::tasks::futures_lite::future::yield_now().await;
                }
            }
        }
    }
}
