//! A collider shape of any kind: as a component stores it, and as the record that both backends sweep.

use bevy::prelude::*;

use super::{
    geometry::{ColliderGeometry, PackedShape, SweepMethod},
    half_space::HalfSpace,
    heightfield::{Heightfield, PlacedHeightfield},
    rounded_box::RoundedBox,
    sweep::{SWEEP, SweepHit, SweptSphere},
};
use crate::{
    gpu::{
        kernel::{
            compose::{EmbeddedShader, embedded_shader},
            generate::Wgsl,
        },
        record::{GpuEnum, Record, gpu_enum},
    },
    setting::check::SettingError,
};

/// Stored scenes hold these variants and fields, so they keep their names.
#[derive(Clone, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::simulation::scene::collider"]
pub(crate) enum ColliderShape {
    Rounded { half: Vec3, radius: f32, tilt: Quat },
    HalfSpace(Vec3),
    Heightfield(Heightfield),
}

/// A shape of any kind, scaled.
#[derive(Clone, Copy)]
pub(crate) struct ShapeRecord {
    /// A [`ShapeId`].
    pub kind: u32,
    /// The [`ColliderGeometry::Params`] of its kind.
    pub params: UVec4,
}

macro_rules! shapes {
    ($($geometry:ident: $stored:pat => $value:expr,)*) => {
        gpu_enum! {
            enum ShapeId { $($geometry,)* }
        }

        pub(super) static SHAPE: EmbeddedShader =
            embedded_shader!("shape.wgsl", SWEEP, $(*$geometry::SHADER),*).generating(|wgsl| {
                let branches = [$(ShapeBranch::new::<$geometry>(wgsl, ShapeId::$geometry)),*];
                write_dispatch(wgsl, &branches);
            });

        impl ColliderShape {
            pub(super) fn check(&self, scale: Vec3) -> Result<(), SettingError> {
                match self {
                    $($stored => $value.check(scale),)*
                }
            }

            pub(super) fn pack(&self, scale: Vec3, first_height: u32) -> PackedShape<ShapeRecord> {
                match self {
                    $($stored => $value.pack(scale, first_height).of_kind(ShapeId::$geometry),)*
                }
            }

            #[cfg(feature = "debug_overlay")]
            pub fn draw(&self, lines: &mut Gizmos<impl GizmoConfigGroup>, at: &GlobalTransform, color: Color) {
                match self {
                    $($stored => $value.draw(lines, at, color),)*
                }
            }
        }

        impl ShapeRecord {
            /// Where a sphere first touches the shape, in the shape's own frame.
            #[inline]
            pub fn sweep(self, sphere: &SweptSphere, heightfields: &[PlacedHeightfield]) -> Option<SweepHit> {
                match ShapeId::from_id(self.kind) {
                    $(ShapeId::$geometry => self.sweep_as::<$geometry>(sphere, heightfields),)*
                }
            }

            /// The signed distance from it of a point of its own frame. Only convex shapes have an inside, and others are endlessly far.
            pub fn distance(self, position: Vec3) -> f32 {
                match ShapeId::from_id(self.kind) {
                    $(ShapeId::$geometry => self.distance_as::<$geometry>(position),)*
                }
            }
        }
    };
}

// Each shape's type, its variant above, and how the one is made from the other.
shapes! {
    HalfSpace: &Self::HalfSpace(normal) => HalfSpace { normal },
    RoundedBox: &Self::Rounded { half, radius, tilt } => RoundedBox { half, radius, tilt },
    Heightfield: Self::Heightfield(heightfield) => heightfield,
}

impl ColliderShape {
    pub fn heightfield(&self) -> Option<&Heightfield> {
        if let Self::Heightfield(heightfield) = self { Some(heightfield) } else { None }
    }
}

impl<P: Record> PackedShape<P> {
    fn of_kind(self, kind: ShapeId) -> PackedShape<ShapeRecord> {
        let [params] = self.params.to_entries();
        let params = ShapeRecord { kind: kind.id(), params };
        PackedShape { params, bounds: self.bounds, rotation: self.rotation }
    }
}

impl ShapeRecord {
    #[inline]
    fn sweep_as<G: ColliderGeometry>(
        self,
        sphere: &SweptSphere,
        heightfields: &[PlacedHeightfield],
    ) -> Option<SweepHit> {
        let params = G::Params::from_entries(&[self.params]);
        match G::METHOD {
            SweepMethod::Convex(nearest) => sphere.sweep_convex(|point| nearest(&params, point)),
            SweepMethod::Custom(sweep) => sweep(&params, sphere, heightfields),
        }
    }

    fn distance_as<G: ColliderGeometry>(self, position: Vec3) -> f32 {
        match G::METHOD {
            SweepMethod::Convex(nearest) => {
                nearest(&G::Params::from_entries(&[self.params]), position).w
            }
            SweepMethod::Custom(_) => f32::INFINITY,
        }
    }
}

/// What the shader does for one kind of shape.
struct ShapeBranch {
    condition: String,
    call: String,
    is_convex: bool,
}

impl ShapeBranch {
    fn new<G: ColliderGeometry>(wgsl: &mut Wgsl, id: ShapeId) -> Self {
        let module = G::SHADER.module_name();
        let params = wgsl.decoded::<G::Params>(&module, |_| "shape.params".into());
        let is_convex = matches!(G::METHOD, SweepMethod::Convex(_));
        let call = match is_convex {
            true => format!("{module}::nearest({params}, position)"),
            false => format!("{module}::sweep({params}, sphere)"),
        };
        Self { condition: format!("shape.kind == {}u", id.id()), call, is_convex }
    }
}

/// All convex shapes share one copy of the loop in `sweep_convex`, which keeps compiling quick.
fn write_dispatch(wgsl: &mut Wgsl, branches: &[ShapeBranch]) {
    let (convex, custom): (Vec<_>, Vec<_>) = branches.iter().partition(|branch| branch.is_convex);
    let (last, convex) = convex.split_last().expect("there are convex shapes");
    wgsl.line("fn nearest_on(shape: ShapeRecord, position: vec3<f32>) -> vec4<f32> {");
    for ShapeBranch { condition, call, .. } in convex {
        wgsl.line(format!("    if {condition} {{ return {call}; }}"));
    }
    wgsl.line(format!("    return {};\n}}", last.call));

    wgsl.line("fn sweep_shape(shape: ShapeRecord, sphere: SweptSphere) -> SweepHit {");
    for ShapeBranch { condition, call, .. } in custom {
        wgsl.line(format!("    if {condition} {{ return {call}; }}"));
    }
    wgsl.line("    return sweep_convex(shape, sphere);\n}");

    write_half_space_shape(wgsl);
}

/// The depth collider makes a half space of its own.
fn write_half_space_shape(wgsl: &mut Wgsl) {
    let module = HalfSpace::SHADER.module_name();
    let mut words = wgsl.encoded::<HalfSpace>(&module, "plane");
    words.resize(4, "0u".into());
    wgsl.line("fn half_space_shape(normal: vec3<f32>) -> ShapeRecord {");
    wgsl.line(format!("    let plane = {module}::HalfSpace(normal);"));
    wgsl.line(format!(
        "    return ShapeRecord({}u, vec4({}));\n}}",
        ShapeId::HalfSpace.id(),
        words.join(", ")
    ));
}
