# Builds Julia from a commit.
echo "prefix=$PREFIX" > Make.user
if [[ $ASSERTIONS == on ]]; then printf 'FORCE_ASSERTIONS=1\nLLVM_ASSERTIONS=1\n' >> Make.user; fi
# These bundle a libstdc++ that is too old for what today's g++ compiles.
if [[ $(< VERSION) == 1.[67].* ]]; then echo USE_BINARYBUILDER_CSL=0 >> Make.user; fi
# From glibc 2.34, MINSIGSTKSZ is a call that `#if` cannot read. It was always below this bound.
sed -i 's/^#if defined(MINSIGSTKSZ) && MINSIGSTKSZ > 131072$/#if 0/' src/task.c
make -j "$JOBS"
# With this file in place, installing does not build the manual.
mkdir -p doc/_build/html/en
touch doc/_build/html/en/index.html
make install
