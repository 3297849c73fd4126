//! When a behaviour's functions run, and what they can see.

use bevy_motes::{Contact, Neighbour, Others};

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

#[derive(Reflect, Default, Clone, Copy, Debug, PartialEq)]
struct Scout {
    near: u32,
    nearest: i32,
    tile: u32,
    bounces: u32,
}

const SCOUT: &str = "
#import bevy_motes::behaviour::{Contact, Particle}
#import bevy_motes::others::{nearest_other, next_other, other_integer, others_within}
struct Attributes { near: u32, nearest: i32, tile: u32, bounces: u32 }
@group(0) @binding(0) var<storage, read> tiles: array<u32>;
fn think(particle: Particle, own: ptr<function, Attributes>) {
    var search = others_within(particle.position, 1.0);
    while next_other(&search) { (*own).near += 1u; }
    let nearest = nearest_other(particle.position, 50.0);
    (*own).nearest = other_integer(nearest, 0u);
    (*own).tile = tiles[particle.id % 3u];
}
fn collide(particle: ptr<function, Particle>, own: ptr<function, Attributes>, contact: Contact) {
    (*own).bounces += contact.layers * u32(round(contact.speed * contact.normal.y));
    (*particle).velocity = vec3(0.0);
}";

const TILES: [u32; 3] = [7, 8, 9];

struct ScoutTwin;

impl Twin for ScoutTwin {
    fn fields() -> AttributeFields {
        AttributeFields::of::<Scout>()
    }

    fn think(&self, particle: &mut TwinParticle, others: &Others) {
        let own: Scout = particle.read();
        let near = own.near + others.within(particle.position, 1.0).len() as u32;
        let nearest =
            others.nearest(particle.position, 50.0).map_or(0, |other| other.read::<Unit>().health);
        particle.write(&Scout { near, nearest, tile: TILES[particle.id as usize % 3], ..own });
    }

    fn collide(&self, particle: &mut TwinParticle, contact: &Contact) {
        let own: Scout = particle.read();
        particle.write(&Scout {
            bounces: own.bounces
                + contact.layers.0 * (contact.speed * contact.normal.y).round() as u32,
            ..own
        });
        particle.velocity = Vec3::ZERO;
    }
}

#[test]
fn a_behaviour_searches_another_swarm_reads_a_buffer_and_hears_of_colliders() {
    on(&[Device::WebGpu, Device::WebGl2], |rig| {
        let mut random = fastrand::Rng::with_seed(8);
        let prey = units(rig, 900).with(Radius(0.25));
        let prey = rig.effect(prey);
        let mut scouting = behaviour(rig, SCOUT, || ScoutTwin).searching(&prey);
        if rig.device == Device::WebGpu {
            scouting = scouting.bind("tiles", &rig.compute().buffer(&TILES).unwrap());
        }
        let scouts = rig.swarm(Effect::new(99).with(scouting).with(Collision::bounce(1.0)));
        let targets = rig.spawn(Swarm::new(prey));
        let [others, own] = [900, 60]
            .map(|count| (0..count).map(|_| random_vector(&mut random, 5.0)).collect::<Vec<_>>());
        place(
            rig,
            targets,
            (0..)
                .zip(&others)
                .map(|(health, &position)| (Point::new(position), Unit { health, ..default() })),
        );
        place(rig, scouts, own.iter().map(|&position| (Point::new(position), Scout::default())));
        rig.step(1);
        let expected = (0..).zip(&own).map(|(index, scout)| {
            let gaps: Vec<_> = others
                .iter()
                .map(|other| other.as_dvec3().distance(scout.as_dvec3()) - 0.25)
                .collect();
            let nearest =
                (0..900).min_by(|&one, &other| gaps[one].total_cmp(&gaps[other])).unwrap() as i32;
            Scout {
                near: gaps.iter().filter(|&&gap| gap <= 1.0).count() as u32,
                nearest,
                tile: TILES[index % 3],
                bounces: 0,
            }
        });
        assert_eq!(attributes_of::<Scout>(rig, scouts), expected.collect::<Vec<_>>());

        rig.spawn((
            ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)).on_layers(Layers(3)),
            Transform::from_xyz(0.0, -6.0, 0.0),
        ));
        for particle in rig.particles(scouts) {
            rig.world().trigger(PushParticle::new(particle.id, Vec3::NEG_Y * 200.0));
        }
        rig.step(6);
        assert!(attributes_of::<Scout>(rig, scouts).iter().all(|scout| scout.bounces == 600));
        assert!(rig.particles(scouts).iter().all(|scout| scout.velocity == Vec3::ZERO));
    });
}
