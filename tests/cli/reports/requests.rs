use std::process::Stdio;

use super::*;

#[test]
fn a_request_that_cannot_be_met_says_what_to_do() {
    let scratch = built_shop();
    let refused = |arguments: &[&str], expected| {
        let finished = report(&scratch, arguments);
        assert_eq!((finished.code, &*finished.stdout), (Some(2), ""), "{arguments:?}");
        assert_has(&finished.stderr, expected);
    };
    refused(&[], "make one with `vesper record");
    scratch.record(&["--", "./shop"]);
    refused(&["shop"], "not a Vesper profile");
    refused(&["--view", "lines", "--function", "lokup"], "Did you mean lookup?");
    refused(&["--view", "functions", "--invert"], "--view call-tree");
    refused(&["--process", "shoe"], "These ran: shop");
    refused(&["--program", "shoe"], "These ran: shop");
    refused(&["--thread", "tiller"], "These ran: till");
    refused(&["--metric", "calls"], "inclusive_samples");
    refused(&["--from", "mark:1"], "no marks");
    refused(&["--to", "mark:1#0"], "not a mark");
    refused(&["--view", "marks", "--thread", "till"], "no use for --thread");
    refused(&["--from", "1h"], "past the end");
    refused(&["--to", "soon"], "not a time");
    refused(&["-o", "./shop-1.vsp"], "would overwrite the profile");
    refused(&["-o", "/dev/full"], "cannot write /dev/full");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let scratch = recorded_shop();
    for format in ["text", "json", "csv"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = scratch.vesper_command(&["report", "--view", "call-tree", "--format", format]);
        assert!(command.stdout(writer).stderr(Stdio::null()).status().unwrap().success(), "{format}");
    }
}
