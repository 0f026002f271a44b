use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A function of a module of kind [`Generated`](crate::ModuleKind::Generated), as its compiler named it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GeneratedFunction {
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// It only keeps apart functions that share a name and a line.
    pub column: Option<u32>,
}

/// Such a module's functions, by address. Its clones share them, since it grows while it is being named.
#[derive(Clone, Debug, Default)]
pub struct GeneratedFunctions(Arc<Mutex<Vec<GeneratedFunction>>>);

impl GeneratedFunctions {
    /// Returns its address.
    pub fn add(&self, function: GeneratedFunction) -> u64 {
        let mut functions = self.lock();
        functions.push(function);
        functions.len() as u64 - 1
    }

    pub fn get(&self, address: u64) -> Option<GeneratedFunction> {
        self.lock().get(address as usize).cloned()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<GeneratedFunction>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
