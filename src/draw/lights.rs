//! Keeps one of Bevy's point lights at each of the particles that are chosen to carry one.

use bevy::{
    camera::visibility::RenderLayers, ecs::entity::EntityHashMap, math::FloatOrd,
    platform::collections::HashMap, prelude::*,
};

use crate::{
    effect::look::ParticleLight,
    simulation::{
        backend::{cpu::glow::Glow, particles::Particles},
        swarm::{dormancy::Awake, view::SwarmView},
    },
};

/// A particle that has a light counts as this much brighter, so that lights do not hop between like particles.
const INCUMBENT_FACTOR: f32 = 4.0;

/// Marks a light that this crate moves.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
pub(super) struct CarriedLight;

/// The lights of one swarm, by the serial numbers of their particles.
type SwarmLights = HashMap<u32, Entity>;

fn brightness_of(glow: &Glow) -> f32 {
    glow.color.xyz().max_element() * glow.color.w * glow.scale * glow.scale
}

fn light_of(glow: &Glow, setting: ParticleLight) -> PointLight {
    PointLight {
        color: LinearRgba::from_vec3(glow.color.xyz() / glow.color.xyz().max_element()).into(),
        intensity: setting.intensity * brightness_of(glow),
        range: setting.range * glow.scale,
        radius: setting.radius * glow.scale,
        ..default()
    }
}

/// The best particle of each instance comes first, then the second best of each, and so on.
fn choose(
    glows: impl Iterator<Item = Glow>,
    setting: ParticleLight,
    eyes: &[Vec3],
    old: &SwarmLights,
) -> Vec<Glow> {
    let ranked = glows.filter(|glow| brightness_of(glow).is_normal()).map(|glow| {
        let squared = eyes
            .iter()
            .map(|eye| eye.distance_squared(glow.position))
            .reduce(f32::min)
            .unwrap_or(0.0);
        let factor = if old.contains_key(&glow.serial) { INCUMBENT_FACTOR } else { 1.0 };
        (FloatOrd(-factor * brightness_of(&glow) / (squared + setting.range * setting.range)), glow)
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by_key(|(rank, glow)| (glow.instance, *rank));
    let mut turns = Vec::new();
    for of_instance in ranked.chunk_by(|one, other| one.1.instance == other.1.instance) {
        turns.extend(
            (0..setting.most).zip(of_instance).map(|(turn, &(rank, glow))| ((turn, rank), glow)),
        );
    }
    turns.sort_by_key(|(order, _)| *order);
    turns.into_iter().take(setting.most as usize).map(|(_, glow)| glow).collect()
}

pub(super) fn place_lights(
    mut commands: Commands,
    mut all: Local<EntityHashMap<SwarmLights>>,
    swarms: Query<(SwarmView, &InheritedVisibility, Option<&RenderLayers>), Awake>,
    cameras: Query<(&Camera, &GlobalTransform), With<Camera3d>>,
    carried: Query<(), With<CarriedLight>>,
) {
    let mut unused = std::mem::take(&mut *all);
    let eyes: Vec<_> = cameras
        .iter()
        .filter(|(camera, _)| camera.is_active)
        .map(|(_, eye)| eye.translation())
        .collect();
    for (swarm, _, layers) in swarms.iter().filter(|(_, visibility, _)| visibility.get()) {
        let Some((state, setting)) =
            swarm.state().and_then(|state| Some((state, state.compiled.effect.look.light?)))
        else {
            continue;
        };
        let Particles::Cpu(particles) = &state.particles else {
            continue;
        };
        let (old, new) =
            (unused.entry(swarm.entity).or_default(), all.entry(swarm.entity).or_default());
        let glows =
            particles.glows(&state.compiled, swarm.drawn.overstep, swarm.drawn.newborn_overstep);
        for glow in choose(glows, setting, &eyes, old) {
            // Transforms and visibility have been propagated already in this frame.
            let transform = Transform::from_translation(glow.position);
            let own = (
                light_of(&glow, setting),
                transform,
                GlobalTransform::from(transform),
                layers.cloned().unwrap_or_default(),
            );
            let light = match old.remove(&glow.serial).filter(|&light| carried.contains(light)) {
                Some(light) => commands.entity(light).try_insert(own).id(),
                None => commands
                    .spawn((
                        own,
                        CarriedLight,
                        InheritedVisibility::VISIBLE,
                        Name::new("particle light"),
                    ))
                    .id(),
            };
            new.insert(glow.serial, light);
        }
    }
    unused
        .values()
        .flat_map(HashMap::values)
        .for_each(|&light| commands.entity(light).try_despawn());
}
