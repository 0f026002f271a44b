//! Two profiles side by side.

use std::path::PathBuf;

use vesper_analysis::{Comparison, DiffOptions, DiffView, Filter, Recording};

use crate::Failure;
use crate::question::Question;

/// `files` are the baseline and the new profile.
pub fn answer(files: &[PathBuf; 2], question: &Question) -> Result<String, Failure> {
    let open = |file: &PathBuf| {
        vesper_profile::open(file)
            .map_err(|error| Failure(format!("cannot read {}: {error}", file.display())))
    };
    let opened = [open(&files[0])?, open(&files[1])?];
    let [base, new] = [0, 1].map(|side| {
        Recording::new(
            files[side].file_name().unwrap_or_default().to_string_lossy().into_owned(),
            &opened[side],
        )
    });
    let filter = Filter { just_my_code: question.text("mine").is_some(), ..Filter::default() };
    let comparison = Comparison::new(vec![&base], vec![&new], &filter).map_err(Failure::new)?;
    let is_flame = question.view() == "flame";
    let named = DiffView::ALL.into_iter().find(|view| view.name() == question.view());
    let options = DiffOptions {
        view: if is_flame { DiffView::CallTree } else { named.unwrap_or_default() },
        metric: question.text("metric").map(str::to_owned),
        by_share: question.text("shares").is_some() && !is_flame,
        function: None,
    };
    let diff = comparison.diff(&options).map_err(Failure::new)?;
    Ok(vesper_render::diff_page(&diff, is_flame).to_string())
}
