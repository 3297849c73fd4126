// Cuts a step's births down to the room that each instance has, and to their ration, in one workgroup for each swarm.
//
// A request is a spawn or, after those, a spawn event of the parent swarm. Each gets a new `first_birth`. Requests
// are served in order, so no result depends on the order of threads. `kernels.rs` appends the word offsets and `NEARLY_FULL`.
#import bevy_motes::workgroup::{GROUP_SIZE, group_scan}
#import bevy_motes::particle::NONE
#import bevy_motes::maths::{THINNING_STREAM, hash_random}
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::tally::{TALLY_ALIVE, TALLY_WORDS}
#import bevy_motes::job::begin_step_job
#import bevy_motes::params::params
#import bevy_motes::driven::DrivenRecord
#import bevy_motes::spawn::{FIRST_EVENT_ENTRY, Spawn, SpawnEvent}

@group(0) @binding(5) var<storage, read_write> tallies: array<u32>;
@group(0) @binding(6) var<storage, read_write> table_words: array<u32>;
@group(0) @binding(8) var<storage, read_write> parent_events: array<u32>;

struct Request {
    instance: u32,
    count: u32,
    // The count that a ration is a share of, or 0 if it is not rationed.
    rationed: u32,
}

// What a step with rationed births is told about them. `ration.rs` gives the reason.
struct Ration {
    // How many its spawns ask for. The births of the parent's events are rationed too.
    births: f32,
    // About how many are asked for in a round, or in a lifetime if that is shorter. With so much room, none is held back.
    births_per_round: f32,
    // The demand if the births of all emitters that run now were alive together. It falls at once when some stop.
    most_demand: f32,
    // The number of the present window of time, which is a little longer than a round.
    window: u32,
}

var<workgroup> request_count: u32;
// The share of the rationed births that is kept.
var<workgroup> kept: f32;
// How many more births the events ask for than their sub-emitter's count would. It wraps round if they ask for fewer.
var<workgroup> surplus: atomic<u32>;
var<workgroup> requests: array<Request, GROUP_SIZE>;

fn spawn_word(index: u32) -> u32 {
    return 4u * (place.first_table + params.first_spawn) + SPAWN_WORDS * index;
}

fn event_word(index: u32) -> u32 {
    return 4u * (params.first_parent_event + FIRST_EVENT_ENTRY) + SPAWN_EVENT_WORDS * (index - params.spawn_count);
}

// An instance's parameters may multiply them. That is rounded at random, so that the mean is right.
fn births_of_event(index: u32, instance: u32) -> u32 {
    if params.is_driven == 0u {
        return params.per_event;
    }
    let block = 4u * (place.first_table + params.first_block + params.block_stride * instance);
    let count = f32(params.per_event) * bitcast<f32>(table_words[block + DRIVEN_RECORD_EVENT_FACTOR]);
    return u32(count) + u32(hash_random(~params.emission.seed, counters.swarms[place.swarm].serial.x + index, THINNING_STREAM) < fract(count));
}

fn request_at(index: u32) -> Request {
#ifdef SUB_EMITTER
    if index >= params.spawn_count {
        let parent_instance = parent_events[event_word(index) + SPAWN_EVENT_INSTANCE];
        let instance = table_words[4u * (place.first_table + params.parent_instances) + parent_instance];
        let count = births_of_event(index, instance);
        return Request(instance, count, count);
    }
#endif
    let first = spawn_word(index);
    return Request(table_words[first + SPAWN_INSTANCE], table_words[first + SPAWN_COUNT], table_words[first + SPAWN_RATIONED]);
}

fn set_first_birth(index: u32, birth: u32) {
#ifdef SUB_EMITTER
    if index >= params.spawn_count {
        parent_events[event_word(index) + SPAWN_EVENT_FIRST_BIRTH] = birth;
        return;
    }
#endif
    table_words[spawn_word(index) + SPAWN_FIRST_BIRTH] = birth;
}

// The word that counts an instance's particles, to which the requests served so far are added.
fn taken_word(instance: u32) -> u32 {
    return place.first_tally + TALLY_WORDS * instance + TALLY_ALIVE;
}

// The rationed births of a step with this many requests.
fn rationed_births(count: u32) -> f32 {
    if params.ration == NONE {
        return 0.0;
    }
    let of_spawns = bitcast<f32>(table_words[4u * (place.first_table + params.ration) + RATION_BIRTHS]);
    return of_spawns + f32(count - params.spawn_count) * f32(params.per_event);
}

