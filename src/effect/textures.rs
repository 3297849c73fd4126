//! The images that the functions of a behaviour or a material take.

use bevy::prelude::*;

use crate::{
    gpu::error::listed,
    setting::check::{SettingError, require},
};

/// Images by the names of the arguments that they are given as.
#[derive(Clone, Debug, Default, PartialEq, Reflect)]
pub(crate) struct NamedTextures(pub Vec<(String, Handle<Image>)>);

impl NamedTextures {
    pub const MOST: usize = 4;

    pub fn get(&self, name: &str) -> Option<&Handle<Image>> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, image)| image)
    }

    pub fn set(&mut self, name: &str, image: Handle<Image>) {
        self.0.retain(|(known, _)| known != name);
        self.0.push((name.into(), image));
    }

    /// `setting` names their number in an error.
    pub(super) fn check(&self, setting: &'static str) -> Result<(), SettingError> {
        require(self.0.len() <= Self::MOST, setting, self.0.len(), "at most 4")
    }

    /// Checks that these are just the ones that a shader's functions take.
    pub fn check_taken(&self, taken: &[String]) -> Result<(), String> {
        if let Some((name, _)) = self.0.iter().find(|(name, _)| !taken.contains(name)) {
            return Err(format!(
                "its functions take no texture `{name}`; they take {}",
                listed(taken)
            ));
        }
        match taken.iter().find(|name| self.get(name).is_none()) {
            Some(name) => Err(format!("its texture `{name}` has no image; give it one")),
            None => Ok(()),
        }
    }
}
