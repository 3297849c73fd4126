// Makes the vertices of billboards, meshes and trails. One instance is a whole batch of quads, since
// GPUs draw tiny instances poorly.
#import bevy_render::view::View
#import bevy_motes::maths::{SPIN_STREAM, TRAIL_STREAM, and_then, from_up, in_cone, rotate, unit_or}
#import bevy_motes::attributes::{channels, trail_of, trail_point}
#import bevy_motes::look::{FACING_FLAT, FACING_UPRIGHT, FACING_VELOCITY, VertexOutput, faded, look, points_per_trail}
#import bevy_motes::drawn_particle::{DrawnParticle, angle_of, drawn_particle_at, frame_of, random_of}
#import bevy_motes::instance::move_point
#import bevy_motes::curve::sample_curve

@group(0) @binding(0) var<uniform> view: View;

const UP = vec3(0.0, 1.0, 0.0);

// A vertex outside the clip volume, for a particle that is not drawn.
fn culled_vertex() -> VertexOutput {
    var out: VertexOutput;
    out.clip_position = vec4(0.0, 0.0, -1.0, 1.0);
    return out;
}

fn vertex_output(position: vec3<f32>, normal: vec3<f32>, uv: vec2<f32>, color: vec4<f32>, particle: DrawnParticle) -> VertexOutput {
    var out: VertexOutput;
    out.clip_position = view.clip_from_world * vec4(position, 1.0);
    out.uv = uv;
    out.color = color;
#ifdef TEXTURED
    out.frame = frame_of(particle);
#endif
#ifdef SCENE
    out.world_position = position;
#endif
#ifdef LIT
    out.normal = normal;
#endif
    return out;
}

fn towards_camera(position: vec3<f32>) -> vec3<f32> {
    let back = normalize(view.world_from_view[2].xyz);
    return select(unit_or(view.world_position - position, back), back, view.clip_from_view[3].w == 1.0);
}

// The width of one pixel at `position`, in world units. A spot with a smaller half width would fall between the
// pixels, so it is drawn this wide and fainter, with the same light in all.
fn least_half_width(position: vec3<f32>) -> f32 {
#ifdef WIDENED
    let depth = (view.clip_from_world * vec4(position, 1.0)).w * length(view.world_from_view[1].xyz);
    return 2.0 * depth / abs(view.clip_from_view[1].y * view.main_pass_viewport.w);
#else
    return 0.0;
#endif
}

// The texture coordinates of a quad's vertex, from the top left.
fn uv_of(vertex: u32) -> vec2<f32> {
    return vec2(f32(vertex & 1u), f32((vertex >> 1u) & 1u));
}

