//! Every link between the project's pages leads somewhere, and no page is out of reach.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use walkdir::WalkDir;

use crate::common::{project, read};

fn files_under(folder: &str) -> Vec<PathBuf> {
    let found = WalkDir::new(project(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    found.filter(|path| path.is_file()).collect()
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "md")
}

fn pages() -> Vec<PathBuf> {
    let mut pages = vec![project("README.md"), project("CONTRIBUTING.md"), project("SECURITY.md")];
    pages.extend(files_under("docs").into_iter().filter(|path| is_markdown(path)));
    pages.extend(files_under("examples").into_iter().filter(|path| path.ends_with("README.md")));
    pages
}

/// Where the links and images of a page lead, but for those that leave the project.
fn relative_links(markdown: &str) -> Vec<String> {
    let mut links = Vec::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        let Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) = event else {
            continue;
        };
        if link_type != LinkType::Email && !dest_url.contains(':') {
            links.push(dest_url.to_string());
        }
    }
    links
}

/// As GitHub makes it: in lower case, with a hyphen for each space, and without punctuation but `-` and `_`.
fn anchor_of(heading: &str) -> String {
    let hyphenated = heading.to_lowercase().replace(' ', "-");
    hyphenated.chars().filter(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_')).collect()
}

/// The anchors of a page's headings. GitHub numbers those that are repeated.
fn anchors(markdown: &str) -> Vec<String> {
    let mut anchors: Vec<String> = Vec::new();
    let mut text = String::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(part) | Event::Code(part) => text.push_str(&part),
            Event::End(TagEnd::Heading(_)) => {
                let plain = anchor_of(&text);
                let mut anchor = plain.clone();
                let mut repeats = 0;
                while anchors.contains(&anchor) {
                    repeats += 1;
                    anchor = format!("{plain}-{repeats}");
                }
                anchors.push(anchor);
            }
            _ => {}
        }
    }
    anchors
}

/// The file or folder that a link on `page` names, and its anchor, which may be empty.
fn destination<'a>(page: &Path, link: &'a str) -> (PathBuf, &'a str) {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let file = if path.is_empty() { page.to_path_buf() } else { page.parent().unwrap().join(path) };
    (file, anchor)
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = destination(page, link);
    if anchor.is_empty() {
        return file.exists();
    }
    file.is_file() && is_markdown(&file) && anchors(&read(&file)).iter().any(|known| known == anchor)
}

/// Each `docs/NAME.md` in a text.
fn cited_pages(text: &str) -> Vec<String> {
    let is_of_a_name = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
    let mut cited = Vec::new();
    for rest in text.split("docs/").skip(1) {
        if let Some((name, _)) = rest.split_once(".md").filter(|(name, _)| name.chars().all(is_of_a_name)) {
            cited.push(format!("docs/{name}.md"));
        }
    }
    cited
}

#[test]
fn every_relative_link_leads_somewhere() {
    let mut checked = 0;
    let mut broken = Vec::new();
    for page in pages() {
        for link in relative_links(&read(&page)) {
            checked += 1;
            if !leads_somewhere(&page, &link) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
    assert!(checked > 150, "only {checked} links were found");
}

#[test]
fn the_readme_links_to_every_page_of_the_docs() {
    let readme = project("README.md");
    let links = relative_links(&read(&readme));
    let linked: HashSet<PathBuf> = links.iter().map(|link| destination(&readme, link).0).collect();
    let mut docs = files_under("docs");
    docs.retain(|path| is_markdown(path));
    assert!(docs.len() > 10, "only {} pages were found", docs.len());
    docs.retain(|page| !linked.contains(page));
    assert!(docs.is_empty(), "the README doesn't link to {docs:?}");
}

#[test]
fn every_page_that_the_code_cites_exists() {
    let mut checked = 0;
    for file in ["src", "crates", "scripts"].into_iter().flat_map(files_under) {
        let bytes = std::fs::read(&file).unwrap();
        for page in cited_pages(&String::from_utf8_lossy(&bytes)) {
            checked += 1;
            assert!(project(&page).is_file(), "{} cites {page}, which doesn't exist", file.display());
        }
    }
    assert!(checked >= 2, "only {checked} citations were found");
}

#[test]
fn anchors_are_made_as_on_github() {
    let page = "# 1. What `check` can't do\n\n```sh\n# a comment\n```\n\n## a_b-c\n\n## a_b-c\n";
    assert_eq!(anchors(page), ["1-what-check-cant-do", "a_b-c", "a_b-c-1"]);
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let readme = project("README.md");
    assert!(leads_somewhere(&readme, "#caulk"));
    for link in ["docs/absent.md", "#absent", "docs/guide.md#absent", "examples#caulk"] {
        assert!(!leads_somewhere(&readme, link), "{link}");
    }
}
