//! Lays a page out as UI nodes, in as many leaves as the window needs.

use bevy::{prelude::*, text::LineHeight, ui::FocusPolicy};

use super::{
    pages::{Line, Sources},
    settings::DebugOverlay,
    toolbar::{Leaf, TOOLS, Tool},
};

/// In logical pixels. Bevy's font is 0.6 times as wide as it is high.
const FONT: f32 = 12.0;
const LINE: f32 = 14.0;
const MARGIN: f32 = 4.0;
const MOST_COLUMNS: usize = 60;
const MOST_LINES: usize = 32;

#[derive(Component)]
pub(super) struct Panel {
    toolbar: Entity,
    /// A text and a picture for each line.
    lines: Vec<[Entity; 2]>,
}

fn lettering() -> impl Bundle {
    (Text::default(), TextFont::from_font_size(FONT), LineHeight::Px(LINE), TextLayout::no_wrap())
}

pub(super) fn open_or_close(
    mut commands: Commands,
    overlay: Res<DebugOverlay>,
    images: Res<Assets<Image>>,
    panel: Query<Entity, With<Panel>>,
) {
    if !overlay.visible {
        panel.iter().for_each(|panel| commands.entity(panel).despawn());
    } else if panel.is_empty() {
        let node = Node {
            position_type: PositionType::Absolute,
            flex_direction: FlexDirection::Column,
            align_items: AlignItems::Start,
            padding: px(MARGIN).into(),
            ..default()
        };
        let look = (
            BackgroundColor(Color::BLACK.with_alpha(0.85)),
            GlobalZIndex(i32::MAX - 32),
            Interaction::None,
            FocusPolicy::Block,
        );
        let root = commands.spawn((Name::new("bevy_motes overlay"), node, look)).id();
        let (gap, margin) = (px(MARGIN / 2.0), UiRect::bottom(px(MARGIN)));
        let toolbar = commands
            .spawn((
                Node {
                    flex_wrap: FlexWrap::Wrap,
                    column_gap: px(MARGIN),
                    row_gap: gap,
                    margin,
                    ..default()
                },
                ChildOf(root),
            ))
            .id();
        TOOLS
            .into_iter()
            .for_each(|tool| _ = commands.spawn((tool, lettering(), ChildOf(toolbar))));
        let hidden = || (Node { display: Display::None, ..default() }, ChildOf(root));
        let line = |_| {
            [
                commands.spawn((Tool::Line(None), lettering(), hidden())).id(),
                commands
                    .spawn((
                        ImageNode::new(images.reserve_handle()).with_mode(NodeImageMode::Stretch),
                        hidden(),
                    ))
                    .id(),
            ]
        };
        let lines = (0..MOST_LINES).map(line).collect();
        commands.entity(root).insert(Panel { toolbar, lines });
    }
}

/// Cuts a page into leaves of so many lines. A picture is never higher than one.
fn leaves(lines: Vec<Line>, height: usize) -> Vec<Vec<Line>> {
    let (mut leaves, mut used) = (Vec::<Vec<Line>>::new(), height);
    for mut line in lines {
        line.picture.iter_mut().for_each(|(_, own)| *own = height.min(*own));
        let own = line.picture.as_ref().map_or(1, |(_, own)| *own);
        used += own;
        match leaves.last_mut().filter(|_| used <= height) {
            Some(leaf) => leaf.push(line),
            None => {
                leaves.push(vec![line]);
                used = own;
            }
        }
    }
    leaves
}

pub(super) fn fill(
    sources: Sources,
    panel: Single<(&Panel, &ComputedUiRenderTargetInfo)>,
    (mut leaf, mut images): (ResMut<Leaf>, ResMut<Assets<Image>>),
    mut nodes: Query<(&mut Node, &ComputedNode, Option<&ImageNode>)>,
    mut texts: Query<(&mut Tool, &mut Text, &mut TextColor)>,
) {
    let (panel, target) = *panel;
    // The size is not known in the first frame.
    let room =
        Some(target.logical_size()).filter(|size| size.min_element() > 0.0).unwrap_or(Vec2::MAX)
            - 3.0 * MARGIN;
    let columns = ((room.x / (0.6 * FONT)) as usize).clamp(16, MOST_COLUMNS);
    let width = columns as f32 * 0.6 * FONT;
    let Ok((mut toolbar, computed, _)) = nodes.get_mut(panel.toolbar) else {
        return;
    };
    toolbar.reborrow().map_unchanged(|node| &mut node.width).set_if_neq(px(width));
    let height = (((room.y - computed.size.y * computed.inverse_scale_factor) / LINE) as usize)
        .clamp(1, MOST_LINES);

    let mut leaves = leaves(sources.lines(columns), height);
    (leaf.count, leaf.index) = (leaves.len(), leaf.index.min(leaves.len() - 1));
    let mut lines = leaves.swap_remove(leaf.index).into_iter();
    for &[text, picture] in &panel.lines {
        let (
            line,
            Ok([mut text_node, (mut picture_node, _, Some(shown))]),
            Ok((mut tool, mut text, mut color)),
        ) = (
            lines.next().unwrap_or_default(),
            nodes.get_many_mut([text, picture]),
            texts.get_mut(text),
        )
        else {
            continue;
        };
        let display = |is_shown| if is_shown { Display::Flex } else { Display::None };
        text_node.0.set_if_neq(Node { display: display(!line.text.is_empty()), ..default() });
        tool.set_if_neq(Tool::Line(line.swarm));
        text.set_if_neq(Text(line.text));
        color.set_if_neq(line.color.map_or(Color::WHITE, Color::from).into());
        let size = line.picture.as_ref().map(|(image, lines)| {
            Vec2::new(image.aspect_ratio().ratio(), 1.0) * *lines as f32 * LINE
        });
        let [across, down] = size.map_or([0.0; 2], |size| [size.x.clamp(LINE, width), size.y]);
        picture_node.set_if_neq(Node {
            display: display(size.is_some()),
            width: px(across),
            height: px(down),
            ..default()
        });
        line.picture.into_iter().for_each(|(image, _)| _ = images.insert(&shown.image, image));
    }
}
