//! A gun looks along a ray into a flock, and kills the bat that it finds there.

use bevy::prelude::*;
use bevy_motes::prelude::*;

pub fn main() {
    let mut app = App::new();
    app.add_plugins((DefaultPlugins, MotesPlugins));
    game(&mut app);
    app.run();
}

pub fn game(app: &mut App) {
    app.init_resource::<Score>().add_systems(Startup, setup).add_systems(Update, (shoot, report));
}

pub const BATS: u32 = 300;
pub const BULLETS: usize = 5;

/// In the end, each bullet has killed the bat that it was shot at.
#[derive(Resource, Default)]
pub struct Score {
    pub shot: Vec<ParticleId>,
    pub killed: Vec<ParticleId>,
    pub survivors: Option<u32>,
}

#[derive(Component)]
struct Gun {
    reload: Timer,
}

fn setup(mut commands: Commands, mut effects: ResMut<Assets<Effect>>) {
    let bats = Effect::new(BATS)
        .with(Seed(7))
        .with(Shape::sphere(2.0))
        .with(Launch::any_direction(1.0))
        .with(Flocking::new(0.8, 1.0).cohesion(0.5))
        .with(Octree::default())
        .with(ReportDeaths);
    let swarm = commands.spawn(Swarm::new(effects.add(bats))).observe(count_kill).id();
    commands.trigger(Burst::new(swarm, BATS));
    commands.spawn((
        Camera3d::default(),
        Transform::from_xyz(0.0, 0.0, 8.0),
        Gun { reload: Timer::from_seconds(0.15, TimerMode::Repeating) },
        SwarmProbe::new(swarm, Probe::ray(Ray3d::new(Vec3::ZERO, Dir3::NEG_Z), 0.6).within(20.0)),
    ));
}

fn shoot(
    mut commands: Commands,
    gun: Single<(&mut Gun, &SwarmProbe)>,
    mut score: ResMut<Score>,
    time: Res<Time>,
) {
    let (mut gun, sight) = gun.into_inner();
    // An answer is a few frames old, so it may name a bat that has been shot already.
    if gun.reload.tick(time.delta()).just_finished()
        && score.shot.len() < BULLETS
        && let Some(bat) = sight.answer().and_then(|answer| answer.first())
        && !score.shot.contains(&bat.id)
    {
        commands.trigger(KillParticle::new(bat.id));
        score.shot.push(bat.id);
    }
}

fn count_kill(died: On<ParticleDied>, mut score: ResMut<Score>) {
    score.killed.push(died.particle);
}

fn report(flock: Single<&SwarmStats>, mut score: ResMut<Score>) {
    if score.survivors.is_none() && score.killed.len() == BULLETS && flock.died == BULLETS as u64 {
        score.survivors = Some(flock.alive);
        info!("outcome: {} kills, and {} bats are left", score.killed.len(), flock.alive);
    }
}
