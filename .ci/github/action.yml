name: checkride
description: Installs checkride, runs it on the store of earlier jobs, and publishes its reports

inputs:
  archive:
    description: The URL of a release archive for this runner
    required: true
  sha256:
    description: That archive's checksum, from the release's SHA256SUMS
    required: true
  args:
    description: checkride's arguments. They are split at spaces and globbed, and nothing else
    default: --strict
  name:
    description: Names this job's store and artifact. Give each job of a matrix its own
    default: gate
  working-directory:
    description: Where checkride runs
    default: .
  code-scanning:
    description: Whether to upload the findings, which needs the right to write security-events
    default: "false"

runs:
  using: composite
  steps:
    - id: install
      name: Install checkride
      shell: bash
      env:
        ARCHIVE: ${{ inputs.archive }}
        SHA256: ${{ inputs.sha256 }}
        ARGS: ${{ inputs.args }}
      run: |
        if [[ -z $ARCHIVE || -z $SHA256 ]]; then
          echo "::error::Give the inputs archive and sha256" && exit 2
        fi
        dir=$RUNNER_TEMP/checkride
        mkdir -p "$dir"
        curl --fail --location --silent --show-error --retry 3 --output "$dir.tar.gz" --url "$ARCHIVE"
        sum=$(sha256sum <"$dir.tar.gz" 2>/dev/null || shasum -a 256 <"$dir.tar.gz")
        sum=${sum%% *}
        if [[ $sum != "${SHA256%% *}" ]]; then
          echo "::error::The archive's SHA-256 is $sum, not the input sha256; see the release's SHA256SUMS"
          exit 2
        fi
        tar -xzf "$dir.tar.gz" -C "$dir" --strip-components 1
        echo "$dir/bin" >>"$GITHUB_PATH"

        restores=true saves=false
        # Some other events run a pull request's code with the default branch's right to the cache.
        case $GITHUB_EVENT_NAME in push | pull_request | schedule) saves=true ;; esac
        case $ARGS in merge\ *) restores=false saves=false ;; esac
        printf '%s\n' "build=${sum:0:16}" "restores=$restores" "saves=$saves" >>"$GITHUB_OUTPUT"

    - name: Restore the store
      if: ${{ steps.install.outputs.restores == 'true' }}
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/checkride-store
        key: checkride/${{ steps.install.outputs.build }}/${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: checkride/${{ steps.install.outputs.build }}/${{ inputs.name }}/

    - id: gate
      name: Run checkride
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CHECKRIDE_ARGS: ${{ inputs.args }}
        CHECKRIDE_CACHE_DIR: ${{ runner.temp }}/checkride-store
      run: |
        # shellcheck disable=SC2206
        args=($CHECKRIDE_ARGS)
        # A full run has just used all that is worth keeping.
        hours=6
        if [[ " ${args[*]} " == *" --changed "* ]]; then
          hours=72
          if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
            # If that is not enough to reach the base, checkride says so and runs everything.
            git fetch --quiet --no-tags --deepen=50 origin "$(git rev-parse HEAD)" || true
            if [[ $GITHUB_EVENT_NAME == merge_group ]]; then
              target=${GITHUB_REF#refs/heads/gh-readonly-queue/}
              target=${target%/*}
              git fetch --quiet --no-tags --depth=50 origin "+refs/heads/$target:refs/remotes/origin/$target" || true
            fi
          fi
        fi
        # A shard leaves the reports to `merge`.
        if [[ " ${args[*]}" != *" --shard"* ]]; then
          args+=(--annotate github --summary github --html .check/report.html)
          args+=(--junit .check/report.xml --sarif .check/report.sarif)
        fi
        status=0
        checkride "${args[@]}" || status=$?
        checkride cache prune --hours "$hours" >/dev/null || true
        echo "out=$PWD/.check" >>"$GITHUB_OUTPUT"
        if [[ -f .check/report.sarif ]]; then echo sarif=true >>"$GITHUB_OUTPUT"; fi
        exit "$status"

    - name: Save the store
      if: ${{ !cancelled() && steps.gate.outputs.out != '' && steps.install.outputs.saves == 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/checkride-store
        key: checkride/${{ steps.install.outputs.build }}/${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}

    - name: Keep the reports
      if: ${{ !cancelled() && steps.gate.outputs.out != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: checkride-${{ inputs.name }}
        path: ${{ steps.gate.outputs.out }}
        include-hidden-files: true
        overwrite: true

    - name: Upload the findings
      if: ${{ !cancelled() && steps.gate.outputs.sarif == 'true' && inputs.code-scanning == 'true' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.gate.outputs.out }}/report.sarif
