#!/usr/bin/env bash
# Runs one of Wine's commands in $WINEPREFIX, with a deadline and, where that is allowed, no network.
set -euo pipefail
# Debian's Wine looks for its server under TMPDIR, which each test sets for itself.
export TMPDIR=$WINEPREFIX LC_ALL=C.UTF-8 WINEDEBUG=-all
# The first two would be offered for download, and the third writes to the user's menus.
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
offline=(unshare --net)
"${offline[@]}" true 2>/dev/null || offline=()
exec timeout --kill-after 10 300 "${offline[@]}" "$@"
