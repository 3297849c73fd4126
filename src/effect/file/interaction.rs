//! The settings of a file for how particles feel each other.

use crate::setting::file::{Maybe, forms, unless};

forms! {
    /// The form of [`MutualGravity`](crate::MutualGravity) in a file.
    MutualGravity {
        optional:
        /// The gravitational constant: 1 by default.
        constant: Option<f32>,
        /// The opening angle: 0.5 by default.
        theta: Option<f32>,
        /// The softening length.
        softening: Option<f32>,
    }

    /// The form of [`MutualCollision`](crate::MutualCollision) in a file.
    MutualCollision {
        /// The radius of the balls.
        radius: f32 = 0.05,
        optional:
        /// The share of their closing speed with which they part: 0.3 by default.
        restitution: Option<f32>,
        /// The coefficient of friction between them: 0.5 by default.
        friction: Option<f32>,
    }

    /// The form of [`Flocking`](crate::Flocking) in a file.
    Flocking {
        /// How far they see each other.
        radius: f32 = 1.0,
        /// The speed that they cruise at.
        speed: f32 = 1.0,
        optional:
        /// The weight of keeping apart: 1 by default.
        separation: Option<f32>,
        /// The weight of matching velocities: 1 by default.
        alignment: Option<f32>,
        /// The weight of keeping together: 1 by default.
        cohesion: Option<f32>,
        /// The weight of seeking a target: 1 by default.
        seek: Option<f32>,
        /// The weight of avoiding colliders: 0 by default.
        avoid: Option<f32>,
    }

    /// The form of [`Fluid`](crate::Fluid) in a file.
    Fluid {
        /// How far apart drops are at rest.
        spacing: f32 = 0.1,
        optional:
        /// How often in a second they take on their neighbours' velocity: 2 by default.
        viscosity: Option<f32>,
        /// The mass of a unit of its volume, with which it presses on colliders: 1 by default.
        density: Option<f32>,
    }
}

impl MutualGravity {
    pub(super) fn build(&self) -> crate::MutualGravity {
        crate::MutualGravity::new(self.constant.unwrap_or(1.0))
            .maybe(self.theta, crate::MutualGravity::theta)
            .maybe(self.softening, crate::MutualGravity::softening)
    }

    pub(super) fn of(gravity: crate::MutualGravity) -> Self {
        let crate::MutualGravity { constant, theta, softening } = gravity;
        let usual = Self::default().build();
        Self {
            constant: unless(constant, usual.constant),
            theta: unless(theta, usual.theta),
            softening: unless(softening, usual.softening),
        }
    }
}

impl MutualCollision {
    pub(super) fn build(&self) -> crate::MutualCollision {
        use crate::MutualCollision as Balls;
        Balls::new(self.radius)
            .maybe(self.restitution, Balls::restitution)
            .maybe(self.friction, Balls::friction)
    }

    pub(super) fn of(balls: crate::MutualCollision) -> Self {
        let crate::MutualCollision { radius, restitution, friction } = balls;
        let usual = Self::default().build();
        Self {
            radius,
            restitution: unless(restitution, usual.restitution),
            friction: unless(friction, usual.friction),
        }
    }
}

impl Flocking {
    pub(super) fn build(&self) -> crate::Flocking {
        use crate::Flocking as Flock;
        Flock::new(self.radius, self.speed)
            .maybe(self.separation, Flock::separation)
            .maybe(self.alignment, Flock::alignment)
            .maybe(self.cohesion, Flock::cohesion)
            .maybe(self.seek, Flock::seek)
            .maybe(self.avoid, Flock::avoid)
    }

    pub(super) fn of(flock: crate::Flocking) -> Self {
        let crate::Flocking { radius, speed, separation, alignment, cohesion, seek, avoid } = flock;
        let usual = Self::default().build();
        Self {
            radius,
            speed,
            separation: unless(separation, usual.separation),
            alignment: unless(alignment, usual.alignment),
            cohesion: unless(cohesion, usual.cohesion),
            seek: unless(seek, usual.seek),
            avoid: unless(avoid, usual.avoid),
        }
    }
}

impl Fluid {
    pub(super) fn build(&self) -> crate::Fluid {
        crate::Fluid::new(self.spacing)
            .maybe(self.viscosity, crate::Fluid::viscosity)
            .maybe(self.density, crate::Fluid::density)
    }

    pub(super) fn of(crate::Fluid { spacing, viscosity, density }: crate::Fluid) -> Self {
        let usual = Self::default().build();
        Self {
            spacing,
            viscosity: unless(viscosity, usual.viscosity),
            density: unless(density, usual.density),
        }
    }
}
