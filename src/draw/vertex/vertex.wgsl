// The entry point of the vertex stage. Each kind of geometry places its vertices, and this completes them.
//
// With MATERIAL, the glue of a user's material is appended, which defines `hook_vertex` and `hook_varyings`.
#import bevy_motes::maths::EMISSIVE_STREAM
#import bevy_motes::particle::NONE
#import bevy_motes::look::{VertexOutput, look}
#import bevy_motes::drawn_particle::{DrawnParticle, frame_of}
#import bevy_motes::placed::{PlacedVertex, view}
#ifdef BILLBOARDS
#import bevy_motes::billboard::place_vertex
#else ifdef MESHES
#import bevy_motes::mesh::{MeshVertex, place_vertex}
#else ifdef TRAILS
#import bevy_motes::trail::place_vertex
#else ifdef RIBBONS
#import bevy_motes::ribbon::place_vertex
#else
#import bevy_motes::beam::place_vertex
#endif
#ifdef FORMED
#import bevy_motes::form::formed_uv
#endif
#ifdef EMISSIVE
#import bevy_motes::form::sample_detail
#import bevy_motes::details::detail_emissive
#endif

#ifdef ATLAS
#import bevy_motes::tables::table_at

// The corners of a frame of the atlas in pixels, each in one word.
fn atlas_frame(frame: u32) -> vec2<u32> {
    let corners = table_at(look.first_atlas_frame + u32(look.first_played) + frame % u32(look.played_frames));
    return corners.xz | (corners.yw << vec2(16u));
}
#endif

#ifdef MOTION_VECTORS
#import bevy_motes::frame::{carried_point, frame_of_slot}

// The start of Bevy's `PreviousViewData`.
struct EarlierView {
    view_from_world: mat4x4<f32>,
    clip_from_world: mat4x4<f32>,
}

@group(1) @binding(0) var<uniform> earlier_view: EarlierView;

// Where a vertex was in the frame before.
fn earlier_clip(placed: PlacedVertex) -> vec3<f32> {
    var position = placed.earlier;
    if look.first_earlier_frame != NONE {
        position = carried_point(frame_of_slot(look.first_earlier_frame, placed.particle.slot), position);
    }
    return (earlier_view.clip_from_world * vec4(position, 1.0)).xyw;
}
#endif

#ifdef MATERIAL
#import bevy_motes::attributes::instance_of
#import bevy_motes::material::{Particle, Vertex}

// Lets the material change a vertex, and hands on what its fragments read.
fn apply_material(placed: ptr<function, PlacedVertex>, out: ptr<function, VertexOutput>) {
    let drawn = (*placed).particle;
    let particle = Particle(drawn.age, drawn.life, drawn.size, look.time, drawn.position, drawn.velocity, drawn.color, drawn.serial, look.seed);
    let first_param = look.first_material_param + look.block_stride * instance_of(drawn.slot);
    let before = Vertex((*placed).position, normalize((*placed).normal), (*placed).uv, (*placed).color, (*placed).local);
    let after = hook_vertex(before, particle, drawn.slot, first_param);
    (*placed).earlier += after.position - before.position;
    (*placed).position = after.position;
    (*placed).normal = after.normal;
    (*placed).uv = after.uv;
    (*placed).color = after.color;

    (*out).progress = vec4(particle.age, particle.life, particle.size, particle.time);
    let handed = hook_varyings(particle, drawn.slot, first_param);
#ifdef HANDS_SOME
    (*out).handed_a = handed[0];
    (*out).handed_b = handed[1];
#endif
#ifdef HANDS_MANY
    (*out).handed_c = handed[2];
    (*out).handed_d = handed[3];
    (*out).handed_e = handed[4];
#endif
}
#endif

fn completed(start: PlacedVertex) -> VertexOutput {
    var out: VertexOutput;
    if !start.particle.is_alive {
        // It is outside the clip volume.
        out.clip_position = vec4(0.0, 0.0, -1.0, 1.0);
        return out;
    }
    var placed = start;
#ifdef FORMED
    placed.uv = formed_uv(placed.particle, placed.uv);
#endif
#ifdef MATERIAL
    apply_material(&placed, &out);
#endif
    out.clip_position = view.clip_from_world * vec4(placed.position, 1.0);
#ifdef SHADOW
    // What is between the sun and its cascade casts a shadow too, so it is laid flat on the near plane.
    out.clip_position.z = select(out.clip_position.z, min(out.clip_position.z, 1.0), view.clip_from_view[3].w == 1.0);
#endif
    out.uv = placed.uv;
    out.color = placed.color;
#ifdef FRAMES
    out.frame = frame_of(placed.particle);
#endif
#ifdef ATLAS
    out.atlas_frames = vec4(atlas_frame(u32(out.frame)), atlas_frame(u32(out.frame) + 1u));
#endif
#ifdef EMISSIVE
    out.emissive = sample_detail(detail_emissive(look.details), placed.particle, EMISSIVE_STREAM).rgb;
#endif
#ifdef WORLD_POSITIONS
    out.world_position = placed.position;
#endif
#ifdef NORMALS
    out.normal = placed.normal;
#endif
#ifdef ONE_SIDED
    let eye = mat3x3(view.world_from_view[0].xyz, view.world_from_view[1].xyz, view.world_from_view[2].xyz);
    let handedness = placed.handedness * sign(determinant(eye)) * sign(view.clip_from_view[0].x * view.clip_from_view[1].y);
    out.side = select(handedness, 0.0, look.is_double_sided != 0u);
#endif
#ifdef MOTION_VECTORS
    out.clip_now = (view.unjittered_clip_from_world * vec4(placed.position, 1.0)).xyw;
    out.clip_before = earlier_clip(placed);
#endif
    return out;
}

#ifdef MESHES
@vertex
fn vertex(in: MeshVertex, @builtin(instance_index) index: u32) -> VertexOutput {
    return completed(place_vertex(in, index));
}
#else
// One instance is a whole batch of quads, since GPUs draw tiny instances poorly.
@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) batch: u32) -> VertexOutput {
    return completed(place_vertex(batch * #{BATCH}u + index / 4u, index));
}
#endif
