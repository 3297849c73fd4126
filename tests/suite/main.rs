//! All integration tests, in one binary because Bevy is slow to link.
//!
//! They run the real shaders, and fail if there is no adapter.

#[path = "../support/reference.rs"]
mod reference;
#[path = "../support/rig/mod.rs"]
mod rig;

mod backends;
mod batching;
mod behaviour;
mod between_steps;
mod budget;
mod chance;
mod collisions;
mod compatibility;
mod complete_octree;
mod conditions;
mod conform_to_sphere;
mod contact;
mod contact_forces;
mod device_loss;
mod drawing;
mod effect_files;
mod effect_layers;
mod emission;
mod entities;
mod faults;
mod feedback;
mod fluid;
mod forces;
mod forms;
mod game_objects;
mod game_time;
mod gravity;
mod instances;
mod interactions;
mod kernels;
mod layers;
mod lifecycle;
#[cfg(feature = "pbr")]
mod lighting;
#[cfg(feature = "pbr")]
mod liquids;
mod looks;
mod materials;
mod memory;
mod motion;
mod octree;
#[cfg(feature = "debug_overlay")]
mod overlay;
mod parameters;
mod passes;
mod physics;
mod picture;
mod piles;
mod placing;
mod point_files;
mod pools;
mod primitives;
mod queries;
mod rationing;
mod readback;
mod ribbons;
mod saving;
mod scene;
mod shapes;
mod significance;
mod small_devices;
mod splats;
mod stress;
mod sub_emitters;
mod trails;
mod transforms;
mod triangles;
mod twins;
mod vehicles;
mod waiting;
mod watchdog;
