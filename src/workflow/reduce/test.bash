#!/usr/bin/env bash
# The test that a reducer calls, with its candidate as the argument or in the working folder.
# It only asks firstbad, which runs the candidate as a cell like any other.
set -e
exchange=${0%/*}
ask=$(mktemp -d "$exchange/ask.XXXXXX")
cp "${1:-$FILE}" "$ask/text"
mkfifo "$ask/answer"
exec 3<>"$ask/answer"
echo "${ask##*/}" >"$exchange/asks"
read -r answer <&3
[[ $answer == yes ]]
