//! The game goes on the same after a rewind, a restore or a shift of the origin.

use bevy_motes::{ShiftOrigin, TakeStep};

use super::{game::Moving, *};
use crate::game_objects::{fighters, saving::save, state_of};

/// The steps before the save, and as many after it.
const HALF: u32 = 14;

/// The steps that the game has taken.
#[derive(Resource, Default)]
struct Progress(u32);

/// Where a thing that moves was before the first step.
#[derive(Component)]
struct Start(Transform);

fn pose_things(progress: Res<Progress>, mut things: Query<(&Moving, &Start, &mut Transform)>) {
    for (moving, Start(start), mut transform) in &mut things {
        *transform = *start;
        moving.advance(&mut transform, progress.0 as f32 / 60.0);
    }
}

/// All scenes, played in `MotesStep`.
struct Replay {
    rig: Rig,
    scenes: Vec<Scene>,
    camera: Entity,
    world: Entity,
    swarms: Vec<Entity>,
    props: Vec<Entity>,
}

/// What has come of one swarm or child.
struct Member {
    name: String,
    is_chaotic: bool,
    state: Vec<String>,
    totals: [u64; 4],
    positions: Vec<Vec3>,
}

impl Replay {
    fn new(device: Device) -> Self {
        let mut rig = Rig::new(device);
        let count = |mut progress: ResMut<Progress>| progress.0 += 1;
        rig.app.init_resource::<Progress>().add_systems(MotesStep, (count, pose_things).chain());
        let (camera, mut scenes) = (rig.camera(12.0, PIXELS), scenes(&mut rig, 1));
        let plain = Effect::new(200)
            .with(Size(0.2))
            .with(Tint(LinearRgba::gray(0.1)))
            .with(Layers(1 << 30));
        let stream = plain.with(Rate(200.0)).with(Launch::any_direction(2.0));
        let fighting = stream.clone().with(fighters(&mut rig)).with(Radius(0.03));
        let prey = rig.effect(fighting.clone().with(Shape::sphere(1.0)).with(Octree::default()));
        let shots = rig.effect(fighting.with(HitParticles::of(&prey).piercing(1)));
        let half = rig.effect(stream.with(HalfPrecision).with(Lifetime::between(0.1, 0.3)));
        for (name, effect) in [("prey", prey), ("shots", shots), ("half", half)] {
            scenes.push(Scene {
                name,
                effect,
                prop: game::Prop::None,
                layers: Layers(1 << 30),
                is_chaotic: true,
            });
        }
        let mut replay = Self {
            rig,
            scenes,
            camera,
            world: Entity::PLACEHOLDER,
            swarms: Vec::new(),
            props: Vec::new(),
        };
        replay.load_level(0, 1);
        replay
    }

    /// Replaces all entities with new ones, where they are after `step` steps.
    fn load_level(&mut self, step: u32, seed: u32) {
        let rig = &mut self.rig;
        _ = rig.world().try_despawn(self.world);
        self.world = rig.spawn((Transform::default(), Visibility::default()));
        let world = ChildOf(self.world);
        let placed = self.scenes.iter().enumerate().map(|(index, scene)| {
            let swarm = Swarm::new(scene.effect.clone()).with_seed(seed);
            let swarm = rig.spawn((swarm, KeepSteps::new(HALF), world.clone()));
            // The shots start among their prey.
            let index = index.min(20);
            let place = Transform::from_xyz(
                (index % 4) as f32 * 3.0 - 4.5,
                (index / 4) as f32 * 1.7 - 5.0,
                0.0,
            );
            let parent = rig.spawn((place, Visibility::default(), world.clone()));
            (swarm, scene.spawn(rig, swarm, parent))
        });
        (self.swarms, self.props) = placed.unzip();
        let mut things = rig.world().query_filtered::<(Entity, &Transform), With<Moving>>();
        let starts: Vec<_> =
            things.iter(rig.world()).map(|(thing, &start)| (thing, Start(start))).collect();
        rig.world().insert_batch(starts);
        self.pose_after(step);
        self.rig.settle_all();
    }

    fn pose_after(&mut self, step: u32) {
        self.rig.world().insert_resource(Progress(step));
        self.rig.world().run_system_cached(pose_things).unwrap();
    }

    fn save_all(&mut self) -> Vec<Vec<u8>> {
        self.swarms.iter().map(|&swarm| save(&mut self.rig, swarm).to_bytes()).collect()
    }

    fn restore_all(&mut self, saves: &[Vec<u8>]) {
        for (&swarm, bytes) in self.swarms.iter().zip(saves) {
            self.rig.world().trigger(Restore::new(swarm, SwarmSave::from_bytes(bytes).unwrap()));
        }
        self.rig.world().flush();
    }

    /// What the props have counted.
    fn hits(&mut self) -> Vec<u64> {
        self.rig.frames(3);
        let world = self.rig.app.world();
        let of = |&prop: &Entity| {
            let consumed = world.get::<SensorReading>(prop).map(|reading| reading.total_consumed);
            world.get::<Hits>(prop).map(Hits::total).or(consumed)
        };
        self.props.iter().filter_map(of).collect()
    }

