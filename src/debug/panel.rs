//! Lays a page out as UI nodes, one screenful at a time.

use bevy::{prelude::*, text::LineHeight, ui::FocusPolicy};

use super::{
    pages::{Line, LineImage, PageSources},
    settings::DebugOverlay,
    toolbar::{Pagination, PanelButton, TOOLBAR},
};

/// The font size. All these lengths are in logical pixels, and Bevy's font is 0.6 times as wide as it is high.
const FONT: f32 = 12.0;
const LINE: f32 = 14.0;
const MARGIN: f32 = 4.0;
const MOST_COLUMNS: usize = 60;
const MOST_LINES: usize = 32;

#[derive(Component)]
pub(super) struct Panel {
    toolbar: Entity,
    lines: Vec<LineNodes>,
}

/// The nodes of one line of the panel, of which at most one is displayed.
struct LineNodes {
    text: Entity,
    image: Entity,
}

fn text_bundle() -> impl Bundle {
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
        let gap = px(MARGIN / 2.0);
        let margin = UiRect::bottom(px(MARGIN));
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
        TOOLBAR
            .into_iter()
            .for_each(|button| _ = commands.spawn((button, text_bundle(), ChildOf(toolbar))));
        let hidden = || (Node { display: Display::None, ..default() }, ChildOf(root));
        let line = |_| LineNodes {
            text: commands.spawn((PanelButton::Line(None), text_bundle(), hidden())).id(),
            image: commands
                .spawn((
                    ImageNode::new(images.reserve_handle()).with_mode(NodeImageMode::Stretch),
                    hidden(),
                ))
                .id(),
        };
        let lines = (0..MOST_LINES).map(line).collect();
        commands.entity(root).insert(Panel { toolbar, lines });
    }
}

/// Cuts a page into screens of `height` lines. An image that is higher than a screen is shrunk to fit.
fn paginate(lines: Vec<Line>, height: usize) -> Vec<Vec<Line>> {
    let mut screens = Vec::<Vec<Line>>::new();
    let mut used = height;
    for mut line in lines {
        line.image.iter_mut().for_each(|image| image.lines = height.min(image.lines));
        let line_height = line.image.as_ref().map_or(1, |image| image.lines);
        used += line_height;
        match screens.last_mut().filter(|_| used <= height) {
            Some(screen) => screen.push(line),
            None => {
                screens.push(vec![line]);
                used = line_height;
            }
        }
    }
    screens
}

/// Puts the current screen of the current page into the panel's nodes.
pub(super) fn fill(
    sources: PageSources,
    panel: Single<(&Panel, &ComputedUiRenderTargetInfo)>,
    mut pagination: ResMut<Pagination>,
    mut images: ResMut<Assets<Image>>,
    mut nodes: Query<(&mut Node, &ComputedNode, Option<&ImageNode>)>,
    mut texts: Query<(&mut PanelButton, &mut Text, &mut TextColor)>,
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

    let mut screens = paginate(sources.lines(columns), height);
    pagination.count = screens.len();
    pagination.index = pagination.index.min(screens.len() - 1);
    let mut lines = screens.swap_remove(pagination.index).into_iter();
    for &LineNodes { text, image } in &panel.lines {
        let (
            line,
            Ok([mut text_node, (mut image_node, _, Some(shown))]),
            Ok((mut button, mut text, mut color)),
        ) = (
            lines.next().unwrap_or_default(),
            nodes.get_many_mut([text, image]),
            texts.get_mut(text),
        )
        else {
            continue;
        };
        let display = |is_shown| if is_shown { Display::Flex } else { Display::None };
        text_node.0.set_if_neq(Node { display: display(!line.text.is_empty()), ..default() });
        button.set_if_neq(PanelButton::Line(line.swarm));
        text.set_if_neq(Text(line.text));
        color.set_if_neq(line.color.map_or(Color::WHITE, Color::from).into());
        let size = line.image.as_ref().map(|LineImage { image, lines }| {
            Vec2::new(image.aspect_ratio().ratio(), 1.0) * *lines as f32 * LINE
        });
        let [across, down] = size.map_or([0.0; 2], |size| [size.x.clamp(LINE, width), size.y]);
        image_node.set_if_neq(Node {
            display: display(size.is_some()),
            width: px(across),
            height: px(down),
            ..default()
        });
        line.image
            .into_iter()
            .for_each(|LineImage { image, .. }| _ = images.insert(&shown.image, image));
    }
}
