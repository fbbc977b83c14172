#!/usr/bin/env bash
# Usage: with-wine.sh PROGRAMS COMMAND...
# Runs COMMAND beside a Wine of its own, in which the tests of tests/it/windows run the Windows
# programs in the folder PROGRAMS.
set -euo pipefail
wine=$(dirname "$0")/wine.sh
CLOSEOUT_TEST_WINDOWS_PROGRAMS=$(realpath "$1")
WINEPREFIX=$(mktemp -d)
export CLOSEOUT_TEST_WINDOWS_PROGRAMS WINEPREFIX

# A server belongs to one prefix, so this ends no other Wine.
clean_up() {
    bash "$wine" wineserver --kill || true
    bash "$wine" wineserver --wait || true
    rm -rf "$WINEPREFIX"
}
trap clean_up EXIT

# Wine's services start now and stay. Started by a test, they would hold its pipes open.
{ bash "$wine" wineserver --persistent && bash "$wine" wine wineboot --init; } </dev/null >"$WINEPREFIX/log" 2>&1 || {
    cat "$WINEPREFIX/log" >&2
    exit 1
}
"${@:2}"
