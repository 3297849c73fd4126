//! The force that draws particles onto a sphere, against the closed form of a critically damped spring.

use bevy::prelude::*;
use bevy_motes::{ParticleState, prelude::*};

use crate::{
    reference::uniform,
    rig::{everywhere, on_both_backends},
};

#[track_caller]
fn assert_on_sphere(particles: &[ParticleState], centre: Vec3, radius: f32, tolerance: f32) {
    assert!(!particles.is_empty());
    for particle in particles {
        let height = particle.position.distance(centre) - radius;
        assert!(height.abs() < tolerance, "{particle:?} is {height} above the surface");
    }
}

#[test]
fn a_particle_at_rest_settles_as_a_critically_damped_spring_does() {
    let (centre, radius, grip) = (Vec3::new(1.0, 2.0, 3.0), 2.0, 4.0);
    let force = ConformToSphere::new(radius).grip(grip).at(centre);
    let starts: Vec<_> = (uniform(50, 1).iter())
        .map(|point| Point::new(centre + 6.0 * (point.position - 0.5)))
        .collect();
    everywhere(|rig| {
        rig.spawn(ForceField::new(force).on_layers(Layers(2)));
        let swarms = [Effect::new(50).with(force), Effect::new(50).with(Layers(2))]
            .map(|effect| rig.swarm_of(effect, &starts));
        rig.step(30);
        let left = (1.0 + grip * 0.5) * (-grip * 0.5).exp();
        for swarm in swarms {
            for (particle, start) in rig.particles(swarm).iter().zip(&starts) {
                let (outward, distance) = (start.position - centre).normalize_and_length();
                let expected = centre + outward * (radius + (distance - radius) * left);
                assert!(
                    particle.position.distance(expected) < 3e-3,
                    "{particle:?}, not {expected}"
                );
            }
        }
    });
}

#[test]
fn particles_at_the_very_centre_spread_over_the_whole_sphere_or_circle() {
    on_both_backends(|rig| {
        let ball = Effect::new(2_000).with(ConformToSphere::new(1.0).grip(20.0));
        let third = 1.0 / 3.0;
        for (effect, mean_squares) in
            [(ball.clone(), Vec3::splat(third)), (ball.with(Planar), Vec3::new(0.5, 0.5, 0.0))]
        {
            let swarm = rig.swarm(effect);
            rig.world().trigger(Burst::new(swarm, 2_000));
            rig.step(40);
            let particles = rig.particles(swarm);
            assert_on_sphere(&particles, Vec3::ZERO, 1.0, 1e-2);
            let mean = |power| {
                particles.iter().map(|one| one.position.map(|x| x.powi(power))).sum::<Vec3>() / 2e3
            };
            assert!(
                mean(1).length() < 0.07 && mean(2).abs_diff_eq(mean_squares, 0.03),
                "{} {}",
                mean(1),
                mean(2)
            );
        }
    });
}

#[test]
fn a_sliding_particle_stays_on_the_surface_and_keeps_its_speed() {
    on_both_backends(|rig| {
        let start = Point::new(Vec3::X * 0.5).with_velocity(Vec3::new(0.0, 6.0, 8.0));
        let swarm = rig.swarm_of(Effect::new(1).with(ConformToSphere::new(0.5)), &[start]);
        rig.step(120);
        let particles = rig.particles(swarm);
        assert_on_sphere(&particles, Vec3::ZERO, 0.5, 1e-3);
        assert!((particles[0].velocity.length() - 10.0).abs() < 1e-2, "{particles:?}");
    });
}

