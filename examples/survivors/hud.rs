//! The score, the player's life and the charge of the next blast.

use bevy::prelude::*;

use super::{
    ledger::Tally,
    pace::Script,
    rules::{Game, STEPS_BETWEEN_BLASTS},
};

#[derive(Component)]
enum Line {
    Score,
    Counts,
    Advice,
}

#[derive(Component)]
enum Bar {
    Life,
    Charge,
}

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, build).add_systems(Update, (write_lines, fill_bars));
}

fn build(mut commands: Commands) {
    let line = |line: Line, size: f32, color: Color| {
        (line, Text::default(), TextFont::from_font_size(size), TextColor(color))
    };
    let bar = |bar: Bar, height: f32, color: Color| {
        (
            Node { width: px(300), height: px(height), ..default() },
            BackgroundColor(Color::srgb(0.1, 0.11, 0.17)),
            children![(bar, Node::default(), BackgroundColor(color))],
        )
    };
    let panel = || {
        let node = Node {
            flex_direction: FlexDirection::Column,
            align_items: AlignItems::Center,
            row_gap: px(5),
            padding: UiRect::axes(px(18), px(9)),
            border_radius: BorderRadius::all(px(8)),
            ..default()
        };
        (node, BackgroundColor(Color::srgba(0.01, 0.01, 0.04, 0.93)))
    };
    let vignette = RadialGradient::new(
        UiPosition::CENTER,
        RadialGradientShape::FarthestCorner,
        vec![
            ColorStop::percent(Color::NONE, 40),
            ColorStop::percent(Color::BLACK.with_alpha(0.9), 140),
        ],
    );
    let pale = Color::srgb(0.75, 0.8, 0.92);
    commands.spawn((
        Node {
            width: percent(100),
            height: percent(100),
            flex_direction: FlexDirection::Column,
            align_items: AlignItems::Center,
            justify_content: JustifyContent::SpaceBetween,
            padding: UiRect::all(px(12)),
            ..default()
        },
        BackgroundGradient::from(vignette),
        children![
            (
                panel(),
                children![
                    line(Line::Score, 32.0, Color::srgb(1.0, 0.85, 0.4)),
                    line(Line::Counts, 15.0, pale)
                ]
            ),
            (
                panel(),
                children![
                    bar(Bar::Life, 10.0, Color::srgb(0.95, 0.25, 0.3)),
                    bar(Bar::Charge, 4.0, Color::srgb(0.3, 0.8, 1.0)),
                    line(Line::Advice, 13.0, pale),
                ]
            ),
        ],
    ));
}

fn write_lines(tally: Tally, script: Option<Res<Script>>, mut lines: Query<(&Line, &mut Text)>) {
    for (line, mut text) in &mut lines {
        text.set_if_neq(Text(match line {
            Line::Score => tally.score().to_string(),
            Line::Counts => format!(
                "{} enemies   {} kills   {} gems",
                tally.enemies(),
                tally.kills(),
                tally.gems()
            ),
            Line::Advice if tally.life() > 0.0 || script.is_some() => {
                "WASD walks, and the mouse aims".into()
            }
            Line::Advice => "You are overrun. R starts again".into(),
        }));
    }
}

fn fill_bars(tally: Tally, game: Res<Game>, mut bars: Query<(&Bar, &mut Node)>) {
    for (bar, mut node) in &mut bars {
        let share = match bar {
            Bar::Life => tally.life(),
            Bar::Charge => (game.step % STEPS_BETWEEN_BLASTS) as f32 / STEPS_BETWEEN_BLASTS as f32,
        };
        node.width = percent(100.0 * share);
    }
}
