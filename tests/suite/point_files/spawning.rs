//! Particles from point files.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use super::cloud;
use crate::rig::{Device, Rig};

#[test]
fn a_swarm_waits_for_its_file_and_starts_from_it() {
    let mut rig = Rig::new(Device::Native);
    let swarm = rig.swarm(Effect::new(3).with(Octree::default()));
    let file = rig.world().resource::<AssetServer>().load("points/figure_eight.csv");
    rig.world().trigger(SpawnPoints::from_asset(swarm, file));
    let particles = rig.particles(swarm);
    assert_eq!(particles.len(), 3);
    assert_eq!(particles[2].velocity, Vec3::new(-0.932_407_4, -0.864_731_46, 0.0));
}

#[test]
fn the_particles_of_a_survey_keep_its_spacing_near_the_worlds_zero() {
    let mut rig = Rig::new(Device::NoRenderer);
    let swarm = rig.swarm(Effect::new(2));
    let survey = cloud("a.xyz", "665187.52 5648349.89 0\n665187.53 5648349.91 0\n");
    rig.world().trigger(SpawnPoints::new(swarm, survey));
    let particles = rig.particles(swarm);
    let step = particles[1].position - particles[0].position;
    assert!(step.abs_diff_eq(Vec3::new(0.01, 0.02, 0.0), 1e-6), "{step}");
    assert!(particles[0].position.length() < 1.0);
}
