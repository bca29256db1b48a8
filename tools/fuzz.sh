#!/bin/bash
# Builds the fuzzers, and runs each for a time. Run it through `make fuzz`.
# usage: tools/fuzz.sh SECONDS JOBS NAME...
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=$1
jobs=$2
shift 2

cmake --preset fuzz --log-level=WARNING
cmake --build build/fuzz --target "${@/%/_fuzzer}"
PYTHONPATH=tests python -m system.fuzz.seeds build/fuzz/corpus

# The input of a finding is left beside the log, as build/fuzz/NAME-crash-... or the like.
fuzz() {
  local seconds=$1 name=$2 log=build/fuzz/$2.log
  if "build/fuzz/bin/${name}_fuzzer" -max_total_time="$seconds" -timeout=30 \
    -artifact_prefix="build/fuzz/$name-" "build/fuzz/corpus/$name" >"$log" 2>&1; then
    echo "$name: $(tail -n 1 "$log")"
  else
    tail -n 40 "$log"
    echo "$name: FAILED, see $log"
    return 1
  fi
}
export -f fuzz
printf '%s\n' "$@" | xargs -n 1 -P "$jobs" bash -c 'fuzz "$@"' fuzz "$seconds"
