// Places the vertices of meshes.
#define_import_path bevy_motes::mesh
#import bevy_motes::maths::{SPIN_STREAM, and_then, cofactors, from_up, in_cone, rotate, unit_or}
#import bevy_motes::look::{FACING_VELOCITY, look}
#import bevy_motes::drawn_particle::{DrawnParticle, angle_of, axes_of, drawn_particle_at, heading_of, random_of}
#import bevy_motes::placed::{UP, PlacedVertex, earlier_particle}
#ifdef FORMED
#import bevy_motes::form::{form_of, in_view, way_to_grid}
#endif

struct MeshVertex {
    @location(0) position: vec3<f32>,
#ifdef VERTEX_NORMALS
    @location(1) normal: vec3<f32>,
#endif
#ifdef VERTEX_UVS
    @location(2) uv: vec2<f32>,
#endif
#ifdef VERTEX_COLORS
    @location(3) color: vec4<f32>,
#endif
}

// How a mesh is turned within its `axes`.
fn rotation_of(particle: DrawnParticle, axes: mat3x3<f32>) -> vec4<f32> {
    let half = 0.5 * angle_of(particle);
    if look.facing == FACING_VELOCITY {
        let heading = heading_of(particle) * cofactors(axes) * sign(determinant(axes));
        return and_then(vec4(UP * sin(half), cos(half)), from_up(unit_or(heading, UP)));
    }
    let random_axis = in_cone(UP, 2.0, vec2(random_of(particle, SPIN_STREAM + 2u), random_of(particle, SPIN_STREAM + 3u)));
    return vec4(unit_or(look.axis, random_axis) * sin(half), cos(half));
}

// A point of the mesh and its normal there, in the world.
fn posed(particle: DrawnParticle, axes: mat3x3<f32>, point: vec3<f32>, normal: vec3<f32>) -> mat2x3<f32> {
    var own = mat2x3(point, normal);
    var origin = particle.position;
#ifdef FORMED
    let form = form_of(particle);
    own = mat2x3(rotate(form.rotation, (point - form.pivot) * form.stretch), rotate(form.rotation, unit_or(normal * form.stretch.yzx * form.stretch.zxy, normal)));
    origin += way_to_grid(origin, mat2x3(vec3(0.0), vec3(0.0)));
#endif
    let rotation = rotation_of(particle, axes);
    return mat2x3(origin + axes * rotate(rotation, own[0] * particle.size), cofactors(axes) * rotate(rotation, own[1]));
}

fn place_vertex(in: MeshVertex, index: u32) -> PlacedVertex {
    var particle = drawn_particle_at(index);
    if !particle.is_alive {
        return PlacedVertex();
    }
#ifdef FORMED
    particle = in_view(particle);
#endif
    var normal = unit_or(in.position, UP);
    var uv = vec2(0.5);
    var color = particle.color;
#ifdef VERTEX_NORMALS
    normal = in.normal;
#endif
#ifdef VERTEX_UVS
    uv = in.uv;
#endif
#ifdef VERTEX_COLORS
    color *= in.color;
#endif
    let axes = axes_of(particle);
    let now = posed(particle, axes, in.position, normal);
    var out = PlacedVertex(particle, now[0], now[1], uv, color, in.position, vec3(0.0), sign(determinant(axes)));
#ifdef MOTION_VECTORS
    out.earlier = posed(earlier_particle(particle), axes, in.position, normal)[0];
#endif
    return out;
}
