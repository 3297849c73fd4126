//! The settings of a file for how particles move.

use serde::{Deserialize, Serialize};

use super::{Entries, Param};
use crate::{
    effect::collision::Response as BuiltResponse,
    forces::{for_each_force, force::ForceKind, force_type::FromFile},
    setting::file::{Maybe, Path, Paths, SaveError, forms, unless},
};

/// Exports the form that each force declares, and gives it a variant.
macro_rules! file_forces {
    ($($module:ident::$force:ident,)*) => {
        $(pub use crate::forces::$module::file::$force;)*

        /// One of the `forces` of a file.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Force {
            $(
                #[doc = concat!("It becomes the setting [`", stringify!($force), "`](crate::", stringify!($force), ").")]
                $force($force),
            )*
        }

        impl Force {
            pub(super) fn build(&self, paths: &mut Paths) -> crate::Force {
                match self {
                    $(Self::$force(file) => crate::$force::from_file(file, paths).into(),)*
                }
            }

            pub(super) fn of(force: &crate::Force) -> Result<Self, SaveError> {
                match &force.0 {
                    $(ForceKind::$force(force) => force.to_file().map(Self::$force),)*
                    ForceKind::Gravity(_) => {
                        Err(SaveError::new("the gravity", "is among the forces; make it a setting"))
                    }
                }
            }
        }
    };
}
for_each_force!(file_forces);

/// What a particle does in a [`Collision`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Response {
    /// It keeps this share of its speed into the surface.
    Bounce(f32),
    /// It stays where it hits.
    Stick,
    /// It dies where it hits.
    Die,
}

/// It bounces with half its speed.
impl Default for Response {
    fn default() -> Self {
        Self::Bounce(0.5)
    }
}

forms! {
    /// The form of [`Collision`](crate::Collision) in a file.
    Collision {
        optional:
        /// What particles do: `Bounce(0.5)` by default.
        response: Option<Response>,
        /// The coefficient of friction.
        friction: Option<f32>,
        /// The radius with which they collide.
        radius: Option<f32>,
        /// With this they also meet what the camera saw, taken to be this thick.
        depth_thickness: Option<f32>,
    }

    /// The form of [`HitParticles`](crate::HitParticles) in a file.
    HitParticles {
        /// The files of the effects whose particles are hit.
        of: Vec<Path> = Vec::new(),
        optional:
        /// How many targets each particle passes through: none by default.
        piercing: Option<u32>,
        /// Whether each hit triggers a `SwarmHit`.
        events: bool,
    }

    /// The form of [`Behaviour`](crate::Behaviour) in a file.
    Behaviour {
        /// Its WGSL file.
        shader: Path = Path::default(),
        optional:
        /// The values of the fields of its `Params`.
        #[serde(deserialize_with = "Entries::read_replacing")]
        params: Entries<String, Param>,
        /// The radius within which its `interact` finds neighbours.
        neighbours_within: Option<f32>,
        /// Its images, by the names that its functions take them by.
        textures: Entries<String, Path>,
        /// Whether its `update` and `interact` run in each substep, and not once a step.
        each_substep: bool,
        /// The effects whose particles its `think` can search.
        searching: Vec<Path>,
    }
}

impl Collision {
    pub(super) fn build(&self) -> crate::Collision {
        use crate::Collision as Built;
        let collision = match self.response.unwrap_or_default() {
            Response::Bounce(restitution) => Built::bounce(restitution),
            Response::Stick => Built::stick(),
            Response::Die => Built::die(),
        };
        collision
            .maybe(self.friction, Built::friction)
            .maybe(self.radius, Built::radius)
            .maybe(self.depth_thickness, Built::with_depth)
    }

    pub(super) fn of(collision: crate::Collision) -> Self {
        let crate::Collision { response, restitution, friction, radius, depth_thickness } =
            collision;
        Self {
            response: Some(match response {
                BuiltResponse::Bounce => Response::Bounce(restitution),
                BuiltResponse::Stick => Response::Stick,
                BuiltResponse::Die => Response::Die,
            }),
            friction: unless(friction, 0.0),
            radius: unless(radius, 0.0),
            depth_thickness,
        }
    }
}

impl Behaviour {
    pub(super) fn build(&self, paths: &mut Paths) -> crate::Behaviour {
        crate::Behaviour {
            shader: paths.load(&self.shader),
            params: self.params.build(),
            radius: self.neighbours_within,
            textures: self.textures.build(paths),
            runs_each_substep: self.each_substep,
            searched: self.searching.iter().map(|path| paths.load_apart(path)).collect(),
            bindings: Default::default(),
        }
    }

    pub(super) fn of(behaviour: &crate::Behaviour) -> Result<Self, SaveError> {
        let crate::Behaviour {
            shader,
            params,
            radius,
            textures,
            runs_each_substep,
            searched,
            bindings,
        } = behaviour;
        if let Some((name, _)) = bindings.0.first() {
            // What is bound in code has no path.
            Path::of(None, &format!("`{name}` of the behaviour"))?;
        }
        Ok(Self {
            shader: Path::of(shader.path(), "the shader of the behaviour")?,
            params: Entries::of(params),
            neighbours_within: *radius,
            each_substep: *runs_each_substep,
            searching: searched
                .iter()
                .map(|effect| Path::of(effect.path(), "an effect that the behaviour searches"))
                .collect::<Result<_, _>>()?,
            textures: Entries::of_textures(textures, "the behaviour")?,
        })
    }
}

impl HitParticles {
    pub(super) fn build(&self, paths: &mut Paths) -> crate::HitParticles {
        let targets = self.of.iter().map(|path| paths.load_apart(path)).collect();
        crate::HitParticles {
            targets,
            piercing: self.piercing.unwrap_or(0),
            has_events: self.events,
        }
    }

    pub(super) fn of(
        crate::HitParticles { targets, piercing, has_events }: &crate::HitParticles,
    ) -> Result<Self, SaveError> {
        let of = targets.iter().map(|effect| Path::of(effect.path(), "a target of `HitParticles`"));
        Ok(Self {
            of: of.collect::<Result<_, _>>()?,
            piercing: unless(*piercing, 0),
            events: *has_events,
        })
    }
}
