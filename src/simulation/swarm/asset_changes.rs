//! Which of the assets that swarms use have changed in this frame, or have failed to reload.

use bevy::{
    asset::{AssetLoadFailedEvent, UntypedAssetId},
    ecs::system::SystemParam,
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use crate::{effect::Effect, points::PointCloud};

#[derive(SystemParam)]
pub(super) struct AssetChanges<'w, 's> {
    effects: MessageReader<'w, 's, AssetEvent<Effect>>,
    removals: MessageReader<'w, 's, AssetEvent<Effect>>,
    clouds: MessageReader<'w, 's, AssetEvent<PointCloud>>,
    meshes: MessageReader<'w, 's, AssetEvent<Mesh>>,
    images: MessageReader<'w, 's, AssetEvent<Image>>,
    shaders: MessageReader<'w, 's, AssetEvent<Shader>>,
    #[cfg(feature = "pbr")]
    materials: Option<MessageReader<'w, 's, AssetEvent<StandardMaterial>>>,
    failures: MessageReader<'w, 's, AssetLoadFailedEvent<Effect>>,
    /// Why each effect has last failed to load, until it loads.
    causes: Local<'s, HashMap<AssetId<Effect>, String>>,
}

impl AssetChanges<'_, '_> {
    /// Those that were modified, or put in the place of one that was removed.
    pub fn modified(&mut self) -> HashSet<UntypedAssetId> {
        let all = modified(&mut self.effects)
            .chain(modified(&mut self.clouds))
            .chain(modified(&mut self.meshes))
            .chain(modified(&mut self.images))
            .chain(modified(&mut self.shaders));
        #[cfg(feature = "pbr")]
        let all = all.chain(self.materials.iter_mut().flat_map(modified));
        all.collect()
    }

    pub fn has_removed_effect(&mut self) -> bool {
        self.removals.read().filter(|event| matches!(event, AssetEvent::Removed { .. })).count() > 0
    }

    /// The effects that have failed to load for a new reason. Bevy tries a failed reload a second
    /// time, and reports both.
    pub fn new_failures(
        &mut self,
        changed: &HashSet<UntypedAssetId>,
    ) -> Vec<(AssetId<Effect>, String)> {
        self.causes.retain(|id, _| !changed.contains(&id.untyped()));
        let failures = self.failures.read().map(|failure| (failure.id, failure.error.to_string()));
        failures
            .filter(|(id, cause)| self.causes.insert(*id, cause.clone()).as_ref() != Some(cause))
            .collect()
    }
}

fn modified<A: Asset>(
    events: &mut MessageReader<AssetEvent<A>>,
) -> impl Iterator<Item = UntypedAssetId> {
    events.read().filter_map(|event| {
        if let AssetEvent::Modified { id } | AssetEvent::Added { id } = event {
            Some(id.untyped())
        } else {
            None
        }
    })
}
