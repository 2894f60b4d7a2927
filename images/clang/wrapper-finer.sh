# Within a bisect, a daily build or a commit takes the C++ library of the release that showed the
# failure. Debian's may be too old for the case, or may hide the failure.
sysroot=$RELEASE/x86_64-conda-linux-gnu/sysroot
case " $* " in
*" -cc1"* | *" -target "* | *" --target="*) ;;
*)
    if [ -d "$sysroot" ]; then
        export LD_RUN_PATH="$RELEASE/lib"
        set -- --target=x86_64-conda-linux-gnu --gcc-toolchain="$RELEASE" --sysroot="$sysroot" "$@"
    fi
    ;;
esac
exec "$PREFIX/bin/clang" "$@"
