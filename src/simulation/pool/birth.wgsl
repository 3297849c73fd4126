// Makes an emitted particle from its serial number alone.
#define_import_path bevy_motes::birth
#import bevy_motes::maths::{LAUNCH_STREAM, SHAPE_STREAM, dice, in_cone, in_range, rotate, unit_or}
#import bevy_motes::tables::{entry, table_at}

struct Emission {
    // A radius in x and a height in y, or a box's half size.
    extent: vec3<f32>,
    shape: u32,
    // Zero for the shape's normal.
    direction: vec3<f32>,
    // In radians.
    spread: f32,
    speed: vec2<f32>,
    // Zero for ever.
    lifetime: vec2<f32>,
    mass: f32,
    seed: u32,
    inherited: f32,
    is_surface: u32,
    is_planar: u32,
    // The triangles or points that the tables begin with.
    items: u32,
}

const SPHERE: u32 = 1u;
const CUBOID: u32 = 2u;
const CIRCLE: u32 = 3u;
const CONE: u32 = 4u;
const MESH: u32 = 5u;
const POINTS: u32 = 6u;

const UP: vec3<f32> = vec3(0.0, 1.0, 0.0);

// The particles of one emitter or burst in one step, as in `input.rs`.
struct Spawn {
    // The emitter's position when the step starts and when it ends.
    start: vec3<f32>,
    // How many of the step's particles come before these.
    before: u32,
    end: vec3<f32>,
    // When the first is born, and the time between births, in steps. Pre-warmed ones are before 0.
    first_time: f32,
    rotation: vec4<f32>,
    scale: vec3<f32>,
    interval: f32,
    velocity: vec3<f32>,
    speed: f32,
    // The words of the stamp, and the emitter's row.
    marks: vec4<u32>,
}

const SPAWN_ENTRIES: u32 = 6u;

fn spawn_at(at: u32) -> Spawn {
    return Spawn(
        entry(at).xyz, table_at(at).w, entry(at + 1u).xyz, entry(at + 1u).w, entry(at + 2u),
        entry(at + 3u).xyz, entry(at + 3u).w, entry(at + 4u).xyz, entry(at + 4u).w, table_at(at + 5u),
    );
}

struct Site {
    offset: vec3<f32>,
    normal: vec3<f32>,
    velocity: vec3<f32>,
}

fn in_cuboid(emission: Emission, rolls: vec4<f32>) -> Site {
    let is_planar = emission.is_planar != 0u;
    let half = emission.extent;
    var unit = 2.0 * rolls.xyz - 1.0;
    if emission.is_surface == 0u {
        return Site(unit * half, unit_or(unit * half * vec3(1.0, 1.0, f32(!is_planar)), UP), vec3(0.0));
    }
    let areas = select(half.yzx * half.zxy, vec3(half.yx, 0.0), is_planar);
    let pick = rolls.w * (areas.x + areas.y + areas.z);
    let is_face = vec3(u32(pick >= areas.x) + u32(pick >= areas.x + areas.y)) == vec3(0u, 1u, 2u);
    let side = select(vec3(-1.0), vec3(1.0), unit >= vec3(0.0));
    return Site(select(unit, side, is_face) * half, select(vec3(0.0), side, is_face), vec3(0.0));
}

fn in_round_shape(emission: Emission, rolls: vec4<f32>) -> Site {
    let is_planar = emission.is_planar != 0u;
    let is_solid = emission.is_surface == 0u;
    let turn = 6.2831853 * rolls.x - 3.1415927;
    let around = select(vec3(cos(turn), 0.0, sin(turn)), vec3(cos(turn), sin(turn), 0.0), is_planar);
    let depth = 1.0 - rolls.z;
    if emission.shape == CONE {
        // The power is one over the dimensions of what is filled.
        let along = pow(depth, 1.0 / f32(1u + u32(is_solid) + u32(!is_planar)));
        let in_plane = vec3(select(sign(turn), turn / 3.1415927, is_solid), 0.0, 0.0);
        let across = select(around * select(1.0, sqrt(rolls.y), is_solid), in_plane, is_planar);
        let ray = across * emission.extent.x + UP * emission.extent.y;
        return Site(ray * along, unit_or(ray, UP), vec3(0.0));
    }
    if emission.shape == CIRCLE || is_planar {
        return Site(around * emission.extent.x * select(1.0, sqrt(depth), is_solid), around, vec3(0.0));
    }
    let normal = in_cone(UP, 2.0, rolls.xy);
    return Site(normal * emission.extent.x * select(1.0, pow(depth, 1.0 / 3.0), is_solid), normal, vec3(0.0));
}

