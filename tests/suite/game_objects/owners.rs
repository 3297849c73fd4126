//! Particles know who made them, and can have layers of their own.

use super::*;

#[test]
fn hits_and_deaths_name_their_emitter_and_tag_and_teams_share_one_effect() {
    const TEAMS: [Layers; 2] = [Layers(2), Layers(4)];
    on(&[Device::WebGpu, Device::Downlevel, Device::WebGl2], |rig| {
        let shards = rig.effect(Effect::new(9).with(Lifetime::seconds(0.02)).with(ReportDeaths));
        let shots = Effect::new(9)
            .with(Pulse::of(1))
            .with(Launch::velocity(Vec3::X * 60.0))
            .with(Collision::die());
        let shots = rig.effect(shots.with(ReportDeaths).with(SubEmitter::on_death(shards, 1)));
        let walls = [0, 1].map(|team| {
            let wall = ParticleCollider::from(Cuboid::new(0.1, 9.0, 9.0)).on_layers(TEAMS[team]);
            rig.spawn((
                wall,
                Hits::with_events(),
                Transform::from_xyz(3.0 + 2.0 * team as f32, 0.0, 0.0),
            ))
        });
        let (hits, deaths) = (rig.record::<ParticleHit>(), rig.record::<ParticleDied>());
        let guns = [0, 1].map(|team| {
            rig.spawn(Emitter::new(&shots).with_tag(10 + team as u32).on_layers(TEAMS[team]))
        });
        let thrower = rig.spawn(());
        rig.world()
            .trigger(Burst::new(&shots, 1).with_tag(12).on_layers(TEAMS[1]).fired_by(thrower));
        rig.world().trigger(Burst::new(&shots, 1).with_tag(13).on_layers(TEAMS[0]));
        let swarm = rig.swarm_fed_by(guns[0]);
        rig.step(1);
        // The shots in flight keep what they were fired with.
        rig.get_mut::<Emitter>(guns[0]).tag = 77;
        rig.world().despawn(guns[1]);
        let expected = [(10, Some(guns[0])), (11, Some(guns[1])), (12, Some(thrower)), (13, None)];
        let mut flying: Vec<_> =
            rig.particles(swarm).iter().map(|own| (own.tag, own.emitter)).collect();
        flying.sort();
        assert_eq!(flying, expected);
        rig.step(12);
        rig.frames(3);
        let mut seen: Vec<_> =
            hits().iter().map(|hit| ((hit.tag, hit.emitter), hit.entity)).collect();
        seen.sort();
        assert_eq!(
            seen,
            expected.into_iter().zip([0, 1, 1, 0].map(|team| walls[team])).collect::<Vec<_>>()
        );
        let mut seen: Vec<_> = deaths().iter().map(|death| (death.tag, death.emitter)).collect();
        seen.sort();
        assert_eq!(seen, expected.into_iter().flat_map(|own| [own; 2]).collect::<Vec<_>>());
    });
}

#[test]
fn fields_sensors_and_changes_heed_the_layers_of_each_particle() {
    on_both_backends(|rig| {
        rig.spawn(ForceField::new(Gravity(Vec3::Y * 60.0)).on_layers(Layers(2)));
        let sensor = rig.spawn(ParticleSensor::sphere(99.0).on_layers(Layers(4)));
        let (plain, effect) = (rig.effect(Effect::new(9)), units(rig, 9));
        let (plain, swarm) = (rig.spawn(Swarm::new(plain)), rig.swarm(effect));
        for swarm in [plain, swarm] {
            rig.world().trigger(Burst::new(swarm, 1));
            [2, 4, 0]
                .into_iter()
                .for_each(|mask| rig.world().trigger(Burst::new(swarm, 1).on_layers(Layers(mask))));
        }
        rig.settle_all();
        rig.step(1);
        for swarm in [plain, swarm] {
            let speeds: Vec<_> =
                rig.particles(swarm).iter().map(|own| own.velocity.y.round()).collect();
            assert_eq!(speeds, [0.0, 1.0, 0.0, 0.0]);
        }
        assert_eq!(rig.get::<SensorReading>(sensor).count, 2);
        let all = ChangeAttributes::within(swarm, Volume::sphere(Vec3::ZERO, 9.0));
        rig.world().trigger(all.clone().add("ammo", 1));
        rig.world().trigger(all.add("ammo", 10).on_layers(Layers(5)));
        assert_eq!(
            attributes_of::<Unit>(rig, swarm).iter().map(|unit| unit.ammo).collect::<Vec<_>>(),
            [11, 1, 11, 1]
        );
    });
}
