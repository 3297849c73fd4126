//! Regions that count the particles in them, or swallow them.

use bevy::prelude::*;

use super::{REPORTS, summed_vector};
use crate::{
    gpu::{
        buffer::GpuBuffer,
        command::Origin,
        context::Compute,
        error::ComputeError,
        kernel::{
            build::{Build, Builtin},
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
        },
    },
    octree::query::standing::Traffic,
    readback::ring::Taints,
    simulation::{
        clock::SimulationClock,
        pool::kernels::LEDGER,
        runtime::Runtime,
        scene::{SWEEP, bvh::append_tree, collider::ParticleCollider},
        track::pose_and_scale,
    },
};

static SHADER: EmbeddedShader = embedded_shader!("sense.wgsl", WORKGROUP, LEDGER, SWEEP, REPORTS);
pub(crate) static SENSE: Builtin = Builtin::new(&SHADER, "sense");

/// As in `sense.wgsl`.
const SENSOR_WORDS: usize = 13;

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
    pub(in crate::simulation) shape: ParticleCollider,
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

    /// Effects whose [`Layers`](crate::Layers) share no bit with this mask are not sensed. It is 1 by default.
    #[must_use]
    pub fn on_layers(self, layers: u32) -> Self {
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
    (compute, clock): (Res<Compute>, Res<SimulationClock>),
    (traffic, mut had_swarms): (Local<Traffic>, Local<bool>),
    sensors: Query<(Entity, &ParticleSensor, &GlobalTransform)>,
    swarms: Query<&Runtime>,
) {
    let has_swarms = swarms.iter().any(|runtime| runtime.live.is_some());
    if sensors.is_empty() || !(has_swarms || *had_swarms) || !traffic.has_room() {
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
    let count = || -> Result<(), ComputeError> {
        if !Build::are_ready([compute.build_of(SENSE)])? {
            return Ok(());
        }
        let words = SENSOR_WORDS * places.len();
        let (scene, sums) = (compute.scratch(4 * entries.len())?, compute.scratch(words)?);
        let scene: GpuBuffer<UVec4> = scene.cast();
        compute.write(&scene, 0, &entries)?;
        compute.clear(&sums.slice(..words))?;
        for live in swarms.iter().flat_map(|runtime| &runtime.live) {
            let sensing = tree.extend(live.loaded.effect.layers.0);
            live.pool
                .inspect(SENSE, live.pool.bound().div_ceil(GROUP_SIZE))
                .uniform("sensing", sensing)
                .bind("scene", &scene)
                .bind("reports", &*sums)
                .run();
        }
        *had_swarms = has_swarms;
        let (step, ticket) = (clock.steps(), traffic.enter());
        compute.ring().read(
            vec![Origin::Bytes(sums.bytes("sensors", 0..words)?)],
            Taints::Ignore,
            move |world, landed| {
                drop(ticket);
                match landed {
                    Ok(landed) => deliver(
                        world,
                        step,
                        &places,
                        &bytemuck::pod_collect_to_vec(landed.bytes[0]),
                    ),
                    Err(error) => world.resource::<Compute>().report(error),
                }
            },
        );
        Ok(())
    };
    count().unwrap_or_else(|error| compute.report(error));
}

fn deliver(world: &mut World, step: u64, places: &[(Entity, Vec3)], sums: &[u32]) {
    for (&(entity, place), words) in places.iter().zip(sums.chunks(SENSOR_WORDS)) {
        if let Some(mut reading) = world.get_mut::<SensorReading>(entity) {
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
