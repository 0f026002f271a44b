use rustc_hash::FxHashMap;
use vesper_image::{Image, ImageAddress, MappedAddress};

use crate::rule::Rule;
use crate::step::step;
use crate::x86_64::{self, ImageCode};
use crate::{AddressSpace, Code, CodeAddress, Cut, Frame, Generated, Memory, Register, Registers, Unwound};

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
        space: &mut impl AddressSpace,
        memory: &mut impl Memory,
        stack: &mut Unwound,
    ) -> Result<(), Cut> {
        stack.clear();
        let ip = registers.get(Register::IP).ok_or(Cut::UnknownRegister)?;
        let mut address = CodeAddress::InstructionPointer(MappedAddress(ip));
        let mut unproved = None;
        let mut stack_changes = 0;
        while stack.frames.len() < MAX_FRAMES {
            let mut place = Place { address, registers: &mut registers, unproved };
            let Step { caller, interrupted, inferred } =
                match self.leave_described(&mut place, space, memory, stack)? {
                    Way::Out(step) => step,
                    Way::Root => return Ok(()),
                    Way::Undescribed { is_in_image } => match space.generated_at(address, is_in_image) {
                        Some(generated) => leave_generated(&generated, &place, memory, stack)?,
                        None => self.leave_undescribed(&place, space, memory, stack)?,
                    },
                };
            unproved = stack
                .frames
                .last()
                .filter(|_| inferred)
                .map(|callee| Cut::NoUnwindInfo { module: callee.module });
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

    /// Leaves a frame of an image that says how.
    #[inline]
    fn leave_described(
        &mut self,
        place: &mut Place,
        space: &impl AddressSpace,
        memory: &mut impl Memory,
        stack: &mut Unwound,
    ) -> Result<Way, Cut> {
        let (mut frame, image) = place.find(space)?;
        let Some(image) = image else { return Ok(Way::Undescribed { is_in_image: false }) };
        let rule = rule_for(&mut self.rules, frame, image);
        if matches!(rule, Rule::Inferred(_) | Rule::Unknown) {
            return Ok(Way::Undescribed { is_in_image: true });
        }
        place.prove(|| matches!(rule, Rule::SignalReturn) || ends_call(&mut self.calls, frame, image))?;
        if frame.is_call
            && matches!(rule, Rule::SignalReturn | Rule::Root)
            && !ends_call(&mut self.calls, frame, image)
        {
            frame.address += 1;
        }
        let registers = &mut *place.registers;
        stack.push(frame, registers);
        let row = match rule {
            Rule::Table(row) => row,
            Rule::SignalReturn => {
                let caller = x86_64::interrupted_registers(registers, memory)?;
                return Ok(Way::Out(Step { caller, interrupted: true, inferred: false }));
            }
            _ => return Ok(Way::Root),
        };
        let (caller, inferred) = match step(row, registers, memory) {
            Err(Cut::UnknownRegister) if registers.get(Register::FP).is_none() => {
                let height = self.frame_heights.entry(frame).or_insert_with(|| frame_height(frame, image));
                let (height, sp) = height.zip(registers.get(Register::SP)).ok_or(Cut::UnknownRegister)?;
                registers.set(Register::FP, sp.wrapping_add(height));
                (step(row, registers, memory)?, true)
            }
            result => (result?, false),
        };
        Ok(Way::Out(Step { caller, interrupted: row.signal_frame, inferred }))
    }

    /// Leaves a frame by what its instructions show.
    fn leave_undescribed(
        &mut self,
        place: &Place,
        space: &impl AddressSpace,
        memory: &mut impl Memory,
        stack: &mut Unwound,
    ) -> Result<Step, Cut> {
        let (frame, image) = place.find(space)?;
        place.prove(|| image.is_some_and(|image| ends_call(&mut self.calls, frame, image)))?;
        stack.push(frame, place.registers);
        let Some(Rule::Inferred(row)) = image.map(|image| rule_for(&mut self.rules, frame, image)) else {
            return Err(Cut::NoUnwindInfo { module: frame.module });
        };
        Ok(Step { caller: step(row, place.registers, memory)?, interrupted: false, inferred: true })
    }
}

/// A frame that has been reached.
struct Place<'a> {
    address: CodeAddress,
    registers: &'a mut Registers,
    /// If the way here was inferred: the cut, should the address turn out not to follow a call.
    unproved: Option<Cut>,
}

enum Way {
    Out(Step),
    Root,
    Undescribed { is_in_image: bool },
}

struct Step {
    caller: Registers,
    interrupted: bool,
    inferred: bool,
}

impl Place<'_> {
    #[inline]
    fn find<'s>(&self, space: &'s impl AddressSpace) -> Result<(Frame, Option<&'s Image>), Cut> {
        let Code { module, address, image } = space.code_at(self.address.lookup()).ok_or(Cut::Unmapped)?;
        Ok((Frame { module, address, is_call: self.address.is_call() }, image))
    }

    #[inline]
    fn prove(&self, was_returned_to: impl FnOnce() -> bool) -> Result<(), Cut> {
        self.unproved.filter(|_| !was_returned_to()).map_or(Ok(()), Err)
    }
}

fn leave_generated(
    Generated { frame, exit }: &Generated,
    place: &Place,
    memory: &mut impl Memory,
    stack: &mut Unwound,
) -> Result<Step, Cut> {
    place.prove(|| exit.follows_call)?;
    stack.push(*frame, place.registers);
    let row = exit.row.as_ref().ok_or(Cut::NoUnwindInfo { module: frame.module })?;
    Ok(Step { caller: step(row, place.registers, memory)?, interrupted: false, inferred: exit.is_inferred })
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
