#![no_main]

use std::sync::LazyLock;

use vesper_fuzz::monitor::Client;
use vesper_monitor::Measure;

static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    Client::of_own_monitor(Measure::Calls(
        vesper_collector::Settings::new(
            Default::default(),
            vesper_profile::Timing::Exact,
            Vec::new(),
            16 << 20,
        )
        .unwrap(),
    ))
});

libfuzzer_sys::fuzz_target!(|bytes| {
    CLIENT.send(bytes);
});
