//! Forces, against closed forms and an integration in `f64`.

use bevy::{asset::RenderAssetUsages, math::DVec3, prelude::*};
use bevy_motes::{ParticleState, prelude::*};
use wgpu::{Extent3d, TextureDimension, TextureFormat};

use crate::{
    reference::uniform,
    rig::{BACKENDS, Rig, everywhere, on_both_backends},
};

/// Position and velocity after a second, by many small steps of the midpoint rule.
fn integrate(start: Point, acceleration: impl Fn(DVec3, DVec3) -> DVec3) -> (Vec3, Vec3) {
    let (mut x, mut v, dt) = (start.position.as_dvec3(), start.velocity.as_dvec3(), 1e-4);
    for _ in 0..10_000 {
        let (half_x, half_v) = (x + v * dt / 2.0, v + acceleration(x, v) * dt / 2.0);
        (x, v) = (x + half_v * dt, v + acceleration(half_x, half_v) * dt);
    }
    (x.as_vec3(), v.as_vec3())
}

#[track_caller]
fn assert_near(particle: ParticleState, (position, velocity): (Vec3, Vec3), tolerance: f32) {
    assert!(
        particle.position.distance(position) < tolerance
            && particle.velocity.distance(velocity) < tolerance,
        "{particle:?}, not at {position} with {velocity}"
    );
}

/// The accelerations at some places, from one short step.
fn probe(rig: &mut Rig, effect: Effect, places: impl IntoIterator<Item = Vec3>) -> Vec<Vec3> {
    rig.clock().set_timestep(1e-4).unwrap();
    let swarm = rig.swarm_of(effect, &places.into_iter().map(Point::new).collect::<Vec<_>>());
    rig.step(1);
    let accelerations =
        rig.particles(swarm).iter().map(|particle| particle.velocity * 1e4).collect();
    rig.world().despawn(swarm);
    accelerations
}

#[test]
fn each_force_matches_an_integration_in_an_effect_and_on_an_entity() {
    let start = Point::new(Vec3::new(2.0, 0.5, 0.0)).with_velocity(Vec3::new(0.0, 1.0, 1.5));
    let (wind, vortex) =
        (Wind::new(Vec3::X * 3.0).grip(2.0), Vortex::new(Dir3::Y, 3.0).pull(2.0).at(Vec3::Z));
    let (steady, square) = (
        Attractor::new(4.0).softening(0.5).at(Vec3::Y),
        Attractor::inverse_square(-6.0).softening(0.0),
    );
    let one = || Effect::new(1);
    let cases: [(Effect, ForceField, fn(DVec3, DVec3) -> DVec3); 4] = [
        (one().with(wind), ForceField::new(wind), |_, v| 2.0 * (DVec3::X * 3.0 - v)),
        (one().with(vortex), ForceField::new(vortex), |x, _| {
            let out = (x - DVec3::Z).with_y(0.0).normalize();
            3.0 * DVec3::Y.cross(out) - 2.0 * out
        }),
        (one().with(steady), ForceField::new(steady), |x, _| {
            -4.0 * (x - DVec3::Y) / (x - DVec3::Y).length().hypot(0.5)
        }),
        (one().with(square), ForceField::new(square), |x, _| 6.0 * x / x.length().powi(3)),
    ];
    everywhere(|rig| {
        for (effect, field, acceleration) in cases.clone() {
            let field = rig.spawn(field.on_layers(Layers(2)));
            let swarms =
                [effect, one().with(Layers(6)), one()].map(|effect| rig.swarm_of(effect, &[start]));
            rig.step(60);
            for swarm in &swarms[..2] {
                assert_near(rig.particles(*swarm)[0], integrate(start, acceleration), 2e-3);
            }
            assert_near(rig.particles(swarms[2])[0], integrate(start, |_, _| DVec3::ZERO), 1e-4);
            swarms.into_iter().chain([field]).for_each(|entity| _ = rig.world().despawn(entity));
        }
    });
}

