use vesper_profile::ModuleKind;

use super::*;
use crate::Caveat;

#[test]
fn the_launcher_the_framework_and_packages_are_not_the_users_code() {
    let stack = "shop!main;libcoreclr.so!run;shop.dll!Shop.Import();Csv.dll!Csv.Read();System.Linq.dll!Where();\
                 Tax.dll!text.Rate();libnative.so!sum";
    let mut profile = app(&[(stack, 10)]);
    for module in &mut profile.modules {
        let name = module.name().into_owned();
        module.set_kind(if name.ends_with(".dll") { ModuleKind::Assembly } else { ModuleKind::File });
        (module.path, module.is_package) =
            (format!("/opt/shop/{name}").into(), ["Csv.dll", "System.Linq.dll"].contains(&&*name));
    }
    let mut mine: Vec<String> = whole(&profile, |selection| {
        let rows = selection.all_functions();
        rows.iter().filter(|row| row.function.is_mine()).map(|row| row.function.name.to_string()).collect()
    });
    mine.sort();
    assert_eq!(mine, ["Shop.Import()", "sum", "text.Rate()"]);
}

#[test]
fn the_summary_mentions_the_collector_and_the_compiler_only_when_they_are_large() {
    let caveats = |collecting, compiling| {
        let profile = app(&[
            ("main@1", 700),
            ("main@1;[garbage collection];libcoreclr.so!mark", collecting),
            ("main@1;[JIT compilation]", compiling),
        ]);
        whole(&profile, |selection| selection.summary(None, None).unwrap().caveats)
    };
    assert_eq!(caveats(250, 50), [Caveat::Collecting { weight: 250 }]);
    assert_eq!(caveats(50, 250), [Caveat::Compiling { weight: 250 }]);
}
