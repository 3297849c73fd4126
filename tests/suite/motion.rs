//! Time, emission and forces, against closed forms.

use bevy::prelude::*;
use bevy_motes::{ParticleState, prelude::*};

use crate::{
    reference::plummer,
    rig::{BACKENDS, Device, Rig, everywhere, on_both_backends},
};

#[test]
fn gravity_and_drag_follow_their_closed_form() {
    let (gravity, launch) = (Vec3::new(0.0, -10.0, 1.0), Vec3::new(10.0, 3.0, 0.0));
    everywhere(|rig| {
        for (drag, fps) in [(0.0, 60), (1e-4, 30), (2.0, 240), (14.0, 60), (100.0, 60)] {
            let swarm = rig.swarm(
                Effect::new(1)
                    .with(Gravity(gravity))
                    .with(Drag(drag))
                    .with(Launch::velocity(launch)),
            );
            rig.world().trigger(Burst::new(swarm, 1));
            rig.run(1.0, fps, |_, _| {});

            let (k, g, v) = (f64::from(drag).max(1e-6), gravity.as_dvec3(), launch.as_dvec3());
            let spent = -(-k).exp_m1() / k;
            let particle = rig.particles(swarm)[0];
            assert!(
                particle.position.as_dvec3().distance(v * spent + g * (1.0 - spent) / k) < 1e-4,
                "{particle:?}"
            );
            assert!(
                particle.velocity.as_dvec3().distance(v * (-k).exp() + g * spent) < 1e-4,
                "{particle:?}"
            );
            assert!((particle.age - 1.0).abs() < 1e-5);
        }
    });
}

#[test]
fn a_moving_emitter_leaves_an_even_trail() {
    for device in BACKENDS {
        for fps in [30, 60, 144] {
            let mut rig = Rig::new(device);
            let swarm = rig.swarm(Effect::new(1_000).with(Rate(600.0)));
            let emitter = rig.world().spawn(Emitter::new(swarm)).id();
            rig.frame();
            rig.run(1.0, fps, |rig, time| {
                rig.world().entity_mut(emitter).insert(Transform::from_xyz(60.0 * time, 0.0, 0.0));
            });
            let particles = rig.particles(swarm);
            assert_eq!(particles.len(), 600);
            for pair in particles.windows(2) {
                assert!(
                    (pair[1].position.x - pair[0].position.x - 0.1).abs() < 1e-3,
                    "at {fps} fps: {pair:?}"
                );
            }
        }
    }
}

#[test]
fn shapes_and_cones_are_filled_evenly() {
    const COUNT: u32 = 40_000;
    on_both_backends(|rig| {
        rig.clock().set_timestep(1e-9).unwrap();
        let mut burst = |effect: Effect, direction| {
            let swarm = rig.swarm(effect);
            rig.world().trigger(Burst::new(swarm, COUNT).along(direction));
            rig.step(1);
            rig.particles(swarm)
        };
        let assert_share =
            |particles: &[ParticleState], expected: f32, test: &dyn Fn(&ParticleState) -> bool| {
                let share = particles.iter().filter(|particle| test(particle)).count() as f32
                    / COUNT as f32;
                assert!(
                    (share - expected).abs() < if expected == 1.0 { 1e-9 } else { 0.01 },
                    "{share} for {expected}"
                );
            };

        let ball = burst(Effect::new(COUNT).with(Shape::sphere(2.0)), Dir3::Y);
        assert_share(&ball, 1.0, &|p| p.position.length() <= 2.001);
        assert_share(&ball, 0.125, &|p| p.position.length() <= 1.0);
        assert_share(&ball, 0.125, &|p| p.position.min_element() > 0.0);

        let slab = burst(Effect::new(COUNT).with(Shape::cuboid(Vec3::new(2.0, 8.0, 4.0))), Dir3::X);
        assert_share(&slab, 1.0, &|p| p.position.abs().cmple(Vec3::new(4.001, 1.001, 2.001)).all());
        assert_share(&slab, 0.125, &|p| p.position.x > 2.0 && p.position.z < 0.0);

        let launch = Launch::along(Dir3::Y, 2.0..4.0).spread(1.0);
        let cone = burst(Effect::new(COUNT).with(launch), Dir3::Z);
        assert_share(&cone, 1.0, &|p| {
            p.velocity.angle_between(Vec3::Z) <= 1.001
                && (1.999..4.001).contains(&p.velocity.length())
        });
        assert_share(&cone, (1.0 - 0.5_f32.cos()) / (1.0 - 1_f32.cos()), &|p| {
            p.velocity.angle_between(Vec3::Z) < 0.5
        });
        assert_share(&cone, 0.25, &|p| p.velocity.length() < 3.0 && p.velocity.x > 0.0);
    });
}

