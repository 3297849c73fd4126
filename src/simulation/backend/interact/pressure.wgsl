// How a drop's pressure follows from its density. `fluid.rs` appends its constants.
#define_import_path bevy_motes::pressure
#import bevy_motes::attributes::{channels, load, save}
#import bevy_motes::grid::grid

// The density that a drop's pressure goes by, relative to that at rest and at least 1. `sum` is that of the kernel over all
// around it. It also updates the compression that the drop in `slot` remembers.
fn relaxed_density(sum: f32, slot: u32) -> f32 {
    let compression = max(sum / grid.fluid.rest_density - 1.0, 0.0);
    let lasting = mix(bitcast<f32>(load(channels.compression, slot)), min(compression, MOST_COMPRESSION), RELAXATION_RATE);
    save(channels.compression, slot, bitcast<u32>(lasting));
    return 1.0 + max(compression - RELAXED_SHARE * lasting, 0.0);
}

// The pressure over the square of the density, in units of (radius / substep)².
fn pressure_of(density: f32) -> f32 {
    return FLUID_STIFFNESS * min(density - 1.0, MOST_COMPRESSION) / (density * density);
}
