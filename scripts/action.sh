#!/usr/bin/env bash
# The work of the GitHub Action. action.yml gives it its inputs.
set -euo pipefail

command="$(cd "$(dirname "$0")/.." && pwd)/dist/cli/main.js"
scratch=$(mktemp -d "$RUNNER_TEMP/driftwall.XXXXXX")
arguments=()
while read -r path; do [[ -z $path ]] || arguments+=("--baseline=$path"); done <<<"$BASELINE"
while read -r path; do [[ -z $path ]] || arguments+=("--allow-path=$path"); done <<<"${ALLOW_PATH:-}"
while read -r argument; do [[ -z $argument ]] || arguments+=("$argument"); done <<<"$ARGUMENTS"

lint() { node "$command" lint "${arguments[@]}" "$@"; }

# A finding's id holds its path, so the base is linted under the same paths in a copy.
lint_base() {
  git cat-file -e "$BASE_COMMIT" 2>/dev/null || git fetch --quiet --depth=1 origin "$BASE_COMMIT" || return
  # An empty .git marks the copy as a repository, to which reads are confined.
  mkdir -p "$scratch/base/.git"
  git archive "$BASE_COMMIT" | tar -x -C "$scratch/base" || return
  (cd "$scratch/base" && lint --format json --fail-on never) >"$scratch/base.json"
}

# The runner obeys lines of the log that start with "::", and the log quotes the pull request's files.
resume=$(node --print "crypto.randomUUID()")
echo "::stop-commands::$resume"
trap 'echo "::$resume::"' EXIT

if [[ -n $BASE_COMMIT ]]; then
  if lint_base; then
    arguments+=("--since=$scratch/base.json")
  else
    echo "The base could not be linted, so every finding counts as new."
  fi
fi

lint --format sarif --fail-on never >"$scratch/driftwall.sarif"
echo "sarif=$scratch/driftwall.sarif" >>"$GITHUB_OUTPUT"
lint --format markdown --fail-on never 2>/dev/null >>"$GITHUB_STEP_SUMMARY"
lint --fail-on "$FAIL_ON"
