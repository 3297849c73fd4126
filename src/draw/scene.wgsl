// Fragments in the lights and the fog of a 3D scene.
#import bevy_pbr::{mesh_view_bindings as bindings, pbr_functions}
#ifdef LIT
#import bevy_motes::light::lit
#endif
#import bevy_motes::look::{ADDITIVE, Corner, PREMULTIPLIED, look}
#import bevy_motes::surface::{finished, surface_color}

#ifdef FOGGED
// Fog dims all light, but shows its own colour only as far as the particle covers what is behind.
fn fogged(corner: Corner, color: vec4<f32>, scattered: vec3<f32>) -> vec3<f32> {
    var fog = bindings::fog;
#ifdef LIT
    // Lighting has looked the shadows up already, so Bevy's own search for scattered light is turned off.
    let glow = fog.directional_light_color;
    fog.base_color += select(vec4(0.0), vec4(scattered * glow.rgb * glow.a, 0.0), glow.a > 0.0);
    fog.directional_light_color = vec4(0.0);
#endif
    if look.blend <= PREMULTIPLIED {
        let cover = vec4(vec3(select(saturate(color.a), 0.0, look.blend == ADDITIVE)), 1.0);
        fog.base_color *= cover;
        fog.directional_light_color *= cover;
    }
    let light = pbr_functions::apply_fog(fog, color, corner.position, bindings::view.world_position, corner.clip.xy);
    return max(light.rgb, vec3(0.0));
}
#endif

@fragment
fn fragment(corner: Corner) -> @location(0) vec4<f32> {
    var color = surface_color(corner, bindings::view.view_from_clip, bindings::view.main_pass_viewport);
    var scattered = vec3(0.0);
#ifdef LIT
    let lighting = lit(corner, color.rgb);
    color = vec4(lighting.color, color.a);
    scattered = lighting.scattered;
#endif
#ifdef FOGGED
    color = vec4(fogged(corner, color, scattered), color.a);
#endif
    return finished(color, corner.clip.xy, bindings::view.color_grading);
}
