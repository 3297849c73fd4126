// Lights a fragment with Bevy's lights, shadows and light probes.
#define_import_path bevy_motes::light
#import bevy_pbr::{ambient, clustered_forward, lighting, mesh_view_bindings as bindings, mesh_view_types as types, pbr_functions, shadows}
#ifdef ENVIRONMENT_MAP
#import bevy_pbr::environment_map::environment_map_light
#endif
#ifdef IRRADIANCE_VOLUME
#import bevy_pbr::irradiance_volume::irradiance_volume_light
#endif
#import bevy_motes::surface::Surface

// How a surface takes light, besides what `Surface` says.
struct Response {
    // The share of light that passes through.
    translucency: f32,
    // That of a `StandardMaterial`.
    reflectance: f32,
    // The share of its reflections that ambient light and light probes provide.
    surroundings: f32,
}

// What one light does to a fragment.
struct LightSample {
    // The unit vector from the fragment to the light.
    towards: vec3<f32>,
    // The light that the surface reflects, and the light that arrives at it, both before shadows.
    reflected: vec3<f32>,
    arriving: vec3<f32>,
    // The shadow map's visibility: 0 in full shadow, and 1 outside it.
    unshadowed: f32,
    has_contact_shadows: bool,
}

// The direction of the shadow map's normal bias. A translucent particle has no surface to step off, and so takes
// the direction to the light.
fn shadow_normal(normal: vec3<f32>, towards: vec3<f32>, is_translucent: bool) -> vec3<f32> {
    return select(normal, towards, is_translucent);
}

