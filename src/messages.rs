//! Printing that goes on when a stream is closed or its disk is full. The usual macros would panic.

macro_rules! print_to {
    ($stream:ident, $write:ident $(, $($text:tt)+)?) => {{
        use std::io::Write as _;
        let _ = $write!(anstream::$stream() $(, $($text)+)?);
    }};
}

macro_rules! to_errors {
    ($($text:tt)+) => { crate::messages::print_to!(stderr, write, $($text)+) };
}

macro_rules! line_to_errors {
    ($($($text:tt)+)?) => { crate::messages::print_to!(stderr, writeln $(, $($text)+)?) };
}

macro_rules! line_to_output {
    ($($text:tt)+) => { crate::messages::print_to!(stdout, writeln, $($text)+) };
}

pub(crate) use {line_to_errors as eprintln, line_to_output as println, print_to, to_errors as eprint};
