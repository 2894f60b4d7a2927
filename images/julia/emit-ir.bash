# Has the command "$@" write its optimised IR to $IR.
if [[ $* == *--output-o=* ]]; then
  # The bitcode comes as an archive, in which the code is apart from the image's data.
  "${@/#--output-o=*/--output-bc=$SCRATCH/.image}" || exit
  cat >"$SCRATCH/.extract.jl" <<'JULIA'
# !script julia/extract-code.jl
JULIA
  exec "$1" --startup-file=no "$SCRATCH/.extract.jl" "$SCRATCH/.image" "$IR"
else
  # The JIT has no such option, so this keeps the last module that reached the code generator.
  # shellcheck disable=SC2016 # `$` is sed's last line.
  JULIA_LLVM_ARGS='-print-before-all -print-module-scope' "$@" 2>&1 >/dev/null |
    sed 's/ \*\*\*; ModuleID.*/ ***/' |
    sed -n -e '/IR Dump Before Pre-ISel Intrinsic/{s/.*//;h;:more' -e 'n;/IR Dump/!{H;b more' -e '}}' -e '${x;p}' >"$IR"
fi
