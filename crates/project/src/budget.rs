use toml_edit::{Table, Value};
use vesper_analysis::{Budget, Field, Increase};
use vesper_collector::Counter;
use vesper_profile::{HeapMetric, LockMetric, Method, Metric, Run};
use vesper_spec::Spec;

use crate::error::{Fault, nearest};
use crate::setting::text_of;

const KEYS: [&str; 4] = ["function", "metric", "max_increase", "max"];

const SIZES: [(&str, f64); 7] = [
    ("kib", 1024.0),
    ("mib", 1024.0 * 1024.0),
    ("gib", 1024.0 * 1024.0 * 1024.0),
    ("kb", 1e3),
    ("mb", 1e6),
    ("gb", 1e9),
    ("b", 1.0),
];

pub(crate) fn read(table: &Table, text: &str) -> Result<Budget, Fault> {
    let fault = |typed: &str, cause| Fault::at(table.key(typed).and_then(|key| key.span()), cause);
    let mut given: [Option<(&str, String)>; KEYS.len()] = Default::default();
    for (typed, item) in table {
        let Some(index) = KEYS.iter().position(|key| *key == typed.replace('-', "_")) else {
            return Err(fault(typed, format!("a budget has no key `{typed}`. {}", nearest(typed, KEYS))));
        };
        let value = item.as_value().filter(|value| !matches!(value, Value::Boolean(_))).and_then(text_of);
        let value =
            value.ok_or_else(|| fault(typed, format!("`{typed}` takes text in quotes, or a number")))?;
        if given[index].replace((typed, value)).is_some() {
            return Err(fault(typed, format!("`{}` is given twice. Keep one", KEYS[index])));
        }
    }
    let [function, metric, max_increase, max] = given;
    let lacks = |what: &str| Fault::at(table.span(), format!("this budget has no {what}"));
    let (typed, metric) = metric.ok_or_else(|| lacks("metric. Add one, such as metric = \"calls\""))?;
    check_metric(&metric).map_err(|cause| fault(typed, cause))?;
    if max_increase.is_none() && max.is_none() {
        return Err(lacks("limit. Add one, such as max_increase = \"5%\" or max = \"20ms\""));
    }
    let wrong = |typed, value, why| fault(typed, format!("`{typed}` cannot be \"{value}\": {why}"));
    let function =
        function.map(|(typed, it)| it.parse::<Spec>().map_err(|why| wrong(typed, it, why.to_string())));
    let max_increase =
        max_increase.map(|(typed, it)| increase(&it, &metric).map_err(|why| wrong(typed, it, why)));
    let max = max.map(|(typed, it)| amount(&it, &metric).map_err(|why| wrong(typed, it, why)));
    Ok(Budget {
        function: function.transpose()?,
        max_increase: max_increase.transpose()?,
        max: max.transpose()?,
        metric,
        line: Fault::at(table.span(), "").in_text(text).line,
    })
}

/// A test holds this against the fields of a profile of each method.
fn check_metric(name: &str) -> Result<(), String> {
    let counts = [Metric::SAMPLES, Metric::EVENTS, Metric::CALLS];
    let metrics =
        [counts.map(Metric::count).to_vec(), HeapMetric::metrics(false), LockMetric::metrics()].concat();
    let known = Field::all(&Run { method: Method::Instrument.into(), metrics, ..Run::default() });
    let known: Vec<String> = known.into_iter().map(|field| field.name).collect();
    let counter = name.strip_prefix("inclusive_").or(name.strip_prefix("exclusive_"));
    if known.iter().any(|it| it == name) || counter.is_some_and(|it| it.parse::<Counter>().is_ok()) {
        return Ok(());
    }
    Err(format!(
        "the functions view has no field `{name}`. {}",
        nearest(name, known.iter().map(String::as_str))
    ))
}

fn increase(text: &str, metric: &str) -> Result<Increase, String> {
    match text.trim().strip_suffix('%') {
        Some(percent) => {
            number(percent).map(Increase::Percent).ok_or_else(|| "write it like \"5%\" or \"2.5%\"".into())
        }
        None => amount(text, metric)
            .map(Increase::Amount)
            .map_err(|why| format!("{why}, or a share such as \"5%\"")),
    }
}

fn amount(text: &str, metric: &str) -> Result<u64, String> {
    let text = text.trim();
    let (amount, example) = if metric.ends_with("_ns") {
        let time = humantime::parse_duration(text).ok().and_then(|time| time.as_nanos().try_into().ok());
        (time, "a time with its unit, such as \"20ms\"")
    } else if metric.ends_with("bytes") {
        let lower = text.to_lowercase();
        let scaled = SIZES.iter().find_map(|(unit, size)| Some(number(lower.strip_suffix(unit)?)? * size));
        (text.parse().ok().or(scaled.map(|bytes| bytes as u64)), "a size, such as 4096 or \"4 MiB\"")
    } else {
        (text.parse().ok(), "a whole number, such as 1000")
    };
    amount.ok_or_else(|| format!("for {metric} it is {example}"))
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}
