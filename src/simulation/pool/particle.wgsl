#define_import_path bevy_motes::particle

// Two vectors, so that it moves in two 16-byte loads.
struct Particle {
    // The position, and the age in seconds. A negative age marks one that died in the last step.
    place: vec4<f32>,
    // The bits of the velocity, and the low word of the serial number.
    motion: vec4<u32>,
}

fn pack(position: vec3<f32>, age: f32, velocity: vec3<f32>, serial: u32) -> Particle {
    return Particle(vec4(position, age), vec4(bitcast<vec3<u32>>(velocity), serial));
}

fn velocity_of(particle: Particle) -> vec3<f32> {
    return bitcast<vec3<f32>>(particle.motion.xyz);
}

// Where a swarm's optional attributes are. Each is a plane of one word a slot, with two sides that
// swap when the particle buffers do.
struct Planes {
    capacity: u32,
    count: u32,
    // The side that belongs to the source buffer.
    side: u32,
    // The planes that hold masses and the high words of serial numbers, or NO_PLANE.
    mass: u32,
    high_serial: u32,
}

const NO_PLANE: u32 = 0xffffffffu;

fn source_word(planes: Planes, plane: u32, slot: u32) -> u32 {
    return (2u * plane + planes.side) * planes.capacity + slot;
}

fn target_word(planes: Planes, plane: u32, slot: u32) -> u32 {
    return (2u * plane + 1u - planes.side) * planes.capacity + slot;
}
