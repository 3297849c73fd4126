//! Settings for how particles look.

use bevy::prelude::*;

use super::{
    check::{SettingError, amount, duration, positive, require, signed},
    varying::{Varying, VaryingColor},
};

/// The width of a particle in world units, or the scale of its mesh: 0.1 by default.
///
/// It takes a number, a range or a [`Varying`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let fixed = Size(0.1);
/// let random = Size(0.1..0.3);
/// let shrinking = Size(Varying::over_life([(0.0, 0.3), (1.0, 0.0)]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size<V>(pub V);

/// The colour of a particle, which multiplies its texture: white by default.
///
/// It takes a colour or a [`VaryingColor`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let glowing = Tint(LinearRgba::rgb(6.0, 2.0, 0.3));
/// let fading = Tint(VaryingColor::over_life([(0.0, LinearRgba::WHITE), (1.0, LinearRgba::NONE)]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tint<V>(pub V);

/// Draws each particle as a quad: a soft round spot, unless it has a [`ParticleTexture`].
///
/// A spot that would be narrower than two pixels is drawn that wide and fainter, so that it does
/// not flicker.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let rain = Effect::new(5_000).with(Billboard::stretched(0.03));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Billboard {
    pub(crate) facing: Facing,
    pub(crate) aspect: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub(crate) enum Facing {
    Camera,
    Stretched(f32),
    Upright(Vec3),
    Flat(Vec3),
}

impl Billboard {
    /// It faces the camera. This is the default.
    pub const FACING: Self = Self::of(Facing::Camera);

    const fn of(facing: Facing) -> Self {
        Self { facing, aspect: 1.0 }
    }

    /// Its top points along the velocity, and it reaches back by the way covered in this many seconds.
    pub const fn stretched(seconds: f32) -> Self {
        Self::of(Facing::Stretched(seconds))
    }

    /// Its top points along `axis`, and it turns about that to face the camera.
    pub fn upright(axis: Dir3) -> Self {
        Self::of(Facing::Upright(*axis))
    }

    /// It faces along `normal` wherever the camera is, as a ripple or a decal does.
    pub fn flat(normal: Dir3) -> Self {
        Self::of(Facing::Flat(*normal))
    }

    /// Makes it this many times as tall as it is wide.
    #[must_use]
    pub const fn aspect(mut self, aspect: f32) -> Self {
        self.aspect = aspect;
        self
    }
}

/// Draws each particle as an instance of a mesh of triangles, in place of a [`Billboard`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn rubble(meshes: &mut Assets<Mesh>) -> Effect {
///     Effect::new(500).with(ParticleMesh::new(meshes.add(Cuboid::default()))).with(Blend::Opaque).with(Lit::SOLID)
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct ParticleMesh {
    pub(crate) mesh: Handle<Mesh>,
    pub(crate) follows_velocity: bool,
}

impl ParticleMesh {
    /// A [`Spin`] turns each instance about a random axis of its own.
    pub const fn new(mesh: Handle<Mesh>) -> Self {
        Self { mesh, follows_velocity: false }
    }

    /// Points the mesh's +Y along the velocity. A [`Spin`] then turns it about that.
    #[must_use]
    pub fn along_velocity(mut self) -> Self {
        self.follows_velocity = true;
        self
    }
}

/// Draws nothing for the particles themselves, which leaves only their [`Trail`], if any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct Invisible;

#[derive(Clone, Debug, PartialEq, Reflect)]
pub(crate) enum Body {
    Billboard(Billboard),
    Mesh(ParticleMesh),
    Invisible,
}

impl Body {
    pub(super) fn check(&self) -> Result<(), SettingError> {
        let Self::Billboard(Billboard { facing, aspect }) = *self else {
            return Ok(());
        };
        positive("the aspect of `Billboard`", aspect)?;
        match facing {
            Facing::Camera => Ok(()),
            Facing::Stretched(seconds) => amount("the stretch of `Billboard`", seconds),
            Facing::Upright(axis) | Facing::Flat(axis) => require(
                axis.is_normalized(),
                "the axis of `Billboard`",
                axis.to_array(),
                "a direction",
            ),
        }
    }
}

