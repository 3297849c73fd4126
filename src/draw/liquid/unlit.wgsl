// Shades the surface of liquids in a 3D view that lacks Bevy's lights, as if under a white sky with a sun.
#import bevy_render::view::View
#import bevy_motes::lens::use_lens
#import bevy_motes::optics::{Shaded, liquid_at, optics_of, shaded}

@group(0) @binding(0) var<uniform> view: View;

const TO_SUN: vec3<f32> = vec3(-0.36, 0.8, 0.48);

@fragment
fn fragment(@builtin(position) pixel: vec4<f32>) -> Shaded {
    use_lens(view.clip_from_view, view.view_from_clip, view.main_pass_viewport);
    let liquid = liquid_at(pixel.xy);
    if liquid.cover <= 0.0 {
        discard;
    }
    let optics = optics_of(liquid);
    let normal = normalize((view.world_from_view * vec4(liquid.normal, 0.0)).xyz);
    let mirrored = normalize((view.world_from_view * vec4(reflect(-liquid.towards, liquid.normal), 0.0)).xyz);
    let gloss = 1.0 - liquid.roughness;
    let sun = 40.0 * gloss * gloss * gloss * pow(max(dot(mirrored, TO_SUN), 1e-4), exp2(1.0 + 8.0 * gloss));
    let sky = mix(0.1, 1.0, smoothstep(-0.3, 0.3, mirrored.y));
    let light = optics.diffuse_color * (0.65 + 0.35 * dot(normal, TO_SUN)) + optics.reflected * optics.unmirrored * (sky + sun);
    return shaded(liquid, optics, light + optics.glow, view.color_grading);
}
