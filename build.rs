//! Hashes hackbuild's own source, so that the stages written in Rust get new keys whenever their code changes.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut hasher = blake3::Hasher::new();
    for root in ["src", "sail", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={root}");
        for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                hasher.update(blake3::hash(entry.path().as_os_str().as_encoded_bytes()).as_bytes());
                hasher.update(blake3::hash(&std::fs::read(entry.path())?).as_bytes());
            }
        }
    }
    // The rules for what may be cached. Any other change to hackbuild leaves the tools' results valid.
    let mut rules = blake3::Hasher::new();
    for file in ["src/stages/purity.rs", "src/exec/local.rs", "src/hack/record.rs"] {
        rules.update(blake3::hash(&std::fs::read(file)?).as_bytes());
    }
    println!("cargo::rustc-env=HACKBUILD_PURITY={}", rules.finalize());
    // `init` copies these out of the binary.
    println!("cargo::rerun-if-changed=tests/sail");
    println!("cargo::rustc-env=HACKBUILD_CODE={}", hasher.finalize());
    Ok(())
}
