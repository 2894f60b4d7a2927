#!/usr/bin/env bash
# Makes docs/page.png from a run of the shipped cases. It needs Chromium.
# Usage: scripts/page-picture.sh FIRSTBAD
set -euo pipefail
firstbad=$(realpath "${1:?give the path of a firstbad binary}")
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$firstbad" run --results "$scratch" >/dev/null
"$firstbad" report --results "$scratch" --format html >"$scratch/page.html"
chromium --headless --no-sandbox --hide-scrollbars --user-data-dir="$scratch/browser" \
    --window-size=1100,820 --screenshot=docs/page.png "file://$scratch/page.html"
