#!/usr/bin/env bash
# Runs the grid of the current folder as a Slurm array, and merges it against the last run.
# The folder and the cache have to be shared between the nodes.
#
# Usage: scripts/slurm-grid.sh SHARDS [OPTION for firstbad run]...
# FIRSTBAD names the binary. Each shard gets a whole node, or FIRSTBAD_CPUS of a node's CPUs.
# sbatch reads its own settings, such as SBATCH_PARTITION.
set -euo pipefail

if [[ ${1-} == --task ]]; then
    work=$2 shard=$SLURM_ARRAY_TASK_ID
    shift 2
    # SQLite must not be shared over a network, so each task has a store of its own.
    results=$(mktemp -d)
    trap 'rm -rf "$results"' EXIT
    # 1 and 3 are about cells, which the merge judges.
    "$FIRSTBAD" run --shard "$shard/$SLURM_ARRAY_TASK_COUNT" --results "$results" --json \
        --baseline "$work/baseline.json" "$@" >"$work/shard-$shard.json" || [[ $? == [13] ]]
    exit
fi

shards=${1:?usage: slurm-grid.sh SHARDS [OPTION for firstbad run]...}
shift
FIRSTBAD=$(realpath "$(command -v "${FIRSTBAD:-firstbad}")")
export FIRSTBAD
mkdir -p results
work=$(mktemp -d "$PWD/results/slurm.XXXXXX")
"$FIRSTBAD" report latest --format json >"$work/baseline.json" 2>/dev/null || rm "$work/baseline.json"

# Unless it is told otherwise, Slurm gives a task one CPU.
share=--exclusive
if [[ ${FIRSTBAD_CPUS-} ]]; then share=--cpus-per-task=$FIRSTBAD_CPUS; fi
sbatch --wait "$share" --job-name firstbad --array "1-$shards" --output "$work/shard-%a.log" \
    "${BASH_SOURCE[0]}" --task "$work" "$@" || true

status=0
"$FIRSTBAD" merge "$work"/shard-*.json --baseline "$work/baseline.json" || status=$?
if ((status == 2)); then echo "The tasks' logs are in $work" >&2; else rm -r "$work"; fi
exit "$status"
