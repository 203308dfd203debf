# Reviews each pull request. Copy to .github/workflows/council.yml; see docs/pull-requests.md.
# Set the variable COUNCIL_GIT_URL (https://HOST/OWNER/REPO.git@COMMIT) and a provider's secret.
name: council

# Never pull_request_target, which would give a fork's change the secrets.
# A new base branch arrives as `edited`. Other edits are reviewed too, since GitHub would count a
# skipped gate as passed.
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions: {}

concurrency:
  group: council-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  # The only job with a provider's key. It reads the change, and runs none of it and no proof.
  # Reports are written outside the checkout, where a new file would make the verdict stale.
  review:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      code: ${{ steps.review.outputs.code }}
      complete: ${{ steps.reports.outputs.complete }}
      finished: ${{ steps.reports.outputs.finished }}
    steps:
      # Before the checkout, so that nothing in the pull request can stand in for the tool.
      - name: Install council
        env:
          COUNCIL_GIT_URL: ${{ vars.COUNCIL_GIT_URL }}
        run: |
          : "${COUNCIL_GIT_URL:?Set this repository variable to the git URL of council.}"
          cd "$RUNNER_TEMP"
          python3 -I -m venv tool
          tool/bin/pip install --quiet "git+${COUNCIL_GIT_URL#git+}"
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - name: Review
        id: review
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          # An HTTP provider: its seats can read tracked files, and cannot run anything.
          VIA: ${{ vars.COUNCIL_VIA || 'anthropic' }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          code=0
          "$RUNNER_TEMP/tool/bin/council" run --branch="$BASE" --via="$VIA" --read-project \
            --gate --budget 20 --json > "$RUNNER_TEMP/result.json" || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
      # The run is named, because a pull request could bring a finished one of its own.
      - name: Write the reports
        id: reports
        run: |
          run=$(jq --exit-status --raw-output .run "$RUNNER_TEMP/result.json")
          mkdir "$RUNNER_TEMP/reports"
          for format in comment review sarif; do
            "$RUNNER_TEMP/tool/bin/council" report "$run" --format "$format" \
              > "$RUNNER_TEMP/reports/council.$format"
          done
          # Exit code 4 says that findings block, and not whether all of the change was read.
          complete=$(jq '.status == "VERIFIED" and ([.now.unread, .now.gaps, .now.changed]
            | all(length == 0))' "$RUNNER_TEMP/result.json")
          echo "complete=$complete" >> "$GITHUB_OUTPUT"
          echo "finished=$(date -u +%Y-%m-%dT%H:%M:%SZ)" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v7
        with:
          name: council
          path: ${{ runner.temp }}/reports
          overwrite: true
          retention-days: 7

  # Also after a failed review, so that an older comment does not speak for this commit.
  comment:
    needs: review
    if: ${{ !cancelled() && needs.review.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        if: needs.review.result == 'success'
        with:
          name: council
      - name: Update the comment
        env:
          GH_TOKEN: ${{ github.token }}
          REPOSITORY: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARKER: <!-- council-report -->
        run: |
          if [ ! -s council.comment ]; then
            printf '%s\n\n%s\n' "$MARKER" \
              "**The council's review of the latest commit failed.** The workflow's log says why." \
              > council.comment
          fi
          comments="repos/$REPOSITORY/issues/$NUMBER/comments"
          id=$(gh api --paginate "$comments" | jq --slurp --arg marker "$MARKER" '
            [.[][] | select(.user.login == "github-actions[bot]")
                   | select(.body | startswith($marker)) | .id] | first // empty')
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "repos/$REPOSITORY/issues/comments/$id" \
              --field body=@council.comment
          else
            gh api --silent --method POST "$comments" --field body=@council.comment
          fi
      # A line comment opens with a marker made from its file and the text of its line.
      - name: Comment on the lines that have no comment yet
        if: needs.review.result == 'success'
        env:
          GH_TOKEN: ${{ github.token }}
          REPOSITORY: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          pull="repos/$REPOSITORY/pulls/$NUMBER"
          gh api --paginate "$pull/comments" | jq --slurp '
            [.[][] | select(.user.login == "github-actions[bot]") | .body | split("\n")[0]
                   | select(startswith("<!-- council-finding "))]' > posted.json
          jq --slurpfile posted posted.json '
            .comments |= map(select(.body | split("\n")[0] | IN($posted[0][]) | not))
            | if $posted[0] == [] then . else
                .body = "New findings on this commit. The main comment lists all that stand."
              end' council.review > request.json
          if [ "$(jq '.comments | length' request.json)" -gt 0 ]; then
            gh api --silent --method POST "$pull/reviews" --input request.json ||
              echo "::warning::GitHub refused the line comments. The main comment has the findings."
          fi

  # Not after an incomplete review, whose silence would close real alerts.
  # Delete this job if the repository has no code scanning.
  sarif:
    needs: review
    if: needs.review.outputs.complete == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: council
          path: ${{ runner.temp }}/reports
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/reports/council.sarif
          category: council
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}

  # Require this check. It always runs, because GitHub counts a skipped job as passed.
  gate:
    needs: review
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: read
    steps:
      - name: Gate
        env:
          EVENT: ${{ github.event_name }}
          RESULT: ${{ needs.review.result }}
          CODE: ${{ needs.review.outputs.code }}
          COMPLETE: ${{ needs.review.outputs.complete }}
          FINISHED: ${{ needs.review.outputs.finished }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          AUTHOR: ${{ github.event.pull_request.user.login }}
          ACTOR: ${{ github.actor }}
          GH_TOKEN: ${{ github.token }}
          REPOSITORY: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          if [ "$EVENT" = merge_group ]; then
            echo "Each pull request passed this check before it could join the queue."
            exit 0
          fi
          case "$RESULT:$CODE:$COMPLETE" in
            success:0:true) echo "The review is complete, and nothing blocks."; exit 0 ;;
            success:4:true) ;;
            skipped:*) echo "::error::A fork's change is not reviewed. Push it to a branch here."; exit 1 ;;
            *) echo "::error::The review failed or is incomplete, so it cannot pass."; exit 1 ;;
          esac
          # An edited comment does not count, because anyone with write access can edit it.
          acceptances=$(gh api --paginate "repos/$REPOSITORY/issues/$NUMBER/comments" | jq --raw-output '
            .[] | select(.body | test("\\A/council accept " + env.COMMIT + "\\s+\\S"))
                | select(.created_at >= env.FINISHED and .updated_at == .created_at)
                | select(.user.type == "User" and (.user.login | IN(env.AUTHOR, env.ACTOR) | not))
                | "\(.user.login) \(.html_url)"')
          while read -r login address; do
            [ -n "$login" ] || continue
            access=$(gh api "repos/$REPOSITORY/collaborators/$login/permission" | jq --raw-output .permission) ||
              continue
            if [ "$access" = admin ] || [ "$access" = write ]; then
              echo "$login accepted the findings of $COMMIT: $address" | tee -a "$GITHUB_STEP_SUMMARY"
              exit 0
            fi
          done <<< "$acceptances"
          echo "::error::Findings block this change. Fix them, or have another maintainer comment" \
            "'/council accept $COMMIT REASON' and re-run this job alone."
          exit 1
