use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vesper_image::{CfaRule, RegisterRule};

use super::code::MachineCode;
use super::*;

/// Code at address 0.
struct Bytes(Vec<u8>);

impl MachineCode for Bytes {
    fn bytes(&self, address: u64, length: usize) -> Vec<u8> {
        self.0.iter().skip(address as usize).take(length).copied().collect()
    }
}

fn code(hex: &str) -> Bytes {
    let digits: String = hex.split_whitespace().collect();
    Bytes((0..digits.len()).step_by(2).map(|i| u8::from_str_radix(&digits[i..i + 2], 16).unwrap()).collect())
}

fn cfa(code: &Bytes, address: u64, after_call: bool) -> Option<(Register, i64)> {
    match row_from_epilogue(code, address, after_call)?.cfa {
        CfaRule::Register { register, offset } => Some((Register(register), offset)),
        CfaRule::Expression(_) => None,
    }
}

fn height(hex: &str, address: u64) -> Option<u64> {
    let code = code(hex);
    frame_height(&code, 0..code.0.len() as u64, address)
}

#[test]
fn a_lazy_plt_has_the_right_depth_at_every_instruction() {
    // 0: push [0x108]; jmp [0x110]; nop   16: jmp [0x118]; push 0; jmp 0
    let plt = code("ff3502010000 ff2504010000 0f1f4000  ff2502010000 6800000000 e9e0ffffff");
    let depths = [0, 6, 16, 22, 27].map(|address| cfa(&plt, address, false).unwrap().1);
    assert_eq!(depths, [16, 24, 8, 8, 16]);
}

#[test]
fn a_loop_with_no_unwind_entry_is_left_through_its_epilogue() {
    // push rbx; sub rsp, 32; 5: dec rdi; jne 5; add rsp, 32; pop rbx; ret
    let spin = code("53 4883ec20 48ffcf 75fb 4883c420 5b c3");
    assert_eq!(cfa(&spin, 0, false), Some((Register::SP, 8)));
    assert_eq!(cfa(&spin, 5, false), Some((Register::SP, 48)));
    let rbx_rule = |address| row_from_epilogue(&spin, address, false).unwrap().registers.swap_remove(0).1;
    assert!(matches!(rbx_rule(0), RegisterRule::Register(3)));
    assert!(matches!(rbx_rule(5), RegisterRule::Offset(-16)));
}

#[test]
fn a_realigned_frame_is_left_through_its_frame_pointer() {
    // and rsp, -32; nop; leave; ret
    assert_eq!(cfa(&code("4883e4e0 90 c9 c3"), 0, false), Some((Register::FP, 16)));
}

#[test]
fn a_call_that_never_returns_does_not_borrow_the_next_function() {
    // push rax; call abort; 6: xor eax, eax; ret
    let two_functions = code("50 e800010000 31c0 c3");
    assert_eq!(cfa(&two_functions, 6, true), None);
    assert_eq!(cfa(&two_functions, 1, false), None);
}

/// The base of the caller's stack pointer, and the rule for the return address.
fn way_out(hex: &str, address: u64, after_call: bool) -> Option<(Register, RegisterRule)> {
    let row = row_by_frame_pointer(CodeSlice { start: 0, bytes: &code(hex).0 }, address, after_call)?;
    let CfaRule::Register { register, offset } = row.cfa else { return None };
    match row.registers.last()?.1.clone() {
        RegisterRule::Offset(more) => Some((Register(register), RegisterRule::Offset(offset + more))),
        rule => Some((Register(register), rule)),
    }
}

const IN_FRAME: Option<(Register, RegisterRule)> = Some((Register::FP, RegisterRule::Offset(8)));
const ON_TOP: Option<(Register, RegisterRule)> = Some((Register::SP, RegisterRule::Offset(0)));
const IN_R10: Option<(Register, RegisterRule)> = Some((Register::SP, RegisterRule::Register(10)));

#[test]
fn generated_code_has_no_frame_on_its_way_to_a_return() {
    // push rbp; mov rbp, rsp; 4: nop; leave; 6: cmp rcx, 2; jg 15; ret 16
    // 15: pop r10; 17: lea rsp, [rsp + rcx * 8]; 21: push r10; 23: ret; 24: mov rsp, rbx; ret
    let function = "55 4889e5 90 c9 4883f902 7f03 c21000 415a 488d24cc 4152 c3 4889dc c3";
    let at = |address| way_out(function, address, false);
    assert_eq!([0, 6, 10, 12, 15, 23].map(at), [ON_TOP; 6]);
    assert_eq!(at(1), Some((Register::SP, RegisterRule::Offset(8))));
    assert_eq!([4, 5, 17, 21, 24].map(at), [IN_FRAME, IN_FRAME, IN_R10, IN_R10, None]);
}

#[test]
fn nor_on_its_way_to_a_tail_call() {
    // push rbp; mov rbp, rsp; 4: mov rsp, rbp; 7: pop rbp; 8: pop r10; 10: push rax; 11: push r10; 13: jmp rcx
    let at = |address| way_out("55 4889e5 488be5 5d 415a 50 4152 ffe1", address, false);
    assert_eq!([4, 7, 8, 10, 11, 13].map(at), [IN_FRAME, IN_FRAME, ON_TOP, IN_R10, IN_R10, ON_TOP]);
}

#[test]
fn a_frame_that_a_call_builds_is_not_trusted_before_that_returns() {
    // call; 5: nop; leave; ret
    let at = |after_call| way_out("e800010000 90 c9 c3", 5, after_call);
    assert_eq!([true, false].map(at), [None, IN_FRAME]);
}

#[test]
fn the_frame_height_counts_pushes_and_stack_arguments() {
    // push rbp; mov rbp, rsp; push rbx; sub rsp, 24; call; 14: push 1; push 2; call; 23: leave; ret
    let function = "55 4889e5 53 4883ec18 e800010000 6a01 6a02 e800010000 c9 c3";
    assert_eq!([height(function, 14), height(function, 23)], [Some(32), Some(48)]);
}

#[test]
fn the_frame_height_reaches_the_cases_of_a_switch() {
    // push rbp; mov rbp, rsp; sub rsp, 16; jmp rax; call; 15: leave; ret
    assert_eq!(height("55 4889e5 4883ec10 ffe0 e800010000 c9 c3", 15), Some(16));
}

#[test]
fn the_frame_height_is_refused_where_the_stack_moves_by_a_variable_amount() {
    // A conditional `sub rsp, rax`; `and rsp, -32`; a loop of stack probes.
    assert_eq!(height("55 4889e5 7403 4829c4 e800010000 c9 c3", 14), None);
    assert_eq!(height("55 4889e5 4883e4e0 e800010000 c9 c3", 13), None);
    assert_eq!(height("55 4889e5 4883ec40 75fa e800010000 c9 c3", 15), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_bytes_give_no_row_or_one_with_a_return_address(bytes: Vec<u8>, address in 0..100u64) {
        let code = Bytes(bytes);
        prop_assert!(frame_height(&code, 0..100, address).is_none_or(|height| height < 1 << 40));
        if let Some(row) = row_from_epilogue(&code, address, false) {
            prop_assert!(row.registers.iter().any(|(number, _)| Register(*number) == Register::IP));
        }
    }
}
