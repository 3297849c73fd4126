//! Rain that splashes, and sparks that bounce. Both are sized to the level.

use bevy::{math::bounding::BoundingVolume, prelude::*};
use bevy_motes::prelude::*;

use super::{LevelReady, common::Machine};

#[derive(Component)]
pub struct Forge;

pub fn begin(
    ready: On<LevelReady>,
    mut commands: Commands,
    mut effects: ResMut<Assets<Effect>>,
    machine: Machine,
) {
    let (centre, size) = (Vec3::from(ready.0.center()), 2.0 * Vec3::from(ready.0.half_size()));
    // The courtyard is 18 units wide.
    let unit = size.max_element() / 18.0;
    let drops = machine.suitable([6_000, 12_000, 16_000]);
    let water = Tint(LinearRgba::new(0.5, 0.65, 0.9, 0.35));
    let splash = Effect::new(2 * drops)
        .with(Lifetime::between(0.15, 0.3))
        .with(Launch::along(Dir3::Y, 0.6 * unit..1.6 * unit).spread(0.9))
        .with(Gravity(Vec3::Y * -9.8 * unit))
        .with(Size(0.025 * unit))
        .with(water);
    let (height, speed) = (size.y + 5.0 * unit, 11.0 * unit);
    let seconds = height / speed + 0.1;
    let rain = Effect::new(2 * drops)
        .with(Rate(drops as f32 / seconds))
        .with(Lifetime::seconds(seconds))
        .with(Shape::cuboid(size.with_y(0.0)))
        .with(Launch::along(Dir3::NEG_Y, speed).spread(0.02))
        .with(Collision::die())
        .with(SubEmitter::on_collision(effects.add(splash), 3))
        .with(Billboard::stretched(0.025))
        .with(Size(0.012 * unit))
        .with(water);
    commands.spawn((
        Emitter::new(effects.add(rain)),
        Transform::from_translation(centre.with_y(ready.0.min.y + height)),
    ));

    let cooling = VaryingColor::over_life([
        (0.0, LinearRgba::rgb(14.0, 8.0, 3.0)),
        (0.4, LinearRgba::rgb(9.0, 2.4, 0.3)),
        (1.0, LinearRgba::rgb(0.3, 0.02, 0.0)),
    ]);
    let sparks = Effect::new(4_000)
        .with(Rate(700.0))
        .with(Lifetime::between(1.0, 3.0))
        .with(Launch::along(Dir3::Y, 4.0 * unit..10.0 * unit).spread(0.3))
        .with(Gravity(Vec3::Y * -9.8 * unit))
        .with(Collision::bounce(0.5).friction(0.15).radius(0.01 * unit))
        .with(Billboard::stretched(0.02))
        .with(Size(0.02 * unit))
        .with(Tint(cooling));
    let glow = PointLight {
        color: Color::srgb(1.0, 0.55, 0.25),
        intensity: 250_000.0 * unit * unit,
        range: 20.0 * unit,
        ..default()
    };
    commands.spawn((
        Forge,
        Emitter::new(effects.add(sparks)),
        glow,
        Transform::from_translation(centre - Vec3::Y * 0.3 * size.y),
    ));
}

pub fn throw_sparks(time: Res<Time>, mut forge: Single<&mut Transform, With<Forge>>) {
    forge.rotation = Quat::from_rotation_y(1.3 * time.elapsed_secs()) * Quat::from_rotation_z(0.7);
}
