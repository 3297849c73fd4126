// The empty hooks of an effect with no behaviour. `glue.rs` writes this module for an effect that has one.
#define_import_path bevy_motes::hooks
#import bevy_motes::behaviour::Particle

fn hook_spawn(particle: Particle, slot: u32) -> Particle {
    return particle;
}

fn hook_update(particle: Particle, slot: u32) -> Particle {
    return particle;
}

fn hook_interact(particle: Particle, slot: u32) -> Particle {
    return particle;
}

fn hook_color(particle: Particle, slot: u32) {}
