// Shades the surface of liquids in the lights and the fog of a 3D scene.
#import bevy_pbr::{mesh_view_bindings as bindings, pbr_functions}
#import bevy_motes::lens::use_lens
#import bevy_motes::light::{Response, light_surface}
#import bevy_motes::optics::{Shaded, fresnel, liquid_at, optics_of, shaded}
#import bevy_motes::surface::Surface

// The share of the light that comes out of the body on all sides, and not only on the side that is lit.
const TRANSLUCENCY: f32 = 0.25;

@fragment
fn fragment(@builtin(position) pixel: vec4<f32>) -> Shaded {
    use_lens(bindings::view.clip_from_view, bindings::view.view_from_clip, bindings::view.main_pass_viewport);
    let liquid = liquid_at(pixel.xy);
    if liquid.cover <= 0.0 {
        discard;
    }
    let optics = optics_of(liquid);
    let position = (bindings::view.world_from_view * vec4(liquid.position, 1.0)).xyz;
    let normal = normalize((bindings::view.world_from_view * vec4(liquid.normal, 0.0)).xyz);
    let surface = Surface(vec4(optics.diffuse_color, 1.0), vec3(0.0), normal, liquid.roughness, 0.0, 1.0);
    // Bevy's reflectance is 1 for a surface that reflects 16% head on.
    let reflectance = sqrt(fresnel(1.0, 1.0, liquid.ior) / 0.16);
    let lighting = light_surface(position, pixel.xy, surface, Response(TRANSLUCENCY, reflectance, optics.unmirrored));
    var light = lighting.color + optics.glow;
#ifdef FOGGED
    if liquid.is_fogged {
        var fog = bindings::fog;
        let glow = fog.directional_light_color;
        fog.base_color += select(vec4(0.0), vec4(lighting.scattered * glow.rgb * glow.a, 0.0), glow.a > 0.0);
        // The scene that shows has its share of the fog's own colour already.
        fog.base_color *= vec4(1.0 - optics.scene_share, 1.0);
        fog.directional_light_color = vec4(0.0);
        light = max(pbr_functions::apply_fog(fog, vec4(light, 1.0), position, bindings::view.world_position, pixel.xy).rgb, vec3(0.0));
    }
#endif
    return shaded(liquid, optics, light, bindings::view.color_grading);
}
