//! Repositories as people really have them give the answers of a plain clone, and are not written to.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::{Value, json};

use crate::support::{CLOSEOUT, KIB, PRE_PUSH, Repo, Run, Snapshot, filler, skip};

const POLICY: &str = "[budget]\nmax_file_size = '64 KiB'\nmax_files = 100\nmax_tree_size = '1 MiB'\n\
                      max_growth = '1 MiB'\nforbid = ['*.log']\n[checks.seen]\nkind = 'attested'";
const ODD_NAMES: [&[u8]; 3] = [
    b"odd/with space.log",
    b"odd/with\nnewline.log",
    b"odd/not-utf8-\xff.log",
];

/// `origin.git` with a `main`, and a `topic` that breaks several rules and conflicts with it.
fn publish(init_options: &str) -> Repo {
    let source = Repo::plain_folder();
    source.git(format!("init --template= {init_options}"));
    source.git(format!(
        "init --template= --bare {init_options} ../origin.git"
    ));
    source.write("src/lib.txt", "one\ntwo\n");
    source.write("docs/guide.txt", "guide\n");
    source.write("docs/deep/page.txt", "page\n");
    source.commit_policy(POLICY);
    source.git("switch -c topic");
    source.commit_file("docs/large.bin", filler("large", 100 * KIB));
    source.commit_removal("docs/large.bin");
    for name in ODD_NAMES {
        source.write(OsStr::from_bytes(name), "log\n");
    }
    source.commit_file("src/lib.txt", "one\ntopic\n");
    source.git("switch main");
    source.commit_file("src/lib.txt", "one\nmain\n");
    source.git("push ../origin.git main topic");
    source
}

/// A clone on `topic`, which the remote then no longer has.
fn clone(init_options: &str, clone_options: &str) -> Repo {
    let source = publish(init_options);
    source.git(format!(
        "clone --template= --branch topic {clone_options} file://{} ../clone",
        source.origin().location()
    ));
    let clone = source.sibling("clone");
    let remote = clone.git("remote");
    clone.git(format!("push {remote} :topic"));
    clone
}

/// A receipt without what differs between clones: ids, times and names of places.
fn essence(run: &Run) -> Value {
    let findings = run
        .list("findings")
        .iter()
        .map(|f| json!([f["code"], f["convergence"], f["path"], f["path_hex"]]));
    json!({"status": run.status, "findings": findings.collect::<Vec<_>>(), "budget": run.check("budget")["facts"]})
}

/// What the hook, `doctor` and `size` say, once it is shown that they wrote nothing.
#[track_caller]
fn answers(repo: &Repo) -> Value {
    let remote = repo.git("remote");
    let url = repo.git(format!("remote get-url --push {remote}"));
    let tip = repo.id("HEAD");
    let input = format!("HEAD {tip} refs/heads/topic {}\n", "0".repeat(tip.len()));
    let sandbox = Snapshot::of(repo.sibling("").root());
    let hook = repo
        .command(PRE_PUSH)
        .args(["--format", "json", &remote, &url])
        .stdin(input)
        .run();
    let doctor = repo.doctor("--check admission,budget --freshness probe");
    let size = repo.closeout("size HEAD --format json");
    sandbox.assert_unchanged();
    let objects = &size.exits(0).receipt()["objects"];
    let size = json!([
        objects["commit"]["count"],
        objects["tree"]["count"],
        objects["blob"]["count"],
        objects["blob"]["bytes"]
    ]);
    json!({"hook": essence(&hook), "doctor": essence(&doctor), "size": size})
}

#[track_caller]
fn assert_like_plain(repo: &Repo) {
    static PLAIN: std::sync::OnceLock<Value> = std::sync::OnceLock::new();
    assert_eq!(
        &answers(repo),
        PLAIN.get_or_init(|| answers(&clone("", "")))
    );
}

/// As [`assert_like_plain`], and then real work in the worktree is still seen.
#[track_caller]
fn assert_worktree_like_plain(repo: &Repo) {
    assert_like_plain(repo);
    repo.write("src/lib.txt", "edited\n");
    repo.write("src/staged.txt", "new\n");
    repo.git("add src/staged.txt");
    repo.git("rm --cached --quiet .closeout.toml");
    assert_eq!(repo.doctor("").fact("admission", "dirty_paths"), 3);
}

fn has_reftable() -> bool {
    let is_known = Repo::plain_folder()
        .try_git("init --ref-format=reftable")
        .status
        == 0;
    if !is_known {
        skip("reftable needs git 2.45");
    }
    is_known
}

#[test]
fn a_plain_clone_is_the_yardstick() {
    let repo = clone("", "");
    let push = repo.dry_push("origin topic");
    push.exits(1)
        .has_only(&["file_too_large", "forbidden_path"]);
    let hex: Vec<_> = push
        .findings("forbidden_path")
        .iter()
        .filter_map(|f| f["path_hex"].as_str())
        .collect();
    assert_eq!(
        hex,
        [ODD_NAMES[2]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()]
    );
    let codes = [
        "behind_base",
        "file_too_large",
        "forbidden_path",
        "merge_conflict",
        "unpushed_commits",
    ];
    repo.doctor("--check admission,budget --freshness probe")
        .has_only(&codes);
    assert_eq!(answers(&repo)["size"][0], 4);
    assert_worktree_like_plain(&repo);
}

#[test]
fn sha256() {
    assert_worktree_like_plain(&clone("--object-format=sha256", ""));
}

#[test]
fn reftable() {
    if has_reftable() {
        let repo = clone("", "--ref-format=reftable");
        assert_like_plain(&repo.add_worktree("linked"));
        repo.gate("--target topic~2 --base origin/main~")
            .has("file_too_large");
        assert_worktree_like_plain(&repo);
    }
}

