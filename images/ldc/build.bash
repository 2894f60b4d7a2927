# Builds LDC from a commit, and its run-time libraries if the case links a program.
export LC_ALL=C
# !script recipe.bash
# The host's LDC would link with its own gcc, which is not installed.
export CC=gcc CXX=g++ LIBRARY_PATH=${LLVM:?}/lib
# LDC would take any tag of the commit as its version. The checkout has its own copy of the tags.
git tag --points-at HEAD | sed '/^v[0-9]/d' | xargs -r git tag --delete
# LDC compiles its D sources without optimisation only in a debug build.
type=Debug
if [[ $OPTIMISE == on ]]; then type=Release; fi
flags="$(optimisation) -w"
if [[ $ASSERTIONS == off ]]; then flags+=' -DNDEBUG' release=-release; fi
cmake -G Ninja -S . -B "$BUILD_DIR" -DCMAKE_BUILD_TYPE="$type" -DCMAKE_CXX_FLAGS_{DEBUG,RELEASE}="$flags" \
  -DD_COMPILER="${HOST_LDC:?}/bin/ldmd2" -DD_COMPILER_FLAGS="-d ${release:-}" -DLLVM_ROOT_DIR="$LLVM" \
  -DLDC_ENABLE_ASSERTIONS="$ASSERTIONS" -DLDC_{WITH_LLD,DYNAMIC_COMPILE,ENABLE_PLUGINS}=OFF \
  -DBUILD_SHARED_LIBS=OFF -DLDC_INSTALL_{LTOPLUGIN,LLVM_RUNTIME_LIBS}=OFF \
  -DCMAKE_EXE_LINKER_FLAGS="$(link_flags "$LLVM") -Wl,-rpath,$HOST_LDC/lib"
targets=(ldc2 ldmd2)
if has_part linking; then targets+=(druntime-ldc phobos2-ldc); fi
ninja -C "$BUILD_DIR" -j "$JOBS" "${targets[@]}"

install -D -t "$PREFIX/bin" "$BUILD_DIR"/bin/{ldc2,ldmd2}
bundle_libraries "$LLVM" "$PREFIX"/bin/*
bundle_libraries "$HOST_LDC" "$PREFIX"/bin/*
if has_part linking; then cp "$BUILD_DIR"/lib/lib{druntime,phobos2}-ldc.a "$PREFIX/lib"; fi
mkdir "$PREFIX"/{etc,import}
cp -r runtime/druntime/src/. runtime/phobos/{std,etc} "$PREFIX/import"
if [[ -d $BUILD_DIR/import ]]; then cp -r "$BUILD_DIR/import/." "$PREFIX/import"; fi
cat > "$PREFIX/etc/ldc2.conf" << 'CONF'
default: {
  switches = ["-defaultlib=phobos2-ldc,druntime-ldc", "-I%%ldcbinarypath%%/../import", "-L-L%%ldcbinarypath%%/../lib"];
};
CONF
