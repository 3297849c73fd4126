// Hands what an interaction has found to the substep's motion.
#define_import_path bevy_motes::push
#import bevy_motes::attributes::{attributes, planes, push_of}
#import bevy_motes::grid::{count_if_crowded, flattened, grid, sorted}

// `index` is that of a sorted particle.
fn give_push(index: u32, acceleration: vec3<f32>, drag: f32) {
    let slot = sorted[index].w;
    var push = vec4(flattened(acceleration), drag);
    if grid.adds != 0u {
        push += push_of(slot);
    }
    for (var lane = 0u; lane < 4u; lane++) {
        attributes[planes.pushes + 4u * slot + lane] = bitcast<u32>(push[lane]);
    }
    count_if_crowded();
}