    fn outcome(&mut self) -> (Vec<Member>, Picture) {
        let rig = &mut self.rig;
        let picture = Picture::of(rig, self.camera);
        let origin = rig.get::<Transform>(self.world).translation;
        let mut all = Vec::new();
        for (scene, &swarm) in self.scenes.iter().zip(&self.swarms) {
            let children =
                rig.world().get::<Children>(swarm).map_or(Vec::new(), |own| own.to_vec());
            all.extend(
                [swarm]
                    .into_iter()
                    .chain(children)
                    .enumerate()
                    .map(|(depth, own)| (scene, depth, own)),
            );
        }
        all.iter().for_each(|&(.., own)| rig.insert(own, ReadParticles::once()));
        rig.frames(4);
        let members = all.into_iter().map(|(scene, depth, own)| {
            let snapshot: ParticleSnapshot =
                rig.until("particles", |rig| rig.world().entity_mut(own).take());
            let mut particles: Vec<_> = snapshot.iter().collect();
            particles.sort_by_key(|particle| particle.id);
            let stats = rig.get::<SwarmStats>(own);
            Member {
                name: format!("{} at depth {depth}", scene.name),
                is_chaotic: scene.is_chaotic,
                state: state_of(&snapshot),
                totals: [stats.step, stats.spawned, stats.died, stats.alive.into()],
                positions: particles.iter().map(|particle| particle.position - origin).collect(),
            }
        });
        (members.collect(), picture)
    }

    /// Notes how it differs from the first run. With no `slack`, it must be the same bit for bit.
    fn compare(
        &mut self,
        what: &str,
        first: &(Vec<Member>, Picture),
        slack: Option<f32>,
        faults: &mut Vec<String>,
    ) {
        let (members, picture) = self.outcome();
        assert_eq!(members.len(), first.0.len());
        let what = format!("{:?}, {what}", self.rig.device);
        for (own, first) in
            members.iter().zip(&first.0).filter(|(own, _)| slack.is_none() || !own.is_chaotic)
        {
            let gaps =
                own.positions.iter().zip(&first.positions).map(|(one, other)| one.distance(*other));
            let worst = gaps.fold(0.0, f32::max);
            if own.totals != first.totals
                || slack.map_or(own.state != first.state, |slack| worst > slack)
            {
                faults.push(format!(
                    "{what}: {} is {worst} off, with {:?} for {:?}",
                    own.name, own.totals, first.totals
                ));
            }
        }
        let pixels = picture
            .pixels()
            .zip(first.1.pixels())
            .filter(|((at, _), _)| slack.is_none() || at.y < 0.8);
        let change: f32 = pixels.map(|((_, one), (_, other))| (one.x - other.x).abs()).sum();
        if change > first.1.total().x * if slack.is_some() { 0.03 } else { 1e-3 } {
            faults.push(format!("{what}: the picture differs by {}", change / first.1.total().x));
        }
    }
}

#[test]
fn a_game_goes_on_the_same_after_a_rewind_a_restore_or_a_shift() {
    let (mut faults, mut of_gpu) = (Vec::new(), None);
    for device in BACKENDS {
        let mut game = Replay::new(device);
        game.rig.step(HALF);
        let saves = game.save_all();
        game.rig.step(HALF);
        let (first, hits) = (game.outcome(), game.hits());
        assert!(hits.iter().all(|&total| total > 0) && first.1.total().x > 20.0, "{hits:?}");

        // The later rewinds come while the feedback of the steps before them is on its way.
        for steps in [HALF, 3, 1] {
            game.rig.world().trigger(Rewind::by(steps));
            game.rig.world().flush();
            game.pose_after(2 * HALF - steps);
            (0..steps).for_each(|_| TakeStep.apply(game.rig.world()));
        }
        game.compare("rewound", &first, None, &mut faults);
        assert_eq!(game.hits(), hits);

        game.pose_after(HALF);
        game.restore_all(&saves);
        game.rig.step(HALF);
        game.compare("restored", &first, None, &mut faults);

        game.load_level(HALF, 2);
        game.restore_all(&saves);
        game.rig.step(HALF);
        game.compare("restored into a new level", &first, None, &mut faults);

        game.load_level(0, 1);
        game.rig.step(HALF);
        game.rig.world().trigger(ShiftOrigin::to(Vec3::new(32.0, -16.0, 8.0)).with_entities());
        game.rig.step(HALF);
        game.compare("shifted", &first, Some(0.005), &mut faults);

        if let Some((saves_of_gpu, first_of_gpu)) = &of_gpu {
            for (what, saves, first, slack) in [
                ("another world", &saves, &first, None),
                ("the GPU's save", saves_of_gpu, first_of_gpu, Some(0.005)),
            ] {
                let mut other = Replay::new(device);
                other.load_level(HALF, 3);
                other.restore_all(saves);
                other.rig.step(HALF);
                other.compare(what, first, slack, &mut faults);
            }
        }
        of_gpu = Some((saves, first));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
