// Finds the first collider on a particle's way. `kernels.rs` appends `TIMING_SLACK`.
#define_import_path bevy_motes::contact_search
#import bevy_motes::particle::NONE
#import bevy_motes::maths::{NO_ROTATION, rotate, unit_or, unrotate}
#import bevy_motes::scene::{SWEEP_WORK, scene_index, work_left}
#import bevy_motes::sweep::{MISS, SweepHit, missed, swept_sphere}
#import bevy_motes::depth::Surface
#import bevy_motes::local::{effect_scale, own_layers}
#import bevy_motes::collider::{collider_layers, collider_motion, collider_owner_offset, collider_role, collider_tag, grown, pose_at, shape_of}
#import bevy_motes::params::{motion_params, params}
#import bevy_motes::shape::{half_space_shape, sweep_convex, sweep_shape}
#ifdef TRIANGLES
#import bevy_motes::shape::is_surface
#endif
#import bevy_motes::bvh::next_item

// It is neither a collider's first entry nor NONE, which stands for the camera's depth.
const NO_ITEM: u32 = 0xfffffffeu;

struct Contact {
    hit: SweepHit,
    // The first entry of the collider and that of its part, or NONE for the camera's depth.
    item: u32,
    part: u32,
}

// Where a particle would go over a span of the colliders' step, and a mask of the roles of collider that count.
struct ContactSearch {
    goal: vec3<f32>,
    span: vec2<f32>,
    roles: u32,
    // The part of the way that pushes it out of the colliders that it has touched, and the last part that it has touched. That one is
    // swept as if the push were over already. All others can stop it, so nothing is pushed through a collider.
    push: vec3<f32>,
    last_item: u32,
    // It only goes along with the last part or out of it, so neither that nor any that moves the same way can stop it.
    is_carried: bool,
}

// Of two contacts at the same time, the deeper comes first. The order of the tree, which depends on the past, must not count.
fn comes_before(hit: SweepHit, part: u32, first: Contact) -> bool {
    if hit.at != first.hit.at || hit.at == MISS || first.part == NONE {
        return hit.at < first.hit.at;
    }
    if hit.gap != first.hit.gap {
        return hit.gap < first.hit.gap;
    }
    return collider_tag(part) < collider_tag(first.part) || (collider_tag(part) == collider_tag(first.part) && part < first.part);
}

// Sweeps a particle from `start` against the depth's `surface` and each collider near its path, in that
// collider's own frame. Returns the earliest contact.
fn first_contact(start: vec3<f32>, search: ContactSearch, surface: Surface) -> Contact {
    let goal = search.goal;
    let span = search.span;
    let radius = motion_params.radius * effect_scale;
    var first = Contact(missed(), NONE, NONE);
    var is_first_pushed = search.last_item == NONE;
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
            let shape = shape_of(item);
            let has_touched = search.last_item != NO_ITEM;
#ifdef TRIANGLES
            // A surface checks the push for itself. A particle never leaves it freely, since it may be heading for another of its triangles.
            let is_solid = !is_surface(shape);
#else
            let is_solid = true;
#endif
            let is_pushed = search.last_item == item || (has_touched && !is_solid);
            let near = select(start, start + search.push, is_pushed);
            let local_start = grown(item, unrotate(before.rotation, near - before.position), span.x);
            let delta = grown(item, unrotate(after.rotation, goal - after.position), span.y) - local_start;
            var sphere = swept_sphere(local_start, delta, radius, near, before.rotation);
            sphere.push = grown(item, unrotate(before.rotation, near - start), span.x);
            work_left -= SWEEP_WORK;
            let own_way = unrotate(after.rotation, near - after.position) - local_start;
            let hit = sweep_shape(shape, sphere);
            let is_shallow = -hit.gap * (span.y - span.x) * params.whole_dt < TIMING_SLACK * abs(dot(own_way, hit.normal));
            let is_leaving = (hit.gap < -hit.skin) & (dot(delta, hit.normal) > 0.0) & is_shallow;
            // In a corner, it has been pushed out of this one too.
            let is_cleared = has_touched & (hit.gap < 0.0) & (hit.gap + dot(delta, hit.normal) > 0.0);
            let rides_along = search.is_carried & ((length(delta) < hit.skin) | (is_solid & is_pushed));
            if !(is_solid & (hit.at == 0.0) & (is_leaving | is_cleared)) && !rides_along && comes_before(hit, item, first) {
                first = Contact(hit, item, item);
                is_first_pushed = is_pushed;
            }
        }
    }
    if first.part != NONE {
        first.item -= collider_owner_offset(first.part);
        first.hit.normal = rotate(pose_at(collider_motion(first.part), mix(span.x, span.y, first.hit.at)).rotation, first.hit.normal);
    }
    if params.emission.is_planar != 0u {
        first.hit.normal = unit_or(vec3(first.hit.normal.xy, 0.0), vec3(0.0, 1.0, 0.0));
    }
    if is_first_pushed {
        first.hit.gap -= dot(search.push, first.hit.normal) * (1.0 - first.hit.at);
    }
    return first;
}
