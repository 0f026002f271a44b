//! From a view to text, JSON or CSV.
