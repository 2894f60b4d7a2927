# These releases would take the machine's headers and linker. A command for another target, or for
# the front end alone, stays as it is.
case " $* " in
*" -cc1"* | *" -target "* | *" --target="*) ;;
*)
    set -- --target=x86_64-conda-linux-gnu --gcc-toolchain="$PREFIX" \
        --sysroot="$PREFIX/x86_64-conda-linux-gnu/sysroot" "$@"
    ;;
esac
# !script clang/wrapper.sh
