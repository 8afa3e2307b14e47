# On each pull request: run the agent, judge its outputs, and gate on the judge's own change.
# Copy it to .github/workflows/, and set the three values under `env`. trueup.toml needs:
#
#   [check]
#   baseline = "v1"        # a judged and labelled run in record/, on the same inputs
#   max_judge_rise = 0.03
#
# A fork's pull request gets no secret. It is gated all the same if the agent and the judge need no
# key. If they do, read the change, and push its commit to a branch whose name starts with
# "reviewed/". Never use pull_request_target, which would give your key to the fork's code.
name: trueup

on:
  pull_request:
  push:
    branches: ["reviewed/**"]

permissions:
  contents: read

env:
  STUDY: . # the folder with trueup.toml and record/
  AGENT: python agent.py # run in that folder; it prints a line of JSON for each input
  # trueup is not on PyPI. Give pip a pinned address such as git+https://YOUR_HOST/trueup@COMMIT,
  # or a folder such as ./vendor/trueup. A fork would not get a repository variable.
  TRUEUP_SOURCE: ""

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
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

      - name: Run the agent and the judge
        id: measure
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          cd "$STUDY"
          trueup sync
          bash -c "$AGENT" > "$RUNNER_TEMP/outputs.jsonl"
          trueup add "$RUNNER_TEMP/outputs.jsonl" --run "ci-$GITHUB_RUN_ID"
          trueup judge --run "ci-$GITHUB_RUN_ID"

      # Exit code 1 is a failed gate, and 3 an inconclusive one. Both fail the job.
      - name: Gate
        run: |
          cd "$STUDY"
          trueup check --run "ci-$GITHUB_RUN_ID" --judge-only | tee -a "$GITHUB_STEP_SUMMARY"

      - name: Say why there is no result
        if: failure() && steps.measure.outcome == 'failure'
        run: |
          cat >> "$GITHUB_STEP_SUMMARY" <<'END'
          **Nothing was gated: the agent or the judge did not finish.** The job's log has the error.
          A fork gets no key. To use ours, a maintainer reads the change and then runs
          `git push origin COMMIT:refs/heads/reviewed/NAME`.
          END
