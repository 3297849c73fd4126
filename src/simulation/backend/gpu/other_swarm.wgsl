// A second swarm for users' kernels. `lend.rs` appends all of `swarm.wgsl`, with other names for its bindings.
#define_import_path bevy_motes::other_swarm
