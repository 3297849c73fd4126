// The settings that change the form of each particle. Without FORMED, an effect has none of them.
#define_import_path bevy_motes::form
#import bevy_motes::maths::{AXIS_SIZE_STREAM, AXIS_SPIN_STREAM, FLIP_STREAM, NO_ROTATION, and_then}
#import bevy_motes::look::{faded, look}
#import bevy_motes::curve::{KeyframeCurve, sample_curve}
#import bevy_motes::drawn_particle::{DrawnParticle, random_of, spin_of}
#import bevy_motes::placed::{pixel_at, view}
#import bevy_motes::details::{detail_flip, detail_is_in_pixels, detail_near_fade, detail_pivot, detail_size_x, detail_size_y, detail_size_z, detail_snap, detail_spin_x, detail_spin_y, detail_spin_z, detail_uv_axes, detail_uv_offset}

// Samples a curve of the look's details.
fn sample_detail(stored: KeyframeCurve, particle: DrawnParticle, stream: u32) -> vec4<f32> {
    var curve = stored;
    curve.first_key -= look.skipped_entries;
    return sample_curve(curve, random_of(particle, stream), particle.life, particle.speed);
}

// A particle with its size in world units, and faded if it is near the camera.
fn in_view(stored: DrawnParticle) -> DrawnParticle {
    var particle = stored;
#ifdef FORMED
    if detail_is_in_pixels(look.details) != 0u {
        particle.size *= max(pixel_at(particle.position), 0.0);
    }
#ifndef SHADOW
    let fade = detail_near_fade(look.details);
    if fade.y > 0.0 {
        // An orthographic camera may see what is behind it, as that of a 2D game does.
        let behind = max(view.view_from_clip[2].z + view.view_from_clip[3].z, 0.0);
        let distance = dot(view.world_position - particle.position, normalize(view.world_from_view[2].xyz)) + behind;
        let share = saturate((distance - fade.x) / (fade.y - fade.x));
#ifdef WIDENED
        particle.color = faded(particle.color, share);
        particle.size *= f32(share > 0.0);
#else
        particle.size *= share;
#endif
    }
#endif
#endif
    return particle;
}

// How a billboard or a mesh is changed within its own axes: moved by its pivot, then stretched, and then turned.
struct Form {
    pivot: vec3<f32>,
    stretch: vec3<f32>,
    rotation: vec4<f32>,
}

fn form_of(particle: DrawnParticle) -> Form {
    var form = Form(detail_pivot(look.details), vec3(1.0), NO_ROTATION);
    var sizes = array(detail_size_x(look.details), detail_size_y(look.details), detail_size_z(look.details));
    var spins = array(detail_spin_x(look.details), detail_spin_y(look.details), detail_spin_z(look.details));
    for (var axis = 0u; axis < 3u; axis++) {
        let unit = vec3<f32>(vec3(axis) == vec3(0u, 1u, 2u));
        form.stretch *= (1.0 - unit) + unit * sample_detail(sizes[axis], particle, AXIS_SIZE_STREAM + axis).x;
        let half = 0.5 * spin_of(particle, spins[axis].xy, spins[axis].zw, AXIS_SPIN_STREAM + 2u * axis);
        form.rotation = and_then(form.rotation, vec4(unit * sin(half), cos(half)));
    }
    return form;
}

// The way that puts the lower left corner of a box on the grid. The box has this middle and these half axes.
fn way_to_grid(middle: vec3<f32>, halves: mat2x3<f32>) -> vec3<f32> {
    let spacing = detail_snap(look.details);
    if spacing == 0.0 {
        return vec3(0.0);
    }
    if spacing > 0.0 {
        let corner = (middle - abs(halves[0]) - abs(halves[1])).xy / spacing;
        return vec3((floor(corner + 0.5) - corner) * spacing, 0.0);
    }
    let clip = view.unjittered_clip_from_world * vec4(middle, 1.0);
    let reach = abs((view.clip_from_world * vec4(halves[0], 0.0)).xy) + abs((view.clip_from_world * vec4(halves[1], 0.0)).xy);
    let half_screen = 0.5 * view.main_pass_viewport.zw;
    let corner = ((clip.xy - reach) / clip.w + 1.0) * half_screen;
    let in_view = (floor(corner + 0.5) - corner) / half_screen * clip.w / vec2(view.clip_from_view[0].x, view.clip_from_view[1].y);
    return (view.world_from_view * vec4(in_view, 0.0, 0.0)).xyz;
}

// Texture coordinates after the particle's flips, and the transform of its material.
fn formed_uv(particle: DrawnParticle, uv: vec2<f32>) -> vec2<f32> {
    let is_flipped = vec2(random_of(particle, FLIP_STREAM), random_of(particle, FLIP_STREAM + 1u)) < detail_flip(look.details);
    let axes = detail_uv_axes(look.details);
    return mat2x2(axes.xy, axes.zw) * select(uv, 1.0 - uv, is_flipped) + detail_uv_offset(look.details);
}
