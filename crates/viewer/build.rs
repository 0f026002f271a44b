fn main() {
    // The page is embedded, and the compiler cannot know of a file that is added to it.
    println!("cargo::rerun-if-changed=web");
}
