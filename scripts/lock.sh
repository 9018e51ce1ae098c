#!/bin/sh
# Rewrites requirements.lock. uv's own lock holds the download addresses of whichever index made
# it, so it is not kept; `exclude-newer` in pyproject.toml makes uv resolve to these same versions.
set -e
cd "$(dirname "$0")/.."
uv export --quiet --upgrade --all-groups --all-extras --no-emit-project --no-hashes --no-annotate \
    --no-header --format requirements.txt --output-file requirements.lock
