//! The registers and the system call convention of x86-64.

use vesper_kernel::ptrace::UserRegisters;
use vesper_unwind::{Register as R, Registers};

pub const SYSCALL_INSTRUCTION: [u8; 2] = [0x0f, 0x05];
/// A function may keep data this far under its stack pointer.
pub const RED_ZONE: u64 = 128;

const CODE_SEGMENT_64: u64 = 0x33;

/// A system call, and then the code by which a thread puts itself back if its tracer has died. That takes
/// [`Context::way_back`] off the stack, and changes no flag.
#[rustfmt::skip]
pub const CALL_AND_WAY_BACK: [u8; 48] = [
    0x0f, 0x05,                   // syscall
    0xb8, 14, 0, 0, 0,            // mov eax, SYS_rt_sigprocmask
    0xbf, 2, 0, 0, 0,             // mov edi, SIG_SETMASK
    0x48, 0x89, 0xe6,             // mov rsi, rsp
    0xba, 0, 0, 0, 0,             // mov edx, 0
    0x41, 0xba, 8, 0, 0, 0,       // mov r10d, 8
    0x0f, 0x05,                   // syscall
    0x5f, 0x5f, 0x5e, 0x5a,       // pop the mask, rdi, rsi, rdx
    0x41, 0x5a, 0x41, 0x58,       // pop r10, r8
    0x41, 0x59, 0x58, 0x59,       // pop r9, rax, rcx
    0x41, 0x5b,                   // pop r11
    0xc2, RED_ZONE as u8, 0,      // ret RED_ZONE
    0xcc, 0xcc, 0xcc,
];
pub const WAY_BACK_WORDS: usize = 11;

/// In the order of a perf sample.
#[rustfmt::skip]
const ORDER: [R; 17] = [
    R::RAX, R::RBX, R::RCX, R::RDX, R::RSI, R::RDI, R::FP, R::SP, R::IP,
    R::R8, R::R9, R::R10, R::R11, R::R12, R::R13, R::R14, R::R15,
];

/// The registers, and the stack pointer among them.
pub fn from_perf(values: [u64; 17]) -> (Registers, u64) {
    (ORDER.into_iter().zip(values).collect(), values[7])
}

/// Where a call put its return address, given the caller's stack pointer.
pub fn return_address_slot(caller_sp: u64) -> u64 {
    caller_sp.wrapping_sub(8)
}

/// A stopped thread's registers.
#[derive(Clone, Copy)]
pub struct Context(pub UserRegisters);

impl Context {
    pub fn for_unwinding(&self) -> Registers {
        let r = &self.0;
        #[rustfmt::skip]
        let values = [
            r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip,
            r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15,
        ];
        from_perf(values).0
    }

    pub fn is_64_bit(&self) -> bool {
        self.0.cs == CODE_SEGMENT_64
    }

    pub fn sp(&self) -> u64 {
        self.0.rsp
    }

    /// For a thread made by pthreads, an address just above its stack.
    pub fn thread_pointer(&self) -> u64 {
        self.0.fs_base
    }

    pub fn ip(&self) -> u64 {
        self.0.rip
    }

    /// The system call that the thread is in or has just left.
    pub fn syscall(&self) -> Option<i64> {
        Some(self.0.orig_rax as i64).filter(|&number| number >= 0)
    }

    pub fn arguments(&self) -> [u64; 4] {
        [self.0.rdi, self.0.rsi, self.0.rdx, self.0.r10]
    }

    pub fn fifth_argument(&self) -> u64 {
        self.0.r8
    }

    pub fn result(&self) -> i64 {
        self.0.rax as i64
    }

    pub fn with_result(self, result: i64) -> Context {
        Context(UserRegisters { rax: result as u64, ..self.0 })
    }

    pub fn with_ip(self, rip: u64) -> Context {
        Context(UserRegisters { rip, ..self.0 })
    }

    pub fn with_sp(self, rsp: u64) -> Context {
        Context(UserRegisters { rsp, ..self.0 })
    }

    /// What [`CALL_AND_WAY_BACK`] needs just beneath the red zone.
    pub fn way_back(&self, blocked_signals: u64) -> [u64; WAY_BACK_WORDS] {
        let r = &self.0;
        [blocked_signals, r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9, r.rax, r.rcx, r.r11, r.rip]
    }

    /// For a thread in a system call, whose instruction pointer has moved on, perhaps out of its function.
    pub fn at_syscall_instruction(self) -> Context {
        self.with_ip(self.ip().wrapping_sub(SYSCALL_INSTRUCTION.len() as u64))
    }

    /// Set to make a system call with the instruction at `rip`, and not to restart the one that it was in.
    pub fn calling(self, rip: u64, number: i64, [rdi, rsi, rdx, r10]: [u64; 4]) -> Context {
        let (rax, orig_rax) = (number as u64, u64::MAX);
        Context(UserRegisters { rip, rax, orig_rax, rdi, rsi, rdx, r10, r8: 0, r9: 0, ..self.0 })
    }
}
