#!/usr/bin/env bash
# The test that a reducer calls, with its candidate as the argument or in the working folder.
# It only asks firstbad, which runs the candidate as a cell like any other.
set -e -o noclobber
export LC_ALL=C
candidate=${1:-$FILE} exchange=${0%/*} slot=0
# A slot belongs to the test that creates its text file.
until true 2>/dev/null >"$exchange/$slot.text"; do ((++slot < 100000)); done
# Bash copies a small text quicker than cp can start. Its read succeeds if it stops before the end.
if IFS= read -r -d '' -n 16384 text <"$candidate"; then
    cp "$candidate" "$exchange/$slot.text"
else
    printf %s "$text" >|"$exchange/$slot.text"
fi
# firstbad leaves a new pipe in each slot that it has answered.
[[ -p $exchange/$slot.answer ]] || mkfifo "$exchange/$slot.answer"
exec 3<>"$exchange/$slot.answer"
echo "$slot" >"$exchange/asks"
read -r answer <&3
[[ $answer == yes ]]
