//! The code by which an instrumented file loads the runtime.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gimli::X86_64;
use gimli::constants as dw;
use vesper_protocol::probes::{ATTACH_SYMBOL, RUNTIME_VARIABLE};

use super::ENDBR64;
use super::assembler::INT3;
use super::body::Condition;
use crate::frames::{Cie, advance};
use crate::writer::Writer;

/// `stub.s` knows them by their places.
pub(crate) const STUB_IMPORTS: [(&str, Import); 14] = [
    ("getauxval", Import::Function),
    ("__errno_location", Import::Function),
    ("dlopen", Import::Function),
    ("dlsym", Import::Function),
    ("dlerror", Import::Function),
    ("dladdr1", Import::Function),
    ("gnu_get_libc_version", Import::Definition),
    (ALLOCATOR[0], Import::Definition),
    (ALLOCATOR[1], Import::Definition),
    (ALLOCATOR[2], Import::Definition),
    (ALLOCATOR[3], Import::Definition),
    ("__environ", Import::Variable),
    ("__sanitizer_get_allocated_size", Import::Function),
    ("mallctl", Import::Function),
];
const ENVIRON_OFFSET: u8 = 8 * 11;

/// What `dlopen` calls, and any module may replace.
pub(crate) const ALLOCATOR: [&str; 4] = ["malloc", "calloc", "realloc", "free"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Import {
    Function,
    /// The function itself, and never the PLT entry that stands for it in a program that takes its address.
    Definition,
    Variable,
}

const RSP: u8 = X86_64::RSP.0 as u8;
const RBP: u8 = X86_64::RBP.0 as u8;
const RETURN_ADDRESS: u8 = X86_64::RA.0 as u8;

/// What runs the stub.
#[derive(Clone, Copy)]
pub(crate) enum Hook {
    /// It is `DT_INIT`, and goes on to the old one.
    Init(Option<u64>),
    /// It is the program's entry point, and goes on to the old one.
    Entry(u64),
    /// It stands for the module's last initialiser, and calls that first.
    After(Initialiser),
}

#[derive(Clone, Copy)]
pub(crate) enum Initialiser {
    At(u64),
    /// The address of a word that holds its address.
    Through(u64),
}

/// What a stub knows of its module, to tell whether the allocator is ready.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    pub is_program: bool,
    pub has_initialisers: bool,
    /// `DF_1_INITFIRST`.
    pub is_initialised_first: bool,
}

pub(crate) struct Stub {
    pub start: u64,
    pub end: u64,
    /// The instructions of its FDE.
    pub rules: Vec<u8>,
    /// The end of the instruction that loads the header's address.
    header_reference: u64,
}

