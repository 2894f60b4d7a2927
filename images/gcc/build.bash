# Builds GCC from a commit, with no bootstrap, for the toolchains gcc and gfortran.
export LC_ALL=C
# !script recipe.bash
source=$PWD
# GCC's own script dates the generated files after their inputs, so that make needs no autoconf.
bash contrib/gcc_update --touch > /dev/null || true

languages=c
for language in c++ fortran lto; do
  if has_part "$language"; then languages+=,$language; fi
done
libraries=()
if has_part linking || has_part headers; then
  libraries=(libgcc)
  if has_part c++; then libraries+=(libstdc++-v3); fi
  if has_part fortran; then libraries+=(libquadmath libgfortran); fi
  if has_part openmp; then libraries+=(libgomp); fi
  if has_part linking && has_part atomics; then libraries+=(libatomic); fi
  if has_part linking && has_part sanitizers; then
    has_part c++ || languages+=,c++ libraries+=(libstdc++-v3)
    libraries+=(libsanitizer)
  fi
fi
options=(--prefix=/ --enable-languages="$languages" --enable-multiarch --without-isl
  --disable-{bootstrap,multilib,nls,werror,shared,plugin,libstdcxx-pch})
if [[ $ASSERTIONS == on ]]; then options+=("--enable-checking=yes,extra"); else options+=(--enable-checking=release); fi
has_part lto || options+=(--disable-lto)
has_part decimal || options+=(--disable-decimal-float)

# Up to GCC 10, the sources are C++98, which a newer standard rejects here and there.
major=$(cut -d. -f1 gcc/BASE-VER)
host=g++
if ((major < 11)); then host+=' -std=gnu++98 -fpermissive'; fi
# With -g1, GCC's backtrace has names.
flags="$(optimisation) -g1 -w"
# Otherwise that flag would keep builds with other parts from sharing what ccache has.
export CCACHE_NOHASHDIR=1
cd "$BUILD_DIR" || exit
if [[ ! -e Makefile ]]; then
  "../${source##*/}/configure" "${options[@]}" CXX="$host" {C,CXX}FLAGS="$flags" \
    LDFLAGS="-fuse-ld=$(linker)" {C,CXX}FLAGS_FOR_TARGET='-O1 -g0 -w' MAKEINFO=true
fi
make=(make -j "$JOBS" MAKEINFO=true BUILD_INFO=)
"${make[@]}" configure-gcc all-{libiberty,libcpp,libdecnumber,libbacktrace,build-libiberty}
# The self-tests would stop the build of a compiler that has a bug.
sed -i 's/^\(selftest:\).*/\1/; s/^\(SELFTEST_TARGETS =\).*/\1/' gcc/Makefile
# Installing would make the manuals, whose sources may be missing or out of date.
sed -i 's/install-man install-info//' gcc/Makefile
"${make[@]}" all-gcc "${libraries[@]/#/all-target-}"
"${make[@]}" -j1 DESTDIR="$PREFIX" install-gcc "${libraries[@]/#/install-target-}"
if has_part lto; then "${make[@]}" DESTDIR="$PREFIX" install-lto-plugin; fi
rm -rf "$PREFIX/share"
# A command may name the C++ library for a program in C, as the catalog's `execute` does.
if has_part linking && ! has_part c++; then
  ar rc "$(dirname "$("$PREFIX/bin/gcc" -print-libgcc-file-name)")/libstdc++.a"
fi