#[test]
fn a_force_in_an_effect_is_placed_and_turned_with_each_burst() {
    on_both_backends(|rig| {
        let swarm = rig.swarm(Effect::new(2).with(Attractor::new(2.0).at(Vec3::Y * 100.0)));
        rig.world().trigger(Burst::new(swarm, 1).at(Vec3::X * 300.0));
        rig.world().trigger(Burst::new(swarm, 1).along(Dir3::Z));
        rig.step(60);
        let particles = rig.particles(swarm);
        assert_near(particles[0], (Vec3::new(300.0, 1.0, 0.0), Vec3::Y * 2.0), 1e-3);
        assert_near(particles[1], (Vec3::Z, Vec3::Z * 2.0), 1e-3);
    });
}

#[test]
fn many_fields_with_ranges_add_up_as_brute_force_says() {
    for device in BACKENDS {
        let (mut rig, mut random) = (Rig::new(device), fastrand::Rng::with_seed(2));
        let fields: Vec<_> = uniform(200, 3)
            .iter()
            .map(|point| {
                (
                    point.position,
                    0.1 + 0.3 * random.f32(),
                    Quat::from_rotation_z(6.0 * random.f32()),
                )
            })
            .collect();
        for &(at, range, turn) in &fields {
            rig.spawn((
                ForceField::new(Gravity(Vec3::X)).within(range).fading_over(0.1),
                Transform::from_translation(at).with_rotation(turn),
            ));
        }
        let places: Vec<_> = uniform(500, 4).iter().map(|point| point.position).collect();
        let found = probe(&mut rig, Effect::new(500), places.clone());
        assert!(found.iter().filter(|found| **found != Vec3::ZERO).count() > 100);
        for (place, found) in places.into_iter().zip(found) {
            let expected: Vec3 = fields
                .iter()
                .map(|&(at, range, turn)| {
                    turn * Vec3::X * ((range - at.distance(place)) / 0.1).clamp(0.0, 1.0)
                })
                .sum();
            assert!(found.distance(expected) < 1e-3, "{found} for {expected}");
        }
    }
}

#[test]
fn curl_noise_stirs_and_has_no_divergence() {
    const STEP: f32 = 2e-3;
    on_both_backends(|rig| {
        let stirred = Effect::new(6_000).with(CurlNoise::new(3.0, 2.0).octaves(2).pace(0.0));
        for (effect, is_planar) in [(stirred.clone(), false), (stirred.with(Planar), true)] {
            let around = uniform(1_000, 5)
                .into_iter()
                .flat_map(|point| {
                    Vec3::AXES
                        .map(|axis| [STEP, -STEP].map(|step| point.position * 20.0 + axis * step))
                })
                .flatten();
            let found = probe(rig, effect, around);
            let strength =
                (found.iter().map(|force| force.length_squared()).sum::<f32>() / 6_000.0).sqrt();
            let slopes = found.chunks(6).map(|six| {
                Vec3::from_array([0, 1, 2].map(|axis| (six[2 * axis] - six[2 * axis + 1])[axis]))
            });
            let (divergence, shear) = slopes.fold((0.0, 0.0), |(divergence, shear), slope| {
                (divergence + slope.element_sum().abs(), shear + slope.abs().element_sum())
            });
            assert!(
                (2.0..4.5).contains(&strength) && divergence < 0.01 * shear,
                "{strength}, {divergence}, {shear}"
            );
            assert_eq!(found.iter().all(|force| force.z == 0.0), is_planar);
        }
    });
}

