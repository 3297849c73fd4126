// Turbulence: the curl of a smooth random vector potential, which has no sources or sinks.
#define_import_path bevy_motes::forces::curl_noise
#import bevy_motes::maths::hash
#import bevy_motes::force_sample::ForceSample

struct CurlNoiseParams {
    strength: f32,
    size: f32,
    pace: f32,
    octaves: f32,
}

// A random vector, from -1 to 1 on each axis, for a corner of the unit lattice.
fn potential_at(corner: vec3<i32>) -> vec3<f32> {
    let cell = bitcast<vec3<u32>>(corner);
    let bits = hash(cell.x * 0x8da6b343u + hash(cell.y * 0xd8163841u + cell.z * 0xcb1ab31fu));
    return vec3<f32>((vec3(bits) >> vec3(0u, 10u, 20u)) & vec3(0x3ffu)) / 511.5 - 1.0;
}

// The curl of value noise. Eddies are about one unit wide, and the result is about one long.
fn curl(position: vec3<f32>, is_planar: bool) -> vec3<f32> {
    let cell = floor(clamp(position, vec3(-1e9), vec3(1e9)));
    let t = saturate(position - cell);
    let upper = t * t * t * (t * (6.0 * t - 15.0) + 10.0);
    let slope = 30.0 * t * t * (1.0 - t) * (1.0 - t);
    var sum = vec3(0.0);
    for (var corner = 0u; corner < 8u; corner++) {
        let is_upper = (vec3(corner) & vec3(1u, 2u, 4u)) != vec3(0u);
        let weight = select(1.0 - upper, upper, is_upper);
        let gradient = select(-slope, slope, is_upper) * weight.yzx * weight.zxy;
        let potential = potential_at(vec3<i32>(cell) + vec3<i32>(is_upper));
        sum += cross(gradient, select(potential, vec3(0.0, 0.0, 1.7 * potential.z), is_planar));
    }
    return 0.55 * sum;
}

fn evaluate(noise: CurlNoiseParams, particle: ForceSample) -> vec4<f32> {
    var sum = vec3(0.0);
    var scale = 1.0;
    for (var octave = 0.0; octave < noise.octaves; octave += 1.0) {
        // Each octave scrolls its own way. A planar one scrolls through the plane.
        let scroll = select(vec3(cos(2.4 * octave + 1.0), 0.6, sin(2.4 * octave + 1.0)), vec3(0.0, 0.0, 1.0), particle.is_planar);
        let position = particle.offset * scale / noise.size;
        sum += curl(position + scroll * noise.pace * particle.time + 17.31 * (octave + 1.0), particle.is_planar) / scale;
        scale *= 2.0;
    }
    return vec4(noise.strength * sum, 0.0);
}
