# Builds Zig from a commit. It is always optimised, since every case compiles Zig's standard library.
export LC_ALL=C
# !script recipe.bash
# Zig's assertions are the safety checks of its own code.
if [[ $ASSERTIONS == on ]]; then safe=ON; else safe=OFF; fi
export LD_LIBRARY_PATH=${LLVM:?}/lib ZIG_GLOBAL_CACHE_DIR=$CACHE_DIR/zig
cmake -G Ninja -S . -B "$BUILD_DIR" -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$LLVM" \
  -DCMAKE_INSTALL_PREFIX="$BUILD_DIR/installed" -DZIG_{SHARED_LLVM=ON,NO_LANGREF=ON,RELEASE_SAFE="$safe"} \
  -DZIG_TARGET_MCPU=baseline -DCMAKE_EXE_LINKER_FLAGS="-fuse-ld=$(linker) -L$LLVM/lib"
rm -rf "$BUILD_DIR/installed"
ninja -C "$BUILD_DIR" -j "$JOBS" install
cp -r "$BUILD_DIR"/installed/{bin,lib} "$PREFIX"
bundle_libraries "$LLVM" "$PREFIX/bin/zig"
cat > "$PREFIX/zig" << 'SCRIPT'
#!/bin/sh
LD_LIBRARY_PATH=${0%/*}/lib exec "${0%/*}/bin/zig" "$@"
SCRIPT
chmod +x "$PREFIX/zig"
