use rustc_hash::FxHashMap;
use vesper_image::{Image, ImageAddress, MappedAddress};

use crate::rule::Rule;
use crate::step::step;
use crate::x86_64::{self, ImageCode};
use crate::{AddressSpace, Code, CodeAddress, Cut, Frame, Memory, Register, Registers, Unwound};

const MAX_FRAMES: usize = 1 << 20;

/// A caller lies above its callee except across a change of stack. Counting those ends every loop early.
const MAX_STACK_CHANGES: u32 = 64;

/// Unwinds stacks, and remembers what it learns about each address.
#[derive(Default)]
pub struct Unwinder {
    rules: FxHashMap<Frame, Rule>,
    frame_heights: FxHashMap<Frame, Option<u64>>,
    calls: FxHashMap<Frame, bool>,
}

impl Unwinder {
    /// Fills `stack`. After a [`Cut`] its frames are still right as far as they go.
    pub fn unwind(
        &mut self,
        mut registers: Registers,
        space: &impl AddressSpace,
        memory: &mut impl Memory,
        stack: &mut Unwound,
    ) -> Result<(), Cut> {
        stack.clear();
        let ip = registers.get(Register::IP).ok_or(Cut::UnknownRegister)?;
        let mut address = CodeAddress::InstructionPointer(MappedAddress(ip));
        let mut inferred = false;
        let mut stack_changes = 0;
        while stack.frames.len() < MAX_FRAMES {
            let code = space.code_at(address.lookup()).ok_or(Cut::Unmapped)?;
            let is_call = matches!(address, CodeAddress::ReturnAddress(_));
            let mut frame = Frame { module: code.module, address: code.address, is_call };
            let no_unwind_info = Cut::NoUnwindInfo { module: code.module };
            if let Some(callee) = stack.frames.last().filter(|_| inferred)
                && !self.was_returned_to(frame, code)
            {
                return Err(Cut::NoUnwindInfo { module: callee.module });
            }
            let Some(image) = code.image else {
                stack.push(frame, &registers);
                return Err(no_unwind_info);
            };
            let rule = rule_for(&mut self.rules, frame, image);
            let mut interrupted = false;
            inferred = false;
            if is_call
                && matches!(rule, Rule::SignalReturn | Rule::Root)
                && !ends_call(&mut self.calls, frame, image)
            {
                frame.address += 1;
            }
            stack.push(frame, &registers);
            let caller = match rule {
                Rule::Root => return Ok(()),
                Rule::Unknown => return Err(no_unwind_info),
                Rule::SignalReturn => {
                    interrupted = true;
                    x86_64::interrupted_registers(&registers, memory)?
                }
                Rule::Inferred(row) => {
                    inferred = true;
                    step(row, &registers, memory)?
                }
                Rule::Table(row) => {
                    interrupted = row.signal_frame;
                    match step(row, &registers, memory) {
                        Err(Cut::UnknownRegister) if registers.get(Register::FP).is_none() => {
                            inferred = true;
                            let height =
                                self.frame_heights.entry(frame).or_insert_with(|| frame_height(frame, image));
                            let (height, sp) =
                                height.zip(registers.get(Register::SP)).ok_or(Cut::UnknownRegister)?;
                            registers.set(Register::FP, sp.wrapping_add(height));
                            step(row, &registers, memory)?
                        }
                        result => result?,
                    }
                }
            };
            stack_changes += u32::from(caller.get(Register::SP) <= registers.get(Register::SP));
            address = match caller.get(Register::IP).ok_or(Cut::Inconsistent)? {
                _ if stack_changes > MAX_STACK_CHANGES => return Err(Cut::Inconsistent),
                ip if interrupted => CodeAddress::InstructionPointer(MappedAddress(ip)),
                // Some coroutines start so, but a null is also the commonest thing that a wrong rule finds.
                0 => return Err(Cut::NullReturnAddress),
                ip => CodeAddress::ReturnAddress(MappedAddress(ip)),
            };
            registers = caller;
        }
        Err(Cut::TooDeep)
    }

    fn was_returned_to(&mut self, frame: Frame, code: Code) -> bool {
        code.image.is_some_and(|image| {
            ends_call(&mut self.calls, frame, image)
                || matches!(rule_for(&mut self.rules, frame, image), Rule::SignalReturn)
        })
    }
}

#[inline]
fn rule_for<'a>(rules: &'a mut FxHashMap<Frame, Rule>, frame: Frame, image: &Image) -> &'a Rule {
    rules.entry(frame).or_insert_with(|| Rule::find(image, ImageAddress(frame.address), frame.is_call))
}

fn ends_call(calls: &mut FxHashMap<Frame, bool>, frame: Frame, image: &Image) -> bool {
    *calls.entry(frame).or_insert_with(|| x86_64::follows_call(&ImageCode(image), frame.address + 1))
}

/// How far the frame pointer is above the stack pointer, for a thread whose frame pointer is unknown.
fn frame_height(frame: Frame, image: &Image) -> Option<u64> {
    let function = image.unwind_tables().entry_range(ImageAddress(frame.address))?;
    let next = frame.address + u64::from(frame.is_call);
    x86_64::frame_height(&ImageCode(image), function.start.0..function.end.0, next)
}
