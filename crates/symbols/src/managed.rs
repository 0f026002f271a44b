//! The names and lines of a .NET assembly.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use vesper_assembly::{Assembly, Pdb, SourceLine};
use vesper_profile::{Location, LocationKind, ManagedAddress, SymbolSource};

use crate::description::{Description, Position, SourceFrame, placeholder};
use crate::problem::Problem;
use crate::search::Search;

pub(crate) struct ManagedSymbols {
    assembly: Arc<Assembly>,
    module_name: String,
    pdb: Option<Pdb>,
    is_debug_build: bool,
    documents: FxHashMap<u32, Option<Arc<str>>>,
}

impl ManagedSymbols {
    pub fn load(assembly: Arc<Assembly>, search: &Search<'_>, problems: &mut Vec<Problem>) -> ManagedSymbols {
        let embedded = assembly.embedded_pdb();
        let pdb = embedded.and_then(|pdb| pdb.inspect_err(|_| problems.push(Problem::DamagedDebugInfo)).ok());
        let pdb = pdb.or_else(|| search.pdb(&assembly, problems));
        let module_name = search.module.name().into_owned();
        let is_debug_build = assembly.is_debug_build();
        ManagedSymbols { assembly, module_name, pdb, is_debug_build, documents: FxHashMap::default() }
    }

    pub fn source(&self) -> SymbolSource {
        if self.pdb.is_some() { SymbolSource::DebugInfo } else { SymbolSource::SymbolTable }
    }

    /// An async method or an iterator and the `MoveNext` that holds its body are one function.
    pub fn describe(&mut self, location: &Location) -> Description {
        let ManagedAddress { token, il_offset } = location.address.into();
        let source = self.assembly.source_method(token);
        let start = ManagedAddress::method(source).into();
        let name = self.assembly.method_name(token).unwrap_or_else(|| placeholder(&self.module_name, start));

        let body = self.assembly.body_method(source);
        let mut statements = self.pdb.as_ref().map(|pdb| pdb.lines(body)).unwrap_or_default();
        // What the compiler added, such as the machinery of an `await`, counts for the statement before it.
        statements.retain(|statement| statement.line.is_some());
        let declared = self.position(statements.first());
        let reached = match il_offset {
            _ if location.kind == LocationKind::Function || token != body => declared.clone(),
            Some(offset) => {
                let passed = statements.partition_point(|statement| statement.il_offset <= offset);
                self.position(statements.get(passed.saturating_sub(1)))
            }
            None => Position { line: None, ..declared.clone() },
        };
        let frames = vec![SourceFrame { name: name.into(), declared, reached }];
        Description {
            start: Some(start),
            frames,
            instruction: None,
            inlined_at: 0,
            is_unoptimised: self.is_debug_build,
        }
    }

    fn position(&mut self, statement: Option<&SourceLine>) -> Position {
        let (Some(pdb), Some(&SourceLine { document, line, .. })) = (&self.pdb, statement) else {
            return Position::default();
        };
        let file = self.documents.entry(document).or_insert_with(|| pdb.document(document).map(Arc::from));
        Position { file: file.clone(), line }
    }
}
