//! What the debug overlay says about a swarm's effect, its surroundings and one of its particles.

use super::*;
use crate::overlay::{assert_says, overlay, shown};

#[test]
fn the_overlay_names_effects_what_they_feel_and_a_picked_particles_data() {
    for device in BACKENDS {
        let rig = &mut shown(device);
        let effect = units(rig, 9).with(Pulse::of(1)).with(Lifetime::seconds(99.0));
        let effect = effect.with(Name::new("soldiers")).with(Collision::die()).with(Layers(2));
        let effect = rig.effect(effect);
        let unit = Unit { health: 30, heat: 0.25, home: vec2(1.0, -2.5), ammo: 4 };
        let emitter = Emitter::new(&effect).with_tag(7).with_attributes(unit);
        let emitter = rig.spawn((Name::new("barracks"), emitter));
        for (name, layers) in [("wall", 2), ("curtain", 1), ("gate", 3)] {
            let collider = ParticleCollider::from(Sphere::new(1.0)).on_layers(Layers(layers));
            rig.spawn((Name::new(name), collider, Transform::from_xyz(9.0, 0.0, 0.0)));
        }
        rig.spawn(ForceField::new(Wind::new(Vec3::X)));
        let swarm = rig.swarm_fed_by(emitter);
        rig.step(2);
        assert_says(rig, &["soldiers"]);

        overlay(rig).shapes = true;
        overlay(rig).pick(Ray3d::new(Vec3::Z * 9.0, Dir3::NEG_Z));
        rig.until("the pick", |rig| overlay(rig).picked());
        let felt = "feels 2 of 3 colliders: gate, wall feels 0 of 1 fields";
        let data = "from barracks, tag 7 health: 30 heat: 0.250 home: 1, -2.500 ammo: 4";
        assert_says(rig, &["soldiers runs", felt, data]);
        rig.insert(swarm, Name::new("army"));
        rig.world().despawn(emitter);
        assert_says(rig, &["army runs", "effect soldiers", "which is gone"]);
    }
}
