use std::collections::BTreeSet;

/// Records, and which of them have changed.
#[derive(Default)]
pub struct Table<T> {
    pub records: Vec<T>,
    changed: BTreeSet<u32>,
}

impl<T: Clone> Table<T> {
    pub fn push(&mut self, record: impl FnOnce(u32) -> T) -> u32 {
        let id = self.records.len() as u32;
        self.records.push(record(id));
        self.changed.insert(id);
        id
    }

    pub fn edit(&mut self, id: u32) -> &mut T {
        self.changed.insert(id);
        &mut self.records[id as usize]
    }

    pub fn replace(&mut self, id: u32, record: T) -> u32 {
        *self.edit(id) = record;
        id
    }

    pub fn truncate(&mut self, length: u32) {
        self.records.truncate(length as usize);
        self.changed.split_off(&length);
    }

    pub fn take_changes(&mut self) -> Vec<T> {
        std::mem::take(&mut self.changed).into_iter().map(|id| self.records[id as usize].clone()).collect()
    }
}
