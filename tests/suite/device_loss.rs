//! The device goes away, and Bevy makes a new one.

use bevy::{
    prelude::*,
    render::{
        error_handler::{ErrorType, RenderErrorHandler, RenderErrorPolicy},
        render_resource::PollType,
        renderer::RenderDevice,
    },
};
use bevy_motes::{ComputeError, SwarmError, prelude::*};

use crate::{
    picture::{PIXELS, Picture, SIDE, squares},
    rig::{Device, Rig},
};

#[test]
fn after_a_loss_reads_have_failed_and_effects_start_again() {
    const FILL: &str = "
        @group(0) @binding(0) var<storage, read_write> values: array<u32>;
        @compute @workgroup_size(1) fn fill() { values[0] = 7u; }";
    for mut rig in [Rig::new(Device::Native), Rig::pipelined(Device::Downlevel)] {
        let rig = &mut rig;
        rig.world().insert_resource(RenderErrorHandler(|error, _, _| {
            assert_eq!(error.ty, ErrorType::DeviceLost, "{error:?}");
            RenderErrorPolicy::Recover(Device::Native.settings().into())
        }));
        let (camera, kernel) = (rig.camera(SIDE, PIXELS), rig.kernel(FILL, "fill"));
        let floor = rig.spawn((
            ParticleCollider::from(InfinitePlane3d::new(Vec3::Y)),
            Transform::from_xyz(0.0, -9.0, 0.0),
            Hits::default(),
        ));
        let effect = squares(rig, 1.0).with(Pulse::of(3)).with(Blend::Alpha).with(Collision::die());
        let swarms =
            [(effect.clone(), -2.0), (effect.with(Backend::Cpu), 2.0)].map(|(effect, x)| {
                let swarm = rig.swarm(effect);
                rig.spawn((Emitter::new(swarm), Transform::from_xyz(x, 0.0, 0.0)));
                swarm
            });
        for _ in 0..2 {
            rig.step(3);
            let old = rig.compute();
            let values = old.zeroed::<u32>(1).unwrap();
            let in_flight = old.read(&values);
            rig.app.update();
            let queued = old.read(&values);
            let device = rig.world().resource::<RenderDevice>().clone();
            device.wgpu_device().destroy();
            _ = device.poll(PollType::wait_indefinitely());
            while rig.compute().is_lost() || !old.is_lost() {
                rig.app.update();
            }
            assert!(matches!(rig.finish(in_flight), Ok(_) | Err(ComputeError::DeviceLost)));
            let compute = rig.compute();
            for read in [queued, compute.read(&values)] {
                assert_eq!(rig.finish(read).err(), Some(ComputeError::DeviceLost));
            }

            let values = compute.zeroed::<u32>(1).unwrap();
            compute.dispatch(&kernel, 1).bind("values", &values).run();
            assert_eq!(*rig.finish(compute.read(&values)).unwrap(), [7]);
            rig.settle_all();
            rig.step(2);
            rig.frames(2);
            assert_eq!(swarms.map(|swarm| rig.stats(swarm).alive), [3, 3]);
            assert_eq!(rig.get::<Hits>(floor).total(), 0);
            rig.until("the particles to show", |rig| {
                let picture = Picture::of(rig, camera);
                [-2.0, 2.0].iter().all(|&x| picture.at(x, 0.0) == Vec3::ONE).then_some(())
            });
            assert_eq!(rig.take_faults(), [SwarmError::Compute(ComputeError::DeviceLost)]);
            let errors = rig.take_errors();
            assert!(
                !errors.is_empty() && errors.iter().all(|error| *error == ComputeError::DeviceLost),
                "{errors:?}"
            );
        }
    }
}
