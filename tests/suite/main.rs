//! All integration tests, in one binary because Bevy is slow to link.
//!
//! They run the real shaders, and fail if there is no adapter.

#[path = "../support/reference.rs"]
mod reference;
#[path = "../support/rig.rs"]
mod rig;

mod complete_octree;
mod drawing;
mod faults;
mod gravity;
mod kernels;
mod lifecycle;
mod memory;
mod motion;
mod octree;
mod point_files;
mod primitives;
mod readback;
