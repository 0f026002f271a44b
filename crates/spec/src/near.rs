use crate::Outline;

const SUGGESTIONS: usize = 5;
/// Comparing two names takes time and memory as the product of their lengths.
const MOST_COMPARED: usize = 256;
const LEAST_LIKENESS: f64 = 0.55;

/// The few names that the user may have meant by `wanted`, best first and without their parameters.
pub fn near_names<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let wanted = Outline::of(&wanted.replace('*', "")).last_segment().to_lowercase();
    let mut near: Vec<(f64, String)> = names
        .into_iter()
        .map(Outline::of)
        .map(|outline| (likeness(&wanted, &outline), outline.path))
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    near.dedup();
    near.into_iter().take(SUGGESTIONS).map(|(_, name)| name).collect()
}

fn likeness(wanted: &str, name: &Outline) -> f64 {
    let start = |text: &str| text[..text.floor_char_boundary(MOST_COMPARED)].to_lowercase();
    let by_edits = strsim::normalized_damerau_levenshtein(&start(wanted), &start(name.last_segment()));
    let contained = wanted.len() >= 3 && name.path.to_lowercase().contains(wanted);
    if contained { by_edits.max(LEAST_LIKENESS + by_edits / 4.0) } else { by_edits }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_slips_of_the_finger_and_parts_of_names() {
        let names = ["main", "shop::lookup(int)", "shop::lookup(char)", "__memcmp_avx2_movbe", "Parse"];
        assert_eq!(near_names("lokup", names), ["shop::lookup"]);
        assert_eq!(near_names("memcmp", names), ["__memcmp_avx2_movbe"]);
        assert_eq!(near_names("json::parse", names), ["Parse"]);
        assert!(near_names("zebra", names).is_empty());
    }
}
