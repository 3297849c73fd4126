// Writes a swarm's particles as the half floats of a `StateImage`. `state_image.wgsl` describes the format.
#import bevy_motes::workgroup::{GROUP_SIZE, from_ordered}
#import bevy_motes::particle::{StoredParticle, from_stored, velocity_of}
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::job::begin_job

// The texels of the header: the centre and the half size of the bounds, one texel for each float.
const HEADER_TEXELS = 6u;

// How many slots the image holds.
@group(0) @binding(0) var<uniform> room: u32;
@group(0) @binding(4) var<storage, read> particles: array<StoredParticle>;
@group(0) @binding(5) var<storage, read_write> texels: array<vec2<u32>>;

fn pack_halves(value: vec4<f32>) -> vec2<u32> {
    let clamped = clamp(value, vec4(-65504.0), vec4(65504.0));
    return vec2(pack2x16float(clamped.xy), pack2x16float(clamped.zw));
}

@compute @workgroup_size(GROUP_SIZE)
fn write_state(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
    let low = from_ordered(~vec3(counters.swarms[place.swarm].bounds[0], counters.swarms[place.swarm].bounds[1], counters.swarms[place.swarm].bounds[2]));
    let high = from_ordered(vec3(counters.swarms[place.swarm].bounds[3], counters.swarms[place.swarm].bounds[4], counters.swarms[place.swarm].bounds[5]));
    let middle = select(vec3(0.0), 0.5 * (low + high), counters.swarms[place.swarm].alive > 0u);
    let half = select(vec3(0.0), 0.5 * (high - low), counters.swarms[place.swarm].alive > 0u);
    if slot < HEADER_TEXELS {
        let bits = bitcast<u32>(select(half, middle, slot < 3u)[slot % 3u]);
        texels[slot] = pack_halves(vec4<f32>((vec4(bits) >> vec4(0u, 8u, 16u, 24u)) & vec4(255u)));
    }
    if slot < room {
        var position_age = vec4(0.0, 0.0, 0.0, -1.0);
        var velocity = vec3(0.0);
        if slot < counters.swarms[place.swarm].len && particles[place.first_particle + slot].position_age[3] >= 0.0 {
            let particle = from_stored(particles[place.first_particle + slot]);
            position_age = vec4((particle.position_age.xyz - middle) / max(half, vec3(1e-30)), particle.position_age.w);
            velocity = velocity_of(particle);
        }
        texels[HEADER_TEXELS + 2u * slot] = pack_halves(position_age);
        texels[HEADER_TEXELS + 2u * slot + 1u] = pack_halves(vec4(velocity, 0.0));
    }
}
