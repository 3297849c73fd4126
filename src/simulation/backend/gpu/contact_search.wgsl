// Finds the first collider on a particle's way. `kernels.rs` appends `TIMING_SLACK`.
#define_import_path bevy_motes::contact_search
#import bevy_motes::particle::NONE
#import bevy_motes::maths::{NO_ROTATION, rotate, unit_or, unrotate}
#import bevy_motes::scene::{SWEEP_WORK, scene_index, work_left}
#import bevy_motes::sweep::{SweepHit, missed, swept_sphere}
#import bevy_motes::depth::Surface
#import bevy_motes::local::{effect_scale, own_layers}
#import bevy_motes::collider::{collider_layers, collider_motion, collider_role, pose_at, shape_of}
#import bevy_motes::params::{motion_params, params}
#import bevy_motes::shape::{half_space_shape, sweep_convex, sweep_shape}
#import bevy_motes::bvh::next_item

// It is neither a collider's first entry nor NONE, which stands for the camera's depth.
const NO_ITEM: u32 = 0xfffffffeu;

struct Contact {
    hit: SweepHit,
    // The collider's first entry, or NONE for the camera's depth.
    item: u32,
}

// Where a particle would go over a span of the colliders' step, and a mask of the roles of collider that count.
struct ContactSearch {
    goal: vec3<f32>,
    span: vec2<f32>,
    roles: u32,
    // The part of the way that pushes it out of the colliders that it has touched, and the last of those. That one is
    // swept as if the push were over already. All others can stop it, so nothing is pushed through a collider.
    push: vec3<f32>,
    last_item: u32,
}

// Sweeps a particle from `start` against the depth's `surface` and each collider near its path, in that
// collider's own frame. Returns the earliest contact.
fn first_contact(start: vec3<f32>, search: ContactSearch, surface: Surface) -> Contact {
    let goal = search.goal;
    let span = search.span;
    let radius = motion_params.radius * effect_scale;
    var first = Contact(missed(), NONE);
#ifdef DEPTH
    if any(surface.normal != vec3(0.0)) {
        let near = select(start, start + search.push, search.last_item == NONE);
        first.hit = sweep_convex(half_space_shape(surface.normal), swept_sphere(near - surface.point, goal - near, radius, near, NO_ROTATION));
    }
#endif
    // It is more than any skin.
    let reach = radius + 1e-5 * (abs(start) + abs(goal) + 1.0);
    var cursor = scene_index.first_collider_node;
    loop {
        let item = next_item(&cursor, scene_index.end_collider_node, min(start, goal) - reach, max(start, goal) + reach);
        if item == NONE {
            break;
        }
        if (collider_layers(item) & own_layers) != 0u && (collider_role(item) & search.roles) != 0u {
            let motion = collider_motion(item);
            let before = pose_at(motion, span.x);
            let after = pose_at(motion, span.y);
            let near = select(start, start + search.push, search.last_item == item);
            let local_start = unrotate(before.rotation, near - before.position);
            let delta = unrotate(after.rotation, goal - after.position) - local_start;
            work_left -= SWEEP_WORK;
            var hit = sweep_shape(shape_of(item), swept_sphere(local_start, delta, radius, near, before.rotation));
            let own_way = unrotate(after.rotation, near - after.position) - local_start;
            let is_shallow = -hit.gap * (span.y - span.x) * params.whole_dt < TIMING_SLACK * abs(dot(own_way, hit.normal));
            let is_leaving = (hit.at == 0.0) & (hit.gap < -hit.skin) & (dot(delta, hit.normal) > 0.0) & is_shallow;
            if hit.at < first.hit.at && !is_leaving {
                hit.normal = rotate(pose_at(motion, mix(span.x, span.y, hit.at)).rotation, hit.normal);
                first = Contact(hit, item);
            }
        }
    }
    if params.emission.is_planar != 0u {
        first.hit.normal = unit_or(vec3(first.hit.normal.xy, 0.0), vec3(0.0, 1.0, 0.0));
    }
    if first.item == search.last_item {
        first.hit.gap -= dot(search.push, first.hit.normal) * (1.0 - first.hit.at);
    }
    return first;
}
