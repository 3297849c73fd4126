// Copies extra words of each listed point to the end of the results. It runs while records still hold slots.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::query_results::{HEADER_WORDS, RECORD_ID, RECORD_WORDS, answers, batch}

// The number of words of each point.
@group(0) @binding(3) var<uniform> width: u32;
// For each of those words, the index in `source` of the first slot's.
@group(0) @binding(4) var<storage, read> columns: array<u32>;
@group(0) @binding(5) var<storage, read> source: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn gather_payload(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    let first_record = HEADER_WORDS * batch.probes;
    if index >= batch.records {
        return;
    }
    // It is 0 for an unused record.
    let slot_plus_one = answers[first_record + RECORD_WORDS * index + RECORD_ID];
    let first = first_record + RECORD_WORDS * batch.records + width * index;
    for (var word = 0u; word < width && slot_plus_one != 0u; word++) {
        answers[first + word] = source[columns[word] + slot_plus_one - 1u];
    }
}
