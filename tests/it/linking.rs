//! What `build.rs` asks of the linker for a release.

use std::process::Command;

#[test]
fn gnu_ld_is_spared_the_order_of_functions() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("script");
    let root = env!("CARGO_MANIFEST_DIR");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "build.rs", "-o"]);
    let built = rustc.arg(&script).current_dir(root).status().unwrap();
    assert!(built.success());

    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let run = Command::new(script)
        .env("OUT_DIR", folder.path())
        .envs([
            ("RUSTC", "rustc"),
            ("PROFILE", "release"),
            ("TARGET", &target),
            ("CARGO_CFG_TARGET_OS", "linux"),
            ("CARGO_CFG_TARGET_ENV", "gnu"),
            ("CARGO_MANIFEST_DIR", root),
            ("CARGO_ENCODED_RUSTFLAGS", "-Clink-arg=-fuse-ld=bfd"),
        ])
        .output()
        .unwrap();
    let orders = String::from_utf8(run.stdout).unwrap();
    assert!(orders.contains("closeout-pre-push=-no-pie"), "{orders}");
    assert!(!orders.contains("closeout-pre-push=-T"), "{orders}");
}