impl Stub {
    /// `imports` is the address of the slots for [`STUB_IMPORTS`].
    pub fn write(
        out: &mut Writer,
        hook: Hook,
        standing: Standing,
        imports: u64,
        runtime: Option<&Path>,
    ) -> Stub {
        let mut string = |pieces: &[&[u8]]| {
            let address = out.here();
            pieces.iter().for_each(|piece| out.put(piece));
            out.u8(0);
            address
        };
        let is_after = matches!(hook, Hook::After(_)) || !standing.has_initialisers;
        let flags = u8::from(standing.is_program)
            | u8::from(is_after) << 1
            | u8::from(standing.is_initialised_first) << 2;
        let variable = string(&[RUNTIME_VARIABLE.to_bytes(), b"="]);
        let symbol = string(&[&[flags], ATTACH_SYMBOL.to_bytes()]) + 1;
        let path = string(&[runtime.map_or(&[], |path| path.as_os_str().as_bytes())]);

        let (start, mut rules) = (out.align(16, INT3), Writer::at(0));
        let mut described = start;
        out.put(&ENDBR64);
        match hook {
            Hook::Entry(_) => rules.put(&[dw::DW_CFA_undefined.0, RETURN_ADDRESS]),
            Hook::After(callee) => described = call_initialiser(out, callee, &mut rules),
            Hook::Init(_) => {}
        }
        out.relative(&[0x4c, 0x8d, 0x05], imports); // lea r8
        out.relative(&[0x4c, 0x8d, 0x0d], start); // lea r9
        let header_reference = out.here();
        out.relative(&[0x4c, 0x8d, 0x15], variable); // lea r10
        out.relative(&[0x48, 0x8d, 0x05], symbol); // lea rax
        out.relative(&[0x48, 0x8d, 0x0d], path); // lea rcx
        match hook {
            Hook::Init(_) => out.put(&[0x49, 0x89, 0xd3]), // mov r11, rdx
            // mov r11, [rsp]; lea r11, [rsp+r11*8+16]
            Hook::Entry(_) => out.put(&[0x4c, 0x8b, 0x1c, 0x24, 0x4e, 0x8d, 0x5c, 0xdc, 0x10]),
            // An initialiser's `setenv` may have freed the array that was passed.
            // mov r11, [r8+ENVIRON_OFFSET]; mov r11, [r11]
            Hook::After(_) => out.put(&[0x4d, 0x8b, 0x58, ENVIRON_OFFSET, 0x4d, 0x8b, 0x1b]),
        }
        describe_body(&mut rules, out.here() - described);
        out.put(body());
        match hook {
            Hook::Init(Some(old)) | Hook::Entry(old) => out.jump(Condition::Always, old),
            Hook::Init(None) | Hook::After(_) => out.u8(0xc3), // ret
        }
        let end = out.here();
        out.align(16, INT3);
        Stub { start, end, rules: rules.bytes, header_reference }
    }

    pub fn place_header(&self, out: &mut Writer, header: u64) {
        out.aim(self.header_reference, header);
    }

    pub fn cie() -> Cie<'static> {
        const AT_ENTRY: [u8; 5] = [dw::DW_CFA_def_cfa.0, RSP, 8, dw::DW_CFA_offset.0 | RETURN_ADDRESS, 1];
        Cie {
            code_alignment: 1,
            data_alignment: -8,
            return_register: RETURN_ADDRESS,
            instructions: &AT_ENTRY,
            ..Cie::default()
        }
    }
}

/// Follows the `endbr64`, and keeps `rsi`. Gives the address that `rules` have reached.
fn call_initialiser(out: &mut Writer, callee: Initialiser, rules: &mut Writer) -> u64 {
    out.u8(0x56); // push rsi
    advance(rules, ENDBR64.len() as u64 + 1);
    rules.put(&[dw::DW_CFA_def_cfa_offset.0, 16]);
    let pushed = out.here();
    match callee {
        Initialiser::At(address) => out.relative(&[0xe8], address),
        Initialiser::Through(slot) => out.relative(&[0xff, 0x15], slot),
    }
    out.u8(0x5e); // pop rsi
    advance(rules, out.here() - pushed);
    rules.put(&[dw::DW_CFA_def_cfa_offset.0, 8]);
    out.here()
}

fn describe_body(rules: &mut Writer, distance: u64) {
    advance(rules, distance + 1); // push rbp
    rules.put(&[dw::DW_CFA_def_cfa_offset.0, 16, dw::DW_CFA_offset.0 | RBP, 2]);
    advance(rules, 3); // mov rbp, rsp
    rules.put(&[dw::DW_CFA_def_cfa_register.0, RBP]);
    advance(rules, body().len() as u64 - 4); // up to and including leave
    rules.put(&[dw::DW_CFA_def_cfa.0, RSP, 8, dw::DW_CFA_restore.0 | RBP]);
}

#[allow(unsafe_code)]
mod assembled {
    std::arch::global_asm!(include_str!("allocator.s"), include_str!("stub.s"), options(raw));

    unsafe extern "C" {
        static vesper_stub_start: u8;
        static vesper_stub_end: u8;
    }

    pub(super) fn body() -> &'static [u8] {
        let (start, end) = (&raw const vesper_stub_start, &raw const vesper_stub_end);
        // SAFETY: the two labels enclose bytes of one read-only section.
        unsafe { std::slice::from_raw_parts(start, end.addr() - start.addr()) }
    }
}
use assembled::body;
