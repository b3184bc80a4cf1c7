name: set up
description: Installs Python, Pulumi and the project, and points KUBECONFIG at a private file
inputs:
  kubeconfig:
    description: That file's contents
    default: ""
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - uses: pulumi/actions@v7
    - shell: bash
      env:
        CONTENTS: ${{ inputs.kubeconfig }}
      run: |
        make install
        (umask 077 && printf '%s' "$CONTENTS" >"$RUNNER_TEMP/kubeconfig")
        echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >>"$GITHUB_ENV"
