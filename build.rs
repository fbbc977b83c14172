//! Links `closeout-pre-push` so that it starts quickly on Linux, since every push waits for it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Puts the functions that a push runs side by side, so that few pages of code are mapped.
const ORDER: &str = "ci/link/order.ld";
/// Spares loading libgcc_s, which is needed only to unwind.
const OWN_UNWINDER: &str = "-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state";
/// Spares some 14,000 relocations. The program that reads others' pushes, `closeout`, stays
/// position-independent.
const FIXED_ADDRESS: &str = "-no-pie";

const PROBE: &str = "fn main() { std::panic::catch_unwind(|| panic!()).unwrap_err(); }";

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn main() {
    println!("cargo::rerun-if-changed={ORDER}");
    if variable("CARGO_CFG_TARGET_OS") != "linux" || variable("PROFILE") != "release" {
        return;
    }
    let mut wanted = Vec::new();
    if links_with_lld() {
        let order = Path::new(&variable("CARGO_MANIFEST_DIR")).join(ORDER);
        wanted.push(format!("-T{}", order.display()));
    }
    let is_static = variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if variable("CARGO_CFG_TARGET_ENV") == "gnu" && !is_static {
        wanted.extend([OWN_UNWINDER, FIXED_ADDRESS].map(str::to_owned));
    }
    let mut taken = Vec::new();
    for argument in wanted {
        if works_with(taken.iter().chain([&argument])) {
            println!("cargo::rustc-link-arg-bin=closeout-pre-push={argument}");
            taken.push(argument);
        }
    }
}

/// GNU ld takes the order too, but needs more than ten minutes for it where LLD needs seconds.
fn links_with_lld() -> bool {
    const MARK: &[u8] = b"Linker: LLD";
    let is_marked = |program: Vec<u8>| program.windows(MARK.len()).any(|bytes| bytes == MARK);
    works_with([].iter()) && std::fs::read(probe()).is_ok_and(is_marked)
}

fn probe() -> PathBuf {
    Path::new(&variable("OUT_DIR")).join("probe")
}

/// Linkers differ, so an argument is used only if a small program links and runs with it.
fn works_with<'a>(arguments: impl Iterator<Item = &'a String>) -> bool {
    let (source, program) = (probe().with_extension("rs"), probe());
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg("-o").arg(&program);
    rustc.args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(arguments.map(|argument| format!("-Clink-arg={argument}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|run| run.status.success());
    std::fs::write(&source, PROBE).is_ok()
        && succeeds(&mut rustc)
        && succeeds(&mut Command::new(program))
}
