//! Function specs and matching them.
