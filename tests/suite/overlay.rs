//! The debug overlay, and diagnostics.

use bevy::{
    diagnostic::{DiagnosticPath, DiagnosticsStore},
    input::InputPlugin,
    prelude::*,
};
use bevy_motes::{
    DebugBuffer, GpuTimings, MotesDiagnosticsPlugin, OverlayPage, ParticleView, prelude::*,
};

use crate::{
    picture::{PIXELS, Picture, SIDE},
    reference::uniform,
    rig::{BACKENDS, Device, Rig},
};

pub fn overlay(rig: &mut Rig) -> Mut<'_, DebugOverlay> {
    rig.world().resource_mut()
}

pub fn shown(device: Device) -> Rig {
    Rig::with(device, |app| {
        _ = app.add_plugins(DebugOverlayPlugin::default()).insert_resource(DebugOverlay::shown())
    })
}

/// The buttons and then the lines, in their order.
fn texts(rig: &mut Rig) -> Vec<(Entity, String)> {
    rig.frames(4);
    let world = rig.world();
    let root = world.query_filtered::<Entity, (With<Node>, Without<ChildOf>)>().iter(world).next();
    let (mut children, mut lines) = (world.query::<&Children>(), world.query::<(Entity, &Text)>());
    let all: Vec<_> = root
        .iter()
        .flat_map(|&root| {
            children.query(world).iter_descendants_depth_first(root).collect::<Vec<_>>()
        })
        .collect();
    lines
        .iter_many(world, all)
        .filter(|(_, text)| !text.is_empty())
        .map(|(entity, text)| (entity, text.0.clone()))
        .collect()
}

