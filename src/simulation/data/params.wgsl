// The uniforms of one step. `params.rs` appends the `SHAPE_*` and `RESPONSE_*` constants.
#define_import_path bevy_motes::params
#import bevy_motes::curve::KeyframeCurve

// How an effect's particles are born.
struct Emission {
    // A radius in x, and in y a cone's height or the share of that radius which a ring leaves out. In z is the share that a
    // cone's base has. Or it is a box's half size.
    extent: vec3<f32>,
    // One of the `SHAPE_*` constants.
    shape: u32,
    // The direction of the launch, or zero for the shape's normal.
    direction: vec3<f32>,
    // The largest angle between a launch and that direction, in radians.
    spread: f32,
    // The range of launch speeds.
    speed: vec2<f32>,
    // The range of lifetimes in seconds, or zero if particles never die of age.
    lifetime: vec2<f32>,
    mass: f32,
    seed: u32,
    // The share of its emitter's velocity that a particle starts with.
    inherited: f32,
    is_surface: u32,
    is_planar: u32,
    // The number of the shape's triangles or points, which the tables begin with.
    items: u32,
    // The share of a full turn that a circle covers.
    arc: f32,
    // If not 0, the launch goes round its direction.
    circles: u32,
}

struct StepParams {
    emission: Emission,
    gravity: vec3<f32>,
    // The drag per second if it is constant, and otherwise 0.
    drag: f32,
    // How many particles the CPU asks for, in 64 bits.
    requested: vec2<u32>,
    // The entry of this step's first spawn in the tables, and how many there are.
    first_spawn: u32,
    spawn_count: u32,
    // The shares of the step at which this substep starts and ends.
    span: vec2<f32>,
    // The seconds of this substep, and of the whole step.
    dt: f32,
    whole_dt: f32,
    // How many pages of the dead mask may be in use.
    pages: u32,
    // If not 0, the octree reorders the living after each pass, which leaves no gaps.
    has_tree: u32,
    // If not 0, the source buffer has dead slots, which the dead mask marks.
    has_gaps: u32,
    // How many particles each spawn event of the parent swarm makes.
    per_event: u32,
    // How many births the spawns hold. The CPU has left out those that could not fit in an empty swarm.
    wanted: u32,
    // The most particles of one instance, or NONE if none can pass that in this step.
    instance_capacity: u32,
    // All indices of instances are below this.
    instances: u32,
    // The instance that has no capacity of its own, or NONE.
    crowd_instance: u32,
    // The first entry of the instances if any is not awake, or else NONE.
    first_activity: u32,
    // The first entry of the table that gives this swarm's instance for each of its parent's.
    parent_instances: u32,
    // The entry at which the parent's list of spawn events starts in its buffer.
    first_parent_event: u32,
    // If not 0, the pass only adds particles, and no time goes by for the others.
    holds_survivors: u32,
    // The pass adds no particles beyond this many. More may be alive, if the limit was lowered.
    limit: u32,
    // The instance of the points, in a pass that adds some.
    points_instance: u32,
    // The entry of the step's `Ration` in the tables, or NONE.
    ration: u32,
    // The first entry of the velocities that are added to each instance's particles before they move, or NONE.
    first_kick: u32,
    // The swarm's time when the substep starts and ends, in units of 2^-20 seconds that wrap around.
    ticks: vec2<u32>,
    // A number between -0.5 and 0.5, which is spread evenly over the substeps.
    dither: f32,
    // The `scatter` of the spawn that each of the parent's events stands for.
    event_scatter: f32,
    // The entry of the first instance's block of parameters, and the entries from one block to the next.
    first_block: u32,
    block_stride: u32,
    // If not 0, parameters drive some of the effect's settings.
    is_driven: u32,
    padding: u32,
}

// What only the general kernel reads.
struct MotionParams {
    drag: KeyframeCurve,
    // The swarm's time when the substep ends.
    time: f32,
    speed_limit: f32,
    // Where the effect's forces are in the tables.
    first_force: u32,
    force_count: u32,
    // The first entry of the instances' frames in this pass, or NONE in world space.
    first_frame: u32,
    // The point of each trail that this step writes, or NONE, and the one that was written last.
    trail_due: u32,
    trail_newest: u32,
    // The seconds between the points of a trail.
    trail_interval: f32,
    // The effect's mask of layers, which a particle has unless it was given its own.
    layers: u32,
    // One of the `RESPONSE_*` constants.
    response: u32,
    restitution: f32,
    friction: f32,
    // The radius with which a particle collides.
    radius: f32,
    // How thick the surfaces in a camera's depth are taken to be, or 0 if there is no depth to collide with.
    depth_thickness: f32,
    // A mask of the `ROLE_*` constants of the colliders that stop its particles.
    stopping_roles: u32,
    // The distance at which a flock looks for colliders, and the acceleration with which it turns.
    look_ahead: f32,
    avoidance: f32,
    // The word of the feedback buffer at which events start, or 0 if nobody listens.
    first_event: u32,
    // How many events of each kind fit there.
    event_capacity: u32,
    // The number that marks an event as this swarm's.
    event_source: u32,
    reports_births: u32,
    reports_deaths: u32,
    // The length of a substep when the game is not slowed. What must not change in slow motion is measured by it.
    usual_dt: f32,
    // The velocity of a collider is its way in the step, over the length of that, times this.
    pace: f32,
    // For how many seconds after the step contacts are foreseen.
    foresight: f32,
    // That of the particles that a parent's events make. `attributes.rs` describes it.
    lateness: f32,
    // The words of an event, with the attributes that follow its record.
    event_stride: u32,
    // If not 0, a behaviour's `update` runs in each substep, and not only in the first.
    hooks_substeps: u32,
    // If not 0, its particles hit those of other swarms.
    makes_hits: u32,
    // What a particle whose mass is 1, as by default, weighs on a collider.
    default_mass: f32,
    // How far apart its balls or drops are at rest, or 0 if it has none.
    spacing: f32,
    // How well the ground can hold a pile from sliding, from 0 to 1.
    ground_grip: f32,
}

#ifdef IN_SLAB
// `begin_step_job` loads them.
var<private> params: StepParams;
var<private> motion_params: MotionParams;
#else
@group(0) @binding(0) var<uniform> params: StepParams;
@group(0) @binding(1) var<uniform> motion_params: MotionParams;
#endif
