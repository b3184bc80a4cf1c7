name: deploy
on:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write # for the cloud login

concurrency: deploy

jobs:
  up:
    if: vars.STACKS != ''
    runs-on: ubuntu-24.04
    strategy:
      max-parallel: 1 # so a failure in one environment stops the next
      matrix:
        stack: ${{ fromJSON(vars.STACKS) }}
    environment: ${{ matrix.stack }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/set-up
        with:
          kubeconfig: ${{ secrets.KUBECONFIG_DATA }}
      - uses: ./.github/cloud-login
        with:
          variables: ${{ toJSON(vars) }}
      - run: pulumi up --yes --diff --stack "$STACK"
        env:
          STACK: ${{ matrix.stack }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
