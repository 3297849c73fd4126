//! Regions that count the particles in them, or swallow them.

use bevy::prelude::*;

use super::{REPORTS, add_sums, summed_vector, sums_in};
use crate::{
    effect::collision::Layers,
    gpu::{
        buffer::GpuBuffer,
        error::ComputeError,
        journal::Journal,
        kernel::{
            build::{Build, Builtin},
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
        },
        watchdog::cost::Cost,
    },
    octree::query::per_frame::InFlight,
    readback::request::ReadRequest,
    simulation::{
        clock::SimulationClock,
        pool::{Pool, kernels::LEDGER},
        runtime::Runtime,
        scene::{SWEEP, bvh::append_tree, collider::ParticleCollider},
        store::Store,
        track::pose_and_scale,
    },
};

static SHADER: EmbeddedShader = embedded_shader!("sense.wgsl", WORKGROUP, LEDGER, SWEEP, REPORTS);
pub(crate) static SENSE: Builtin = Builtin::new(&SHADER, "sense");

/// As in `sense.wgsl`.
pub(in crate::simulation) const SENSOR_WORDS: usize = 13;

/// Keeps a [`SensorReading`] of the particles whose centres are in a shape, wherever the entity is.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// fn setup(mut commands: Commands) {
///     commands.spawn(ParticleSensor::sphere(0.5).consuming());
/// }
///
/// fn collect(purse: Single<&SensorReading>, mut score: Local<u64>) {
///     *score += purse.consumed;
/// }
/// ```
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[reflect(Component)]
#[require(Transform, SensorReading)]
pub struct ParticleSensor {
    /// Whether particles die as they touch it. That is swept, so none is too fast for it.
    pub consumes: bool,
    pub(crate) shape: ParticleCollider,
}

impl ParticleSensor {
    fn of(shape: impl Into<ParticleCollider>) -> Self {
        Self { consumes: false, shape: shape.into() }
    }

    /// A sphere. It takes the entity's largest scale.
    pub fn sphere(radius: f32) -> Self {
        Self::of(Sphere::new(radius))
    }

    /// A box with sides of these lengths.
    pub fn cuboid(size: Vec3) -> Self {
        Self::of(Cuboid::from_size(size))
    }

    /// A circle at any Z, for 2D.
    pub fn circle(radius: f32) -> Self {
        Self::of(Circle::new(radius))
    }

    /// A rectangle at any Z, for 2D.
    pub fn rectangle(size: Vec2) -> Self {
        Self::of(Rectangle::from_size(size))
    }

    /// Sets [`consumes`](Self::consumes).
    #[must_use]
    pub fn consuming(self) -> Self {
        Self { consumes: true, ..self }
    }

    /// Effects that share none of these are not sensed.
    #[must_use]
    pub fn on_layers(self, layers: Layers) -> Self {
        Self { shape: self.shape.on_layers(layers), ..self }
    }
}

/// What a [`ParticleSensor`] found in all swarms, a frame or two ago.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct SensorReading {
    /// How many steps the [`SimulationClock`] had taken. It never goes back.
    pub step: u64,
    /// The particles that were inside.
    pub count: u32,
    /// Their mean position, if there were any.
    pub centroid: Option<Vec3>,
    /// Their mean velocity, or zero.
    pub mean_velocity: Vec3,
    /// The consumed particles whose news arrived in this frame. Each is in exactly one frame's.
    pub consumed: u64,
    /// All that it has consumed.
    pub total_consumed: u64,
}

impl SensorReading {
    pub(super) fn consume(&mut self, count: u32) {
        self.consumed += u64::from(count);
        self.total_consumed += u64::from(count);
    }
}

pub(in crate::simulation) fn begin_frame(mut readings: Query<&mut SensorReading>) {
    readings
        .iter_mut()
        .filter(|reading| reading.consumed > 0)
        .for_each(|mut reading| reading.consumed = 0);
}

