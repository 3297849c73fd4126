// Makes the corners of billboards, meshes and trails. One instance is a whole batch of quads, since
// GPUs draw tiny instances poorly.
#import bevy_render::view::View
#import bevy_motes::maths::{SPIN_STREAM, TRAIL_STREAM, and_then, from_up, in_cone, rotate, unit_or}
#import bevy_motes::attributes::{planes, trail_of, trail_point}
#import bevy_motes::tables::{carried, vary}
#import bevy_motes::look::{ALONG_VELOCITY, Corner, FLAT, UPRIGHT, faded, look}
#import bevy_motes::mote::{Mote, angle_of, frame_of, mote_at, roll}

@group(0) @binding(0) var<uniform> view: View;

const UP = vec3(0.0, 1.0, 0.0);

fn nowhere() -> Corner {
    var corner: Corner;
    corner.clip = vec4(0.0, 0.0, -1.0, 1.0);
    return corner;
}

fn corner_at(position: vec3<f32>, normal: vec3<f32>, uv: vec2<f32>, color: vec4<f32>, mote: Mote) -> Corner {
    var corner: Corner;
    corner.clip = view.clip_from_world * vec4(position, 1.0);
    corner.uv = uv;
    corner.color = color;
#ifdef TEXTURED
    corner.frame = frame_of(mote);
#endif
#ifdef SCENE
    corner.position = position;
#endif
#ifdef LIT
    corner.normal = normal;
#endif
    return corner;
}

fn towards_camera(position: vec3<f32>) -> vec3<f32> {
    let back = normalize(view.world_from_view[2].xyz);
    return select(unit_or(view.world_position - position, back), back, view.clip_from_view[3].w == 1.0);
}

// A narrower spot would fall between the pixels, so it is drawn this wide with the same light.
fn least_half_width(position: vec3<f32>) -> f32 {
#ifdef WIDENED
    let depth = (view.clip_from_world * vec4(position, 1.0)).w * length(view.world_from_view[1].xyz);
    return 2.0 * depth / abs(view.clip_from_view[1].y * view.main_pass_viewport.w);
#else
    return 0.0;
#endif
}

// From the top left, as in a texture.
fn uv_of(vertex: u32) -> vec2<f32> {
    return vec2(f32(vertex & 1u), f32((vertex >> 1u) & 1u));
}

