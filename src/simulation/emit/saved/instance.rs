//! The instances of a saved swarm.

use bevy::{math::bounding::Aabb3d, prelude::*};
use serde::{Deserialize, Serialize};

use super::{SavedOwner, SavedParams};
use crate::simulation::{
    compiled::effect::CompiledEffect,
    data::instance::Activity,
    emit::{
        bounds::InstanceBounds,
        frame::Frame,
        instances::{Instance, InstanceStyle, Instances, Placing},
        travel::Travel,
    },
    time::saved::{EntityMap, SavedEntity},
};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedInstance {
    owner: SavedOwner,
    source: Option<SavedEntity>,
    position: Vec3A,
    style: InstanceStyle,
    sort_bias: f32,
    aim: Option<Vec3>,
    is_distinct: bool,
    order: u64,
    params: SavedParams,
    /// The frames that its particles were last moved to and drawn in, the seconds between those, and whether it has jumped.
    travel: Option<(Frame, Frame, f32, bool)>,
    is_hidden: bool,
    birth_size: f32,
    birth_scale: f32,
    /// No more particles than this are alive, and they were last known to be between these corners.
    pub most_alive: u32,
    known: Option<[Vec3A; 2]>,
}

impl Instances {
    pub fn save(&self) -> Vec<Option<SavedInstance>> {
        let save = |own: &Instance| {
            let (
                Placing { owner, source, position, style, sort_bias, aim, is_distinct },
                Instance { order, is_hidden, birth_size, birth_scale, .. },
            ) = (own.placing, own);
            SavedInstance {
                owner: SavedOwner::of(owner),
                source: source.map(Into::into),
                position,
                style,
                sort_bias,
                aim,
                is_distinct,
                order: *order,
                params: SavedParams::of(own.params.as_ref().map(|params| &*params.given)),
                travel: own.travel.as_ref().map(|travel| {
                    (*travel.followed(), travel.shown, travel.seconds_behind, travel.has_jumped)
                }),
                is_hidden: *is_hidden,
                birth_size: *birth_size,
                birth_scale: *birth_scale,
                most_alive: own.bounds.most_alive(),
                known: own.bounds.last_known().map(|known| [known.min, known.max]),
            }
        };
        self.by_index().iter().map(|own| own.as_ref().map(save)).collect()
    }

    /// `version` is that of the particles that were put back, and `time` is their swarm's.
    pub fn restore(
        &mut self,
        saved: &[Option<SavedInstance>],
        compiled: &CompiledEffect,
        (version, time): (u64, f64),
        map: &mut EntityMap,
    ) {
        let mut restore = |own: &SavedInstance| {
            let SavedInstance {
                position,
                style,
                sort_bias,
                aim,
                is_distinct,
                order,
                is_hidden,
                birth_size,
                birth_scale,
                ..
            } = *own;
            let travel = own.travel.map(|(followed, shown, seconds_behind, has_jumped)| {
                let mut travel = Travel::new(followed, shown);
                (travel.seconds_behind, travel.has_jumped) = (seconds_behind, has_jumped);
                travel.into()
            });
            Instance {
                placing: Placing {
                    owner: own.owner.restore(map),
                    source: own.source.map(&mut *map),
                    position,
                    style,
                    sort_bias,
                    aim,
                    is_distinct,
                },
                activity: Activity::Awake,
                bounds: InstanceBounds::restored(
                    version,
                    time,
                    own.most_alive,
                    own.known.map(|[min, max]| Aabb3d { min, max }),
                ),
                params: own.params.restore().map(|given| compiled.params_for(&given, None)),
                ribbon_end: None,
                order,
                travel,
                is_hidden,
                birth_size,
                birth_scale,
            }
        };
        self.replace(saved.iter().map(|own| own.as_ref().map(&mut restore)));
    }
}
