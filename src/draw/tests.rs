//! Counts the commands and the draws of frames with many swarms.

use std::time::Duration;

use bevy::{prelude::*, render::RenderApp, time::TimeUpdateStrategy};

use super::{data_texture::BufferSource, list::DrawList, pipeline::Pipelines, queue::Draws};
use crate::{
    StateImage,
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
    let batches =
        || draws.views.values().flat_map(|view| view.runs.iter().flatten().chain(&view.solids));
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

/// Places an effect 20 times, of which two are in view, and moves it in each of five steps. Returns how many particles
/// the vertex stage is then given.
fn drawn_of_a_row(rig: &mut Rig, effect: Effect) -> usize {
    let effect = rig.effect(effect);
    let row: Vec<_> =
        (0..20).map(|index| rig.place(&effect, Vec3::X * 30.0 * index as f32)).collect();
    rig.settle_all();
    for _ in 0..5 {
        row.iter().for_each(|&own| rig.get_mut::<Transform>(own).rotate_z(0.1));
        rig.step(1);
    }
    let (drawn, swarm) = (work_of(rig).2, rig.swarm_fed_by(row[0]));
    row.into_iter().chain([swarm]).for_each(|entity| _ = rig.world().despawn(entity));
    drawn
}

#[test]
fn moving_instances_are_culled_unless_their_particles_may_be_anywhere() {
    let mut rig = counting_rig();
    let smoke = Effect::new(64).with(Rate(3_840.0)).with(Blend::Alpha);
    let [killed, steered, scaled] = [
        "fn update(p: ptr<function, Particle>) { (*p).alive = (*p).position.y < 9.0; }",
        "fn update(p: ptr<function, Particle>) { (*p).velocity.y = 1.0; }",
        "fn size(p: Particle) -> f32 { return 3.0; }",
    ]
    .map(|function| {
        let text = format!("#import bevy_motes::behaviour::Particle\n{function}");
        smoke.clone().with(Behaviour::new(rig.add(Shader::from_wgsl(text, "own.wgsl"))))
    });
    let cases = [
        (smoke.clone(), 2),
        (smoke.clone().with(Space::Local), 2),
        (smoke.with(Flocking::new(1.0, 1.0)), 2),
        (killed, 2),
        (steered, 20),
        (scaled, 20),
    ];
    for (index, (effect, instances)) in cases.into_iter().enumerate() {
        assert_eq!(drawn_of_a_row(&mut rig, effect), instances * 64, "case {index}");
    }
}

#[test]
fn a_sub_emitter_has_room_for_each_event_once() {
    let mut rig = counting_rig();
    let sparks = rig.effect(Effect::new(10_000).with(Lifetime::seconds(0.01)));
    let effect = Effect::new(32).with(Pulse::of(32)).with(Invisible);
    let on_birth = effect.clone().with(SubEmitter::on_birth(sparks.clone(), 10));
    assert_eq!(drawn_of_a_row(&mut rig, on_birth), 0);

    let effect = rig.effect(effect.with(SubEmitter::on_death(sparks, 10)));
    rig.place(&effect, Vec3::ZERO);
    rig.settle_all();
    rig.run(0.5, 15, |_, _| {});
    assert_eq!(work_of(&rig).2, 320);
}

#[test]
fn depth_is_copied_only_while_soft_particles_are_in_view() {
    let mut rig = counting_rig();
    let copies_depth = |rig: &mut Rig| {
        rig.frames(3);
        rig.world().resource::<DrawList>().cameras.values().any(|list| list.copies_depth)
    };
    let swarm = rig.swarm(Effect::new(1).with(SoftEdges(1.0)));
    rig.world().trigger(Burst::new(swarm, 1).at(Vec3::X * 500.0));
    rig.step(1);
    assert!(!copies_depth(&mut rig));
    let swarm = rig.swarm(Effect::new(1).with(SoftEdges(1.0)).with(Lifetime::seconds(0.04)));
    rig.world().trigger(Burst::new(swarm, 1));
    rig.step(1);
    assert!(copies_depth(&mut rig));
    rig.step(3);
    assert!(!copies_depth(&mut rig));
}

#[test]
fn a_view_has_the_images_of_liquids_only_while_it_sees_one() {
    let mut rig = counting_rig();
    // Whether there are pipelines, a copy of the depth, and the other images.
    let held = |rig: &mut Rig| {
        rig.frames(5);
        let render = rig.app.sub_app(RenderApp).world();
        let mut views = render.resource::<Draws>().views.values();
        [
            !render.resource::<Pipelines>().surfaces.is_empty(),
            render.resource::<DrawList>().cameras.values().any(|list| list.depth.is_some()),
            views.any(|view| view.surface_targets.is_some() || view.scene_color.is_some()),
        ]
    };
    rig.swarm_of(Effect::new(1), &[Point::new(Vec3::ZERO)]);
    assert_eq!(held(&mut rig), [false; 3]);
    let water = Effect::new(1).with(LiquidSurface::WATER);
    let [far, near] = [(500.0, false), (0.0, true)].map(|(x, is_seen)| {
        let swarm = rig.swarm_of(water.clone(), &[Point::new(Vec3::X * x)]);
        rig.step(1);
        assert_eq!(held(&mut rig), [true, true, is_seen]);
        swarm
    });
    [far, near].into_iter().for_each(|swarm| _ = rig.world().despawn(swarm));
    assert_eq!(held(&mut rig), [true, false, false]);
}

#[test]
fn a_swarm_can_be_sorted_and_fill_its_state_image_when_it_starts_however_late_that_is() {
    let mut rig = counting_rig();
    rig.world().insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(10)));
    let effect = rig.effect(Effect::new(8).with(Blend::Alpha));
    let sorted = rig.spawn(Swarm::new(effect.clone()));
    rig.world().trigger(Burst::new(sorted, 8));
    rig.settle(sorted);
    rig.step(1);
    let list = rig.world().resource::<DrawList>().cameras.values().next().unwrap();
    assert!(matches!(&list.groups[..], [group] if group.order.is_some()));

    let image = StateImage::new(&mut rig.world().resource_mut(), 8);
    let imaged = rig.spawn((Swarm::new(effect), image));
    rig.settle(imaged);
    let uploads = &rig.world().resource::<DrawList>().state_uploads;
    assert!(matches!(&uploads[..], [upload] if matches!(upload.source, BufferSource::Buffer(_))));
}

#[cfg(feature = "pbr")]
#[test]
fn liquids_are_drawn_after_the_sky_of_an_atmosphere() {
    let mut rig = Rig::with_lights(Device::Native);
    let camera = rig.camera(100.0, 16);
    rig.picture(camera);
    let schedules = rig.app.sub_app(RenderApp).world().resource::<Schedules>();
    let passes = schedules.get(bevy::core_pipeline::schedule::Core3d).unwrap().systems().unwrap();
    let names: Vec<_> = passes.map(|(_, system)| system.name().to_string()).collect();
    let place_of = |part| names.iter().position(|name| name.contains(part)).unwrap();
    assert!(place_of("render_sky") < place_of("draw_liquids"), "{names:#?}");
}
