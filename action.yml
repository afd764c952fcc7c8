name: driftwall
description: Finds Internet exposure and lock-outs in Terraform, CloudFormation, Kubernetes Services and Talos configs, and previews a change on the live estate.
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
  mode:
    description: lint judges the code alone. preview applies it to a model of the estate, and comments on the pull request.
    default: lint
  estate:
    description: For preview, the arguments that say what to read, one on each line, such as --aws or --state=s3://BUCKET/PREFIX.
    default: ""
  credentials:
    description: Whether the job has cloud credentials, without which preview falls back to lint. auto looks at the environment; give true for a runner's own role.
    default: auto
  comment:
    description: For preview, keep one comment on the pull request up to date.
    default: "true"
  comment-key:
    description: Tells apart the comments of several previews. Left out, it is made from baseline, arguments and estate.
    default: ""
  github-token:
    description: "The token that comments. It needs pull-requests: write."
    default: ${{ github.token }}
  terraform-get:
    description: Run `terraform get` first. true does so in each folder of baseline; or name the folders, one on each line.
    default: "false"

outputs:
  sarif:
    description: The path of the report in SARIF, for github/codeql-action/upload-sarif.
    value: ${{ steps.lint.outputs.sarif }}
  ran:
    description: In mode preview, what ran. It is lint if the job had no credentials.
    value: ${{ steps.lint.outputs.ran }}

runs:
  using: composite
  steps:
    - name: Build driftwall
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm ci --ignore-scripts --no-audit --no-fund && npm run build
    - name: Run driftwall
      id: lint
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"
      env:
        BASELINE: ${{ inputs.baseline }}
        ARGUMENTS: ${{ inputs.arguments }}
        ALLOW_PATH: ${{ inputs.allow-path }}
        FAIL_ON: ${{ inputs.fail-on }}
        MODE: ${{ inputs.mode }}
        ESTATE: ${{ inputs.estate }}
        CREDENTIALS: ${{ inputs.credentials }}
        TERRAFORM_GET: ${{ inputs.terraform-get }}
        COMMENT_KEY: ${{ inputs.comment-key }}
        COMMENT_TOKEN: ${{ inputs.mode == 'preview' && inputs.github-token || '' }}
        PULL_NUMBER: ${{ inputs.comment == 'true' && github.event.pull_request.number || '' }}
        BASE_COMMIT: ${{ inputs.only-new == 'true' && github.event.pull_request.base.sha || '' }}
