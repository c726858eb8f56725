//! Findings for people: what needs a decision, in one block for each object, and a count of the rest.

use std::fmt;
use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use caulk_yaml::words;
use foldhash::{HashMap, HashSet};

use super::quoting::Quoter;
use super::{Finding, Id, Report, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// A summary of the findings that are at least this severe.
    Only(Severity),
    Summary,
    /// Every finding in full.
    Verbose,
}

#[derive(Clone, Copy, Debug)]
pub struct Page {
    pub detail: Detail,
    /// Where to wrap. Text for a pipe isn't wrapped, so that it can be searched.
    pub width: Option<usize>,
}

/// How much a summary shows: blocks, findings of one id in a block, and findings that are about no object.
const BLOCKS: usize = 20;
const OF_ONE_ID: usize = 16;
const IN_FULL: usize = 10;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

impl Page {
    /// The text has ANSI styles, which the caller's stream strips where they are unwanted.
    pub fn render(self, report: &Report) -> String {
        let mut text = String::new();
        _ = self.write(report, &mut text);
        text
    }

    pub fn write(self, report: &Report, out: &mut impl Write) -> fmt::Result {
        let is_wanted = |finding: &&Finding| !matches!(self.detail, Detail::Only(least) if finding.severity < least);
        let mut findings: Vec<&Finding> = report.findings.iter().filter(is_wanted).collect();
        // The worst comes last, where the eye is.
        findings.sort_by_key(|finding| (finding.severity, !finding.is_routine, finding.id));
        let Some(worst) = findings.last() else { return Ok(()) };

        let (mut hidden, quoter) = (Vec::new(), &Quoter::default());
        if self.detail == Detail::Verbose {
            findings.iter().try_for_each(|finding| writeln!(out, "{}\n", self.in_full(finding, quoter)))?;
        } else {
            hidden = self.summarise(&findings, quoter, out)?;
        }
        writeln!(out, "{}", self.wrap(&tally(&findings, &hidden, worst), 0, 0))
    }

    /// Returns the findings that it leaves out.
    fn summarise<'f>(
        self,
        findings: &[&'f Finding],
        quoter: &Quoter,
        out: &mut impl Write,
    ) -> Result<Vec<&'f Finding>, fmt::Error> {
        let (mut hidden, open): (Vec<&Finding>, Vec<_>) = findings.iter().partition(|finding| finding.is_routine);
        let (about_objects, mut general): (Vec<&Finding>, Vec<_>) = open.iter().partition(|it| it.subject.is_some());
        let mut blocks = of(about_objects);
        // Where there are too many, the worst are shown, and of those the first.
        blocks.sort_by_key(|block| std::cmp::Reverse(block.severity()));
        hidden.extend(blocks.drain(blocks.len().min(BLOCKS)..).flat_map(Block::into_findings));
        blocks.sort_by_key(Block::severity);
        general.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        hidden.extend(general.drain(general.len().min(IN_FULL)..));
        general.sort_by_key(|finding| finding.severity);

