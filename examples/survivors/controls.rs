//! What the player wants in the next step, from the keys and the mouse or from a script.

use bevy::prelude::*;

use super::{
    pace::Script,
    rules::{Game, Rules},
};

#[derive(Resource, Default)]
pub struct Controls {
    /// No longer than 1.
    pub walk: Vec2,
    /// In radians, anticlockwise from +X.
    pub aim: f32,
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Controls>()
        .add_systems(Update, read_input.run_if(not(resource_exists::<Script>)))
        .add_systems(
            bevy_motes::MotesStep,
            follow_script.before(Rules).run_if(resource_exists::<Script>),
        );
}

fn read_input(
    keys: Res<ButtonInput<KeyCode>>,
    window: Single<&Window>,
    mut controls: ResMut<Controls>,
) {
    use KeyCode::*;
    let held = |either: [KeyCode; 2]| f32::from(keys.any_pressed(either));
    let x = held([KeyD, ArrowRight]) - held([KeyA, ArrowLeft]);
    let y = held([KeyW, ArrowUp]) - held([KeyS, ArrowDown]);
    controls.walk = Vec2::new(x, y).normalize_or_zero();
    // The player is in the middle of the window, whose Y points down.
    if let Some(cursor) = window.cursor_position() {
        controls.aim = -(cursor - window.size() / 2.0).to_angle();
    }
}

/// Walks in a circle, and sweeps the way ahead with fire.
fn follow_script(game: Res<Game>, mut controls: ResMut<Controls>) {
    let heading = 0.7 * game.seconds();
    controls.walk = 0.6 * Vec2::from_angle(heading);
    controls.aim = heading + 0.9 * (2.0 * game.seconds()).sin();
}
