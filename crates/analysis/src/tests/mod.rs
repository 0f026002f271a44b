//! Views of sketched profiles.

mod adaptive;
mod builds;
mod calls;
mod comparing;
mod dotnet;
mod filters;
mod marks;
mod properties;
mod sessions;
mod summary;
mod timeline;
mod views;
mod waits;

use vesper_profile::Profile;
use vesper_spec::Spec;

use crate::sketch::Sketch;
use crate::{Analysis, Filter, Row, Selection};

fn app(stacks: &[(&str, u64)]) -> Profile {
    stacks
        .iter()
        .fold(Sketch::launch("/src/app"), |sketch, (stack, count)| sketch.samples(stack, *count))
        .finish()
}

fn whole<T>(profile: &Profile, view: impl FnOnce(&Selection) -> T) -> T {
    filtered(profile, Filter::default(), view)
}

fn filtered<T>(profile: &Profile, filter: Filter, view: impl FnOnce(&Selection) -> T) -> T {
    view(&Analysis::new(profile).select(&filter, None).unwrap())
}

fn spec(text: &str) -> Option<Spec> {
    Some(text.parse().unwrap())
}

/// `name inclusive/exclusive`.
fn shown(row: &Row) -> String {
    let inlined = if row.inlined { " (inlined)" } else { "" };
    format!("{}{inlined} {}/{}", row.function.name, row.figures.inclusive[0], row.figures.exclusive[0])
}
