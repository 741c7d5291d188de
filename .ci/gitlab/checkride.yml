# A job to extend. It installs checkride, runs it on the store of earlier jobs, and publishes its
# reports. Set CHECKRIDE_ARCHIVE and CHECKRIDE_SHA256, and set up your own tools in before_script.
.checkride:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      variables:
        CHECKRIDE_SEED_POLICY: pull
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    CHECKRIDE_ARGS: --strict
    CHECKRIDE_SEED_POLICY: push
    # A reused checkout could hold another branch's store.
    GIT_STRATEGY: clone
  # GitLab caches only what is in the checkout, and .git is the one place that no commit can fill.
  cache:
    - key: checkride-$CI_JOB_NAME_SLUG-$CI_MERGE_REQUEST_IID
      paths: [.git/checkride-store]
      when: always
    # The default branch's store, for merge requests. Any pipeline can write this copy, so the
    # default branch never reads it.
    - key: checkride-seed-$CI_JOB_NAME_SLUG
      paths: [.git/checkride-seed]
      unprotect: true
      policy: $CHECKRIDE_SEED_POLICY
      when: always
  script:
    - |
      (
        set -e
        : "${CHECKRIDE_ARCHIVE:?set it to the URL of a release archive}"
        : "${CHECKRIDE_SHA256:?set it to the checksum of that archive, from SHA256SUMS}"
        work=$(mktemp -d)
        trap 'rm -rf "$work"' EXIT
        if command -v curl >/dev/null; then
          curl --fail --location --silent --show-error --retry 3 --output "$work/archive" --url "$CHECKRIDE_ARCHIVE"
        else
          wget -q -O "$work/archive" -- "$CHECKRIDE_ARCHIVE"
        fi
        sum=$(sha256sum <"$work/archive" 2>/dev/null || shasum -a 256 <"$work/archive")
        if [ "${sum%% *}" != "${CHECKRIDE_SHA256%% *}" ]; then
          echo "The archive's SHA-256 is ${sum%% *}, not CHECKRIDE_SHA256; see the release's SHA256SUMS" >&2
          exit 2
        fi
        tar -xzf "$work/archive" -C "$work" --strip-components 1

        export CHECKRIDE_CACHE_DIR="$work/store"
        for saved in .git/checkride-store .git/checkride-seed; do
          if [ -d "$saved" ] && [ ! -d "$work/store" ]; then mv "$saved" "$work/store"; fi
          rm -rf "$saved"
        done
        status=0
        # shellcheck disable=SC2086
        "$work/bin/checkride" $CHECKRIDE_ARGS --html .check/report.html \
          --junit .check/report.xml --code-quality .check/code-quality.json || status=$?
        if [ -d "$work/store" ]; then
          # A full run has just used all that is worth keeping.
          case " $CHECKRIDE_ARGS " in *" --changed "*) hours=72 ;; *) hours=6 ;; esac
          "$work/bin/checkride" cache prune --hours "$hours" >/dev/null || true
          if [ "$CHECKRIDE_SEED_POLICY" = push ]; then cp -R "$work/store" .git/checkride-seed; fi
          mv "$work/store" .git/checkride-store
        fi
        exit "$status"
      )
  artifacts:
    when: always
    paths: [.check/]
    reports:
      junit: .check/report.xml
      codequality: .check/code-quality.json
