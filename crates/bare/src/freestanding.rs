core::arch::global_asm!(include_str!("memory_x86_64.s"));

/// Nothing here is meant to panic, and there is no way on from one.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: the instruction touches nothing.
    unsafe { core::arch::asm!("ud2", options(noreturn, nostack)) }
}