/// With single spaces.
fn text(rig: &mut Rig) -> String {
    texts(rig).iter().flat_map(|(_, text)| text.split_whitespace()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_says(rig: &mut Rig, parts: &[&str]) {
    let text = text(rig);
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

fn press(rig: &mut Rig, label: &str) {
    let (button, _) = texts(rig).into_iter().find(|(_, text)| text.contains(label)).expect(label);
    rig.insert(button, Interaction::Pressed);
    rig.frame();
}

#[test]
fn it_reads_and_times_nothing_until_its_key_is_pressed() {
    let mut rig = Rig::with(Device::Native, |app| {
        _ = app.add_plugins((InputPlugin, DebugOverlayPlugin::default()))
    });
    let swarm = rig.swarm_of(Effect::new(20_000).with(Octree::default()), &uniform(12_345, 1));
    overlay(&mut rig).particles = ParticleView::Speed;
    let storage = rig.compute().memory().storage_bytes;
    for is_on in [false, true, false] {
        let says = text(&mut rig);
        assert_eq!(
            [
                says.contains("12,345 particles"),
                !says.is_empty(),
                rig.world().entity(swarm).contains::<ReadOctree>(),
                rig.world().contains_resource::<GpuTimings>()
            ],
            [is_on; 4]
        );
        if is_on {
            assert_eq!(rig.get::<OctreeSnapshot>(swarm).len(), 1 + 8 + 64 + 512);
        } else {
            assert_eq!(rig.compute().memory().storage_bytes, storage);
        }
        for state in [bevy::input::ButtonState::Pressed, bevy::input::ButtonState::Released] {
            let (logical_key, window) = (bevy::input::keyboard::Key::F3, Entity::PLACEHOLDER);
            rig.world().write_message(bevy::input::keyboard::KeyboardInput {
                key_code: KeyCode::F3,
                logical_key,
                state,
                text: None,
                repeat: false,
                window,
            });
        }
    }
}

#[test]
fn a_swarm_s_page_has_its_figures_and_says_where_there_are_no_timers() {
    for (device, parts) in [
        (Device::Native, ["on the GPU, which can", "update"]),
        (Device::WebGpu, ["on the GPU", "has no timers"]),
        (Device::WebGl2, ["on the CPU, as the device has no compute", "update"]),
    ] {
        let rig = &mut shown(device);
        let swarm = rig.swarm(Effect::new(1_500));
        rig.insert(swarm, Name::new("rain"));
        rig.world().trigger(Burst::new(swarm, 1_700));
        press(rig, "rain");
        (0..3).for_each(|_| press(rig, "step"));
        assert_says(
            rig,
            &[
                "rain runs",
                "alive 1,500 of 1,500",
                "spawned 1,500, dropped 200",
                "step 3, read back in 1 frame ",
            ],
        );
        assert_says(rig, &parts);
        press(rig, "pause");
        assert!(!rig.clock().is_paused());
    }
}

#[test]
fn a_hundred_swarms_are_all_listed_in_short_leaves() {
    let rig = &mut shown(Device::WebGl2);
    let effect = rig.effect(Effect::new(10));
    (0..100).for_each(|index| {
        _ = rig.spawn((
            Swarm::new(effect.clone()),
            Name::new(format!("torch{index} {}", "é".repeat(99))),
        ))
    });
    let mut listed = Vec::new();
    for leaf in 1..=4 {
        let lines = texts(rig);
        assert!(lines.len() <= 44 && lines.iter().all(|(_, line)| line.len() <= 60));
        listed.extend(lines.iter().filter_map(|(_, line)| {
            line.strip_prefix("torch")?.split(' ').next()?.parse::<u32>().ok()
        }));
        press(rig, &format!("{leaf}/4"));
    }
    listed.sort();
    assert!(listed.into_iter().eq(0..100));
}

#[test]
fn particles_take_the_colours_of_each_quantity_and_one_can_be_picked() {
    const LOW: [f32; 3] = [0.02, 0.01, 0.319];
    const HIGH: [f32; 3] = [1.0, 0.787, 0.01];
    for device in BACKENDS {
        let rig = &mut shown(device);
        let camera = rig.camera(SIDE, PIXELS);
        // An old, slow crowd on the left, and a young, fast loner on the right.
        let crowd: Vec<_> = uniform(12, 1)
            .iter()
            .map(|point| Point::new(point.position * 1e-3 - Vec3::X * 2.0))
            .collect();
        let swarm =
            rig.swarm_of(Effect::new(20).with(Size(1.0)).with(Tint(LinearRgba::RED)), &crowd);
        rig.step(2);
        rig.world().trigger(SpawnPoints::new(
            swarm,
            [Point::new(Vec3::X * 2.0).with_velocity(Vec3::Y * 3.0)].into_iter().collect(),
        ));
        for (view, left, right) in [
            (ParticleView::Speed, Some(LOW), HIGH),
            (ParticleView::Age, Some(HIGH), LOW),
            (ParticleView::Density, None, LOW),
            (ParticleView::Neighbours, Some(HIGH), LOW),
        ] {
            overlay(rig).particles = view;
            rig.frames(6);
            let picture = Picture::of(rig, camera);
            picture.assert_at(2.0, 0.0, right);
            left.inspect(|&left| picture.assert_at(-2.0, 0.0, left));
        }
        overlay(rig).pick(Ray3d::new(Vec3::new(2.2, 0.0, 9.0), Dir3::NEG_Z));
        overlay(rig).slice = Some(Dir3::Z);
        rig.step(20);
        assert_says(
            rig,
            &[
                "particle 12: age 0.333",
                "at [2.000, 1.000, 0.000]",
                "blue is 0.000, yellow 11.000",
                "slice: up to 12 in a pixel",
            ],
        );
        let picked = overlay(rig).picked().unwrap().id;
        rig.world().trigger(KillParticle::new(picked));
        overlay(rig).particles = ParticleView::Own;
        rig.step(5);
        assert_eq!(
            (overlay(rig).picked(), Picture::of(rig, camera).at(-2.0, 0.0)),
            (None, Vec3::X)
        );
    }
}

#[test]
fn errors_show_with_their_source_until_they_are_mended_and_logs_and_buffers_show() {
    let kernel = |value: &str| {
        format!(
            "#import bevy_motes::log::log_float\n@compute @workgroup_size(1) fn say() {{ log_float(4u, {value}); }}"
        )
    };
    let rig = &mut shown(Device::Native);
    let (compute, path) = (rig.compute(), rig.save("say.wgsl", &kernel("nonsense")));
    let say = compute.kernel(path, "say");
    let emitter = rig.spawn(ParticleCollider::from(Sphere::new(-1.0)));
    rig.until("the error", |rig| rig.take_errors().pop());
    press(rig, "2 errors");
    assert_says(rig, &["say.wgsl:2", "nonsense", "^^^^^^^^", "`ParticleCollider`"]);

    rig.insert(emitter, ParticleCollider::from(Sphere::new(1.0)));
    rig.save("say.wgsl", &kernel("2.5"));
    rig.until("the fix", |rig| text(rig).contains("0 errors").then_some(()));
    compute.dispatch(&say, 1).run();
    press(rig, "log");
    assert_says(rig, &["`say`", "tag 4: 2.5"]);

    rig.spawn((
        Name::new("heat"),
        DebugBuffer::new(&compute.buffer(&[3_i32, -7, 0, 5, 1]).unwrap(), 2),
    ));
    overlay(rig).page = OverlayPage::Buffers;
    assert_says(rig, &["heat: from -7 to 5"]);
    let world = rig.world();
    let handles: Vec<_> =
        world.query::<&ImageNode>().iter(world).map(|node| node.image.clone()).collect();
    let image =
        handles.iter().find_map(|handle| world.resource::<Assets<Image>>().get(handle)).unwrap();
    assert!(
        image.size() == UVec2::new(2, 3) && image.get_color_at(1, 1).unwrap().to_srgba().red == 1.0
    );
    assert_eq!(rig.take_faults().len(), 1);
}

#[test]
fn diagnostics_sum_the_figures_by_name() {
    let mut rig = Rig::with(Device::Native, |app| {
        _ = app.add_plugins(MotesDiagnosticsPlugin::default()).init_resource::<GpuTimings>()
    });
    let swarms = [("a/b", Backend::Gpu, 30), ("a/b", Backend::Cpu, 5), ("other", Backend::Gpu, 2)]
        .map(|(name, backend, count)| {
            let swarm = rig.swarm(Effect::new(20).with(backend));
            rig.insert(swarm, Name::new(name));
            rig.world().trigger(Burst::new(swarm, count));
            swarm
        });
    let value = |rig: &mut Rig, path: &str| {
        rig.world()
            .resource::<DiagnosticsStore>()
            .get(&DiagnosticPath::new(format!("motes/{path}")))?
            .value()
    };
    rig.step(4);
    let paths = [
        "alive",
        "swarms/a_b/alive",
        "swarms/a_b/dropped",
        "swarms/a_b/on_cpu",
        "swarms/other/capacity",
        "delay",
        "events_lost",
    ];
    assert_eq!(
        paths.map(|path| value(&mut rig, path).unwrap()),
        [27.0, 25.0, 10.0, 1.0, 20.0, 1.0, 0.0]
    );
    assert!(value(&mut rig, "swarms/other/time/update").is_some());
    rig.world().despawn(swarms[2]);
    rig.frame();
    assert_eq!(
        (value(&mut rig, "alive"), value(&mut rig, "swarms/other/alive")),
        (Some(25.0), None)
    );
}

#[test]
fn a_fault_stands_through_edits_until_it_is_mended() {
    let mut rig = shown(Device::WebGl2);
    overlay(&mut rig).page = OverlayPage::Errors;
    let swarm = rig.swarm(Effect::new(1));
    let emitter = rig.spawn(Emitter::new(swarm).with_rate(f32::INFINITY));
    for _ in 0..3 {
        rig.get_mut::<Emitter>(emitter).size += 1.0;
        assert_says(&mut rig, &["the rate of `Emitter`"]);
    }
    rig.get_mut::<Emitter>(emitter).rate = 1.0;
    assert!(!text(&mut rig).contains("the rate of `Emitter`"));
    assert_eq!(rig.take_faults().len(), 1);
}
