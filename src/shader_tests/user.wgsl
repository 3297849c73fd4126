// Kernels such as users write, which between them use every module that is offered to them.
#import bevy_motes::complete_octree::{CompleteOctree, cell_of, locate}
#import bevy_motes::log::log_vec3f
#import bevy_motes::search::{along_ray, closest, count_points, distance_of, id_of, in_box, in_sphere, near, next_point}
#import bevy_motes::search::{box_shape, cone_shape, frustum_shape, ray_shape, sphere_shape, swept_sphere_shape}
#import bevy_motes::search::{closest_in, count_in, ignoring_radii, ignoring_z, layers_of, on_layers, radius_of, search_for}
#import bevy_motes::state_image::particle_in
#import bevy_motes::{swarm, other_swarm}
#import bevy_motes::swarm::{is_alive, position_of, set_velocity, velocity_of}

@group(0) @binding(0) var<uniform> tree: CompleteOctree;
@group(0) @binding(1) var<storage, read_write> sums: array<u32>;
@group(0) @binding(2) var state: texture_2d<f32>;

@compute @workgroup_size(64)
fn search(@builtin(global_invocation_id) id: vec3<u32>) {
    if !is_alive(id.x) {
        return;
    }
    let position = position_of(id.x);
    var pull = vec3(0.0);
    var around = in_sphere(position, 2.0);
    while next_point(&around) {
        pull += (around.position - position) * distance_of(around);
    }
    var nearest = near(position, 100.0);
    var ray = along_ray(position, pull, 0.1, 100.0);
    var cube = in_box(position - 1.0, position + 1.0);
    sums[id.x] = id_of(closest(&nearest, 8u).slots[0]) + closest(&ray, 1u).count + count_points(&cube);
    set_velocity(id.x, velocity_of(id.x) + pull);
}

@compute @workgroup_size(64)
fn search_shapes(@builtin(global_invocation_id) id: vec3<u32>) {
    let here = position_of(id.x);
    let ahead = velocity_of(id.x);
    var shape = sphere_shape(here, 2.0);
    switch sums[id.x] {
        case 0u: { shape = ignoring_radii(box_shape(here, here + 1.0)); }
        case 1u: { shape = ignoring_z(cone_shape(here, ahead, 0.5, 9.0)); }
        case 2u: { shape = frustum_shape(here, ahead, vec3(0.0, 1.0, 0.0), vec2(0.5), vec2(0.1, 9.0)); }
        case 3u: { shape = ray_shape(here, ahead, 0.1, 9.0); }
        case 4u: { shape = on_layers(swept_sphere_shape(here, here + ahead, 0.1), 2u); }
        default: {}
    }
    var counted = search_for(shape);
    var ranked = search_for(shape);
    let slot = closest_in(&ranked, shape, 4u).slots[0];
    sums[id.x] = count_in(&counted, shape) + layers_of(slot) + u32(radius_of(slot));
}

@compute @workgroup_size(64)
fn two_swarms(@builtin(global_invocation_id) id: vec3<u32>) {
    if other_swarm::is_alive(id.x) && all(other_swarm::id_of(id.x) == vec2(swarm::tag_of(id.x))) {
        swarm::set_position(id.x, other_swarm::position_of(id.x));
        swarm::set_attribute(id.x, 1u, other_swarm::attribute_of(id.x, 2u));
        swarm::set_age(id.x, other_swarm::age_of(id.x));
        other_swarm::kill(id.x);
    }
}

// The wrapper must take these out of their struct.
struct Thread {
    @builtin(local_invocation_index) lane: u32,
    @builtin(num_workgroups) groups: vec3<u32>,
#ifdef SUBGROUPS
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) width: u32,
#endif
}

var<workgroup> total: atomic<u32>;

@compute @workgroup_size(64)
fn cooperate(@builtin(workgroup_id) group: vec3<u32>, thread: Thread) {
    let position = particle_in(state, 64u * group.x + thread.lane).position;
    var node = locate(tree, position, 2u);
    log_vec3f(1u, cell_of(tree, node).anchor);
#ifdef SUBGROUPS
    node = subgroupMax(node) + thread.subgroup * thread.width;
#endif
    atomicMax(&total, node);
    workgroupBarrier();
    sums[64u * group.x + thread.lane] = atomicLoad(&total) + thread.groups.x;
}
