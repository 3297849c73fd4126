//! Scenes, inspectors and the remote protocol name types by their reflected paths, and a scene also
//! names the fields of its components. Those must outlive any move of the code.

use std::{any::TypeId, collections::BTreeSet};

use bevy::{
    prelude::*,
    reflect::{TypeInfo, TypeRegistry, enums::VariantInfo},
};
use bevy_motes::*;

fn registry() -> TypeRegistry {
    let mut registry = TypeRegistry::new();
    macro_rules! register {
        ($($name:ty)*) => { $(registry.register::<$name>();)* };
    }
    // Each brings the types of its fields with it.
    register! {
        BackendSettings CompleteOctree DebugOverlay DepthCollider Effect Emitter EventBudget
        FlockTarget FollowParticle ForceField GpuMemory Hits Invisible OctreeCell OctreeNode
        ParticleCollider ParticleSensor ParticleState Point Probe ReadOctree ReadParticles
        ReadbackSettings Reduction SensorReading SimulationClock Stamp StateImage Swarm SwarmBackend
        SwarmLoad SwarmStats Teleported WatchdogSettings
    }
    registry
}

/// Adds `path field` for each field and variant of a type, and of the types that it holds.
fn add_fields(registry: &TypeRegistry, id: TypeId, found: &mut BTreeSet<String>) {
    let Some(info) = registry.get_type_info(id) else {
        return;
    };
    let fields: Vec<(String, Option<TypeId>)> = match info {
        TypeInfo::Struct(info) => {
            info.iter().map(|field| (field.name().into(), Some(field.type_id()))).collect()
        }
        TypeInfo::TupleStruct(info) => {
            info.iter().map(|field| (field.index().to_string(), Some(field.type_id()))).collect()
        }
        TypeInfo::Enum(info) => (info.iter())
            .flat_map(|variant| {
                let named = |field: &str, id| (format!("{}.{field}", variant.name()), Some(id));
                match variant {
                    VariantInfo::Struct(info) => {
                        info.iter().map(|field| named(field.name(), field.type_id())).collect()
                    }
                    VariantInfo::Tuple(info) => (info.iter())
                        .map(|field| named(&field.index().to_string(), field.type_id()))
                        .collect(),
                    VariantInfo::Unit(info) => vec![(info.name().into(), None)],
                }
            })
            .collect(),
        _ => Vec::new(),
    };
    for (name, id) in fields {
        if found.insert(format!("{} {name}", info.type_path())) {
            id.into_iter().for_each(|id| add_fields(registry, id, found));
        }
    }
}

fn reflected_names() -> BTreeSet<String> {
    let (registry, mut found) = (registry(), BTreeSet::new());
    for registration in registry.iter() {
        found.insert(registration.type_info().type_path().into());
        if registration.contains::<ReflectComponent>() {
            add_fields(&registry, registration.type_id(), &mut found);
        }
    }
    found.retain(|name| name.starts_with("bevy_motes::"));
    found
}

#[test]
fn reflected_names_stay_as_they_were_released() {
    let names = reflected_names();
    let released = include_str!("../../files/reflected-names.txt");
    let missing: Vec<_> = released.lines().filter(|name| !names.contains(*name)).collect();
    assert!(missing.is_empty(), "pin moved types with `#[type_path]`: {missing:#?}");
}
