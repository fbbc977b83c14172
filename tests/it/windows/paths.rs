//! The ways in which Windows spells a path, in `mirror`, `supply` and elsewhere.

use super::{ASK, Windows, assert_outcome, with_check};
use crate::support::Repo;

#[test]
fn a_mirror_is_found_under_each_spelling_and_read_to_any_depth() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = Repo::plain_folder();
    let top = windows.path(&repo, "..");
    let long = format!("{}file", "a-folder-with-a-long-name/".repeat(12));
    repo.write(format!("../live/{long}"), "new");
    for copy in [
        r"..\copy".to_owned(),
        format!(r"{top}\copy"),
        format!("{top}/copy").replace('\\', "/"),
        format!(r"\\?\{top}\copy"),
        r"%Backups%\copy".to_owned(),
    ] {
        let keys = format!("kind = 'mirror'\nsource = '../live'\ncopies = '{copy}'");
        repo.write_policy(&format!("[checks.it]\nrequired = 'merge'\n{keys}"));
        for (content, outcome) in [("new", "pass"), ("old", "fail")] {
            repo.write(format!("../copy/{long}"), content);
            let gate = windows.closeout(&repo, ASK).env("BACKUPS", &top);
            assert_outcome(&gate.run(), outcome);
        }
    }
}

#[test]
fn a_variables_name_can_end_in_x86() {
    let repo = with_check("kind = 'file'\npath = '%NoFiles(x86)%/app'");
    let run = repo.closeout(ASK);
    assert_outcome(run.says("NoFiles(x86) is not set"), "unknown");
}

#[test]
fn a_path_with_wildcards_takes_backslashes() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = with_check(
        r"kind = 'artifact'
        path = '..\dist\*\*.bin'",
    );
    repo.write("../dist/x64/app.bin", "app");
    assert_outcome(&windows.closeout(&repo, ASK).run(), "pass");

    let repo = with_check(
        r"kind = 'recorded'
        run = ['./test']
        junit = '..\out\*\TEST-*.xml'",
    );
    let report = "<testsuite><testcase name='a'/></testsuite>";
    repo.write("../report", report);
    let script = "@mkdir ..\\out\\app\r\n@type ..\\report >..\\out\\app\\TEST-a.xml\r\n";
    repo.commit_file("test.cmd", script);
    windows.closeout(&repo, "record it").run().exits(0);
    assert_outcome(&windows.gate(&repo, "--check it"), "pass");
}

/// Wine takes a folder of its prefix for a share. Windows would need a server.
#[cfg(unix)]
#[test]
fn a_repository_and_a_mirror_can_lie_on_a_share() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = with_check("kind = 'mirror'\nsource = '../live'\ncopies = '\\\\nas\\all\\copy'");
    let server = windows.wine_prefix.as_ref().unwrap();
    let server = server.join("dosdevices/unc/nas");
    std::fs::create_dir_all(&server).unwrap();
    let _ = std::fs::remove_file(server.join("all"));
    std::os::unix::fs::symlink(repo.path(".."), server.join("all")).unwrap();
    repo.write("../live/a", "new");
    for (content, outcome) in [("new", "pass"), ("old", "fail")] {
        repo.write("../copy/a", content);
        let on_share = windows.closeout(&repo, r"-C \\nas\all\work");
        assert_outcome(&on_share.args(ASK).run(), outcome);
    }
}

fn with_skill() -> Repo {
    let repo = with_check("kind = 'supply'\nsource = 'skills'\ninstalled = '..\\installed'");
    repo.commit_file("skills/pdf/bin/run", "one\n");
    repo
}

#[test]
fn an_installed_copy_is_compared_with_its_sources_history() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = with_skill();
    repo.commit_file("skills/pdf/bin/run", "two\n");
    for (content, outcome) in [("two\n", "pass"), ("one\n", "pass"), ("damaged", "fail")] {
        repo.write("../installed/pdf/bin/run", content);
        assert_outcome(&windows.closeout(&repo, ASK).run(), outcome);
    }
}

/// Wine cannot make a junction.
#[cfg(windows)]
#[test]
fn a_junction_is_an_installed_link() {
    let (windows, repo) = (Windows::find().unwrap(), with_skill());
    repo.commit_file("skills/other/run", "other\n");
    repo.write("../installed/other/run", "other\n");
    let ends = ["../installed/pdf", "skills/pdf"].map(|path| windows.path(&repo, path));
    let link = repo.command("cmd").args("/c mklink /j").args(ends);
    link.run().exits(0);
    repo.write("skills/pdf/bin/run", "not committed\n");
    assert_outcome(&windows.closeout(&repo, ASK).run(), "pass");
    repo.git("rm -rf skills/pdf");
    let run = windows.closeout(&repo, ASK).run();
    run.has("supply_drift").says("was deleted");
}

#[test]
fn a_local_remote_is_the_same_under_each_spelling() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = Repo::topic_with_policy("[repository]\nidentity = '../origin.git'");
    let path = windows.path(&repo, "../origin.git");
    let url = format!("file:///{}", path.replace('\\', "/"));
    for same in [&path, &url] {
        repo.git(["remote", "set-url", "origin", same]);
        windows.gate(&repo, "").exits(0).lacks("remote_mismatch");
    }
    repo.git(["remote", "set-url", "origin", &url.replace("origin.", "x.")]);
    windows.gate(&repo, "").has("remote_mismatch");
}