/// Turns billboards anticlockwise in their plane, and meshes about an axis. Angles are in radians.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
pub struct Spin {
    pub(crate) angle: Vec2,
    pub(crate) speed: Vec2,
}

impl Spin {
    /// Each particle starts at any angle.
    pub const RANDOM: Self = Self::between(0.0, std::f32::consts::TAU);

    /// Each particle starts at a random angle in this range.
    pub const fn between(least: f32, most: f32) -> Self {
        Self { angle: Vec2::new(least, most), speed: Vec2::ZERO }
    }

    /// Each particle keeps turning, at a random speed in this range.
    #[must_use]
    pub const fn speed_between(mut self, least: f32, most: f32) -> Self {
        self.speed = Vec2::new(least, most);
        self
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        [self.angle, self.speed]
            .into_iter()
            .flat_map(<[f32; 2]>::from)
            .try_for_each(|value| signed("an angle or speed of `Spin`", value))
    }
}

/// A 2D image on each billboard or mesh, which may be a flipbook.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// # let sheet = Handle::<Image>::default();
/// let flames = ParticleTexture::new(sheet).flipbook(8, 4).frames_per_second(24.0).random_start();
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct ParticleTexture {
    pub(crate) image: Handle<Image>,
    pub(crate) grid: UVec2,
    pub(crate) frames_per_second: Option<f32>,
    pub(crate) starts_at_random: bool,
    pub(crate) blends_frames: bool,
}

impl ParticleTexture {
    /// The whole image.
    pub const fn new(image: Handle<Image>) -> Self {
        Self {
            image,
            grid: UVec2::ONE,
            frames_per_second: None,
            starts_at_random: false,
            blends_frames: false,
        }
    }

    /// Cuts it into frames, left to right and then top to bottom, which play once over each life.
    #[must_use]
    pub fn flipbook(mut self, columns: u32, rows: u32) -> Self {
        self.grid = UVec2::new(columns, rows);
        self
    }

    /// Loops the frames at this rate instead. With 0, each particle keeps its first.
    #[must_use]
    pub fn frames_per_second(mut self, rate: f32) -> Self {
        self.frames_per_second = Some(rate);
        self
    }

    /// Starts each particle at a random frame.
    #[must_use]
    pub fn random_start(mut self) -> Self {
        self.starts_at_random = true;
        self
    }

    /// Fades from each frame to the next.
    #[must_use]
    pub fn blend_frames(mut self) -> Self {
        self.blends_frames = true;
        self
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        let fits = self.grid.to_array().iter().all(|count| (1..=1024).contains(count));
        require(
            fits,
            "the flipbook of `ParticleTexture`",
            self.grid.to_array(),
            "from 1 to 1,024 columns and rows",
        )?;
        amount("the frame rate of `ParticleTexture`", self.frames_per_second.unwrap_or(0.0))
    }
}

/// How particles combine with what is behind them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[non_exhaustive]
pub enum Blend {
    /// Their light, times their alpha, is added. This is the default, and needs no sorting.
    #[default]
    Additive,
    /// They cover by their alpha, and are sorted by depth for each view.
    Alpha,
    /// As `Alpha`, but the colour is not multiplied by alpha, so one effect can both glow and cover.
    Premultiplied,
    /// Opaque where their alpha is at least this, and absent elsewhere.
    Mask(f32),
    /// They hide all that is behind them.
    Opaque,
}

impl Blend {
    pub(crate) fn needs_sorting(self) -> bool {
        matches!(self, Self::Alpha | Self::Premultiplied)
    }

