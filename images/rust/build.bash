# Builds the first stage of rustc and its standard library. It is always optimised, since most of the
# time would otherwise go into compiling that library. x.py downloads the rustc that the commit pins.
if [[ $ASSERTIONS == on ]]; then checks=true; else checks=false; fi
mkdir -p "$CACHE_DIR/downloads"
ln -sfn "$CACHE_DIR/downloads" "$BUILD_DIR/cache"
# Rust's own builds of LLVM expire along with those of the merges.
downloads_llvm=false
if (($(git log -1 --format=%ct) > $(date -d '160 days ago' +%s))); then downloads_llvm=true; fi
cat > config.toml << TOML
[build]
build-dir = "$BUILD_DIR"
docs = false
extended = false
[llvm]
assertions = $checks
download-ci-llvm = $downloads_llvm
[rust]
channel = "nightly"
deny-warnings = false
debug-assertions = $checks
verify-llvm-ir = $checks
TOML
if [[ -d library ]]; then library=library; else library=src/libtest; fi
python3 x.py build --config config.toml --jobs "$JOBS" --stage 1 "$library"
# The folders `src` and `rustc-src` are links to the checkout.
tar -c -C "$BUILD_DIR/$ARCH-unknown-linux-gnu/stage1" --dereference --exclude={src,rustc-src} . | tar -x -C "$PREFIX"
