//! JUnit XML, with a test case for each verdict.

use std::io::{self, Write};

use quick_xml::events::{BytesDecl, BytesText, Event};
use vesper_analysis::{Standing, Verdict};

use super::verdicts::{account, limit_key, lines, subject};
use crate::printable_in_xml;

/// `file` is where the budgets are written.
pub fn write_junit(verdicts: &[Verdict], file: &str, mut output: impl Write) -> io::Result<()> {
    let count =
        |standing| verdicts.iter().filter(|verdict| verdict.standing() == standing).count().to_string();
    let (tests, failures, errors) = (verdicts.len().to_string(), count(Some(Standing::Broken)), count(None));
    let counts = [("name", "vesper check"), ("tests", &tests), ("failures", &failures), ("errors", &errors)];
    let mut writer = quick_xml::Writer::new_with_indent(&mut output, ' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("utf-8"), None)))?;
    writer.create_element("testsuites").with_attributes(counts).write_inner_content(|writer| {
        let suite = writer.create_element("testsuite").with_attributes(counts);
        suite.write_inner_content(|writer| verdicts.iter().try_for_each(|it| case(writer, it, file)))?;
        Ok(())
    })?;
    writeln!(output)
}

fn case(writer: &mut quick_xml::Writer<impl Write>, verdict: &Verdict, file: &str) -> io::Result<()> {
    let name = printable_in_xml(&format!("{} ({})", subject(verdict), limit_key(verdict)));
    let (path, line) = (printable_in_xml(file), verdict.budget.line.to_string());
    let attributes = [("classname", "vesper.budgets"), ("name", &name), ("file", &path), ("line", &line)];
    writer.create_element("testcase").with_attributes(attributes).write_inner_content(|writer| {
        let message = printable_in_xml(&account(verdict));
        let element = match verdict.standing() {
            Some(Standing::Kept | Standing::Unresolved) => writer.create_element("system-out"),
            Some(_) => writer.create_element("failure").with_attribute(("message", &*message)),
            None => writer.create_element("error").with_attribute(("message", &*message)),
        };
        let text: Vec<String> = lines(verdict, file).iter().map(|line| printable_in_xml(line)).collect();
        element.write_text_content(BytesText::new(&text.join("\n"))).map(drop)
    })?;
    Ok(())
}
