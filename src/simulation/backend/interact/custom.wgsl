// Runs a behaviour's `interact` for each particle, in the order of the grid.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::particle::{DOOMED, Particle, pack, velocity_of}
#import bevy_motes::grid::{count_if_crowded, is_crowded, sorted, sorted_count}
#import bevy_motes::neighbours::cursor
#import bevy_motes::host::{from_behaviour_particle, to_behaviour_particle}
#import bevy_motes::hooks::hook_interact
#import bevy_motes::body::Body
#import bevy_motes::local::{enter_frame, leave_frame}
#import bevy_motes::params::{motion_params, params}

@group(0) @binding(4) var<storage, read_write> particles: array<Particle>;

@compute @workgroup_size(GROUP_SIZE)
fn interact(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    if index >= sorted_count() {
        return;
    }
    cursor.own = index;
    is_crowded = false;
    let slot = sorted[index].w;
    let particle = particles[slot];
    var body = Body(particle.position_age.xyz, particle.position_age.w, velocity_of(particle), particle.velocity_serial.w, slot);
    body = enter_frame(body);
    body = leave_frame(from_behaviour_particle(body, hook_interact(to_behaviour_particle(body, params.dt, motion_params.time), slot)));
    particles[slot] = pack(body.position, select(DOOMED, body.age, body.age >= 0.0), body.velocity, body.serial);
    count_if_crowded();
}
