// Lets colliders stand in for the neighbours that a drop lacks beside them. They add to its density, and push it back by its
// pressure. `fluid.rs` appends the constants.
#import bevy_motes::workgroup::{GROUP_SIZE, index_of_thread}
#import bevy_motes::particle::{NONE, Particle, velocity_of}
#import bevy_motes::maths::{in_cone, rotate, unrotate}
#import bevy_motes::grid::{flattened, grid, is_planar, save_scalar, sorted, sorted_count, sorted_velocity}
#import bevy_motes::neighbour_force::store_neighbour_force
#import bevy_motes::pressure::{pressure_of, relaxed_density}
#import bevy_motes::params::{motion_params, params}
#import bevy_motes::body::Body
#import bevy_motes::frame::{FRAME_JUMPED, frame_motion}
#import bevy_motes::local::{anchor, current_frame, effect_scale, enter_frame, frame_way, own_layers}
#import bevy_motes::scene::{MOST_WORK, SWEEP_WORK, scene_index, work_left}
#import bevy_motes::bvh::next_item
#import bevy_motes::sweep::{MISS, swept_sphere}
#import bevy_motes::shape::sweep_shape
#import bevy_motes::collider::{ROLE_SOLID, collider_layers, collider_motion, collider_owner_offset, collider_role, collider_tag, displacement, grown, pose_at, shape_of}
#import bevy_motes::contact_force::{TOUCH_LASTING, TOUCH_NONE, feels_forces, push_collider}

@group(0) @binding(4) var<storage, read> particles: array<Particle>;

// The surface that reaches deepest into a sphere. The depth is in spacings, and is 0 if there is none.
struct Overlap {
    normal: vec3<f32>,
    depth: f32,
    // The collider's first entry, or NONE.
    item: u32,
}

// Of two colliders that are as deep, the slot decides. The order of the tree depends on the past, and must not count.
fn is_deeper(depth: f32, item: u32, other: Overlap) -> bool {
    if depth != other.depth || other.item == NONE {
        return depth > other.depth;
    }
    return collider_tag(item) < collider_tag(other.item);
}

// `time` is a share of the colliders' step.
fn deepest_overlap(centre: vec3<f32>, radius: f32, time: f32) -> Overlap {
    var deepest = Overlap(vec3(0.0), 0.0, NONE);
    var cursor = scene_index.first_collider_node;
    loop {
        let item = next_item(&cursor, scene_index.end_collider_node, centre - radius, centre + radius);
        if item == NONE {
            break;
        }
        if (collider_layers(item) & own_layers) != 0u && collider_role(item) == ROLE_SOLID {
            let pose = pose_at(collider_motion(item), time);
            work_left -= SWEEP_WORK;
            let local_centre = grown(item, unrotate(pose.rotation, centre - pose.position), time);
            let hit = sweep_shape(shape_of(item), swept_sphere(local_centre, vec3(0.0), radius, centre, pose.rotation));
            let normal = flattened(rotate(pose.rotation, hit.normal));
            let depth = min(-hit.gap / grid.fluid.spacing, WALL_REACH);
            // What lies before or behind a planar liquid is no wall to it.
            if hit.at != MISS && is_deeper(depth, item, deepest) && length(normal) > 0.5 {
                deepest = Overlap(normalize(normal), depth, item - collider_owner_offset(item));
            }
        }
    }
    return deepest;
}

// One wall of a drop.
struct Wall {
    overlap: Overlap,
    // The share of the kernel that it fills, and how that falls for each spacing that the drop moves.
    share: f32,
    slope: vec3<f32>,
}

// The walls of a drop, of which those that it lacks are zeros.
var<private> walls: array<Wall, MOST_WALLS>;

// `depth` is that of a flat wall that would fill as much. `hidden` is the part of its normal that an earlier wall has too.
fn wall_of(overlap: Overlap, depth: f32, hidden: vec3<f32>) -> Wall {
    let rise = grid.fluid.wall_share * depth;
    return Wall(overlap, (1.0 - length(hidden)) * rise * depth, 2.0 * rise * (overlap.normal - hidden));
}

