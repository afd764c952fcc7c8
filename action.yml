name: driftwall lint
description: Finds Internet exposure and lock-outs in Terraform, CloudFormation, Kubernetes Services and Talos configs.
branding: { icon: shield, color: blue }

inputs:
  baseline:
    description: The files or folders to lint, one on each line.
    required: true
  arguments:
    description: Further arguments for `driftwall lint`, one on each line, such as --var-file=prod.tfvars.
    default: ""
  allow-path:
    description: Files or folders outside the repository that the baseline may read, one on each line. A pull request can have them printed.
    default: ""
  fail-on:
    description: The severity at which the step fails, or never.
    default: medium
  only-new:
    description: On a pull request, fail only on findings that are new or worse than on its base.
    default: "true"

outputs:
  sarif:
    description: The path of the report in SARIF, for github/codeql-action/upload-sarif.
    value: ${{ steps.lint.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Build driftwall
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm ci --ignore-scripts --no-audit --no-fund && npm run build
    - name: Lint
      id: lint
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"
      env:
        BASELINE: ${{ inputs.baseline }}
        ARGUMENTS: ${{ inputs.arguments }}
        ALLOW_PATH: ${{ inputs.allow-path }}
        FAIL_ON: ${{ inputs.fail-on }}
        BASE_COMMIT: ${{ inputs.only-new == 'true' && github.event.pull_request.base.sha || '' }}
