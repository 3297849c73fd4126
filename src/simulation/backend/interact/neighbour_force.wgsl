// Hands what an interaction has found to the substep's motion.
#define_import_path bevy_motes::neighbour_force
#import bevy_motes::attributes::{attributes, channels, neighbour_force_of}
#import bevy_motes::grid::{count_if_crowded, flattened, grid, sorted}

// Stores an acceleration for the sorted particle `index`, and the `drag` per second with which it is damped against the
// ground. Or it adds them to those of earlier interactions.
fn add_neighbour_force(index: u32, acceleration: vec3<f32>, drag: f32) {
    let slot = sorted[index].w;
    var force = vec4(flattened(acceleration), drag);
    if grid.accumulates != 0u {
        force += neighbour_force_of(slot);
    }
    for (var lane = 0u; lane < 4u; lane++) {
        attributes[channels.neighbour_forces + 4u * slot + lane] = bitcast<u32>(force[lane]);
    }
    count_if_crowded();
}