#ifdef BILLBOARDS
// The unit vectors to its right and top.
fn plane_of(mote: Mote) -> mat2x3<f32> {
    var right = normalize(view.world_from_view[0].xyz);
    var up = normalize(view.world_from_view[1].xyz);
    if look.facing == FLAT {
        right = unit_or(cross(UP, look.axis), vec3(1.0, 0.0, 0.0));
        up = cross(look.axis, right);
    } else if look.facing == UPRIGHT {
        up = look.axis;
        right = unit_or(cross(up, towards_camera(mote.position)), right);
    } else if look.facing == ALONG_VELOCITY {
        let towards = towards_camera(mote.position);
        right = unit_or(cross(mote.velocity, towards), right);
        return mat2x3(right, cross(towards, right));
    }
    if all(vec4(look.spin_angle, look.spin_speed) == vec4(0.0)) {
        return mat2x3(right, up);
    }
    let angle = angle_of(mote);
    return mat2x3(right, up) * mat2x2(cos(angle), sin(angle), -sin(angle), cos(angle));
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) batch: u32) -> Corner {
    let mote = mote_at(batch * #{BATCH}u + index / 4u);
    if !mote.is_alive || mote.size == 0.0 {
        return nowhere();
    }
    let uv = uv_of(index);
    let side = vec2(2.0, -2.0) * (uv - 0.5);
    let plane = plane_of(mote);
    let half = 0.5 * mote.size * vec2(1.0, look.aspect);
    let drawn = max(half, vec2(least_half_width(mote.position)));
    let tail = mote.velocity * min(look.stretch, mote.age);
    let streak = vec2(0.0, 0.5 * abs(dot(tail, plane[1])));
    let kept = (half + streak) / (drawn + streak);
    // All but a flat one are lit as if they were round.
    let normal = cross(plane[0], plane[1]) + plane * side * f32(look.facing != FLAT);
    return corner_at(mote.position + plane * (side * drawn) - tail * uv.y, normal, uv, faded(mote.color, kept.x * kept.y), mote);
}
#endif

#ifdef TRAILS
// Where the particle was some seconds ago.
fn path_of(mote: Mote, ago: f32) -> vec3<f32> {
    let trail = trail_of(mote.slot);
    let last = planes.trail_points - 1u;
    let place = (ago - look.trail_since) / look.trail_interval;
    let back = min(u32(max(ceil(place), 0.0)), last);
    let earlier = carried(mote.row, trail_point(trail, (look.trail_newest + planes.trail_points - back) % planes.trail_points));
    var later = mote.position;
    var start = 0.0;
    if back > 0u {
        later = carried(mote.row, trail_point(trail, (look.trail_newest + planes.trail_points + 1u - back) % planes.trail_points));
        start = look.trail_since + f32(back - 1u) * look.trail_interval;
    }
    // Points from before its birth hold the place of that.
    let end = min(look.trail_since + f32(back) * look.trail_interval, mote.age);
    return mix(later, earlier, saturate((ago - start) / max(end - start, 1e-30)));
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) batch: u32) -> Corner {
    let quad = batch * #{BATCH}u + index / 4u;
    let mote = mote_at(quad / look.planes.trail_points);
    let span = min(look.trail_seconds, mote.age);
    if !mote.is_alive || span <= 0.0 {
        return nowhere();
    }
    let uv = uv_of(index);
    // The tail is drawn first.
    let point = f32(planes.trail_points - 1u - quad % planes.trail_points) + uv.x;
    let ago = select(min(look.trail_since + (point - 1.0) * look.trail_interval, span), 0.0, point == 0.0);
    let position = path_of(mote, ago);
    let reach = 0.5 * look.trail_interval;
    let heading = path_of(mote, max(ago - reach, 0.0)) - path_of(mote, min(ago + reach, span));
    let towards = towards_camera(position);
    let across = unit_or(cross(heading, towards), vec3(0.0)) * (1.0 - 2.0 * uv.y);

    let chance = roll(mote, TRAIL_STREAM);
    let speed = length(mote.velocity);
    let half = 0.5 * mote.size * vary(look.trail_width_keys, chance, ago / span, speed).x;
    let drawn = max(half, least_half_width(position));
    let color = faded(mote.color * vary(look.trail_tint_keys, chance, ago / span, speed), half / max(drawn, 1e-30));
    return corner_at(position + across * drawn, towards + across, vec2(ago / span, uv.y), color, mote);
}
#endif

#ifdef MESHES
struct Vertex {
    @location(0) position: vec3<f32>,
#ifdef VERTEX_NORMALS
    @location(1) normal: vec3<f32>,
#endif
#ifdef VERTEX_UVS
    @location(2) uv: vec2<f32>,
#endif
#ifdef VERTEX_COLORS
    @location(3) color: vec4<f32>,
#endif
}

fn rotation_of(mote: Mote) -> vec4<f32> {
    let half = 0.5 * angle_of(mote);
    if look.facing == ALONG_VELOCITY {
        return and_then(vec4(UP * sin(half), cos(half)), from_up(unit_or(mote.velocity, UP)));
    }
    let own = in_cone(UP, 2.0, vec2(roll(mote, SPIN_STREAM + 2u), roll(mote, SPIN_STREAM + 3u)));
    return vec4(unit_or(look.axis, own) * sin(half), cos(half));
}

@vertex
fn vertex(in: Vertex, @builtin(instance_index) index: u32) -> Corner {
    let mote = mote_at(index);
    if !mote.is_alive {
        return nowhere();
    }
    var normal = unit_or(in.position, UP);
    var uv = vec2(0.5);
    var color = mote.color;
#ifdef VERTEX_NORMALS
    normal = in.normal;
#endif
#ifdef VERTEX_UVS
    uv = in.uv;
#endif
#ifdef VERTEX_COLORS
    color *= in.color;
#endif
    let rotation = rotation_of(mote);
    return corner_at(mote.position + rotate(rotation, in.position * mote.size), rotate(rotation, normal), uv, color, mote);
}
#endif
