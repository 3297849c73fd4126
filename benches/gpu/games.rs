//! Scenes as games have them, beside bevy_hanabi: 1080p, perspective, HDR and textured particles that change over
//! their lives. At z = 0, one unit of the world is one pixel.

use std::f32::consts::FRAC_PI_8;

use bevy::{
    asset::RenderAssetUsages,
    camera::{Hdr, primitives::Aabb},
    image::ToExtents,
    prelude::*,
};
use bevy_hanabi as peer;
use bevy_motes::prelude::*;
use wgpu::{TextureDimension, TextureFormat};

use crate::{
    duel::{Duel, SCREEN, tolerance_for},
    measure::{Outcome, added_frame_ms, require},
    rig::{Device, Rig},
};

const DRAG: f32 = 0.5;

/// Particles leave a ball and fall, while they shrink and fade.
#[derive(Clone, Copy)]
pub struct Puff {
    /// How many are alive.
    pub count: u32,
    pub size: f32,
    pub blend: Blend,
    pub opacity: f32,
    pub radius: f32,
    pub speed: f32,
    pub lifetime: f32,
}

impl Puff {
    pub const fn new(count: u32, size: f32, blend: Blend, opacity: f32, radius: f32) -> Self {
        Self { count, size, blend, opacity, radius, speed: 0.3 * radius, lifetime: 2.0 }
    }

    /// With room for the births of two more steps.
    fn capacity(self) -> u32 {
        self.count + self.count / 50 + 1
    }

    fn gravity(self) -> Vec3 {
        Vec3::Y * -0.3 * self.speed
    }

    /// The colours at birth and at death. The peer does not sort particles, so only their opacity changes.
    fn colors(self) -> [Vec4; 2] {
        let color = |alpha| Vec3::new(1.0, 0.5, 0.2).extend(alpha);
        [color(self.opacity), color(0.2 * self.opacity)]
    }

    /// It has no rate.
    pub fn ours(self, texture: &Handle<Image>) -> Effect {
        let [young, old] = self.colors().map(LinearRgba::from_vec4);
        Effect::new(self.capacity())
            .with(Lifetime::seconds(self.lifetime))
            .with(Shape::sphere(self.radius))
            .with(Launch::outward(self.speed))
            .with(Gravity(self.gravity()))
            .with(Drag(DRAG))
            .with(Size(Varying::over_life([(0.0, 1.2 * self.size), (1.0, 0.8 * self.size)])))
            .with(Tint(VaryingColor::over_life([(0.0, young), (1.0, old)])))
            .with(ParticleTexture::new(texture.clone()))
            .with(self.blend)
    }

    pub fn rate(self) -> f32 {
        self.count as f32 / self.lifetime
    }

    pub fn peers(self, spawner: peer::SpawnerSettings, capacity: u32) -> peer::EffectAsset {
        let mut module = peer::Module::default();
        module.add_texture_slot("color");
        let center = module.lit(Vec3::ZERO);
        let place = peer::SetPositionSphereModifier {
            center,
            radius: module.lit(self.radius),
            dimension: peer::ShapeDimension::Volume,
        };
        let launch = peer::SetVelocitySphereModifier { center, speed: module.lit(self.speed) };
        let age = peer::SetAttributeModifier::new(peer::Attribute::AGE, module.lit(0.0));
        let lifetime =
            peer::SetAttributeModifier::new(peer::Attribute::LIFETIME, module.lit(self.lifetime));
        let gravity = peer::AccelModifier::new(module.lit(self.gravity()));
        let drag = peer::LinearDragModifier::new(module.lit(DRAG));
        let texture = peer::ParticleTextureModifier::new(module.lit(0_u32));
        let [young, old] = self.colors();
        let sizes =
            peer::Gradient::linear(Vec3::splat(1.2 * self.size), Vec3::splat(0.8 * self.size));
        peer::EffectAsset::new(capacity, spawner, module)
            .with_alpha_mode(if self.blend == Blend::Additive {
                peer::AlphaMode::Add
            } else {
                peer::AlphaMode::Blend
            })
            .init(place)
            .init(launch)
            .init(age)
            .init(lifetime)
            .update(gravity)
            .update(drag)
            .render(peer::OrientModifier::new(peer::OrientMode::ParallelCameraDepthPlane))
            .render(peer::ColorOverLifetimeModifier::new(peer::Gradient::linear(young, old)))
            .render(peer::SizeOverLifetimeModifier { gradient: sizes, screen_space_size: false })
            .render(texture)
    }

