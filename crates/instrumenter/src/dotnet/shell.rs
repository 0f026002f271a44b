//! Variables, as lines for whatever starts a program.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Sh,
    Fish,
    /// A unit's drop-in file.
    Systemd,
}

impl FromStr for Shell {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Shell, &'static str> {
        match &*name.to_ascii_lowercase() {
            "sh" | "bash" | "dash" | "ksh" | "zsh" => Ok(Shell::Sh),
            "fish" => Ok(Shell::Fish),
            "systemd" => Ok(Shell::Systemd),
            _ => Err("it is none of sh, fish and systemd"),
        }
    }
}

impl Shell {
    /// A variable with no value is unset. Commands end in `;`, since `eval` without quotes joins the lines.
    pub fn lines(self, variables: &[(String, Option<String>)]) -> String {
        let lines = variables.iter().map(|(name, value)| match (self, value) {
            (Shell::Sh, Some(value)) => format!("export {name}='{}';\n", value.replace('\'', r"'\''")),
            (Shell::Sh, None) => format!("unset {name};\n"),
            (Shell::Fish, Some(value)) => format!("set -gx {name} '{}';\n", escaped(value, '\'')),
            (Shell::Fish, None) => format!("set -e {name};\n"),
            (Shell::Systemd, Some(value)) => {
                format!(
                    "Environment=\"{name}={}\"\n",
                    escaped(value, '"').replace('%', "%%").replace('\n', r"\n")
                )
            }
            (Shell::Systemd, None) => format!("UnsetEnvironment={name}\n"),
        });
        let heading = if self == Shell::Systemd { "[Service]\n" } else { "" };
        format!("{heading}{}", lines.collect::<String>())
    }
}

fn escaped(value: &str, quote: char) -> String {
    value.replace('\\', r"\\").replace(quote, &format!("\\{quote}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_text_in_each_form() {
        let variables = [("A".to_owned(), Some(r#"$x 'a' "b" \ 5%"#.to_owned())), ("B".to_owned(), None)];
        let forms = [
            (Shell::Sh, [r#"export A='$x '\''a'\'' "b" \ 5%';"#, "unset B;"]),
            (Shell::Fish, [r#"set -gx A '$x \'a\' "b" \\ 5%';"#, "set -e B;"]),
            (Shell::Systemd, [r#"Environment="A=$x 'a' \"b\" \\ 5%%""#, "UnsetEnvironment=B"]),
        ];
        for (shell, lines) in forms {
            assert_eq!(shell.lines(&variables).trim_start_matches("[Service]\n"), lines.join("\n") + "\n");
        }
    }
}
