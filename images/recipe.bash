# What the catalog's recipes share.
has_part() { [[ " $PARTS " == *" $1 "* ]]; }
optimisation() { if [[ $OPTIMISE == on ]]; then echo -O2; else echo -O0; fi; }
# Prints the name of the quickest linker at hand, for -fuse-ld.
linker() {
  local name
  for name in mold lld gold bfd; do
    if type -P "ld.$name" > /dev/null; then echo "$name"; return; fi
  done
}
# Prints the flags that link with that linker and the libraries of the folder $1, and that let the
# program find them in $PREFIX/lib. Ninja would expand $ORIGIN, so that goes in a file.
link_flags() {
  echo "-rpath \$ORIGIN/../lib" > "$BUILD_DIR/rpath"
  echo "-fuse-ld=$(linker) -L$1/lib -Wl,@$BUILD_DIR/rpath,-rpath,$1/lib"
}
# Copies to $PREFIX/lib the shared libraries that the given programs take from the folder $1.
bundle_libraries() {
  local folder=$1 library
  shift
  mkdir -p "$PREFIX/lib"
  LD_LIBRARY_PATH=$folder/lib ldd "$@" | awk -v folder="$folder/" 'index($3, folder) == 1 { print $3 }' |
    sort -u | while read -r library; do cp -nL "$library" "$PREFIX/lib"; done
}
