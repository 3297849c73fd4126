//! The totals of the hits on one collider.

use bevy::{math::DVec3, prelude::*};

/// Put it beside a [`ParticleCollider`](crate::ParticleCollider) to count the particles that hit it.
///
/// Hits arrive a frame or two after they happen. Each is in exactly one frame's [`count`](Self::count),
/// whatever the frame rate. A particle that only rests or slides does not hit.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// #[derive(Component)]
/// struct Health(f32);
///
/// fn burn(mut enemies: Query<(&mut Health, &Hits)>) {
///     for (mut health, hits) in &mut enemies {
///         health.0 -= 0.1 * hits.count() as f32;
///     }
/// }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
#[type_path = "bevy_motes::simulation::hearing::hits"]
pub struct Hits {
    pub(crate) has_events: bool,
    count: u64,
    impulse: DVec3,
    total: u64,
    total_impulse: DVec3,
    step: u64,
}

impl Hits {
    /// It also triggers a [`ParticleHit`](crate::ParticleHit) on its entity for each hit.
    pub fn with_events() -> Self {
        Self { has_events: true, ..default() }
    }

    /// The hits that arrived in this frame. A system that does not run once a frame, as in
    /// `FixedUpdate`, should follow [`total`](Self::total).
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The momentum that those gave the collider, by the particles' [`Mass`](crate::Mass).
    pub fn impulse(&self) -> Vec3 {
        self.impulse.as_vec3()
    }

    /// All hits so far.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The momentum of all hits so far.
    pub fn total_impulse(&self) -> DVec3 {
        self.total_impulse
    }

    /// The step of the [`SimulationClock`](crate::SimulationClock) in which the latest hit happened.
    pub fn step(&self) -> u64 {
        self.step
    }

    pub(super) fn take_back(&mut self, count: u32, impulse: DVec3) {
        self.total = self.total.saturating_sub(count.into());
        self.total_impulse -= impulse;
    }

    pub(super) fn add(&mut self, step: u64, count: u32, impulse: DVec3) {
        self.count += u64::from(count);
        self.total += u64::from(count);
        self.impulse += impulse;
        self.total_impulse += impulse;
        self.step = self.step.max(step);
    }
}

pub(super) fn begin_frame(mut hits: Query<&mut Hits>) {
    for mut hits in hits.iter_mut().filter(|hits| hits.count > 0) {
        (hits.count, hits.impulse) = default();
    }
}
