//! What a set of particles remembers of its reads.

use bevy::platform::collections::HashSet;

use crate::octree::nodes::NodeBuffers;

#[derive(Clone, Copy)]
pub(crate) enum ReadKind {
    Stats,
    Particles,
    Octree,
}

/// The reads of one kind.
#[derive(Clone, Copy, Default)]
pub(crate) struct ReadStream {
    /// The version of the particles that was last asked for.
    pub asked: Option<u64>,
    pub in_flight: u32,
    /// How often it has found the staging ring full since its last read.
    pub passed_over: u32,
}

#[derive(Default)]
pub(crate) struct ReadbackState {
    streams: [ReadStream; 3],
    /// Where the top of the tree is built for [`ReadOctree::at_most`](crate::ReadOctree::at_most).
    pub tree_top: Option<NodeBuffers>,
    /// The latest version that was seen with no particle alive.
    pub seen_empty: u64,
    /// The refused particles of its [`SpawnQueue`](super::spawn_queue::SpawnQueue) that its statistics have counted.
    pub refused: u64,
    /// It has been seen to drop particles.
    pub was_full: bool,
    /// The advice that its statistics have called for, each of which is logged once.
    pub given_advice: HashSet<&'static str>,
}

impl ReadbackState {
    pub fn stream(&mut self, kind: ReadKind) -> &mut ReadStream {
        &mut self.streams[kind as usize]
    }

    /// Makes every kind of read due, as after a restore.
    pub fn forget_asked(&mut self) {
        self.streams.iter_mut().for_each(|stream| stream.asked = None);
    }

    /// Whether the statistics of this version of the particles have come back, and no others are on their way.
    pub fn has_stats_of(&self, version: u64) -> bool {
        let stream = self.streams[ReadKind::Stats as usize];
        stream.asked >= Some(version) && stream.in_flight == 0
    }

    /// The most frames that a read of any kind has waited for room.
    pub fn longest_wait(&self) -> u32 {
        self.streams.iter().map(|stream| stream.passed_over).fold(0, u32::max)
    }
}
