// Makes the vertices of billboards, meshes and trails. One instance is a whole batch of quads, since
// GPUs draw tiny instances poorly.
#import bevy_render::view::View
#import bevy_motes::maths::{SPIN_STREAM, TRAIL_STREAM, and_then, cofactors, from_up, in_cone, rotate, unit_or}
#import bevy_motes::particle::NONE
#import bevy_motes::attributes::{channels, trail_of, trail_point}
#import bevy_motes::look::{FACING_FLAT, FACING_UPRIGHT, FACING_VELOCITY, VertexOutput, faded, look, points_per_trail}
#import bevy_motes::drawn_particle::{DrawnParticle, angle_of, axes_of, drawn_particle_at, frame_of, heading_of, random_of}
#import bevy_motes::frame::{carried_point, frame_of_slot}
#import bevy_motes::curve::sample_curve

@group(0) @binding(0) var<uniform> view: View;

#ifdef MOTION_VECTORS
// The start of Bevy's `PreviousViewData`.
struct EarlierView {
    view_from_world: mat4x4<f32>,
    clip_from_world: mat4x4<f32>,
}

@group(1) @binding(0) var<uniform> earlier_view: EarlierView;

// Where a point was in the frame before, given where it was then but for the motion of its emitter.
fn earlier_clip(particle: DrawnParticle, unmoved: vec3<f32>) -> vec3<f32> {
    var position = unmoved;
    if look.first_earlier_frame != NONE {
        position = carried_point(frame_of_slot(look.first_earlier_frame, particle.slot), position);
    }
    return (earlier_view.clip_from_world * vec4(position, 1.0)).xyw;
}

// A particle as it was in the frame before, as far as its velocity and its spin tell.
fn earlier_particle(particle: DrawnParticle) -> DrawnParticle {
    var earlier = particle;
    earlier.position -= particle.velocity * particle.elapsed;
    earlier.age -= particle.elapsed;
    return earlier;
}
#endif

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
#ifdef NORMALS
    out.normal = normal;
#endif
#ifdef MOTION_VECTORS
    out.clip_now = (view.unjittered_clip_from_world * vec4(position, 1.0)).xyw;
#endif
    return out;
}

fn towards_camera(position: vec3<f32>) -> vec3<f32> {
    let back = normalize(view.world_from_view[2].xyz);
    return select(unit_or(view.world_position - position, back), back, view.clip_from_view[3].w == 1.0);
}

