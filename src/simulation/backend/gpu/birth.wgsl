// Makes an emitted particle from its serial number alone.
#define_import_path bevy_motes::birth
#import bevy_motes::maths::{LAUNCH_STREAM, SHAPE_STREAM, SPACING_STREAM, Orientation, hash_random, in_cone, in_range, rotate, unit_or}
#import bevy_motes::params::{SHAPE_CIRCLE, SHAPE_CONE, SHAPE_CUBOID, SHAPE_LINE, SHAPE_MESH, SHAPE_POINTS, SHAPE_SURFACE, Emission}
#import bevy_motes::spawn::{SHAPE_POINT_ENTRIES, SHAPE_TRIANGLE_ENTRIES, Spawn, shape_point_at, triangle_a, triangle_area_before, triangle_b, triangle_c}

const UP: vec3<f32> = vec3(0.0, 1.0, 0.0);

// A point of the effect's shape, in its emitter's space. Only the points of a cloud have a velocity, and only the
// pixels of an image a packed colour.
struct ShapeSample {
    offset: vec3<f32>,
    normal: vec3<f32>,
    velocity: vec3<f32>,
    color: vec2<u32>,
}

fn at_rest(offset: vec3<f32>, normal: vec3<f32>) -> ShapeSample {
    return ShapeSample(offset, normal, vec3(0.0), vec2(0u));
}

fn in_cuboid(emission: Emission, random: vec4<f32>) -> ShapeSample {
    let is_planar = emission.is_planar != 0u;
    let half = emission.extent;
    var unit = 2.0 * random.xyz - 1.0;
    if emission.is_surface == 0u {
        return at_rest(unit * half, unit_or(unit * half * vec3(1.0, 1.0, f32(!is_planar)), UP));
    }
    let areas = select(half.yzx * half.zxy, vec3(half.yx, 0.0), is_planar);
    let pick = random.w * (areas.x + areas.y + areas.z);
    let is_face = vec3(u32(pick >= areas.x) + u32(pick >= areas.x + areas.y)) == vec3(0u, 1u, 2u);
    let side = select(vec3(-1.0), vec3(1.0), unit >= vec3(0.0));
    return at_rest(select(unit, side, is_face) * half, select(vec3(0.0), side, is_face));
}

// Samples a cone, a circle or a sphere uniformly.
fn in_round_shape(emission: Emission, random: vec4<f32>) -> ShapeSample {
    let is_planar = emission.is_planar != 0u;
    let is_solid = emission.is_surface == 0u;
    let azimuth = (6.2831853 * random.x - 3.1415927) * emission.arc;
    let around = select(vec3(cos(azimuth), 0.0, sin(azimuth)), vec3(cos(azimuth), sin(azimuth), 0.0), is_planar);
    let depth = 1.0 - random.z;
    if emission.shape == SHAPE_CONE {
        // The base and the part that is cut off are shares of a whole cone. What is filled has one, two or three dimensions.
        let base = emission.extent.z;
        let cut_off = base * select(1.0, base, is_solid) * select(base, 1.0, is_planar);
        let from_tip = pow(cut_off + depth * (1.0 - cut_off), 1.0 / f32(1u + u32(is_solid) + u32(!is_planar)));
        let along = select((from_tip - base) / max(1.0 - base, 1e-3), depth, base > 0.999);
        let in_plane = vec3(select(sign(azimuth), azimuth / 3.1415927, is_solid), 0.0, 0.0);
        let across = select(around * select(1.0, sqrt(random.y), is_solid), in_plane, is_planar);
        let ray = across * emission.extent.x * (1.0 - base) + UP * emission.extent.y;
        return at_rest(across * emission.extent.x * base + ray * along, unit_or(ray, UP));
    }
    if emission.shape == SHAPE_CIRCLE || is_planar {
        let hole = emission.extent.y;
        let rim = select(1.0, hole, random.y * (1.0 + hole) < hole);
        return at_rest(around * emission.extent.x * select(rim, sqrt(hole * hole + (1.0 - hole * hole) * depth), is_solid), around);
    }
    let normal = in_cone(UP, 2.0, random.xy);
    return at_rest(normal * emission.extent.x * select(1.0, pow(depth, 1.0 / 3.0), is_solid), normal);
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
    return at_rest(corner + sides * within, unit_or(cross(sides[0], sides[1]), UP));
}

// The tables begin with its two ends.
fn on_line(emission: Emission, random: vec4<f32>) -> ShapeSample {
    let start = shape_point_at(0u).position;
    let way = shape_point_at(SHAPE_POINT_ENTRIES).position - start;
    let in_plane = unit_or(vec3(-way.y, way.x, 0.0), UP) * select(1.0, -1.0, random.y < 0.5);
    return at_rest(start + way * random.x, select(in_cone(unit_or(way, UP), 2.0, vec2(0.5, random.y)), in_plane, emission.is_planar != 0u));
}

// Unpacks its `normal`.
fn direction_of(spawn: Spawn) -> vec3<f32> {
    return unit_or(vec3(unpack2x16snorm(spawn.normal.x), unpack2x16snorm(spawn.normal.y).x), UP);
}

fn sample_shape(emission: Emission, spawn: Spawn, serial: u32) -> ShapeSample {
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
        return ShapeSample(point.position, unit_or(point.position, UP), point.velocity, vec2(point.red_green, point.blue_alpha));
    }
    if emission.shape == SHAPE_LINE {
        return on_line(emission, random);
    }
    if emission.shape == SHAPE_SURFACE {
        return at_rest(vec3(0.0), direction_of(spawn));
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
    // The packed colour that its shape gives it, and the two words of its strand.
    color: vec2<u32>,
    strand: vec2<u32>,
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
    let sample = sample_shape(emission, spawn, serial);
    var axis = select(emission.direction, sample.normal, all(emission.direction == vec3(0.0)));
    if emission.circles != 0u {
        axis = unit_or(cross(axis, sample.offset), unit_or(cross(axis, sample.normal), axis));
    }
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
        let is_of_tap = any(spawn.normal != vec2(0u)) && emission.shape != SHAPE_SURFACE;
        scatter = select(scatter_in(spawn.scatter, emission, serial), spawn.scatter * direction_of(spawn), is_of_tap);
    }
    return Newborn(
        origin + axis_mask * rotate(rotation, sample.offset * spawn.stretch),
        axis_mask * (rotate(rotation, select(launch, -launch, spawn.stretch < vec3(0.0))) * spawn.speed + spawn.velocity * emission.inherited),
        origin,
        Orientation(rotation, spawn.scale),
        scatter,
        1.0 - time,
        max(spawn.first_time - 1.0, 0.0),
        sample.color,
        vec2(spawn.strand, bitcast<u32>(spawn.distance)),
    );
}
