//! Updating and drawing one effect at 1080p, beside bevy_hanabi on the same effect.

use std::f32::consts::PI;

use bevy::{camera::ScalingMode, prelude::*};
use bevy_hanabi as peer;
use bevy_motes::prelude::*;

use crate::{
    duel::{Duel, SCREEN, tolerance_for},
    measure::Outcome,
    rig::{Device, Rig},
};

// One unit of the world is one pixel, and so is a particle.
const LIFETIME: f32 = 2.0;
const DRAG: f32 = 0.5;
/// What one particle adds to the picture.
const LIGHT: f32 = 0.05;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    /// With four samples in each pixel.
    Msaa,
    /// Our spots are ever so slightly oval, and so cannot be splatted.
    Quads,
}

/// Particles leave a ball, and fall.
#[derive(Clone, Copy)]
struct Fountain {
    count: u32,
    radius: f32,
    speed: f32,
    gravity: Vec3,
}

impl Fountain {
    /// With room for the births of two more steps.
    fn capacity(self) -> u32 {
        self.count + self.count / 50
    }

    fn ours(self, style: Style) -> Effect {
        Effect::new(self.capacity())
            .with(Rate(self.count as f32 / LIFETIME))
            .with(Lifetime::seconds(LIFETIME))
            .with(Shape::sphere(self.radius))
            .with(Launch::outward(self.speed))
            .with(Gravity(self.gravity))
            .with(Drag(DRAG))
            .with(Size(1.0))
            .with(Billboard::FACING.aspect(if style == Style::Quads { 1.0001 } else { 1.0 }))
            // A soft spot has π/12 of the light of a full square.
            .with(Tint(LinearRgba::rgb(LIGHT * 12.0 / PI, 0.0, 0.0)))
    }

    fn peers(self) -> peer::EffectAsset {
        let mut module = peer::Module::default();
        let center = module.lit(Vec3::ZERO);
        let place = peer::SetPositionSphereModifier {
            center,
            radius: module.lit(self.radius),
            dimension: peer::ShapeDimension::Volume,
        };
        let launch = peer::SetVelocitySphereModifier { center, speed: module.lit(self.speed) };
        let age = peer::SetAttributeModifier::new(peer::Attribute::AGE, module.lit(0.0));
        let lifetime =
            peer::SetAttributeModifier::new(peer::Attribute::LIFETIME, module.lit(LIFETIME));
        let (gravity, drag) = (
            peer::AccelModifier::new(module.lit(self.gravity)),
            peer::LinearDragModifier::new(module.lit(DRAG)),
        );
        peer::EffectAsset::new(
            self.capacity(),
            peer::SpawnerSettings::rate((self.count as f32 / LIFETIME).into()),
            module,
        )
        .with_alpha_mode(peer::AlphaMode::Add)
        .init(place)
        .init(launch)
        .init(age)
        .init(lifetime)
        .update(gravity)
        .update(drag)
        .render(peer::OrientModifier::new(peer::OrientMode::ParallelCameraDepthPlane))
        .render(peer::SetColorModifier::new(Vec4::new(LIGHT, 0.0, 0.0, 1.0)))
    }
}

fn add_camera(rig: &mut Rig, msaa: Msaa) -> Entity {
    let scaling_mode = ScalingMode::FixedVertical { viewport_height: SCREEN.y as f32 };
    let projection = Projection::from(OrthographicProjection {
        scaling_mode,
        far: 4_000.0,
        ..OrthographicProjection::default_3d()
    });
    let camera = rig.spawn_camera(
        SCREEN,
        (Camera3d::default(), projection, Transform::from_xyz(0.0, 0.0, 2_000.0)),
    );
    rig.insert(camera, msaa);
    camera
}

/// So many emitters in a grid, each with `count` particles alive. Effects differ in speed and gravity.
pub fn fountains(
    device: Device,
    [effects, emitters]: [u32; 2],
    count: u32,
    style: Style,
) -> Outcome {
    let columns = (emitters as f32).sqrt().ceil();
    let cell = SCREEN.as_vec2() / columns;
    let fountains = (0..effects).map(|index| {
        let scale = cell.y * (1.0 - 0.5 * index as f32 / effects as f32);
        Fountain {
            count,
            radius: 0.3 * cell.y,
            speed: 0.12 * scale,
            gravity: Vec3::Y * -0.04 * scale,
        }
    });
    let places = (0..emitters).map(|index| {
        let grid = Vec2::new(index as f32 % columns, (index as f32 / columns).floor());
        Transform::from_translation(((grid + 0.5) * cell - SCREEN.as_vec2() / 2.0).extend(0.0))
    });

    let msaa = if style == Style::Msaa { Msaa::Sample4 } else { Msaa::Off };
    let mut duel = Duel::new(device, |_| {}, |rig| add_camera(rig, msaa));
    let handles: Vec<_> = fountains
        .map(|fountain| (duel.ours.effect(fountain.ours(style)), duel.theirs.add(fountain.peers())))
        .collect();
    for (place, (our_effect, their_effect)) in places.zip(handles.iter().cycle()) {
        duel.ours.spawn((Emitter::new(our_effect), place));
        duel.theirs.spawn((peer::ParticleEffect::new(their_effect.clone()), place));
    }
    duel.run(emitters * count, tolerance_for(emitters * count))
}