// A triangle is three entries. The first has in `w` the share of the area that comes before it.
fn on_mesh(triangles: u32, rolls: vec4<f32>) -> Site {
    var found = 0u;
    for (var count = triangles; count > 1u; count -= count / 2u) {
        found += select(0u, count / 2u, entry(3u * (found + count / 2u)).w <= rolls.z);
    }
    let corner = entry(3u * found).xyz;
    let sides = mat2x3(entry(3u * found + 1u).xyz - corner, entry(3u * found + 2u).xyz - corner);
    let within = select(rolls.xy, 1.0 - rolls.xy, rolls.x + rolls.y > 1.0);
    return Site(corner + sides * within, unit_or(cross(sides[0], sides[1]), UP), vec3(0.0));
}

fn site_of(emission: Emission, serial: u32) -> Site {
    let seed = emission.seed;
    let rolls = vec4(
        dice(seed, serial, SHAPE_STREAM), dice(seed, serial, SHAPE_STREAM + 1u),
        dice(seed, serial, SHAPE_STREAM + 2u), dice(seed, serial, SHAPE_STREAM + 3u),
    );
    if emission.shape == CUBOID {
        return in_cuboid(emission, rolls);
    }
    if emission.shape == MESH {
        return on_mesh(emission.items, rolls);
    }
    if emission.shape == POINTS {
        let at = 2u * (serial % emission.items);
        return Site(entry(at).xyz, unit_or(entry(at).xyz, UP), entry(at + 1u).xyz);
    }
    // A point is a sphere of no size.
    return in_round_shape(emission, rolls);
}

struct Newborn {
    position: vec3<f32>,
    velocity: vec3<f32>,
    // Where the emitter was.
    origin: vec3<f32>,
    // The steps that it has lived when this one ends.
    steps: f32,
}

// The `index`th particle of a spawn.
fn emit(emission: Emission, spawn: Spawn, index: u32, serial: u32) -> Newborn {
    let seed = emission.seed;
    let site = site_of(emission, serial);
    let axis = select(emission.direction, site.normal, all(emission.direction == vec3(0.0)));
    let rolls = vec2(dice(seed, serial, LAUNCH_STREAM), dice(seed, serial, LAUNCH_STREAM + 1u));
    let half_sine = sin(0.5 * emission.spread);
    var heading = in_cone(axis, 2.0 * half_sine * half_sine, rolls);
    var kept = vec3(1.0);
    if emission.is_planar != 0u {
        let half_turn = emission.spread * (rolls.x - 0.5);
        heading = rotate(vec4(0.0, 0.0, sin(half_turn), cos(half_turn)), unit_or(vec3(axis.xy, 0.0), UP));
        kept.z = 0.0;
    }
    let launch = heading * in_range(emission.speed, dice(seed, serial, LAUNCH_STREAM + 2u)) + site.velocity;
    let time = min(spawn.first_time + f32(index) * spawn.interval, 1.0);
    let origin = spawn.start + (spawn.end - spawn.start) * max(time, 0.0);
    return Newborn(
        origin + kept * rotate(spawn.rotation, site.offset * spawn.scale),
        kept * (rotate(spawn.rotation, select(launch, -launch, spawn.scale < vec3(0.0))) * spawn.speed + spawn.velocity * emission.inherited),
        origin,
        1.0 - time,
    );
}
