//! The catalog is embedded in the binary, so a change to it has to rebuild that.

fn main() {
    println!("cargo::rerun-if-changed=images");
}
