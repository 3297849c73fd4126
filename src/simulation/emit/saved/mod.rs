//! Emitters, bursts, points and instances as a saved swarm holds them, and the parts that those share.
//!
//! These types and all that they contain are the format of a save. A change to any of them needs a new version of it.

pub(crate) mod emitter;
pub(crate) mod instance;
pub(crate) mod spawns;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{instances::Owner, labels::Labels};
use crate::{
    effect::{
        collision::Layers,
        parameter::{NamedParams, Param},
    },
    simulation::{
        data::attribute_fields::AttributeValues,
        time::saved::{EntityMap, SavedEntity},
    },
};

#[derive(Clone, Default, Serialize, Deserialize)]
struct SavedParams(Vec<(String, Vec<f64>)>);

impl SavedParams {
    fn of(params: Option<&NamedParams>) -> Self {
        Self(
            params
                .iter()
                .flat_map(|params| &params.0)
                .map(|(name, value)| (name.clone(), value.0.clone()))
                .collect(),
        )
    }

    fn restore(&self) -> Option<Arc<NamedParams>> {
        let params = self.0.iter().map(|(name, numbers)| (name.clone(), Param(numbers.clone())));
        (!self.0.is_empty()).then(|| NamedParams(params.collect()).into())
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedLabels {
    source: Option<SavedEntity>,
    tag: u32,
    layers: Option<u32>,
    attributes: Option<AttributeValues>,
}

impl SavedLabels {
    fn of(Labels { source, tag, layers, attributes }: &Labels) -> Self {
        Self {
            source: source.map(Into::into),
            tag: *tag,
            layers: layers.map(|layers| layers.0),
            attributes: attributes.as_deref().cloned(),
        }
    }

    fn restore(&self, map: &mut EntityMap) -> Labels {
        let attributes = self
            .attributes
            .clone()
            .filter(|own| own.words.len() == own.fields.numbers())
            .map(Arc::new);
        Labels {
            source: self.source.map(map),
            tag: self.tag,
            layers: self.layers.map(Layers),
            attributes,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum SavedOwner {
    Emitter(SavedEntity),
    Burst(u64),
    Crowd,
}

impl SavedOwner {
    pub fn of(owner: Owner) -> Self {
        match owner {
            Owner::Emitter(entity) => Self::Emitter(entity.into()),
            Owner::Burst(number) => Self::Burst(number),
            Owner::Crowd => Self::Crowd,
        }
    }

    pub fn restore(self, map: &mut EntityMap) -> Owner {
        match self {
            Self::Emitter(entity) => Owner::Emitter(map(entity)),
            Self::Burst(number) => Owner::Burst(number),
            Self::Crowd => Owner::Crowd,
        }
    }
}