    pub(crate) fn is_solid(self) -> bool {
        matches!(self, Self::Mask(_) | Self::Opaque)
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        match self {
            Self::Mask(cutoff) => require(
                (0.0..=1.0).contains(&cutoff),
                "the cutoff of `Blend::Mask`",
                cutoff,
                "from 0 to 1",
            ),
            _ => Ok(()),
        }
    }
}

/// A ribbon along each particle's latest path, which ends with the particle.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let comets = Effect::new(100).with(Trail::new(0.5).width(Varying::over_life([(0.0, 0.6), (1.0, 0.0)])));
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct Trail {
    pub(crate) seconds: f32,
    pub(crate) segments: u32,
    pub(crate) width: Varying,
    pub(crate) tint: VaryingColor,
    pub(crate) image: Option<Handle<Image>>,
}

impl Trail {
    /// The path of this many seconds, in 16 segments. It tapers and fades towards its end.
    pub fn new(seconds: f32) -> Self {
        Self {
            seconds,
            segments: 16,
            width: Varying::over_life([(0.0, 1.0), (1.0, 0.0)]),
            tint: VaryingColor::over_life([
                (0.0, Color::WHITE),
                (1.0, Color::WHITE.with_alpha(0.0)),
            ]),
            image: None,
        }
    }

    /// From 2 to 128. Each takes 12 bytes for each unit of capacity.
    #[must_use]
    pub fn segments(mut self, segments: u32) -> Self {
        self.segments = segments;
        self
    }

    /// Multiplies the particle's size. Keys over life run along the trail, from its head.
    #[must_use]
    pub fn width(mut self, width: impl Into<Varying>) -> Self {
        self.width = width.into();
        self
    }

    /// Multiplies the particle's colour. Keys over life run along the trail, from its head.
    #[must_use]
    pub fn tint(mut self, tint: impl Into<VaryingColor>) -> Self {
        self.tint = tint.into();
        self
    }

    /// Stretches an image along it, with its left edge at the head.
    #[must_use]
    pub fn texture(mut self, image: Handle<Image>) -> Self {
        self.image = Some(image);
        self
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        duration("the length of `Trail`", self.seconds)?;
        require(
            (2..=128).contains(&self.segments),
            "the segments of `Trail`",
            self.segments,
            "from 2 to 128",
        )?;
        self.width.0.check("the width of `Trail`").and(self.tint.0.check("the tint of `Trail`"))
    }
}

/// Fades particles within this distance of the opaque scene behind them, in 3D.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct SoftEdges(pub f32);

/// Lights particles with Bevy's lights and their shadows, in 3D. It needs the cargo feature `pbr`.
///
/// ```
/// # use bevy_motes::prelude::*;
/// let rubble = Effect::new(500).with(Blend::Opaque).with(Lit::SOLID.roughness(0.8));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Lit {
    pub(crate) translucency: f32,
    pub(crate) roughness: f32,
}

impl Lit {
    /// Light from behind comes through, as in smoke.
    pub const SMOKE: Self = Self { translucency: 0.5, roughness: 1.0 };
    /// Only the side that faces a light is lit, as on debris.
    pub const SOLID: Self = Self { translucency: 0.0, roughness: 0.7 };

    /// The share of light, from 0 to 1, that passes through.
    #[must_use]
    pub const fn translucency(mut self, share: f32) -> Self {
        self.translucency = share;
        self
    }

    /// From 0 for a sharp gloss to 1 for none.
    #[must_use]
    pub const fn roughness(mut self, roughness: f32) -> Self {
        self.roughness = roughness;
        self
    }

    pub(super) fn check(self) -> Result<(), SettingError> {
        [
            ("the translucency of `Lit`", self.translucency),
            ("the roughness of `Lit`", self.roughness),
        ]
        .into_iter()
        .try_for_each(|(setting, value)| {
            require((0.0..=1.0).contains(&value), setting, value, "from 0 to 1")
        })
    }
}

/// Whether a 3D camera's `DistanceFog` applies, which by default it does. It needs the cargo feature `pbr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct Fog(pub bool);
