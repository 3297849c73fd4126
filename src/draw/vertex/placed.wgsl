// A vertex in the world, and what each kind of geometry needs of the view to place one.
#define_import_path bevy_motes::placed
#import bevy_render::view::View
#import bevy_motes::maths::unit_or
#import bevy_motes::look::faded
#import bevy_motes::drawn_particle::DrawnParticle

@group(0) @binding(0) var<uniform> view: View;

const UP: vec3<f32> = vec3(0.0, 1.0, 0.0);

// It is not drawn unless its particle is alive.
struct PlacedVertex {
    particle: DrawnParticle,
    position: vec3<f32>,
    normal: vec3<f32>,
    uv: vec2<f32>,
    color: vec4<f32>,
    // Where it is in its mesh, its billboard or its strip.
    local: vec3<f32>,
    // Where it was in the frame before, but for the motion of its emitter.
    earlier: vec3<f32>,
    // It is -1 if its mesh is mirrored, and else 1.
    handedness: f32,
}

// A particle as it was in the frame before, as far as its velocity and its spin tell.
fn earlier_particle(particle: DrawnParticle) -> DrawnParticle {
    var earlier = particle;
    earlier.position -= particle.velocity * particle.elapsed;
    earlier.age -= particle.elapsed;
    return earlier;
}

fn towards_camera(position: vec3<f32>) -> vec3<f32> {
    let back = normalize(view.world_from_view[2].xyz);
    return select(unit_or(view.world_position - position, back), back, view.clip_from_view[3].w == 1.0);
}

// The height of one pixel at `position`, in world units.
fn pixel_at(position: vec3<f32>) -> f32 {
    let depth = (view.clip_from_world * vec4(position, 1.0)).w * length(view.world_from_view[1].xyz);
    return 2.0 * depth / abs(view.clip_from_view[1].y * view.main_pass_viewport.w);
}

// The unit of the least widths at `position`. A blended spot that is much smaller than a pixel would fall between the
// pixels, so it is drawn wider and fainter, with the same light in all.
fn pixel_width(position: vec3<f32>) -> f32 {
#ifdef WIDENED
    return pixel_at(position);
#else
    return 0.0;
#endif
}

// The texture coordinates of a quad's vertex, from the top left.
fn uv_of(vertex: u32) -> vec2<f32> {
    return vec2(f32(vertex & 1u), f32((vertex >> 1u) & 1u));
}

// A point on the middle line of a trail, a ribbon or a beam.
struct StripPoint {
    position: vec3<f32>,
    // The direction in which its texture coordinate falls, of any length.
    heading: vec3<f32>,
    // The vector towards the top of its texture, whose length multiplies the width. It is zero if the strip faces the camera.
    across: vec3<f32>,
    width: f32,
    color: vec4<f32>,
}

fn strip_vertex(particle: DrawnParticle, point: StripPoint, uv: vec2<f32>) -> PlacedVertex {
    let towards = towards_camera(point.position);
    let is_facing = all(point.across == vec3(0.0));
    let across = select(point.across, unit_or(cross(point.heading, towards), vec3(0.0)), is_facing) * (1.0 - 2.0 * uv.y);
    let half = 0.5 * point.width;
    let drawn = max(half, pixel_width(point.position));
    var position = point.position + across * drawn;
#ifdef SHADOW
    // A strip that turns to the light stands for a tube, and must not shade the one that turns to the camera.
    position -= towards * half * f32(is_facing);
#endif
    let normal = select(unit_or(cross(point.heading, point.across), towards), towards + across, is_facing);
    return PlacedVertex(particle, position, normal, uv, faded(point.color, half / max(drawn, 1e-30)), vec3(uv.x, 0.5 - uv.y, 0.0), position, 1.0);
}
