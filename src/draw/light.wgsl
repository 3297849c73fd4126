// Lights a fragment with Bevy's lights, shadows and light probes.
#define_import_path bevy_motes::light
#import bevy_pbr::{ambient, clustered_forward, lighting, mesh_view_bindings as bindings, mesh_view_types as types, pbr_functions, shadows}
#ifdef ENVIRONMENT_MAP
#import bevy_pbr::environment_map::environment_map_light
#endif
#ifdef IRRADIANCE_VOLUME
#import bevy_pbr::irradiance_volume::irradiance_volume_light
#endif
#import bevy_motes::look::{Corner, PREMULTIPLIED, look}

// What one light does to a fragment.
struct Beam {
    towards: vec3<f32>,
    // What the surface gives back, and what arrives, both before shadows.
    reflected: vec3<f32>,
    arriving: vec3<f32>,
    unshadowed: f32,
    has_contact_shadows: bool,
}

// A shadow map is read a little off the surface. Light that passes through has no surface to be off.
fn shadow_normal(normal: vec3<f32>, towards: vec3<f32>) -> vec3<f32> {
    return select(normal, towards, look.translucency > 0.0);
}

fn from_lamp(id: u32, is_spot: bool, surface: ptr<function, lighting::LightingInput>, pixel: vec2<f32>) -> Beam {
    let lamp = &bindings::clustered_lights.data[id];
    let position = vec4((*surface).P, 1.0);
    let offset = (*lamp).position_radius.xyz - position.xyz;
    let squared = max(dot(offset, offset), 1e-12);
    var beam: Beam;
    beam.towards = offset * inverseSqrt(squared);
    // Smoke may pass through a lamp, and must not flash there.
    let spread = max(squared, max((*lamp).position_radius.w * (*lamp).position_radius.w, 0.01));
    beam.arriving = (*lamp).color_inverse_square_range.rgb * lighting::getRangeFalloff(squared, (*lamp).color_inverse_square_range.w) / spread;
    beam.unshadowed = 1.0;
    beam.has_contact_shadows = ((*lamp).flags & types::POINT_LIGHT_FLAGS_CONTACT_SHADOWS_ENABLED_BIT) != 0u;
    let has_shadows = ((*lamp).flags & types::POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u;
    let normal = shadow_normal((*surface).layers[lighting::LAYER_BASE].N, beam.towards);
    if is_spot {
        let cone = (*lamp).light_custom_data;
        let height = sqrt(max(1.0 - dot(cone.xy, cone.xy), 0.0));
        let axis = vec3(cone.x, select(height, -height, ((*lamp).flags & types::POINT_LIGHT_FLAGS_SPOT_LIGHT_Y_NEGATIVE) != 0u), cone.y);
        let within = saturate(cone.w - cone.z * dot(axis, beam.towards));
        beam.arriving *= within * within;
        beam.reflected = lighting::spot_light(id, surface, true);
        if has_shadows {
            beam.unshadowed = shadows::fetch_spot_shadow(id, position, normal, (*lamp).shadow_map_near_z, pixel);
        }
    } else {
        beam.reflected = lighting::point_light(id, surface, true, true);
        if has_shadows {
            beam.unshadowed = shadows::fetch_point_shadow(id, position, normal, pixel);
        }
    }
    return beam;
}

fn from_sun(index: u32, depth: f32, surface: ptr<function, lighting::LightingInput>, pixel: vec2<f32>) -> Beam {
    let sun = &bindings::lights.directional_lights[index];
    let has_contact_shadows = ((*sun).flags & types::DIRECTIONAL_LIGHT_FLAGS_CONTACT_SHADOWS_ENABLED_BIT) != 0u;
    var beam = Beam((*sun).direction_to_light, lighting::directional_light(index, surface, true), (*sun).color.rgb, 1.0, has_contact_shadows);
    if ((*sun).flags & types::DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u {
        let normal = shadow_normal((*surface).layers[lighting::LAYER_BASE].N, beam.towards);
        beam.unshadowed = shadows::fetch_directional_shadow(index, vec4((*surface).P, 1.0), normal, depth, pixel);
    }
    return beam;
}

// The light that leaves the surface, in its contact shadows.
fn reflected(beam: Beam, position: vec3<f32>, pixel: vec2<f32>) -> vec3<f32> {
    var share = beam.unshadowed;
#ifdef CONTACT_SHADOWS
#ifdef DEPTH_PREPASS
    let steps = bindings::contact_shadows_settings.linear_steps;
    if beam.has_contact_shadows && steps > 0u && share > 0.0 {
        share *= pbr_functions::calculate_contact_shadow(position, pixel, beam.towards, steps);
    }
#endif
#endif
    return beam.reflected * share;
}

fn surface_at(corner: Corner, color: vec3<f32>, opacity: f32, is_orthographic: bool) -> lighting::LightingInput {
    var surface: lighting::LightingInput;
    surface.P = corner.position;
    surface.V = pbr_functions::calculate_view(vec4(corner.position, 1.0), is_orthographic);
    let normal = normalize(faceForward(corner.normal, -surface.V, corner.normal) + 1e-6 * surface.V);
    let facing = max(dot(normal, surface.V), 1e-4);
    let roughness = lighting::perceptualRoughnessToRoughness(look.roughness);
    surface.layers[lighting::LAYER_BASE] = lighting::LayerLightingInput(normal, reflect(-surface.V, normal), facing, look.roughness, roughness);
    surface.diffuse_color = color * opacity;
    let reflectance = sqrt(1.0 - look.roughness) * select(opacity, 0.0, look.blend <= PREMULTIPLIED);
    surface.F0_dielectric = pbr_functions::calculate_F0_dielectric(vec3(reflectance));
    surface.F0_metallic = surface.diffuse_color;
    surface.F_ab = lighting::F_AB(look.roughness, facing);
    return surface;
}

// It comes from all sides already, and so counts in full however much passes through.
fn indirect(surface: ptr<function, lighting::LightingInput>, nearby: ptr<function, clustered_forward::ClusterableObjectIndexRanges>, opacity: f32) -> vec3<f32> {
    let layer = (*surface).layers[lighting::LAYER_BASE];
    let position = vec4((*surface).P, 1.0);
    let color = (*surface).diffuse_color;
    var sum = ambient::ambient_light(position, layer.N, (*surface).V, layer.NdotV, color, (*surface).F0_dielectric, look.roughness, vec3(1.0 / opacity));
    var has_volume = false;
#ifdef IRRADIANCE_VOLUME
    sum += irradiance_volume_light(position.xyz, layer.N, nearby) * color / opacity;
    has_volume = true;
#endif
#ifdef ENVIRONMENT_MAP
    let mapped = environment_map_light(surface, nearby, has_volume);
    sum += mapped.diffuse / opacity + mapped.specular;
#endif
    return sum;
}

struct Lighting {
    color: vec3<f32>,
    // The sunlight that fog scatters towards the camera, in the shadows of the fragment.
    scattered: vec3<f32>,
}

// Bevy's `apply_pbr_lighting` would look each shadow up a second time for the light that passes through, and
// FXC takes seconds over each copy of that code. Its diffuse transmission also leaves a dark band across each
// puff, where the light is at right angles to the normal.
fn lit(corner: Corner, color: vec3<f32>) -> Lighting {
    let pixel = corner.clip.xy;
    let opacity = max(1.0 - look.translucency, 1e-3);
    let is_orthographic = bindings::view.clip_from_view[3].w == 1.0;
    var surface = surface_at(corner, color, opacity, is_orthographic);
    let depth = (bindings::view.view_from_world * vec4(corner.position, 1.0)).z;
    var nearby = clustered_forward::unpack_clusterable_object_index_ranges(clustered_forward::view_fragment_cluster_index(pixel, depth, is_orthographic));
    // As much as a matte surface gives back at 60 degrees to each light.
    let passing = color * look.translucency / 6.2831853;

    var light = indirect(&surface, &nearby, opacity);
    var scattered = vec3(0.0);
    let lamps_end = nearby.first_reflection_probe_index_offset;
    for (var at = nearby.first_point_light_index_offset; at < lamps_end + bindings::lights.n_directional_lights; at++) {
        var beam: Beam;
        if at < lamps_end {
            beam = from_lamp(clustered_forward::get_clusterable_object_id(at), at >= nearby.first_spot_light_index_offset, &surface, pixel);
        } else {
            beam = from_sun(at - lamps_end, depth, &surface, pixel);
#ifdef FOGGED
            let ahead = max(dot(normalize(corner.position - bindings::view.world_position), beam.towards), 0.0);
            scattered += pow(ahead, bindings::fog.directional_light_exponent) * beam.arriving * beam.unshadowed;
#endif
        }
        light += reflected(beam, corner.position, pixel) + passing * beam.arriving * beam.unshadowed;
    }
#ifdef AREA_LIGHT_LUTS
    for (var index = 0u; index < bindings::lights.n_rect_lights; index++) {
        light += lighting::rect_light(index, &surface, true);
    }
#endif
    return Lighting(light * bindings::view.exposure, scattered * bindings::view.exposure);
}
