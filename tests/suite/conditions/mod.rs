//! Plays one small game under a plain condition and under varied ones, and compares what comes of it.

mod game;
mod replay;

use std::time::Duration;

use bevy::prelude::*;
use bevy_motes::prelude::*;
use game::{Scene, move_things, scenes};

use crate::{
    picture::{PIXELS, Picture},
    rig::{BACKENDS, Device, Rig},
};

/// The game lasts this long in its own time.
const LENGTH: Duration = Duration::from_millis(500);
const MOST_COPIES: u32 = 4;

#[derive(Resource, Clone, Copy, Debug)]
struct Condition {
    fps: u32,
    /// This frame takes a quarter of a second.
    hitch: Option<u32>,
    speed: f32,
    moves_in_fixed_update: bool,
    /// The transform of the whole world, with its camera. It keeps up pointing up, since gravity stays as it is.
    world: Transform,
    /// How often each scene is placed. The other copies are out of view.
    copies: u32,
    /// Things that need new kernels appear far away, in the third frame.
    has_newcomers: bool,
}

const PLAIN: Condition = Condition {
    fps: 60,
    hitch: None,
    speed: 1.0,
    moves_in_fixed_update: false,
    world: Transform::IDENTITY,
    copies: 1,
    has_newcomers: false,
};

impl Condition {
    /// How far a particle may be from its place in the plain game.
    fn slack(&self) -> f32 {
        // What moves in `FixedUpdate` is followed one tick late. Shorter steps follow forces more closely.
        let of_time = if self.moves_in_fixed_update || self.speed < 1.0 { 0.05 } else { 0.002 };
        of_time + 4e-6 * self.world.translation.length()
    }
}

/// What has come of one swarm, in the space of its scene.
struct Outcome {
    name: String,
    is_chaotic: bool,
    is_child: bool,
    spawned: u64,
    hits: u64,
    /// What all contact has given its prop.
    impulse: Vec3,
    positions: Vec<Vec3>,
}

impl Outcome {
    /// The middle of its particles, and their mean distance from that.
    fn crowd(&self) -> Vec4 {
        let count = self.positions.len() as f32;
        let middle = self.positions.iter().sum::<Vec3>() / count;
        middle.extend(self.positions.iter().map(|one| one.distance(middle)).sum::<f32>() / count)
    }

    /// Says how it differs from that of the plain game, if it does.
    fn difference(&self, plain: &Self, condition: &Condition) -> Option<String> {
        // Copies take turns at the random numbers, so then only counts and crowds can be compared.
        let is_alike = condition.copies == 1 && !self.is_chaotic;
        let is_exact = is_alike && condition.slack() < 0.003;
        let counts = |own: &Self| {
            [own.spawned, own.hits, own.positions.len() as u64].map(|count| count as f32)
        };
        let share = if is_exact {
            0.0
        } else if is_alike {
            0.06
        } else {
            0.25
        };
        let [found, expected] = [self, plain].map(counts);
        if found
            .iter()
            .zip(expected)
            .any(|(found, expected)| (found - expected).abs() > share * expected)
        {
            return Some(format!("born, hits and alive are {found:?}, not {expected:?}"));
        }
        if self.impulse.distance(plain.impulse) > (share + 0.02) * plain.impulse.length() {
            return Some(format!("the impulse is {}, not {}", self.impulse, plain.impulse));
        }
        let gap = self.crowd().distance(plain.crowd());
        if gap > if is_alike { condition.slack() } else { 0.15 } {
            return Some(format!("the crowd is {gap} off"));
        }
        let gaps =
            self.positions.iter().zip(&plain.positions).map(|(one, other)| one.distance(*other));
        let worst = gaps.fold(0.0, f32::max);
        // The normal of a hit reaches a sub-emitter in 8 bits for each axis of the world.
        let rounding =
            if self.is_child && condition.world.rotation != Quat::IDENTITY { 0.03 } else { 0.0 };
        (is_exact && worst > condition.slack() + rounding)
            .then(|| format!("a particle is {worst} off"))
    }
}

