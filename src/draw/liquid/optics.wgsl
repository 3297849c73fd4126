// The surface of the liquid in a pixel, and what it shows of the scene by refraction and reflection.
#define_import_path bevy_motes::optics
#import bevy_render::{view::ColorGrading, maths::powsafe}
#ifdef TONEMAP_IN_SHADER
#import bevy_core_pipeline::tonemapping::{screen_space_dither, tone_mapping}
#endif
#import bevy_motes::lens::{NOTHING, depth_of, distance_of, lens, pixel_of, pixel_size, position_at, texel_of, towards_eye}

// `drops.wgsl` describes the first three.
@group(2) @binding(0) var distances: texture_2d<f32>;
@group(2) @binding(1) var finishes: texture_2d<f32>;
@group(2) @binding(2) var sums: texture_2d_array<f32>;
@group(2) @binding(3) var scene_depth: texture_2d<f32>;
@group(2) @binding(4) var scene_color: texture_2d<f32>;
@group(2) @binding(5) var linear_sampler: sampler;

// The thickness in drops at the outline of a liquid, which gives a lone drop about its own volume.
const OUTLINE: f32 = 0.4;
// The balls stand out of the liquid that they stand for by this many sizes.
const EXCESS: f32 = 0.15;
// The optical depth that water gains at its outline, half of it for scattering. Light that enters there bounces around
// inside, which is what makes a drop or a jet visible.
const RIM_OPTICAL_DEPTH: f32 = 1.1;
// The share of a pixel that foam covers at most, head on and at a grazing angle. So each drop of spray has a bright rim.
const MOST_FOAM: vec2<f32> = vec2(0.2, 0.85);
const REFLECTION_STEPS: i32 = 12;
const BISECTIONS: i32 = 6;

// Positions and directions are in the space of the view.
struct Liquid {
    // The share of the pixel that it covers. If that is 0, nothing else is set.
    cover: f32,
    pixel: vec2<f32>,
    depth: f32,
    position: vec3<f32>,
    normal: vec3<f32>,
    towards: vec3<f32>,
    size: f32,
    thickness: f32,
    roughness: f32,
    ior: f32,
    is_fogged: bool,
}

fn distance_at(pixel: vec2<f32>) -> f32 {
    return textureLoad(distances, texel_of(pixel, textureDimensions(distances)), 0).x;
}

fn scene_depth_at(pixel: vec2<f32>) -> f32 {
    return textureLoad(scene_depth, texel_of(pixel + lens.viewport.xy, textureDimensions(scene_depth)), 0).x;
}

fn scene_distance_at(pixel: vec2<f32>) -> f32 {
    return distance_of(pixel, scene_depth_at(pixel));
}

fn scene_color_at(pixel: vec2<f32>) -> vec4<f32> {
    let in_target = clamp(pixel, vec2(0.5), lens.viewport.zw - 0.5) + lens.viewport.xy;
    return textureSampleLevel(scene_color, linear_sampler, in_target / vec2<f32>(textureDimensions(scene_color)), 0.0);
}

fn sum_at(pixel: vec2<f32>, layer: i32) -> vec4<f32> {
    return min(textureSampleLevel(sums, linear_sampler, pixel / lens.viewport.zw, layer, 0.0), vec4(6e4));
}

// The way along the surface to the pixel at `offset`. Beside an edge, it is taken from the side that has none.
fn tangent_at(pixel: vec2<f32>, distance: f32, offset: vec2<f32>, size: f32) -> vec3<f32> {
    let ahead = distance_at(pixel + offset) - distance;
    let behind = distance - distance_at(pixel - offset);
    var rise = select(select(behind, ahead, abs(ahead) < abs(behind)), 0.5 * (ahead + behind), abs(ahead - behind) < 0.5 * size);
    rise = select(rise, 0.0, abs(rise) > 4.0 * size + 20.0 * length(offset * pixel_size(distance)));
    return position_at(pixel + offset, distance + rise) - position_at(pixel, distance);
}

// The share of the 8 pixels around one that have any liquid.
fn filled_around(pixel: vec2<f32>) -> f32 {
    var filled = -1.0;
    for (var index = 0; index < 9; index++) {
        filled += f32(distance_at(pixel + vec2(f32(index % 3), f32(index / 3)) - 1.0) < NOTHING);
    }
    return filled / 8.0;
}

