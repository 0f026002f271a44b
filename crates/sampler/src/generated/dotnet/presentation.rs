//! Turning the frames of a .NET stack into those that a profile shows.

use vesper_profile::{ManagedAddress, Marker, ModuleKind};
use vesper_unwind::Frame;

use super::Assemblies;
use super::role::Part;
use crate::code::Modules;

/// Appends `frames`, which come root first, to `shown`.
///
/// The runtime ships with no symbols, so each run of its frames becomes one that says what it is doing. A
/// `finally` block that its own method calls is not shown as recursion.
pub fn present(
    frames: impl Iterator<Item = Frame>,
    modules: &Modules,
    assemblies: &Assemblies,
    shown: &mut Vec<Frame>,
) {
    let runtime = Modules::marker_frame(Marker::Runtime);
    let method = |frame: &Frame| (frame.module, ManagedAddress::from(frame.address).token);
    let (mut is_explained, mut is_under_managed) = (false, false);
    for frame in frames {
        let Some(role) = modules.role(frame.module) else {
            if modules.module(frame.module).kind() == ModuleKind::Assembly {
                (is_explained, is_under_managed) = (false, true);
                shown.pop_if(|caller| {
                    method(caller) == method(&frame) && assemblies.handlers.contains(&frame)
                });
            }
            shown.push(frame);
            continue;
        };
        let work = match role.part {
            _ if is_explained => None,
            Part::Compiler => Some(Marker::Compiler),
            _ => role.is_collecting(frame.address, is_under_managed).then_some(Marker::Collector),
        };
        if let Some(work) = work {
            shown.pop_if(|last| *last == runtime);
            shown.push(Modules::marker_frame(work));
            is_explained = true;
        }
        if role.has_symbols {
            shown.push(frame);
        } else if !is_explained && shown.last() != Some(&runtime) {
            shown.push(runtime);
        }
    }
}