#[test]
fn the_same_seed_and_inputs_give_the_same_bits_at_any_frame_rate() {
    let run = |device, seed, steps_per_frame: u32, tree: bool| {
        let mut rig = Rig::new(device);
        let mut effect = Effect::new(12_000)
            .with(Seed(seed))
            .with(Rate(20_000.0))
            .with(Lifetime::between(0.05, 0.6))
            .with(Shape::sphere(1.0))
            .with(Mass(1e-4))
            .with(Launch::any_direction(1.0));
        if tree {
            effect.set(MutualGravity::new(1.0).softening(0.05));
        }
        let swarm = rig.swarm_of(effect, &plummer(3_000, 1));
        rig.world().spawn(Emitter::new(swarm));
        for _ in 0..24 / steps_per_frame {
            (1..steps_per_frame).for_each(|_| rig.clock().step_once());
            rig.step(1);
        }
        let bits = |p: ParticleState| {
            (p.id.serial(), [p.position, p.velocity].map(|v| v.to_array().map(f32::to_bits)))
        };
        rig.snapshot(swarm).iter().map(bits).collect::<Vec<_>>()
    };
    for device in [Device::Native, Device::WebGpu, Device::WebGl2] {
        for tree in [false, true] {
            let first = run(device, 1, 1, tree);
            assert!(first.len() > 5_000);
            assert!(first == run(device, 1, 4, tree));
            assert!(tree || first != run(device, 2, 1, tree));
        }
    }
}

#[test]
fn pausing_virtual_time_freezes_the_particles() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(500).with(Rate(60.0)).with(Launch::any_direction(1.0)));
        rig.world().spawn(Emitter::new(swarm));
        rig.run(1.0, 60, |_, _| {});
        let before = rig.particles(swarm);
        rig.world().resource_mut::<Time<Virtual>>().pause();
        rig.run(1.0, 60, |_, _| {});
        assert!(before.len() == 60 && rig.particles(swarm) == before);
        rig.world().resource_mut::<Time<Virtual>>().unpause();
        rig.run(1.0, 60, |_, _| {});
        assert_eq!(rig.stats(swarm).spawned, 120);
    });
}

#[test]
fn time_scale_and_pause_belong_to_each_swarm() {
    on_both_backends(|rig| {
        let swarms = [0.0, 0.5, 1.0, 1.0].map(|scale| {
            let swarm =
                rig.swarm(Effect::new(500).with(Rate(60.0)).with(Launch::velocity(Vec3::X)));
            rig.get_mut::<Swarm>(swarm).time_scale = scale;
            rig.spawn(Emitter::new(swarm));
            swarm
        });
        rig.run(2.0, 60, |rig, time| {
            rig.get_mut::<Swarm>(swarms[3]).paused = (0.51..1.01).contains(&time)
        });
        assert_eq!(swarms.map(|swarm| rig.stats(swarm).spawned), [0, 60, 120, 90]);
        let oldest = rig.particles(swarms[1])[0];
        assert!((oldest.position.x - 59.0 / 60.0).abs() < 1e-4, "{oldest:?}");
    });
}