// The width of one pixel at `position`, in world units. A spot that is much smaller would fall between the pixels,
// so it is drawn wider and fainter, with the same light in all.
fn pixel_width(position: vec3<f32>) -> f32 {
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
// The vectors to a billboard's right and top, with its spin. They are unit vectors, unless its emitter stretches it.
fn billboard_axes(particle: DrawnParticle) -> mat2x3<f32> {
    var right = normalize(view.world_from_view[0].xyz);
    var up = normalize(view.world_from_view[1].xyz);
    if look.facing == FACING_VELOCITY {
        let towards = towards_camera(particle.position);
        right = unit_or(cross(heading_of(particle), towards), right);
        return mat2x3(right, cross(towards, right));
    }
    let own = axes_of(particle);
    if look.facing == FACING_FLAT {
        let side = unit_or(cross(UP, look.axis), vec3(1.0, 0.0, 0.0));
        right = own * side;
        up = own * cross(look.axis, side);
    } else if look.facing == FACING_UPRIGHT {
        up = own * look.axis;
        right = unit_or(cross(up, towards_camera(particle.position)), right) * sign(determinant(own));
    } else if look.turns != 0u {
        // A sprite lies in the plane of its effect. It still faces a camera that sees that from elsewhere.
        var plane = mat2x3(right, up);
        if normalize(view.world_from_view[2].xyz).z > 0.999 {
            plane = mat2x3(vec3(1.0, 0.0, 0.0), UP);
        }
        right = plane * own[0].xy;
        up = plane * own[1].xy;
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
    let drawn = max(half, 0.5 * look.least_width * pixel_width(particle.position) * inverseSqrt(max(vec2(dot(axes[0], axes[0]), dot(axes[1], axes[1])), vec2(1e-4))));
    let tail = particle.velocity * min(look.stretch, particle.age);
    let streak = vec2(0.0, 0.5 * abs(dot(tail, axes[1])));
    let kept = (half + streak) / (drawn + streak);
    // All but flat billboards are lit as if they were round.
    let normal = cross(axes[0], axes[1]) + axes * side * f32(look.facing != FACING_FLAT);
    var out = vertex_output(particle.position + axes * (side * drawn) - tail * uv.y, normal, uv, faded(particle.color, kept.x * kept.y), particle);
#ifdef MOTION_VECTORS
    let earlier = earlier_particle(particle);
    out.clip_before = earlier_clip(particle, earlier.position + billboard_axes(earlier) * (side * drawn) - tail * uv.y);
#endif
    return out;
}
#endif

#ifdef TRAILS
// The point of a particle's trail that was written `back` points before the newest.
fn point_of(particle: DrawnParticle, back: u32) -> vec3<f32> {
    let point = trail_point(trail_of(particle.slot), (look.trail_newest + channels.trail_points - back) % channels.trail_points);
    if particle.frame == NONE {
        return point;
    }
    return carried_point(particle.frame, point);
}

// Where the particle was some seconds ago.
fn path_of(particle: DrawnParticle, ago: f32) -> vec3<f32> {
    let last = channels.trail_points - 1u;
    let place = (ago - look.trail_since) / look.trail_interval;
    let back = min(u32(max(ceil(place), 0.0)), last);
    let earlier = point_of(particle, back);
    var later = particle.position;
    var start = 0.0;
    if back > 0u {
        later = point_of(particle, back - 1u);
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
    let half = 0.5 * particle.size * sample_curve(look.trail_width_curve, trail_random, ago / span, particle.speed).x;
    let drawn = max(half, pixel_width(position));
    let color = faded(particle.color * sample_curve(look.trail_tint_curve, trail_random, ago / span, particle.speed), half / max(drawn, 1e-30));
    var out = vertex_output(position + across * drawn, towards + across, vec2(ago / span, uv.y), color, particle);
#ifdef MOTION_VECTORS
    out.clip_before = earlier_clip(particle, position + across * drawn);
#endif
    return out;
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

// How a mesh is turned within its `axes`.
fn rotation_of(particle: DrawnParticle, axes: mat3x3<f32>) -> vec4<f32> {
    let half = 0.5 * angle_of(particle);
    if look.facing == FACING_VELOCITY {
        let heading = heading_of(particle) * cofactors(axes) * sign(determinant(axes));
        return and_then(vec4(UP * sin(half), cos(half)), from_up(unit_or(heading, UP)));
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
    let axes = axes_of(particle);
    let rotation = rotation_of(particle, axes);
    let offset = axes * rotate(rotation, in.position * particle.size);
    var out = vertex_output(particle.position + offset, cofactors(axes) * rotate(rotation, normal), uv, color, particle);
#ifdef ONE_SIDED
    let eye = mat3x3(view.world_from_view[0].xyz, view.world_from_view[1].xyz, view.world_from_view[2].xyz);
    let handedness = sign(determinant(axes)) * sign(determinant(eye)) * sign(view.clip_from_view[0].x * view.clip_from_view[1].y);
    out.side = select(handedness, 0.0, look.is_double_sided != 0u);
#endif
#ifdef MOTION_VECTORS
    let earlier = earlier_particle(particle);
    out.clip_before = earlier_clip(particle, earlier.position + axes * rotate(rotation_of(earlier, axes), in.position * particle.size));
#endif
    return out;
}
#endif
