//! Forces, for an effect or for an entity. Each is one Rust file and the shader beside it.
//!
//! To add one, declare its module and add a line to [`for_each_force`]. `docs/architecture.md` has the steps.

pub(crate) mod force;
pub(crate) mod force_type;
pub(crate) mod images;

pub(crate) mod attractor;
pub(crate) mod conform_to_sphere;
pub(crate) mod curl_noise;
pub(crate) mod gravity;
pub(crate) mod vector_field;
pub(crate) mod vortex;
pub(crate) mod wind;

/// Calls a macro with the list of all forces that an effect can have several of.
///
/// The enum of forces, their ids, the shader's dispatch, the file format's variants, the `Setting`
/// impls and the exports all come from this list.
macro_rules! for_each_force {
    ($callback:ident) => {
        $callback! {
            wind::Wind,
            curl_noise::CurlNoise,
            vortex::Vortex,
            attractor::Attractor,
            vector_field::VectorField,
            conform_to_sphere::ConformToSphere,
        }
    };
}
pub(crate) use for_each_force;

/// The public settings.
pub(crate) mod settings {
    macro_rules! export {
        ($($module:ident::$force:ident,)*) => { $(pub use super::$module::$force;)* };
    }
    for_each_force!(export);
    pub use super::gravity::Gravity;
}
