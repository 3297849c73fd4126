//! A game that does everything at random, with bad values too.
//!
//! `MOTES_STRESS_FRAMES` and `MOTES_STRESS_SEED` make longer and other runs.

use std::time::Duration;

use bevy::{ecs::system::RunSystemOnce, prelude::*, time::TimeUpdateStrategy};
use bevy_motes::{StateImage, prelude::*};
use fastrand::Rng;

use crate::{
    behaviour::behaviour,
    rig::{Device, FRAME, Rig},
    twins::{WANDER, add_twin},
};

const MOST_SWARMS: usize = 6;
const MOST_PROPS: usize = 12;

struct Game {
    rig: Rig,
    dice: Rng,
    swarms: Vec<Entity>,
    props: Vec<Entity>,
    file: Handle<Effect>,
    wander: Behaviour,
}

impl Game {
    /// Mostly up to `usual`.
    fn number(&mut self, usual: f32) -> f32 {
        let wild =
            [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -1.0, 1e-30, 1e8, 1e17, f32::MAX];
        if self.dice.u8(..12) == 0 {
            wild[self.dice.usize(..wild.len())]
        } else {
            usual * self.dice.f32()
        }
    }

    fn vector(&mut self, usual: f32) -> Vec3 {
        Vec3::new(self.number(usual), usual * self.dice.f32(), self.number(usual)) - usual / 2.0
    }

    fn place(&mut self) -> Transform {
        Transform::from_translation(self.vector(6.0)).with_scale(Vec3::splat(self.number(2.0)))
    }

    fn effect(&mut self) -> Effect {
        let capacity = [0, 1, 63, 257, 257, 900, 900, 4_200, u32::MAX][self.dice.usize(..9)];
        let mut effect = Effect::new(capacity)
            .with(Rate(self.number(900.0)))
            .with(Lifetime::seconds(self.number(1.0)));
        for _ in 0..self.dice.u8(..6) {
            let (number, vector) = (self.number(1.0), self.vector(9.0));
            match self.dice.u8(..25) {
                0 => effect.set(Gravity(vector)),
                1 => effect.set(Drag(number)),
                2 => effect.set(Launch::any_direction(9.0 * number).inherit(0.5)),
                3 => effect.set(Shape::cuboid(vector.abs())),
                4 => effect.set(WhenFull::Recycle),
                5 => effect.set(Octree::default()),
                6 => effect.set(Collision::bounce(0.5).radius(number)),
                7 => effect.set(Collision::stick()),
                8 => effect.set(CurlNoise::new(1.0, number)),
                9 => effect.set(Trail::new(number).segments(2)),
                10 => effect.set(Blend::Alpha),
                11 => effect.set(MutualCollision::new(0.1 * number)),
                12 => effect.set(Flocking::new(number, 2.0).avoid(1.0)),
                13 => effect.set(Fluid::new(0.2 * number)),
                14 => effect.set(MutualGravity::new(number)),
                15 => effect.set(SubEmitter::on_death(self.file.clone(), 2)),
                16 => effect.set(Space::Local),
                17 => effect.set(Backend::Cpu),
                18 => effect.set(HalfPrecision),
                19 => effect.set(TimeBudget(Duration::from_micros(self.dice.u64(..300)))),
                20 => effect.set(RateOverDistance(number)),
                21 => effect.set(Sleep::UNSEEN.or_beyond(200.0 * number)),
                22 => {
                    effect.set(self.wander.clone().param("pace", vector.x).neighbours_within(0.2))
                }
                23 => effect.set(Pulse::of(self.dice.u32(..500)).repeated(3, number)),
                _ => effect.set(ReportDeaths),
            }
        }
        effect
    }

    fn keep(&mut self, bundle: impl Bundle) {
        self.props.push(self.rig.spawn(bundle));
    }

