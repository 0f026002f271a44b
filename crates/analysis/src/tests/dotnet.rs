use vesper_profile::ModuleKind;

use super::*;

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