    /// Places it on both sides, in all of these places.
    pub fn place(
        self,
        duel: &mut Duel,
        textures: &Textures,
        ours: Effect,
        places: impl IntoIterator<Item = Vec3>,
    ) {
        let ours = duel.ours.effect(ours.with(Rate(self.rate())));
        let theirs = duel
            .theirs
            .add(self.peers(peer::SpawnerSettings::rate(self.rate().into()), self.capacity()));
        let reach = Vec3A::splat(self.radius + 2.0 * self.speed * self.lifetime + self.size);
        for place in places {
            duel.ours.place(&ours, place);
            let bounds = Aabb { center: Vec3A::ZERO, half_extents: reach };
            duel.theirs.spawn((
                textures.peer_effect(&theirs),
                bounds,
                Transform::from_translation(place),
            ));
        }
    }
}

/// An image of 64 by 64 texels, whose opacity falls to the rim with this power.
pub fn round_image(power: i32) -> Image {
    let texels = (0..64 * 64).flat_map(|index| {
        let offset = (UVec2::new(index % 64, index / 64).as_vec2() - 31.5) / 32.0;
        [
            255,
            255,
            255,
            (255.0 * (1.0 - offset.length_squared()).max(0.0).powi(power)).round() as u8,
        ]
    });
    let (size, format) = (UVec2::splat(64).to_extents(), TextureFormat::Rgba8Unorm);
    Image::new(size, TextureDimension::D2, texels.collect(), format, RenderAssetUsages::default())
}

/// One [`round_image`], on both sides.
pub struct Textures {
    pub ours: Handle<Image>,
    theirs: Handle<Image>,
}

impl Textures {
    pub fn new(duel: &mut Duel, power: i32) -> Self {
        let image = round_image(power);
        Self { ours: duel.ours.add(image.clone()), theirs: duel.theirs.add(image) }
    }

    pub fn peer_effect(&self, effect: &Handle<peer::EffectAsset>) -> impl Bundle {
        (
            peer::ParticleEffect::new(effect.clone()),
            peer::EffectMaterial { images: vec![self.theirs.clone()] },
        )
    }
}

pub fn add_camera(rig: &mut Rig, msaa: Msaa) -> Entity {
    let projection = Projection::from(PerspectiveProjection { near: 10.0, far: 1e4, ..default() });
    let place = Transform::from_xyz(0.0, 0.0, SCREEN.y as f32 / 2.0 / FRAC_PI_8.tan());
    let camera = rig.spawn_camera(SCREEN, (Camera3d::default(), Hdr, projection, place));
    rig.insert(camera, msaa);
    camera
}

/// The middles of `count` cells of a grid, of which `shown` fill the screen.
pub fn grid(count: u32, shown: u32) -> impl Iterator<Item = Vec3> + Clone {
    let cell = SCREEN.as_vec2() / (shown as f32).sqrt().ceil();
    // The grid is as much wider than the screen on each side.
    let margin = (((count as f32).sqrt() - (shown as f32).sqrt().ceil()) / 2.0).ceil().max(0.0);
    let columns = (shown as f32).sqrt().ceil() + 2.0 * margin;
    (0..count).map(move |index| {
        let place = Vec2::new(index as f32 % columns, (index as f32 / columns).floor());
        ((place + 0.5 - margin) * cell - SCREEN.as_vec2() / 2.0).extend(0.0)
    })
}

