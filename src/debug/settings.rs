//! What the overlay shows.

use bevy::prelude::*;

use crate::simulation::{data::attribute_fields::AttributeValues, query::snapshot::ParticleState};

/// What the [`DebugOverlayPlugin`](crate::DebugOverlayPlugin) shows. Its buttons change this too.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::{ParticleView, prelude::*};
/// fn show_speeds(mut overlay: ResMut<DebugOverlay>) {
///     overlay.visible = true;
///     overlay.particles = ParticleView::Speed;
/// }
/// ```
#[derive(Resource, Clone, Debug, Reflect)]
#[reflect(Resource, Default)]
#[non_exhaustive]
pub struct DebugOverlay {
    /// Whether it is on. By default it is not.
    pub visible: bool,
    /// The key that switches it, which is F3 by default.
    pub toggle_key: Option<KeyCode>,
    /// What its panel lists.
    pub page: OverlayPage,
    /// The swarm that [`OverlayPage::Swarm`] describes. If there is one, no other has cells or colours.
    pub swarm: Option<Entity>,
    /// How the cells of octrees are drawn.
    pub cells: CellView,
    /// The most cells drawn for one swarm: the fullest, 128 by default.
    pub max_cells: u32,
    /// Whether to outline bounds, emitters, colliders, force fields and sensors. Those that the chosen swarm does not
    /// feel are grey.
    pub shapes: bool,
    /// Whether to draw probes, what they found, and single hits on colliders.
    pub queries: bool,
    /// How particles are coloured.
    pub particles: ParticleView,
    /// The normal of a slice through the middle of the chosen swarm, whose density its page shows.
    pub slice: Option<Dir3>,
    pub(super) click: Option<Ray3d>,
    pub(super) picked: Option<ParticleState>,
    /// The attributes of that particle.
    #[reflect(ignore)]
    pub(super) picked_attributes: AttributeValues,
}

impl Default for DebugOverlay {
    fn default() -> Self {
        Self {
            visible: false,
            toggle_key: Some(KeyCode::F3),
            page: default(),
            swarm: None,
            cells: default(),
            max_cells: 128,
            shapes: false,
            queries: false,
            particles: default(),
            slice: None,
            click: None,
            picked: None,
            picked_attributes: default(),
        }
    }
}

impl DebugOverlay {
    /// The overlay, switched on.
    pub fn shown() -> Self {
        Self { visible: true, ..default() }
    }

    /// Picks the particle under a ray, as a click does. That takes a few frames.
    pub fn pick(&mut self, ray: Ray3d) {
        self.click = Some(ray);
    }

    /// The particle that was picked, for as long as it lives.
    pub fn picked(&self) -> Option<ParticleState> {
        self.picked
    }

    pub(super) fn covers(&self, swarm: Entity) -> bool {
        self.visible && self.swarm.is_none_or(|chosen| chosen == swarm)
    }
}

/// A page of the overlay's panel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[non_exhaustive]
pub enum OverlayPage {
    /// A line for each swarm.
    #[default]
    Swarms,
    /// All about one, with its history, its slice and the picked particle.
    Swarm,
    /// The errors that stand.
    Errors,
    /// What kernels have logged.
    Log,
    /// Each [`DebugBuffer`](crate::DebugBuffer).
    Buffers,
}

/// How the overlay colours the cells of octrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[non_exhaustive]
pub enum CellView {
    /// It draws none.
    Hidden,
    /// By their depth in the tree.
    #[default]
    Level,
    /// By the particles in them.
    Occupancy,
}

/// How the overlay colours particles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[non_exhaustive]
pub enum ParticleView {
    /// It leaves them as they are.
    #[default]
    Own,
    /// By their speed.
    Speed,
    /// By their age.
    Age,
    /// By the particles in a unit of volume, or of area in 2D, judged by the nearest 8.
    Density,
    /// By the others within the effect's widest radius of interaction or, with none, twice the mean spacing.
    Neighbours,
}
