//! Sparks burst where a bullet hits a wall, bounce on the floor, and die.

use bevy::prelude::*;
use bevy_motes::prelude::*;

pub fn main() {
    let mut app = App::new();
    app.add_plugins((DefaultPlugins, MotesPlugins));
    game(&mut app);
    app.run();
}

pub fn game(app: &mut App) {
    app.init_resource::<Tally>()
        .add_systems(Startup, setup)
        .add_systems(Update, (fly, count_bounces))
        .add_observer(count_death);
}

pub const BULLETS: u32 = 3;
pub const SPARKS_PER_IMPACT: u32 = 40;
const WALL_X: f32 = 2.0;

/// In the end, every spark of every bullet has died.
#[derive(Resource, Default, Debug)]
pub struct Tally {
    pub impacts: u32,
    pub bounces: u64,
    pub died: u32,
}

#[derive(Resource)]
struct Sparks(Handle<Effect>);

#[derive(Component)]
struct Bullet;

fn setup(mut commands: Commands, mut effects: ResMut<Assets<Effect>>) {
    let cooling = [(0.0, LinearRgba::rgb(6.0, 3.0, 0.5)), (1.0, LinearRgba::NONE)];
    let sparks = Effect::new(500)
        .with(Lifetime::between(0.5, 0.8))
        .with(Launch::along(Dir3::Y, 2.0..5.0).spread(0.9))
        .with(Gravity(Vec3::NEG_Y * 9.8))
        .with(Collision::bounce(0.4).friction(0.2))
        .with(Billboard::stretched(0.03))
        .with(Size(0.02..0.04))
        .with(Tint(VaryingColor::over_life(cooling)))
        .with(ReportDeaths);
    commands.insert_resource(Sparks(effects.add(sparks)));
    commands.spawn((ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)), Hits::default()));
    for index in 0..BULLETS {
        commands.spawn((Bullet, Transform::from_xyz(-2.0 * index as f32, 0.5, 0.0)));
    }
    commands.spawn((Camera3d::default(), Transform::from_xyz(0.0, 1.0, 6.0)));
}

fn fly(
    mut commands: Commands,
    mut bullets: Query<(Entity, &mut Transform), With<Bullet>>,
    mut tally: ResMut<Tally>,
    sparks: Res<Sparks>,
    time: Res<Time>,
) {
    for (bullet, mut transform) in &mut bullets {
        transform.translation.x += 15.0 * time.delta_secs();
        if transform.translation.x >= WALL_X {
            let point = transform.translation.with_x(WALL_X);
            commands.trigger(Burst::new(&sparks.0, SPARKS_PER_IMPACT).at(point).along(Dir3::NEG_X));
            commands.entity(bullet).despawn();
            tally.impacts += 1;
        }
    }
}

fn count_bounces(floor: Single<&Hits>, mut tally: ResMut<Tally>) {
    tally.bounces += floor.count();
}

fn count_death(_: On<ParticleDied>, mut tally: ResMut<Tally>) {
    tally.died += 1;
    if tally.died == BULLETS * SPARKS_PER_IMPACT {
        info!("outcome: {:?}", *tally);
    }
}
