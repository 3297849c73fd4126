// A grid of heights, joined bilinearly. `heightfield.rs` appends `HEIGHT_GRID_ENTRIES` and `height_grid_at`.
#define_import_path bevy_motes::colliders::heightfield
#import bevy_motes::scene::{CELL_WORK, scene_at, work_left}
#import bevy_motes::sweep::{MISS, SweepHit, SweptSphere, missed, skin_along}

struct HeightfieldParams {
    half_size: vec2<f32>,
    height_scale: f32,
    first_entry: u32,
}

struct HeightGrid {
    points: vec2<u32>,
}

fn height_at(first: u32, index: u32) -> f32 {
    return bitcast<f32>(scene_at(first + index / 4u)[index % 4u]);
}

// Walks the cells under the path by a 2D DDA. Along a line, each cell's bilinear surface is a parabola.
fn sweep(field: HeightfieldParams, sphere: SweptSphere) -> SweepHit {
    let points = height_grid_at(field.first_entry).points;
    let first = field.first_entry + HEIGHT_GRID_ENTRIES;
    let cells = vec2<f32>(points - 1u);
    let per_unit = 0.5 * cells / field.half_size;
    // The path in units of cells. `at` runs along it from 0 to 1.
    let start = (sphere.start.xz + field.half_size) * per_unit;
    let way = sphere.delta.xz * per_unit;
    let is_forward = way >= vec2(0.0);
    let inverse = 1.0 / select(min(way, vec2(-1e-20)), max(way, vec2(1e-20)), is_forward);
    let enter = (select(cells, vec2(0.0), is_forward) - start) * inverse;
    let leave = (select(vec2(0.0), cells, is_forward) - start) * inverse;
    var at = max(0.0, max(enter.x, enter.y));
    let end = min(1.0, min(leave.x, leave.y));
    // What is deeper than this lies under the ground, and is left there.
    let thickness = 1.0 / min(abs(per_unit.x), per_unit.y) + 2.0 * sphere.radius;

    var cell = clamp(floor(start + way * at), vec2(0.0), cells - 1.0);
    while at <= end && all(cell >= vec2(0.0)) && all(cell < cells) {
        work_left -= CELL_WORK;
        let index = u32(cell.y) * points.x + u32(cell.x);
        let corners = field.height_scale * vec4(
            height_at(first, index), height_at(first, index + 1u),
            height_at(first, index + points.x), height_at(first, index + points.x + 1u),
        );
        let twist = corners.x - corners.y - corners.z + corners.w;
        let within = start + way * at - cell;
        let slope = corners.yz - corners.x + twist * within.yx;
        let tilt = length(vec3(slope * per_unit, 1.0));
        let height = corners.x + dot(corners.yz - corners.x, within) + twist * within.x * within.y;
        // Within the cell, the gap to the surface at `at + t` is `gap + rise * t + bend * t * t`.
        let gap = (sphere.start.y + sphere.delta.y * at - height) / tilt - sphere.radius;
        let rise = (sphere.delta.y - dot(slope, way)) / tilt;
        let bend = -twist * way.x * way.y / tilt;

        // A position is measured from the grid's corner, which rounds it as much as one that far out.
        let skin = (skin_along(sphere, vec3(slope * per_unit, 1.0).xzy) + 1e-6 * dot(abs(slope), cells)) / tilt;
        let exits = (cell + select(vec2(0.0), vec2(1.0), is_forward) - start) * inverse;
        let exit = min(exits.x, exits.y);
        var after = MISS;
        if gap <= 0.5 * skin {
            after = select(MISS, 0.0, gap > -thickness && (gap < 0.0 || rise < 0.0));
        }
        if after == MISS && gap >= 0.0 {
            let clearance = max(gap - 0.25 * skin, 0.5 * gap);
            let discriminant = rise * rise - 4.0 * bend * clearance;
            let divisor = sqrt(max(discriminant, 0.0)) - rise;
            after = select(MISS, 2.0 * clearance / divisor, discriminant >= 0.0 && divisor > 1e-30);
        }
        if after == 0.0 || at + after <= min(exit, end) {
            let there = (slope + twist * way.yx * after) * per_unit;
            return SweepHit(at + after, normalize(vec3(-there.x, 1.0, -there.y)), gap + after * (rise + after * bend), skin);
        }
        at = max(at, exit);
        cell += select(vec2(0.0), select(vec2(-1.0), vec2(1.0), is_forward), vec2(exits.x <= exits.y, exits.x > exits.y));
    }
    return missed();
}
