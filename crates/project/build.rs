//! Tells the root package's build script where this crate's source is, so that the cache's identity
//! covers that source.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(
        "cargo::metadata=folder={}",
        std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets this variable")
    );
}
