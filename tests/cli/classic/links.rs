use super::*;

#[test]
fn the_tools_answer_to_their_usual_spellings() {
    let console = Console::new();
    for (command, tool) in [
        ("vsperfcmd.exe", "VSPerfCmd"),
        ("VsPerfCmd", "VSPerfCmd"),
        ("VsPerfMon", "VSPerfMon"),
        ("VSInstr", "VSInstr"),
        ("vsperfreport", "VSPerfReport"),
        ("vesper classic VSINSTR.EXE", "VSInstr"),
    ] {
        for flag in ["'/?'", "-help", "--help", ""] {
            assert_says(&console.run(&format!("{command} {flag}")).stdout, &format!("Usage: {tool} "));
        }
    }
    console.refuses("vesper classic vsperf", "not a classic tool");
}

#[test]
fn installing_replaces_only_its_own_links() {
    let console = Console::new();
    console.run(
        "mkdir tools; cd tools; echo mine > vsinstr; ln -s /bin/true VSInstr; ln -s /old/vesper vsperfcmd",
    );
    for _ in 0..2 {
        console.refuses("vesper classic --install tools", "left alone: VSInstr, vsinstr\n");
        assert_eq!(console.run("cat tools/vsinstr; readlink tools/VSInstr").stdout, "mine\n/bin/true\n");
        assert_says(&console.run("tools/vsperfcmd").stdout, "Usage: VSPerfCmd");
    }
    console.refuses("vesper classic --install tools/vsinstr/bin", "cannot make");
}