fn liquid_at(pixel_in_target: vec2<f32>) -> Liquid {
    var liquid: Liquid;
    let pixel = floor(pixel_in_target - lens.viewport.xy) + 0.5;
    let distance = distance_at(pixel);
    if distance >= NOTHING {
        return liquid;
    }
    let finish = textureLoad(finishes, texel_of(pixel, textureDimensions(finishes)), 0);
    let size = finish.x;
    let size_in_pixels = size / pixel_size(distance);
    let drops = sum_at(pixel, 0).a;
    let blur = 0.6 / size_in_pixels.y;
    let least = max(OUTLINE - blur, 0.0);
    // A thin liquid ends where its thickness does, and a thick one where its balls do.
    liquid.cover = saturate((drops - least) / (min(OUTLINE + blur, 0.9) - least))
        * mix(1.0, saturate(1.6 * filled_around(pixel) - 0.6), smoothstep(1.0, 3.0, size_in_pixels.y));

    // Two pairs of tangents, along the axes and the diagonals, even out the steps that smoothing leaves beside edges.
    let reach = max(round(0.1 * size_in_pixels), vec2(1.0));
    var normal = vec3(0.0);
    for (var turn = 0; turn < 2; turn++) {
        let first = tangent_at(pixel, distance, reach * vec2(1.0, f32(turn)), size);
        let second = tangent_at(pixel, distance, reach * vec2(-f32(turn), 1.0), size);
        normal += normalize(cross(normalize(first), normalize(second)));
    }
    normal = normalize(normal);
    liquid.towards = towards_eye(position_at(pixel, distance));
    let facing = dot(normal, liquid.towards);
    liquid.normal = select(normal, -normal, facing < 0.0);
    let true_distance = distance + EXCESS * size * liquid.towards.z / max(abs(facing), 0.35);
    liquid.pixel = pixel;
    liquid.position = position_at(pixel, true_distance);
    liquid.depth = depth_of(pixel, true_distance);
    liquid.size = size;
    liquid.thickness = drops * size;
    liquid.roughness = finish.y;
    liquid.ior = abs(finish.z);
    liquid.is_fogged = finish.z > 0.0;
    return liquid;
}

// The share of unpolarised light that a surface reflects, by Fresnel's equations.
fn fresnel(cos_outside: f32, cos_inside: f32, ior: f32) -> f32 {
    let near = vec2(cos_outside, cos_inside);
    let far = ior * near.yx;
    let amplitudes = (near - far) / max(near + far, vec2(1e-6));
    return 0.5 * dot(amplitudes, amplitudes);
}

// How far a point is behind the opaque scene.
fn behind_scene(point: vec3<f32>) -> f32 {
    return -point.z - scene_distance_at(pixel_of(point));
}

// Narrows down where on a way the scene starts to hide it. `ends` are shares of the way before and after that.
fn bisect(start: vec3<f32>, way: vec3<f32>, ends: vec2<f32>) -> vec2<f32> {
    var range = ends;
    for (var turn = 0; turn < BISECTIONS; turn++) {
        let middle = 0.5 * (range.x + range.y);
        range = select(vec2(middle, range.y), vec2(range.x, middle), behind_scene(start + way * middle) > 0.0);
    }
    return range;
}

// The pixel that shows where a refracted ray leaves the liquid or meets the scene.
fn refracted_pixel(liquid: Liquid, whole_way: vec3<f32>) -> vec2<f32> {
    // Towards the edges of the picture the way is shortened smoothly, so that it ends well within them.
    let shift = pixel_of(liquid.position + whole_way) - liquid.pixel;
    let shares = abs(shift) / mix(liquid.pixel, lens.viewport.zw - liquid.pixel, step(vec2(0.0), shift));
    let excess = clamp(max(shares.x, shares.y), 1e-6, 1e6);
    let way = whole_way * pow(1.0 + 3.0 * excess * excess * excess, -1.0 / 3.0);
    if behind_scene(liquid.position + way) <= 0.0 {
        return pixel_of(liquid.position + way);
    }
    let range = bisect(liquid.position, way, vec2(0.0, 1.0));
    // If the ray has only passed behind something, what it meets is not in the picture. Its way is then folded back,
    // which mirrors what lies beside that thing.
    let is_hidden = behind_scene(liquid.position + way * range.y) > 2.0 * liquid.size + 0.1 * length(way);
    return pixel_of(liquid.position + way * select(range.x, max(2.0 * range.x - 1.0, 0.0), is_hidden));
}

// The colour of the scene that the surface mirrors, and how sure it is. Rays that meet nothing in the picture give 0.
fn mirrored_scene(liquid: Liquid) -> vec4<f32> {
    let direction = reflect(-liquid.towards, liquid.normal);
    let sureness = (1.0 - smoothstep(0.2, 0.5, liquid.roughness)) * (1.0 - smoothstep(0.0, 0.5, dot(direction, liquid.towards)));
    if sureness <= 0.0 {
        return vec4(0.0);
    }
    // It is as long as the view is high.
    let way = direction * pixel_size(-liquid.position.z).y * lens.viewport.w;
    var before = 0.0;
    for (var index = 1; index <= REFLECTION_STEPS; index++) {
        let share = f32(index * index) / f32(REFLECTION_STEPS * REFLECTION_STEPS);
        if behind_scene(liquid.position + way * share) > 0.0 {
            let found = bisect(liquid.position, way, vec2(before, share)).y;
            let point = liquid.position + way * found;
            let pixel = pixel_of(point);
            let margin = min(pixel, lens.viewport.zw - pixel) / lens.viewport.zw;
            let slack = 2.0 * liquid.size + 0.1 * (share - before) * length(way);
            let fade = smoothstep(0.0, 0.08, min(margin.x, margin.y)) * (1.0 - smoothstep(0.6, 1.0, found));
            return vec4(scene_color_at(pixel).rgb, sureness * fade * (1.0 - smoothstep(slack, 2.0 * slack, behind_scene(point))));
        }
        before = share;
    }
    return vec4(0.0);
}

