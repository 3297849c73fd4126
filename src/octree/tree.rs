//! The sparse octree, over a user's own buffer.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use bevy::prelude::*;
use encase::ShaderType;

use super::{
    TYPES,
    build::{ID_IS_INDEX, IN_SOURCE, OctreeBuilder, PointSource},
    properties::{
        OctreePoint,
        gpu::{PropertySource, SourceWord},
    },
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

static SHADER: EmbeddedShader = embedded_shader!("pick.wgsl", WORKGROUP, TYPES);
pub(crate) static PICK: Builtin = Builtin::new(&SHADER, "pick_points");

const WHAT: &str = "an octree";
/// In place of the offset of a mass or a radius, for elements that have none. As in `pick.wgsl`.
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, ShaderType, Reflect)]
struct PickParams {
    len: u32,
    stride: u32,
    position: u32,
    mass: u32,
    radius: u32,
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
    /// The fields of the elements that it reads, besides the position and the mass.
    pub(super) fields: OctreeFields,
}

/// The fields that a [`GpuOctree`] reads from its elements, besides the position and the mass. See [`Compute::octree_with`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OctreeFields {
    /// None. Points have no radius, and are on [`Layers::DEFAULT`](crate::Layers::DEFAULT).
    #[default]
    None,
    /// The field `radius: f32`. In a `Vec4` or an array of four, it takes the place of the mass.
    Radius,
    /// The field `layers: u32`.
    Layers,
    /// Both.
    RadiusAndLayers,
}

impl OctreeFields {
    fn has_radius(self) -> bool {
        matches!(self, Self::Radius | Self::RadiusAndLayers)
    }

    fn has_layers(self) -> bool {
        matches!(self, Self::Layers | Self::RadiusAndLayers)
    }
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
            payload: None,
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
            fields: OctreeFields::None,
        })
    }

    /// Makes an empty octree whose points have radii or layers, at about 22 bytes more each.
    ///
    /// ```no_run
    /// # use bevy::{prelude::*, render::render_resource::ShaderType};
    /// # use bevy_motes::{GpuOctree, OctreeFields, prelude::*};
    /// #[derive(Clone, Copy, ShaderType, Reflect)]
    /// struct Unit {
    ///     position: Vec3,
    ///     radius: f32,
    ///     layers: u32,
    /// }
    ///
    /// fn index(compute: &Compute, units: &GpuBuffer<Unit>) -> Result<GpuOctree> {
    ///     let mut tree = compute.octree_with(units.len(), OctreeFields::RadiusAndLayers)?;
    ///     compute.build_octree(&mut tree, units)?;
    ///     Ok(tree)
    /// }
    /// ```
    ///
    /// # Errors
    /// As for [`octree`](Self::octree).
    pub fn octree_with(
        &self,
        capacity: usize,
        fields: OctreeFields,
    ) -> Result<GpuOctree, ComputeError> {
        let mut tree = GpuOctree { fields, ..self.octree(capacity)? };
        if fields != OctreeFields::None {
            tree.builder.reserve_properties(self)?;
        }
        Ok(tree)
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
    /// negative or not finite, are left out: the root counts the others. In a tree [with radii](Self::octree_with),
    /// so are those whose radius is not from 0 to 1e18.
    ///
    /// # Errors
    /// If there are more points than the capacity, or `T` lacks a position or another field that the tree reads.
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
        let FieldOffsets { position, mass, radius, layers } = find_fields::<T>(tree.fields)?;
        let stride = (stride::<T>() / 4) as u32;
        tree.builder.reuse(self);
        self.write(&tree.len, 0, &[len])?;
        self.launch(PICK, len.div_ceil(GROUP_SIZE))
            .uniform(
                "params",
                PickParams { len, stride, position, mass, radius: radius.unwrap_or(NONE) },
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
        let properties = PropertySource {
            words: points.cast(),
            stride,
            radius: radius.map(SourceWord::at),
            layers: layers.map(SourceWord::at),
            base: OctreePoint::with_radius(f32::from(radius.is_some())),
        };
        tree.builder.set_properties(self, &properties)
    }
}

/// Offsets within an element, in 32-bit words.
struct FieldOffsets {
    position: u32,
    /// It is [`NONE`] if the element has no mass.
    mass: u32,
    radius: Option<u32>,
    layers: Option<u32>,
}

/// Finds where an element of type `T` has its position, its mass and the `wanted` fields.
fn find_fields<T: GpuType>(wanted: OctreeFields) -> Result<FieldOffsets, ComputeError> {
    let layout = &RustLayout::of::<T>().layout;
    let word_of = |path: &str, scalar: &str| {
        layout
            .fields
            .iter()
            .find(|field| field.path == path && field.scalar == scalar)
            .map(|field| field.offset / 4)
    };
    let word = |path: &str| word_of(path, "f32");
    let shapes = [
        ([".position.x", ".position.y", ".position.z"], ".mass"),
        ([".position[0]", ".position[1]", ".position[2]"], ".mass"),
        ([".x", ".y", ".z"], if word(".mass").is_some() { ".mass" } else { ".w" }),
        (["[0]", "[1]", "[2]"], "[3]"),
    ];
    let found = shapes.into_iter().find_map(|(axes, mass)| {
        let first = word(axes[0])?;
        (axes.map(word) == [0, 1, 2].map(|axis| Some(first + axis))).then_some((first, mass))
    });
    let lacks = |what: &str, advice: &str| ComputeError::Arguments {
        what: WHAT,
        problem: format!("`{}` has no {what}; use {advice}", layout.name),
    };
    let (position, mass) = found.ok_or_else(|| {
        lacks("position", "`Vec3`, `Vec4`, or a struct with a field `position: Vec3`")
    })?;
    let radius = wanted.has_radius().then(|| {
        (word(".radius").or(word(mass).filter(|_| mass != ".mass")))
            .ok_or_else(|| lacks("radius", "`Vec4`, or a struct with a field `radius: f32`"))
    });
    let layers = wanted.has_layers().then(|| {
        word_of(".layers", "u32")
            .ok_or_else(|| lacks("layers", "a struct with a field `layers: u32`"))
    });
    let (radius, layers) = (radius.transpose()?, layers.transpose()?);
    let mass = word(mass).filter(|&mass| Some(mass) != radius).unwrap_or(NONE);
    Ok(FieldOffsets { position, mass, radius, layers })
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
