// Cuts a step's births down to the room that each instance has, in one workgroup for each swarm.
//
// A request is a spawn or, after those, a spawn event of the parent swarm. Each gets a new `first_birth`. Requests
// are served in order, so no result depends on the order of threads. `kernels.rs` appends the word offsets.
#import bevy_motes::workgroup::{GROUP_SIZE, group_scan}
#import bevy_motes::particle::NONE
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::tally::{TALLY_ALIVE, TALLY_WORDS}
#import bevy_motes::job::begin_step_job
#import bevy_motes::params::params
#import bevy_motes::spawn::{FIRST_EVENT_ENTRY, Spawn, SpawnEvent}

@group(0) @binding(5) var<storage, read_write> tallies: array<u32>;
@group(0) @binding(6) var<storage, read_write> table_words: array<u32>;
@group(0) @binding(8) var<storage, read_write> parent_events: array<u32>;

struct Request {
    instance: u32,
    count: u32,
    share: u32,
}

var<workgroup> request_count: u32;
var<workgroup> requests: array<Request, GROUP_SIZE>;

fn spawn_word(index: u32) -> u32 {
    return 4u * (place.first_table + params.first_spawn) + SPAWN_WORDS * index;
}

fn event_word(index: u32) -> u32 {
    return 4u * (params.first_parent_event + FIRST_EVENT_ENTRY) + SPAWN_EVENT_WORDS * (index - params.spawn_count);
}

fn request_at(index: u32) -> Request {
#ifdef SUB_EMITTER
    if index >= params.spawn_count {
        let parent_instance = parent_events[event_word(index) + SPAWN_EVENT_INSTANCE];
        return Request(table_words[4u * (place.first_table + params.parent_instances) + parent_instance], params.per_event, NONE);
    }
#endif
    let first = spawn_word(index);
    return Request(table_words[first + SPAWN_INSTANCE], table_words[first + SPAWN_COUNT], table_words[first + SPAWN_SHARE]);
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

@compute @workgroup_size(GROUP_SIZE)
fn admit(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    begin_step_job(group);
    if lane == 0u {
        request_count = params.spawn_count;
#ifdef SUB_EMITTER
        request_count += parent_events[4u * params.first_parent_event + 1u];
#endif
        // A lone instance is never tallied.
        if params.instances == 1u {
            tallies[taken_word(0u)] = counters.swarms[place.swarm].alive;
        }
    }
    let count = workgroupUniformLoad(&request_count);
    var admitted = 0u;
    for (var first = 0u; first < count; first += GROUP_SIZE) {
        storageBarrier();
        var own = Request(NONE, 0u, NONE);
        var taken = 0u;
        if first + lane < count {
            own = request_at(first + lane);
            taken = tallies[taken_word(own.instance)];
        }
        requests[lane] = own;
        workgroupBarrier();
        var is_last = own.instance != NONE;
        for (var other = 0u; other < min(count - first, GROUP_SIZE); other++) {
            let is_same = requests[other].instance == own.instance;
            taken += select(0u, requests[other].count, is_same && other < lane);
            is_last = is_last && !(is_same && other > lane);
        }
        let most = min(params.instance_capacity, select(NONE, own.share, counters.swarms[place.swarm].was_full != 0u));
        let room = most - min(taken, most);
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
    }
}
