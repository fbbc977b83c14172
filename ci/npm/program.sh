#!/bin/sh
# Replaces itself with the program of its own name, from this platform's package. Hooks call this
# script, as its path is the same on every platform and under every package manager.

name=${0##*/}
case $0 in
*/*) folder=${0%/*} ;;
*) folder=. ;;
esac

# Programs are looked for in the system's folders too, because GUI clients run hooks with no PATH.
tool() { command -p "$@" 2>/dev/null || command "$@"; }

if [ -L "$0" ]; then
    link=$(tool readlink -- "$0") || exit 127
    case $link in
    /*) folder=${link%/*} ;;
    *) folder=$folder/${link%/*} ;;
    esac
fi

system=$(tool uname -sm)
suffix=
case $system in
'Linux x86_64') platforms=linux-x64 ;;
'Linux aarch64') platforms=linux-arm64 ;;
# Under Rosetta, Node and the shell can disagree about the processor.
'Darwin arm64') platforms='darwin-arm64 darwin-x64' ;;
'Darwin x86_64') platforms='darwin-x64 darwin-arm64' ;;
MINGW* | MSYS* | CYGWIN*) platforms=win32-x64 suffix=.exe ;;
*) platforms= ;;
esac

# Node's own search: node_modules in each folder above the real place of this script.
folder=$(CDPATH='' cd -P -- "$folder" && pwd) || exit 127
while [ -n "$folder" ]; do
    folder=${folder%/*}
    for platform in $platforms; do
        program=$folder/node_modules/closeout-$platform/bin/$name$suffix
        [ ! -x "$program" ] || exec "$program" "$@"
    done
done

if [ -n "$platforms" ]; then
    echo "closeout: the package closeout-${platforms%% *}, which holds the programs, is not installed." >&2
    echo "Install the dependencies again on this system, with the optional ones: npm install --include=optional" >&2
else
    echo "closeout: npm has no programs for $system. Build them with Cargo." >&2
fi
exit 127
