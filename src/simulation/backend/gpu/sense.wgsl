// Adds a swarm's particles to the totals of the sensors that they are in.
#import bevy_motes::workgroup::{GROUP_SIZE}
#import bevy_motes::particle::{NONE, StoredParticle, from_stored, velocity_of}
#import bevy_motes::maths::unrotate
#import bevy_motes::attributes::layers_of
#import bevy_motes::counters::counters
#import bevy_motes::place::place
#import bevy_motes::job::begin_job
#ifdef IN_SLAB
#import bevy_motes::job::{job_entry, job_records}
#endif
#import bevy_motes::scene::work_left
#import bevy_motes::bvh::next_item
#import bevy_motes::shape::nearest_on
#import bevy_motes::collider::{COLLIDER_RECORD_ENTRIES, collider_layers, collider_start_position, collider_start_rotation, shape_of}
#import bevy_motes::feedback::{SENSOR_TOTALS_COUNT, SENSOR_TOTALS_OFFSETS, SENSOR_TOTALS_VELOCITIES, SENSOR_TOTALS_WORDS, add_vector, add_word}

struct SenseParams {
    // The entries of the part of the sensors' tree that this dispatch walks.
    first_node: u32,
    end_node: u32,
    // A mask of the effect's layers.
    layers: u32,
}

#ifdef IN_SLAB
var<private> sensing: SenseParams;
#else
@group(0) @binding(0) var<uniform> sensing: SenseParams;
#endif
@group(0) @binding(4) var<storage, read> particles: array<StoredParticle>;

@compute @workgroup_size(GROUP_SIZE)
fn sense(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let slot = begin_job(group) * GROUP_SIZE + lane;
#ifdef IN_SLAB
    sensing = sense_params_at(job_records);
#endif
    if slot >= counters.swarms[place.swarm].len || particles[place.first_particle + slot].position_age[3] < 0.0 {
        return;
    }
    let position = from_stored(particles[place.first_particle + slot]).position_age.xyz;
    let layers = layers_of(slot, sensing.layers);
    // The CPU bounds the work, by giving each dispatch a part of the tree.
    work_left = 0x7fffffff;
    var cursor = sensing.first_node;
    for (var item = next_item(&cursor, sensing.end_node, position, position); item != NONE; item = next_item(&cursor, sensing.end_node, position, position)) {
        let offset = position - collider_start_position(item);
        if (collider_layers(item) & layers) != 0u && nearest_on(shape_of(item), unrotate(collider_start_rotation(item), offset)).w <= 0.0 {
            let totals = SENSOR_TOTALS_WORDS * (item / COLLIDER_RECORD_ENTRIES);
            add_word(totals + SENSOR_TOTALS_COUNT, 1u);
            add_vector(totals + SENSOR_TOTALS_OFFSETS, offset);
            add_vector(totals + SENSOR_TOTALS_VELOCITIES, velocity_of(from_stored(particles[place.first_particle + slot])));
        }
    }
}
