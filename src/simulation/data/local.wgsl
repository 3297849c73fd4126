// Lets a thread move a particle of local space about its emitter, where positions keep their digits.
//
// Between `enter_frame` and `leave_frame`, a body's position is relative to `anchor`, along the axes of the world.
// In world space the anchor is the origin, and the two change nothing.
#define_import_path bevy_motes::local
#import bevy_motes::particle::NONE
#import bevy_motes::maths::unorient
#import bevy_motes::attributes::{channels, layers_of, load_vector, save_vector, spawn_scale}
#import bevy_motes::frame::{frame_axes, frame_of_slot, frame_orientation, frame_origin, frame_scale, to_local, way_to}
#import bevy_motes::body::Body
#import bevy_motes::params::motion_params

// The first entry of the particle's frame, or NONE.
var<private> current_frame: u32;
var<private> anchor: vec3<f32>;
// How much the whole effect is scaled for the particle.
var<private> effect_scale: f32;
// Its mask of layers.
var<private> own_layers: u32;
// Where its emitter was at its birth, relative to the anchor, if it keeps that.
var<private> own_origin: vec3<f32>;
// The way that its frame carries it in the whole step, which leads to where the anchor has it.
var<private> frame_way: vec3<f32>;
// The body's position when it entered the frame.
var<private> entered_at: vec3<f32>;

fn enter_frame(start: Body) -> Body {
    var body = start;
    current_frame = frame_of_slot(motion_params.first_frame, body.slot);
    anchor = vec3(0.0);
    frame_way = vec3(0.0);
    effect_scale = abs(spawn_scale(body.slot));
    own_layers = layers_of(body.slot, motion_params.layers);
    own_origin = vec3(0.0);
    if channels.origin != NONE {
        own_origin = load_vector(channels.origin, body.slot);
    }
    if current_frame != NONE {
        let axes = frame_axes(current_frame);
        own_origin = axes * own_origin;
        anchor = frame_origin(current_frame);
        effect_scale *= abs(frame_scale(current_frame));
        body.position = axes * load_vector(channels.local, body.slot);
        entered_at = body.position;
        frame_way = way_to(current_frame, body.position);
    }
    return body;
}

// Only the way that it has gone is added, so a particle at rest keeps its place exactly.
fn leave_frame(end: Body) -> Body {
    var body = end;
    if current_frame != NONE {
        save_vector(channels.local, body.slot, load_vector(channels.local, body.slot) + to_local(current_frame, body.position - entered_at));
        body.position += anchor;
    }
    return body;
}

// Stretches an acceleration of the effect's own as the frame is stretched, where that differs between its axes.
fn stretched(acceleration: vec3<f32>) -> vec3<f32> {
    if current_frame == NONE {
        return acceleration;
    }
    return frame_axes(current_frame) * unorient(frame_orientation(current_frame), acceleration);
}
