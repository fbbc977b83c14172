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
    let order = Path::new(&variable("CARGO_MANIFEST_DIR")).join(ORDER);
    let mut wanted = vec![format!("-T{}", order.display())];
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

/// Linkers differ, so an argument is used only if a small program links and runs with it.
fn works_with<'a>(arguments: impl Iterator<Item = &'a String>) -> bool {
    let folder = PathBuf::from(variable("OUT_DIR"));
    let (source, program) = (folder.join("probe.rs"), folder.join("probe"));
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
