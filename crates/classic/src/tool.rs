use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Cmd,
    Mon,
    Instr,
    Report,
    ClrEnv,
}

impl Tool {
    pub const ALL: [Tool; 5] = [Tool::Cmd, Tool::Mon, Tool::Instr, Tool::Report, Tool::ClrEnv];

    pub fn name(self) -> &'static str {
        match self {
            Tool::Cmd => "VSPerfCmd",
            Tool::Mon => "VSPerfMon",
            Tool::Instr => "VSInstr",
            Tool::Report => "VSPerfReport",
            Tool::ClrEnv => "VSPerfCLREnv",
        }
    }

    /// The tool that a command's name or path stands for, in any case and with or without its extension.
    pub fn named(command: &OsStr) -> Option<Tool> {
        let name = Path::new(command).file_name()?.to_str()?.to_ascii_lowercase();
        Tool::ALL.into_iter().find(|tool| {
            let extension = name.strip_prefix(&tool.name().to_ascii_lowercase());
            extension.is_some_and(|extension| tool.extensions().contains(&extension))
        })
    }

    /// Windows ignores case, so scripts spell the names in many ways.
    pub fn spellings(self) -> BTreeSet<String> {
        let rest = &self.name()["VS".len()..];
        let rests =
            [rest.to_owned(), rest.replace("CLR", "Clr"), rest[..1].to_owned() + &rest[1..].to_lowercase()];
        let mixed = rests.iter().flat_map(|rest| [format!("VS{rest}"), format!("Vs{rest}")]);
        let stems = mixed.chain([self.name().to_lowercase()]);
        stems
            .flat_map(|stem| self.extensions().iter().map(move |extension| format!("{stem}{extension}")))
            .collect()
    }

    fn extensions(self) -> &'static [&'static str] {
        match self {
            Tool::ClrEnv => &["", ".exe", ".cmd"],
            _ => &["", ".exe"],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_names_its_tool() {
        for tool in Tool::ALL {
            for spelling in tool.spellings() {
                assert_eq!(Tool::named(format!("/opt/bin/{spelling}").as_ref()), Some(tool));
                assert_eq!(Tool::named(spelling.to_uppercase().as_ref()), Some(tool));
            }
        }
        for other in ["vesper", "vsinstr.sh", "vsinstr/vesper", "vsperf", ""] {
            assert_eq!(Tool::named(other.as_ref()), None);
        }
    }
}
