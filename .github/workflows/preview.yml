name: preview
on: pull_request

permissions:
  contents: read
  id-token: write # for the cloud login
  pull-requests: write

jobs:
  report:
    if: vars.STACKS != '' && !github.event.pull_request.head.repo.fork
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(vars.STACKS) }}
    environment: ${{ matrix.stack }}-preview
    concurrency:
      group: preview-${{ matrix.stack }}-${{ github.event.number }}
      cancel-in-progress: true
    env:
      STACK: ${{ matrix.stack }}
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
      - name: Report
        env:
          FAIL_ABOVE: ${{ vars.FAIL_ABOVE }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
        run: .venv/bin/slurm-components report --stack "$STACK" ${FAIL_ABOVE:+--fail-above "$FAIL_ABOVE"} >report.md
      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          export MARK="<!-- slurm-components $STACK -->"
          [ -s report.md ] || echo "There is no report for \`$STACK\`. The workflow's log says why." >report.md
          { echo "$MARK"; cat report.md; } >comment.md
          mine='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id'
          id=$(gh api --paginate "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" --jq "$mine" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$id" --field body=@comment.md
          else
            gh api --silent "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" --field body=@comment.md
          fi
