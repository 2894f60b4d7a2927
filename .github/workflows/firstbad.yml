# Runs the grid each night, and fails only if something newly fails.
# Outside firstbad's own repository, set the variable FIRSTBAD_GIT to that repository's URL.
name: firstbad

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read
  # To find the last night's history.
  actions: read

# Each night is the next one's baseline, so they must not overlap.
concurrency: firstbad

defaults:
  run:
    shell: bash

env:
  # The release of firstbad to install.
  FIRSTBAD_VERSION: 0.2.0
  SHARDS: ${{ vars.FIRSTBAD_SHARDS || 4 }}
  # Empty means the profile `default`, or every cell if the matrix has none.
  PROFILE: ${{ vars.FIRSTBAD_PROFILE }}

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # The history is an artifact, since the toolchains could push it out of the cache.
      - name: Fetch the history
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          own='.head_repository_id == .repository_id and .head_branch == env.GITHUB_REF_NAME'
          run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=firstbad-history&per_page=100" \
            --jq ".artifacts | map(select((.expired | not) and (.workflow_run | $own))) | max_by(.created_at) | .workflow_run.id // empty")
          if [[ $run ]]; then gh run download "$run" --name firstbad-history --dir kit/results; fi
      - name: Build firstbad
        env:
          FIRSTBAD_GIT: ${{ vars.FIRSTBAD_GIT }}
        run: |
          if grep -qsx 'name = "firstbad"' Cargo.toml; then
            cargo install --locked --root kit --path .
          else
            cargo install --locked --root kit --tag "v$FIRSTBAD_VERSION" \
              --git "${FIRSTBAD_GIT:?set it to the git URL of firstbad}"
          fi
      - name: Plan, and hand out the last baseline
        id: plan
        run: |
          # A case that cannot be read does not stop the others. The last step fails the job for it.
          kit/bin/firstbad plan ${PROFILE:+--profile "$PROFILE"} | tee plan.txt || [[ -s plan.txt ]]
          echo "shards=[$(seq -s , "$SHARDS")]" >> "$GITHUB_OUTPUT"
          if [[ -e kit/results/firstbad.sqlite ]]; then
            kit/bin/firstbad report latest --results kit/results --format json > kit/baseline.json
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: kit
          path: kit
          retention-days: 3

  shard:
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    env:
      SHARD: ${{ matrix.shard }}
      FIRSTBAD_BUILD_CACHE: ${{ secrets.FIRSTBAD_BUILD_CACHE }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          # A git source may be this repository, and a bisect needs its history.
          fetch-depth: 0
      - uses: actions/download-artifact@v8
        with:
          name: kit
          path: kit
      # AppArmor on this runner forbids the emulator that firstbad would register for itself.
      - uses: docker/setup-qemu-action@v4
        with:
          platforms: arm64
      - uses: actions/cache@v6
        with:
          path: ~/.cache/firstbad
          key: firstbad-cache-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: firstbad-cache-${{ matrix.shard }}-
      - name: Run the shard
        run: |
          chmod +x kit/bin/firstbad
          # 1 and 3 are about cells, which the merge judges.
          kit/bin/firstbad run ${PROFILE:+--profile "$PROFILE"} --shard "$SHARD/$SHARDS" --json \
            --baseline kit/baseline.json --bisect-new --bisect-budget 2h > "shard-$SHARD.json" ||
            [[ $? == [123] && -s shard-$SHARD.json ]]
          # All shards share GitHub's 10 GB. Compressed, a night's caches take about half of that.
          kit/bin/firstbad cache prune --older-than 7d --max-size "$((15000 / SHARDS))MB"
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json
          retention-days: 3

  merge:
    needs: shard
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: kit
          path: kit
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
      - name: Merge and report
        id: merge
        run: |
          chmod +x kit/bin/firstbad
          if [[ -d kit/results ]]; then mv kit/results results; fi
          status=0
          kit/bin/firstbad merge shard-*.json --baseline kit/baseline.json | tee merged.txt || status=$?
          [[ -s merged.txt ]]
          echo "status=$status" >> "$GITHUB_OUTPUT"
          mkdir report
          kit/bin/firstbad report --format markdown >> "$GITHUB_STEP_SUMMARY"
          kit/bin/firstbad report --format html > report/index.html
          kit/bin/firstbad report --format junit > report/junit.xml
          kit/bin/firstbad report --format json > report/run.json
          kit/bin/firstbad results prune --older-than 90d --max-size 1GiB
      - uses: actions/upload-artifact@v7
        with:
          name: firstbad-history
          path: results
          overwrite: true
      - uses: actions/upload-artifact@v7
        with:
          name: report
          path: report
      - name: Fail on a new or different failure
        env:
          STATUS: ${{ steps.merge.outputs.status }}
        run: |
          if [[ $STATUS == 3 ]]; then echo "::warning::Some cells are broken. The summary says why."; fi
          [[ $STATUS != [12] ]]
