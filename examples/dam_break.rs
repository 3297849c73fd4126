//! A column of water collapses, as in the experiment of Martin and Moyce (1952).

mod common;

use std::{fmt::Write, path::PathBuf};

use bevy::{
    asset::RenderAssetUsages,
    core_pipeline::tonemapping::Tonemapping,
    image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor, ToExtents},
    light::{CascadeShadowConfigBuilder, NotShadowCaster},
    math::Affine2,
    post_process::bloom::Bloom,
    prelude::*,
    render::render_resource::{TextureDimension, TextureFormat},
};
use bevy_motes::prelude::*;
use clap::Parser;
use common::{LastStep, Orbit, Pending, Props, matte, unlit};

/// The column is twice as high as this.
const WIDTH: f32 = 1.0;
const GRAVITY: f32 = 9.8;
const DROPS: UVec3 = UVec3::new(24, 48, 16);
const SPACING: f32 = WIDTH / DROPS.x as f32;
/// The far wall is out of the water's reach while the front is measured.
const TANK: Vec2 = Vec2::new(9.0 * WIDTH, SPACING * DROPS.z as f32);

/// A column of water collapses.
#[derive(Parser, Resource)]
#[command(name = "dam_break")]
struct Options {
    /// Write the front Z = x / a at each T = t sqrt(2g / a), until T passes 5.1, and end
    #[arg(long, value_name = "FILE.csv", value_parser = common::output_path)]
    out: Option<PathBuf>,
    #[command(flatten)]
    flags: common::Flags,
}

fn scaled_time(step: u64) -> f32 {
    step as f32 / 60.0 * (2.0 * GRAVITY / WIDTH).sqrt()
}

/// The web gallery calls it too.
pub fn main() -> AppExit {
    let options = Options::parse();
    let mut app = options
        .flags
        .ending_if(options.out.is_some())
        .app("dam_break", (5.1 / scaled_time(1)) as u64 + 1);
    app.insert_resource(options)
        .add_systems(Startup, (fill, scenery))
        .add_systems(Update, measure)
        .add_observer(|_: On<LastStep>, mut commands: Commands| _ = commands.spawn(Ending))
        .run()
}

#[derive(Component)]
struct Ending;

fn fill(mut commands: Commands, mut effects: ResMut<Assets<Effect>>, options: Res<Options>) {
    let water = Effect::new(DROPS.element_product())
        .with(Fluid::new(SPACING))
        .with(Substeps(10))
        .with(Gravity(Vec3::Y * -GRAVITY))
        // A little friction stands in for the boundary layer, which is far thinner than a drop.
        .with(Collision::bounce(0.0).friction(0.02).radius(SPACING / 2.0))
        .with(LiquidSurface::WATER);
    let mut random = fastrand::Rng::with_seed(1);
    let drops = (0..DROPS.element_product()).rev().map(|index| {
        let cell =
            UVec3::new(index % DROPS.x, index / DROPS.x % DROPS.y, index / DROPS.x / DROPS.y);
        Point::new(
            (cell.as_vec3() + 0.5 + 0.02 * Vec3::new(random.f32(), random.f32(), random.f32()))
                * SPACING,
        )
    });
    let swarm = commands
        .spawn(Swarm::new(effects.add(water)))
        .insert_if((ReadParticles::continuously(), Pending), || options.out.is_some())
        .id();
    commands.trigger(SpawnPoints::new(swarm, drops.collect()));

    for (normal, away) in [
        (Vec3::Y, 0.0),
        (Vec3::X, 0.0),
        (Vec3::Z, 0.0),
        (Vec3::NEG_X, TANK.x),
        (Vec3::NEG_Z, TANK.y),
    ] {
        commands.spawn((
            ParticleCollider::from(InfinitePlane3d::new(normal)),
            Transform::from_translation(-normal * away),
        ));
    }
}

/// The front is the 99.5th percentile of the distance from the back wall.
fn measure(
    mut commands: Commands,
    (options, clock, ending): (Res<Options>, Res<SimulationClock>, Query<&Ending>),
    water: Single<(Entity, Ref<ParticleSnapshot>), With<Pending>>,
    mut rows: Local<String>,
) -> Result {
    let (swarm, snapshot) = &*water;
    if snapshot.is_changed() && !snapshot.is_empty() {
        let mut reach: Vec<_> = snapshot.iter().map(|drop| drop.position.x).collect();
        let front = *reach.select_nth_unstable_by(snapshot.len() * 995 / 1_000, f32::total_cmp).1;
        writeln!(rows, "{},{}", scaled_time(snapshot.step()), front / WIDTH)?;
    }
    if let Some(path) =
        options.out.as_ref().filter(|_| !ending.is_empty() && snapshot.step() == clock.steps())
    {
        std::fs::write(path, format!("T,Z\n{}", *rows))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        info!("wrote {}", path.display());
        commands.entity(*swarm).remove::<Pending>();
    }
    Ok(())
}

