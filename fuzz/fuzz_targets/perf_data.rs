#![no_main]

libfuzzer_sys::fuzz_target!(|bytes| vesper_fuzz::attempt(vesper_fuzz::import, bytes));