// Evaluates a point light or a spot light.
fn sample_clustered_light(id: u32, is_spot: bool, surface: ptr<function, lighting::LightingInput>, pixel: vec2<f32>, is_translucent: bool) -> LightSample {
    let light = &bindings::clustered_lights.data[id];
    let position = vec4((*surface).P, 1.0);
    let offset = (*light).position_radius.xyz - position.xyz;
    let squared = max(dot(offset, offset), 1e-12);
    var incoming: LightSample;
    incoming.towards = offset * inverseSqrt(squared);
    // Smoke may pass through a light, and must not flash there.
    let spread = max(squared, max((*light).position_radius.w * (*light).position_radius.w, 0.01));
    incoming.arriving = (*light).color_inverse_square_range.rgb * lighting::getRangeFalloff(squared, (*light).color_inverse_square_range.w) / spread;
    incoming.unshadowed = 1.0;
    incoming.has_contact_shadows = ((*light).flags & types::POINT_LIGHT_FLAGS_CONTACT_SHADOWS_ENABLED_BIT) != 0u;
    let has_shadows = ((*light).flags & types::POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u;
    let normal = shadow_normal((*surface).layers[lighting::LAYER_BASE].N, incoming.towards, is_translucent);
    if is_spot {
        let cone = (*light).light_custom_data;
        let height = sqrt(max(1.0 - dot(cone.xy, cone.xy), 0.0));
        let axis = vec3(cone.x, select(height, -height, ((*light).flags & types::POINT_LIGHT_FLAGS_SPOT_LIGHT_Y_NEGATIVE) != 0u), cone.y);
        let within = saturate(cone.w - cone.z * dot(axis, incoming.towards));
        incoming.arriving *= within * within;
        incoming.reflected = lighting::spot_light(id, surface, true);
        if has_shadows {
            incoming.unshadowed = shadows::fetch_spot_shadow(id, position, normal, (*light).shadow_map_near_z, pixel);
        }
    } else {
        incoming.reflected = lighting::point_light(id, surface, true, true);
        if has_shadows {
            incoming.unshadowed = shadows::fetch_point_shadow(id, position, normal, pixel);
        }
    }
    return incoming;
}

fn sample_directional_light(index: u32, depth: f32, surface: ptr<function, lighting::LightingInput>, pixel: vec2<f32>, is_translucent: bool) -> LightSample {
    let light = &bindings::lights.directional_lights[index];
    let has_contact_shadows = ((*light).flags & types::DIRECTIONAL_LIGHT_FLAGS_CONTACT_SHADOWS_ENABLED_BIT) != 0u;
    var incoming = LightSample((*light).direction_to_light, lighting::directional_light(index, surface, true), (*light).color.rgb, 1.0, has_contact_shadows);
    if ((*light).flags & types::DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u {
        let normal = shadow_normal((*surface).layers[lighting::LAYER_BASE].N, incoming.towards, is_translucent);
        incoming.unshadowed = shadows::fetch_directional_shadow(index, vec4((*surface).P, 1.0), normal, depth, pixel);
    }
    return incoming;
}

// The light that the surface reflects, after shadow maps and contact shadows.
fn reflected(incoming: LightSample, position: vec3<f32>, pixel: vec2<f32>) -> vec3<f32> {
    var share = incoming.unshadowed;
#ifdef CONTACT_SHADOWS
#ifdef DEPTH_PREPASS
    let steps = bindings::contact_shadows_settings.linear_steps;
    if incoming.has_contact_shadows && steps > 0u && share > 0.0 {
        share *= pbr_functions::calculate_contact_shadow(position, pixel, incoming.towards, steps);
    }
#endif
#endif
    return incoming.reflected * share;
}

fn surface_at(position: vec3<f32>, own: Surface, opacity: f32, reflectance: f32, is_orthographic: bool) -> lighting::LightingInput {
    var surface: lighting::LightingInput;
    surface.P = position;
    surface.V = pbr_functions::calculate_view(vec4(position, 1.0), is_orthographic);
    let normal = own.normal;
    let facing = max(dot(normal, surface.V), 1e-4);
    let roughness = lighting::perceptualRoughnessToRoughness(own.roughness);
    surface.layers[lighting::LAYER_BASE] = lighting::LayerLightingInput(normal, reflect(-surface.V, normal), facing, own.roughness, roughness);
    surface.diffuse_color = own.color.rgb * opacity * (1.0 - own.metallic);
    surface.metallic = own.metallic;
    surface.F0_dielectric = pbr_functions::calculate_F0_dielectric(vec3(reflectance));
    surface.F0_metallic = own.color.rgb * opacity;
    surface.F_ab = lighting::F_AB(own.roughness, facing);
    return surface;
}

// Ambient light and light probes. Such light comes from all sides already, and so counts in full however
// translucent the particle is.
fn indirect(surface: ptr<function, lighting::LightingInput>, nearby: ptr<function, clustered_forward::ClusterableObjectIndexRanges>, opacity: f32, occlusion: f32, surroundings: f32) -> vec3<f32> {
    let layer = (*surface).layers[lighting::LAYER_BASE];
    let position = vec4((*surface).P, 1.0);
    let color = (*surface).diffuse_color;
    let reflectance = mix((*surface).F0_dielectric, (*surface).F0_metallic, (*surface).metallic);
    var sum = ambient::ambient_light(position, layer.N, (*surface).V, layer.NdotV, color, reflectance * surroundings, layer.perceptual_roughness, vec3(occlusion / opacity));
    var has_volume = false;
#ifdef IRRADIANCE_VOLUME
    sum += irradiance_volume_light(position.xyz, layer.N, nearby) * color * occlusion / opacity;
    has_volume = true;
#endif
#ifdef ENVIRONMENT_MAP
    let mapped = environment_map_light(surface, nearby, has_volume);
    sum += mapped.diffuse * occlusion / opacity + mapped.specular * surroundings;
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
fn light_surface(position: vec3<f32>, pixel: vec2<f32>, own: Surface, response: Response) -> Lighting {
    let opacity = max(1.0 - response.translucency, 1e-3);
    let is_translucent = response.translucency > 0.0;
    let is_orthographic = bindings::view.clip_from_view[3].w == 1.0;
    var surface = surface_at(position, own, opacity, response.reflectance, is_orthographic);
    let depth = (bindings::view.view_from_world * vec4(position, 1.0)).z;
    var nearby = clustered_forward::unpack_clusterable_object_index_ranges(clustered_forward::view_fragment_cluster_index(pixel, depth, is_orthographic));
    // The transmitted light is as much as a matte surface reflects at 60 degrees to each light.
    let transmitted = own.color.rgb * response.translucency / 6.2831853;

    var light = indirect(&surface, &nearby, opacity, own.occlusion, response.surroundings);
    var scattered = vec3(0.0);
    let clustered_end = nearby.first_reflection_probe_index_offset;
    for (var at = nearby.first_point_light_index_offset; at < clustered_end + bindings::lights.n_directional_lights; at++) {
        var incoming: LightSample;
        if at < clustered_end {
            incoming = sample_clustered_light(clustered_forward::get_clusterable_object_id(at), at >= nearby.first_spot_light_index_offset, &surface, pixel, is_translucent);
        } else {
            incoming = sample_directional_light(at - clustered_end, depth, &surface, pixel, is_translucent);
#ifdef FOGGED
            let ahead = max(dot(normalize(position - bindings::view.world_position), incoming.towards), 0.0);
            scattered += pow(ahead, bindings::fog.directional_light_exponent) * incoming.arriving * incoming.unshadowed;
#endif
        }
        light += reflected(incoming, position, pixel) + transmitted * incoming.arriving * incoming.unshadowed;
    }
#ifdef AREA_LIGHT_LUTS
    for (var index = 0u; index < bindings::lights.n_rect_lights; index++) {
        light += lighting::rect_light(index, &surface, true);
    }
#endif
    return Lighting(light * bindings::view.exposure, scattered * bindings::view.exposure);
}
