# `zig run` would become the program, whose panic reads just like the compiler's, so this builds the
# program first, and runs it as %run does.
zig=$PREFIX/lib/python3.11/site-packages/ziglang/zig
[ -e "$zig" ] || zig=$PREFIX/zig
export ZIG_LOCAL_CACHE_DIR="${ZIG_LOCAL_CACHE_DIR:-$SCRATCH/.zig-cache}"
[ "$1" = run ] || exec "$zig" "$@"
shift
(
  for word; do
    shift
    [ "$word" = -- ] && is_done=yes
    [ "$is_done" ] || set -- "$@" "$word"
  done
  exec "$zig" build-exe "$@" -femit-bin="$SCRATCH/.program"
) || exit
for word; do shift; [ "$word" = -- ] && break; done
exec firstbad-run "$SCRATCH/.program" "$@"
