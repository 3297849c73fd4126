//! Users' own WGSL in an effect.

use std::{fmt, sync::Arc};

use bevy::prelude::*;

use super::{
    Effect,
    parameter::{NamedParams, Param},
    textures::NamedTextures,
};
use crate::{
    gpu::dispatch::Bindable,
    setting::check::{SettingError, positive, require},
};

/// A WGSL file whose functions, such as `spawn`, `update` and `color`, run for each particle.
///
/// `docs/effects.md` and `docs/game-objects.md` describe them. A broken file is reported, and the last good one keeps running.
/// On the CPU backend, a [`Twin`](crate::Twin) runs in its place.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_motes::prelude::*;
/// # let shader = Handle::<Shader>::default();
/// let orbits = Effect::new(5_000).with(Behaviour::new(shader).param("speed", 2.0).param("axis", Vec3::Y));
/// ```
#[derive(Clone, Debug, PartialEq, Reflect)]
pub struct Behaviour {
    pub(crate) shader: Handle<Shader>,
    pub(crate) params: NamedParams,
    /// The radius within which `interact` finds neighbours.
    pub(crate) radius: Option<f32>,
    #[reflect(default)]
    pub(crate) textures: NamedTextures,
    #[reflect(default)]
    pub(crate) runs_each_substep: bool,
    /// The effects whose particles `think` can search.
    #[reflect(default)]
    pub(crate) searched: Vec<Handle<Effect>>,
    #[reflect(ignore)]
    pub(crate) bindings: NamedBindings,
}

impl Behaviour {
    /// The most fields that `Params` may have, and the most words in `Attributes`.
    pub(crate) const MAX_FIELDS: usize = 64;

    /// The functions of this file, with no parameters yet.
    pub const fn new(shader: Handle<Shader>) -> Self {
        Self {
            shader,
            params: NamedParams(Vec::new()),
            radius: None,
            textures: NamedTextures(Vec::new()),
            runs_each_substep: false,
            searched: Vec::new(),
            bindings: NamedBindings(Vec::new()),
        }
    }

    /// Sets how far away the neighbours may be that the file's `interact` loops over.
    #[must_use]
    pub fn neighbours_within(mut self, radius: f32) -> Self {
        self.radius = Some(radius);
        self
    }

    /// Runs `update` and `interact` in each of the effect's [`Substeps`](crate::Substeps), and not once a step.
    ///
    /// That suits stiff forces such as springs. What they add or raise without multiplying it by `dt` then happens that often too.
    #[must_use]
    pub fn each_substep(mut self) -> Self {
        self.runs_each_substep = true;
        self
    }

    /// Lets the file's `think` search the particles in all swarms of an effect, or of its layers. There can be 16 effects, and one
    /// may be its own.
    #[must_use]
    pub fn searching(mut self, effect: &Handle<Effect>) -> Self {
        self.searched.push(effect.clone());
        self
    }

    /// Gives a buffer or an image to the `var<storage>`, the texture or the sampler of this name, which only `think` may use.
    ///
    /// It is checked as for a [`Kernel`](crate::Kernel). Every device has room for two buffers. An effect with any cannot be
    /// saved as a file.
    #[must_use]
    pub fn bind(
        mut self,
        name: &str,
        resource: &(impl Bindable + Clone + Send + Sync + 'static),
    ) -> Self {
        self.bindings.0.retain(|(known, _)| known != name);
        self.bindings.0.push((name.into(), Arc::new(resource.clone())));
        self
    }

    /// Sets a field of the file's struct `Params`. Each needs a value, or a [`Parameter`](crate::Parameter) of its name.
    #[must_use]
    pub fn param(mut self, name: &str, value: impl Into<Param>) -> Self {
        self.set_param(name, value);
        self
    }

    /// Gives an image to the functions that take a `texture_2d<f32>` of this name.
    ///
    /// There can be 4, which count among the effect's 2D images of [`VectorField`](crate::VectorField)s.
    #[must_use]
    pub fn texture(mut self, name: &str, image: Handle<Image>) -> Self {
        self.textures.set(name, image);
        self
    }

    /// Changes a parameter in place. That compiles nothing, so it can be done on every frame.
    pub fn set_param(&mut self, name: &str, value: impl Into<Param>) {
        self.params.set(name, value.into());
    }

    /// A parameter, with zeros in the components that it lacks. It is for making a [`Twin`](crate::Twin).
    pub fn get_param(&self, name: &str) -> Option<Vec4> {
        self.params.get(name).map(Param::to_vec4)
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        positive("the neighbours' radius of `Behaviour`", self.radius.unwrap_or(1.0))?;
        require(
            self.searched.len() <= 16,
            "the number of effects that `Behaviour` searches",
            self.searched.len(),
            "at most 16",
        )?;
        self.textures.check("the number of textures of `Behaviour`")?;
        self.params.check("a parameter of `Behaviour`")
    }
}

/// Buffers and images by the names of the variables that they are bound to.
#[derive(Clone, Default)]
pub(crate) struct NamedBindings(pub Vec<(String, Arc<dyn Bindable + Send + Sync>)>);

impl PartialEq for NamedBindings {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len()
            && self
                .0
                .iter()
                .zip(&other.0)
                .all(|(one, other)| one.0 == other.0 && Arc::ptr_eq(&one.1, &other.1))
    }
}

impl fmt::Debug for NamedBindings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}
