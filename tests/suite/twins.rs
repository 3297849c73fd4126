//! Users' behaviours in Rust, against the same in WGSL.

use bevy::prelude::*;
use bevy_motes::{Neighbour, Twin, TwinParticle, Twins, prelude::*};

use crate::{
    behaviour::behaviour,
    picture::{PIXELS, Picture, SIDE, squares},
    reference::uniform,
    rig::{BACKENDS, Device, Rig},
};

pub const WANDER: &str = "
    #import bevy_motes::neighbours::{attribute_of, neighbours, next_neighbour}
    struct Params { pace: f32 }
    struct Attributes { mark: f32 }
    fn spawn(particle: Particle, own: ptr<function, Attributes>) { (*own).mark = random(particle, 1u); }
    fn interact(particle: ptr<function, Particle>) {
        var other = neighbours();
        while next_neighbour(&other) { (*particle).velocity += other.offset * attribute_of(other, 0u); }
    }
    fn update(particle: ptr<function, Particle>, own: Attributes, params: Params) {
        (*particle).velocity += random_direction(*particle, 2u) * params.pace * own.mark;
        (*particle).alive = (*particle).id % 5u != 0u;
        if (*particle).id == 7u { raise(*particle, 3u, vec4((*particle).dt)); }
    }";

struct Wander(f32);

impl Twin for Wander {
    fn attributes(&self) -> usize {
        1
    }

    fn spawn(&self, particle: &mut TwinParticle) {
        particle.attributes[0] = particle.random(1);
    }

    fn interact(&self, particle: &mut TwinParticle, neighbours: &[Neighbour]) {
        particle.velocity +=
            neighbours.iter().map(|other| other.offset * other.attributes[0]).sum::<Vec3>();
    }

    fn update(&self, particle: &mut TwinParticle) {
        particle.velocity += particle.random_direction(2) * self.0 * particle.attributes[0];
        particle.alive = !particle.id.is_multiple_of(5);
        if particle.id == 7 {
            particle.raise(3, Vec4::splat(particle.dt));
        }
    }

    fn color(&self, _: &TwinParticle) -> LinearRgba {
        LinearRgba::rgb(self.0, 0.0, 1.0)
    }

    fn size(&self, _: &TwinParticle) -> f32 {
        2.0
    }
}

pub fn add_twin(rig: &mut Rig) {
    let file = rig.world().resource::<AssetServer>().load("files://wander.wgsl");
    rig.world()
        .resource_mut::<Twins>()
        .add(file, |behaviour| Some(Wander(behaviour.get_param("pace")?.x)));
}

#[test]
fn a_twin_does_what_its_shader_does() {
    let [gpu, cpu] = BACKENDS.map(|device| {
        let mut rig = Rig::new(device);
        let wander =
            behaviour(&mut rig, "wander.wgsl", WANDER).param("pace", 2.0).neighbours_within(0.2);
        add_twin(&mut rig);
        let (swarm, raised) = (
            rig.swarm_of(Effect::new(500).with(wander), &uniform(500, 1)),
            rig.record::<ParticleEvent>(),
        );
        rig.step(2);
        let particles = rig.particles(swarm);
        assert!(raised().iter().map(|event| (event.tag, event.value.x)).eq([(3, 1.0 / 60.0); 2]));
        particles
    });
    assert_eq!((gpu.len(), cpu.len()), (400, 400));
    assert!(
        gpu.iter()
            .zip(cpu)
            .all(|(gpu, cpu)| gpu.velocity.distance(cpu.velocity) < 1e-3
                && gpu.velocity != Vec3::ZERO)
    );
}

#[test]
fn a_missing_twin_is_named_and_a_late_one_starts_the_swarm() {
    let rig = &mut Rig::new(Device::WebGl2);
    let camera = rig.camera(SIDE, PIXELS);
    let effect = squares(rig, 1.0).with(behaviour(rig, "wander.wgsl", WANDER).param("pace", 0.25));
    let effect = rig.effect(effect);
    let swarm = rig.spawn(Swarm::new(effect));
    assert!(matches!(rig.settle(swarm), SwarmStatus::Failed(_)));
    let faults = rig.take_faults();
    assert!(
        matches!(&faults[..], [fault] if ["wander.wgsl", "`Twins`"].iter().all(|word| fault.to_string().contains(word))),
        "{faults:?}"
    );

    add_twin(rig);
    rig.settle_all();
    rig.world().trigger(SpawnPoints::new(swarm, [Point::new(Vec3::ZERO)].into_iter().collect()));
    let picture = Picture::of(rig, camera);
    picture.assert_at(0.0, 0.0, [0.25, 0.0, 1.0]);
    picture.assert_extent([-1.0; 2], [1.0; 2]);
}
