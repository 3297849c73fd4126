//! Many different effects at once, over lit geometry. One in six fires a burst in every frame.
//!
//! The peer goes without curl noise, colliders and sorting. Each of its bursts is the same entity, moved and reset.

use bevy::prelude::*;
use bevy_hanabi as peer;
use bevy_motes::prelude::*;

use crate::{
    duel::{Duel, SCREEN},
    games::{Puff, Textures, add_camera, grid},
    measure::Outcome,
    rig::{Device, Rig},
};

const BURST: u32 = 10;
/// The steps that a burst's particles are alive after.
const BURST_STEPS: u32 = 30;

/// Where an effect's burst is in a frame. Places repeat with the life of a burst, so both sides show the same.
fn burst_place(effect: usize, frame: u32) -> Vec3 {
    let mut random =
        fastrand::Rng::with_seed((effect as u64) << 8 | u64::from(frame % BURST_STEPS));
    let unit = Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5;
    unit * SCREEN.as_vec2().extend(300.0)
}

fn boulder_places() -> impl Iterator<Item = Transform> {
    grid(36, 36).map(|place| Transform::from_translation(place - Vec3::Z * 200.0))
}

fn scenery(rig: &mut Rig) -> Entity {
    let material = MeshMaterial3d::<StandardMaterial>(rig.add(Color::srgb(0.2, 0.2, 0.2)));
    let (ground, boulder) =
        (Mesh3d(rig.add(Rectangle::new(3e3, 2e3))), Mesh3d(rig.add(Sphere::new(50.0))));
    rig.spawn((ground, material.clone(), Transform::from_xyz(0.0, 0.0, -200.0)));
    boulder_places().for_each(|place| _ = rig.spawn((boulder.clone(), material.clone(), place)));
    let sun = DirectionalLight { illuminance: 2_000.0, ..default() };
    rig.spawn((sun, Transform::from_xyz(1.0, 1.0, 1.0).looking_at(Vec3::ZERO, Vec3::Y)));
    add_camera(rig, Msaa::Sample4)
}

/// The effects that fire bursts, on our side and on the peer's.
#[derive(Resource)]
struct Guns<T>(Vec<T>);

fn fire_ours(
    guns: If<Res<Guns<Handle<Effect>>>>,
    clock: Res<SimulationClock>,
    mut fired: Local<u64>,
    mut commands: Commands,
) {
    if std::mem::replace(&mut *fired, clock.steps()) != clock.steps() {
        for (index, effect) in guns.0.0.iter().enumerate() {
            commands
                .trigger(Burst::new(effect, BURST).at(burst_place(index, clock.steps() as u32)));
        }
    }
}

fn fire_theirs(
    guns: If<Res<Guns<Entity>>>,
    mut frame: Local<u32>,
    mut spawners: Query<(&mut Transform, &mut peer::EffectSpawner)>,
) {
    *frame += 1;
    for (index, &gun) in guns.0.0.iter().enumerate() {
        if let Ok((mut transform, mut spawner)) = spawners.get_mut(gun) {
            transform.translation = burst_place(index, *frame);
            spawner.reset();
        }
    }
}

pub fn battle(device: Device, effects: u32) -> Outcome {
    let plugins = |app: &mut App| {
        Rig::add_lights(app);
        app.add_systems(Update, (fire_ours, fire_theirs));
    };
    let mut duel = Duel::new(device, plugins, scenery);
    let textures = [1, 2, 3, 4].map(|power| Textures::new(&mut duel, power));
    boulder_places()
        .for_each(|place| _ = duel.ours.spawn((ParticleCollider::from(Sphere::new(50.0)), place)));
    let (mut our_guns, mut their_guns, mut alive) = (Vec::new(), Vec::new(), 0);
    let mut random = fastrand::Rng::with_seed(1);
    for (index, place) in grid(effects, effects).enumerate() {
        let textures = &textures[random.usize(..textures.len())];
        let blend = if random.bool() { Blend::Additive } else { Blend::Alpha };
        let puff = Puff::new(100, 6.0 + 4.0 * random.f32(), blend, 0.3, 15.0 + 20.0 * random.f32());
        if index % 6 == 0 {
            let puff = Puff { count: BURST, lifetime: (BURST_STEPS as f32 + 0.5) / 60.0, ..puff };
            our_guns.push(duel.ours.effect(puff.ours(&textures.ours).with(Collision::bounce(0.5))));
            let theirs = duel.theirs.add(puff.peers(
                peer::SpawnerSettings::once((BURST as f32).into()),
                BURST * (BURST_STEPS + 2),
            ));
            their_guns.push(duel.theirs.spawn(textures.peer_effect(&theirs)));
            alive += BURST * BURST_STEPS;
        } else {
            let ours = puff.ours(&textures.ours).with(CurlNoise::new(3.0, 20.0));
            let ours = if index % 2 == 0 { ours.with(Collision::bounce(0.5)) } else { ours };
            puff.place(
                &mut duel,
                textures,
                ours,
                [place + Vec3::Z * (300.0 * random.f32() - 150.0)],
            );
            alive += puff.count;
        }
    }
    // These have no rate, and only make their swarms get ready before the first step.
    our_guns.iter().for_each(|gun| _ = duel.ours.spawn(Emitter::new(gun)));
    duel.ours.world().insert_resource(Guns(our_guns));
    duel.theirs.world().insert_resource(Guns(their_guns));
    duel.run(alive, 0.2)
}
