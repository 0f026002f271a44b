/// An error or a warning that the classic tools knew by a number, which scripts look for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct Numbered {
    pub number: u16,
    pub text: String,
}

impl Numbered {
    pub fn new(number: u16, text: impl ToString) -> Numbered {
        Numbered { number, text: text.to_string() }
    }
}
