use std::sync::Arc;

use vesper_profile::GeneratedFunction;

/// What is known about one address.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Description {
    /// Where the function that holds the address starts.
    pub start: Option<u64>,
    /// That function, then each one inlined there. Never empty.
    pub frames: Vec<SourceFrame>,
    pub instruction: Option<String>,
    /// The number of places where that function is inlined, if they were counted.
    pub inlined_at: u32,
    pub is_unoptimised: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SourceFrame {
    pub name: Arc<str>,
    pub declared: Position,
    pub reached: Position,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Position {
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
}

impl Description {
    pub fn generated(
        GeneratedFunction { name, file, line, .. }: GeneratedFunction,
        start: u64,
    ) -> Description {
        let mut description = Description::name_only(&name, Some(start));
        description.frames[0].declared = Position { file: file.map(Arc::from), line };
        description
    }

    pub fn name_only(name: &str, start: Option<u64>) -> Description {
        Description {
            start,
            frames: vec![SourceFrame::name_only(name)],
            instruction: None,
            inlined_at: 0,
            is_unoptimised: false,
        }
    }
}

impl SourceFrame {
    pub fn name_only(name: &str) -> SourceFrame {
        SourceFrame { name: name.into(), declared: Position::default(), reached: Position::default() }
    }
}

/// What a function with no name is called.
pub(crate) fn placeholder(module_name: &str, start: u64) -> String {
    format!("{module_name}+{start:#x}")
}