#[test]
fn any_grip_is_stable_at_any_length_of_step() {
    on_both_backends(|rig| {
        for (grip, timestep) in
            [(10.0, 0.1), (1e3, 1.0 / 60.0), (1e18, 1.0 / 20.0), (300.0, 1.0 / 240.0)]
        {
            rig.clock().set_timestep(timestep).unwrap();
            let effect = Effect::new(200)
                .with(Shape::sphere(3.0))
                .with(Launch::any_direction(2.0))
                .with(ConformToSphere::new(1.0).grip(grip));
            let swarm = rig.swarm(effect);
            rig.world().trigger(Burst::new(swarm, 200).at(Vec3::Y * 50.0));
            rig.step(60);
            let particles = rig.particles(swarm);
            assert_eq!(particles.len(), 200);
            assert_on_sphere(&particles, Vec3::Y * 50.0, 1.0, 1e-2);
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn a_particle_that_falls_in_from_afar_is_not_spun_up() {
    on_both_backends(|rig| {
        for (radius, grip) in [(1.0, 10.0), (0.3, 10.0), (0.0, 1e3)] {
            let force = ConformToSphere::new(radius).grip(grip).at(Vec3::X * 20.0);
            let swarm = rig.swarm(Effect::new(100).with(Launch::any_direction(2.0)).with(force));
            rig.world().trigger(Burst::new(swarm, 100));
            rig.step(120);
            let particles = rig.particles(swarm);
            assert_on_sphere(&particles, Vec3::X * 20.0, radius, 1e-2);
            assert!(
                particles.iter().all(|particle| particle.velocity.length() < 2.1),
                "{particles:?}"
            );
            rig.world().despawn(swarm);
        }
    });
}

#[test]
fn newborns_do_not_overshoot_and_two_stiff_spheres_hold() {
    on_both_backends(|rig| {
        let stiff = ConformToSphere::new(2.0).grip(1e6);
        let effect = Effect::new(500).with(Rate(500.0)).with(Shape::sphere(0.5)).with(stiff);
        let [one, two] = [effect.clone(), effect.with(stiff)].map(|effect| rig.swarm(effect));
        for swarm in [one, two] {
            rig.spawn(Emitter::new(swarm));
        }
        rig.step(55);
        assert!(rig.particles(one).iter().all(|particle| particle.position.length() < 2.001));
        for swarm in [one, two] {
            assert_on_sphere(&rig.particles(swarm)[..100], Vec3::ZERO, 2.0, 1e-2);
        }
    });
}

#[test]
fn it_follows_a_turned_and_mirrored_entity_and_is_a_circle_in_a_planar_effect() {
    on_both_backends(|rig| {
        let placed = Transform::from_xyz(100.0, 0.0, 7.0)
            .with_rotation(Quat::from_rotation_z(1.0))
            .with_scale(Vec3::new(-2.0, 1.0, 1.0));
        rig.spawn((ForceField::new(ConformToSphere::new(1.5).at(Vec3::X)), placed));
        let centre = placed.transform_point(Vec3::X);
        // The first starts at the very centre, where no way is outward.
        let starts = [Vec3::ZERO, Vec3::X * 9.0, Vec3::NEG_Y];
        let [solid, planar] =
            [(Effect::new(3), centre), (Effect::new(3).with(Planar), centre.with_z(0.0))].map(
                |(effect, centre)| {
                    rig.swarm_of(effect, &starts.map(|start| Point::new(centre + start)))
                },
            );
        rig.step(90);
        assert_on_sphere(&rig.particles(solid), centre, 3.0, 1e-3);
        assert_on_sphere(&rig.particles(planar), centre.with_z(0.0), 3.0, 1e-3);
    });
}

#[test]
fn a_file_names_its_fields_and_bad_values_are_refused() {
    let check =
        |force: &str| Effect::check_file("a.motes.ron", format!("(forces: [{force}])").as_bytes());
    assert_eq!(check("ConformToSphere(radius: 2, grip: 5, at: (0, 1, 0))"), Ok(()));
    for (force, cause) in [
        ("ConformToSphere(radius: -1)", "the radius of `ConformToSphere`"),
        ("ConformToSphere(radius: 1, grip: 0)", "the grip of `ConformToSphere`"),
        ("ConformToSphere(radius: 1, size: 2)", "`size`"),
        ("ConformToSphere(grip: 1)", "`radius`"),
    ] {
        let error = check(force).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
