// Fragments in the lights and the fog of a 3D scene.
#import bevy_pbr::{clustered_forward, lighting, mesh_types, mesh_view_bindings as bindings, mesh_view_types as types, pbr_functions, pbr_types, shadows}
#import bevy_motes::look::{ADDITIVE, Corner, PREMULTIPLIED, look}
#import bevy_motes::surface::{finished, surface_color}

#ifdef LIT
fn from_lamp(id: u32, is_spot: bool, position: vec4<f32>, pixel: vec2<f32>) -> vec3<f32> {
    let lamp = bindings::clustered_lights.data[id];
    let offset = lamp.position_radius.xyz - position.xyz;
    let squared = max(dot(offset, offset), 1e-12);
    let towards = offset * inverseSqrt(squared);
    // Smoke may pass through a lamp, and must not flash there.
    let spread = max(squared, max(lamp.position_radius.w * lamp.position_radius.w, 0.01));
    var share = lighting::getRangeFalloff(squared, lamp.color_inverse_square_range.w) / spread;
    let has_shadows = (lamp.flags & types::POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u;
    if is_spot {
        let cone = lamp.light_custom_data;
        let height = sqrt(max(1.0 - dot(cone.xy, cone.xy), 0.0));
        let axis = vec3(cone.x, select(height, -height, (lamp.flags & types::POINT_LIGHT_FLAGS_SPOT_LIGHT_Y_NEGATIVE) != 0u), cone.y);
        let within = saturate(cone.w - cone.z * dot(axis, towards));
        share *= within * within;
        if has_shadows {
            share *= shadows::fetch_spot_shadow(id, position, towards, lamp.shadow_map_near_z, pixel);
        }
    } else if has_shadows {
        share *= shadows::fetch_point_shadow(id, position, towards, pixel);
    }
    return lamp.color_inverse_square_range.rgb * share;
}

// The direct light that arrives from all sides. Bevy's diffuse transmission would leave a dark band
// across each puff, where the light is at right angles to the normal.
fn all_around(input: pbr_types::PbrInput) -> vec3<f32> {
    let position = input.world_position;
    let pixel = input.frag_coord.xy;
    let depth = (bindings::view.view_from_world * position).z;
    let cluster = clustered_forward::view_fragment_cluster_index(pixel, depth, input.is_orthographic);
    let lamps = clustered_forward::unpack_clusterable_object_index_ranges(cluster);
    var sum = vec3(0.0);
    for (var at = lamps.first_point_light_index_offset; at < lamps.first_reflection_probe_index_offset; at++) {
        sum += from_lamp(clustered_forward::get_clusterable_object_id(at), at >= lamps.first_spot_light_index_offset, position, pixel);
    }
    for (var index = 0u; index < bindings::lights.n_directional_lights; index++) {
        let sun = &bindings::lights.directional_lights[index];
        var share = 1.0;
        if ((*sun).flags & types::DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u {
            share = shadows::fetch_directional_shadow(index, position, (*sun).direction_to_light, depth, pixel);
        }
        sum += (*sun).color.rgb * share;
    }
    return sum;
}

fn lit(corner: Corner, color: vec3<f32>) -> vec3<f32> {
    var input = pbr_types::pbr_input_new();
    let opacity = max(1.0 - look.translucency, 1e-3);
    input.material.base_color = vec4(color * opacity, 1.0);
    // Indirect light comes from all sides already, and so counts in full.
    input.diffuse_occlusion = vec3(1.0 / opacity);
    input.material.metallic = 0.0;
    input.material.perceptual_roughness = look.roughness;
    input.material.reflectance = vec3(sqrt(1.0 - look.roughness) * select(opacity, 0.0, look.blend <= PREMULTIPLIED));
    input.frag_coord = corner.clip;
    input.world_position = vec4(corner.position, 1.0);
    input.is_orthographic = bindings::view.clip_from_view[3].w == 1.0;
    input.V = pbr_functions::calculate_view(input.world_position, input.is_orthographic);
    input.N = normalize(faceForward(corner.normal, -input.V, corner.normal) + 1e-6 * input.V);
    input.world_normal = input.N;
    input.flags = mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT;
    var light = pbr_functions::apply_pbr_lighting(input).rgb;
    if look.translucency > 0.0 {
        // As much as a matte surface gives back at 60 degrees to each light.
        light += color * look.translucency * all_around(input) * bindings::view.exposure / 6.2831853;
    }
    return light;
}
#endif

#ifdef FOGGED
fn through_fog(corner: Corner, light: vec3<f32>) -> vec3<f32> {
    return pbr_functions::apply_fog(bindings::fog, vec4(light, 1.0), corner.position, bindings::view.world_position, corner.clip.xy).rgb;
}

// Fog dims all light, but shows its own colour only as far as the particle covers what is behind.
fn fogged(corner: Corner, color: vec4<f32>) -> vec3<f32> {
    var light = through_fog(corner, color.rgb);
    if look.blend <= PREMULTIPLIED {
        light -= through_fog(corner, vec3(0.0)) * select(1.0 - saturate(color.a), 1.0, look.blend == ADDITIVE);
    }
    return max(light, vec3(0.0));
}
#endif

@fragment
fn fragment(corner: Corner) -> @location(0) vec4<f32> {
    var color = surface_color(corner, bindings::view.view_from_clip, bindings::view.main_pass_viewport);
#ifdef LIT
    color = vec4(lit(corner, color.rgb), color.a);
#endif
#ifdef FOGGED
    color = vec4(fogged(corner, color), color.a);
#endif
    return finished(color, corner.clip.xy, bindings::view.color_grading);
}
