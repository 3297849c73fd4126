//! Users' kernels read and write the particles of two swarms.

use bevy::ecs::system::RunSystemOnce;

use super::*;

/// Each hunter takes the place and the health of the prey whose tag is one more than its own, and kills it.
const HUNT: &str = "
#import bevy_motes::{swarm, other_swarm}
@group(0) @binding(0) var<storage, read_write> eaten: array<vec2<u32>>;
@compute @workgroup_size(64)
fn hunt(@builtin(global_invocation_id) thread: vec3<u32>) {
    let own = thread.x;
    for (var prey = 0u; prey < 64u && swarm::is_alive(own); prey++) {
        if other_swarm::is_alive(prey) && other_swarm::tag_of(prey) == swarm::tag_of(own) + 1u {
            eaten[swarm::id_of(own).x] = other_swarm::id_of(prey);
            swarm::set_position(own, other_swarm::position_of(prey));
            swarm::set_attribute(own, 0u, other_swarm::attribute_of(prey, 0u));
            swarm::set_attribute(own, 3u, other_swarm::attribute_of(prey, 1u));
            swarm::set_age(own, 0.5);
            other_swarm::kill(prey);
        }
    }
}";

#[test]
fn a_kernel_reads_and_writes_ids_positions_attributes_and_life_in_two_swarms() {
    on_both_gpus(|rig| {
        let (kernel, deaths) = (rig.kernel(HUNT, "hunt"), rig.record::<ParticleDied>());
        let effect = units(rig, 64).with(ReportDeaths);
        let [hunters, prey] =
            [effect.clone().with(HalfPrecision), effect].map(|effect| rig.swarm(effect));
        for index in 0..5 {
            let unit = Unit { health: 70_000 + index as i32, heat: index as f32, ..default() };
            rig.world().trigger(
                Burst::new(prey, 1)
                    .at(Vec3::X * index as f32)
                    .with_tag(index)
                    .with_attributes(unit),
            );
            rig.world().trigger(Burst::new(hunters, 1).with_tag(2 * index));
        }
        rig.step(1);
        let (before, eaten) = (rig.particles(prey), rig.compute().zeroed::<UVec2>(2).unwrap());
        let output = eaten.clone();
        let hunt = move |compute: Res<Compute>, swarms: Swarms| {
            let (own, other) =
                (swarms.particles(hunters).unwrap(), swarms.particles(prey).unwrap().as_other());
            compute
                .dispatch(&kernel, own.slots())
                .with(&own)
                .with(&other)
                .bind("eaten", &output)
                .run();
            other.ids()
        };
        let ids = rig.world().run_system_once(hunt).unwrap();
        let (hunting, own) = (rig.particles(hunters), attributes_of::<Unit>(rig, hunters));
        let eaten: Vec<_> =
            rig.compute().read_blocking(&eaten).unwrap().into_iter().map(ids).collect();
        assert_eq!(eaten, [before[1].id, before[3].id]);
        for (hunter, victim) in [(0, 1), (1, 3)] {
            assert_eq!(
                (hunting[hunter].position, hunting[hunter].age),
                (before[victim].position, 0.5)
            );
            assert_eq!(
                own[hunter],
                Unit { health: 70_000 + victim as i32, home: Vec2::Y * victim as f32, ..default() }
            );
        }
        assert_eq!((own[2], rig.particles(prey).len()), (Unit::default(), 3));
        rig.step(2);
        assert_eq!((rig.stats(prey).died, rig.stats(prey).alive), (2, 3));
        assert_eq!(Vec::from_iter(deaths().iter().map(|death| death.particle)), eaten);
    });
}
