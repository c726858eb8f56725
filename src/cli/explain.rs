//! `caulk explain`: the catalog of findings, for the terminal.

use anstyle::Style;
use caulk_engine::error::Error;
use caulk_engine::report::Id;
use caulk_engine::report::terminal::{Detail, Page};
use caulk_yaml::words;

use super::console;
use super::console::Status;

pub fn run(name: Option<&str>) -> Result<Status, Error> {
    let Some(name) = name else { return console::print(&index()) };
    let Some(id) = Id::named(name) else {
        let near = words::closest(name, Id::ALL.iter().map(|id| id.name()));
        let help = near.map_or("`caulk explain` lists them all".into(), |near| format!("did you mean `{near}`?"));
        return Err(Error::new(Id::InvalidCall, format!("no finding has the id `{name}`"), help));
    };
    let bold = Style::new().bold();
    let page = Page { detail: Detail::Summary, width: Some(console::width()) };
    let paragraph = |text: &str| page.wrap(text, 0, 0);
    let (title, remedy) =
        (paragraph(&format!("{name}: {}", id.title())), paragraph(&format!("What to do: {}.", id.remedy())));
    console::print_styled(&format!("{bold}{title}{bold:#}\n\n{}\n\n{remedy}\n", paragraph(id.reason())))
}

fn index() -> String {
    let column = Id::ALL.iter().map(|id| id.name().len() + 2).max().unwrap_or_default();
    let hang = " ".repeat(column);
    let row = |id: &Id| {
        let lead = format!("{:column$}", id.name());
        textwrap::fill(
            id.title(),
            textwrap::Options::new(console::width()).initial_indent(&lead).subsequent_indent(&hang),
        ) + "\n"
    };
    Id::ALL.iter().map(row).collect()
}
