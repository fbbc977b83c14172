//! Logs as they are really saved, and what is not a log.

use super::*;

#[test]
fn saved_forms_read_alike() {
    let clean = plain("é😀", &"x".repeat(5000));
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let wide = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect();
    let expected = failures(&clean, "");
    assert_eq!(counts(&expected), ["é😀 200"]);
    let forms: [Vec<u8>; 6] = [
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
        windows.clone().into(),
        clean.replace('\n', "\r").into(),
        clean.trim_end().into(),
        format!("{clean}{{\"tool\": \"é😀\", \"error\": true").into(),
    ];
    for form in forms {
        assert_eq!(failures(form, "").receipt(), expected.receipt());
    }
}

#[test]
fn a_line_cut_anywhere_is_reported_and_costs_no_other() {
    let line = r#"{"tool": "cut", "error": true, "n": [1, {"a": "b\"\\"}, null], "z": {}}"#;
    let whole = plain("a", "x");
    let log: String = (1..line.len())
        .map(|end| format!("{}\n{whole}", &line[..end]))
        .collect();
    let run = failures(log, "");
    let cuts = line.len() - 1;
    assert_eq!(counts(run.exits(0)), [format!("a {cuts}")]);
    assert_eq!(run.list("logs")[0]["damaged_lines"], cuts);
    assert_eq!(run.list("logs")[0]["first_damaged"][1], 3);
}

#[test]
fn damage_is_told_to_a_person_too() {
    let folder = Repo::plain_folder();
    let deep = format!("{{\"a\":{}\n", "[".repeat(100_000));
    let log = [plain("a", "x").as_bytes(), b"\0\xff\n42\n", deep.as_bytes()].concat();
    folder.write("log", log);
    let run = folder.closeout("failures log");
    run.exits(0)
        .says("skipped 3 damaged lines in log: lines 2, 3, 4");
}

#[test]
fn what_is_not_a_log_never_reads_as_no_failures() {
    let other_agent = lines([
        json!({"type": "summary"}),
        json!({"type": "message", "message": {"role": "user", "content": [{"type": "tool_result", "is_error": true}]}}),
    ]);
    for (log, reason) in [
        (&b""[..], "it is empty"),
        (b"make: *** [all] Error 2\n", "no known format"),
        (b"{\"tool\": \"a\", \"ok\": false}\n", "no known format"),
        (b"{\"tool\": \"a\", \"err", "no known format"),
        (other_agent.as_bytes(), "no known format"),
        (b"\x28\xb5\x2f\xfd", "zstd -dc"),
    ] {
        let run = failures(log, "");
        run.exits(2).says(reason).never_says("\"findings\"");
    }
}

#[test]
fn an_unread_log_does_not_hide_the_others() {
    let folder = Repo::plain_folder();
    folder.write("bad.jsonl", plain("a", "xxxx"));
    folder.write("good.jsonl", plain("a", "."));
    folder.write("empty/notes.md", "");
    let run = folder.closeout("failures --format json gone.jsonl bad.jsonl empty");
    assert_eq!(counts(run.exits(2)), ["a 4"]);
    assert_eq!(run.list("unread").len(), 2);
    run.says("gone.jsonl: it does not exist")
        .says("empty: no log was found");
    let run = folder.closeout("failures gone.jsonl good.jsonl");
    run.exits(2)
        .says("incomplete")
        .never_says("no tool keeps failing");
}

#[test]
fn a_line_past_the_limit_is_refused_and_earlier_findings_stay() {
    let folder = Repo::plain_folder();
    folder.write("log", plain("a", "xxxx"));
    let file = std::fs::File::options()
        .write(true)
        .open(folder.path("log"));
    file.unwrap().set_len(257 << 20).unwrap();
    let run = folder.closeout("failures --format json log");
    run.exits(2)
        .says("line 5 is longer than the limit of 256 MiB");
    assert_eq!(counts(&run), ["a 4"]);
}

#[test]
fn joined_logs_and_values_over_several_lines_are_read() {
    let error = json!({"tool": "a", "error": true, "message": 7, "data": [1], "payload": "x"});
    let log =
        format!("{error}\u{feff}{error}{error}\n\u{feff}{error:#}\n {{\"tool\":\"a\"\n {error}\n");
    let run = failures(log, "");
    assert_eq!(counts(&run), ["a 5"]);
    assert_eq!(
        run.list("findings")[0]["lines"]
            .as_array()
            .unwrap()
            .last()
            .unwrap(),
        12
    );
    assert_eq!(run.list("logs")[0]["first_damaged"], json!([11]));
}

#[test]
fn output_that_is_not_valid_text_still_counts() {
    let log = claude_errors(4, &Value::Null).replace("PRIVATE", r"\ud83d~");
    let log = Vec::from_iter(
        log.bytes()
            .map(|byte| if byte == b'~' { 0xff } else { byte }),
    );
    assert_eq!(errors_in(log), ["Bash 4"]);
}

#[test]
fn a_call_in_a_document_is_reported_with_its_own_line() {
    let call = |id| json!({"id": id, "name": "edit", "status": "error"});
    let session = json!({"projectHash": "p", "messages": [{"toolCalls": [call("a"), call("b")]}]});
    let run = failures(format!("{session:#}"), "--threshold 0");
    assert_eq!(run.list("findings")[0]["lines"], json!([6, 11]));
}
