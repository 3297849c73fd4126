// Sweeps a sphere against a tree of triangles. `mod.rs` and `tree.rs` describe the records, and append `CELLS`, `MOST_DEPTH`,
// `FILL_BITS`, the `FILL_*` constants, `header_at`, `child_at` and `triangle_at`.
#define_import_path bevy_motes::colliders::triangles
#import bevy_motes::maths::unit_or
#import bevy_motes::scene::{NODE_WORK, TRIANGLE_WORK, scene_at, work_left}
#import bevy_motes::sweep::{SweepHit, SweptSphere, stretched, unstretched}
#import bevy_motes::colliders::triangle_contact::{Path, Touch, earlier, touch_triangle, untouched}

struct TrianglesParams {
    scale: vec3<f32>,
    entry_and_fill: u32,
    shear: vec3<f32>,
    margin: f32,
}

struct TreeHeader {
    origin: vec3<f32>,
    root: u32,
    cell: vec3<f32>,
    facing: f32,
    high: vec3<f32>,
    is_planar: u32,
}

struct TreeChild {
    cells: vec3<u32>,
    link: u32,
}

struct TreeTriangle {
    a: vec3<f32>,
    normal_x: f32,
    b: vec3<f32>,
    normal_y: f32,
    c: vec3<f32>,
    normal_z: f32,
}

// Whether particles can be on both sides of its triangles.
fn is_surface(mesh: TrianglesParams) -> bool {
    return mesh.entry_and_fill % (1u << FILL_BITS) == FILL_SURFACE;
}

// Normals go by the transpose of the inverse.
fn stretched_normal(mesh: TrianglesParams, normal: vec3<f32>) -> vec3<f32> {
    let x = normal.x / mesh.scale.x;
    let y = (normal.y - mesh.shear.x * x) / mesh.scale.y;
    return normalize(vec3(x, y, (normal.z - mesh.shear.y * x - mesh.shear.z * y) / mesh.scale.z));
}

// The spare bit above each half of a word of cells.
const GUARDS = 0x80008000u;

// The most cells that a box can have before and after it, if it is to meet the box around a path. They are packed as those of a child.
fn box_around(mesh: TrianglesParams, start: vec3<f32>, delta: vec3<f32>, reach: f32) -> vec3<u32> {
    let header = header_at(mesh.entry_and_fill >> FILL_BITS);
    let middle = (unstretched(mesh.scale, mesh.shear, start + 0.5 * delta) - header.origin) / header.cell;
    // The tenth of a cell is for the rounding of the boxes.
    let half = unstretched(abs(mesh.scale), -abs(mesh.shear), 0.500001 * abs(delta) + reach) / header.cell + 0.1;
    let low = clamp(ceil(middle - half), vec3(0.0), vec3(f32(CELLS)));
    let high = clamp(middle + half, vec3(0.0), vec3(f32(CELLS)));
    return vec3<u32>(high) | ((CELLS - vec3<u32>(low)) << vec3(16u)) | vec3(GUARDS);
}

// Whether a path itself comes within `reach` of a child's box.
fn meets(mesh: TrianglesParams, child: TreeChild, start: vec3<f32>, delta: vec3<f32>, reach: f32) -> bool {
    let header = header_at(mesh.entry_and_fill >> FILL_BITS);
    let low = vec3<f32>(child.cells & vec3(0xffffu));
    let high = vec3<f32>(CELLS - (child.cells >> vec3(16u)));
    let offset = stretched(mesh.scale, mesh.shear, header.origin + 0.5 * (low + high) * header.cell) - start;
    let half = stretched(abs(mesh.scale), abs(mesh.shear), (0.5 * (high - low) + 0.1) * header.cell);
    // A ball that lies on a fine mesh is far from most of the boxes that a cube around it meets.
    let apart = max(max(offset - half - max(delta, vec3(0.0)), min(delta, vec3(0.0)) - offset - half), vec3(0.0));
    // The other axes that can separate them are across both the path and an edge of the box.
    let room = (half + reach).yzx * abs(delta.zxy) + (half + reach).zxy * abs(delta.yzx);
    return (dot(apart, apart) <= reach * reach) & all(abs(cross(offset, delta)) <= room);
}

// The nodes that a walk has yet to finish. Each is a first entry, and below that four bits for its children that are left.
var<private> stack: array<u32, MOST_DEPTH>;
// The triangles that it has come to, and has yet to test.
const LISTED = 8u;
var<private> listed: array<u32, LISTED>;
// A walk that takes more nodes than this is that of a long path or a large ball, for which `meets` is worth its time.
const FEW_NODES = 48;

// If a child's box meets the one `around` the path, this lists it if it is a triangle, and else gives `bit`.
fn take(around: vec3<u32>, child: TreeChild, bit: u32, count: ptr<function, u32>) -> u32 {
    // A half that is too large borrows its guard bit.
    let left = around - child.cells;
    let link = select(0u, child.link, (left.x & left.y & left.z & GUARDS) == GUARDS);
    if (link & 1u) == 1u {
        listed[*count] = link;
        *count += 1u;
    }
    return select(0u, bit, (link != 0u) & ((link & 1u) == 0u));
}

