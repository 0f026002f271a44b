use serde_json::Value;

/// A view, as JSON.
pub struct Report(pub Value);

impl Report {
    pub fn rows(&self) -> &[Value] {
        self.0["rows"].as_array().unwrap()
    }

    pub fn samples(&self) -> u64 {
        self.0["totals"]["samples"].as_u64().unwrap()
    }

    pub fn find(&self, function: &str) -> Option<&Value> {
        self.rows().iter().find(|row| row["function"] == function)
    }

    #[track_caller]
    pub fn row(&self, function: &str) -> &Value {
        self.find(function).unwrap_or_else(|| panic!("no row for {function} in {:#}", self.0))
    }

    /// The function's inclusive samples, as a percentage of all.
    pub fn share(&self, function: &str) -> f64 {
        let samples = self.find(function).map_or(0, |row| row["inclusive_samples"].as_u64().unwrap());
        100.0 * samples as f64 / self.samples() as f64
    }

    /// For a call tree: each path from the program down that has samples of its own, with their number.
    pub fn stacks(&self) -> Vec<(Vec<&str>, u64)> {
        let mut path = Vec::new();
        let mut stacks = Vec::new();
        for row in self.rows() {
            path.truncate(row["depth"].as_u64().unwrap() as usize);
            path.push(row["function"].as_str().unwrap());
            match row["exclusive_samples"].as_u64().unwrap() {
                0 => {}
                samples => stacks.push((path.clone(), samples)),
            }
        }
        stacks
    }
}