#[test]
fn a_vector_field_is_interpolated_within_its_box() {
    everywhere(|rig| {
        // Each texel holds the position of its own middle.
        let middle = |index: u32| {
            (UVec3::new(index % 4, index / 4 % 4, index / 16).as_vec3() - 1.5).extend(0.0)
        };
        let data = bytemuck::cast_slice(&(0..64).map(middle).collect::<Vec<_>>()).to_vec();
        let size = Extent3d { width: 4, height: 4, depth_or_array_layers: 4 };
        let volume = rig.add(Image::new(
            size,
            TextureDimension::D3,
            data,
            TextureFormat::Rgba32Float,
            RenderAssetUsages::default(),
        ));
        let places = [Vec3::new(0.3, -1.2, 0.9), Vec3::new(1.9, 0.0, 0.0), Vec3::X * 2.1];
        let found = probe(
            rig,
            Effect::new(3).with(VectorField::new(volume, Vec3::splat(4.0)).strength(2.0)),
            places,
        );
        assert!(
            found
                .iter()
                .zip([places[0] * 2.0, Vec3::X * 3.0, Vec3::ZERO])
                .all(|(found, expected)| found.distance(expected) < 1e-3),
            "{found:?}"
        );

        // A PNG would load as this does. Its top row points right, and its bottom row down.
        let size = Extent3d { width: 1, height: 2, depth_or_array_layers: 1 };
        let sheet = rig.add(Image::new(
            size,
            TextureDimension::D2,
            vec![255, 128, 128, 255, 128, 0, 128, 255],
            TextureFormat::Rgba8UnormSrgb,
            RenderAssetUsages::default(),
        ));
        let field = rig.spawn((
            ForceField::new(VectorField::new(sheet, Vec3::splat(4.0))),
            Transform::from_xyz(10.0, 0.0, 0.0),
        ));
        let found = probe(
            rig,
            Effect::new(3),
            [Vec3::new(10.0, 1.5, 0.0), Vec3::new(10.0, -1.5, 1.0), Vec3::ZERO],
        );
        assert!(
            found
                .iter()
                .zip([Vec3::X, Vec3::NEG_Y, Vec3::ZERO])
                .all(|(found, expected)| found.distance(expected) < 0.02),
            "{found:?}"
        );
        rig.world().despawn(field);
    });
}

#[test]
fn drag_may_vary_and_speed_may_be_limited() {
    on_both_backends(|rig| {
        let start = Point::new(Vec3::ZERO).with_velocity(Vec3::X * 10.0);
        let quadratic = rig.swarm_of(
            Effect::new(1).with(Drag(Varying::over_speed([(0.0, 0.0), (10.0, 1.0)]))),
            &[start],
        );
        let limited = rig.swarm_of(
            Effect::new(1).with(Gravity(Vec3::Y * 600.0)).with(SpeedLimit(3.0)),
            &[Point::new(Vec3::ZERO)],
        );
        let random = rig.swarm_of(Effect::new(1_000).with(Drag(1.0..3.0)), &[start; 1_000]);
        rig.step(60);
        assert_near(
            rig.particles(quadratic)[0],
            (Vec3::X * 10.0 * 2_f32.ln(), Vec3::X * 5.0),
            0.03,
        );
        assert_near(rig.particles(limited)[0], (Vec3::Y * 3.0, Vec3::Y * 3.0), 0.03);
        let drags: Vec<_> = rig
            .particles(random)
            .iter()
            .map(|particle| (10.0 / particle.velocity.x).ln())
            .collect();
        assert!(
            drags.iter().all(|drag| (0.999..3.001).contains(drag))
                && drags.iter().filter(|drag| **drag < 1.5).count().abs_diff(250) < 50
        );
    });
}

#[test]
fn particles_exactly_on_an_attractor_stay_finite_and_unmoved() {
    everywhere(|rig| {
        let camera = rig.camera(4.0, 16);
        rig.spawn(ForceField::new(Attractor::inverse_square(100.0).softening(0.0)));
        let effect = Effect::new(100)
            .with(Attractor::new(5.0).softening(0.0))
            .with(Vortex::new(Dir3::Y, 5.0).pull(1.0));
        let growing = Size(Varying::over_life([(0.0, 0.0), (1.0, 1.0)]));
        let swarm = rig.swarm_of(
            effect.with(growing).with(Lifetime::seconds(1.0)).with(Billboard::stretched(1.0)),
            &[Point::new(Vec3::ZERO); 100],
        );
        assert_eq!(crate::picture::Picture::of(rig, camera).total(), Vec3::ZERO);
        rig.step(30);
        let particles = rig.particles(swarm);
        assert!(
            particles.len() == 100
                && particles
                    .iter()
                    .all(|particle| (particle.position, particle.velocity)
                        == (Vec3::ZERO, Vec3::ZERO))
        );
        assert!(crate::picture::Picture::of(rig, camera).centre().length() < 0.01);
    });
}
