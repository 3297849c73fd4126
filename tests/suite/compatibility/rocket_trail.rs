//! A rocket leaves a trail of smoke, which lingers after the rocket is despawned.

use bevy::prelude::*;
use bevy_motes::prelude::*;

pub fn main() {
    let mut app = App::new();
    app.add_plugins((DefaultPlugins, MotesPlugins));
    game(&mut app);
    app.run();
}

pub fn game(app: &mut App) {
    app.init_resource::<Flight>()
        .add_systems(Startup, setup)
        .add_systems(Update, (fly.run_if(|swarms: Swarms| swarms.are_ready()), watch_smoke));
}

/// In the end the smoke has faded, and some of it had outlived the rocket.
#[derive(Resource, Default, Debug)]
pub struct Flight {
    /// The step of the clock at which the rocket was despawned.
    pub ended_at: Option<u64>,
    /// The most puffs that were seen alive after that.
    pub outlived: u32,
    pub has_faded: bool,
}

#[derive(Component)]
struct Rocket {
    fuel: Timer,
}

fn setup(mut commands: Commands, mut effects: ResMut<Assets<Effect>>) {
    let smoke = Effect::new(500)
        .with(RateOverDistance(30.0))
        .with(Lifetime::between(0.7, 0.9))
        .with(Shape::sphere(0.05))
        .with(Launch::along(Dir3::NEG_Y, 1.0).spread(0.3).inherit(0.1))
        .with(Drag(2.0))
        .with(CurlNoise::new(1.0, 0.5))
        .with(Size(Varying::between(0.1, 0.2).and_over_life([(0.0, 1.0), (1.0, 3.0)])))
        .with(Tint(VaryingColor::over_life([(0.0, LinearRgba::WHITE), (1.0, LinearRgba::NONE)])))
        .with(Blend::Alpha);
    commands.spawn((
        Rocket { fuel: Timer::from_seconds(0.6, TimerMode::Once) },
        Transform::default(),
        Visibility::default(),
        children![(Emitter::new(effects.add(smoke)), Transform::from_xyz(0.0, -0.3, 0.0))],
    ));
    commands.spawn((Camera3d::default(), Transform::from_xyz(0.0, 2.0, 8.0)));
}

fn fly(
    mut commands: Commands,
    rocket: Single<(Entity, &mut Rocket, &mut Transform)>,
    mut flight: ResMut<Flight>,
    clock: Res<SimulationClock>,
    time: Res<Time>,
) {
    let (entity, mut rocket, mut transform) = rocket.into_inner();
    transform.translation.y += 8.0 * time.delta_secs();
    if rocket.fuel.tick(time.delta()).is_finished() {
        commands.entity(entity).despawn();
        flight.ended_at = Some(clock.steps());
    }
}

fn watch_smoke(smoke: Single<&SwarmStats>, mut flight: ResMut<Flight>) {
    if flight.ended_at.is_none() || flight.has_faded {
        return;
    }
    flight.outlived = flight.outlived.max(smoke.alive);
    if smoke.spawned > 0 && smoke.alive == 0 {
        flight.has_faded = true;
        info!("outcome: {:?} of {} puffs", *flight, smoke.spawned);
    }
}
