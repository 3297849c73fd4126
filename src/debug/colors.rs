//! Draws particles in the colours of some quantity.

use std::f32::consts::PI;

use bevy::prelude::*;

use super::{
    images::{ramp, share_of},
    settings::{DebugOverlay, ParticleView},
    snapshots::{ColorScale, OverlaySnapshots},
};
use crate::{
    backend::{BackendSettings, Workers},
    draw::debug_proxy::DebugProxy,
    effect::Effect,
    octree::{
        cpu::{CpuOctree, search::CpuSearchTree},
        query::probe::Probe,
    },
    simulation::{
        backend::interact::widest_radius,
        query::snapshot::{ParticleSnapshot, ParticleState},
        swarm::view::SwarmView,
    },
};

/// The most particles that are drawn in false colours. Of a larger swarm, every nth is drawn.
const MOST_SHOWN: usize = 1 << 17;
/// Density is estimated from the distance to this many nearest neighbours.
const NEAREST: u32 = 8;

/// The quantity that `view` shows, for each particle in `shown`. `extent` is the size of the box around the
/// particles.
fn measure(
    view: ParticleView,
    shown: &[ParticleState],
    all: &ParticleSnapshot,
    extent: Vec3,
    effect: &Effect,
    workers: Workers,
) -> Vec<f32> {
    let ask = |probe: &dyn Fn(Vec3) -> Probe| {
        let mut tree = CpuOctree::default();
        tree.build(workers, all.len(), |index| {
            all.get(index).map_or(Vec4::NAN, |particle| particle.position.extend(1.0))
        });
        CpuSearchTree { tree: &tree, id_of: &|place| place as u64, workers }
            .answers(shown.iter().map(|particle| probe(particle.position)))
    };
    let (dimensions, unit_ball, volume) = if effect.planar.is_some() {
        (2, PI, extent.x * extent.y)
    } else {
        (3, 4.0 / 3.0 * PI, extent.element_product())
    };
    match view {
        ParticleView::Own | ParticleView::Speed => {
            shown.iter().map(|particle| particle.velocity.length()).collect()
        }
        ParticleView::Age => shown.iter().map(|particle| particle.age).collect(),
        ParticleView::Density => {
            let answers = ask(&|place| Probe::nearest(place, NEAREST + 1));
            let spheres = answers.iter().map(|answer| {
                (
                    answer.count().saturating_sub(1),
                    answer.points().last().map_or(0.0, |found| found.distance),
                )
            });
            spheres
                .map(|(others, radius)| {
                    others as f32 / (unit_ball * radius.powi(dimensions)).max(1e-30)
                })
                .collect()
        }
        ParticleView::Neighbours => {
            let radius = widest_radius(effect)
                .unwrap_or(2.0 * (volume / all.len() as f32).powf(1.0 / dimensions as f32));
            ask(&|place| Probe::sphere(place, radius))
                .iter()
                .map(|answer| answer.count().saturating_sub(1) as f32)
                .collect()
        }
    }
}

pub(super) fn recolor(
    mut commands: Commands,
    overlay: Res<DebugOverlay>,
    settings: Res<BackendSettings>,
    mut snapshots: ResMut<OverlaySnapshots>,
    swarms: Query<(SwarmView, Has<DebugProxy>)>,
) {
    let view = overlay.particles;
    for (swarm, is_colored) in &swarms {
        let snapshot = snapshots
            .0
            .get_mut(&swarm.entity)
            .filter(|_| view != ParticleView::Own && overlay.covers(swarm.entity));
        let Some((snapshot, state)) = snapshot.zip(swarm.state()) else {
            if is_colored {
                commands.entity(swarm.entity).try_remove::<DebugProxy>();
            }
            continue;
        };
        let is_due = std::mem::take(&mut snapshot.is_fresh)
            || !is_colored
            || snapshot.colored.is_none_or(|scale| scale.view != view);
        let Some(all) = snapshot.particles.as_ref().filter(|_| is_due) else {
            continue;
        };
        // They are chosen by id, so that the same particles are shown in every frame.
        let stride = all.len().div_ceil(MOST_SHOWN) as u64;
        let shown: Vec<_> =
            all.iter().filter(|particle| particle.id.serial().is_multiple_of(stride)).collect();
        let [low, high] = [Vec3::min, Vec3::max].map(|pick| {
            shown.iter().map(|particle| particle.position).reduce(pick).unwrap_or_default()
        });
        let values =
            measure(view, &shown, all, high - low, &state.compiled.effect, settings.workers());

        // The ramp spans the 2nd to the 98th percentile, so that a few outliers do not take all the colours.
        let mut sorted = values.clone();
        sorted.sort_unstable_by(f32::total_cmp);
        let outliers = sorted.len() / 50;
        let range = [outliers, sorted.len().saturating_sub(outliers + 1)]
            .map(|rank| sorted.get(rank).copied().unwrap_or(0.0));
        let scale =
            |value: f32| if view == ParticleView::Density { value.max(1e-30).ln() } else { value };
        let discs = shown.iter().zip(values).map(|(particle, value)| {
            (particle.position, ramp(share_of(scale(value), range.map(scale))))
        });
        commands.entity(swarm.entity).try_insert(DebugProxy::new(
            &discs.collect::<Vec<_>>(),
            state.compiled.effect.look.size.0.most(),
        ));
        snapshot.colored = Some(ColorScale { view, range });
    }
}
