// Places the vertices of billboards.
#define_import_path bevy_motes::billboard
#import bevy_motes::maths::{rotate, unit_or}
#import bevy_motes::look::{FACING_FLAT, FACING_UPRIGHT, FACING_VELOCITY, faded, look}
#import bevy_motes::drawn_particle::{DrawnParticle, angle_of, axes_of, drawn_particle_at, heading_of}
#import bevy_motes::placed::{UP, PlacedVertex, earlier_particle, pixel_width, towards_camera, uv_of, view}
#ifdef FORMED
#import bevy_motes::form::{form_of, in_view, way_to_grid}
#endif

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

struct Quad {
    middle: vec3<f32>,
    axes: mat2x3<f32>,
    half: vec2<f32>,
}

fn quad_of(particle: DrawnParticle) -> Quad {
    var quad = Quad(particle.position, billboard_axes(particle), 0.5 * particle.size * vec2(1.0, look.aspect));
#ifdef FORMED
    let form = form_of(particle);
    let axes = mat3x3(quad.axes[0], quad.axes[1], cross(quad.axes[0], quad.axes[1]));
    quad.middle -= axes * rotate(form.rotation, form.pivot * form.stretch * vec3(1.0, look.aspect, 1.0) * particle.size);
    quad.axes = mat2x3(axes * rotate(form.rotation, vec3(1.0, 0.0, 0.0)), axes * rotate(form.rotation, UP));
    quad.half *= form.stretch.xy;
    quad.middle += way_to_grid(quad.middle, mat2x3(quad.axes[0] * quad.half.x, quad.axes[1] * quad.half.y));
#endif
    return quad;
}

fn place_vertex(quad_index: u32, corner: u32) -> PlacedVertex {
    var particle = drawn_particle_at(quad_index);
#ifdef FORMED
    particle = in_view(particle);
#endif
    if !particle.is_alive || particle.size == 0.0 {
        return PlacedVertex();
    }
    let uv = uv_of(corner);
    let side = vec2(2.0, -2.0) * (uv - 0.5);
    let quad = quad_of(particle);
    let axes = quad.axes;
    let drawn = max(quad.half, 0.5 * look.least_width * pixel_width(particle.position) * inverseSqrt(max(vec2(dot(axes[0], axes[0]), dot(axes[1], axes[1])), vec2(1e-4))));
    let tail = particle.velocity * min(look.stretch, particle.age);
    let streak = vec2(0.0, 0.5 * abs(dot(tail, axes[1])));
    let kept = (quad.half + streak) / max(drawn + streak, vec2(1e-30));
    var normal = cross(axes[0], axes[1]);
#ifndef NORMAL_MAP
    // All but flat billboards are lit as if they were round.
    normal += axes * side * f32(look.facing != FACING_FLAT);
#endif
    var out = PlacedVertex(particle, quad.middle + axes * (side * drawn) - tail * uv.y, normal, uv, faded(particle.color, kept.x * kept.y), vec3(0.5 * side, 0.0), vec3(0.0), 1.0);
#ifdef SHADOW
    // A billboard that turns to the light stands for a ball, and must not shade the one that turns to the camera.
    out.position -= towards_camera(out.position) * length(quad.half) * f32(look.facing != FACING_FLAT);
#endif
#ifdef MOTION_VECTORS
    let earlier = quad_of(earlier_particle(particle));
    out.earlier = earlier.middle + earlier.axes * (side * drawn) - tail * uv.y;
#endif
    return out;
}
