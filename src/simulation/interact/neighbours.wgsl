// The loop over a particle's neighbours, for a behaviour's `interact`.
//
//     var other = neighbours();
//     while next_neighbour(&other) { sum += other.offset; }
#define_import_path bevy_motes::neighbours
#import bevy_motes::attributes::{attributes, planes, spare_word_of}
#import bevy_motes::grid::{grid, key_at, living, place_of, rows, run_of, sorted, wrapped}

// Fields may be added. All is as it was before any particle's `interact` ran.
struct Neighbour {
    // From the particle to the neighbour.
    offset: vec3<f32>,
    distance: f32,
    velocity: vec3<f32>,
    id: u32,
    // For `attribute_of`.
    index: u32,
}

// Candidates are sifted many at a time. Were each thread to stop at its next neighbour, it would wait
// for the slowest of its subgroup every time.
const SIFTED: u32 = 64u;

struct Cursor {
    own: u32,
    position: vec3<f32>,
    row: u32,
    run: vec2<u32>,
    taken: u32,
    held: u32,
}

var<private> cursor: Cursor;
var<private> sifted: array<u32, SIFTED>;

// It starts the loop anew, so loops cannot be nested.
fn neighbours() -> Neighbour {
    cursor = Cursor(cursor.own, place_of(cursor.own), 0u, vec2(0u), 0u, 0u);
    return Neighbour();
}

fn sift() {
    let count = living();
    var held = 0u;
    var run = cursor.run;
    loop {
        for (; run.x < run.y && held < SIFTED; run.x++) {
            let other = wrapped(run.x, count);
            let offset = place_of(other) - cursor.position;
            if dot(offset, offset) <= grid.radius * grid.radius && other != cursor.own {
                sifted[held] = other;
                held++;
            }
        }
        if held == SIFTED || cursor.row == rows() {
            break;
        }
        run = run_of(key_at(cursor.position), cursor.row, cursor.own);
        cursor.row++;
    }
    cursor.run = run;
    cursor.taken = 0u;
    cursor.held = held;
}

fn next_neighbour(other: ptr<function, Neighbour>) -> bool {
    if cursor.taken == cursor.held && (cursor.row < rows() || cursor.run.x < cursor.run.y) {
        sift();
    }
    if cursor.taken == cursor.held {
        return false;
    }
    let index = sifted[cursor.taken];
    cursor.taken++;
    let offset = place_of(index) - cursor.position;
    let motion = sorted[planes.capacity + index];
    *other = Neighbour(offset, length(offset), bitcast<vec3<f32>>(motion.xyz), motion.w, index);
    return true;
}

// The `n`th number of a neighbour's `Attributes`, counting each lane of a vector. `bitcast` gives an integer.
fn attribute_of(other: Neighbour, n: u32) -> f32 {
    return bitcast<f32>(attributes[spare_word_of(planes.custom + n, other.index)]);
}
