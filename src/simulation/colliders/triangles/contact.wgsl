// Where a moving point or ball first touches one triangle.
//
// Rounding must not open a crack between two triangles, so each face reaches a `tolerance` past its edges. Nor may
// that make a lip to catch on, so particles stay farther than that from faces. The skin is four tolerances: they rest at a
// whole skin, a face stops those that would come within half of one, and an edge only those that would sink into it.
#define_import_path bevy_motes::colliders::triangle_contact
#import bevy_motes::maths::unit_or
#import bevy_motes::sweep::MISS

// A straight path that starts at the origin.
struct Path {
    delta: vec3<f32>,
    radius: f32,
    tolerance: f32,
    // A ball meets edges and corners, and is in contact while it overlaps. All else only stops short of the faces that it nears.
    is_ball: bool,
}

struct Touch {
    at: f32,
    normal: vec3<f32>,
    gap: f32,
    // It is behind the triangle, by its normal.
    is_behind: bool,
    is_on_face: bool,
}

fn untouched() -> Touch {
    return Touch(MISS, vec3(0.0), 0.0, false, false);
}

// Of two at the same time, the deeper counts.
fn earlier(first: Touch, other: Touch) -> Touch {
    if other.at < first.at || (other.at == first.at && other.gap < first.gap) {
        return other;
    }
    return first;
}

// Cuts a span of the path down to where `rate * at` is at most `room`.
fn clipped(span: vec2<f32>, rate: f32, room: f32) -> vec2<f32> {
    let at = select(room / rate, select(-2.0, 2.0, room >= 0.0), abs(rate) < 1e-30);
    return select(vec2(span.x, min(span.y, at)), vec2(max(span.x, at), span.y), rate <= -1e-30);
}

// How far a path is outside an edge, within the triangle's plane: at its start, and what it adds to that.
fn outside_edge(path: Path, start: vec3<f32>, end: vec3<f32>, normal: vec3<f32>) -> vec2<f32> {
    let outward = unit_or(cross(end - start, normal), vec3(0.0));
    return vec2(-dot(outward, start), dot(outward, path.delta));
}

// Cuts a span of the path down to where it lies straight over or under the face's box, which keeps sharp corners from reaching far.
fn clipped_by_box(span: vec2<f32>, path: Path, a: vec3<f32>, b: vec3<f32>, c: vec3<f32>, normal: vec3<f32>) -> vec2<f32> {
    let foot = normal * dot(a, normal);
    let way = path.delta - normal * dot(path.delta, normal);
    let inverse = 1.0 / select(way, vec3(1e-18), abs(way) < vec3(1e-18));
    let low = (min(a, min(b, c)) - path.tolerance - foot) * inverse;
    let high = (max(a, max(b, c)) + path.tolerance - foot) * inverse;
    let enter = min(low, high);
    let leave = max(low, high);
    return vec2(max(max(span.x, enter.x), max(enter.y, enter.z)), min(min(span.y, leave.x), min(leave.y, leave.z)));
}

// A ball's contact with the edge from `corner` along `edge`, or with the corner alone if that is zero.
fn touch_edge(path: Path, corner: vec3<f32>, edge: vec3<f32>, face_normal: vec3<f32>) -> Touch {
    let axis = unit_or(edge, vec3(0.0));
    let rate = dot(path.delta, axis);
    let span = clipped(clipped(vec2(0.0, 1.0), -rate, -dot(corner, axis)), rate, dot(corner + edge, axis));
    // From here on, all is across the axis.
    let start = axis * dot(corner, axis) - corner;
    let way = path.delta - axis * rate;
    let way_squared = max(dot(way, way), 1e-30);
    let nearest = clamp(-dot(start, way) / way_squared, -1e9, 1e9);
    var touch = untouched();
    if span.x <= span.y && length(start + way * clamp(nearest, span.x, span.y)) < path.radius - path.tolerance {
        let reach = path.radius + path.tolerance;
        let across = start + way * nearest;
        let enter = nearest - sqrt(max(reach * reach - dot(across, across), 0.0) / way_squared);
        touch.at = select(clamp(enter, span.x, span.y), span.x, length(start + way * span.x) <= reach);
        let offset = start + way * touch.at;
        touch.normal = unit_or(offset, face_normal);
        // The tolerance lets a face win that is just as deep.
        touch.gap = length(offset) - path.radius + path.tolerance;
    }
    return touch;
}

// The contact with a triangle, if it can come by `limit`. `winding` is 1 if its corners go anticlockwise around its normal, and else -1.
fn touch_triangle(path: Path, limit: f32, a: vec3<f32>, b: vec3<f32>, c: vec3<f32>, normal: vec3<f32>, winding: f32) -> Touch {
    let tolerance = path.tolerance;
    let signed_height = -dot(a, normal);
    let rise = dot(path.delta, normal);
    let last_height = signed_height + rise * limit;
    if max(min(signed_height, last_height), -max(signed_height, last_height)) > path.radius + 4.0 * tolerance {
        return untouched();
    }
    let edges = transpose(mat3x2(
        outside_edge(path, a, b, normal * winding),
        outside_edge(path, b, c, normal * winding),
        outside_edge(path, c, a, normal * winding),
    ));
    if any(edges[0] + min(edges[1], vec3(0.0)) > vec3(path.radius + tolerance)) {
        return untouched();
    }
    // The span of the path that lies straight over or under the face.
    let room = tolerance - edges[0];
    var span = clipped(clipped(clipped(vec2(0.0, 1.0), edges[1].x, room.x), edges[1].y, room.y), edges[1].z, room.z);
    span = clipped_by_box(span, path, a, b, c, normal);
    // What starts on the face itself is in front of it.
    let is_behind = signed_height < select(0.0, -0.5 * tolerance, span.x == 0.0);
    let side = select(1.0, -1.0, is_behind);
    let gap = side * signed_height - path.radius;
    let closing = -side * rise;
    let gaps = gap - closing * span;
    var touch = untouched();
    let nears = closing > 0.0 && gaps.y < 2.0 * tolerance;
    let overlaps = path.is_ball && gaps.x < -tolerance;
    if span.x <= span.y && gaps.x + path.radius > -tolerance && (nears || overlaps) {
        var at = clamp((gap - 3.0 * tolerance) / max(closing, 1e-30), span.x, span.y);
        if at == span.x && !path.is_ball {
            // It comes in from the side, where its height may be too small to tell the sides apart. So it stops a skin short.
            at = max(at - 4.0 * tolerance / max(length(path.delta), 1e-30), 0.0);
        }
        touch = Touch(at, side * normal, gap - closing * at, is_behind, true);
    }
    let comes_from_above = touch.at != MISS && (touch.at > span.x || span.x == 0.0);
    if path.is_ball && !comes_from_above && min(gap, gap - closing) < 0.0 {
        var corners = mat3x3(a, b, c);
        for (var feature = 0u; feature < 6u; feature++) {
            touch = earlier(touch, touch_edge(path, corners[0], (corners[1] - corners[0]) * f32(feature < 3u), side * normal));
            corners = mat3x3(corners[1], corners[2], corners[0]);
        }
    }
    return touch;
}