#ifdef BILLBOARDS
// The unit vectors to a billboard's right and top, with its spin.
fn billboard_axes(particle: DrawnParticle) -> mat2x3<f32> {
    var right = normalize(view.world_from_view[0].xyz);
    var up = normalize(view.world_from_view[1].xyz);
    if look.facing == FACING_FLAT {
        right = unit_or(cross(UP, look.axis), vec3(1.0, 0.0, 0.0));
        up = cross(look.axis, right);
    } else if look.facing == FACING_UPRIGHT {
        up = look.axis;
        right = unit_or(cross(up, towards_camera(particle.position)), right);
    } else if look.facing == FACING_VELOCITY {
        let towards = towards_camera(particle.position);
        right = unit_or(cross(particle.velocity, towards), right);
        return mat2x3(right, cross(towards, right));
    }
    if all(vec4(look.spin_angle, look.spin_speed) == vec4(0.0)) {
        return mat2x3(right, up);
    }
    let angle = angle_of(particle);
    return mat2x3(right, up) * mat2x2(cos(angle), sin(angle), -sin(angle), cos(angle));
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) batch: u32) -> VertexOutput {
    let particle = drawn_particle_at(batch * #{BATCH}u + index / 4u);
    if !particle.is_alive || particle.size == 0.0 {
        return culled_vertex();
    }
    let uv = uv_of(index);
    let side = vec2(2.0, -2.0) * (uv - 0.5);
    let axes = billboard_axes(particle);
    let half = 0.5 * particle.size * vec2(1.0, look.aspect);
    let drawn = max(half, vec2(least_half_width(particle.position)));
    let tail = particle.velocity * min(look.stretch, particle.age);
    let streak = vec2(0.0, 0.5 * abs(dot(tail, axes[1])));
    let kept = (half + streak) / (drawn + streak);
    // All but flat billboards are lit as if they were round.
    let normal = cross(axes[0], axes[1]) + axes * side * f32(look.facing != FACING_FLAT);
    return vertex_output(particle.position + axes * (side * drawn) - tail * uv.y, normal, uv, faded(particle.color, kept.x * kept.y), particle);
}
#endif

#ifdef TRAILS
// Where the particle was some seconds ago.
fn path_of(particle: DrawnParticle, ago: f32) -> vec3<f32> {
    let trail = trail_of(particle.slot);
    let last = channels.trail_points - 1u;
    let place = (ago - look.trail_since) / look.trail_interval;
    let back = min(u32(max(ceil(place), 0.0)), last);
    let earlier = move_point(particle.instance, trail_point(trail, (look.trail_newest + channels.trail_points - back) % channels.trail_points));
    var later = particle.position;
    var start = 0.0;
    if back > 0u {
        later = move_point(particle.instance, trail_point(trail, (look.trail_newest + channels.trail_points + 1u - back) % channels.trail_points));
        start = look.trail_since + f32(back - 1u) * look.trail_interval;
    }
    // Points from before the particle's birth hold the position where it was born.
    let end = min(look.trail_since + f32(back) * look.trail_interval, particle.age);
    return mix(later, earlier, saturate((ago - start) / max(end - start, 1e-30)));
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) batch: u32) -> VertexOutput {
    let quad = batch * #{BATCH}u + index / 4u;
    let particle = drawn_particle_at(quad / points_per_trail());
    let span = min(look.trail_seconds, particle.age);
    if !particle.is_alive || span <= 0.0 {
        return culled_vertex();
    }
    let uv = uv_of(index);
    // The tail is drawn first.
    let point = f32(channels.trail_points - 1u - quad % channels.trail_points) + uv.x;
    let ago = select(min(look.trail_since + (point - 1.0) * look.trail_interval, span), 0.0, point == 0.0);
    let position = path_of(particle, ago);
    let half_interval = 0.5 * look.trail_interval;
    let heading = path_of(particle, max(ago - half_interval, 0.0)) - path_of(particle, min(ago + half_interval, span));
    let towards = towards_camera(position);
    let across = unit_or(cross(heading, towards), vec3(0.0)) * (1.0 - 2.0 * uv.y);

    let trail_random = random_of(particle, TRAIL_STREAM);
    let speed = length(particle.velocity);
    let half = 0.5 * particle.size * sample_curve(look.trail_width_curve, trail_random, ago / span, speed).x;
    let drawn = max(half, least_half_width(position));
    let color = faded(particle.color * sample_curve(look.trail_tint_curve, trail_random, ago / span, speed), half / max(drawn, 1e-30));
    return vertex_output(position + across * drawn, towards + across, vec2(ago / span, uv.y), color, particle);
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

fn rotation_of(particle: DrawnParticle) -> vec4<f32> {
    let half = 0.5 * angle_of(particle);
    if look.facing == FACING_VELOCITY {
        return and_then(vec4(UP * sin(half), cos(half)), from_up(unit_or(particle.velocity, UP)));
    }
    let random_axis = in_cone(UP, 2.0, vec2(random_of(particle, SPIN_STREAM + 2u), random_of(particle, SPIN_STREAM + 3u)));
    return vec4(unit_or(look.axis, random_axis) * sin(half), cos(half));
}

@vertex
fn vertex(in: Vertex, @builtin(instance_index) index: u32) -> VertexOutput {
    let particle = drawn_particle_at(index);
    if !particle.is_alive {
        return culled_vertex();
    }
    var normal = unit_or(in.position, UP);
    var uv = vec2(0.5);
    var color = particle.color;
#ifdef VERTEX_NORMALS
    normal = in.normal;
#endif
#ifdef VERTEX_UVS
    uv = in.uv;
#endif
#ifdef VERTEX_COLORS
    color *= in.color;
#endif
    let rotation = rotation_of(particle);
    return vertex_output(particle.position + rotate(rotation, in.position * particle.size), rotate(rotation, normal), uv, color, particle);
}
#endif
