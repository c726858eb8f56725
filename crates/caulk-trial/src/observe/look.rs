//! Two shell scripts that learn about an image from inside it, and the reading of their answers.
//!
//! The image is somebody else's, so an answer that doesn't parse counts as none.

use caulk_k8s::names::is_within;

use crate::scratch::{Content, ImagePath};
use crate::search::Survey;
use crate::{clues, scratch};

pub const SURVEY: &str = include_str!("survey.sh");
pub const LOOK: &str = include_str!("look.sh");

pub fn read_survey(answer: &str) -> Option<Survey> {
    const MOST_FOLDERS: usize = 64;
    answer.lines().find(|line| *line == "done")?;
    let mut survey = Survey::default();
    for (fact, value) in answer.lines().filter_map(|line| line.split_once(' ')) {
        match fact {
            "uid" => survey.uid = value.parse().ok(),
            "account" => survey.accounts.extend(value.parse::<u32>()),
            "written" if clues::is_absolute(value) => survey.written.push(value.into()),
            "home" if clues::is_absolute(value) && value != "/" => survey.home = Some(value.into()),
            "spare" if clues::is_absolute(value) && !is_the_systems(value) => survey.spare.push(value.into()),
            "port" => survey.binds_low_port |= matches!(u16::from_str_radix(value, 16), Ok(1..1024)),
            "listening" => survey.listening.extend(u16::from_str_radix(value, 16)),
            _ => {}
        }
    }
    // A database makes many folders, and those nearest the root stand for the rest.
    survey.written.sort_by_key(|folder| folder.matches('/').count());
    survey.written.truncate(MOST_FOLDERS);
    Some(survey)
}

/// Whether a folder comes with a distribution or a library, and not with the program.
fn is_the_systems(folder: &str) -> bool {
    const TREES: [&str; 7] = ["/etc", "/lib", "/run", "/usr/lib", "/usr/share", "/var/cache", "/var/lib/apt"];
    ["/var", "/var/spool"].contains(&scratch::parent(folder)) || TREES.iter().any(|tree| is_within(folder, tree))
}

pub fn read_places(answer: &str, count: usize) -> Option<Vec<ImagePath>> {
    let mut places = Vec::new();
    for line in answer.lines() {
        let (content, rest) = line.split_once(' ')?;
        let (owner, path) = rest.split_once(' ')?;
        let content = match content {
            "absent" if clues::is_absolute(path) => Content::Absent,
            "empty" if clues::is_absolute(path) => Content::Empty,
            _ => Content::Files,
        };
        places.push(ImagePath { path: path.into(), content, owner: owner.parse().ok() });
    }
    Some(places).filter(|places| places.len() == count)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_without_files_or_links_is_empty() {
        let root = tempfile::tempdir().unwrap();
        let make = "mkdir -p bare/inner full/inner hidden linked; : >full/inner/a; : >hidden/.a; ln -s /dev/null linked/a; ln -s bare alias";
        let paths = ["bare", "full", "hidden", "linked", "full/inner/a", "./alias/new/deep", "."];
        let mut shell = std::process::Command::new("sh");
        let output =
            shell.args(["-c", &format!("{make}\n{LOOK}"), "sh"]).args(paths).current_dir(&root).output().unwrap();
        let places = read_places(&String::from_utf8_lossy(&output.stdout), paths.len()).unwrap();
        let contents: Vec<_> = places.iter().map(|place| place.content).collect();
        let (empty, files, absent) = (Content::Empty, Content::Files, Content::Absent);
        assert_eq!(contents, [empty, files, files, files, files, absent, files]);
        assert!(places[5].path.ends_with("/bare/new/deep"), "{places:?}");
    }

    #[test]
    fn a_survey_that_was_cut_short_is_none() {
        let answer = "uid 0\nhome /\nspare /var/log\nspare /app/tmp\naccount 999\nport 0050\nlistening 0050\nwritten /a/b\nwritten /a\nwritten /$(x)\n";
        assert_eq!(read_survey(answer), None);
        let written = vec!["/a".into(), "/a/b".into()];
        let expected = Survey {
            uid: Some(0),
            accounts: vec![999],
            written,
            spare: vec!["/app/tmp".into()],
            home: None,
            binds_low_port: true,
            listening: [80].into(),
        };
        assert_eq!(read_survey(&format!("{answer}done\n")), Some(expected));
    }
}
