# Builds rustc from a commit. Rust's own builds of LLVM expire along with those of the merges, so
# this compiles LLVM too.
if [[ $ASSERTIONS == on ]]; then checks=true; else checks=false; fi
cat > config.toml <<TOML
[build]
build-dir = "$BUILD_DIR"
docs = false
extended = false
[install]
prefix = "$PREFIX"
sysconfdir = "etc"
[llvm]
assertions = $checks
download-ci-llvm = false
[rust]
deny-warnings = false
verify-llvm-ir = $checks
TOML
python3 x.py install --config config.toml --jobs "$JOBS"
