// Makes an emitted particle from its serial number alone.
#define_import_path bevy_motes::birth
#import bevy_motes::maths::{LAUNCH_STREAM, SHAPE_STREAM, SPACING_STREAM, Orientation, hash_random, in_cone, in_range, rotate, unit_or}
#import bevy_motes::params::{SHAPE_CIRCLE, SHAPE_CONE, SHAPE_CUBOID, SHAPE_MESH, SHAPE_POINTS, Emission}
#import bevy_motes::spawn::{SHAPE_POINT_ENTRIES, SHAPE_TRIANGLE_ENTRIES, Spawn, shape_point_at, triangle_a, triangle_area_before, triangle_b, triangle_c}

const UP: vec3<f32> = vec3(0.0, 1.0, 0.0);

// A point of the effect's shape, in its emitter's space. Only the points of a cloud have a velocity.
struct ShapeSample {
    offset: vec3<f32>,
    normal: vec3<f32>,
    velocity: vec3<f32>,
}

fn in_cuboid(emission: Emission, random: vec4<f32>) -> ShapeSample {
    let is_planar = emission.is_planar != 0u;
    let half = emission.extent;
    var unit = 2.0 * random.xyz - 1.0;
    if emission.is_surface == 0u {
        return ShapeSample(unit * half, unit_or(unit * half * vec3(1.0, 1.0, f32(!is_planar)), UP), vec3(0.0));
    }
    let areas = select(half.yzx * half.zxy, vec3(half.yx, 0.0), is_planar);
    let pick = random.w * (areas.x + areas.y + areas.z);
    let is_face = vec3(u32(pick >= areas.x) + u32(pick >= areas.x + areas.y)) == vec3(0u, 1u, 2u);
    let side = select(vec3(-1.0), vec3(1.0), unit >= vec3(0.0));
    return ShapeSample(select(unit, side, is_face) * half, select(vec3(0.0), side, is_face), vec3(0.0));
}

// Samples a cone, a circle or a sphere uniformly.
fn in_round_shape(emission: Emission, random: vec4<f32>) -> ShapeSample {
    let is_planar = emission.is_planar != 0u;
    let is_solid = emission.is_surface == 0u;
    let azimuth = 6.2831853 * random.x - 3.1415927;
    let around = select(vec3(cos(azimuth), 0.0, sin(azimuth)), vec3(cos(azimuth), sin(azimuth), 0.0), is_planar);
    let depth = 1.0 - random.z;
    if emission.shape == SHAPE_CONE {
        // The power is one over the dimensions of what is filled.
        let along = pow(depth, 1.0 / f32(1u + u32(is_solid) + u32(!is_planar)));
        let in_plane = vec3(select(sign(azimuth), azimuth / 3.1415927, is_solid), 0.0, 0.0);
        let across = select(around * select(1.0, sqrt(random.y), is_solid), in_plane, is_planar);
        let ray = across * emission.extent.x + UP * emission.extent.y;
        return ShapeSample(ray * along, unit_or(ray, UP), vec3(0.0));
    }
    if emission.shape == SHAPE_CIRCLE || is_planar {
        return ShapeSample(around * emission.extent.x * select(1.0, sqrt(depth), is_solid), around, vec3(0.0));
    }
    let normal = in_cone(UP, 2.0, random.xy);
    return ShapeSample(normal * emission.extent.x * select(1.0, pow(depth, 1.0 / 3.0), is_solid), normal, vec3(0.0));
}

// Picks a triangle by its share of the area, with a binary search. The tables begin with the triangles.
fn on_mesh(triangles: u32, random: vec4<f32>) -> ShapeSample {
    var found = 0u;
    for (var count = triangles; count > 1u; count -= count / 2u) {
        found += select(0u, count / 2u, triangle_area_before(SHAPE_TRIANGLE_ENTRIES * (found + count / 2u)) <= random.z);
    }
    let at = SHAPE_TRIANGLE_ENTRIES * found;
    let corner = triangle_a(at);
    let sides = mat2x3(triangle_b(at) - corner, triangle_c(at) - corner);
    let within = select(random.xy, 1.0 - random.xy, random.x + random.y > 1.0);
    return ShapeSample(corner + sides * within, unit_or(cross(sides[0], sides[1]), UP), vec3(0.0));
}

