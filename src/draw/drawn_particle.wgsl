// One particle as it is drawn: extrapolated from its last step to the frame's time, with its size and colour.
#define_import_path bevy_motes::drawn_particle
#import bevy_motes::particle::{NONE, Particle, StoredParticle, from_stored, velocity_of, widened}
#import bevy_motes::maths::{FRAME_STREAM, SIZE_STREAM, SPIN_STREAM, TINT_STREAM, hash_random, in_range, mirror_of, rotate, share_of_life}
#import bevy_motes::attributes::{DEFLECTION_VELOCITY_CHANNEL, channels, color_in, instance_of, lateness_of, load, load_vector, size_in, spawn_orientation, spawn_scale, vector_at}
#import bevy_motes::look::look
#import bevy_motes::place::place
#import bevy_motes::instance::{INSTANCE_ASLEEP, INSTANCE_AWAKE, InstanceRecord, nth_instance}
#import bevy_motes::frame::{frame_axes, frame_carry, frame_of_slot, frame_origin, frame_scale}
#import bevy_motes::curve::sample_curve
#ifdef MERGED
#import bevy_motes::draw_table::{CHUNK, chunk_at, look_at}
#endif

#ifdef TEXELS
#import bevy_motes::texels::{place_of, texel_at, word_at}

// The draw order, which `order/mod.rs` describes, with four entries in each texel.
@group(2) @binding(6) var order: texture_2d<u32>;

fn listed_entry(index: u32) -> u32 {
    return textureLoad(order, place_of(index / 4u), 0)[index % 4u];
}

fn slots_in_use() -> u32 {
    return texel_at(channels.count_texel)[COUNTERS_LEN_WORD];
}

fn particle_at(slot: u32) -> Particle {
    if channels.is_half_precision == 0u {
        let texel = channels.particle_texel + 2u * slot;
        return Particle(bitcast<vec4<f32>>(texel_at(texel)), texel_at(texel + 1u));
    }
    let word = 4u * channels.particle_texel + 7u * slot;
    let position_age = vec4(vector_at(word), bitcast<f32>(word_at(word + 3u)));
    return Particle(position_age, vec4(widened(vec2(word_at(word + 4u), word_at(word + 5u))), word_at(word + 6u)));
}
#else
@group(2) @binding(4) var<storage, read> particles: array<StoredParticle>;
@group(2) @binding(5) var<storage, read> counters: array<u32>;
@group(2) @binding(6) var<storage, read> order: array<u32>;

fn listed_entry(index: u32) -> u32 {
    return order[index];
}

fn slots_in_use() -> u32 {
    return counters[place.swarm * COUNTERS_WORDS + COUNTERS_LEN_WORD];
}

fn particle_at(slot: u32) -> Particle {
    return from_stored(particles[place.first_particle + slot]);
}
#endif

#ifdef LARGE_SPOTS
// The spots that are too large to splat. `LargeSpotList` in `splat/splat.wgsl` describes the words before the
// count.
struct LargeSpots {
    head: array<u32, 7>,
    count: u32,
    slots: array<u32>,
}

@group(1) @binding(1) var<storage, read> large: LargeSpots;
#endif

struct DrawnParticle {
    is_alive: bool,
    position: vec3<f32>,
    velocity: vec3<f32>,
    // In seconds.
    age: f32,
    // The age as a share of the lifetime, from 0 to 1.
    life: f32,
    size: f32,
    color: vec4<f32>,
    serial: u32,
    slot: u32,
    // Its speed at the scale of its effect, and that scale.
    speed: f32,
    scale: f32,
    // The seconds that it has gone through since the frame before.
    elapsed: f32,
    // The first entry of its frame in local space, or NONE.
    frame: u32,
}

// A particle younger than this has not been moved by any step.
const NEWBORN_AGE = 5e-5;

// A hashed random number from 0 to 1, which is the same throughout the particle's life for each `stream`.
fn random_of(particle: DrawnParticle, stream: u32) -> f32 {
    return hash_random(look.seed, particle.serial, stream);
}

// Takes in the look of the swarm of the `index`th particle to be drawn. Returns that particle's place in the draw order
// or, if there is none, its slot. That may be NONE.
fn find_place(index: u32) -> u32 {
#ifdef MERGED
    let chunk = chunk_at(index / CHUNK);
    look = look_at(chunk.look_entry);
    let at = select(NONE, chunk.first + index % CHUNK, chunk.first + index % CHUNK < chunk.end);
#else
    let at = index;
#endif
    channels = look.channels;
    place = look.place;
    return at;
}

// The slot at such a place, or NONE.
fn slot_at(at: u32) -> u32 {
#ifdef LARGE_SPOTS
    return select(NONE, large.slots[min(at, large.count - 1u)], at < large.count);
#else ifdef SPLATTING
    return at;
#else
    if look.is_listed == 0u || at == NONE {
        return at;
    }
    return listed_entry(at) - 1u;
#endif
}

// The seconds by which the frame is ahead of a particle as it is stored.
fn overstep_of(slot: u32, age: f32) -> f32 {
    let lateness = f32(look.collides) * lateness_of(slot);
    if lateness > 0.0 {
        return max(look.overstep - lateness, 0.0);
    }
    return select(look.overstep, look.newborn_overstep, age < NEWBORN_AGE);
}