    /// Picks from the last snapshot, so the particle may be long dead.
    fn single_out(&mut self, swarm: Entity) {
        let (index, push) = (self.dice.usize(..), self.vector(9.0));
        let snapshot = self.rig.world().get::<ParticleSnapshot>(swarm);
        let Some(particle) = snapshot.and_then(|all| all.get(index.checked_rem(all.len())?)) else {
            return self.rig.insert(swarm, ReadParticles::once());
        };
        match self.dice.u8(..3) {
            0 => self.rig.world().trigger(KillParticle::new(particle.id)),
            1 => self.rig.world().trigger(PushParticle::new(particle.id, push)),
            _ => self.keep(FollowParticle::new(particle.id)),
        }
    }

    fn act_on(&mut self, swarm: Entity) {
        let (number, place) = (self.number(2.0), self.place());
        match self.dice.u8(..15) {
            0 => {
                let (effect, handle) =
                    (self.effect(), self.rig.get::<Swarm>(swarm).effect().clone());
                if handle != self.file {
                    self.rig.edit(&handle, |old| *old = effect);
                }
            }
            1 => self.rig.get_mut::<Swarm>(swarm).paused = self.dice.u8(..3) == 0,
            2 => self.rig.get_mut::<Swarm>(swarm).time_scale = number,
            3 => self.rig.get_mut::<Swarm>(swarm).clear(),
            4 | 5 => self.keep((Emitter::new(swarm).with_rate(number), place)),
            6 | 7 => {
                let count = [0, 1, 300, u32::MAX][self.dice.usize(..4)];
                self.rig
                    .world()
                    .trigger(Burst::new(swarm, count).at(place.translation).with_speed(number));
            }
            8 => {
                let points = (0..40)
                    .map(|_| Point::new(self.vector(4.0)).with_mass(self.number(1.0)))
                    .collect();
                self.rig.world().trigger(SpawnPoints::new(swarm, points));
            }
            9 => self.keep((
                SwarmProbe::new(swarm, Probe::sphere(Vec3::ZERO, number).listing(9)),
                place,
            )),
            10 => {
                let probes = [
                    Probe::nearest(place.translation, 5),
                    Probe::ray(Ray3d::new(place.translation, Dir3::X), number),
                ];
                _ = self
                    .rig
                    .world()
                    .run_system_once(move |swarms: Swarms| swarms.ask(swarm, probes));
            }
            11 => self.rig.insert(swarm, (ReadParticles::once(), ReadOctree::once())),
            12 | 13 => self.single_out(swarm),
            _ => {
                let state = StateImage::new(&mut self.rig.world().resource_mut(), 300);
                self.rig.insert(swarm, state);
            }
        }
    }

    fn act(&mut self) {
        let (number, place) = (self.number(2.0), self.place());
        match self.dice.u8(..24) {
            0 | 1 => {
                let effect = self.effect();
                let effect = if self.dice.u8(..5) == 0 {
                    self.file.clone()
                } else {
                    self.rig.effect(effect)
                };
                let swarm = self.rig.spawn(Swarm::new(effect));
                self.rig.insert(swarm, Emitter::new(swarm));
                self.swarms.push(swarm);
            }
            // Seldom, since each new text is compiled.
            2 if self.dice.u8(..40) == 0 => {
                let end = if self.dice.u8(..3) == 0 { "fn broken(" } else { "" };
                behaviour(&mut self.rig, "wander.wgsl", &format!("{WANDER}{end}"));
            }
            2 => {
                let text = format!(
                    "Effect(version: 1, capacity: {}, rate: {}, lifetime: 0.3)",
                    self.dice.u32(..500),
                    99.0 * number
                );
                self.rig.save("stress.motes.ron", &text);
            }
            3 => {
                self.keep((ParticleCollider::from(Sphere::new(number)), Hits::with_events(), place))
            }
            4 => self.keep((
                ForceField::new(Attractor::inverse_square(number)).within(3.0 * number),
                place,
            )),
            5 => self.keep((
                ParticleSensor::sphere(number).consuming(),
                FlockTarget::default(),
                place,
            )),
            6 | 7 if !self.props.is_empty() => {
                self.rig.insert(self.props[self.dice.usize(..self.props.len())], place)
            }
            _ if !self.swarms.is_empty() => {
                let swarm = self.swarms[self.dice.usize(..self.swarms.len())];
                self.act_on(swarm);
            }
            _ => {}
        }
        for (list, most) in [(&mut self.swarms, MOST_SWARMS), (&mut self.props, MOST_PROPS)] {
            if list.len() > most {
                self.rig.world().despawn(list.swap_remove(self.dice.usize(..list.len())));
            }
        }
    }