// The first contact of a path from `start` with any triangle, unless a `known` one comes first. The normals are multiplied by `facing`.
fn trace(mesh: TrianglesParams, start: vec3<f32>, path: Path, facing: f32, known: Touch) -> Touch {
    let first_entry = mesh.entry_and_fill >> FILL_BITS;
    let around = box_around(mesh, start, path.delta, path.radius + 5.0 * path.tolerance);
    let quick_until = work_left - FEW_NODES * NODE_WORK;
    var first = known;
    var node = 1u;
    var depth = 0u;
    loop {
        // The threads of a subgroup first list their triangles together, and then test them together.
        var count = 0u;
        while count + 4u <= LISTED && ((node & 15u) != 0u || depth > 0u) && work_left >= 0 {
            if (node & 15u) == 0u {
                depth--;
                node = stack[depth];
            }
            let parent = child_at(first_entry + (node >> 4u) + firstTrailingBit(node));
            node &= node - 1u;
            work_left -= NODE_WORK;
            if work_left < quick_until {
                let reach = path.radius + 5.0 * path.tolerance + select(0.0, min(first.gap, 0.0), first.at == 0.0);
                if !meets(mesh, parent, start, path.delta * min(first.at, 1.0), reach) {
                    continue;
                }
            }
            if (node & 15u) != 0u {
                stack[depth] = node;
                depth++;
            }
            let children = first_entry + (parent.link >> 1u);
            node = (parent.link << 3u)
                | take(around, child_at(children), 1u, &count)
                | take(around, child_at(children + 1u), 2u, &count)
                | take(around, child_at(children + 2u), 4u, &count)
                | take(around, child_at(children + 3u), 8u, &count);
        }
        if count == 0u {
            break;
        }
        for (; count > 0u; count--) {
            work_left -= TRIANGLE_WORK;
            let own = triangle_at(first_entry + (listed[count - 1u] >> 1u));
            first = earlier(first, touch_triangle(
                path,
                min(first.at, 1.0),
                stretched(mesh.scale, mesh.shear, own.a) - start,
                stretched(mesh.scale, mesh.shear, own.b) - start,
                stretched(mesh.scale, mesh.shear, own.c) - start,
                stretched_normal(mesh, facing * vec3(own.normal_x, own.normal_y, own.normal_z)),
                facing * sign(mesh.scale.x) * sign(mesh.scale.y) * sign(mesh.scale.z),
            ));
        }
    }
    return first;
}

// The traces that a sweep may need. The first triangle on a ray shows whether its start is inside a closed mesh.
const STAGE_INSIDE = 0u;
// If so, the nearest triangle gives the way out.
const STAGE_WAY_OUT = 1u;
// A ball is swept as if its push were over. If that is long, its centre is first swept along its true path.
const STAGE_CENTRE = 2u;
const STAGE_SPHERE = 3u;

// One loop makes all traces, so that `trace` is compiled once. The time of a whole step depends on how few variables outlive a trace, so each
// stage works out the next one's path from its own.
fn sweep(mesh: TrianglesParams, sphere: SweptSphere) -> SweepHit {
    let header = header_at(mesh.entry_and_fill >> FILL_BITS);
    let fill = mesh.entry_and_fill % (1u << FILL_BITS);
    let kept_axes = vec3(1.0, 1.0, f32(header.is_planar == 0u));
    let radius = sphere.radius + mesh.margin;
    var start = sphere.start * kept_axes;
    let sizes = stretched(abs(mesh.scale), abs(mesh.shear), max(abs(header.origin), abs(header.high))) + abs(start);
    let size = max(sizes.x, max(sizes.y, sizes.z));
    let tolerance = 5e-7 * (size + radius + 1.0) + 2e-7 * sphere.remoteness;
    let is_ball = radius > 16.0 * tolerance;

    var path = Path(sphere.delta * kept_axes, radius, tolerance, is_ball);
    var stage = STAGE_SPHERE;
    // The push, or the true path while a ray is traced.
    var put_aside = sphere.push * kept_axes;
    let own_start = unstretched(mesh.scale, mesh.shear, start);
    if fill == FILL_SURFACE && (!is_ball || length(put_aside) > radius - 8.0 * tolerance) {
        stage = STAGE_CENTRE;
        start -= put_aside;
        path = Path(path.delta + put_aside, select(radius, 0.0, is_ball), tolerance, false);
    } else if fill != FILL_SURFACE && all(own_start >= header.origin) && all(own_start <= header.high) {
        stage = STAGE_INSIDE;
        put_aside = path.delta;
        // A ray that leaves the middle is short, and seldom grazes the mesh.
        let outward = start - stretched(mesh.scale, mesh.shear, 0.5 * (header.origin + header.high)) + size * vec3(1.3e-4, 1.7e-4, 2.3e-4);
        path = Path(unit_or(outward * kept_axes, vec3(1.0, 0.0, 0.0)) * 4.0 * size, 0.0, tolerance, false);
    }
    var first = untouched();
    loop {
        first = trace(mesh, start, path, select(header.facing, 1.0, fill == FILL_SURFACE), first);
        if stage == STAGE_SPHERE {
            break;
        }
        if stage == STAGE_CENTRE {
            first.gap += path.radius - radius + dot(put_aside, first.normal) * (1.0 - first.at);
            if !is_ball {
                break;
            }
            start += put_aside;
            put_aside = path.delta - put_aside;
        } else if (stage == STAGE_INSIDE && first.is_behind && fill == FILL_VOLUME) || (stage == STAGE_WAY_OUT && first.at == 0.0 && (first.is_behind || !first.is_on_face)) {
            first = Touch(0.0, -first.normal, -(first.gap + path.radius) - radius, false, true);
            break;
        } else if stage == STAGE_INSIDE && first.is_behind {
            path = Path(vec3(0.0), (length(path.delta) * first.at + 16.0 * tolerance) * 1.01, tolerance, true);
            first = untouched();
            stage = STAGE_WAY_OUT;
            continue;
        } else {
            first = untouched();
        }
        path = Path(put_aside, radius, tolerance, is_ball);
        stage = STAGE_SPHERE;
    }
    return SweepHit(first.at, first.normal, first.gap, 4.0 * tolerance);
}
