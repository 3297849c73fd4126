// Converts between a `Surface` and what the function `fragment` of a user's material takes.
#define_import_path bevy_motes::material_host
#import bevy_motes::look::VertexOutput
#import bevy_motes::material::{Fragment, Particle, host_view_from_clip, host_viewport}
#import bevy_motes::surface::{Eye, Surface, depth_in_view}

// It also tells the material's functions for the scene which view they are in.
fn to_fragment(in: VertexOutput, surface: Surface, eye: Eye) -> Fragment {
    host_viewport = eye.viewport;
    host_view_from_clip = eye.view_from_clip;
    let screen = (in.clip_position.xy - eye.viewport.xy) / eye.viewport.zw;
    let distance = depth_in_view(in.clip_position.z, in.clip_position.xy, eye);
    return Fragment(surface.color, surface.emissive, surface.normal, surface.roughness, surface.metallic, in.color, in.uv, in.world_position, eye.towards, screen, distance);
}

fn from_fragment(surface: Surface, own: Fragment) -> Surface {
    return Surface(own.color, own.emissive, normalize(own.normal), saturate(own.roughness), saturate(own.metallic), surface.occlusion);
}

// The fields of the particle that are always handed on. The glue fills in the others that the material reads.
fn blended_particle(in: VertexOutput) -> Particle {
    return Particle(in.progress.x, in.progress.y, in.progress.z, in.progress.w, vec3(0.0), vec3(0.0), vec4(0.0), 0u, 0u);
}

fn handed_words(in: VertexOutput) -> array<vec4<u32>, 5> {
    var handed: array<vec4<u32>, 5>;
#ifdef HANDS_SOME
    handed[0] = in.handed_a;
    handed[1] = in.handed_b;
#endif
#ifdef HANDS_MANY
    handed[2] = in.handed_c;
    handed[3] = in.handed_d;
    handed[4] = in.handed_e;
#endif
    return handed;
}