// It is 0 within a liquid, and rises to 1 where its thickness falls away at its outline.
fn rim_of(liquid: Liquid) -> f32 {
    let reach = max(0.25 * liquid.size / pixel_size(-liquid.position.z), vec2(1.0));
    let before = vec2(sum_at(liquid.pixel - vec2(reach.x, 0.0), 0).a, sum_at(liquid.pixel - vec2(0.0, reach.y), 0).a);
    let after = vec2(sum_at(liquid.pixel + vec2(reach.x, 0.0), 0).a, sum_at(liquid.pixel + vec2(0.0, reach.y), 0).a);
    return smoothstep(0.05, 0.7, length((after - before) / max(after + before, vec2(1e-3))));
}

// The share of a pixel that foam covers. There is foam where air lies between the nearest drops and those behind them.
fn foam_of(liquid: Liquid) -> f32 {
    let front = sum_at(liquid.pixel, 3);
    let most = mix(MOST_FOAM.y, MOST_FOAM.x, saturate(dot(liquid.normal, liquid.towards)));
    return most * front.y / max(front.x, 1e-3) * (1.0 - smoothstep(0.6, 2.4, front.x)) * smoothstep(0.0, 1.5, front.z - front.x);
}

// All that makes up a pixel of liquid but for the light that falls on it.
struct Optics {
    // The scene through the liquid and mirrored in it, and the share of the scene's colours that this amounts to.
    scene: vec3<f32>,
    scene_share: vec3<f32>,
    // The share of light that the surface reflects, and how much of that is left to the lights' surroundings.
    reflected: f32,
    unmirrored: f32,
    diffuse_color: vec3<f32>,
    glow: vec3<f32>,
}

fn optics_of(liquid: Liquid) -> Optics {
    let cos_outside = saturate(dot(liquid.normal, liquid.towards));
    let inward = refract(-liquid.towards, liquid.normal, 1.0 / liquid.ior);
    let cos_inside = max(-dot(inward, liquid.normal), 1e-3);
    // A rough surface mirrors less at a grazing angle.
    let reflected = mix(fresnel(cos_outside, cos_inside, liquid.ior), fresnel(1.0, 1.0, liquid.ior), liquid.roughness);
    let rim = rim_of(liquid);
    var seen = liquid.pixel;
    var mirrored = vec4(0.0);
#ifdef SCENE_DEPTH
    // The liquid is taken for a slab behind its surface.
    seen = refracted_pixel(liquid, inward * liquid.thickness * cos_outside / cos_inside);
    mirrored = mirrored_scene(liquid) * vec4(vec3(1.0), 1.0 - rim);
#endif
    let colors = sum_at(liquid.pixel, 1);
    let glows = sum_at(liquid.pixel, 2);
    let weight = max(colors.a, 1e-6);
    let of_rim = 0.5 * RIM_OPTICAL_DEPTH * rim * saturate(3.0 * (liquid.ior - 1.0));
    let unscattered = exp(-glows.a - of_rim);
    // The law of Beer and Lambert.
    let passed = exp(-sum_at(liquid.pixel, 0).rgb - of_rim) * unscattered;
    let foam = foam_of(liquid);
    let through = passed * (1.0 - reflected) * (1.0 - foam);
    let color = colors.rgb / weight;
    let scattered = color * (1.0 - unscattered) * mix(exp(-of_rim), 1.0, 1.0 - exp(-glows.a));
    return Optics(
        scene_color_at(seen).rgb * through + mirrored.rgb * mirrored.a * reflected,
        through + mirrored.a * reflected,
        reflected,
        1.0 - mirrored.a,
        mix(scattered, powsafe(color, 0.15), foam) * (1.0 - reflected),
        glows.rgb / weight * (1.0 - dot(passed, vec3(1.0 / 3.0))) * (1.0 - reflected),
    );
}

// A fragment of the surface. It replaces what is in its pixel.
struct Shaded {
    @builtin(frag_depth) depth: f32,
    @location(0) color: vec4<f32>,
}

// Adds the liquid's own light to the scene that it shows. In a view with no HDR, that scene is tonemapped already.
fn shaded(liquid: Liquid, optics: Optics, own_light: vec3<f32>, grading: ColorGrading) -> Shaded {
    var light = own_light;
    let opacity = 1.0 - dot(optics.scene_share, vec3(1.0 / 3.0));
#ifdef TONEMAP_IN_SHADER
    // Some curves lift black, which the scene has had its share of.
    light = max(tone_mapping(vec4(light, 1.0), grading).rgb - tone_mapping(vec4(0.0), grading).rgb * optics.scene_share, vec3(0.0));
#ifdef DEBAND_DITHER
    light = powsafe(powsafe(light, 1.0 / 2.2) + screen_space_dither(liquid.pixel), 2.2);
#endif
#endif
    let behind = scene_color_at(liquid.pixel);
    return Shaded(liquid.depth, mix(behind, vec4(optics.scene + light, mix(behind.a, 1.0, opacity)), liquid.cover));
}
