use vesper_image::{CfaRule, GoFrame, Image, ImageAddress, RegisterRule, UnwindRow};

use crate::Register;
use crate::x86_64::{self, CodeSlice, ImageCode, MachineCode};

/// The bytes on either side of an address by which a landmark is known.
const LANDMARK_REACH: usize = 16;

/// The way out of a frame that is at one address.
pub enum Rule {
    /// The stack ends here.
    Root,
    /// The frame is the kernel's, and holds the registers that a signal interrupted.
    SignalReturn,
    Table(UnwindRow),
    /// Worked out from the instructions, so the return address that it gives must be checked.
    Inferred(UnwindRow),
    Unknown,
}

impl Rule {
    pub fn find(image: &Image, address: ImageAddress, is_call: bool) -> Rule {
        let code = ImageCode(image);
        let next = address.0.wrapping_add(is_call.into());
        // Each read of the file is two system calls, and a compiler has tens of thousands of addresses.
        let start = next.wrapping_sub(LANDMARK_REACH as u64);
        let near = image.read(ImageAddress(start), 2 * LANDMARK_REACH);
        let landmark = match near.len() == 2 * LANDMARK_REACH {
            true => Rule::of_landmark(&CodeSlice { start, bytes: &near }, next),
            false => Rule::of_landmark(&code, next),
        };
        if let Some(rule) = landmark {
            return rule;
        }
        if let Some(frame) = image.go_table().and_then(|table| table.frame(address)) {
            return Rule::of_go(&frame);
        }
        let has_no_caller = |(register, rule): &(u16, RegisterRule)| {
            Register(*register) == Register::IP && matches!(rule, RegisterRule::Undefined)
        };
        match image.unwind_tables().row(address) {
            Some(row) if row.registers.iter().any(has_no_caller) => Rule::Root,
            Some(row) => Rule::Table(row),
            None if x86_64::is_process_start(&code, image.entry().0, address.0) => Rule::Root,
            None if is_call && x86_64::is_musl_start(&code, image.entry().0, next) => Rule::Root,
            None => x86_64::row_from_epilogue(&code, next, is_call).map_or(Rule::Unknown, Rule::Inferred),
        }
    }

    /// These two are returned to without having called, so the byte before them is someone else's.
    fn of_landmark(code: &impl MachineCode, address: u64) -> Option<Rule> {
        (x86_64::is_signal_return(code, address).then_some(Rule::SignalReturn))
            .or_else(|| x86_64::is_context_start(code, address).then_some(Rule::Root))
    }

    /// Go's own table is used before its DWARF, since it survives stripping and marks where stacks change.
    fn of_go(frame: &GoFrame) -> Rule {
        let delta = i64::from(frame.sp_delta);
        let row = |base: Register, offset, has_frame: bool| {
            let frame_pointer = has_frame.then_some((Register::FP.0, RegisterRule::Offset(-16)));
            let registers =
                frame_pointer.into_iter().chain([(Register::IP.0, RegisterRule::Offset(-8))]).collect();
            UnwindRow {
                cfa: CfaRule::Register { register: base.0, offset },
                registers,
                // The runtime fakes a call to these from wherever the goroutine was.
                signal_frame: matches!(
                    frame.name,
                    "runtime.asyncPreempt" | "runtime.sigpanic" | "runtime.sigpanic0"
                ),
            }
        };
        match frame.name {
            _ if frame.top_frame && frame.name != "runtime.sigtramp" => Rule::Root,
            // Each starts the thread's own stack afresh, on which the scheduler and the collector run.
            "runtime.mcall" | "runtime.morestack" | "runtime.systemstack" => Rule::Root,
            _ if !frame.writes_sp => Rule::Table(row(Register::SP, delta + 8, delta > 0)),
            _ if delta > 0 => Rule::Inferred(row(Register::FP, 16, true)),
            _ => Rule::Unknown,
        }
    }
}
