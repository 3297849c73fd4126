//! Counts the commands and the draws of frames with many swarms.

use bevy::{prelude::*, render::RenderApp};

use super::queue::Draws;
use crate::{
    prelude::*,
    rig::{Device, Rig},
};

/// The commands that the latest frame has queued.
#[derive(Resource, Default)]
struct Queued(usize);

fn counting_rig() -> Rig {
    let mut rig = Rig::with(Device::Native, |app| {
        let count = |compute: Res<Compute>, mut queued: ResMut<Queued>| {
            queued.0 = compute.queued_commands()
        };
        app.init_resource::<Queued>()
            .add_systems(PostUpdate, count.after(super::state::list_state_uploads));
    });
    rig.camera(100.0, 16);
    rig
}

/// The commands of the latest frame, its batches of particles, and the vertex stage's particles in those.
fn work_of(rig: &Rig) -> (usize, usize, usize) {
    let draws = rig.app.sub_app(RenderApp).world().resource::<Draws>();
    let batches = || draws.views.values().flat_map(|view| view.runs.iter().flatten());
    let particles = batches().flat_map(|batch| &batch.ranges).map(ExactSizeIterator::len).sum();
    (rig.app.world().resource::<Queued>().0, batches().count(), particles)
}

#[test]
fn a_thousand_like_swarms_take_the_commands_of_ten_and_idle_ones_none() {
    let mut rig = counting_rig();
    rig.spawn((ParticleSensor::sphere(1.0), Transform::default()));
    let mut emitters = Vec::new();
    let [ten, thousand] = [0..10, 10..1_000].map(|indices| {
        for index in indices {
            let effect = Effect::new(4)
                .with(Rate(60.0))
                .with(Lifetime::seconds(0.1))
                .with(Size(0.1 + index as f32 * 1e-3));
            let effect = rig.effect(effect.with(Blend::Alpha));
            emitters.extend([0.0, 1.0].map(|z| {
                rig.place(&effect, Vec3::new((index % 40) as f32, (index / 40) as f32, z))
            }));
        }
        rig.settle_all();
        rig.step(9);
        work_of(&rig)
    });
    assert_eq!((ten.0, ten.1), (thousand.0, thousand.1));
    assert!(ten.0 < 30 && ten.1 == 1, "{ten:?}");

    emitters.iter().for_each(|&emitter| rig.get_mut::<Emitter>(emitter).active = false);
    rig.step(12);
    assert_eq!(work_of(&rig), (0, 0, 0));
    let swarm = rig.swarm_fed_by(emitters[0]);
    assert_eq!(rig.stats(swarm).step, 30);
}

#[test]
fn instances_out_of_view_are_not_drawn() {
    let mut rig = counting_rig();
    let effect = rig.effect(Effect::new(64).with(Pulse::of(64)).with(Blend::Alpha));
    (0..100).for_each(|index| _ = rig.place(&effect, Vec3::X * 30.0 * index as f32));
    rig.settle_all();
    rig.step(1);
    assert_eq!(work_of(&rig).2, 2 * 64);
}
