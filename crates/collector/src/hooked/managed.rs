//! A .NET process's questions about its code and its types, and how many of each type have died.

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_assembly::array_of;
use vesper_control::Request;
use vesper_image::MappedAddress;
use vesper_kernel::Pid;
use vesper_profile::{Class, Deaths, ManagedAddress};
use vesper_protocol::Plain;
use vesper_protocol::area::Word;
use vesper_protocol::message::Kind;
use vesper_protocol::objects::{MOST_TYPE_PARTS, Place, TypePart};
use vesper_protocol::tallies::{FIRST_TYPE_CLASS, INTERRUPTED, MOST_TYPES, NO_CLASS, Tallies};
use vesper_sampler::AskedCode;
use vesper_unwind::{CodeAddress, Frame, Register};

use super::books::Books;

/// The methods through which compiled code boxes. Left out, they leave the object to the method that wanted it.
const HELPERS: [&str; 2] =
    ["System.Runtime.CompilerServices.CastHelpers.Box", "System.RuntimeTypeHandle.InternalAllocNoChecks"];

pub struct Managed {
    pub code: AskedCode,
    /// From number 1 on.
    frames: Vec<Frame>,
    frame_numbers: FxHashMap<Frame, u32>,
    pub helpers: FxHashSet<Frame>,
    /// The profile's classes, from [`FIRST_TYPE_CLASS`] on.
    classes: Vec<u32>,
    class_numbers: FxHashMap<u32, u32>,
}

impl Managed {
    pub fn new(pid: Pid) -> Managed {
        let (frames, frame_numbers, helpers, classes, class_numbers) = Default::default();
        Managed { code: AskedCode::new(pid), frames, frame_numbers, helpers, classes, class_numbers }
    }

    pub fn answer(&mut self, request: Request, books: &mut Books) {
        let Some((loads, mut parts)) = request.body.split_first_chunk() else { return };
        self.code.note_loads(u64::from_ne_bytes(*loads), &mut books.modules);
        let answer = if request.kind == Kind::Code {
            self.place(request.value, books).unwrap_or_default().pack()
        } else {
            parts = &parts[..parts.len().min(MOST_TYPE_PARTS * size_of::<TypePart>())];
            let name = self.type_name(&mut parts, books);
            self.class_number(books.class(Class::of_type(name))).into()
        };
        request.answer(answer, &[], None);
    }

    fn place(&mut self, key: u64, books: &mut Books) -> Option<Place> {
        let address = MappedAddress(Some(key & !INTERRUPTED).filter(|&address| address != 0)?);
        let address = match key & INTERRUPTED {
            0 => CodeAddress::ReturnAddress(address),
            _ => CodeAddress::InstructionPointer(address),
        };
        let (found, is_lasting) = self.code.at(address, &mut books.modules, &mut books.assemblies)?;
        (self.frames.len() + 1 < Place::MOST_FRAMES).then_some(())?;
        let frame = *self.frame_numbers.entry(found.frame).or_insert_with(|| {
            self.helpers.extend(is_helper(found.frame, books).then_some(found.frame));
            self.frames.push(found.frame);
            self.frames.len() as u32
        });
        let cut = Place { frame, is_lasting, ..Place::default() };
        let whole = found.exit.by_two_registers().and_then(|(base, height, saved_fp)| {
            let fp_depth = u8::try_from(-saved_fp.unwrap_or(0) / 8).ok()?;
            Some(Place {
                is_above_fp: base == Register::FP,
                height: height.try_into().ok()?,
                fp_depth,
                ..cut
            })
        });
        Some(whole.unwrap_or(cut))
    }

    fn type_name(&mut self, parts: &mut &[u8], books: &mut Books) -> String {
        const UNKNOWN: &str = "?";
        let Some((part, rest)) = TypePart::split_from(parts) else { return UNKNOWN.into() };
        *parts = rest;
        let count = usize::from(part.arguments).min(MOST_TYPE_PARTS);
        let mut arguments: Vec<String> = (0..count).map(|_| self.type_name(parts, books)).collect();
        let name = match part {
            TypePart { rank: rank @ 1..=32, .. } => {
                arguments.pop().map(|element| array_of(element, rank.into()))
            }
            TypePart { token: 0, .. } => None,
            TypePart { assembly: 0, .. } => Some("[emitted type]".into()),
            _ => (self.code.assembly(part.assembly, &mut books.modules, &mut books.assemblies))
                .and_then(|assembly| assembly.instance_name(part.token, arguments)),
        };
        name.unwrap_or_else(|| UNKNOWN.into())
    }

    fn class_number(&mut self, class: u32) -> u32 {
        *self.class_numbers.entry(class).or_insert_with(|| {
            if self.classes.len() == MOST_TYPES {
                return NO_CLASS;
            }
            self.classes.push(class);
            FIRST_TYPE_CLASS + self.classes.len() as u32 - 1
        })
    }

    /// The profile's id.
    pub fn class(&self, number: u32) -> Option<u32> {
        self.classes.get(number.checked_sub(FIRST_TYPE_CLASS)? as usize).copied()
    }

    pub fn frame(&self, number: u64) -> Option<Frame> {
        self.frames.get(number.checked_sub(1)? as usize).copied()
    }

    /// Each type has a record for generation 0, so that no deaths differ from unknown ones.
    pub fn note_deaths(&self, process: u32, tallies: Tallies, books: &mut Books) {
        for (&class, generations) in self.classes.iter().zip(tallies.deaths) {
            for (generation, sums) in (0..).zip(generations) {
                let [instances, bytes] = sums.each_ref().map(Word::get);
                if instances != 0 || generation == 0 {
                    books.heap.deaths.push(Deaths { process, class, generation, instances, bytes });
                }
            }
        }
    }
}

fn is_helper(frame: Frame, books: &Books) -> bool {
    let assembly = books.modules.hand_over(frame.module, 0).assembly;
    let name = assembly.and_then(|assembly| assembly.method_name(ManagedAddress::from(frame.address).token));
    name.is_some_and(|name| HELPERS.iter().any(|helper| name.starts_with(helper)))
}
