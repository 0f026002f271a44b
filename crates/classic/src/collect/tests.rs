use std::ffi::OsString;
use std::process::{Command, Stdio};

use super::*;

/// The operations of a line, and then its notes; or else its error. `PID` stands for a child process.
fn plan_of(line: &str) -> String {
    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let pid = child.id().to_string();
    let words: Vec<OsString> =
        line.split(' ').map(|word| word.replace("PID", &pid).replace('~', " ").into()).collect();
    let mut notes = Vec::new();
    let operations =
        CMD.read(&words).map_err(CheckError::from).and_then(|line| operations(&line.unwrap(), &mut notes));
    let text = match operations {
        Ok(operations) => operations.iter().map(describe).chain(notes).collect::<Vec<_>>().join("; "),
        Err(error) => error.to_string(),
    };
    child.kill().and_then(|()| child.wait()).unwrap();
    text.replace(&format!("Id({pid})"), "Id(PID)").replace(&format!(" {pid} O"), " PID O")
}

fn describe(operation: &Operation) -> String {
    let event = |sampling: &Option<vesper_monitor::session::Sampling>| {
        sampling.as_ref().map(|it| format!(" {} {:?}", it.event.name(), it.rate)).unwrap_or_default()
    };
    match operation {
        Operation::ListCounters => "counters".into(),
        Operation::Start(plan) => {
            format!("start {:?} {:?} paused={} {:?}", plan.output, plan.users, plan.is_paused, plan.auto_mark)
        }
        Operation::AwaitStart(limit) => format!("await {limit:?}"),
        Operation::Launch(command, sampling) => format!("launch {command:?}{}", event(sampling)),
        Operation::Attach(which, sampling) => format!("attach {which:?}{}", event(sampling)),
        Operation::Change(scope, change) => format!("{scope} {change:?}"),
        Operation::Mark(id, text) => format!("mark {id} {text:?}"),
        Operation::Detach(which) => format!("detach {which:?}"),
        Operation::RecordMemory => "memory".into(),
        Operation::Status => "status".into(),
        Operation::Shutdown(limit) => format!("shutdown {limit:?}"),
    }
}

#[test]
fn lines_become_operations_in_an_order_that_works() {
    for (line, expected) in [
        (
            r"/globaloff /start:trace /output:run /user:dom\web /user:db /waitstart",
            r#"start Some("run.vsp") ["web", "db"] paused=true None"#,
        ),
        ("/threadon:PID /processoff:PID /globaloff", "the session Off; process PID Off; thread PID On"),
        (
            r#"/shutdown:5 /launch:sh /args:-c~"exit~0" /pf /globalon"#,
            r#"the session On; launch ["sh", "-c", "exit 0"] page-faults Some(Period(10)); shutdown Some(5s)"#,
        ),
        ("/attach:PID /sys:3", r#"attach [Id(PID)] syscalls Some(Period(3))"#),
        ("/attach:PID /counter:Wall", "attach [Id(PID)] wall None"),
        ("/detach:7,\"my~app\"", r#"detach [Id(7), Name("my app")]"#),
        (
            "/shutdown /detach /mark:7,\"a,~b\" /mark:8",
            r#"mark 7 "a, b"; mark 8 ""; detach []; shutdown None"#,
        ),
        ("/waitstart:2", "await Some(2s)"),
        (
            "/start:sample /output:a.VSP /automark:501",
            r#"start Some("a.VSP") [] paused=false Some(1s); /AutoMark:501 is rounded up to 1000 ms"#,
        ),
    ] {
        assert_eq!(plan_of(line), expected);
    }
}

#[test]
fn what_is_changed_or_dropped_is_said() {
    for (line, expected) in [
        (r"/start:trace /wincounter:\System\Context~Switches/sec", "Some(500ms); for /WinCounter"),
        (r"/start:trace /wincounter:Process(app)Working~Set /automark:0", "None; with /AutoMark:0"),
        ("/start:trace /counter:page-faults,,Faults", "the title 'Faults' has no effect"),
        ("/start:trace /counter:page-faults,5", "the reload of 5 has no effect"),
        ("/attach:PID /timer", "10000000 cycles at"),
    ] {
        assert!(plan_of(line).contains(expected), "{line}: {}", plan_of(line));
    }
}

#[test]
fn mistakes_are_found_before_anything_is_done() {
    for (line, expected) in [
        ("/output:a", "Give it on the line with /Start"),
        ("/start:sample /output:out/", "that is a folder"),
        ("/start:sample /output:a b.vsp", "b.vsp is not a flag"),
        ("/start:tracing", "'tracing' is not one of Sample, Trace"),
        ("/start:trace /pf", "a trace takes no samples"),
        ("/start:trace /counter:wall", "no such counter"),
        ("/start:trace /user:Everyone", "only by name"),
        ("/start:sample /shutdown", "before anything is recorded"),
        ("/start:sample /launch:/nonexistent/app", "no such program"),
        ("/start:sample /attach:4294967295", "no process 4294967295"),
        ("/start:sample /attach:no-such-name", "no process named no-such-name"),
        ("/launch:sh /pf /sys", "samples only one"),
        ("/launch:sh /pf:0", "must be from 1"),
        ("/launch:sh /timer:100", "the least is 50000"),
        ("/launch:sh /timer:10,000,000", "not a number in plain digits"),
        ("/attach:a,,b", "is empty"),
        ("/attach:a /detach", "on a later line"),
        ("/detach:", "needs a value"),
        ("/args:x", "with /Launch"),
        ("/timer", "the first /Launch or /Attach"),
        ("/globalon /globaloff", "contradict"),
        ("/processon:PID /processoff:PID", "both on and off"),
        ("/processon:0", "nothing with that id"),
        ("/mark:0", "from 1 to 2147483647"),
        ("/mark:,text", "a number is missing"),
        ("/cs", "asks for nothing"),
    ] {
        assert!(plan_of(line).contains(expected), "{line}: {}", plan_of(line));
    }
}
