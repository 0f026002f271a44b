#![no_main]

libfuzzer_sys::fuzz_target!(|bytes| vesper_fuzz::attempt(vesper_fuzz::import, bytes));

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], length: usize, room: usize, seed: u32| {
    vesper_fuzz::protobuf::mutate(buffer, length, room, seed, libfuzzer_sys::fuzzer_mutate)
});
