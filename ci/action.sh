#!/usr/bin/env bash
# The steps of action.yml: find a closeout program, build one if need be, and run it.
# Inputs arrive as INPUT_* variables. macOS runners have bash 3.2.
set -euo pipefail

source_root=$(cd "$GITHUB_ACTION_PATH/.." && pwd)
program=closeout
[[ $RUNNER_OS != Windows ]] || program=closeout.exe

# A message never quotes an input, which could hold a workflow command.
fail() {
    echo "::error title=closeout::$1"
    exit 2
}

set_output() {
    [[ $2 != *[$'\r\n']* ]] || fail "The path for the output $1 holds a line break."
    echo "$1=$2" >>"$GITHUB_OUTPUT"
}

sha256() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}

archive_name() {
    case $RUNNER_OS-$RUNNER_ARCH in
    Linux-X64) echo closeout-x86_64-unknown-linux-musl.tar.gz ;;
    Linux-ARM64) echo closeout-aarch64-unknown-linux-musl.tar.gz ;;
    macOS-X64) echo closeout-x86_64-apple-darwin.tar.gz ;;
    macOS-ARM64) echo closeout-aarch64-apple-darwin.tar.gz ;;
    Windows-X64) echo closeout-x86_64-pc-windows-msvc.zip ;;
    esac
}

# Leaves the release's archive and checksums in the current folder, or fails.
download() {
    local url=$GITHUB_SERVER_URL/$INPUT_ACTION_REPOSITORY/releases/download/v$1 file
    for file in SHA256SUMS "$2"; do
        curl --fail --silent --show-error --location --retry 2 --connect-timeout 20 \
            --max-time 120 --output "$file" "$url/$file" || return 1
    done
}

unpack() {
    local expected
    expected=$(tr -d '\r' <SHA256SUMS | awk -v name="$1" '$2 == name || $2 == "*" name { print $1 }')
    [[ $expected == "$(sha256 <"$1")" ]] ||
        fail "$1 does not match the release's SHA256SUMS, so it was not run. Run the job again, and report this if it stays so."
    if [[ $1 == *.zip ]]; then unzip -q "$1"; else tar -xzf "$1"; fi
}

source_digest() {
    cd "$source_root"
    find Cargo.toml Cargo.lock src hooks templates -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | sha256
}

find_program() {
    local wanted=${INPUT_VERSION#v} installed own version archive folder key
    if [[ -n $INPUT_BINARY ]]; then
        [[ -f $INPUT_BINARY && -x $INPUT_BINARY ]] || fail "The input binary names no program. Give the path of closeout."
        set_output binary "$(cd "$(dirname -- "$INPUT_BINARY")" && pwd)/$(basename -- "$INPUT_BINARY")"
        return
    fi
    [[ -z $wanted || $wanted =~ ^[0-9]+\.[0-9]+\.[0-9]+[-+.0-9A-Za-z]*$ ]] || fail "The input version must look like 1.2.3."
    if installed=$(command -v closeout) && [[ -z $wanted || $("$installed" --version) == "closeout $wanted" ]]; then
        set_output binary "$installed"
        return
    fi

    own=$(awk -F '"' '/^version = / { print $2; exit }' "$source_root/Cargo.toml")
    version=${wanted:-$own}
    archive=$(archive_name)
    cd "$RUNNER_TEMP"
    cd "$(mktemp -d closeout-download-XXXXXX)"
    # An action that is used by its path has no repository.
    if [[ -n $archive && -n $INPUT_ACTION_REPOSITORY ]] && download "$version" "$archive"; then
        unpack "$archive"
        set_output binary "$PWD/$program"
        return
    fi

    [[ $version == "$own" ]] || fail "Release $version could not be downloaded, and this action's source is $own. Correct the input version, or leave it out."
    echo "No release could be downloaded for this runner, so closeout is built from source."
    key=closeout-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-any}-$(source_digest)
    folder=$RUNNER_TEMP/closeout-build
    set_output cache-key "$key"
    set_output folder "$folder"
    set_output binary "$folder/$program"
}

build_program() {
    command -v cargo >/dev/null || fail "Building closeout takes Rust, and cargo is not installed. Install it, or set the input binary."
    # From here, cargo reads no configuration of the repository that is being judged.
    cd "$source_root"
    cargo build --release --locked --bin closeout --target-dir "$RUNNER_TEMP/closeout-target"
    mkdir -p "$INPUT_FOLDER"
    cp "$RUNNER_TEMP/closeout-target/release/$program" "$INPUT_FOLDER/"
}

add_option() {
    [[ -z $2 ]] || arguments+=("--$1=$2")
}

# Adds the flag $1 if the input $2, whose value is $3, is $4.
add_switch() {
    [[ $3 == true || $3 == false ]] || fail "The input $2 must be true or false."
    [[ $3 != "$4" ]] || arguments+=("--$1")
}

# A gate must not go on without them: an earlier pass on this runner would hide a later failure.
fetch_evidence() {
    case ${INPUT_FETCH_EVIDENCE:-false} in
    true) ;;
    false) return ;;
    *) fail "The input fetch-evidence must be true or false." ;;
    esac
    "$INPUT_BINARY" evidence fetch -C "$INPUT_DIRECTORY" && return
    local message="The records could not be fetched. Let the checkout keep its credentials, and run the job again."
    [[ $INPUT_ENFORCE == none ]] || fail "$message"
    echo "::warning title=closeout::$message"
}

run_program() {
    local arguments=("$INPUT_COMMAND" -C "$INPUT_DIRECTORY")
    add_option enforce "$INPUT_ENFORCE"
    add_option annotate "$INPUT_ANNOTATE"
    add_option owner "$INPUT_OWNER"
    add_option check "$INPUT_CHECK"
    add_option stage "$INPUT_STAGE"
    add_option freshness "$INPUT_FRESHNESS"
    add_option policy-from "$INPUT_POLICY_FROM"
    add_option evidence-dir "$INPUT_EVIDENCE_DIR"
    add_switch strict strict "$INPUT_STRICT" true
    add_switch comment comment "$INPUT_COMMENT" true
    add_switch no-check-runs check-runs "$INPUT_CHECK_RUNS" false
    case $INPUT_COMMAND in
    ci)
        fetch_evidence
        exec "$INPUT_BINARY" "${arguments[@]}"
        ;;
    report) exec "$INPUT_BINARY" "${arguments[@]}" --publish -- "$INPUT_RECEIPTS" ;;
    install) native_path "$(dirname "$INPUT_BINARY")" >>"$GITHUB_PATH" ;;
    *) fail "The input command must be ci, report or install." ;;
    esac
}

native_path() {
    if command -v cygpath >/dev/null; then cygpath --windows "$1"; else echo "$1"; fi
}

"$1_program"
