// An enemy of the `survivors` example. It follows the flow field to the player, queues behind others, and takes damage.
#import bevy_motes::behaviour::{Particle, random}
#import bevy_motes::neighbours::{neighbours, next_neighbour}

// `spacing` is the distance that enemies keep. The map has `tiles` by `tiles` tiles, each `tile` wide.
struct Params { player: vec2<f32>, spacing: f32, tile: f32, tiles: u32 }
// `flash` is 1 just after a blow, and fades.
struct Attributes { health: i32, full_health: i32, flash: f32, heading: vec2<f32> }
// What it reads of a bullet.
struct Other { damage: i32 }

// For each tile, the direction of the shortest way to the player.
@group(0) @binding(0) var<storage, read> flow: array<vec2<f32>>;

const IMP: i32 = 3;
const GHOUL: i32 = 6;
const BRUTE: i32 = 30;

fn spawn(particle: Particle, own: ptr<function, Attributes>) {
    let roll = random(particle, 0u);
    (*own).full_health = select(select(IMP, GHOUL, roll > 0.75), BRUTE, roll > 0.985);
    (*own).health = (*own).full_health;
}

fn think(particle: Particle, own: ptr<function, Attributes>, params: Params) {
    let offset = params.player - particle.position.xy;
    let tile = floor(particle.position.xy / params.tile + 0.5 * f32(params.tiles));
    let is_on_map = all(tile >= vec2(0.0)) && all(tile < vec2(f32(params.tiles)));
    (*own).heading = offset / max(length(offset), 0.001);
    if is_on_map && length(offset) > 1.5 * params.tile {
        (*own).heading = flow[u32(tile.y) * params.tiles + u32(tile.x)];
    }
}

// It stops for those in front of it, so the crowd's back never crushes its front.
fn interact(particle: ptr<function, Particle>, own: Attributes, params: Params) {
    var push = vec2(0.0);
    var blocked = 0.0;
    var other = neighbours();
    while next_neighbour(&other) {
        let towards = other.offset.xy / max(other.distance, 0.001);
        let overlap = 1.0 - other.distance / params.spacing;
        push -= towards * overlap;
        blocked += overlap * max(dot(towards, own.heading), 0.0);
    }
    let pace = (3.5 + 2.5 * random(*particle, 1u)) * (max(1.0 - 3.0 * blocked, 0.0) - 2.0 * own.flash);
    let wanted = own.heading * pace + 7.0 * push;
    (*particle).velocity = vec3(mix((*particle).velocity.xy, wanted, 0.25), 0.0);
}

fn update(particle: ptr<function, Particle>, own: ptr<function, Attributes>) {
    (*particle).alive = (*own).health > 0;
    (*own).flash = max((*own).flash - 5.0 * (*particle).dt, 0.0);
}

fn was_hit(own: ptr<function, Attributes>, bullet: Other) {
    (*own).health -= bullet.damage;
    (*own).flash = 1.0;
}

fn color(particle: Particle, own: Attributes) -> vec4<f32> {
    var skin = mix(vec3(0.5, 0.12, 1.3), vec3(1.3, 0.12, 0.7), random(particle, 2u));
    if own.full_health == GHOUL {
        skin = vec3(0.12, 0.5, 1.5);
    } else if own.full_health == BRUTE {
        skin = vec3(3.0, 0.35, 0.12);
    }
    return vec4(mix(skin, vec3(5.0, 3.5, 3.0), own.flash * own.flash), 1.0);
}

fn size(own: Attributes) -> f32 {
    return 0.8 + 0.035 * f32(own.full_health) + 0.2 * own.flash;
}
