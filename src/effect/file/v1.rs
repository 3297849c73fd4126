//! Version 1 of the format. Fields may be added, but those that are here keep their meaning for good.

use serde::Deserialize;

use super::{
    Checked, FileSetting, Version, cost::*, emission::*, interaction::*, look::*, motion::*,
};
use crate::effect::Effect;
use crate::setting::file::Paths;

pub(super) const DEFAULT_CAPACITY: u32 = 1_000;

impl<S: FileSetting> FileSetting for Vec<Checked<S>> {
    fn add_to(&self, effect: Effect, paths: &mut Paths) -> Effect {
        self.iter().fold(effect, |effect, setting| setting.0.add_to(effect, paths))
    }
}

/// Declares `File` with an optional field for each setting. Settings are applied in the order of the list.
macro_rules! file {
    ($($field:ident: $setting:ty,)*) => {
        #[derive(Deserialize)]
        #[serde(rename = "Effect", deny_unknown_fields)]
        pub(super) struct File {
            #[expect(dead_code, reason = "reading it checks it")]
            version: Option<Version>,
            $($field: Option<Checked<$setting>>,)*
        }

        impl FileSetting for File {
            fn add_to(&self, mut effect: Effect, paths: &mut Paths) -> Effect {
                $(if let Some(Checked(setting)) = &self.$field {
                    effect = setting.add_to(effect, paths);
                })*
                effect
            }
        }
    };
}

file! {
    capacity: Capacity,
    when_full: WhenFull,
    seed: Seed,
    space: Space,
    planar: Planar,
    backend: Backend,
    half_precision: HalfPrecision,
    time_budget: TimeBudget,
    sleep: Sleep,
    thin_beyond: ThinBeyond,
    max_instances: MaxInstances,
    rate: Rate,
    rate_over_distance: RateOverDistance,
    pulses: Vec<Checked<Pulse>>,
    cycle: Cycle,
    prewarm: Prewarm,
    lifetime: Lifetime,
    shape: Shape,
    launch: Launch,
    mass: Mass,
    sub_emitters: Vec<Checked<SubEmitter>>,
    gravity: Gravity,
    drag: Drag,
    speed_limit: SpeedLimit,
    forces: Vec<Checked<Force>>,
    layers: Layers,
    collision: Collision,
    octree: Octree,
    mutual_gravity: MutualGravity,
    mutual_collision: MutualCollision,
    flocking: Flocking,
    fluid: Fluid,
    substeps: Substeps,
    behaviour: Behaviour,
    report_births: ReportBirths,
    report_deaths: ReportDeaths,
    body: Body,
    size: Size,
    tint: Tint,
    spin: Spin,
    texture: Texture,
    blend: Blend,
    trail: Trail,
    soft_edges: SoftEdges,
    lit: Lit,
    fog: Fog,
    sort_bias: SortBias,
    alignment: Alignment,
}
