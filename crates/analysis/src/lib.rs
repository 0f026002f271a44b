//! From a profile and a filter to views.
