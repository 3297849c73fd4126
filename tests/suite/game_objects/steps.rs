//! `MotesStep` runs once a step, and the game can take steps itself.

use std::time::Duration;

use bevy_motes::TakeStep;

use super::*;

/// A game that does all that it does in `MotesStep`.
#[derive(Resource, Clone)]
pub struct Game {
    pub step: u32,
    pub effect: Handle<Effect>,
    pub swarm: Entity,
    pub car: Entity,
    pub gun: Entity,
}

impl Game {
    pub fn start(rig: &mut Rig, effect: Effect) -> Self {
        let effect =
            effect.with(Rate(100.0)).with(Lifetime::between(0.2, 0.6)).with(Collision::bounce(0.5));
        let effect =
            rig.effect(effect.with(Launch::along(Dir3::NEG_Y, 3.0).spread(0.5).inherit(0.5)));
        let swarm = rig.spawn(Swarm::new(effect.clone()).with_seed(1));
        let car = rig.spawn((Transform::default(), Visibility::default()));
        rig.spawn((
            ParticleCollider::from(Cuboid::new(4.0, 0.2, 4.0)),
            Hits::default(),
            ChildOf(car),
        ));
        let gun = rig.spawn((
            Emitter::new(swarm).with_tag(3),
            Transform::from_xyz(0.0, 0.5, 0.0),
            ChildOf(car),
        ));
        rig.settle_all();
        let game = Self { step: 0, effect, swarm, car, gun };
        rig.world().insert_resource(game.clone());
        game
    }

    pub fn pose_after(step: u32) -> Transform {
        let time = step as f32 / 60.0;
        Transform::from_xyz((5.0 * time).sin(), 4.0 * time * time, 0.0)
            .with_rotation(Quat::from_rotation_z(0.4 * time))
    }

    pub fn play(
        mut commands: Commands,
        game: Option<ResMut<Self>>,
        mut effects: ResMut<Assets<Effect>>,
        (mut transforms, mut emitters): (Query<&mut Transform>, Query<&mut Emitter>),
    ) {
        let Some(mut game) = game else {
            return;
        };
        game.step += 1;
        let Self { step, swarm, car, gun, .. } = *game;
        // The car stands still for a while, and nothing touches it then.
        if !(20..24).contains(&step) {
            *transforms.get_mut(car).unwrap() = Self::pose_after(step);
        }
        emitters.get_mut(gun).unwrap().active = step % 11 < 7;
        effects.get_mut(&game.effect).unwrap().set(Gravity(Vec3::NEG_Y * (step % 5) as f32));
        if step % 4 == 1 {
            let unit = Unit { health: step as i32 % 9, ..default() };
            commands.trigger(
                Burst::new(swarm, 3)
                    .at(Self::pose_after(step).translation + Vec3::Y)
                    .with_attributes(unit),
            );
        }
        commands.trigger(
            ChangeAttributes::within(swarm, Volume::sphere(Vec3::X, 1.0)).add("health", -1),
        );
    }
}

#[test]
fn a_game_in_the_step_schedule_plays_out_alike_at_any_frame_rate_and_by_any_driver() {
    const STEPS: u32 = 36;
    let drivers: [fn(&mut Rig); 7] = [
        |rig| rig.step(STEPS),
        |rig| rig.run(0.6, 20, |_, _| {}),
        |rig| rig.run(0.6, 145, |_, _| {}),
        // A hitch.
        |rig| rig.run(0.6, 5, |_, _| {}),
        |rig| {
            rig.set_game_speed(0.25);
            rig.run(2.4, 30, |_, _| {});
            rig.set_game_speed(1.0);
        },
        |rig| (0..STEPS).for_each(|_| TakeStep.apply(rig.world())),
        |rig| {
            (0..STEPS / 4).for_each(|_| {
                (0..4).for_each(|_| TakeStep.apply(rig.world()));
                rig.frames(2);
            })
        },
    ];
    on_both_backends(|rig| {
        rig.app.add_systems(MotesStep, Game::play);
        let effect = units(rig, 200);
        let mut outcomes = drivers.iter().map(|driver| {
            let game = Game::start(rig, effect.clone());
            driver(rig);
            let outcome = (
                rig.world().resource::<Game>().step,
                state_of(&rig.snapshot(game.swarm)),
                rig.stats(game.swarm).died,
            );
            [game.swarm, game.car].into_iter().for_each(|entity| _ = rig.world().despawn(entity));
            outcome
        });
        let first = outcomes.next().unwrap();
        assert!(first.0 == STEPS && first.1.len() > 10 && first.2 > 10, "{first:?}");
        outcomes
            .enumerate()
            .for_each(|(index, outcome)| assert_eq!(outcome, first, "driver {}", index + 1));
    });
}

#[test]
fn what_moves_or_flashes_once_a_frame_is_as_smooth_and_as_visible_beside_the_step_schedule() {
    on_both_backends(|rig| {
        rig.app.add_systems(MotesStep, |time: Res<Time>| {
            assert!((time.delta_secs() - 1.0 / 60.0).abs() < 1e-7)
        });
        let trail = rig.swarm(Effect::new(999).with(Rate(120.0)));
        let flash = rig.swarm(Effect::new(9).with(Lifetime::seconds(0.01)).with(Pulse::of(1)));
        let emitter = rig.spawn(Emitter::new(trail));
        rig.frame();
        rig.run(0.5, 20, |rig, time| {
            rig.get_mut::<Transform>(emitter).translation.x = 12.0 * time;
            if time == 0.5 {
                rig.world().trigger(Burst::new(flash, 2));
                rig.spawn(Emitter::new(flash));
            }
        });
        let particles = rig.particles(trail);
        assert_eq!((particles.len(), rig.particles(flash).len()), (60, 3));
        for pair in particles.windows(2) {
            assert!((pair[1].position.x - pair[0].position.x - 0.1).abs() < 1e-3, "{pair:?}");
        }
    });
}

#[test]
fn steps_from_fixed_update_sweep_each_tick_and_cannot_nest() {
    let mut rig = Rig::new(Device::NoRenderer);
    let swarm = rig.swarm_of(Effect::new(1).with(Collision::die()), &[Point::new(Vec3::X * 5.0)]);
    let hammer = rig.spawn((ParticleCollider::from(Sphere::new(0.1)), Hits::default()));
    // It goes there and back within one frame, so only the poses of the ticks show the blow.
    let swing = move |mut commands: Commands, mut transforms: Query<&mut Transform>| {
        let x = &mut transforms.get_mut(hammer).unwrap().into_inner().translation.x;
        *x = 10.0 - *x;
        commands.queue(TakeStep);
    };
    rig.frame();
    rig.app
        .add_systems(FixedUpdate, swing)
        .add_systems(MotesStep, |mut commands: Commands| commands.queue(TakeStep));
    rig.world().insert_resource(Time::<Fixed>::from_seconds(0.02));
    rig.set_frame_time(Duration::from_millis(40));
    rig.frame();
    rig.set_frame_time(Duration::ZERO);
    assert_eq!((rig.stats(swarm).step, rig.get::<Hits>(hammer).total()), (2, 1));
}
