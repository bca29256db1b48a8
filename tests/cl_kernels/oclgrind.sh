#!/bin/bash
# Runs a command on Oclgrind's simulated GPU, and fails if it reports anything: an access out of
# bounds, a data race, a divergent barrier or a misuse of the API.
set -euo pipefail

reports=$(mktemp)
trap 'rm -f "$reports"' EXIT

# Oclgrind lacks the intrinsic that `restrict` becomes in an inlined function.
status=0
EMBERCL_DEVICE=Oclgrind oclgrind --data-races --check-api --max-errors 10 --log "$reports" \
  --local-mem-size 49152 --build-options "-cl-std=CL1.2 -Drestrict=" "$@" || status=$?
if [[ -s $reports ]]; then
  cat "$reports" >&2
  exit 1
fi
exit "$status"