    /// Returns the particles that are alive.
    fn frame(&mut self) -> u64 {
        let length = [Duration::ZERO, Duration::from_secs(10)]
            .get(self.dice.usize(..60))
            .copied()
            .unwrap_or(FRAME);
        self.rig.world().insert_resource(TimeUpdateStrategy::ManualDuration(length));
        self.rig.frame();
        self.rig.take_faults();
        for error in self.rig.take_errors().iter().map(ToString::to_string) {
            assert!(
                ["`Probe`", "`Octree`", "not running", "wander.wgsl"]
                    .iter()
                    .any(|cause| error.contains(cause)),
                "{error}"
            );
        }
        let world = self.rig.world();
        let checked = |stats: &SwarmStats| {
            assert!(
                stats.spawned == u64::from(stats.alive) + stats.died
                    && stats.alive <= stats.capacity,
                "{stats:?}"
            );
            assert!(
                stats.bounds.is_none_or(|bounds| bounds.min.is_finite() && bounds.max.is_finite()),
                "{stats:?}"
            );
            u64::from(stats.alive)
        };
        world.query::<&SwarmStats>().iter(world).map(checked).sum()
    }

    /// The entities, images and bytes of storage that are left once the game has despawned its own.
    fn leftovers(&mut self) -> (usize, usize, u64) {
        self.swarms
            .drain(..)
            .chain(self.props.drain(..))
            .for_each(|entity| _ = self.rig.world().despawn(entity));
        (0..70).for_each(|_| _ = self.frame());
        let (bytes, world) = (self.rig.storage_bytes(), self.rig.world());
        (
            world.query::<&SwarmStatus>().iter(world).count(),
            world.resource::<Assets<Image>>().len(),
            bytes,
        )
    }
}

fn play(device: Device, usual_frames: u64) {
    let setting =
        |name, usual| std::env::var(name).map_or(usual, |text: String| text.parse().expect(name));
    let (frames, seed) =
        (setting("MOTES_STRESS_FRAMES", usual_frames), setting("MOTES_STRESS_SEED", 1));
    let mut rig = Rig::new(device);
    let path = rig.save("stress.motes.ron", "Effect(version: 1)");
    let file = rig.world().resource::<AssetServer>().load(path);
    let wander = behaviour(&mut rig, "wander.wgsl", WANDER);
    add_twin(&mut rig);
    rig.camera(8.0, 16);
    rig.clock().resume();
    rig.world().resource_mut::<Time<Virtual>>().set_max_delta(Duration::from_secs(60));
    let mut game = Game {
        rig,
        dice: Rng::with_seed(seed),
        swarms: Vec::new(),
        props: Vec::new(),
        file,
        wander,
    };
    let (baseline, mut busy_frames) = (game.leftovers(), 0);
    for frame in 1..=frames {
        if frame % 10_000 == 0 {
            eprintln!("frame {frame}");
        }
        game.act();
        busy_frames += u64::from(game.frame() > 0);
        // Some frames go by while kernels compile, but not so many that no swarm ever runs.
        if game.dice.u8(..8) == 0 {
            game.rig.settle_all();
        }
    }
    let left = game.leftovers();
    // The image in which kernels report their overruns stays.
    let images = baseline.1 + usize::from(device.checks_bounds());
    // So does the scene's buffer, which is as large as the most colliders and fields needed.
    assert!(
        (left.0, left.1) == (baseline.0, images) && left.2 <= baseline.2 + 16_384,
        "{left:?} after {baseline:?}"
    );
    assert!(busy_frames > frames / 2, "{busy_frames}");
}

#[test]
fn a_random_game_on_the_gpu() {
    play(Device::Native, 400);
}

#[test]
fn a_random_game_on_a_small_gpu() {
    play(Device::Downlevel, 300);
}

#[test]
fn a_random_game_on_the_cpu() {
    play(Device::WebGl2, 2_000);
}
