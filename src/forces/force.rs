//! A force of any kind: as a setting, and as the record that both backends evaluate.

use bevy::{math::bounding::Aabb3d, prelude::*};
use bytemuck::{Pod, Zeroable};

use super::{
    for_each_force,
    force_type::{FORCE_SAMPLE, ForceSample, ForceType},
    images::ImageBinding,
    settings::*,
};
use crate::{
    gpu::{
        kernel::{
            compose::{EmbeddedShader, embedded_shader},
            generate::Wgsl,
        },
        record::{GpuEnum, Record, gpu_enum},
    },
    maths::Placement,
    setting::check::SettingError,
};

/// Any force, for a [`ForceField`](crate::ForceField). [`Gravity`], a constant [`Drag`](crate::Drag) and each
/// force that an effect can have, such as [`Wind`] or [`Vortex`], convert to it.
#[derive(Clone, Debug, PartialEq, Reflect)]
#[type_path = "bevy_motes::effect::force"]
pub struct Force(pub(crate) ForceKind);

/// A force of any kind in a table.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct ForceRecord {
    /// Its centre, or the position of its entity if it has none.
    position: Vec3,
    /// A [`ForceId`].
    kind: u32,
    /// The [`ForceType::Params`] of its kind.
    params: [UVec4; 3],
}

/// Evaluates `$body` with `$force` bound to the setting that a [`Force`] holds, whichever type that has.
macro_rules! with_setting {
    ($kind:expr, [$($variant:ident)*], $force:ident => $body:expr) => {
        match $kind {
            ForceKind::Gravity(acceleration) => {
                let $force = &Gravity(*acceleration);
                $body
            }
            $(ForceKind::$variant($force) => $body,)*
        }
    };
}

macro_rules! dispatch {
    ($($module:ident::$force:ident,)*) => {
        #[derive(Clone, Debug, PartialEq, Reflect)]
        #[type_path = "bevy_motes::effect::force"]
        pub(crate) enum ForceKind {
            /// Stored scenes have the bare vector here.
            Gravity(Vec3),
            $($force($force),)*
        }

        gpu_enum! {
            /// The kind of a [`ForceRecord`].
            enum ForceId { Gravity, $($force,)* }
        }

        $(impl From<$force> for Force {
            fn from(force: $force) -> Self {
                Self(ForceKind::$force(force))
            }
        })*

        pub(crate) static FORCE: EmbeddedShader =
            embedded_shader!("force.wgsl", FORCE_SAMPLE, *Gravity::SHADER, $(*$force::SHADER),*)
                .generating(|wgsl| {
                    let branches = [
                        ForceBranch::new::<Gravity>(wgsl, ForceId::Gravity),
                        $(ForceBranch::new::<$force>(wgsl, ForceId::$force),)*
                    ];
                    write_dispatch(wgsl, &branches);
                });

        impl Force {
            fn id(&self) -> ForceId {
                match self.0 {
                    ForceKind::Gravity(_) => ForceId::Gravity,
                    $(ForceKind::$force(_) => ForceId::$force,)*
                }
            }

            pub(crate) fn check(&self) -> Result<(), SettingError> {
                with_setting!(&self.0, [$($force)*], force => force.check())
            }

            /// See [`ForceType::POSITION`].
            pub(crate) fn position(&self) -> Option<Vec3> {
                with_setting!(&self.0, [$($force)*], force => position_of(force))
            }

            pub(crate) fn typical_acceleration(&self) -> f32 {
                with_setting!(&self.0, [$($force)*], force => force.typical_acceleration())
            }

            pub(crate) fn image(&self) -> Option<&Handle<Image>> {
                match &self.0 {
                    ForceKind::Gravity(_) => None,
                    $(ForceKind::$force(force) => force.image(),)*
                }
            }

            pub(crate) fn bounds(&self, scale: Vec3) -> Option<Aabb3d> {
                with_setting!(&self.0, [$($force)*], force => force.bounds(scale))
            }

            fn params(&self, placement: Placement, image: ImageBinding) -> [UVec4; 3] {
                with_setting!(&self.0, [$($force)*], force => force.pack(placement, image).to_entries())
            }

            #[cfg(feature = "debug_overlay")]
            pub(crate) fn draw(&self, gizmo: &mut super::force_type::ForceGizmo<impl GizmoConfigGroup>) {
                with_setting!(&self.0, [$($force)*], force => force.draw(gizmo))
            }
        }

        impl ForceRecord {
            #[inline]
            pub fn has_position(&self) -> bool {
                match ForceId::from_id(self.kind) {
                    ForceId::Gravity => Gravity::POSITION.is_some(),
                    $(ForceId::$force => $force::POSITION.is_some(),)*
                }
            }

            #[inline]
            fn evaluate_kind(&self, particle: &ForceSample) -> Vec4 {
                match ForceId::from_id(self.kind) {
                    ForceId::Gravity => Gravity::evaluate(&Record::from_entries(&self.params), particle),
                    $(ForceId::$force => $force::evaluate(&Record::from_entries(&self.params), particle),)*
                }
            }
        }
    };
}
for_each_force!(dispatch);

fn position_of<F: ForceType>(force: &F) -> Option<Vec3> {
    F::POSITION.map(|position| position(force))
}

impl From<Gravity> for Force {
    fn from(gravity: Gravity) -> Self {
        Self(ForceKind::Gravity(gravity.0))
    }
}

impl Force {
    pub(crate) fn is_same_kind(&self, other: &Self) -> bool {
        self.id() == other.id()
    }

    /// An effect's own forces have the placement [`Placement::IDENTITY`].
    pub(crate) fn pack(&self, placement: Placement, image: ImageBinding) -> ForceRecord {
        ForceRecord {
            position: placement.point(self.position().unwrap_or_default()),
            kind: self.id().id(),
            params: self.params(placement, image),
        }
    }
}

impl ForceRecord {
    /// The acceleration, and in `w` the drag. The offset of `particle` is from the origin of the force's frame.
    #[inline]
    pub fn evaluate(&self, mut particle: ForceSample) -> Vec4 {
        particle.offset -= self.position;
        if particle.is_planar {
            (particle.offset.z, particle.velocity.z) = (0.0, 0.0);
        }
        self.evaluate_kind(&particle)
    }
}

/// What the shader does for one kind of force.
struct ForceBranch {
    condition: String,
    call: String,
    has_position: bool,
}

impl ForceBranch {
    fn new<F: ForceType>(wgsl: &mut Wgsl, id: ForceId) -> Self {
        let module = F::SHADER.module_name();
        let params = wgsl.decoded::<F::Params>(&module, |entry| format!("force.params[{entry}]"));
        Self {
            condition: format!("force.kind == {}u", id.id()),
            call: format!("{module}::evaluate({params}, particle)"),
            has_position: F::POSITION.is_some(),
        }
    }
}

fn write_dispatch(wgsl: &mut Wgsl, branches: &[ForceBranch]) {
    wgsl.entry_count::<ForceRecord>();
    let positioned = branches.iter().filter(|branch| branch.has_position);
    let conditions: Vec<_> = positioned.map(|branch| format!("({})", branch.condition)).collect();
    wgsl.line("fn has_position(force: ForceRecord) -> bool {");
    wgsl.line(format!("    return {};\n}}", conditions.join(" | ")));
    wgsl.line("fn evaluate_kind(force: ForceRecord, particle: ForceSample) -> vec4<f32> {");
    for ForceBranch { condition, call, .. } in branches {
        wgsl.line(format!("    if {condition} {{ return {call}; }}"));
    }
    wgsl.line("    return vec4(0.0);\n}");
}
