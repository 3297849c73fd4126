//! A map with one value for each type, in which modules keep their state on a shared object.

use std::{
    any::{Any, TypeId},
    sync::{Arc, Mutex},
};

use bevy::utils::TypeIdMap;

use super::lock;

#[derive(Default)]
pub(super) struct TypeMap(Mutex<TypeIdMap<Arc<dyn Any + Send + Sync>>>);

impl TypeMap {
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let value =
            lock(&self.0).entry(TypeId::of::<T>()).or_insert_with(|| Arc::<T>::default()).clone();
        value.downcast().expect("values are stored under their own types")
    }

    pub fn set<T: Send + Sync + 'static>(&self, value: Arc<T>) {
        lock(&self.0).insert(TypeId::of::<T>(), value);
    }
}
