// The empty hooks of an effect with no behaviour. `glue.rs` writes this module for an effect that has one.
#define_import_path bevy_motes::hooks
#import bevy_motes::behaviour::{Contact, Hit, Particle}

fn hook_spawn(particle: Particle, slot: u32) -> Particle {
    return particle;
}

fn hook_update(particle: Particle, slot: u32) -> Particle {
    return particle;
}

fn hook_interact(particle: Particle, slot: u32) -> Particle {
    return particle;
}

fn hook_think(particle: Particle, slot: u32) -> Particle {
    return particle;
}

// `row` is the first entry of the other particle's row in the targets, and `tree` the index of its tree.
fn hook_hit(particle: Particle, slot: u32, hit: Hit, tree: u32, row: u32) -> Particle {
    return particle;
}

fn hook_was_hit(particle: Particle, slot: u32, hit: Hit, tree: u32, row: u32) -> Particle {
    return particle;
}

// The contacts of a move are noted as they are found, and `hook_collide` takes them all after it.
fn note_contact(contact: Contact) {}

fn has_contacts() -> bool {
    return false;
}

fn hook_collide(particle: Particle, slot: u32) -> Particle {
    return particle;
}

fn hook_color(particle: Particle, slot: u32) {}
