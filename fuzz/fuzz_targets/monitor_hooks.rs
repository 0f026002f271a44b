#![no_main]

use std::sync::LazyLock;

use vesper_fuzz::monitor::Client;
use vesper_monitor::Measure;

static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    Client::of_own_monitor(Measure::Hooks(vesper_collector::HookSettings::new(
        vesper_profile::Method::Memory,
    )))
});

libfuzzer_sys::fuzz_target!(|bytes| {
    CLIENT.send(bytes);
});
