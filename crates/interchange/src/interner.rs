use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Numbers values from 0, in the order in which they first appear.
pub struct Interner<T> {
    pub values: Vec<T>,
    ids: FxHashMap<T, usize>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner { values: Vec::new(), ids: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn id(&mut self, value: T) -> usize {
        *self.ids.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }
}
