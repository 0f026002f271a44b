use std::collections::BTreeMap;
use std::str::FromStr;

use vesper_analysis::{Bound, Filter};

use crate::Failure;

/// What the page asks about a profile: a `view`, and the part of the page's state that bears on it.
#[derive(Clone, Debug, Default, serde::Deserialize, serde::Serialize)]
#[serde(transparent)]
pub struct Question(BTreeMap<String, String>);

impl Question {
    pub const OVERVIEW: &str = "overview";

    pub fn of(view: &str) -> Question {
        Question::default().with("view", view)
    }

    pub fn with(mut self, key: &str, value: impl ToString) -> Question {
        self.0.insert(key.to_owned(), value.to_string());
        self
    }

    pub fn view(&self) -> &str {
        self.text("view").unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub fn number<N: FromStr>(&self, key: &str) -> Result<Option<N>, Failure> {
        let parse = |text: &str| {
            text.parse().map_err(|_| {
                Failure(format!("The address has {key}={text}, which is no number that fits there."))
            })
        };
        self.text(key).map(parse).transpose()
    }

    /// A threshold in percent, which `off` turns off.
    pub fn threshold(&self, key: &str, usual: f64) -> Result<Option<f64>, Failure> {
        if self.text(key) == Some("off") { Ok(None) } else { Ok(Some(self.number(key)?.unwrap_or(usual))) }
    }

    /// `base`, with what the question sets in its place.
    pub fn filter(&self, base: &Filter) -> Result<Filter, Failure> {
        let list = |key, base: &Vec<String>| {
            self.text(key).map_or_else(|| base.clone(), |list| list.split(',').map(str::to_owned).collect())
        };
        Ok(Filter {
            processes: list("process", &base.processes),
            threads: list("thread", &base.threads),
            from: self.number("from")?.map(Bound::Time).or(base.from),
            to: self.number("to")?.map(Bound::Time).or(base.to),
            just_my_code: base.just_my_code || self.text("mine").is_some(),
            ..base.clone()
        })
    }

    /// The filter as `vesper report` would be given it.
    pub fn flags(&self) -> Vec<(&'static str, String)> {
        let values = |flag: &'static str, unit: &'static str| {
            let values = self.text(&flag[2..]).into_iter().flat_map(|list| list.split(','));
            values.map(move |value| (flag, format!("{value}{unit}")))
        };
        [values("--process", ""), values("--thread", ""), values("--from", "ns"), values("--to", "ns")]
            .into_iter()
            .flatten()
            .collect()
    }
}
