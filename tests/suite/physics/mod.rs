//! Avian's colliders stop particles, and particles push its bodies.

mod colliders;
mod floating;
mod pushes;
mod shapes;

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::rig::{BACKENDS, Device, Rig};

const FALL: Vec3 = Vec3::new(0.0, -9.81, 0.0);

/// A rig with Avian in 3D. Its time stands still until [`play`] is called.
fn rig_3d(device: Device) -> Rig {
    Rig::with(device, add_3d)
}

fn add_3d(app: &mut App) {
    app.add_plugins((avian3d::PhysicsPlugins::default(), Avian3dParticlesPlugin));
    app.world_mut().resource_mut::<Time<Virtual>>().pause();
}

fn rig_2d(device: Device) -> Rig {
    Rig::with(device, |app| {
        app.add_plugins((avian2d::PhysicsPlugins::default(), Avian2dParticlesPlugin));
        app.world_mut().resource_mut::<Time<Virtual>>().pause();
    })
}

/// Runs a test on the GPU and on the CPU.
fn on_both(new: fn(Device) -> Rig, test: impl Fn(&mut Rig)) {
    for device in BACKENDS {
        eprintln!("on {device:?}");
        test(&mut new(device));
    }
}

/// As [`Rig::run`], with the bodies moving too.
fn play(rig: &mut Rig, seconds: f32, fps: u32, before: impl FnMut(&mut Rig, f32)) {
    rig.world().resource_mut::<Time<Virtual>>().unpause();
    rig.run(seconds, fps, before);
    rig.world().resource_mut::<Time<Virtual>>().pause();
}

fn despawn(rig: &mut Rig, entities: impl IntoIterator<Item = Entity>) {
    entities.into_iter().for_each(|entity| _ = rig.world().despawn(entity));
}

fn has<C: Component>(rig: &Rig, entity: Entity) -> bool {
    rig.app.world().entity(entity).contains::<C>()
}
