//! The effect asset: plain data that says how particles are born, move and look.

pub(crate) mod check;
pub(crate) mod emission;
pub(crate) mod look;
pub(crate) mod motion;

use bevy::prelude::*;

use check::{SettingError, require};
use emission::{Launch, Lifetime, Mass, Rate, Seed, Shape};
use look::Billboard;
use motion::{Drag, Gravity, MutualGravity, Octree};

/// How particles are born, move and look.
///
/// Start from a capacity and add [`Setting`]s. What you leave out has a default: no emission, no
/// forces, endless lives, and small white billboards.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// let fountain = Effect::new(10_000)
///     .with(Rate(2_000.0))
///     .with(Lifetime::between(1.5, 2.0))
///     .with(Launch::along(Dir3::Y, 8.0).spread(0.2))
///     .with(Gravity(Vec3::new(0.0, -9.8, 0.0)));
/// assert!(fountain.check().is_ok());
/// ```
///
/// Changes to the asset reach live swarms on their next step. A swarm starts again, empty, if the
/// capacity changes or it gains or loses its octree or [`MutualGravity`].
#[derive(Asset, Clone, Debug, PartialEq, Reflect)]
pub struct Effect {
    pub(crate) capacity: u32,
    pub(crate) seed: Seed,
    pub(crate) rate: Rate,
    pub(crate) lifetime: Lifetime,
    pub(crate) shape: Shape,
    pub(crate) launch: Launch,
    pub(crate) mass: Mass,
    pub(crate) gravity: Gravity,
    pub(crate) drag: Drag,
    pub(crate) octree: Option<Octree>,
    pub(crate) mutual_gravity: Option<MutualGravity>,
    pub(crate) billboard: Billboard,
}

impl Effect {
    /// The largest capacity. A device may hold less: WebGPU's default limits allow 4,194,304.
    pub const MAX_CAPACITY: u32 = 1 << 26;

    /// An effect with room for `capacity` particles, shared by all of a swarm's emitters.
    ///
    /// A place is free again on the step after its particle dies. Particles that find no place
    /// are counted in [`SwarmStats::dropped`](crate::SwarmStats::dropped).
    pub fn new(capacity: u32) -> Self {
        Self {
            capacity,
            seed: Seed(0),
            rate: Rate(0.0),
            lifetime: Lifetime::FOREVER,
            shape: Shape::Point,
            launch: Launch::velocity(Vec3::ZERO),
            mass: Mass(1.0),
            gravity: Gravity(Vec3::ZERO),
            drag: Drag(0.0),
            octree: None,
            mutual_gravity: None,
            billboard: default(),
        }
    }

    /// Adds a setting, or replaces the one of its kind.
    #[must_use]
    pub fn with(mut self, setting: impl Setting) -> Self {
        self.set(setting);
        self
    }

    /// Changes a setting in place, as for an effect that is already an asset.
    pub fn set(&mut self, setting: impl Setting) {
        setting.apply(self);
    }

    /// The most particles that one swarm of this effect holds.
    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// Checks every setting. A swarm does this itself, and reports a [`SwarmFault`](crate::SwarmFault).
    ///
    /// # Errors
    /// The first setting that is out of range.
    pub fn check(&self) -> Result<(), SettingError> {
        let fits = (1..=Self::MAX_CAPACITY).contains(&self.capacity);
        require(fits, "the capacity", self.capacity, "from 1 to 67,108,864")?;
        self.rate.check()?;
        self.lifetime.check()?;
        self.shape.check()?;
        self.launch.check()?;
        self.mass.check()?;
        self.gravity.check()?;
        self.drag.check()?;
        self.mutual_gravity.map_or(Ok(()), |gravity| gravity.check(self.capacity))?;
        self.billboard.check()
    }

    pub(crate) fn has_tree(&self) -> bool {
        self.octree.is_some() || self.mutual_gravity.is_some()
    }
}

/// One part of an [`Effect`]. The list of implementors is the list of what an effect can do.
pub trait Setting: sealed::Apply {}

mod sealed {
    pub trait Apply {
        fn apply(self, effect: &mut super::Effect);
    }
}

macro_rules! settings {
    ($($setting:ty => $field:ident),* $(,)?) => {$(
        impl Setting for $setting {}
        impl sealed::Apply for $setting {
            fn apply(self, effect: &mut Effect) {
                effect.$field = self.into();
            }
        }
    )*};
}

settings! {
    Seed => seed,
    Rate => rate,
    Lifetime => lifetime,
    Shape => shape,
    Launch => launch,
    Mass => mass,
    Gravity => gravity,
    Drag => drag,
    Octree => octree,
    MutualGravity => mutual_gravity,
    Billboard => billboard,
}
