//! A flamethrower burns a target until its health is gone, and is then switched off.

use bevy::prelude::*;
use bevy_motes::prelude::*;

pub fn main() {
    let mut app = App::new();
    app.add_plugins((DefaultPlugins, MotesPlugins));
    game(&mut app);
    app.run();
}

pub fn game(app: &mut App) {
    app.add_systems(Startup, setup).add_systems(Update, burn);
}

const FIRE: Layers = Layers(0b10);
const DAMAGE_PER_HIT: f32 = 1.0;

/// In the end it is zero.
#[derive(Component)]
pub struct Health(pub f32);

/// On the flamethrower, once its last flame has died.
#[derive(Component)]
pub struct Cold;

fn setup(mut commands: Commands, mut effects: ResMut<Assets<Effect>>) {
    let colors = [(0.0, LinearRgba::rgb(4.0, 2.0, 0.3)), (1.0, LinearRgba::rgb(0.5, 0.0, 0.0))];
    let flames = Effect::new(500)
        .with(Rate(300.0))
        .with(Lifetime::between(0.4, 0.6))
        .with(Launch::along(Dir3::NEG_Z, 10.0).spread(0.15))
        .with(Gravity(Vec3::Y * 2.0))
        .with(Collision::die().radius(0.05))
        .with(FIRE)
        .with(Size(Varying::over_life([(0.0, 0.1), (1.0, 0.5)])))
        .with(Tint(VaryingColor::over_life(colors)));
    let target = Vec3::new(3.0, 1.0, 0.0);
    commands
        .spawn((
            Emitter::new(effects.add(flames)),
            Transform::from_xyz(0.0, 1.0, 0.0).looking_at(target, Vec3::Y),
        ))
        .observe(cool);
    commands.spawn((
        Health(100.0),
        ParticleCollider::from(Capsule3d::new(0.4, 1.0)).on_layers(FIRE),
        Hits::default(),
        Transform::from_translation(target),
    ));
    commands.spawn((Camera3d::default(), Transform::from_xyz(1.5, 1.0, 6.0)));
}

fn burn(mut targets: Query<(&mut Health, &Hits)>, mut flamethrower: Single<&mut Emitter>) {
    for (mut health, hits) in &mut targets {
        health.0 = (health.0 - DAMAGE_PER_HIT * hits.count() as f32).max(0.0);
    }
    flamethrower.active = targets.iter().any(|(health, _)| health.0 > 0.0);
}

fn cool(finished: On<EmitterFinished>, mut commands: Commands, target: Single<(&Health, &Hits)>) {
    let (health, hits) = *target;
    commands.entity(finished.entity).insert(Cold);
    info!("outcome: health {} after {} hits, and the flames are out", health.0, hits.total());
}
