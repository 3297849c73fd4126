//! The sparse octree, over a user's own buffer.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    build::{ID_IS_INDEX, IN_SOURCE, OctreeBuilder, PointSource},
    query::{GpuSearchTree, IdLayout, answers::Answers, probe::Probe},
    snapshot::OctreeSnapshot,
};
use crate::{
    gpu::{
        buffer::GpuBuffer,
        context::Compute,
        dispatch::{Binding, ModuleData},
        error::ComputeError,
        kernel::{
            build::Builtin,
            compose::{EmbeddedShader, GROUP_SIZE, WORKGROUP, embedded_shader},
        },
        layout::{GpuType, RustLayout, stride},
    },
    primitives::count,
    readback::{
        read::GpuRead,
        source::{self, Readable},
    },
};

static SHADER: EmbeddedShader = embedded_shader!("pick.wgsl", WORKGROUP);
pub(crate) static PICK: Builtin = Builtin::new(&SHADER, "pick_points");

const WHAT: &str = "an octree";
/// In place of the offset of a mass, for elements that have none. As in `pick.wgsl`.
const NO_MASS: u32 = u32::MAX;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct PickParams {
    len: u32,
    stride: u32,
    position: u32,
    mass: u32,
}

/// A sparse octree on the GPU, with leaves of up to 16 points. It reads back as an [`OctreeSnapshot`].
///
/// [`Compute::ask`] queries it, and it is the data of the WGSL module `bevy_motes::search`.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use bevy_motes::{GpuOctree, prelude::*};
/// fn middle(compute: &Compute, points: &GpuBuffer<Vec3>) -> Result<Option<Vec3>> {
///     let mut tree = compute.octree(points.len())?;
///     compute.build_octree(&mut tree, points)?;
///     Ok(compute.read_blocking(&tree)?.get(0).map(|root| root.mass_center))
/// }
/// ```
pub struct GpuOctree {
    builder: OctreeBuilder,
    /// The positions and masses that `pick.wgsl` took from the user's elements.
    picked: GpuBuffer<Vec4>,
    len: GpuBuffer<u32>,
    /// The number of points in the latest build. It is shared, so that a `GpuWatch` sees later
    /// builds.
    built: Arc<AtomicU32>,
}

impl GpuOctree {
    /// The most points that it can be built over.
    pub fn capacity(&self) -> usize {
        self.picked.len()
    }

    pub(super) fn searchable(&self) -> GpuSearchTree<'_> {
        GpuSearchTree {
            tree: &self.builder,
            ids: self.builder.order.clone(),
            id_layout: IdLayout { first: 0, stride: 1 },
            high_ids: None,
        }
    }
}

impl ModuleData for GpuOctree {
    fn bindings(&self) -> Vec<(&'static str, Binding)> {
        self.searchable().bindings()
    }
}

impl Compute {
    /// Makes an empty octree with room for `capacity` points, at about 110 bytes each.
    ///
    /// # Errors
    /// If that is more than 67,108,864, or more than the device can hold.
    pub fn octree(&self, capacity: usize) -> Result<GpuOctree, ComputeError> {
        if capacity > 1 << 26 {
            let problem = format!("its capacity is {capacity}, but must be at most 67,108,864");
            return Err(ComputeError::Arguments { what: WHAT, problem });
        }
        Ok(GpuOctree {
            builder: OctreeBuilder::new(self, capacity as u32)?,
            picked: self.labelled("octree input", capacity)?,
            len: self.zeroed(1)?,
            built: default(),
        })
    }

    /// Answers a batch of probes from `tree` as it was last built. Points are named by their index.
    ///
    /// ```no_run
    /// # use bevy::prelude::*;
    /// # use bevy_motes::{Answers, GpuOctree, prelude::*};
    /// fn closest(compute: &Compute, tree: &GpuOctree, place: Vec3) {
    ///     compute.ask(tree, [Probe::nearest(place, 1)]).then(|In(answers): In<ReadResult<Answers<u32>>>| -> Result {
    ///         info!("{:?}", answers?.get(0).and_then(|answer| answer.first()));
    ///         Ok(())
    ///     });
    /// }
    /// ```
    pub fn ask(
        &self,
        tree: &GpuOctree,
        probes: impl IntoIterator<Item = Probe>,
    ) -> GpuRead<Answers<u32>> {
        self.search(&tree.searchable(), probes, Arc::new(|index| index as u32), None)
    }

    /// Builds `tree` anew over `points`, with no allocation.
    ///
    /// An element is a `Vec3`, a `Vec4` with the mass in `w`, an array like those, or a struct with a
    /// `position` of three floats and perhaps a `mass`. Points beyond ±1e18, and those whose mass is
    /// negative or not finite, are left out: the root counts the others.
    ///
    /// # Errors
    /// If there are more points than the capacity, or `T` has no position.
    pub fn build_octree<T: GpuType>(
        &self,
        tree: &mut GpuOctree,
        points: &GpuBuffer<T>,
    ) -> Result<(), ComputeError> {
        self.build_over_first(tree, points, count(WHAT, points)?)
    }

