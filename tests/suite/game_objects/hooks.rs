//! When a behaviour's functions run, and what they can see.

use bevy_motes::Neighbour;

use super::*;

#[derive(Reflect, Default, Clone, Copy, Debug, PartialEq)]
struct Calls {
    updates: u32,
    interactions: u32,
    seconds: f32,
}

const COUNTING: &str = "
#import bevy_motes::behaviour::{Particle, raise}
struct Attributes { updates: u32, interactions: u32, seconds: f32 }
fn update(particle: Particle, own: ptr<function, Attributes>) {
    (*own).updates += 1u;
    (*own).seconds += particle.dt;
    raise(particle, 0u, vec4(0.0));
}
fn interact(own: ptr<function, Attributes>) { (*own).interactions += 1u; }";

struct Counting;

impl Twin for Counting {
    fn fields() -> AttributeFields {
        AttributeFields::of::<Calls>()
    }

    fn update(&self, particle: &mut TwinParticle) {
        let own: Calls = particle.read();
        particle.write(&Calls {
            updates: own.updates + 1,
            seconds: own.seconds + particle.dt,
            ..own
        });
        particle.raise(0, Vec4::ZERO);
    }

    fn interact(&self, particle: &mut TwinParticle, _: &[Neighbour]) {
        let own: Calls = particle.read();
        particle.write(&Calls { interactions: own.interactions + 1, ..own });
    }
}

#[test]
fn a_fluid_multiplies_no_calls_and_no_events_unless_that_is_asked_for() {
    on_both_backends(|rig| {
        let counting = behaviour(rig, COUNTING, || Counting).neighbours_within(1.0);
        for (behaviour, calls) in [(counting.clone(), 6), (counting.each_substep(), 24)] {
            let swarm = rig.swarm(Effect::new(1).with(Fluid::new(0.1)).with(behaviour));
            place(rig, swarm, [(Point::new(Vec3::ZERO), Calls::default())]);
            let raised = rig.record::<ParticleEvent>();
            rig.step(6);
            let own = attributes_of::<Calls>(rig, swarm)[0];
            assert_eq!(
                (own.updates, own.interactions, raised().len() as u32),
                (calls, calls, calls)
            );
            assert!((own.seconds - 0.1).abs() < 1e-6, "{own:?}");
            rig.world().despawn(swarm);
        }
    });
}
