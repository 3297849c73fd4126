// Hands what an interaction has found to the substep's motion.
#define_import_path bevy_motes::neighbour_force
#import bevy_motes::attributes::{attributes, channels, neighbour_force_of}
#import bevy_motes::grid::{count_if_crowded, flattened, grid, sorted}

// Stores an acceleration, and in `w` the drag per second with which it is damped against the ground, for the particle in
// `slot`. If `accumulates`, it adds them to those that are there.
fn store_neighbour_force(slot: u32, own: vec4<f32>, accumulates: bool) {
    var force = vec4(flattened(own.xyz), own.w);
    if accumulates {
        force += neighbour_force_of(slot);
    }
    for (var lane = 0u; lane < 4u; lane++) {
        attributes[channels.neighbour_forces + 4u * slot + lane] = bitcast<u32>(force[lane]);
    }
}

// Ends the search of the sorted particle `index`, and adds what it found to the forces of earlier interactions.
fn add_neighbour_force(index: u32, acceleration: vec3<f32>, drag: f32) {
    store_neighbour_force(sorted[index].w, vec4(acceleration, drag), grid.accumulates != 0u);
    count_if_crowded();
}
