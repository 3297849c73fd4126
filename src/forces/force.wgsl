// Any force. `force.rs` appends these two functions, with a branch for each kind:
//
//     fn has_position(force: ForceRecord) -> bool
//     fn evaluate_kind(force: ForceRecord, particle: ForceSample) -> vec4<f32>
#define_import_path bevy_motes::force
#import bevy_motes::field_images::ImageBinding
#import bevy_motes::force_sample::ForceSample

struct ForceRecord {
    position: vec3<f32>,
    kind: u32,
    // The record of its kind.
    params: array<vec4<u32>, 3>,
}

// The acceleration, and in `w` the drag. The offset of `particle` is from the origin of the force's frame.
fn evaluate_force(force: ForceRecord, particle: ForceSample) -> vec4<f32> {
    var relative = particle;
    relative.offset -= force.position;
    relative.offset.z = select(relative.offset.z, 0.0, particle.is_planar);
    relative.velocity.z = select(relative.velocity.z, 0.0, particle.is_planar);
    return evaluate_kind(force, relative);
}
