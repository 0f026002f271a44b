use super::shop;
use crate::instrumenting::probed::{figure, paths_to, record};

const MS: u64 = 1_000_000;

#[test]
fn waits_resumptions_collections_and_compiling_have_their_time() {
    let Some((_, scratch)) = shop() else { return };
    record(&scratch, &[], &["dotnet", "shop.dll", "nap", "later", "bystander", "litter"]).success();
    let functions = scratch.report("functions", &[]);
    assert!(functions.0["quality"]["slowdown_with_jit"].is_null());
    let elapsed = |function| figure(&functions, function, "elapsed_inclusive_ns");
    assert!((99 * MS..2000 * MS).contains(&elapsed("Shop.Orders.Nap()")));
    assert!(figure(&functions, "Shop.Orders.Nap()", "application_inclusive_ns") < 50 * MS);

    assert_eq!(figure(&functions, "Shop.Orders.Later()", "calls"), 1);
    assert!(elapsed("Shop.Orders.Later()") >= 49 * MS);

    assert!(elapsed("[garbage collection]") > MS / 2 && elapsed("[JIT compilation]") > MS);
    let collections = paths_to(&scratch, "[garbage collection]");
    assert!(collections.keys().any(|path| path.contains("Shop.Orders.Litter()")), "{collections:?}");
    let bystander = scratch.vesper(&["report", "--view", "functions", "--thread", "Sorter"]);
    assert!(!bystander.stdout.contains("[garbage collection]"), "{}", bystander.stdout);
}

#[test]
fn hot_short_methods_get_their_true_shares_without_being_timed() {
    let Some((_, scratch)) = shop() else { return };
    record(&scratch, &[], &["dotnet", "shop.dll", "shares"]).success();
    let functions = scratch.report("functions", &[]);
    let [light, heavy] = ["Shop.Orders.Light()", "Shop.Orders.Heavy()"]
        .map(|it| figure(&functions, it, "elapsed_exclusive_ns") as f64);
    assert!(functions.row("Shop.Orders.Heavy()")["estimated"].to_string().contains("elapsed_exclusive_ns"));
    assert!((1.8..5.5).contains(&(heavy / light)), "{heavy} / {light}");
}

#[test]
fn the_slowdown_tells_of_precompiled_code_that_went_unused() {
    let Some((_, scratch)) = shop() else { return };
    let summary = record(&scratch, &["--module", "System.Console"], &["dotnet", "shop.dll", "nap"]);
    crate::memory::assert_says(&summary.success().stderr, "lost their precompiled code");
    let quality = &scratch.report("functions", &[]).0["quality"];
    assert!(
        quality["slowdown_with_jit"].as_f64().unwrap() > quality["slowdown"].as_f64().unwrap(),
        "{quality}"
    );
}
