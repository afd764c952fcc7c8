#!/usr/bin/env bash
# The work of the GitHub Action. action.yml gives it its inputs.
# No -u: the bash of macOS takes an empty array for an unset one.
set -eo pipefail

# Only the comment gets the token: `terraform get` fetches what the pull request names.
token=${COMMENT_TOKEN:-}
unset COMMENT_TOKEN
mode=${MODE:-lint}
command="$(cd "$(dirname "$0")/.." && pwd)/dist/cli/main.js"
scratch=$(mktemp -d "$RUNNER_TEMP/driftwall.XXXXXX")
report="$scratch/report.md"
notes=()

# The runner obeys lines of the log that start with "::", and the log quotes the pull request's files.
resume=$(node --print "crypto.randomUUID()")
echo "::stop-commands::$resume"
trap 'echo "::$resume::"' EXIT

refuse() { echo "$1" >&2 && exit 2; }
[[ $mode =~ ^(lint|preview)$ ]] || refuse "mode is lint or preview, not \"$mode\"."
[[ ${CREDENTIALS:-auto} =~ ^(auto|true|false)$ ]] || refuse "credentials is auto, true or false, not \"$CREDENTIALS\"."

note() { echo "$1" && notes+=("$1"); }

# Decided before any read, so that a read that fails is never taken for a job without credentials.
has_credentials() {
  [[ ${CREDENTIALS:-auto} == auto ]] || { [[ $CREDENTIALS == true ]] && return || return 1; }
  local name file
  for name in AWS_{ACCESS_KEY_ID,PROFILE,WEB_IDENTITY_TOKEN_FILE,SHARED_CREDENTIALS_FILE,CONFIG_FILE} \
    AWS_CONTAINER_CREDENTIALS_{RELATIVE,FULL}_URI IDENTITY_ENDPOINT \
    AZURE_{CLIENT_SECRET,CLIENT_CERTIFICATE_PATH,FEDERATED_TOKEN_FILE}; do
    [[ -z ${!name:-} ]] || return 0
  done
  for file in ~/.aws/{credentials,config} "${AZURE_CONFIG_DIR:-${HOME:-}/.azure}"/{msal_token_cache,service_principal_entries}.*; do
    [[ ! -s $file ]] || return 0
  done
  return 1
}

