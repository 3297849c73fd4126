//! State that other modules keep in a shared object, each under its own type.

use std::{
    any::{Any, TypeId},
    sync::{Arc, Mutex},
};

use bevy::utils::TypeIdMap;

use super::lock;

#[derive(Default)]
pub(super) struct Parts(Mutex<TypeIdMap<Arc<dyn Any + Send + Sync>>>);

impl Parts {
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let part =
            lock(&self.0).entry(TypeId::of::<T>()).or_insert_with(|| Arc::<T>::default()).clone();
        part.downcast().expect("parts are stored under their own types")
    }

    pub fn set<T: Send + Sync + 'static>(&self, part: Arc<T>) {
        lock(&self.0).insert(TypeId::of::<T>(), part);
    }
}
