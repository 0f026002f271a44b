//! Instrumentation of managed code.

mod counts;
mod launching;
mod mixed;
mod sessions;
mod times;

use std::sync::OnceLock;

use crate::support::{Dotnet, Scratch};

const CHECK: &str = "Shop.Orders.Check(int)";
const PRICE: &str = "Shop.Orders.Price(int)";
const TAX: &str = "Shop.Orders.Tax(int)";

/// A folder with `shop.dll`, which is compiled only once.
fn shop() -> Option<(Dotnet, Scratch)> {
    const FILES: [&str; 4] = ["shop.dll", "shop.pdb", "shop.runtimeconfig.json", "plugin.dll"];
    static BUILT: OnceLock<[Vec<u8>; 4]> = OnceLock::new();
    let (dotnet, scratch) = (Dotnet::find()?, Scratch::new());
    let built = BUILT.get_or_init(|| {
        dotnet.compile(&scratch, "shop", &["probed_dotnet/shop.cs"], &[]);
        dotnet.compile(&scratch, "plugin", &["probed_dotnet/plugin.cs"], &["-t:library"]);
        FILES.map(|file| std::fs::read(scratch.path(file)).unwrap())
    });
    FILES.iter().zip(built).for_each(|(file, bytes)| std::fs::write(scratch.path(file), bytes).unwrap());
    Some((dotnet, scratch))
}

/// The installation's folder of native hosts.
fn hosts(dotnet: &Dotnet) -> std::path::PathBuf {
    dotnet.newest("packs/Microsoft.NETCore.App.Host.linux-x64").join("runtimes/linux-x64/native")
}
