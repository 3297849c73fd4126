// Fragments in the lights and the fog of a 3D scene.
//
// With MATERIAL, the glue of a user's material is appended, which defines `hook_fragment`.
#import bevy_pbr::{mesh_view_bindings as bindings, pbr_functions}
#ifdef OIT_ENABLED
#import bevy_core_pipeline::oit::oit_draw
#endif
#ifdef LIT
#import bevy_motes::light::{Response, light_surface}
#endif
#import bevy_motes::look::{BLEND_ADDITIVE, BLEND_COVER, VertexOutput, faded, look}
#import bevy_motes::surface::{eye_at, output_color, surface_of, visible_color}
#ifdef MATERIAL
#import bevy_motes::material_host::{blended_particle, from_fragment, handed_words, to_fragment}
#endif

#ifdef OIT_ENABLED
// Adds a premultiplied fragment to the layers of its pixel, and returns what is left to blend in the usual way.
//
// Bevy has room for few layers, and particles have many. They are sorted already, so they need none in a pixel that no
// mesh has a layer in.
fn among_layers(position: vec4<f32>, color: vec4<f32>) -> vec4<f32> {
    let pixel = u32(floor(position.x) + floor(position.y) * bindings::view.viewport.z);
    let has_room = atomicLoad(&bindings::oit_atomic_counter) < bindings::oit_nodes_capacity;
    if atomicLoad(&bindings::oit_heads[pixel]) == 0u || !has_room || all(color < vec4(1e-4)) {
        return color;
    }
    // A layer has a straight alpha of 8 bits, so added light must cover a little.
    let alpha = max(round(255.0 * color.a), max(ceil(255.0 * bindings::oit_settings.alpha_threshold), 1.0)) / 255.0;
    oit_draw(position, vec4(color.rgb / alpha, alpha));
    return vec4(0.0);
}
#endif

#ifdef FOGGED
// Fog dims all light, but shows its own colour only as far as the particle covers what is behind.
fn fogged_color(in: VertexOutput, color: vec4<f32>, scattered: vec3<f32>) -> vec3<f32> {
    var fog = bindings::fog;
#ifdef LIT
    // Lighting has looked the shadows up already, so Bevy's own search for scattered light is turned off.
    let glow = fog.directional_light_color;
    fog.base_color += select(vec4(0.0), vec4(scattered * glow.rgb * glow.a, 0.0), glow.a > 0.0);
    fog.directional_light_color = vec4(0.0);
#endif
#ifdef MULTIPLIED
    // In fog it fades to the factor that changes nothing.
    fog.base_color = vec4(vec3(1.0), fog.base_color.a);
    fog.directional_light_color = vec4(0.0);
#endif
    if look.blend != BLEND_COVER {
        let cover = vec4(vec3(select(saturate(color.a), 0.0, look.blend == BLEND_ADDITIVE)), 1.0);
        fog.base_color *= cover;
        fog.directional_light_color *= cover;
    }
    let light = pbr_functions::apply_fog(fog, color, in.world_position, bindings::view.world_position, in.clip_position.xy);
    return max(light.rgb, vec3(0.0));
}
#endif

@fragment
fn fragment(
    in: VertexOutput,
#ifdef ONE_SIDED
    @builtin(front_facing) is_front: bool,
#endif
) -> @location(0) vec4<f32> {
#ifndef ONE_SIDED
    let is_front = true;
#endif
    let eye = eye_at(in.clip_position.xy, bindings::view.view_from_clip, bindings::view.world_from_view, bindings::view.main_pass_viewport);
    var surface = surface_of(in, eye);
#ifdef MATERIAL
    surface = from_fragment(surface, hook_fragment(to_fragment(in, surface, eye), blended_particle(in), handed_words(in)));
#endif
    var color = visible_color(in, surface.color, is_front, eye);
    // Soft edges fade a premultiplied colour as a whole, and its emissive light with it.
    let emissive = faded(vec4(surface.emissive, 1.0), select(1.0, color.a / surface.color.a, surface.color.a > 0.0)).rgb;
    var scattered = vec3(0.0);
#ifdef LIT
    surface.color = color;
    let gloss = sqrt(1.0 - surface.roughness) * select(max(1.0 - look.translucency, 1e-3), 0.0, look.blend != BLEND_COVER);
    let response = Response(look.translucency, select(look.reflectance, gloss, look.reflectance < 0.0), 1.0);
    let lighting = light_surface(in.world_position, in.clip_position.xy, surface, response);
    color = vec4(lighting.color, color.a);
    scattered = lighting.scattered;
#endif
    color += vec4(emissive * mix(1.0, bindings::view.exposure, look.emissive_exposure), 0.0);
#ifdef FOGGED
    color = vec4(fogged_color(in, color, scattered), color.a);
#endif
    color = output_color(color, in.clip_position.xy, bindings::view.color_grading);
#ifdef OIT_ENABLED
    color = among_layers(in.clip_position, color);
#endif
    return color;
}
