//! Notices that the device is gone. Bevy holds wgpu's one callback for that.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{confirmation::catch_device_error, context::Compute, error::ComputeError, lock};

#[derive(Default)]
struct DeviceLoss {
    is_known: AtomicBool,
    /// A tiny buffer that is mapped only to find out whether the device still answers.
    probe: Mutex<Option<wgpu::Buffer>>,
}

impl Compute {
    /// Whether its device is gone. Its reads then end with [`ComputeError::DeviceLost`].
    ///
    /// Once Bevy has recovered, the resource is a new context, and `Res::is_changed` says so. Kernels
    /// carry over to it. Buffers must be made again.
    pub fn is_lost(&self) -> bool {
        self.module_state::<DeviceLoss>().is_known.load(Relaxed)
    }

    /// Marks the device as lost, and reports that once.
    pub(super) fn mark_lost(&self) {
        if !self.module_state::<DeviceLoss>().is_known.swap(true, Relaxed) {
            self.report(ComputeError::DeviceLost);
        }
    }

    /// As [`is_lost`](Self::is_lost), but it asks the device. wgpu panics on the mapped memory of a lost one.
    pub(crate) fn finds_loss(&self) -> bool {
        if cfg!(target_family = "wasm") || self.is_lost() {
            return self.is_lost();
        }
        let loss = self.module_state::<DeviceLoss>();
        let mut probe = lock(&loss.probe);
        let lost = |_: &wgpu::Error| ComputeError::DeviceLost;
        // A lost device refuses a mapping at once.
        let is_refused = catch_device_error(self.device(), self.journal(), lost, || {
            let buffer = probe.get_or_insert_with(|| {
                self.device().create_buffer(&wgpu::BufferDescriptor {
                    label: Some("loss probe"),
                    size: 8,
                    usage: wgpu::BufferUsages::MAP_READ,
                    mapped_at_creation: false,
                })
            });
            let refused = Arc::new(AtomicBool::new(false));
            let own = refused.clone();
            buffer.map_async(wgpu::MapMode::Read, .., move |result| {
                own.store(result.is_err(), Relaxed)
            });
            let is_refused = refused.load(Relaxed);
            if !is_refused {
                buffer.unmap();
            }
            is_refused
        });
        if is_refused.map_or(true, |(is_refused, _)| is_refused) {
            self.mark_lost();
        }
        self.is_lost()
    }

    /// Lets finished copies arrive.
    pub(crate) fn poll(&self, how: wgpu::PollType) -> Result<(), ComputeError> {
        // wgpu also panics if this very call finds the device lost.
        let poll = std::panic::AssertUnwindSafe(|| self.device().poll(how));
        match (!self.finds_loss()).then(|| std::panic::catch_unwind(poll)) {
            Some(Ok(status)) => status.map(drop).map_err(|error| ComputeError::Device {
                what: "a wait".into(),
                message: error.to_string(),
            }),
            _ => {
                self.mark_lost();
                Err(ComputeError::DeviceLost)
            }
        }
    }
}
