# Has the command "$@" write its unoptimised IR to $IR.
words=()
while (($#)); do
  case $1 in --emit | -o) shift ;; --emit=*) ;; *) words+=("$1") ;; esac
  shift
done
exec "${words[@]}" -Ccodegen-units=1 -Cno-prepopulate-passes --emit=llvm-ir="$IR"
