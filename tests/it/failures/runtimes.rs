//! Gemini CLI's and Copilot CLI's logs, and the hook under each runtime but Claude Code.

use super::*;

const SHELL: &str = "run_shell_command";
const EXIT_1: &str = "Output: PRIVATE\nExit Code: 1\nProcess Group PGID: 7";

fn gemini(id: usize, tool: &str, status: &str, response: Value) -> Value {
    let result = json!([{"functionResponse": {"name": tool, "response": response}}]);
    let call = json!({"id": format!("c{id}"), "name": tool, "result": result, "status": status});
    json!({"id": format!("m{id}"), "type": "gemini", "content": "", "toolCalls": [call]})
}

fn gemini_document(messages: &[Value]) -> String {
    format!(
        "{:#}",
        json!({"sessionId": "s1", "projectHash": "p", "messages": messages})
    )
}

/// A session's header, and each call with the data of its end.
fn copilot(calls: impl IntoIterator<Item = (&'static str, Value)>) -> String {
    let mut events = vec![json!({"type": "session.start", "data": {"sessionId": "s1"}})];
    for (id, (tool, mut data)) in calls.into_iter().enumerate() {
        let start = json!({"toolCallId": id.to_string(), "toolName": tool, "parentToolCallId": data["parentToolCallId"]});
        data["toolCallId"] = id.to_string().into();
        events.push(json!({"type": "tool.execution_start", "data": start}));
        events.push(json!({"type": "tool.execution_complete", "data": data}));
    }
    lines(events)
}

fn printed(text: &str) -> Value {
    json!({"success": true, "result": {"content": text}})
}

#[test]
fn gemini_is_read_as_one_document_and_as_lines() {
    let old = "Output: x\nError: (none)\nExit Code: 2\nSignal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 7";
    let messages = [
        gemini(0, SHELL, "success", json!({"output": EXIT_1})),
        gemini(1, SHELL, "success", json!({"output": old})),
        gemini(
            2,
            SHELL,
            "success",
            json!({"output": old.replace("Code: 2", "Code: 0")}),
        ),
        gemini(
            3,
            SHELL,
            "success",
            json!({"output": "Output: x\nExit Code: 1\nok\nProcess Group PGID: 7"}),
        ),
        gemini(
            4,
            SHELL,
            "cancelled",
            json!({"error": "User did not allow tool call"}),
        ),
        gemini(
            5,
            SHELL,
            "error",
            json!({"error": "Tool execution denied by policy."}),
        ),
        gemini(6, "read_file", "success", json!({"output": EXIT_1})),
        gemini(7, "replace", "error", json!({"error": "Failed to edit"})),
    ];
    let header = json!({"sessionId": "s1", "projectHash": "p"});
    let pending = gemini(7, "replace", "executing", Value::Null);
    let repeated = json!({"$set": {"messages": messages}});
    let as_lines = lines(
        [header, pending]
            .into_iter()
            .chain(messages.clone())
            .chain([repeated]),
    );
    for log in [gemini_document(&messages), as_lines] {
        let run = failures(log, "--threshold 0");
        assert_eq!(
            counts(run.never_says("PRIVATE")),
            ["replace 1", "run_shell_command 2"]
        );
        assert_eq!(run.list("logs")[0]["format"], "gemini");
        assert_eq!(run.list("logs")[0]["results"], 8);
        assert_eq!(run.list("findings")[0]["session"], "s1");
    }
    failures(r#"{"messages": [{"type": "other", "toolCalls": []}]}"#, "").exits(2);
}

#[test]
fn copilot_counts_failed_calls_and_exit_codes() {
    let failed =
        |code: &str| json!({"success": false, "error": {"message": "PRIVATE", "code": code}});
    let log = copilot([
        ("bash", printed("PRIVATE\n<exited with exit code 1>")),
        (
            "bash",
            printed("PRIVATE\n<shellId: 2 completed with exit code 127>"),
        ),
        (
            "bash",
            printed("<exited with exit code 1>\n<exited with exit code 0>"),
        ),
        ("bash", failed("denied")),
        ("bash", failed("rejected")),
        ("view", printed("<exited with exit code 1>")),
        ("edit", failed("failure")),
        (
            "edit",
            json!({"success": false, "parentToolCallId": "task"}),
        ),
    ]);
    let run = failures(log, "--threshold 0");
    assert_eq!(
        counts(run.never_says("PRIVATE")),
        ["bash 2", "edit 1", "edit 1"]
    );
    assert_eq!(run.list("logs")[0]["format"], "copilot");
}

/// What the hook says, given this log where each runtime keeps it.
fn advice(log: &str, mut payload: Value) -> String {
    let (folder, path) = (Repo::plain_folder(), "session-state/s1/events.jsonl");
    folder.write(path, log);
    if payload["sessionId"].is_null() {
        payload["session_id"] = "s1".into();
        payload["transcript_path"] = json!(folder.path(path));
    }
    let command = folder.command(CLOSEOUT).args("hook agent");
    let run = command
        .env("COPILOT_HOME", folder.root())
        .stdin(payload.to_string())
        .run();
    assert_eq!(run.exits(0).never_says("PRIVATE").stderr, "");
    run.stdout
}

#[test]
fn the_hook_knows_codexs_shell_by_its_name_in_the_log() {
    let exited = |code: u8| {
        format!("Wall time: 1 seconds\nProcess exited with code {code}\nOutput:\nPRIVATE")
    };
    for shell in ["exec_command", "shell_command"] {
        let rollout = |failures: usize| {
            let items = (0..failures).flat_map(|id| [
                json!({"type": "function_call", "name": shell, "call_id": id.to_string()}),
                json!({"type": "function_call_output", "call_id": id.to_string(), "output": exited(1)}),
            ]);
            let items = items.map(|item| json!({"type": "response_item", "payload": item}));
            lines(
                [json!({"type": "session_meta", "payload": {"id": "s1"}})]
                    .into_iter()
                    .chain(items),
            )
        };
        let after = |failures, id: &str, response: String| {
            let payload = json!({"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_use_id": id, "tool_response": response});
            advice(&rollout(failures), payload)
        };
        let expected = format!("{shell} failed 4 times");
        assert!(after(3, "new", exited(1)).contains(&expected));
        assert!(after(4, "3", "PRIVATE".into()).contains(&expected));
        assert_eq!(after(3, "new", "PRIVATE".into()), "");
        assert_eq!(after(4, "new", exited(0)), "");
    }
}

#[test]
fn the_hook_advises_gemini_and_copilot() {
    let log = gemini_document(
        &[0, 1, 2].map(|id| gemini(id, SHELL, "success", json!({"output": EXIT_1}))),
    );
    let after = |text: &str| {
        let response = json!({"llmContent": text, "error": null});
        advice(
            &log,
            json!({"hook_event_name": "AfterTool", "tool_name": SHELL, "tool_response": response}),
        )
    };
    assert!(after(EXIT_1).contains("run_shell_command failed 4 times"));
    assert_eq!(after("Output: fine"), "");

    let exited = |code: u8| format!("PRIVATE\n<exited with exit code {code}>");
    let log = copilot([0; 3].map(|_| ("bash", printed(&exited(1)))));
    let after = |code| {
        let result = json!({"resultType": "success", "textResultForLlm": exited(code)});
        advice(
            &log,
            json!({"sessionId": "s1", "toolName": "bash", "toolResult": result}),
        )
    };
    let reply: Value = serde_json::from_str(&after(1)).unwrap();
    assert!(
        reply["additionalContext"]
            .as_str()
            .unwrap()
            .contains("bash failed 4 times")
    );
    assert_eq!(after(0), "");
}
