// The loop over a particle's neighbours, for a behaviour's `interact`.
//
//     var other = neighbours();
//     while next_neighbour(&other) { sum += other.offset; }
#define_import_path bevy_motes::neighbours
#import bevy_motes::attributes::{attributes, channels, other_word_of}
#import bevy_motes::grid::{grid, key_at, row_count, run_of, sorted, sorted_count, sorted_position, wrapped}

// Fields may be added. All is as it was before any particle's `interact` ran.
struct Neighbour {
    // From the particle to the neighbour.
    offset: vec3<f32>,
    distance: f32,
    velocity: vec3<f32>,
    id: u32,
    // Its index among the sorted particles, for `attribute_of`.
    index: u32,
}

// Candidates are sifted ahead, in batches of up to 32. Were each thread to stop at its next neighbour, it
// would wait for the slowest of its subgroup every time.
const BATCHES: u32 = 12u;
// All threads sift more candidates each time they have taken this many neighbours, so that they do it together.
const TURN: u32 = 16u;

// A word for each batch. With no array to index, it stays in registers.
struct Queue {
    front: vec4<u32>,
    middle: vec4<u32>,
    back: vec4<u32>,
}

fn with_word(queue: Queue, place: u32, word: u32) -> Queue {
    let at = vec4(place);
    return Queue(
        select(queue.front, vec4(word), at == vec4(0u, 1u, 2u, 3u)),
        select(queue.middle, vec4(word), at == vec4(4u, 5u, 6u, 7u)),
        select(queue.back, vec4(word), at == vec4(8u, 9u, 10u, 11u)),
    );
}

fn without_first(queue: Queue) -> Queue {
    return Queue(vec4(queue.front.yzw, queue.middle.x), vec4(queue.middle.yzw, queue.back.x), queue.back.yzww);
}

// The state of the thread's loop over neighbours.
struct Cursor {
    // The index of the thread's own particle among the sorted ones.
    own: u32,
    position: vec3<f32>,
    // The candidates that are not sifted yet: the next row of cells, and the rest of the current one.
    row: u32,
    run: vec2<u32>,
    // How many neighbours the loop has given so far.
    taken: u32,
    // How many batches have neighbours left, the first candidate of each, and a bit for each of its neighbours.
    held: u32,
    firsts: Queue,
    masks: Queue,
}

var<private> cursor: Cursor;

// Starts the loop. A thread has only one cursor, so loops cannot be nested.
fn neighbours() -> Neighbour {
    cursor = Cursor(cursor.own, sorted_position(cursor.own), 0u, vec2(0u), 0u, 0u, Queue(), Queue());
    return Neighbour();
}

fn bit_if_near(index: u32, last: u32, bit: u32) -> u32 {
    let offset = sorted_position(min(index, last)) - cursor.position;
    return select(0u, bit, dot(offset, offset) <= grid.radius * grid.radius);
}

// A bit for each of `len` candidates from `first` on, which is set if it is a neighbour.
fn sift_batch(first: u32, len: u32) -> u32 {
    let last = first + len - 1u;
    var mask = 0u;
    for (var at = first; at <= last; at += 4u) {
        let bits = bit_if_near(at, last, 1u) | bit_if_near(at + 1u, last, 2u) | bit_if_near(at + 2u, last, 4u) | bit_if_near(at + 3u, last, 8u);
        mask |= bits << (at - first);
    }
    let own = cursor.own - first;
    return mask & (0xffffffffu >> (32u - len)) & ~select(0u, 1u << own, own < 32u);
}

// Tests candidates until the queue of batches is full or none are left.
fn sift() {
    let count = sorted_count();
    let key = key_at(cursor.position);
    loop {
        while cursor.run.x < cursor.run.y && cursor.held < BATCHES {
            let first = wrapped(cursor.run.x, count);
            let len = min(min(cursor.run.y - cursor.run.x, count - first), 32u);
            let mask = sift_batch(first, len);
            cursor.run.x += len;
            cursor.firsts = with_word(cursor.firsts, cursor.held, first);
            cursor.masks = with_word(cursor.masks, cursor.held, mask);
            cursor.held += u32(mask != 0u);
        }
        if cursor.held == BATCHES || cursor.row == row_count() {
            break;
        }
        cursor.run = run_of(key, cursor.row, cursor.own);
        cursor.row++;
    }
}

fn next_neighbour(other: ptr<function, Neighbour>) -> bool {
    if (cursor.held == 0u || cursor.taken % TURN == 0u) && (cursor.row < row_count() || cursor.run.x < cursor.run.y) {
        sift();
    }
    if cursor.held == 0u {
        return false;
    }
    let mask = cursor.masks.front.x;
    let index = cursor.firsts.front.x + firstTrailingBit(mask);
    cursor.taken++;
    cursor.masks.front.x = mask & (mask - 1u);
    if cursor.masks.front.x == 0u {
        cursor.firsts = without_first(cursor.firsts);
        cursor.masks = without_first(cursor.masks);
        cursor.held--;
    }
    let offset = sorted_position(index) - cursor.position;
    let motion = sorted[channels.capacity + index];
    *other = Neighbour(offset, length(offset), bitcast<vec3<f32>>(motion.xyz), motion.w, index);
    return true;
}

// The `n`th number of a neighbour's `Attributes`, counting each lane of a vector. `bitcast` gives an integer.
fn attribute_of(other: Neighbour, n: u32) -> f32 {
    return bitcast<f32>(attributes[other_word_of(channels.custom + n, other.index)]);
}
