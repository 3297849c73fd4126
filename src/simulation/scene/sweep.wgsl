// Where a moving sphere first touches one collider, in the collider's own frame.
#define_import_path bevy_motes::sweep
#import bevy_motes::scene::{CELL_WORK, SWEEP_WORK, scene_at, scene_entry, work_left}

const ROUNDED_BOX: u32 = 0u;
const HALF_SPACE: u32 = 1u;
const HEIGHTFIELD: u32 = 2u;

const MISS: f32 = 2.0;

struct Touch {
    // The share of the way, or MISS.
    at: f32,
    normal: vec3<f32>,
    // The distance to the surface there, which is negative inside.
    gap: f32,
}

// A path, and how near counts as touching. A particle comes to rest at `skin`.
struct Path {
    start: vec3<f32>,
    way: vec3<f32>,
    radius: f32,
    skin: f32,
}

fn missed() -> Touch {
    return Touch(MISS, vec3(0.0), 0.0);
}

// The normal, and in `w` the signed distance. Spheres and capsules are boxes with no width.
fn nearest_on(kind: u32, shape: vec4<f32>, position: vec3<f32>) -> vec4<f32> {
    if kind == HALF_SPACE {
        return vec4(shape.xyz, dot(shape.xyz, position));
    }
    let side = select(vec3(-1.0), vec3(1.0), position >= vec3(0.0));
    let past = abs(position) - shape.xyz;
    let outside = max(past, vec3(0.0));
    let distance = length(outside);
    if distance > 1e-18 {
        return vec4(side * outside / distance, distance - shape.w);
    }
    let least = max(past.x, max(past.y, past.z));
    let is_face = vec3(past.y < least && past.x == least, past.y == least, past.y < least && past.x < least);
    return vec4(select(vec3(0.0), side, is_face), least - shape.w);
}

// The distance to a convex shape is convex along a line, so Newton's method never oversteps.
fn sweep_convex(kind: u32, shape: vec4<f32>, path: Path) -> Touch {
    var touch = Touch(0.0, vec3(0.0), 0.0);
    for (var round = 0u; round < 16u; round++) {
        let nearest = nearest_on(kind, shape, path.start + path.way * touch.at);
        touch.normal = nearest.xyz;
        touch.gap = nearest.w - path.radius;
        let closing = -dot(touch.normal, path.way);
        if touch.gap < 0.0 || (touch.gap <= 0.5 * path.skin && closing > 0.0) {
            return touch;
        }
        if touch.gap - 0.25 * path.skin >= closing * (1.0 - touch.at) || closing <= 0.0 {
            return missed();
        }
        touch.at += (touch.gap - 0.25 * path.skin) / closing;
    }
    return touch;
}

fn height_at(first: u32, index: u32) -> f32 {
    return scene_entry(first + index / 4u)[index % 4u];
}

// `shape` has the half width, the scale of heights and the half depth. `grid` has the entry of the
// first height, and the columns and rows. Along a line, each cell's bilinear surface is a parabola.
fn sweep_heights(shape: vec3<f32>, grid: vec3<u32>, path: Path) -> Touch {
    let cells = vec2<f32>(grid.yz - 1u);
    let per_unit = 0.5 * cells / shape.xz;
    let start = (path.start.xz + shape.xz) * per_unit;
    let way = path.way.xz * per_unit;
    let is_forward = way >= vec2(0.0);
    let inverse = 1.0 / select(min(way, vec2(-1e-20)), max(way, vec2(1e-20)), is_forward);
    let enter = (select(cells, vec2(0.0), is_forward) - start) * inverse;
    let leave = (select(vec2(0.0), cells, is_forward) - start) * inverse;
    var at = max(0.0, max(enter.x, enter.y));
    let end = min(1.0, min(leave.x, leave.y));
    // What is deeper than this lies under the ground, and is left there.
    let thickness = 1.0 / min(per_unit.x, per_unit.y) + 2.0 * path.radius;

    var cell = clamp(floor(start + way * at), vec2(0.0), cells - 1.0);
    while at <= end && all(cell >= vec2(0.0)) && all(cell < cells) {
        work_left -= CELL_WORK;
        let index = u32(cell.y) * grid.y + u32(cell.x);
        let corners = shape.y * vec4(
            height_at(grid.x, index), height_at(grid.x, index + 1u),
            height_at(grid.x, index + grid.y), height_at(grid.x, index + grid.y + 1u),
        );
        let twist = corners.x - corners.y - corners.z + corners.w;
        let within = start + way * at - cell;
        let slope = corners.yz - corners.x + twist * within.yx;
        let tilt = length(vec3(slope * per_unit, 1.0));
        let height = corners.x + dot(corners.yz - corners.x, within) + twist * within.x * within.y;
        let gap = (path.start.y + path.way.y * at - height) / tilt - path.radius;
        let rise = (path.way.y - dot(slope, way)) / tilt;
        let bend = -twist * way.x * way.y / tilt;

        let exits = (cell + select(vec2(0.0), vec2(1.0), is_forward) - start) * inverse;
        let exit = min(exits.x, exits.y);
        var after = MISS;
        if gap <= 0.5 * path.skin {
            after = select(MISS, 0.0, gap > -thickness && (gap < 0.0 || rise < 0.0));
        }
        if after == MISS && gap >= 0.0 {
            let clearance = max(gap - 0.25 * path.skin, 0.5 * gap);
            let discriminant = rise * rise - 4.0 * bend * clearance;
            let divisor = sqrt(max(discriminant, 0.0)) - rise;
            after = select(MISS, 2.0 * clearance / divisor, discriminant >= 0.0 && divisor > 1e-30);
        }
        if after == 0.0 || at + after <= min(exit, end) {
            let there = (slope + twist * way.yx * after) * per_unit;
            return Touch(at + after, normalize(vec3(-there.x, 1.0, -there.y)), gap + after * (rise + after * bend));
        }
        at = max(at, exit);
        cell += select(vec2(0.0), select(vec2(-1.0), vec2(1.0), is_forward), vec2(exits.x <= exits.y, exits.x > exits.y));
    }
    return missed();
}

// `item` is the collider's first entry, as in `collider.rs`.
fn sweep(item: u32, path: Path) -> Touch {
    let kind = scene_at(item).w & 3u;
    work_left -= SWEEP_WORK;
    if kind == HEIGHTFIELD {
        return sweep_heights(scene_entry(item + 4u).xyz, scene_at(item + 5u).yzw, path);
    }
    return sweep_convex(kind, scene_entry(item + 4u), path);
}
