//! Particles that make particles.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    picture::{PIXELS, Picture, SIDE, squares},
    reference::uniform,
    rig::{Rig, everywhere, on_both_backends},
};

fn children(rig: &Rig, swarm: Entity) -> Vec<Entity> {
    rig.get::<Children>(swarm).to_vec()
}

#[test]
fn each_death_on_a_floor_makes_its_children_there_at_any_frame_rate() {
    everywhere(|rig| {
        rig.spawn(ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)));
        let splash = rig.effect(Effect::new(40_000));
        for (count, fps) in [(200, 20), (200, 60), (200, 144), (13_000, 60)] {
            let rain: Vec<_> = uniform(count, 1)
                .iter()
                .map(|point| {
                    Point::new(point.position + Vec3::Y * 2.0).with_velocity(Vec3::Y * -10.0)
                })
                .collect();
            let swarm = rig.swarm_of(
                Effect::new(count as u32)
                    .with(Collision::die())
                    .with(SubEmitter::on_death(splash.clone(), 3)),
                &rain,
            );
            rig.run(0.5, fps, |_, _| {});
            let child = children(rig, swarm)[0];
            let born = rig.particles(child);
            let sorted = |places: Vec<Vec3>| {
                let mut bits: Vec<_> =
                    places.iter().map(|place| place.xz().to_array().map(f32::to_bits)).collect();
                bits.sort();
                bits
            };
            assert!(
                sorted(born.iter().map(|child| child.position).collect())
                    == sorted(rain.iter().flat_map(|drop| [drop.position; 3]).collect())
            );
            assert!(
                born.iter().all(|child| child.position.y.abs() < 1e-3)
                    && rig.stats(swarm).died == count as u64
            );
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn births_intervals_and_chances_count_right_through_two_generations() {
    everywhere(|rig| {
        let plain = rig.effect(Effect::new(5_000).with(Launch::velocity(Vec3::ZERO).inherit(0.5)));
        let middle = rig.effect(
            Effect::new(5_000)
                .with(Lifetime::seconds(0.1))
                .with(SubEmitter::on_death(plain.clone(), 2)),
        );
        let tight = rig.effect(Effect::new(50));
        let parent = Effect::new(1_000)
            .with(Lifetime::seconds(0.45))
            .with(Launch::velocity(Vec3::X * 4.0))
            .with(Octree::default())
            .with(SubEmitter::on_birth(middle, 1))
            .with(SubEmitter::every(0.1, plain.clone(), 1))
            .with(SubEmitter::on_death(plain, 1).chance(0.3))
            .with(SubEmitter::on_death(tight, 7));
        let swarm = rig.swarm(parent);
        rig.world().trigger(Burst::new(swarm, 1_000));
        rig.step(40);
        let own = children(rig, swarm);
        let [born, beats, lucky, full, grandchildren] =
            [own[0], own[1], own[2], own[3], children(rig, own[0])[0]]
                .map(|swarm| rig.stats(swarm));
        assert_eq!(
            [born.spawned, beats.spawned, full.spawned, full.dropped, grandchildren.spawned],
            [1_000, 4_000, 50, 6_950, 2_000]
        );
        assert!(lucky.spawned.abs_diff(300) < 50, "{lucky:?}");
        assert!(rig.particles(own[1]).iter().all(|particle| particle.velocity == Vec3::X * 2.0));

        rig.get_mut::<Swarm>(swarm).clear();
        assert_eq!(rig.stats(own[1]).alive, 0);
    });
}

#[test]
fn children_take_the_tint_and_either_swarm_may_be_despawned_first() {
    on_both_backends(|rig| {
        let camera = rig.camera(SIDE, PIXELS);
        let child = squares(rig, 1.0).with(Launch::velocity(Vec3::X * 12.0)).with(Blend::Alpha);
        let child = rig.effect(child);
        for is_child_first in [false, true] {
            let parent = squares(rig, 1.0)
                .with(Tint(LinearRgba::rgb(1.0, 0.5, 0.0)))
                .with(SubEmitter::on_birth(child.clone(), 1).inherit_tint());
            let swarm = rig.swarm(parent);
            rig.world().trigger(Burst::new(swarm, 1).with_tint(LinearRgba::rgb(0.5, 1.0, 1.0)));
            rig.step(10);
            Picture::of(rig, camera).assert_at(2.0, 0.0, [0.5, 0.5, 0.0]);
            if is_child_first {
                let child = children(rig, swarm)[0];
                rig.world().despawn(child);
                rig.step(10);
                Picture::of(rig, camera).assert_extent([-0.5; 2], [0.5; 2]);
            }
            rig.world().despawn(swarm);
            rig.step(10);
            assert_eq!((Picture::of(rig, camera).total(), rig.storage_bytes()), (Vec3::ZERO, 0));
        }
    });
}

#[test]
fn a_shared_swarm_lives_until_its_children_have_died() {
    on_both_backends(|rig| {
        let child = rig.effect(Effect::new(10).with(Lifetime::seconds(2.0)));
        let parent = rig.effect(
            Effect::new(10).with(Lifetime::seconds(0.05)).with(SubEmitter::on_death(child, 4)),
        );
        rig.world().trigger(Burst::new(&parent, 1));
        rig.settle_all();
        let alive = |rig: &mut Rig| {
            rig.world()
                .query::<&SwarmStats>()
                .iter(rig.world())
                .map(|stats| stats.alive)
                .reduce(u32::max)
        };
        rig.step(110);
        assert_eq!(alive(rig), Some(4));
        rig.step(90);
        assert_eq!(alive(rig), None);
    });
}

#[test]
fn an_effect_that_emits_itself_is_refused() {
    on_both_backends(|rig| {
        let effect = rig.effect(Effect::new(10));
        rig.edit(&effect.clone(), |own| own.set(SubEmitter::on_birth(effect.clone(), 2)));
        let swarm = rig.spawn(Swarm::new(effect));
        rig.world().trigger(Burst::new(swarm, 1));
        rig.settle_all();
        rig.step(5);
        assert_eq!(rig.stats(swarm).alive, 1);
        assert!(
            matches!(&rig.take_faults()[..], [fault] if fault.to_string().contains("one of its own parents"))
        );
    });
}

#[test]
fn the_children_of_a_birth_are_as_old_as_their_parent() {
    everywhere(|rig| {
        let pellet = rig.effect(Effect::new(100).with(Launch::velocity(Vec3::X * 60.0)));
        let gun = Effect::new(100).with(Rate(420.0)).with(SubEmitter::on_birth(pellet, 1));
        let swarm = rig.swarm(gun);
        rig.spawn(Emitter::new(swarm));
        rig.settle_all();
        rig.step(3);
        let (parents, pellets) = (rig.particles(swarm), rig.particles(children(rig, swarm)[0]));
        assert!(parents.len() > 18 && parents.len() == pellets.len());
        for (parent, pellet) in parents.iter().zip(pellets) {
            let found = Vec2::new(pellet.age, pellet.position.x / 60.0);
            assert!(found.abs_diff_eq(Vec2::splat(parent.age), 1e-5), "{pellet:?} of {parent:?}");
        }
    });
}
