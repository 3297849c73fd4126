//! One shape of any kind: ready to be scaled, and as the record that both backends sweep.

use bevy::prelude::*;

use super::{
    frustum::Frustum,
    geometry::{ColliderGeometry, Fitting, PackedShape, SweepMethod},
    half_space::HalfSpace,
    heightfield::Heightfield,
    rounded_box::RoundedBox,
    shape_data::{PlacedData, ShapeData},
    sweep::{SWEEP, SweepHit, SweptSphere},
    triangles::{Triangles, TrianglesParams},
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

/// A shape of any kind, scaled.
#[derive(Clone, Copy)]
pub(crate) struct ShapeRecord {
    /// A [`ShapeId`].
    pub kind: u32,
    /// The [`ColliderGeometry::Params`] of its kind.
    pub params: [UVec4; 2],
}

macro_rules! primitives {
    ($($geometry:ident),*) => {
        gpu_enum! {
            enum ShapeId { $($geometry,)* }
        }

        #[derive(Clone)]
        pub(crate) enum Primitive {
            $($geometry($geometry),)*
        }

        pub(super) static SHAPE: EmbeddedShader =
            embedded_shader!("primitive.wgsl", SWEEP, $(*$geometry::SHADER),*).generating(|wgsl| {
                let branches = [$(ShapeBranch::new::<$geometry>(wgsl, ShapeId::$geometry)),*];
                write_dispatch(wgsl, &branches);
            });

        impl Primitive {
            pub(super) fn check(&self, fitting: &Fitting) -> Result<(), SettingError> {
                match self {
                    $(Self::$geometry(own) => own.check(fitting),)*
                }
            }

            pub(super) fn pack(&self, fitting: &Fitting) -> PackedShape<ShapeRecord> {
                match self {
                    $(Self::$geometry(own) => own.pack(fitting).of_kind(ShapeId::$geometry),)*
                }
            }

            #[cfg(feature = "debug_overlay")]
            pub(super) fn draw(&self, lines: &mut Gizmos<impl GizmoConfigGroup>, at: &GlobalTransform, margin: f32, color: Color) {
                match self {
                    $(Self::$geometry(own) => own.draw(lines, at, margin, color),)*
                }
            }
        }

        impl ShapeRecord {
            /// Where a sphere first touches the shape, in the shape's own frame.
            #[inline]
            pub fn sweep(self, sphere: &SweptSphere, data: &[PlacedData]) -> Option<SweepHit> {
                match ShapeId::from_id(self.kind) {
                    $(ShapeId::$geometry => self.sweep_as::<$geometry>(sphere, data),)*
                }
            }

            /// The signed distance from it of a point of its own frame. Only convex shapes have one, and others are endlessly far.
            pub fn distance(self, position: Vec3) -> f32 {
                match ShapeId::from_id(self.kind) {
                    $(ShapeId::$geometry => self.distance_as::<$geometry>(position),)*
                }
            }
        }
    };
}

primitives!(HalfSpace, Frustum, RoundedBox, Heightfield, Triangles);

impl Primitive {
    pub fn data(&self) -> Option<ShapeData> {
        match self {
            Self::Heightfield(heightfield) => Some(ShapeData::Heights(heightfield.clone())),
            Self::Triangles(triangles) => Some(ShapeData::Triangles(triangles.tree.clone())),
            _ => None,
        }
    }

    /// Whether it is a 2D shape, which reaches to any Z.
    pub fn is_prism(&self) -> bool {
        match self {
            Self::RoundedBox(own) => own.is_prism(),
            Self::Triangles(own) => own.is_prism(),
            _ => false,
        }
    }
}

impl<P: Record> PackedShape<P> {
    fn of_kind(self, kind: ShapeId) -> PackedShape<ShapeRecord> {
        let params = ShapeRecord { kind: kind.id(), params: self.params.to_entries() };
        PackedShape { params, bounds: self.bounds, rotation: self.rotation, stretch: self.stretch }
    }
}

impl ShapeRecord {
    #[inline]
    pub fn has_triangles(self) -> bool {
        self.kind == ShapeId::Triangles.id()
    }

    /// Whether it is made of triangles that particles can be on both sides of.
    #[inline]
    pub fn is_surface(self) -> bool {
        self.has_triangles() && TrianglesParams::from_entries(&self.params).is_surface()
    }

    #[inline]
    fn sweep_as<G: ColliderGeometry>(
        self,
        sphere: &SweptSphere,
        data: &[PlacedData],
    ) -> Option<SweepHit> {
        let params = G::Params::from_entries(&self.params);
        match G::METHOD {
            SweepMethod::Convex(nearest) => sphere.sweep_convex(|point| nearest(&params, point)),
            SweepMethod::Custom(sweep) => sweep(&params, sphere, data),
        }
    }

    fn distance_as<G: ColliderGeometry>(self, position: Vec3) -> f32 {
        match G::METHOD {
            SweepMethod::Convex(nearest) => {
                nearest(&G::Params::from_entries(&self.params), position).w
            }
            SweepMethod::Custom(_) => f32::INFINITY,
        }
    }
}

/// An expression for the params of the `ShapeRecord` that a shader calls `shape`.
fn params_in_wgsl<G: ColliderGeometry>(wgsl: &mut Wgsl) -> String {
    let entry = |index| ["shape.params", "shape.more_params"][index as usize].into();
    wgsl.decoded::<G::Params>(&G::SHADER.module_name(), entry)
}

/// What the shader does for one kind of shape.
struct ShapeBranch {
    condition: String,
    call: String,
    is_convex: bool,
    def: Option<&'static str>,
}

impl ShapeBranch {
    fn new<G: ColliderGeometry>(wgsl: &mut Wgsl, id: ShapeId) -> Self {
        let (module, params) = (G::SHADER.module_name(), params_in_wgsl::<G>(wgsl));
        let is_convex = matches!(G::METHOD, SweepMethod::Convex(_));
        let call = match is_convex {
            true => format!("{module}::nearest({params}, position)"),
            false => format!("{module}::sweep({params}, sphere)"),
        };
        Self {
            condition: format!("shape.kind == {}u", id.id()),
            call,
            is_convex,
            def: G::SHADER_DEF,
        }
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
    for ShapeBranch { condition, call, def, .. } in custom {
        let branch = |call: &str| format!("    if {condition} {{ return {call}; }}");
        wgsl.line(match def {
            Some(def) => {
                format!("#ifdef {def}\n{}\n#else\n{}\n#endif", branch(call), branch("missed()"))
            }
            None => branch(call),
        });
    }
    wgsl.line("    return sweep_convex(shape, sphere);\n}");

    write_half_space_shape(wgsl);
    write_triangle_tests(wgsl);
}

/// The depth collider makes a half space of its own.
fn write_half_space_shape(wgsl: &mut Wgsl) {
    let module = HalfSpace::SHADER.module_name();
    let words = wgsl.encoded::<HalfSpace>(&module, "plane").join(", ");
    wgsl.line("fn half_space_shape(normal: vec3<f32>) -> ShapeRecord {");
    wgsl.line(format!("    let plane = {module}::HalfSpace(normal, 0.0);"));
    wgsl.line(format!(
        "    return ShapeRecord({}u, vec4({words}), vec4(0u));\n}}",
        ShapeId::HalfSpace.id()
    ));
}

fn write_triangle_tests(wgsl: &mut Wgsl) {
    let (module, params) = (Triangles::SHADER.module_name(), params_in_wgsl::<Triangles>(wgsl));
    wgsl.line(format!(
        "fn has_triangles(shape: ShapeRecord) -> bool {{ return shape.kind == {}u; }}",
        ShapeId::Triangles.id()
    ));
    wgsl.line("#ifdef TRIANGLES");
    wgsl.line(format!("fn is_surface(shape: ShapeRecord) -> bool {{ return has_triangles(shape) && {module}::is_surface({params}); }}"));
    wgsl.line("#endif");
}
