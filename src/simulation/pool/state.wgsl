// Writes a swarm's particles in the halves of a `StateImage`. `state_image.wgsl` says how.
#import bevy_motes::workgroup::{GROUP_SIZE, from_ordered, index_of_thread}
#import bevy_motes::particle::{Stored, unpacked, velocity_of}
#import bevy_motes::ledger::ledger

const HEAD = 6u;

@group(0) @binding(0) var<uniform> room: u32;
@group(0) @binding(4) var<storage, read> particles: array<Stored>;
@group(0) @binding(5) var<storage, read_write> texels: array<vec2<u32>>;

fn halves(value: vec4<f32>) -> vec2<u32> {
    let held = clamp(value, vec4(-65504.0), vec4(65504.0));
    return vec2(pack2x16float(held.xy), pack2x16float(held.zw));
}

@compute @workgroup_size(GROUP_SIZE)
fn write_state(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = index_of_thread(group, lane);
    let low = from_ordered(~vec3(ledger.bounds[0], ledger.bounds[1], ledger.bounds[2]));
    let high = from_ordered(vec3(ledger.bounds[3], ledger.bounds[4], ledger.bounds[5]));
    let middle = select(vec3(0.0), 0.5 * (low + high), ledger.alive > 0u);
    let half = select(vec3(0.0), 0.5 * (high - low), ledger.alive > 0u);
    if slot < HEAD {
        let bits = bitcast<u32>(select(half, middle, slot < 3u)[slot % 3u]);
        texels[slot] = halves(vec4<f32>((vec4(bits) >> vec4(0u, 8u, 16u, 24u)) & vec4(255u)));
    }
    if slot < room {
        var place = vec4(0.0, 0.0, 0.0, -1.0);
        var velocity = vec3(0.0);
        if slot < ledger.len && particles[slot].place[3] >= 0.0 {
            let particle = unpacked(particles[slot]);
            place = vec4((particle.place.xyz - middle) / max(half, vec3(1e-30)), particle.place.w);
            velocity = velocity_of(particle);
        }
        texels[HEAD + 2u * slot] = halves(place);
        texels[HEAD + 2u * slot + 1u] = halves(vec4(velocity, 0.0));
    }
}