// How far colliders have deflected a particle from a straight line, some seconds after its last step.
fn deflection_at(slot: u32, seconds: f32) -> vec3<f32> {
    if channels.deflection == NONE || look.collides == 0u || seconds == 0.0 {
        return vec3(0.0);
    }
    let since_contact = seconds - bitcast<f32>(load(channels.deflection, slot));
    if since_contact <= 0.0 {
        return vec3(0.0);
    }
    let first = channels.deflection + DEFLECTION_VELOCITY_CHANNEL;
    return since_contact * bitcast<vec3<f32>>(widened(vec2(load(first, slot), load(first + 1u, slot))));
}

// The `index`th particle to be drawn. The CPU may ask for more than there are.
fn drawn_particle_at(index: u32) -> DrawnParticle {
    return drawn_particle_in(slot_at(find_place(index)), false);
}

// With `is_reborn`, it has the size and the colour that it was born with.
fn drawn_particle_in(slot: u32, is_reborn: bool) -> DrawnParticle {
    var drawn: DrawnParticle;
    drawn.slot = slot;
    let particle = particle_at(min(drawn.slot, channels.capacity - 1u));
    drawn.is_alive = drawn.slot < slots_in_use() && particle.position_age.w >= 0.0;
    if !drawn.is_alive {
        return drawn;
    }
    drawn.serial = particle.velocity_serial.w;
    var instance = InstanceRecord(vec4(1.0), 1.0, INSTANCE_AWAKE, 1.0);
    if look.first_instance != NONE {
        instance = nth_instance(look.first_instance, instance_of(drawn.slot));
    }
    let is_awake = f32(instance.activity != INSTANCE_ASLEEP);
    let overstep = is_awake * overstep_of(drawn.slot, particle.position_age.w);
    drawn.age = select(particle.position_age.w + overstep, 0.0, is_reborn);
    drawn.elapsed = is_awake * min(look.elapsed, drawn.age);
    drawn.velocity = velocity_of(particle);
    drawn.position = particle.position_age.xyz;
    var scale = abs(spawn_scale(drawn.slot));
    drawn.frame = frame_of_slot(look.first_frame, drawn.slot);
    if drawn.frame != NONE {
        drawn.position = frame_origin(drawn.frame) + frame_axes(drawn.frame) * load_vector(channels.local, drawn.slot);
        drawn.velocity = frame_carry(drawn.frame) * drawn.velocity;
        scale *= abs(frame_scale(drawn.frame));
    }
    drawn.position += drawn.velocity * overstep + deflection_at(drawn.slot, overstep);
    drawn.life = share_of_life(look.lifetime * instance.lifetime, look.seed, drawn.serial, drawn.age);
    drawn.scale = scale;
    drawn.speed = length(drawn.velocity) / scale;
    drawn.size = sample_curve(look.size_curve, random_of(drawn, SIZE_STREAM), drawn.life, drawn.speed).x * instance.size * scale
        * size_in(channels.spawn_tint, drawn.slot) * size_in(channels.behaviour_tint, drawn.slot);
    drawn.color = sample_curve(look.tint_curve, random_of(drawn, TINT_STREAM), drawn.life, drawn.speed) * instance.tint
        * color_in(channels.spawn_tint, drawn.slot) * color_in(channels.behaviour_tint, drawn.slot);
    return drawn;
}

// The axes that a particle is drawn in. They may be mirrored and stretched, and the longest has a length of 1.
fn axes_of(particle: DrawnParticle) -> mat3x3<f32> {
    var axes = mat3x3(vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), vec3(0.0, 0.0, 1.0));
    if look.turns == 0u {
        return axes;
    }
    let own = spawn_orientation(particle.slot);
    axes = mat3x3(rotate(own.rotation, axes[0] * mirror_of(own)), rotate(own.rotation, axes[1]), rotate(own.rotation, axes[2]));
    if particle.frame != NONE {
        axes = frame_axes(particle.frame) * axes * (1.0 / abs(frame_scale(particle.frame)));
    }
    return axes;
}

// Its velocity or, if it has come to rest, the one that it came with.
fn heading_of(particle: DrawnParticle) -> vec3<f32> {
    if channels.heading == NONE || look.collides == 0u {
        return particle.velocity;
    }
    var heading = load_vector(channels.heading, particle.slot);
    if particle.frame != NONE {
        heading = frame_carry(particle.frame) * heading;
    }
    return select(heading, particle.velocity, all(heading == vec3(0.0)));
}

// An angle in radians, from the ranges of its start and its speed. It is wrapped to between -π and π, where `sin` and
// `cos` are exact.
fn spin_of(particle: DrawnParticle, start: vec2<f32>, speed: vec2<f32>, stream: u32) -> f32 {
    let angle = in_range(start, random_of(particle, stream)) + in_range(speed, random_of(particle, stream + 1u)) * particle.age;
    return angle - 6.2831853 * round(angle / 6.2831853);
}

fn angle_of(particle: DrawnParticle) -> f32 {
    return spin_of(particle, look.spin_angle, look.spin_speed, SPIN_STREAM);
}

// The particle's frame, among those of the flipbook that play. The fraction says how far it is on the way to the next frame.
fn frame_of(particle: DrawnParticle) -> f32 {
    let frames = look.played_frames;
    let start = floor(random_of(particle, FRAME_STREAM) * frames) * f32(look.starts_at_random);
    // Blending takes a life from the first frame to the last, and not on towards the first again.
    let over_life = particle.life * (frames - select(1e-3, 1.0, look.blends_frames != 0u));
    return (start + select(particle.age * look.frame_rate, over_life, look.frame_rate < 0.0)) % frames;
}
