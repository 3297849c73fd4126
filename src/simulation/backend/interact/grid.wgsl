// A swarm's living particles, sorted by the cells of an endless grid: a spatial hash.
//
// A cell's key is linear in its coordinates, and wraps around the table. So the three cells of a row
// are one run of the sorted particles, and far cells that share a key only cost time.
// `mod.rs` appends `MOST_IN_ROW`.
#define_import_path bevy_motes::grid
#import bevy_motes::maths::{hash, in_cone}
#import bevy_motes::attributes::channels
#import bevy_motes::counters::counters

// `fluid.rs` describes the fields.
struct FluidParams {
    rest_density: f32,
    spacing: f32,
    blend: f32,
    wall_share: f32,
    has_walls: u32,
}

struct Grid {
    // What a step along Y and along Z adds to a key. The second is 0 in the plane.
    strides: vec2<u32>,
    // One less than the number of keys.
    mask: u32,
    // No more slots than this are in use.
    bound: u32,
    // The radius of the search, which is about the width of a cell.
    radius: f32,
    // The length of the substep, in seconds.
    dt: f32,
    // Particles are sorted by where their velocity takes them in this many seconds.
    prediction_time: f32,
    // If not 0, another interaction has already written neighbour forces in this substep, and this one adds to
    // them.
    accumulates: u32,
    // Those of a liquid. As a uniform of their own they would be the sixth of `press_on_walls`, with which the lavapipe of Mesa 22
    // writes past its memory.
    fluid: FluidParams,
}

@group(3) @binding(0) var<uniform> grid: Grid;
// For each key, the first sorted particle with that key or a later one. The last word is the number of
// particles.
@group(3) @binding(1) var<storage, read_write> starts: array<u32>;
// The position and the slot of each sorted particle. From the capacity on, its velocity and one more word: its
// serial number, until `save_scalar` replaces that.
@group(3) @binding(2) var<storage, read_write> sorted: array<vec4<u32>>;

fn is_planar() -> bool {
    return grid.strides.y == 0u;
}

// How many rows of three cells surround a particle.
fn row_count() -> u32 {
    return select(9u, 3u, is_planar());
}

fn sorted_count() -> u32 {
    return starts[grid.mask + 1u];
}

fn key_at(position: vec3<f32>) -> u32 {
    let cell = bitcast<vec3<u32>>(vec3<i32>(floor(clamp(position / (1.001 * grid.radius), vec3(-1e9), vec3(1e9)))));
    return (cell.x + dot(cell.yz, grid.strides)) & grid.mask;
}

fn sorted_position(index: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(sorted[index].xyz);
}

// The velocity of a sorted particle, and in `w` what `save_scalar` stored.
fn sorted_velocity(index: u32) -> vec4<f32> {
    return bitcast<vec4<f32>>(sorted[channels.capacity + index]);
}

// Stores what an interaction's first pass found for its second: a density, or a number of contacts.
fn save_scalar(index: u32, value: f32) {
    sorted[channels.capacity + index].w = bitcast<u32>(value);
}

// The first key of one of the rows around a cell.
fn row_key(key: u32, row: u32) -> u32 {
    return (key - 1u + dot(vec2(row % 3u, row / 3u) - 1u, grid.strides)) & grid.mask;
}

// The start and the end of the sorted particles that have one of `keys` keys from `first` on. If the keys wrap
// around the table, the indices go on past the last particle: see `wrapped`.
fn run_of_keys(first: u32, keys: u32) -> vec2<u32> {
    return vec2(starts[first], starts[(first + keys) & grid.mask] + select(0u, sorted_count(), first + keys > grid.mask));
}

// `index` modulo `count`, for an index below twice the count.
fn wrapped(index: u32, count: u32) -> u32 {
    return min(index, index - count);
}

// Whether the thread has met the bound on work.
var<private> is_crowded: bool;

// The candidates of the sorted particle `own` in one row.
fn run_of(key: u32, row: u32, own: u32) -> vec2<u32> {
    let run = run_of_keys(row_key(key, row), 3u);
    if run.y - run.x <= MOST_IN_ROW {
        return run;
    }
    is_crowded = true;
    // In its own row a particle takes the candidates next to it, which mostly take it too. In others it starts
    // at random.
    let excess = run.y - run.x - MOST_IN_ROW;
    let skip = select(hash(own) % excess, min(max(own - run.x, MOST_IN_ROW / 2u) - MOST_IN_ROW / 2u, excess), own - run.x < run.y - run.x);
    return run.x + skip + vec2(0u, MOST_IN_ROW);
}

fn count_if_crowded() {
    if is_crowded && atomicAdd(&counters.swarms[0].crowded[0], 1u) == 0xffffffffu {
        atomicAdd(&counters.swarms[0].crowded[1], 1u);
    }
}

// Drops a vector's Z if the swarm is planar.
fn flattened(vector: vec3<f32>) -> vec3<f32> {
    return vec3(vector.xy, select(vector.z, 0.0, is_planar()));
}

// A unit vector along `offset`. Two particles in one place get opposite ones, at random.
fn direction_to(offset: vec3<f32>, distance: f32, own: u32, other: u32) -> vec3<f32> {
    if distance > 1e-6 * grid.radius {
        return offset / distance;
    }
    let bits = hash(min(own, other) + hash(max(own, other)));
    let direction = in_cone(vec3(0.0, 1.0, 0.0), 2.0, (vec2<f32>(vec2(bits >> 16u, bits & 0xffffu)) + 0.5) / 65536.0);
    return normalize(flattened(direction)) * select(-1.0, 1.0, own < other);
}