// Adds some births to the demand, and returns the share of them that is kept. Only one thread may call it.
fn ration(births: f32) -> f32 {
    // Whether a step with none is admitted at all depends on readbacks, so it must change nothing.
    if births == 0.0 {
        return 1.0;
    }
    let first = 4u * (place.first_table + params.ration);
    let births_per_round = bitcast<f32>(table_words[first + RATION_BIRTHS_PER_ROUND]);
    let most_demand = bitcast<f32>(table_words[first + RATION_MOST_DEMAND]);
    let passed = table_words[first + RATION_WINDOW] - counters.swarms[place.swarm].window;
    var peaks = vec2(counters.swarms[place.swarm].peak_demand, counters.swarms[place.swarm].earlier_peak);
    if passed != 0u {
        peaks = vec2(0.0, select(0.0, peaks.x, passed == 1u));
    }
    counters.swarms[place.swarm].demand = min(counters.swarms[place.swarm].demand + births, most_demand);
    counters.swarms[place.swarm].window += passed;
    counters.swarms[place.swarm].peak_demand = peaks.x;
    counters.swarms[place.swarm].earlier_peak = peaks.y;
    let peak = min(max(peaks.x, peaks.y), most_demand);
    let free = f32(params.limit - min(counters.swarms[place.swarm].alive, params.limit));
    if peak <= f32(params.limit) || free >= births_per_round {
        return 1.0;
    }
    return max(f32(params.limit) / peak, free / births_per_round);
}

// The `index`th request, cut to its ration. That is rounded at random, so that small ones get their share too.
fn rationed_request(index: u32) -> Request {
    var request = request_at(index);
    if kept < 1.0 && request.rationed != 0u {
        let rounding = hash_random(params.emission.seed, counters.swarms[place.swarm].serial.x + index, THINNING_STREAM);
        request.count = min(request.count, u32(f32(request.rationed) * kept + rounding));
    }
    return request;
}

@compute @workgroup_size(GROUP_SIZE)
fn admit(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    begin_step_job(group);
    if lane == 0u {
        request_count = params.spawn_count;
        atomicStore(&surplus, 0u);
#ifdef SUB_EMITTER
        request_count += parent_events[4u * params.first_parent_event + 1u];
#endif
        kept = ration(rationed_births(request_count));
        // A lone instance is never tallied.
        if params.instances == 1u {
            tallies[taken_word(0u)] = counters.swarms[place.swarm].alive;
        }
    }
    let count = workgroupUniformLoad(&request_count);
    var admitted = 0u;
    for (var first = 0u; first < count; first += GROUP_SIZE) {
        storageBarrier();
        var own = Request(NONE, 0u, 0u);
        var taken = 0u;
        if first + lane < count {
            own = rationed_request(first + lane);
            taken = tallies[taken_word(own.instance)];
            if first + lane >= params.spawn_count && own.rationed != params.per_event {
                atomicAdd(&surplus, own.rationed - params.per_event);
            }
        }
        requests[lane] = own;
        workgroupBarrier();
        var is_last = own.instance != NONE;
        for (var other = 0u; other < min(count - first, GROUP_SIZE); other++) {
            let is_same = requests[other].instance == own.instance;
            taken += select(0u, requests[other].count, is_same && other < lane);
            is_last = is_last && !(is_same && other > lane);
        }
        let room = params.instance_capacity - min(taken, params.instance_capacity);
        let sums = group_scan(lane, select(min(own.count, room), own.count, own.instance == params.crowd_instance));
        storageBarrier();
        if own.instance != NONE {
            set_first_birth(first + lane, admitted + sums.before);
        }
        if is_last {
            tallies[taken_word(own.instance)] = taken + own.count;
        }
        admitted += sums.total;
    }
    if lane == 0u {
        counters.swarms[place.swarm].admitted = admitted;
#ifdef SUB_EMITTER
        parent_events[4u * params.first_parent_event + 2u] = atomicLoad(&surplus);
#endif
        let filled = f32(counters.swarms[place.swarm].alive) + f32(admitted);
        if rationed_births(count) > 0.0 && filled > f32(params.limit) * select(1.0, NEARLY_FULL, kept < 1.0) {
            counters.swarms[place.swarm].peak_demand = max(counters.swarms[place.swarm].peak_demand, counters.swarms[place.swarm].demand);
        }
    }
}
