#!/usr/bin/env bash
# The test that a reducer calls, with its candidate as the argument or in the working folder.
# It only asks firstbad, which runs the candidate as a cell like any other.
set -e
export LC_ALL=C
candidate=${1:-$FILE} exchange=${0%/*} name=$$-$RANDOM
# Bash copies a small text quicker than cp can start. Its read succeeds if it stops before the end.
if IFS= read -r -d '' -n 16384 text <"$candidate"; then
    cp "$candidate" "$exchange/$name.text"
else
    printf %s "$text" >"$exchange/$name.text"
fi
mkfifo "$exchange/$name.answer"
exec 3<>"$exchange/$name.answer"
echo "$name" >"$exchange/asks"
read -r answer <&3
[[ $answer == yes ]]
