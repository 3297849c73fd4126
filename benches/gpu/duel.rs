//! One scene three times: empty, with our particles, and with bevy_hanabi's.

use bevy::prelude::*;
use bevy_hanabi as peer;
use bevy_motes::{GpuTimings, prelude::*};

use crate::{
    graph::graph_ms,
    measure::{Outcome, Samples, added_frame_ms, require},
    rig::{Device, Rig},
};

pub const SCREEN: UVec2 = UVec2::new(1920, 1080);

pub struct Duel {
    pub empty: Rig,
    pub ours: Rig,
    pub theirs: Rig,
    cameras: [Entity; 3],
}

/// The red light in each square of 120 pixels.
pub fn blocks(rig: &mut Rig, camera: Entity) -> [f64; 16 * 9] {
    let (image, mut sums) = (rig.picture(camera), [0.0; _]);
    for (x, y) in (0..SCREEN.y).flat_map(|y| (0..SCREEN.x).map(move |x| (x, y))) {
        sums[(y / 120 * 16 + x / 120) as usize] +=
            f64::from(image.get_color_at(x, y).unwrap().to_linear().red);
    }
    sums
}

impl Duel {
    /// `plugins` adds what all three apps have, and `scenery` spawns what they all show and returns the camera.
    pub fn new(
        device: Device,
        plugins: fn(&mut App),
        scenery: impl Fn(&mut Rig) -> Entity,
    ) -> Self {
        let [mut empty, mut ours] = [(); 2].map(|()| Rig::with(device, plugins));
        let mut theirs = Rig::with(device, |app| plugins(app.add_plugins(peer::HanabiPlugin)));
        let cameras = [&mut empty, &mut ours, &mut theirs].map(scenery);
        Self { empty, ours, theirs, cameras }
    }

    /// Times both sides once they are full. We must have `expected` particles, and the pictures may differ by
    /// `tolerance` of the light that the particles change.
    pub fn run(self, expected: u32, tolerance: f64) -> Outcome {
        let Self { mut empty, mut ours, mut theirs, cameras } = self;
        ours.settle_all();
        theirs.picture(cameras[2]);
        [&mut ours, &mut theirs].into_iter().for_each(|rig| rig.step(150));
        let [added, peer_added] = added_frame_ms(&mut empty, [&mut ours, &mut theirs]);
        let alive: u32 =
            ours.world().query::<&SwarmStats>().iter(ours.world()).map(|stats| stats.alive).sum();

        let [scenery, found, peers] =
            [(&mut empty, cameras[0]), (&mut ours, cameras[1]), (&mut theirs, cameras[2])]
                .map(|(rig, camera)| blocks(rig, camera));
        let distance = |one: &[f64], other: &[f64]| {
            one.iter().zip(other).map(|(one, other)| (one - other).abs()).sum::<f64>()
        };
        let difference = distance(&found, &peers) / distance(&peers, &scenery);

        ours.world().init_resource::<GpuTimings>();
        let step = Samples::take(&mut ours, |rig| rig.step(1)).ms(&["step"]);
        let [bare, drawn, peer_drawn] = [&mut empty, &mut ours, &mut theirs].map(graph_ms);
        let notes = format!(
            "{} against {}; on the CPU {:.2} against {:.2}; on the GPU {:.2}, of which the step is {step:.2}, against {:.2}; \
             {alive} alive; the pictures differ by {:.1}% of their light",
            added.whole,
            peer_added.whole,
            added.cpu.ms,
            peer_added.cpu.ms,
            step + drawn - bare,
            peer_drawn - bare,
            100.0 * difference,
        );
        let check =
            require(alive.abs_diff(expected) <= expected / 100 && difference < tolerance, || {
                notes.clone()
            });
        Outcome { ms: added.whole.ms, peer_ms: Some(peer_added.whole.ms), check, notes }
    }
}

/// How far two pictures of this many particles may differ. The two sides roll different dice.
pub fn tolerance_for(particles: u32) -> f64 {
    0.01 + 10.0 / f64::from(particles).sqrt()
}