        let (errors, others): (Vec<&Finding>, Vec<_>) = general.iter().partition(|it| it.severity == Severity::Error);
        others.iter().try_for_each(|finding| writeln!(out, "{}\n", self.in_full(finding, quoter)))?;
        let mut advised = HashSet::default();
        for block in &blocks {
            self.block(block, quoter, &mut advised, &mut hidden, out)?;
        }
        errors.iter().try_for_each(|finding| writeln!(out, "{}\n", self.in_full(finding, quoter)))?;
        Ok(hidden)
    }

    /// Help is given once, and `advised` has what was given so far.
    fn block<'f>(
        self,
        block: &Block<'f>,
        quoter: &Quoter,
        advised: &mut HashSet<&'f str>,
        hidden: &mut Vec<&'f Finding>,
        out: &mut impl Write,
    ) -> fmt::Result {
        let (names, aside) = block.heading();
        let heading = self.wrap(&format!("{names}{aside}"), 0, 0);
        let (names, aside) = heading.split_at(heading.floor_char_boundary(words::printable(&names).len()));
        writeln!(out, "{BOLD}{names}{BOLD:#}{DIM}{aside}{DIM:#}")?;
        for alike in block.findings().chunk_by(|a, b| (a.severity, a.id) == (b.severity, b.id)) {
            let (shown, rest) = alike.split_at(alike.len().min(OF_ONE_ID));
            hidden.extend(rest);
            for with_one_help in shown.chunk_by(|a, b| a.help == b.help) {
                for at_one_place in with_one_help.chunk_by(|a, b| span(a).is_some() && span(a) == span(b)) {
                    self.in_brief(at_one_place, quoter, out)?;
                }
                // What stops the run is never left without its remedy.
                let last = with_one_help[with_one_help.len() - 1];
                if advised.insert(&last.help) || last.severity == Severity::Error {
                    self.indented("help:", BOLD, &last.help, 4, out)?;
                }
            }
        }
        writeln!(out)
    }

    /// Findings of one id at one place.
    fn in_brief(self, alike: &[&Finding], quoter: &Quoter, out: &mut impl Write) -> fmt::Result {
        let Some(finding) = alike.first() else { return Ok(()) };
        let colour = match finding.severity {
            Severity::Info => AnsiColor::BrightGreen,
            Severity::Warning => AnsiColor::Yellow,
            Severity::Error => AnsiColor::BrightRed,
        };
        let label = format!("{}[{}]:", finding.severity.noun(), finding.id.name());
        alike.iter().try_for_each(|it| self.indented(&label, colour.on_default().bold(), &it.message, 2, out))?;
        let places = finding.location.iter().chain(finding.related.as_deref());
        for place in places.filter(|_| finding.severity > Severity::Info) {
            let line = quoter.quote(place).map(|(line, _)| format!("  {}", line.trim())).unwrap_or_default();
            writeln!(out, "    {DIM}{}{line}{DIM:#}", words::printable(&place.to_string()))?;
        }
        Ok(())
    }

    fn indented(self, label: &str, style: Style, text: &str, indent: usize, out: &mut impl Write) -> fmt::Result {
        let wrapped = self.wrap(&format!("{label} {text}"), indent, 2);
        let (margin, text) = (" ".repeat(indent), wrapped.strip_prefix(label).unwrap_or_default());
        writeln!(out, "{margin}{style}{label}{style:#}{}", text.replace('\n', &format!("\n{margin}")))
    }

    fn in_full(self, finding: &Finding, quoter: &Quoter) -> String {
        /// The widest that the renderer puts before the text of a note.
        const MARGIN: usize = "12345 = note: ".len();
        let level = match finding.severity {
            Severity::Info => Level::NOTE,
            Severity::Warning => Level::WARNING,
            Severity::Error => Level::ERROR,
        };
        let margin = format!("{}[{}]: ", finding.severity.noun(), finding.id.name()).len();
        // The subject gets the first line, and the message the full width below it.
        let (title, message) = match (&finding.subject, self.width) {
            (Some(subject), Some(_)) => (subject.resource.to_string(), Some(&finding.message)),
            _ => (finding.headline(), None),
        };
        let mut group = Group::with_title(level.primary_title(self.wrap(&title, margin, 0)).id(finding.id.name()));

        for location in finding.location.iter().chain(finding.related.as_deref()) {
            let name = words::printable(&location.source.name);
            group = match quoter.quote(location).filter(|_| finding.severity > Severity::Info) {
                Some((line, span)) => {
                    let snippet = Snippet::source(line).line_start(location.line()).path(name);
                    group.element(snippet.annotation(AnnotationKind::Primary.span(span)))
                }
                None if location.known_line().is_none() => group.element(Origin::path(name)),
                None => group.element(Origin::path(name).line(location.line())),
            };
        }

        let source = finding.subject.as_ref().and_then(|subject| subject.source.as_ref());
        let lines =
            [("what", message.map(|it| &**it)), ("from", source.map(|it| &**it)), ("help", Some(&*finding.help))];
        for (name, text) in lines {
            if let Some(text) = text {
                group = group.element(Level::NOTE.with_name(name).message(self.wrap(text, MARGIN, 0)));
            }
        }
        Renderer::styled().term_width(self.width.unwrap_or(140)).render(&[group])
    }

    /// `text` made harmless, and broken into lines that fit beside `margin`, the later ones indented by `hang`.
    pub fn wrap(self, text: &str, margin: usize, hang: usize) -> String {
        const NARROWEST: usize = 30;
        let text = words::printable(text);
        let Some(width) = self.width else { return text };
        let hang = " ".repeat(hang);
        let options = textwrap::Options::new(width.saturating_sub(margin).max(NARROWEST))
            .subsequent_indent(&hang)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::fill(&text, options)
    }
}

