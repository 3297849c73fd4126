//! Swarms whose particles have radii and layers.

use bevy::prelude::*;
use bevy_motes::prelude::*;
use fastrand::Rng;

use super::{
    ask_swarm,
    brute_force::{Ball, Case, in_cube},
    with_tree,
};
use crate::rig::on_both_backends;

#[test]
fn a_swarm_is_searched_by_its_radius_and_by_each_particles_scale_and_layers() {
    // Each burst has a scale, and perhaps layers. The first needs no channel for either.
    let bursts = [(1.0, None), (1.0, Some(1 << 31 | 1)), (3.0, None), (0.2, Some(0))];
    on_both_backends(|rig| {
        let effect = with_tree(400).with(Shape::sphere(0.8)).with(Lifetime::seconds(99.0));
        let swarm = rig.swarm(effect.with(Radius(0.05)).with(Layers(2)));
        let random = &mut Rng::with_seed(1);
        let mut found = 0;
        for (tag, (scale, layers)) in (0..).zip(bursts) {
            let burst = Burst::new(swarm, 80).with_scale(scale).with_tag(tag);
            rig.world().trigger(match layers {
                Some(layers) => burst.on_layers(Layers(layers)),
                None => burst,
            });
            rig.step(2);
            let mut particles = rig.particles(swarm);
            particles.sort_by_key(|particle| particle.id);
            let balls = Vec::from_iter(particles.iter().map(|particle| {
                let (scale, layers) = bursts[particle.tag as usize];
                Ball {
                    position: particle.position,
                    radius: 0.05 * scale,
                    layers: layers.unwrap_or(2),
                }
            }));
            assert_eq!(balls.len() as u32, 80 * (tag + 1));
            let cases =
                Vec::from_iter((0..48).map(|index| Case::random(index, in_cube(random), random)));
            let answers = ask_swarm(rig, swarm, cases.iter().map(Case::probe));
            for (case, answer) in cases.iter().zip(answers.iter()) {
                found += case.check(&balls, answer, |id| id.serial() as usize, 1e-5);
            }
        }
        assert!(found > 2_000, "{found}");
    });
}
