# Fails a pull request unless the study's figures pass the thresholds in trueup.toml.
# Copy it to .github/workflows/. It calls no model, and needs no key and no data file.
#
# trueup is not on PyPI. Set TRUEUP_SOURCE below to where pip can find it: a pinned address such
# as git+https://YOUR_HOST/trueup@COMMIT, or a folder of this repository such as ./vendor/trueup.
# A repository variable would not do, since a fork's pull request gets none.
name: trueup

on: pull_request

permissions:
  contents: read

env:
  STUDY: . # the folder with trueup.toml and record/
  TRUEUP_SOURCE: ""

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    defaults:
      run:
        shell: bash # so that a failure before a pipe fails the step
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install trueup
        run: python -m pip install --quiet "${TRUEUP_SOURCE:?Set this in the workflow file}"

      - name: Build the store from the record
        run: cd "$STUDY" && trueup sync

      # Exit code 1 is a failed gate, and 3 a gate that needs more labels. Both fail the job.
      - name: Check the latest run
        run: |
          cd "$STUDY"
          echo '```text' >> "$GITHUB_STEP_SUMMARY"
          trueup check | tee -a "$GITHUB_STEP_SUMMARY"
