//! One recording: launches or attaches, and writes the profile.
