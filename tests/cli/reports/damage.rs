use super::*;

#[test]
fn a_cut_or_damaged_file_opens_with_a_warning_or_is_refused() {
    let scratch = recorded_shop();
    let (whole, samples) =
        (fs::read(scratch.path("shop-1.vsp")).unwrap(), scratch.report("functions", &[]).samples());
    let cut = |at: usize| whole[..at].to_vec();
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    let places = (0..whole.len()).step_by(whole.len() / 18).chain([whole.len() - 1]);

    let mut opened = 0;
    for (bytes, view) in places.flat_map(|at| [cut(at), flipped(at)]).zip(VIEWS.iter().cycle()) {
        fs::write(scratch.path("broken.vsp"), bytes).unwrap();
        let json = report(&scratch, &["broken.vsp", "--view", view, "--format", "json"]);
        assert_eq!(report(&scratch, &["broken.vsp", "--view", view]).code, json.code);
        if json.code == Some(2) {
            assert_has(&json.stderr, "cannot read broken.vsp");
            continue;
        }
        let json = json.success();
        let parsed: Value = serde_json::from_str(&json.stdout).unwrap();
        assert_has(&json.stderr, parsed["quality"]["damage"]["text"].as_str().unwrap());
        assert!(number(&parsed["totals"], "samples") <= samples);
        opened += 1;
    }
    assert!(opened > 0);
}