# Saved replies and a state folder need none, and a SAS is its own.
needs_credentials() {
  local live='(^|[[:space:]])--(aws|azure|region|account|org|ou|subscription)'
  [[ ${ESTATE:-} =~ $live ]] && return
  [[ ${ESTATE:-} != *[?\&]sig=* ]] && [[ ${ESTATE:-} == *://* || ${ESTATE:-} != *--s[nt]a* ]]
}

action=$mode
if [[ $mode == preview ]] && needs_credentials && ! has_credentials; then
  action=lint
  note "Not previewed: this job has no cloud credentials, as on a fork. The code was only linted, so who would lose access is not known."
fi

paths=() arguments=() estate=()
while read -r path; do
  # Without credentials, a remote state cannot be read either.
  [[ -z $path || ($action != "$mode" && $path == *://*) ]] || paths+=("$path")
done <<<"$BASELINE"
while read -r path; do [[ -z $path ]] || arguments+=("--allow-path=$path"); done <<<"${ALLOW_PATH:-}"
while read -r argument; do [[ -z $argument ]] || arguments+=("$argument"); done <<<"$ARGUMENTS"
while read -r argument; do [[ -z $argument ]] || estate+=("$argument"); done <<<"${ESTATE:-}"
arguments=("${paths[@]/#/--baseline=}" "${arguments[@]}")
since=()

lint() { node "$command" lint "${arguments[@]}" "${since[@]}" "$@"; }

# `terraform get` downloads modules, and runs no provider. One that it cannot fetch is then reported as unread.
get_modules() {
  local folders=${TERRAFORM_GET:-false} folder
  [[ $folders != false ]] || return 0
  [[ $folders != true ]] || folders=$BASELINE
  while read -r folder; do
    [[ -d $folder ]] || continue
    CHECKPOINT_DISABLE=1 terraform -chdir="$folder" get -no-color </dev/null || echo "The modules of $folder could not be fetched."
  done <<<"$folders"
}

# A finding's id holds its path, so the base is linted under the same paths in a copy.
lint_base() {
  git cat-file -e "$BASE_COMMIT" 2>/dev/null || git fetch --quiet --depth=1 origin "$BASE_COMMIT" || return
  # An empty .git marks the copy as a repository, to which reads are confined.
  mkdir -p "$scratch/base/.git"
  git archive "$BASE_COMMIT" | tar -x -C "$scratch/base" || return
  (cd "$scratch/base" && get_modules >&2 && lint --format json --fail-on never) >"$scratch/base.json"
}

# The base is read with this branch's variable files, which would hide a change that is made in one.
has_same_variables() {
  local argument is_file=false
  for argument in "${arguments[@]}"; do
    [[ $argument != --* ]] || is_file=false
    [[ $argument != --var-file* ]] || is_file=true
    [[ $is_file == false || $argument == --var-file ]] && continue
    argument=${argument#--var-file=}
    [[ $argument == /* ]] || cmp -s "$argument" "$scratch/base/$argument" || return
  done
}

preview() {
  local base=() path
  if ((${#since[@]} > 0)); then
    if has_same_variables; then
      for path in "${paths[@]}"; do
        [[ $path == /* || $path == *://* ]] && base+=("--base=$path") || base+=("--base=$scratch/base/$path")
      done
    else
      note "A variable file differs from the base's, so all that an apply would do counts as this change."
    fi
  fi
  node "$command" preview "${arguments[@]}" "${estate[@]}" "${base[@]}" --format markdown --fail-on "$FAIL_ON" >"$report"
}

publish() {
  # A comment that said "safe" must not outlive a run that failed.
  [[ -s $report ]] || echo "**Not known whether this is safe:** driftwall failed. The job's log says why." >"$report"
  if [[ $action == "$mode" ]]; then
    { cat "$report" && for line in "${notes[@]}"; do printf '\n> %s\n' "$line"; done; } >"$scratch/comment.md"
  else
    { printf '> %s\n\n' "${notes[@]}" && cat "$report"; } >"$scratch/comment.md"
  fi
  cat "$scratch/comment.md" >>"$GITHUB_STEP_SUMMARY"
  [[ -n ${PULL_NUMBER:-} ]] || return 0
  GITHUB_TOKEN=$token node "$command" comment "$scratch/comment.md" --repository "$GITHUB_REPOSITORY" --pull "$PULL_NUMBER" \
    --key "${COMMENT_KEY:-$BASELINE $ARGUMENTS ${ESTATE:-}}" || echo "No comment was left. The job's summary has the report."
}

get_modules
if [[ -n $BASE_COMMIT ]]; then
  if lint_base; then
    since=("--since=$scratch/base.json")
  else
    note "The base could not be linted, so every finding counts as new."
  fi
fi

status=0
lint --format sarif --fail-on never >"$scratch/driftwall.sarif" || status=$?
[[ $status != 0 ]] || echo "sarif=$scratch/driftwall.sarif" >>"$GITHUB_OUTPUT"

if [[ $mode == lint ]]; then
  [[ $status == 0 ]] || exit "$status"
  lint --format markdown --fail-on never 2>/dev/null >>"$GITHUB_STEP_SUMMARY"
  lint --fail-on "$FAIL_ON"
  exit
fi

echo "ran=$action" >>"$GITHUB_OUTPUT"
status=0
if [[ $action == preview ]]; then
  preview || status=$?
else
  lint --format markdown --fail-on "$FAIL_ON" >"$report" || status=$?
fi
cat "$report"
publish
exit "$status"
