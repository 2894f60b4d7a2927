# Prints the optional passes of the command "$@". A pass that also runs at -O0 is not optional. GCC
# lists a pass as on even where the pass that holds it, which is indented less, is off.
running() {
  off=999
  "$@" -fdump-passes 2>&1 | while IFS= read -r line; do
    [[ $line =~ ^(\ +)(.*[^\ ])\ +:\ +(ON|OFF) ]] || continue
    depth=${#BASH_REMATCH[1]}
    ((depth > off)) && continue
    off=999
    [[ ${BASH_REMATCH[3]} == ON ]] && echo "${BASH_REMATCH[2]}" || off=$depth
  done
}
needed=$(running "$@" -O0)
running "$@" | grep -E '^(tree|rtl)-[^ ]+$' | grep -vxF "$needed"
