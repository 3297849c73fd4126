//! Values by their names.

use std::{collections::HashMap, fmt, hash::Hash, marker::PhantomData};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error, MapAccess, Visitor},
};

use super::Param;
use crate::effect::parameter::NamedParams;

/// Keys and their values in the order in which they are written, as in `{"heat": 1, "wind": (1, 0, 0)}`.
///
/// No key may be there twice.
#[derive(Clone, Debug, PartialEq)]
pub struct Entries<K, V>(pub Vec<(K, V)>);

impl<K, V> Default for Entries<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K, V> FromIterator<(K, V)> for Entries<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl Entries<String, Param> {
    pub(super) fn build(&self) -> NamedParams {
        NamedParams(self.0.iter().map(|(name, value)| (name.clone(), value.build())).collect())
    }

    pub(super) fn of(params: &NamedParams) -> Self {
        params.0.iter().map(|(name, value)| (name.clone(), Param::of(value))).collect()
    }

    /// Reads them as version 1 reads those of a behaviour, where a later value replaces an earlier one.
    pub(super) fn read_replacing<'de, D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_map(EntriesVisitor { replaces: true, entries: PhantomData })
    }
}

impl<K: Serialize, V: Serialize> Serialize for Entries<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de, K, V> Deserialize<'de> for Entries<K, V>
where
    K: Deserialize<'de> + Clone + Eq + Hash + fmt::Debug,
    V: Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor { replaces: false, entries: PhantomData })
    }
}

struct EntriesVisitor<K, V> {
    replaces: bool,
    entries: PhantomData<(K, V)>,
}

impl<'de, K, V> Visitor<'de> for EntriesVisitor<K, V>
where
    K: Deserialize<'de> + Clone + Eq + Hash + fmt::Debug,
    V: Deserialize<'de>,
{
    type Value = Entries<K, V>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("keys and values in braces")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut entries, mut indices) = (Vec::new(), HashMap::new());
        while let Some(key) = map.next_key::<K>()? {
            match indices.get(&key) {
                Some(&index) if self.replaces => entries[index] = (key, map.next_value()?),
                Some(_) => return Err(A::Error::custom(format!("{key:?} is a duplicate key"))),
                None => {
                    indices.insert(key.clone(), entries.len());
                    entries.push((key, map.next_value()?));
                }
            }
        }
        Ok(Entries(entries))
    }
}