struct Game {
    rig: Rig,
    scenes: Vec<Scene>,
    camera: Entity,
    seed: u32,
}

impl Game {
    fn new(mut rig: Rig, seed: u32) -> Self {
        let is_fixed = |condition: Res<Condition>| condition.moves_in_fixed_update;
        rig.app.insert_resource(PLAIN);
        rig.app.add_systems(Update, move_things.run_if(not(is_fixed)));
        rig.app.add_systems(FixedUpdate, move_things.run_if(is_fixed));
        let (camera, scenes) = (rig.camera(12.0, PIXELS), scenes(&mut rig, MOST_COPIES));
        Self { rig, scenes, camera, seed }
    }

    fn run_frames(&mut self, condition: Condition, world: Entity) {
        let rig = &mut self.rig;
        let mut fixed = rig.world().resource_mut::<Time<Fixed>>();
        let overstep = fixed.overstep();
        fixed.discard_overstep(overstep);
        rig.set_game_speed(condition.speed);
        rig.clock().resume();
        let mut left = LENGTH.div_f32(condition.speed);
        for frame in 0.. {
            let time = Duration::from_secs(1)
                / if condition.hitch == Some(frame) { 4 } else { condition.fps };
            rig.set_frame_time(time.min(left));
            if condition.has_newcomers && frame == 2 {
                let field = ForceField::new(Wind::new(Vec3::X)).within(1.0).on_layers(Layers(!0));
                let sensor = ParticleSensor::sphere(1.0).consuming().on_layers(Layers(!0));
                rig.spawn((field, sensor, Transform::from_xyz(0.0, 500.0, 0.0), ChildOf(world)));
            }
            rig.frame();
            left = left.saturating_sub(time);
            if left < Duration::from_micros(1) {
                break;
            }
        }
        rig.clock().pause();
    }

    fn play(&mut self, condition: Condition) -> (Vec<Outcome>, Picture) {
        let rig = &mut self.rig;
        rig.app.insert_resource(condition);
        let world = rig.spawn((condition.world, Visibility::default()));
        rig.insert(self.camera, ChildOf(world));
        let mut placed = Vec::new();
        for (index, scene) in self.scenes.iter().enumerate() {
            let swarm =
                rig.spawn((Swarm::new(scene.effect.clone()).with_seed(self.seed), ChildOf(world)));
            let place = Vec3::new(
                (index % 4) as f32 * 3.0 - 4.5,
                [-5.0, -3.3, -1.6, 0.1, 4.5, 4.5][index / 4],
                0.0,
            );

            let copies = (0..condition.copies).map(|copy| {
                let parent = Transform::from_translation(place + Vec3::X * 50.0 * copy as f32);
                let parent = rig.spawn((parent, Visibility::default(), ChildOf(world)));
                scene.spawn(rig, swarm, parent)
            });
            placed.push((swarm, place, copies.collect::<Vec<_>>()[0]));
        }
        rig.settle_all();
        self.run_frames(condition, world);

        let rig = &mut self.rig;
        let picture = Picture::of(rig, self.camera);
        let swarms: Vec<_> =
            rig.world().query_filtered::<Entity, With<Swarm>>().iter(rig.world()).collect();
        swarms.iter().for_each(|&swarm| rig.insert(swarm, ReadParticles::once()));
        rig.until("the particles", |rig| {
            swarms
                .iter()
                .all(|&swarm| rig.world().get::<ParticleSnapshot>(swarm).is_some())
                .then_some(())
        });
        let to_world = condition.world.compute_affine().as_daffine3().inverse();
        let mut outcomes = Vec::new();
        for (scene, (swarm, place, prop)) in self.scenes.iter().zip(placed) {
            let world = rig.app.world();
            let hits = world.get::<Hits>(prop).map(Hits::total);
            let impulse = world.get::<ContactForce>(prop).map(ContactForce::total_impulse);
            let consumed = world.get::<SensorReading>(prop).map(|reading| reading.total_consumed);
            for (depth, &own) in
                [swarm].iter().chain(world.get::<Children>(swarm).into_iter().flatten()).enumerate()
            {
                if scene.name == "layers" && depth == 0 {
                    continue;
                }
                let mut particles: Vec<_> = rig.get::<ParticleSnapshot>(own).iter().collect();
                particles.sort_by_key(|particle| particle.id);
                let positions = particles
                    .iter()
                    .map(|one| to_world.transform_point3(one.position.into()).as_vec3() - place);
                outcomes.push(Outcome {
                    name: format!("{} at depth {depth}", scene.name),
                    is_chaotic: scene.is_chaotic,
                    is_child: depth > 0,
                    spawned: rig.get::<SwarmStats>(own).spawned / u64::from(condition.copies),
                    hits: hits.or(consumed).unwrap_or(0),
                    impulse: to_world.transform_vector3(impulse.unwrap_or_default()).as_vec3(),
                    positions: positions.filter(|position| position.x < 25.0).collect(),
                });
            }
        }
        rig.world().entity_mut(self.camera).remove::<ChildOf>();
        rig.world().despawn(world);
        (outcomes, picture)
    }
}