// Fills `walls`. The first is the nearest surface, and probes to the sides find how that curves away. The sphere is then
// moved out until it only touches the walls so far, so what it still overlaps is another wall, and never a flush seam.
//
// One loop makes all searches, since compilers inline each call of `deepest_overlap`.
fn find_walls(position: vec3<f32>, radius: f32, time: f32) {
    let probes = select(3u, 2u, is_planar());
    var nearest = Overlap();
    var second_normal = vec3(0.0);
    var mean_depth = 0.0;
    var last_wall = 0u;
    // From the drop to the sphere, in spacings.
    var offset = vec3(0.0);
    for (var search = 0u; search < probes + MOST_WALLS; search++) {
        var found = deepest_overlap(position + offset * grid.fluid.spacing, radius, time);
        if search == 0u {
            if found.item == NONE {
                break;
            }
            nearest = found;
        } else if search <= probes {
            mean_depth += min(found.depth, nearest.depth) / f32(probes);
        } else {
            if found.depth < LEAST_OVERLAP {
                break;
            }
            let normal = found.normal;
            let cosine = dot(normal, nearest.normal);
            let likest = select(nearest.normal, second_normal, dot(normal, second_normal) > cosine);
            let likeness = max(dot(normal, likest), 0.0);
            let onward = (normal - cosine * nearest.normal) * found.depth / max(1.0 - cosine * cosine, 1e-2);
            found.depth = clamp(min(found.depth + dot(normal, offset), found.depth / max(1.0 - likeness, 1e-6)), 0.0, nearest.depth);
            last_wall = min(last_wall + 1u, MOST_WALLS - 1u);
            walls[last_wall] = wall_of(found, found.depth, likeness * likest);
            // In a slot or a sharp wedge, no place near the drop is clear of both.
            if cosine < -0.5 {
                break;
            }
            offset += onward;
            second_normal = normal;
        }
        if search < probes {
            let in_plane = vec3(-nearest.normal.y, nearest.normal.x, 0.0) * (1.0 - 2.0 * f32(search));
            offset = PROBE_OFFSET * select(in_cone(nearest.normal, 2.0, vec2(0.5, f32(search) / 3.0)), in_plane, is_planar());
        } else if search == probes {
            walls[0] = wall_of(nearest, mean_depth, vec3(0.0));
            offset = nearest.normal * nearest.depth;
        }
    }
}

// Completes what `find_density` has begun, and stores the acceleration that the walls give each drop.
@compute @workgroup_size(GROUP_SIZE)
fn press_on_walls(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = index_of_thread(group, lane);
    if index >= sorted_count() {
        return;
    }
    let slot = sorted[index].w;
    let particle = particles[slot];
    let body = enter_frame(Body(particle.position_age.xyz, 0.0, velocity_of(particle), 0u, slot));
    var span = params.span;
    if current_frame != NONE && frame_motion(current_frame) == FRAME_JUMPED {
        span = vec2(1.0);
    }
    let time = 0.5 * (span.x + span.y);
    let position = body.position + body.velocity * grid.prediction_time + anchor - frame_way * (1.0 - time);
    // A drop that collides as a larger ball has its walls that much nearer.
    let radius = WALL_REACH * grid.fluid.spacing + max(motion_params.radius * effect_scale - 0.5 * grid.fluid.spacing, 0.0);
    work_left = MOST_WORK;
    find_walls(position, radius, time);

    // Walls that meet fill part of the kernel twice, which a product leaves out. The whole kernel includes the drop's own 1.
    let whole = grid.fluid.rest_density + 1.0;
    var open = whole;
    for (var wall = 0u; wall < MOST_WALLS; wall++) {
        open *= 1.0 - walls[wall].share;
    }
    let density = relaxed_density(sorted_velocity(index).w + whole - open, slot);
    save_scalar(index, density);

    let push = pressure_of(density) * grid.radius * grid.radius * open / (grid.fluid.rest_density * grid.fluid.spacing * grid.dt);
    var change = vec3(0.0);
    for (var at = 0u; at < MOST_WALLS && push > 0.0; at++) {
        let wall = walls[at];
        if wall.share <= 0.0 {
            continue;
        }
        let normal = wall.overlap.normal;
        let way = displacement(collider_motion(wall.overlap.item), position, span) - frame_way * (span.y - span.x);
        let relative = flattened(body.velocity - way * motion_params.pace / grid.dt);
        let slip = relative - normal * dot(relative, normal);
        let pressing = wall.slope * push / (1.0 - wall.share);
        let gained = pressing - slip * min(motion_params.friction * length(pressing) / max(length(slip), 1e-30), MOST_WALL_GRIP);
        change += gained;
        if feels_forces(wall.overlap.item) {
            let rests = wall.overlap.depth > LEAST_RESTING_DEPTH && wall.overlap.depth < TOUCHING_DEPTH;
            push_collider(wall.overlap.item, slot, position, time, -gained, select(TOUCH_NONE, TOUCH_LASTING, rests));
        }
    }
    store_neighbour_force(slot, vec4(change / grid.dt, 0.0), grid.accumulates != 0u);
}