#[test]
fn a_linked_worktree() {
    assert_worktree_like_plain(&clone("", "").add_worktree("linked"));
}

#[test]
fn a_bare_repository() {
    assert_like_plain(&clone("", "--bare"));
}

#[test]
fn sparse_checkout_and_sparse_index() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let repo = clone("", "");
        repo.git(format!("sparse-checkout set --cone {index} src"));
        assert!(!repo.path("docs").exists());
        assert_worktree_like_plain(&repo);
    }
}

#[test]
fn a_split_index() {
    let repo = clone("", "--config core.splitIndex=true");
    repo.git("update-index --split-index");
    assert_worktree_like_plain(&repo);
}

#[test]
fn alternates() {
    let repo = clone("", "--reference ../origin.git");
    assert!(repo.git("count-objects -v").contains("in-pack: 0"));
    assert_worktree_like_plain(&repo);
}

#[test]
fn replace_refs_hide_nothing() {
    let repo = clone("", "");
    repo.git([
        "replace",
        &repo.id("HEAD~2:docs/large.bin"),
        &repo.id("HEAD:docs/guide.txt"),
    ]);
    repo.git("replace --graft HEAD origin/main");
    assert_like_plain(&repo);
}

#[test]
fn autocrlf() {
    let repo = clone("", "--config core.autocrlf=true");
    assert_eq!(repo.read("src/lib.txt"), "one\r\ntopic\r\n");
    repo.command("touch")
        .args("-t 200101010000 src/lib.txt")
        .run()
        .exits(0);
    assert_worktree_like_plain(&repo);
}

#[test]
fn a_detached_head() {
    let repo = clone("", "");
    repo.git("switch --detach");
    assert_worktree_like_plain(&repo);
}

#[test]
fn an_unborn_head_beside_other_branches() {
    let repo = clone("", "");
    repo.git("switch --orphan unborn");
    let before = repo.snapshot();
    repo.doctor("").exits(3).has("target_not_found");
    repo.gate("--target topic").exits(1).has("merge_conflict");
    repo.closeout("size").exits(0);
    before.assert_unchanged();
    repo.dry_push("origin topic")
        .has_only(&["file_too_large", "forbidden_path"]);
}

#[test]
fn a_remote_not_named_origin() {
    assert_worktree_like_plain(&clone("", "--origin company"));
}

#[test]
fn a_push_url_that_differs_from_the_fetch_url() {
    let repo = clone("", "");
    repo.git("init --bare ../elsewhere.git");
    repo.git("remote set-url --push origin ../elsewhere.git");
    assert_like_plain(&repo);
}

#[test]
fn a_run_from_a_subfolder() {
    let repo = clone("", "");
    let subfolder = repo.sibling("clone/docs/deep");
    assert_like_plain(&subfolder);
    repo.write("src/lib.txt", "edited\n");
    repo.write("untracked", "new\n");
    assert_eq!(subfolder.doctor("").fact("admission", "dirty_paths"), 2);
}

#[test]
fn a_folder_whose_name_needs_quoting() {
    let repo = clone("", "");
    let name = "it's a $folder\nof mine";
    std::fs::rename(repo.root(), repo.sibling(name).root()).unwrap();
    let repo = repo.sibling(name).with_hook();
    repo.try_git("push origin topic")
        .exits(1)
        .says("file_too_large");
    assert_worktree_like_plain(&repo);
}

#[test]
fn a_submodule_is_dirty_only_when_it_has_changed() {
    let repo = Repo::topic();
    repo.git("submodule add ../origin.git vendor");
    repo.commit("Add a submodule");
    let before = repo.snapshot();
    repo.doctor("").lacks("dirty_worktree");
    repo.closeout("size").exits(0);
    before.assert_unchanged();
    repo.dry_push("origin topic").is_clean();

    let vendor = repo.sibling("work/vendor");
    vendor.write("untracked", "new");
    repo.doctor("").has("dirty_worktree");
    vendor.commit("Move on");
    repo.doctor("").has("dirty_worktree");
    vendor
        .doctor("")
        .lacks("dirty_worktree")
        .has("unpushed_commits");
}

#[test]
fn an_lfs_file_that_was_merely_touched_is_not_dirty() {
    let repo = Repo::topic();
    if repo.try_git("lfs install --local").status != 0 {
        return skip("git-lfs is not installed");
    }
    repo.git("lfs track *.bin");
    repo.commit_file("asset.bin", filler("one", 4 * KIB));
    repo.command("touch")
        .args("-t 200101010000 asset.bin")
        .run()
        .exits(0);
    let before = repo.snapshot();
    repo.doctor("")
        .lacks("dirty_worktree")
        .lacks("lfs_pointer_missing");
    before.assert_unchanged();
    repo.write("asset.bin", filler("two", 4 * KIB));
    repo.doctor("").has("dirty_worktree");
}

#[test]
fn shallow_and_partial_clones_say_what_they_cannot_know_and_fetch_nothing() {
    for options in ["--depth 1 --no-single-branch", "--filter=blob:none"] {
        let source = publish("");
        source.origin().git("config uploadpack.allowFilter true");
        source.git(format!(
            "clone --branch topic {options} file://{} ../clone",
            source.origin().location()
        ));
        let repo = source.sibling("clone");
        let before = repo.snapshot();
        repo.gate("--freshness probe")
            .exits(1)
            .has("history_incomplete");
        repo.command(CLOSEOUT).args("size").run().says("incomplete");
        before.assert_unchanged();
    }
}