/// So many effects, which differ in speed, with so many emitters in all, of which `shown` are in view.
fn scene(device: Device, puff: Puff, [effects, emitters, shown]: [u32; 3], msaa: Msaa) -> Outcome {
    let mut duel = Duel::new(device, |_| {}, |rig| add_camera(rig, msaa));
    let textures = Textures::new(&mut duel, 2);
    for index in 0..effects {
        let puff = Puff { speed: puff.speed * (1.0 - 0.5 * index as f32 / effects as f32), ..puff };
        let places = grid(emitters, shown).skip(index as usize).step_by(effects as usize);
        puff.place(&mut duel, &textures, puff.ours(&textures.ours), places);
    }
    duel.run(emitters * puff.count, 0.02 + tolerance_for(shown * puff.count))
}

pub fn sparks(device: Device, count: u32) -> Outcome {
    scene(device, Puff::new(count, 4.0, Blend::Additive, 0.05, 350.0), [1; 3], Msaa::Sample4)
}

pub fn dust(device: Device, count: u32) -> Outcome {
    scene(device, Puff::new(count, 1.0, Blend::Additive, 0.1, 350.0), [1; 3], Msaa::Off)
}

pub fn smoke(device: Device, count: u32) -> Outcome {
    scene(device, Puff::new(count, 64.0, Blend::Alpha, 0.05, 240.0), [1; 3], Msaa::Sample4)
}

pub fn additive_effects(device: Device, count: u32) -> Outcome {
    scene(device, Puff::new(100, 8.0, Blend::Additive, 0.2, 20.0), [count; 3], Msaa::Sample4)
}

pub fn alpha_effects(device: Device, count: u32) -> Outcome {
    scene(device, Puff::new(300, 8.0, Blend::Alpha, 0.3, 35.0), [count; 3], Msaa::Sample4)
}

pub fn torches(device: Device, count: u32) -> Outcome {
    scene(
        device,
        Puff::new(200, 8.0, Blend::Alpha, 0.3, 35.0),
        [4, count, count.div_ceil(56)],
        Msaa::Sample4,
    )
}

/// So many different effects that have played and are over: as swarms that wait for a burst, and with their emitters.
pub fn idle(device: Device, count: u32) -> Outcome {
    let [mut empty, mut swarms, mut emitters] = [(); 3].map(|()| Rig::new(device));
    [&mut empty, &mut swarms, &mut emitters]
        .into_iter()
        .for_each(|rig| _ = add_camera(rig, Msaa::Sample4));
    for (index, place) in grid(count, count).enumerate() {
        let effect = Effect::new(100)
            .with(Pulse::of(10))
            .with(Lifetime::seconds(0.1))
            .with(Size(1.0 + index as f32 * 1e-3));
        let (kept, placed) = (swarms.effect(effect.clone()), emitters.effect(effect));
        let swarm = swarms.spawn(Swarm::new(kept));
        swarms.world().trigger(Burst::new(swarm, 10).at(place));
        emitters.place(&placed, place);
    }
    for rig in [&mut swarms, &mut emitters] {
        rig.settle_all();
        rig.step(30);
    }
    let [of_swarms, of_emitters] =
        added_frame_ms(&mut empty, [&mut swarms, &mut emitters]).map(|added| added.cpu);
    let died = [swarms, emitters].map(|mut rig| {
        rig.world().query::<&SwarmStats>().iter(rig.world()).map(|stats| stats.died).sum::<u64>()
    });
    let notes = format!("on the CPU {of_swarms} as swarms, and {of_emitters} with an emitter each");
    let check = require(died == [10 * u64::from(count); 2], || format!("{died:?} died"));
    Outcome { ms: of_swarms.ms.max(of_emitters.ms), peer_ms: None, check, notes }
}