/// Counts once a frame, so that paused swarms are sensed too.
pub(in crate::simulation) fn sense(
    (journal, clock): (Res<Journal>, Res<SimulationClock>),
    (in_flight, mut had_swarms): (Local<InFlight>, Local<bool>),
    sensors: Query<(Entity, &ParticleSensor, &GlobalTransform)>,
    swarms: Query<&Runtime>,
) {
    let has_swarms = swarms.iter().any(|runtime| runtime.live.is_some());
    if sensors.is_empty() || !(has_swarms || *had_swarms) || !in_flight.has_room() {
        return;
    }
    let (mut entries, mut boxes, mut places) = (Vec::new(), Vec::new(), Vec::new());
    for (entity, sensor, transform) in &sensors {
        let (pose, scale) = pose_and_scale(transform);
        if sensor.shape.check(pose, scale).is_ok() {
            let (own, bounds) = sensor.shape.entries([pose; 2], scale, 0, 0);
            boxes.push((bounds, entries.len() as u32));
            entries.extend(own);
            places.push((entity, transform.translation()));
        }
    }
    let tree = append_tree(&mut entries, 0, boxes);
    let (mut sums, mut on_gpu) = (vec![0; SENSOR_WORDS * places.len()], Vec::new());
    for live in swarms.iter().flat_map(|runtime| &runtime.live) {
        let layers = live.loaded.effect.layers.0;
        match &live.pool {
            Store::Gpu(pool) => on_gpu.push((&**pool, tree.extend(layers))),
            Store::Cpu(pool) => pool.sense(&entries, tree, layers, &mut sums),
        }
    }
    let (step, ticket, words) = (clock.steps(), in_flight.begin_batch(), sums.len());
    let send = |read: ReadRequest| {
        *had_swarms = has_swarms;
        read.send(&journal, move |world, bytes| {
            drop(ticket);
            if let Some(bytes) = bytes {
                bytes.iter().for_each(|more| merge(&mut sums, &bytemuck::pod_collect_to_vec(more)));
                deliver(world, step, &places, &sums);
            }
        });
    };
    sense_on_gpu(&on_gpu, &entries, words, send).unwrap_or_else(|error| journal.report(error));
}

/// The tree has about two nodes for each sensor, of two entries each.
const ENTRIES_FOR_EACH: u32 = 4;
/// The part of the tree that one dispatch walks.
const ENTRIES_AT_ONCE: u32 = 2048 * ENTRIES_FOR_EACH;
/// All particles of a workgroup are in one more sensor, and queue up to add to its sums.
const SENSOR: Cost = Cost::new(600.0, 10_000.0);

/// Each pool comes with the uniform of `sense.wgsl`. Nothing is sent while that compiles.
fn sense_on_gpu(
    pools: &[(&Pool, UVec3)],
    entries: &[UVec4],
    words: usize,
    send: impl FnOnce(ReadRequest),
) -> Result<(), ComputeError> {
    let Some(compute) = pools.first().map(|(pool, _)| &pool.compute) else {
        send(ReadRequest::from_cpu(Vec::new));
        return Ok(());
    };
    let build = |pool: &Pool| compute.build_of(pool.layout.fit_particles(SENSE));
    if Build::are_ready(pools.iter().map(|(pool, _)| build(pool)))? {
        let (scene, sums) = (compute.scratch(4 * entries.len())?, compute.scratch(words)?);
        let scene: GpuBuffer<UVec4> = scene.cast();
        compute.write(&scene, 0, entries)?;
        compute.clear(&sums.slice(..words))?;
        for &(pool, sensing) in pools {
            // A walk can start at any node, and the sums are the same in any order.
            for first in (sensing.x..sensing.y).step_by(ENTRIES_AT_ONCE as usize) {
                let end = sensing.y.min(first + ENTRIES_AT_ONCE);
                pool.inspect_with(build(pool), pool.bound().div_ceil(GROUP_SIZE))
                    .uniform("sensing", UVec3::new(first, end, sensing.z))
                    .bind("scene", &scene)
                    .bind("reports", &*sums)
                    .costing(SENSOR * f64::from((end - first).div_ceil(ENTRIES_FOR_EACH)))
                    .run();
            }
        }
        send(ReadRequest::Gpu(compute, vec![sums.bytes("sensors", 0..words)?]));
    }
    Ok(())
}

pub(in crate::simulation) fn merge(sums: &mut [u32], more: &[u32]) {
    for (sums, more) in sums.chunks_mut(SENSOR_WORDS).zip(more.chunks(SENSOR_WORDS)) {
        sums[0] += more[0];
        [1, 7].into_iter().for_each(|at| add_sums(&mut sums[at..], sums_in(&more[at..])));
    }
}

fn deliver(world: &mut World, step: u64, places: &[(Entity, Vec3)], sums: &[u32]) {
    for (&(entity, place), words) in places.iter().zip(sums.chunks(SENSOR_WORDS)) {
        if let Some(mut reading) =
            world.get_mut::<SensorReading>(entity).filter(|reading| reading.step <= step)
        {
            let (count, mean) = (words[0], |at: usize| {
                (summed_vector(&words[at..]) / f64::from(words[0].max(1))).as_vec3()
            });
            *reading = SensorReading {
                step,
                count,
                centroid: (count > 0).then(|| place + mean(1)),
                mean_velocity: mean(7),
                ..*reading
            };
        }
    }
}
