//! All that is drawn and is no particle: the floor, the walls and the player, whom the camera follows.

use bevy::{camera::ScalingMode, post_process::bloom::Bloom, prelude::*};

use super::{
    arena::{Arena, TILE, TILES},
    ledger::Tally,
    rules::Game,
};

/// The most of the world that is seen.
const VIEW: Vec2 = Vec2::new(96.0, 54.0);

/// It carries the camera.
#[derive(Component)]
struct Hero;

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, (build, add_hero)).add_systems(Update, follow_player);
}

/// Covers an area with square flagstones of this width.
fn pave(
    commands: &mut Commands,
    image: &Handle<Image>,
    area: Rect,
    z: f32,
    width: f32,
    color: Color,
) {
    let count = (area.size() / width).round().as_uvec2();
    for stone in (0..count.element_product()).map(|at| UVec2::new(at % count.x, at / count.x)) {
        // The image has 4 by 4 stones of 64 texels.
        let corner = 64.0 * (stone % 4).as_vec2();
        let sprite = Sprite {
            image: image.clone(),
            color,
            custom_size: Some(Vec2::splat(width)),
            rect: Some(Rect::from_corners(corner, corner + 64.0)),
            ..default()
        };
        let middle = area.min + width * (stone.as_vec2() + 0.5);
        commands.spawn((sprite, Transform::from_translation(middle.extend(z))));
    }
}

fn build(mut commands: Commands, arena: Res<Arena>, assets: Res<AssetServer>) {
    let stones = assets.load("textures/flagstones.png");
    let floor = Rect::from_center_size(Vec2::ZERO, Vec2::splat(TILES as f32 * TILE));
    pave(&mut commands, &stones, floor, -3.0, 2.0 * TILE, Color::srgb(0.17, 0.2, 0.28));
    for &wall in &arena.walls {
        let mut slab = |drop: f32, margin: f32, z: f32, color: Color| {
            commands.spawn((
                Sprite::from_color(color, wall.size() + margin),
                Transform::from_translation((wall.center() - Vec2::Y * drop).extend(z)),
            ));
        };
        // Its shadow and its front, under its top.
        slab(0.5, 0.7, -1.0, Color::BLACK.with_alpha(0.6));
        slab(0.0, 0.0, 3.0, Color::srgb(0.17, 0.2, 0.28));
        let top = Rect::from_center_size(wall.center() + Vec2::Y * 0.6, wall.size());
        pave(&mut commands, &stones, top, 3.1, TILE, Color::srgb(0.52, 0.59, 0.7));
    }
}

fn add_hero(mut commands: Commands, assets: Res<AssetServer>) {
    let scaling_mode = ScalingMode::AutoMax { max_width: VIEW.x, max_height: VIEW.y };
    let projection =
        OrthographicProjection { scaling_mode, ..OrthographicProjection::default_2d() };
    let picture = |path: &'static str, size: f32, color: LinearRgba, z: f32| {
        let (color, custom_size) = (color.into(), Some(Vec2::splat(size)));
        let sprite = Sprite { image: assets.load(path), color, custom_size, ..default() };
        (sprite, Transform::from_xyz(0.0, 0.0, z))
    };
    commands.spawn((
        Hero,
        Transform::default(),
        Visibility::default(),
        children![
            (Camera2d, Projection::from(projection), Bloom::NATURAL),
            picture("textures/glow.png", 56.0, LinearRgba::new(1.0, 0.55, 0.22, 0.13), -2.0),
            picture("textures/wizard.png", 3.6, LinearRgba::rgb(1.6, 1.6, 1.6), 4.0),
        ],
    ));
}

/// The hero moves smoothly between steps, and stands still once the game is lost.
fn follow_player(
    game: Res<Game>,
    tally: Tally,
    time: Res<Time<Fixed>>,
    mut hero: Single<&mut Transform, With<Hero>>,
) {
    let share = if tally.life() > 0.0 { time.overstep_fraction() } else { 1.0 };
    hero.translation = game.player_before.lerp(game.player, share).extend(0.0);
}