/// Two by two tiles with their joints, in two shades. They repeat.
fn tiles() -> Image {
    const TILE: u32 = 24;
    let texels = (0..4 * TILE * TILE).flat_map(|index| {
        let at = UVec2::new(index % (2 * TILE), index / (2 * TILE));
        match ((at % TILE).min_element(), (at / TILE).element_sum() % 2) {
            (0, _) => [130, 120, 105, 255],
            (_, 0) => [244, 236, 216, 255],
            _ => [226, 214, 190, 255],
        }
    });
    let mut sampler = ImageSamplerDescriptor::linear();
    sampler.set_address_mode(ImageAddressMode::Repeat);
    let image = Image::new(
        UVec2::splat(2 * TILE).to_extents(),
        TextureDimension::D2,
        texels.collect(),
        TextureFormat::Rgba8UnormSrgb,
        RenderAssetUsages::RENDER_WORLD,
    );
    Image { sampler: ImageSampler::Descriptor(sampler), ..image }
}

fn scenery(mut commands: Commands, mut props: Props, mut images: ResMut<Assets<Image>>) {
    commands.insert_resource(ClearColor(Color::srgb(0.13, 0.16, 0.2)));
    commands.insert_resource(GlobalAmbientLight::NONE);
    let [top, horizon, ground] =
        [Color::srgb(0.85, 0.92, 1.0), Color::srgb(0.6, 0.66, 0.75), Color::srgb(0.2, 0.2, 0.22)];
    let sky = EnvironmentMapLight::hemispherical_gradient(&mut images, top, horizon, ground);
    commands.spawn((
        Orbit { focus: Vec3::new(2.1, 0.65, 0.3), distance: 3.9, yaw: 0.6, pitch: 0.3 },
        EnvironmentMapLight { intensity: 800.0, ..sky },
        Tonemapping::AcesFitted,
        Bloom { intensity: 0.05, ..Bloom::NATURAL },
    ));
    commands.spawn((
        DirectionalLight { illuminance: 4_500.0, shadow_maps_enabled: true, ..default() },
        CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 14.0, ..default() }.build(),
        Transform::from_xyz(0.3, 3.0, 1.8).looking_at(Vec3::ZERO, Vec3::Y),
    ));

    let (tiles, length, depth, height) = (images.add(tiles()), TANK.x, TANK.y, 2.5 * WIDTH);
    for (size, middle, normal) in [
        ([length, depth], [length / 2.0, 0.0, depth / 2.0], Vec3::Y),
        ([length, height], [length / 2.0, height / 2.0, 0.0], Vec3::Z),
        ([depth, height], [0.0, height / 2.0, depth / 2.0], Vec3::X),
        ([depth, height], [length, height / 2.0, depth / 2.0], Vec3::NEG_X),
    ] {
        let tiled = StandardMaterial {
            base_color_texture: Some(tiles.clone()),
            uv_transform: Affine2::from_scale(Vec2::from(size) * 2.0 / depth),
            ..matte(if normal == Vec3::Y { Color::WHITE } else { Color::srgb(0.8, 0.86, 0.95) })
        };
        commands.spawn((
            props.of(Rectangle::from_size(size.into()), tiled),
            Transform::from_translation(middle.into())
                .with_rotation(Quat::from_rotation_arc(Vec3::Z, normal)),
        ));
    }
    // The water mirrors these windows, which shows the shape of its surface.
    let pane = props.of(Rectangle::new(0.2, 0.26), unlit(Color::linear_rgb(16.0, 16.0, 16.0)));
    for index in 0..36 {
        let (window, column, row) = (index / 6, index % 2, index / 2 % 3);
        let x = 0.635 + 1.5 * window as f32 + 0.23 * column as f32;
        let place = Transform::from_xyz(x, 1.1 + 0.29 * row as f32, 0.002);
        commands.spawn((pane.clone(), NotShadowCaster, place));
    }
    commands.spawn((
        props.of(Plane3d::new(Vec3::Y, Vec2::splat(50.0)), matte(Color::srgb(0.2, 0.23, 0.28))),
        Transform::from_xyz(0.0, -0.15, 0.0),
    ));
    let plinth = Vec3::new(length, 0.15, depth);
    commands.spawn((
        props.of(Cuboid::from_size(plinth), matte(Color::srgb(0.4, 0.41, 0.43))),
        Transform::from_translation(plinth * Vec3::new(0.5, -0.51, 0.5)),
    ));
}