    pub(super) fn build_over_first<T: GpuType>(
        &self,
        tree: &mut GpuOctree,
        points: &GpuBuffer<T>,
        len: u32,
    ) -> Result<(), ComputeError> {
        if len as usize > tree.capacity() {
            let problem = format!(
                "there are {len} points, but its capacity is {}; make a larger one",
                tree.capacity()
            );
            return Err(ComputeError::Arguments { what: WHAT, problem });
        }
        let FieldOffsets { position, mass } = find_fields::<T>()?;
        tree.builder.reuse(self);
        self.write(&tree.len, 0, &[len])?;
        self.launch(PICK, len.div_ceil(GROUP_SIZE))
            .uniform(
                "params",
                PickParams { len, stride: (stride::<T>() / 4) as u32, position, mass },
            )
            .bind("records", &points.cast::<u32>())
            .bind("picked", &tree.picked.cast::<UVec4>())
            .run();

        tree.builder.build(
            self,
            &PointSource {
                vectors: tree.picked.clone(),
                stride: 1,
                masses: tree.picked.cast(),
                first_mass: IN_SOURCE,
                id_word: ID_IS_INDEX,
                len: tree.len.clone(),
                bound: len,
            },
        );
        tree.built.store(len, Relaxed);
        Ok(())
    }
}

/// Offsets within an element, in 32-bit words.
struct FieldOffsets {
    position: u32,
    /// It is [`NO_MASS`] if the element has no mass.
    mass: u32,
}

/// Finds where an element of type `T` has its position and its mass.
fn find_fields<T: GpuType>() -> Result<FieldOffsets, ComputeError> {
    let layout = &RustLayout::of::<T>().layout;
    let word = |path: &str| {
        layout
            .fields
            .iter()
            .find(|field| field.path == path && field.scalar == "f32")
            .map(|field| field.offset / 4)
    };
    let shapes = [
        ([".position.x", ".position.y", ".position.z"], ".mass"),
        ([".position[0]", ".position[1]", ".position[2]"], ".mass"),
        ([".x", ".y", ".z"], if word(".mass").is_some() { ".mass" } else { ".w" }),
        (["[0]", "[1]", "[2]"], "[3]"),
    ];
    let found = shapes.into_iter().find_map(|(axes, mass)| {
        let first = word(axes[0])?;
        (axes.map(word) == [0, 1, 2].map(|axis| Some(first + axis)))
            .then(|| FieldOffsets { position: first, mass: word(mass).unwrap_or(NO_MASS) })
    });
    found.ok_or_else(|| ComputeError::Arguments {
        what: WHAT,
        problem: format!(
            "`{}` has no position; use `Vec3`, `Vec4`, or a struct with a field `position: Vec3`",
            layout.name
        ),
    })
}

impl Readable for GpuOctree {
    type Output = OctreeSnapshot;

    fn source(&self) -> source::ReadSource<OctreeSnapshot> {
        let OctreeBuilder { key_space, nodes, order, .. } = &self.builder;
        let key_space = key_space.clone();
        let nodes = nodes.clone();
        let order = order.clone();
        let built = self.built.clone();
        source::ReadSource::of_bytes(
            move || OctreeSnapshot::sources(&key_space, &nodes, built.load(Relaxed), Some(&order)),
            |readback, stamp, spare| {
                let mut snapshot = spare.unwrap_or_else(OctreeSnapshot::empty);
                snapshot.refill(stamp.step, readback.bytes);
                Ok(snapshot)
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use bevy::math::DVec3;

    use super::*;
    use crate::{
        octree::gravity::{GravityLaw, GravityPlan},
        rig::{Device, Rig},
    };

    #[test]
    fn gravity_is_right_in_any_number_of_passes_and_says_so_if_it_runs_out_of_budget() {
        let rig = Rig::new(Device::WebGpu);
        let compute = rig.compute();
        let mut random = fastrand::Rng::with_seed(1);
        let points: Vec<_> =
            (0..2_000).map(|_| Vec3::new(random.f32(), random.f32(), random.f32())).collect();
        let mut tree = compute.octree(points.len()).unwrap();
        tree.builder = tree.builder.with_moments(&compute).unwrap();
        compute.build_octree(&mut tree, &compute.buffer(&points).unwrap()).unwrap();
        let sorted = compute.read_blocking(&tree.builder.points).unwrap();
        let bodies = || sorted[..points.len()].iter().map(|body| body.as_dvec4());
        let exact = |at: DVec3| -> DVec3 {
            let pull = |to: DVec3, mass| to * mass / (to.length_squared() + 1e-4).powf(1.5);
            bodies().map(|body| pull(body.xyz() - at, body.w)).sum()
        };
        let exact: Vec<_> = bodies().map(|body| exact(body.xyz())).collect();

        let found = compute.zeroed::<f32>(3 * points.len()).unwrap();
        let ample = 1 << 18;
        for (theta, pass_count, budget, most_error) in [
            (0.5, 1, ample, 0.005),
            (0.5, 2, ample, 0.005),
            (0.5, 37, ample, 0.005),
            (0.01, 5, ample, 1e-5),
            (0.0, 7, ample, 1e-5),
            (0.5, 1, 200, 0.4),
        ] {
            let law = GravityLaw { constant: 1.0, softening: 0.01, theta };
            let plan = GravityPlan { pass_count, budget };
            law.accelerate_by(plan, &compute, &tree.builder, &found, 0);
            let found = compute.read_blocking(&found).unwrap();
            let (mut error, mut whole) = (0.0, 0.0);
            for (exact, found) in exact.iter().zip(found.chunks(3)) {
                error += exact.distance(Vec3::from_slice(found).as_dvec3());
                whole += exact.length();
            }
            let header = compute.read_blocking(&tree.builder.nodes.header).unwrap()[0];
            assert_eq!(header.approximated, if budget < ample { 2_000 } else { 0 });
            assert!(error / whole < most_error, "{} at {theta} by {plan:?}", error / whole);
        }
    }
}
