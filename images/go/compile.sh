#!/bin/sh
# Stands in for the compiler. A release prints no backtrace with an internal error, and many say only
# "assertion failed". After one, the compiler therefore runs again with -h, which prints the backtrace.
output=$("${0%/*}/real/compile" "$@")
status=$?
[ -z "$output" ] || printf '%s\n' "$output"
case $status:$output in 2:*': internal compiler error: '*) ;; *) exit $status ;; esac
# -h does not go with -c, which compiles functions in parallel.
for word; do shift; case $word in -c=*) ;; *) set -- "$@" "$word" ;; esac; done
{ "${0%/*}/real/compile" -h "$@" >/dev/null; } 2>&1
exit 2
