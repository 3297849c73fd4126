//! Draws particles in the colours of some quantity.

use std::f32::consts::PI;

use bevy::prelude::*;

use super::{
    pictures::{ramp, share_of},
    samples::Samples,
    settings::{DebugOverlay, ParticleView},
};
use crate::{
    backend::{BackendSettings, Workers},
    draw::stand_in::StandIn,
    effect::Effect,
    octree::{
        cpu::{CpuOctree, search::CpuSearchTree},
        query::probe::Probe,
    },
    simulation::{
        interact::widest_radius,
        runtime::Runtime,
        snapshot::{ParticleSnapshot, ParticleState},
    },
};

/// Of a larger swarm, an even share is shown.
const MOST_SHOWN: usize = 1 << 17;
const NEAREST: u32 = 8;

/// `extent` is the size of the box around all particles.
fn measure(
    view: ParticleView,
    shown: &[ParticleState],
    (all, extent): (&ParticleSnapshot, Vec3),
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
    let (dimensions, ball, room) = if effect.planar.is_some() {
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
            let reaches = answers.iter().map(|answer| {
                (
                    answer.count().saturating_sub(1),
                    answer.points().last().map_or(0.0, |found| found.distance),
                )
            });
            reaches
                .map(|(others, reach)| others as f32 / (ball * reach.powi(dimensions)).max(1e-30))
                .collect()
        }
        ParticleView::Neighbours => {
            let radius = widest_radius(effect)
                .unwrap_or(2.0 * (room / all.len() as f32).powf(1.0 / dimensions as f32));
            ask(&|place| Probe::sphere(place, radius))
                .iter()
                .map(|answer| answer.count().saturating_sub(1) as f32)
                .collect()
        }
    }
}

pub(super) fn recolor(
    mut commands: Commands,
    (overlay, settings): (Res<DebugOverlay>, Res<BackendSettings>),
    mut samples: ResMut<Samples>,
    swarms: Query<(Entity, &Runtime, Has<StandIn>)>,
) {
    let view = overlay.particles;
    for (swarm, runtime, is_colored) in &swarms {
        let sample = samples
            .0
            .get_mut(&swarm)
            .filter(|_| view != ParticleView::Own && overlay.covers(swarm));
        let Some((sample, live)) = sample.zip(runtime.live.as_ref()) else {
            if is_colored {
                commands.entity(swarm).try_remove::<StandIn>();
            }
            continue;
        };
        let is_due = std::mem::take(&mut sample.is_fresh)
            || !is_colored
            || sample.colored.is_none_or(|(old, _)| old != view);
        let Some(all) = sample.particles.as_ref().filter(|_| is_due) else {
            continue;
        };
        // By id, so that the same ones are shown in every frame.
        let stride = all.len().div_ceil(MOST_SHOWN) as u64;
        let shown: Vec<_> =
            all.iter().filter(|particle| particle.id.serial().is_multiple_of(stride)).collect();
        let [low, high] = [Vec3::min, Vec3::max].map(|pick| {
            shown.iter().map(|particle| particle.position).reduce(pick).unwrap_or_default()
        });
        let values =
            measure(view, &shown, (all, high - low), &live.loaded.effect, settings.workers());

        // A few extremes must not take all the colours.
        let mut sorted = values.clone();
        sorted.sort_unstable_by(f32::total_cmp);
        let spare = sorted.len() / 50;
        let range = [spare, sorted.len().saturating_sub(spare + 1)]
            .map(|rank| sorted.get(rank).copied().unwrap_or(0.0));
        let scale =
            |value: f32| if view == ParticleView::Density { value.max(1e-30).ln() } else { value };
        let discs = shown.iter().zip(values).map(|(particle, value)| {
            (particle.position, ramp(share_of(scale(value), range.map(scale))))
        });
        commands
            .entity(swarm)
            .try_insert(StandIn::new(&discs.collect::<Vec<_>>(), live.loaded.effect.size.0.most()));
        sample.colored = Some((view, range));
    }
}