fn sample_shape(emission: Emission, serial: u32) -> ShapeSample {
    let seed = emission.seed;
    let random = vec4(
        hash_random(seed, serial, SHAPE_STREAM), hash_random(seed, serial, SHAPE_STREAM + 1u),
        hash_random(seed, serial, SHAPE_STREAM + 2u), hash_random(seed, serial, SHAPE_STREAM + 3u),
    );
    if emission.shape == SHAPE_CUBOID {
        return in_cuboid(emission, random);
    }
    if emission.shape == SHAPE_MESH {
        return on_mesh(emission.items, random);
    }
    if emission.shape == SHAPE_POINTS {
        let point = shape_point_at(SHAPE_POINT_ENTRIES * (serial % emission.items));
        return ShapeSample(point.position, unit_or(point.position, UP), point.velocity);
    }
    // A point is a sphere of no size.
    return in_round_shape(emission, random);
}

struct Newborn {
    position: vec3<f32>,
    velocity: vec3<f32>,
    // Where its emitter was when it was born.
    origin: vec3<f32>,
    orientation: Orientation,
    // The way by which it is moved aside, to make room for the others of its spawn.
    scatter: vec3<f32>,
    // Its age in steps when this step ends. It is more than 1 only if the particle is pre-warmed.
    steps: f32,
    // The steps after that end at which it is truly born.
    lateness: f32,
}

// A point of a ball or, in the plane, of a disc.
fn scatter_in(radius: f32, emission: Emission, serial: u32) -> vec3<f32> {
    let seed = emission.seed;
    let random = vec3(hash_random(seed, serial, SPACING_STREAM), hash_random(seed, serial, SPACING_STREAM + 1u), hash_random(seed, serial, SPACING_STREAM + 2u));
    let is_planar = emission.is_planar != 0u;
    let direction = in_cone(vec3(0.0, 0.0, 1.0), 2.0, vec2(select(random.x, 0.5, is_planar), random.y));
    return direction * radius * pow(1.0 - random.z, select(1.0 / 3.0, 0.5, is_planar));
}

// The `index`th particle of a spawn.
fn emit(emission: Emission, spawn: Spawn, index: u32, serial: u32) -> Newborn {
    let seed = emission.seed;
    let sample = sample_shape(emission, serial);
    let axis = select(emission.direction, sample.normal, all(emission.direction == vec3(0.0)));
    let random = vec2(hash_random(seed, serial, LAUNCH_STREAM), hash_random(seed, serial, LAUNCH_STREAM + 1u));
    let half_sine = sin(0.5 * emission.spread);
    var heading = in_cone(axis, 2.0 * half_sine * half_sine, random);
    var axis_mask = vec3(1.0);
    if emission.is_planar != 0u {
        let half_turn = emission.spread * (random.x - 0.5);
        heading = rotate(vec4(0.0, 0.0, sin(half_turn), cos(half_turn)), unit_or(vec3(axis.xy, 0.0), UP));
        axis_mask.z = 0.0;
    }
    let launch = heading * in_range(emission.speed, hash_random(seed, serial, LAUNCH_STREAM + 2u)) + sample.velocity;
    let time = min(spawn.first_time + f32(index) * spawn.interval, 1.0);
    let origin = spawn.start + (spawn.end - spawn.start) * max(time, 0.0);
    var rotation = spawn.end_rotation;
    if any(spawn.start_rotation != rotation) {
        rotation = normalize(mix(spawn.start_rotation, rotation, max(time, 0.0)));
    }
    var scatter = vec3(0.0);
    if spawn.scatter > 0.0 {
        scatter = scatter_in(spawn.scatter, emission, serial);
    }
    return Newborn(
        origin + axis_mask * rotate(rotation, sample.offset * spawn.stretch),
        axis_mask * (rotate(rotation, select(launch, -launch, spawn.stretch < vec3(0.0))) * spawn.speed + spawn.velocity * emission.inherited),
        origin,
        Orientation(rotation, spawn.scale),
        scatter,
        1.0 - time,
        max(spawn.first_time - 1.0, 0.0),
    );
}
