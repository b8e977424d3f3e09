# Copy this to .github/workflows/, and add the repository in Retinue under Settings, on the Repositories tab.
#
# Secret:    RETINUE_API_KEY, a team key with the scope `sessions`
# Variables: RETINUE_URL, RETINUE_TEAM, and RETINUE_PACKAGE, from which pip installs Retinue,
#            as in git+https://github.com/OWNER/retinue@COMMIT
name: Review with Retinue

on: pull_request

permissions:
  contents: read
  pull-requests: read

concurrency:
  group: retinue-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    # A fork's pull request gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"

      - name: Install Retinue
        env:
          PACKAGE: ${{ vars.RETINUE_PACKAGE }}
        run: pipx install --python python3.14 "$PACKAGE"

      - name: Get the diff
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr diff "$NUMBER" --repo "$GITHUB_REPOSITORY" > changes.diff

      - name: Review
        env:
          RETINUE_URL: ${{ vars.RETINUE_URL }}
          RETINUE_TEAM: ${{ vars.RETINUE_TEAM }}
          RETINUE_API_KEY: ${{ secrets.RETINUE_API_KEY }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        # With exec, cancelling the job reaches the command, which stops the session.
        run: |
          exec retinue run --mode text --repository "$GITHUB_REPOSITORY" --ref "$COMMIT" \
            "Review this change, which the workspace already holds. Run the tests, edit nothing, and list any faults." \
            - < changes.diff >> "$GITHUB_STEP_SUMMARY"
