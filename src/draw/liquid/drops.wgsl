// Draws the drops of the liquids in a 3D view: as balls for the nearest of them, or with DROP_SUMS as soft spots that add up.
#import bevy_motes::look::look
#import bevy_motes::drawn_particle::drawn_particle_at
#import bevy_motes::details::{detail_liquid_cloudiness, detail_liquid_depth, detail_liquid_foam, detail_liquid_ior, detail_liquid_is_fogged, detail_liquid_roughness}
#import bevy_motes::drop::{body_color, centre_of, corner_of, filter_color, glow_of, size_of, spread_at, spread_scale}
#import bevy_motes::lens::{NOTHING, depth_of, distance_of, is_orthographic, towards_eye, use_lens}
#import bevy_motes::placed::view

// The radius of a drop in sizes, and its least radius in pixels of the view.
#ifdef DROP_SUMS
// With this radius, drops on a lattice add up to an even thickness.
const RADIUS: f32 = 1.2;
const LEAST_PIXELS: f32 = 2.5;
#else
// With this radius, a layer of drops has no holes.
const RADIUS: f32 = 0.8;
const LEAST_PIXELS: f32 = 1.0;
#endif
// The depth of a liquid that states none, in sizes.
const USUAL_DEPTH: f32 = 5.0;
// One drop of this optical depth is opaque.
const MOST_OPTICAL_DEPTH: f32 = 12.0;
// A liquid is cut open at the near plane, or at this many sizes from the eye if that is further. So a camera in it looks
// through a flat window, and not at the insides of balls.
const LEAST_DISTANCE: f32 = 1.5;

struct Drop {
    @builtin(position) clip_position: vec4<f32>,
    // The offset within the quad, and the distance of the quad there.
    @location(0) place: vec3<f32>,
    // Its size, the factor on its spread, and how far its ball reaches along the axis of the view.
    @location(1) @interpolate(flat) form: vec3<f32>,
    // The optical depths of one size of it: for the absorption of each colour, and for scattering.
    @location(2) @interpolate(flat) optical_depth: vec4<f32>,
#ifdef DROP_SUMS
    @location(3) @interpolate(flat) color: vec3<f32>,
    // Its glow, and how much it foams.
    @location(4) @interpolate(flat) glow: vec4<f32>,
#else
    // Its roughness, and its index of refraction, which is negative if it ignores fog.
    @location(3) @interpolate(flat) finish: vec2<f32>,
#endif
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) batch: u32) -> Drop {
    use_lens(view.clip_from_view, view.view_from_clip, view.main_pass_viewport);
    let particle = drawn_particle_at(batch * #{BATCH}u + index / 4u);
    let size = size_of(particle, 3.0);
    let centre = centre_of(particle);
    let is_beyond = (view.clip_from_view * vec4(centre, 1.0)).z < 0.0;
    var out: Drop;
    if !(size > 0.0) || is_beyond || (!is_orthographic() && -centre.z < 0.5 * LEAST_DISTANCE * size) {
        // It is outside the clip volume.
        out.clip_position = vec4(0.0, 0.0, -1.0, 1.0);
        return out;
    }
    let corner = corner_of(centre, RADIUS * size, LEAST_PIXELS, index);
    out.clip_position = view.clip_from_view * vec4(corner.position, 1.0);
    // The fragments clip the drop, which may reach through the near plane.
    out.clip_position.z = 0.5 * out.clip_position.w;
    out.place = vec3(corner.offset, -corner.position.z);
    out.form = vec3(size, spread_scale(size, corner.radius), RADIUS * size * towards_eye(centre).z);

    let depth = detail_liquid_depth(look.details) * particle.scale / length(view.world_from_view[1].xyz);
    let cloudiness = detail_liquid_cloudiness(look.details);
    let in_depth = vec4(-log(clamp(filter_color(particle), vec3(1e-3), vec3(1.0))), cloudiness / max(1.0 - cloudiness, 1e-9));
    out.optical_depth = min(in_depth * select(1.0 / USUAL_DEPTH, size / depth, depth > 0.0), vec4(MOST_OPTICAL_DEPTH));
#ifdef DROP_SUMS
    out.color = min(body_color(particle), vec3(1000.0));
    out.glow = vec4(glow_of(particle), detail_liquid_foam(look.details));
#else
    let ior = detail_liquid_ior(look.details);
    out.finish = vec2(detail_liquid_roughness(look.details), select(-ior, ior, detail_liquid_is_fogged(look.details) != 0u));
#endif
    return out;
}

// The distance at which a liquid of this size is cut open.
fn cut_distance(near: f32, size: f32) -> f32 {
    return max(near, select(LEAST_DISTANCE * size, -NOTHING, view.clip_from_view[3].w == 1.0));
}

#ifdef DROP_SUMS
// `limits.wgsl` describes it.
@group(1) @binding(0) var limits: texture_2d<f32>;

// The weights are for the means of the colours, and fall with the liquid in front.
struct Sums {
    // The optical depth for the absorption of each colour, and the thickness in drops, hidden ones too.
    @location(0) absorption: vec4<f32>,
    // The weighted colour, and the weight.
    @location(1) color: vec4<f32>,
    // The weighted glow, and the optical depth for scattering.
    @location(2) glow: vec4<f32>,
    // The thickness in drops within about 4 sizes of the surface, the same times their foam, and that of all that are seen.
    @location(3) front: vec4<f32>,
}

@fragment
fn fragment(in: Drop) -> Sums {
    let limit = textureLoad(limits, vec2<i32>(in.clip_position.xy), 0);
    let size = in.form.x;
    let middle = in.place.z;
    let start = max(middle - 0.5 * size, cut_distance(limit.x, size));
    let spread = spread_at(in.place.xy) * in.form.y;
    let drops = spread * saturate((middle - start) / size + 0.5);
    let seen = spread * saturate((min(middle + 0.5 * size, limit.z) - start) / size);
    let behind = max(middle - limit.y, 0.0) / size;
    let shine_through = exp(-limit.w * behind);
    let in_front = seen * (1.0 - smoothstep(3.0, 5.0, behind));
    let weight = (seen + 0.01 * drops) * (1.005 - exp(-in.optical_depth.w)) * shine_through;
    return Sums(
        vec4(in.optical_depth.rgb * seen, drops),
        vec4(in.color, 1.0) * weight,
        vec4(in.glow.rgb * weight, in.optical_depth.w * seen),
        vec4(in_front, in_front * in.glow.a, seen, 0.0),
    );
}
#else
struct Nearest {
    @builtin(frag_depth) depth: f32,
    @location(0) distance: vec4<f32>,
    // The drop's size, its `finish`, and its mean optical depth.
    @location(1) finish: vec4<f32>,
}

@fragment
fn fragment(in: Drop) -> Nearest {
    use_lens(view.clip_from_view, view.view_from_clip, view.main_pass_viewport);
    let pixel = in.clip_position.xy;
    let inside = 1.0 - dot(in.place.xy, in.place.xy);
    let half_chord = in.form.z * sqrt(max(inside, 0.0));
    let cut = cut_distance(distance_of(pixel, 1.0), in.form.x);
    if inside < 0.0 || in.place.z + half_chord < cut {
        discard;
    }
    let distance = max(in.place.z - half_chord, cut);
    let optical_depth = dot(in.optical_depth, vec4(vec3(1.0 / 3.0), 1.0));
    return Nearest(depth_of(pixel, distance), vec4(distance), vec4(clamp(in.form.x, 1e-4, 6e4), in.finish, optical_depth));
}
#endif
