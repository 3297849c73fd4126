//! A read that waits, for tools and tests.

use std::sync::{Arc, Mutex};

use super::{
    chunk::{CopySource, StagingChunk, StagingRange, Transfer},
    source::Readable,
};
use crate::gpu::{
    command::{Command, Download, Mapping, Origin, WaitPolicy},
    context::Compute,
    error::ComputeError,
    lock,
};

impl Compute {
    /// Runs all queued work, waits for the GPU, and returns what `source` then holds.
    ///
    /// This stalls the frame, so it is for tools and tests. Kernels are compiled as needed.
    ///
    /// # Errors
    /// On the web, which cannot block. If the read or earlier work on `source` needs a file or an
    /// image that has not loaded; that work stays queued. Otherwise as for [`read`](Self::read).
    pub fn read_blocking<R: Readable>(&self, source: &R) -> Result<R::Output, ComputeError> {
        if cfg!(target_family = "wasm") {
            let reason =
                "a browser cannot wait for the GPU; use `Compute::read` instead of `read_blocking`"
                    .into();
            return Err(ComputeError::Unavailable { reason });
        }
        let source = source.source();
        let stamp = self.stamp();
        let sent = Arc::default();
        let origins = (source.origins)()?;
        self.push(Command::Download(Box::new(BlockingDownload {
            origins,
            copies: Vec::new(),
            transfer: Transfer::default(),
            sent: Arc::clone(&sent),
        })));
        let awaited = self.flush();
        let not_ready = || ComputeError::NotReady {
            what: awaited.unwrap_or_else(|| "the image to read".into()),
        };
        let transfer = lock(&sent).take().ok_or_else(not_ready)?;

        self.poll(wgpu::PollType::wait_indefinitely())?;
        // Another thread may have been the one to see the GPU finish, and still be in the callback.
        while transfer.ranges.iter().any(StagingRange::is_mapping) {
            std::thread::yield_now();
        }
        transfer.open(|readback| (source.decode)(&readback?, stamp, None))
    }
}

/// The download of a blocking read. It makes its own staging buffers, outside the ring.
struct BlockingDownload {
    origins: Vec<Origin>,
    copies: Vec<CopySource>,
    transfer: Transfer,
    /// Where the caller finds the transfer, unless it has given up.
    sent: Arc<Mutex<Option<Transfer>>>,
}

impl Download for BlockingDownload {
    fn origins(&self) -> &[Origin] {
        &self.origins
    }

    fn reserve(&mut self, compute: &Compute, _: u64, _: WaitPolicy) -> bool {
        if Arc::strong_count(&self.sent) == 1 {
            return true;
        }
        let Some(copies) = Transfer::find(compute, &self.origins) else {
            return false;
        };
        let place = |size: u64| {
            Ok(StagingRange {
                chunk: StagingChunk::new(compute.allocator(), size.max(4))?,
                offset: 0,
                size,
            })
        };
        self.transfer = Transfer::new(&copies, place);
        self.copies = copies.unwrap_or_default();
        true
    }

    fn check_taints(&mut self) {
        self.transfer.check_taints(&self.copies);
    }

    fn size(&self) -> u64 {
        self.transfer.size()
    }

    fn is_confirmed(&self) -> bool {
        self.transfer.is_confirmed()
    }

    fn encode(self: Box<Self>, encoder: &mut wgpu::CommandEncoder) -> Vec<Mapping> {
        let mappings = self.transfer.encode(encoder, &self.copies);
        *lock(&self.sent) = Some(self.transfer);
        mappings
    }

    fn abandon(self: Box<Self>, _: &Compute) {
        *lock(&self.sent) = Some(Transfer::lost());
    }
}
