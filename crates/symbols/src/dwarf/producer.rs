//! What a unit says of the options that it was compiled with.

use super::unit::UnitView;

/// `None` where it does not say. GCC lists its options by default, Clang only on request, and rustc never.
pub(super) fn was_optimised(unit: UnitView) -> Option<bool> {
    let mut entries = unit.raw().entries();
    let producer = entries.next_dfs().ok()??.attr_value(gimli::DW_AT_producer)?;
    judge(&unit.string(producer)?)
}

fn judge(producer: &str) -> Option<bool> {
    let mut options = producer.split(' ').filter(|word| word.starts_with('-'));
    // A unit that the linker compiled has the linker's options, and each function has its own.
    let lists_options = options.clone().next().is_some() && !producer.starts_with("GNU GIMPLE");
    match options.rfind(|option| option.starts_with("-O")) {
        Some(level) if level != "-O0" => Some(true),
        _ => lists_options.then_some(false),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_level_counts() {
        for (producer, verdict) in [
            ("GNU C17 12.2.0 -mtune=generic -g", Some(false)),
            ("GNU C++17 12.2.0 -g -O2 -O0 -fPIC", Some(false)),
            ("GNU C17 12.2.0 -g -O0 -Os", Some(true)),
            ("GNU GIMPLE 12.2.0 -g -fno-openmp", None),
            ("Debian clang version 14.0.6", None),
            ("clang LLVM (rustc version 1.90.0 (1159e78c4 2025-09-14))", None),
        ] {
            assert_eq!(super::judge(producer), verdict, "{producer}");
        }
    }
}