fn span(finding: &Finding) -> Option<(&str, usize)> {
    finding.location.as_ref().filter(|_| finding.related.is_none()).map(|at| (&*at.source.name, at.span.start))
}

fn tally(findings: &[&Finding], hidden: &[&Finding], worst: &Finding) -> String {
    let mut counts = Vec::new();
    for severity in [Severity::Error, Severity::Warning, Severity::Info] {
        let count = findings.iter().filter(|finding| finding.severity == severity).count();
        counts.extend((count > 0).then(|| words::count(count, severity.noun())));
    }
    let mut text = format!("caulk: {}.", counts.join(", "));
    let (routine, open): (Vec<&Finding>, Vec<_>) = hidden.iter().partition(|finding| finding.is_routine);
    for (left_out, what) in [(open, "more"), (routine, "with nothing to decide")] {
        let mut ids: Vec<Id> = left_out.iter().map(|finding| finding.id).collect();
        ids.sort_unstable();
        ids.dedup();
        if !ids.is_empty() {
            _ = write!(
                text,
                " `--verbose` shows {} {what} ({}).",
                left_out.len(),
                words::list(ids.iter().map(|id| id.name()), 6)
            );
        }
    }
    if !worst.is_routine {
        _ = write!(text, " For more, run `caulk explain {}`.", worst.id.name());
    }
    text
}

/// For each object, its findings. There is at least one of each, and the worst comes last.
pub struct Block<'f>(Vec<Vec<&'f Finding>>);

/// `findings` are all about objects, and in order of severity. The blocks are in the order of the objects.
pub fn of(mut findings: Vec<&Finding>) -> Vec<Block<'_>> {
    findings.sort_by_key(|finding| finding.object());
    let (mut blocks, mut places) = (Vec::new(), HashMap::default());
    for own in findings.chunk_by(|a, b| a.object() == b.object()) {
        let said: Vec<_> = own.iter().map(|it| (it.severity, it.id, &it.message, &it.help)).collect();
        let place = *places.entry(said).or_insert_with(|| {
            blocks.push(Block(Vec::new()));
            blocks.len() - 1
        });
        blocks[place].0.push(own.to_vec());
    }
    blocks
}

impl<'f> Block<'f> {
    /// Those of its first object.
    pub fn findings(&self) -> &[&'f Finding] {
        self.0.first().map_or(&[], Vec::as_slice)
    }

    pub fn into_findings(self) -> impl Iterator<Item = &'f Finding> {
        self.0.into_iter().flatten()
    }

    pub fn severity(&self) -> Option<Severity> {
        self.findings().last().map(|worst| worst.severity)
    }

    /// The names of its objects, and what else there is to say of them.
    pub fn heading(&self) -> (String, String) {
        const BY_NAME: usize = 12;
        let subjects = || self.0.iter().filter_map(|own| own.first()?.subject.as_deref());
        let names = words::list(subjects().map(|subject| &subject.resource), BY_NAME);
        let aside = match subjects().next().filter(|_| self.0.len() == 1) {
            Some(subject) => {
                let namespace = subject.resource.namespace.as_ref().map(|name| format!(" in {name}"));
                let source = subject.source.as_ref().map(|source| format!(", from {source}"));
                namespace.into_iter().chain(source).collect()
            }
            None => ", each alike".into(),
        };
        (names, aside)
    }
}