/// All that differs between the outcomes of a game and those of the plain one.
fn differences(
    condition: Condition,
    found: &(Vec<Outcome>, Picture),
    plain: &(Vec<Outcome>, Picture),
) -> Vec<String> {
    let pairs = found.0.iter().zip(&plain.0);
    let mut all: Vec<_> = pairs
        .filter_map(|(own, plain)| {
            Some(format!("{}: {}", own.name, own.difference(plain, &condition)?))
        })
        .collect();
    let pixels = found.1.pixels().zip(plain.1.pixels());
    // The last row of scenes has the chaotic ones.
    let change: f32 = pixels
        .filter(|((at, _), _)| at.y < 1.8)
        .map(|((_, one), (_, other))| (one.x - other.x).abs())
        .sum();
    let most = if condition.copies > 1 { 0.6 } else { 0.02 + 4.0 * condition.slack() };
    let change = change / plain.1.total().x;
    all.extend((change > most).then(|| format!("the picture differs by {change}")));
    all.iter().map(|difference| format!("{difference}, under {condition:?}")).collect()
}

fn seed() -> u32 {
    std::env::var("MOTES_CONDITIONS_SEED").map_or(1, |seed| seed.parse().unwrap())
}

#[test]
fn a_game_comes_out_the_same_under_any_condition() {
    let mut random = fastrand::Rng::with_seed(seed().into());
    let far = Vec3::new(random.f32(), 0.1, -random.f32()) * 3_000.0;
    let turned = Transform::from_rotation(Quat::from_rotation_y(6.0 * random.f32()));
    let mirrored = turned.with_scale(Vec3::new(-1.0, 1.0, 1.0));
    let conditions = [
        Condition { fps: 10, ..PLAIN },
        Condition { fps: random.u32(100..=240), ..PLAIN },
        Condition { hitch: Some(random.u32(..10)), ..PLAIN },
        Condition { speed: 16.0, ..PLAIN },
        Condition { speed: 0.25, fps: 20, ..PLAIN },
        Condition { moves_in_fixed_update: true, fps: random.u32(20..50), ..PLAIN },
        Condition { moves_in_fixed_update: true, speed: 16.0, ..PLAIN },
        Condition { world: turned.with_translation(far), fps: 20, ..PLAIN },
        Condition { world: mirrored, fps: 30, ..PLAIN },
        Condition { copies: MOST_COPIES, fps: 20, ..PLAIN },
    ];
    let mut faults = Vec::new();
    for device in BACKENDS {
        let mut game = Game::new(
            if device == Device::Native {
                Rig::with_late_pipelines(device)
            } else {
                Rig::new(device)
            },
            seed(),
        );
        let plain = game.play(PLAIN);
        assert!(
            plain.0.iter().all(|outcome| outcome.positions.len() >= 5) && plain.1.total().x > 20.0
        );
        for condition in [Condition { has_newcomers: true, ..PLAIN }].into_iter().chain(conditions)
        {
            let found = differences(condition, &game.play(condition), &plain);
            faults.extend(found.into_iter().map(|fault| format!("{device:?}: {fault}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
