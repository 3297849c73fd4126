// What the vertex and the fragment stage share. `look.rs` appends the `FACING_*` and `BLEND_*` constants.
#define_import_path bevy_motes::look
#import bevy_motes::attributes::Channels
#import bevy_motes::curve::KeyframeCurve
#import bevy_motes::place::Place

struct LookUniform {
    // The attribute layout shares this uniform, because Bevy's view may take seven of the eight dynamic uniforms
    // that a device allows.
    channels: Channels,
    place: Place,
    size_curve: KeyframeCurve,
    tint_curve: KeyframeCurve,
    trail_width_curve: KeyframeCurve,
    trail_tint_curve: KeyframeCurve,
    // The axis or normal of a billboard, that of a ribbon's width, or the axis that meshes spin about. Zero gives each
    // mesh a random axis.
    axis: vec3<f32>,
    facing: u32,
    // These three are ranges that each particle takes a random value from: in seconds, radians and radians a
    // second.
    lifetime: vec2<f32>,
    spin_angle: vec2<f32>,
    spin_speed: vec2<f32>,
    // The flipbook's columns and rows.
    grid: vec2<f32>,
    seed: u32,
    // The entry of the first emitter instance in the tables, or NONE.
    first_instance: u32,
    // The seconds by which the frame is ahead of the last step.
    overstep: f32,
    // A billboard's height over its width.
    aspect: f32,
    // The seconds of motion that a stretched billboard reaches back by.
    stretch: f32,
    // The flipbook's frames a second. It is negative if the frames play once over each life.
    frame_rate: f32,
    starts_at_random: u32,
    blends_frames: u32,
    blend: u32,
    // Masked fragments with less alpha than this are discarded.
    cutoff: f32,
    // The distance from the opaque scene over which soft edges fade.
    softness: f32,
    translucency: f32,
    roughness: f32,
    trail_seconds: f32,
    // The index, in each trail's ring, of the point that was written last.
    trail_newest: u32,
    // The seconds since that point was written.
    trail_since: f32,
    // The seconds between two points of a trail.
    trail_interval: f32,
    // If not 0, particles are drawn in the order of a list, and not in that of their slots.
    is_listed: u32,
    // The `overstep` of particles that have yet to take a step, and the seconds since the frame before.
    newborn_overstep: f32,
    elapsed: f32,
    // In local space, the entry of the first frame that is drawn in, and of the first that leads back from there to
    // the frame before. Each may be NONE.
    first_frame: u32,
    first_earlier_frame: u32,
    // If not 0, what is drawn turns with its emitter.
    turns: u32,
    is_double_sided: u32,
    // The least width of a billboard, in pixels.
    least_width: f32,
    // If 0, the headings, deflections and lateness that particles may have are left from before an edit.
    collides: u32,
    // The entries in the tables of the look's details, of the frames of its atlas and of its instances' strip ends.
    details: u32,
    first_atlas_frame: u32,
    first_strip_end: u32,
    // The entries at the start of the tables that a data texture leaves out.
    skipped_entries: u32,
    // The entry of the material's parameters for the first instance, and the entries from one instance's to the next.
    first_material_param: u32,
    block_stride: u32,
    // The swarm's time in seconds, within the hour.
    time: f32,
    // The quads of a ribbon or a beam for each particle.
    segments: u32,
    // If not 0, the texture repeats along those.
    is_tiled: u32,
    // The first frame of the flipbook that plays, and how many do.
    first_played: f32,
    played_frames: f32,
    metallic: f32,
    // That of a `StandardMaterial`. It is negative for any other look, whose gloss fades as it gets rougher.
    reflectance: f32,
    // If not 0, the normal map is sampled as sRGB.
    has_srgb_normals: u32,
    // It is -1 if the green of the normal map points down, and else 1.
    normal_y: f32,
    // The share, from 0 to 1, to which the camera's exposure applies to emissive light.
    emissive_exposure: f32,
    // The quads of each segment of a trail.
    trail_sides: u32,
    // If not 0, the red of the particles' texture is their opacity.
    is_grayscale_mask: u32,
}

#ifdef MERGED
// The look of the draw's first swarm. All have the same passes and the same `surface_words`.
@group(2) @binding(0) var<uniform> shared_look: LookUniform;
// `find_place` loads that of the particle's swarm.
var<private> look: LookUniform;
#else
@group(2) @binding(0) var<uniform> look: LookUniform;
#endif

// The quads of each trail in the draw.
fn quads_per_trail() -> u32 {
#ifdef MERGED
    return shared_look.channels.trail_points * shared_look.trail_sides;
#else
    return look.channels.trail_points * look.trail_sides;
#endif
}

// The quads of a ribbon or a beam for each particle in the draw.
fn segments_per_strip() -> u32 {
#ifdef MERGED
    return shared_look.segments;
#else
    return look.segments;
#endif
}

// It has as few varyings as it can, since the rasteriser limits how fast tiny quads are drawn. Those that share a
// location are never there together, and the last location is the highest that every device has.
struct VertexOutput {
#ifdef WIDENED
    @builtin(position) clip_position: vec4<f32>,
#else
    // The prepass and the main pass must give the very same depths.
    @builtin(position) @invariant clip_position: vec4<f32>,
#endif
    @location(0) uv: vec2<f32>,
#ifdef BILLBOARDS
    @location(1) @interpolate(flat) color: vec4<f32>,
#else
    @location(1) color: vec4<f32>,
#endif
#ifdef FRAMES
    // The frame among those that play. Its fraction says how far it is on the way to the next.
    @location(2) @interpolate(flat) frame: f32,
#endif
#ifdef WORLD_POSITIONS
    @location(3) world_position: vec3<f32>,
#endif
#ifdef NORMALS
    @location(4) normal: vec3<f32>,
#endif
#ifdef ONE_SIDED
    // It is 1 if only front faces are drawn, -1 if only back faces are, as in a mirror, and else 0.
    @location(5) @interpolate(flat) side: f32,
#endif
#ifdef MOTION_VECTORS
    // Its clip positions in this frame, with no jitter, and in the frame before. They have x, y and w.
    @location(5) clip_now: vec3<f32>,
    @location(6) clip_before: vec3<f32>,
#endif
#ifdef EMISSIVE
    @location(6) emissive: vec3<f32>,
#endif
#ifdef ATLAS
    // The two corners of its frame, and of the next. Each is a word with x and y in pixels.
    @location(7) @interpolate(flat) atlas_frames: vec4<u32>,
#endif
#ifdef MATERIAL
    // The particle's age, life and size, and the swarm's time.
    @location(8) progress: vec4<f32>,
#endif
#ifdef HANDS_SOME
    // The other words that the material's fragments read.
    @location(9) @interpolate(flat) handed_a: vec4<u32>,
    @location(10) @interpolate(flat) handed_b: vec4<u32>,
#endif
#ifdef HANDS_MANY
    @location(11) @interpolate(flat) handed_c: vec4<u32>,
    @location(12) @interpolate(flat) handed_d: vec4<u32>,
    @location(13) @interpolate(flat) handed_e: vec4<u32>,
#endif
}

// Scales a colour's opacity by `share`. A premultiplied colour is scaled as a whole.
fn faded(color: vec4<f32>, share: f32) -> vec4<f32> {
    return color * vec4(vec3(select(1.0, share, look.blend == BLEND_PREMULTIPLIED)), share);
}
