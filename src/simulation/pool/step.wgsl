// The settings of one step, and the motion that has a closed form.
#define_import_path bevy_motes::step
#import bevy_motes::birth::Emission

struct Params {
    emission: Emission,
    gravity: vec3<f32>,
    drag: f32,
    // How many particles the CPU asks for, in 64 bits.
    requested: vec2<u32>,
    // The entry of this step's first spawn in the tables, and how many there are.
    first_spawn: u32,
    spawn_count: u32,
    // The part of the step that this substep covers, its length, and that of the whole step.
    span: vec2<f32>,
    dt: f32,
    whole_dt: f32,
    // The pages of the ledger that may be in use.
    pages: u32,
    // If not 0, the octree reorders the living after each pass, which leaves no gaps.
    has_tree: u32,
    // If not 0, the source has gaps, which the ledger knows.
    has_gaps: u32,
    // The particles for each event of the parent swarm, and their row.
    per_event: u32,
    shared_row: u32,
    // The tiles that this dispatch of `advance_small` takes. The last dispatch has no end: it is NONE.
    first_tile: u32,
    end_tile: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

// What only the general kernel reads.
struct Extras {
    drag_keys: vec4<u32>,
    // The swarm's time when the substep ends.
    time: f32,
    speed_limit: f32,
    // Entries of the tables. `carries` is NONE in world space.
    first_force: u32,
    force_count: u32,
    first_param: u32,
    carries: u32,
    // The point of each trail that this step writes, or NONE, and the one that was written last.
    trail_due: u32,
    trail_newest: u32,
    trail_interval: f32,
    layers: u32,
    response: u32,
    restitution: f32,
    friction: f32,
    radius: f32,
    // 0 if there is no depth to collide with.
    depth_thickness: f32,
    // The kinds of collider that stop it, as in `collide.wgsl`.
    stoppers: u32,
    // How far ahead a flock looks for colliders, and how hard it turns.
    foresight: f32,
    avoidance: f32,
    // Where events start in the reports, or 0 if nobody listens.
    first_event: u32,
    event_room: u32,
    speaker: u32,
    reports_births: u32,
    reports_deaths: u32,
}

@group(0) @binding(1) var<uniform> extras: Extras;

// A particle while it moves.
struct Body {
    position: vec3<f32>,
    // DIED if something has killed it.
    age: f32,
    velocity: vec3<f32>,
    serial: u32,
    slot: u32,
}

// The exact motion under a steady acceleration and drag, over some time.
struct Drift {
    decay: f32,
    // The integral of the decay over that time, and the integral of that.
    once: f32,
    twice: f32,
}

fn drift_over(time: f32, drag: f32) -> Drift {
    let z = drag * time;
    if z < 0.25 {
        // The closed forms lose their digits here.
        let twice = 0.5 - z * (1.0 / 6.0 - z * (1.0 / 24.0 - z * (1.0 / 120.0 - z * (1.0 / 720.0 - z / 5040.0))));
        let once = 1.0 - z * twice;
        return Drift(1.0 - z * once, once * time, twice * time * time);
    }
    let decay = exp(-min(z, 80.0));
    let once = (1.0 - decay) / drag;
    return Drift(decay, once, (time - once) / drag);
}

fn drifted(body: Body, acceleration: vec3<f32>, drift: Drift) -> Body {
    var next = body;
    next.position += body.velocity * drift.once + acceleration * drift.twice;
    next.velocity = body.velocity * drift.decay + acceleration * drift.once;
    return next;
}

// The acceleration of `forces`, less what would take the body past the speed limit in `dt`. The drag is in `w`.
fn within_speed_limit(body: Body, forces: vec4<f32>, dt: f32) -> vec3<f32> {
    let drift = drift_over(dt, forces.w);
    let unlimited = drifted(body, forces.xyz, drift).velocity;
    let speed = length(unlimited);
    var acceleration = forces.xyz;
    if speed > extras.speed_limit {
        acceleration -= unlimited * (1.0 - extras.speed_limit / speed) / max(drift.once, 1e-20);
    }
    return acceleration;
}
