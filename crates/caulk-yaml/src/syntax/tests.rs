//! What texts mean, and what edits do to them. Expected values come from kubectl 1.34.

use super::error::Problem;
use super::{Dialect, Document, read};
use crate::source::Source;
use crate::value::Value;

pub fn documents(text: &str) -> Result<Vec<Document>, super::Error> {
    read(&Source::new("test", text), Dialect::Kubectl)
}

fn value(text: &str) -> Value {
    documents(text).unwrap()[0].value().clone()
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn problem(text: &str) -> (Problem, usize) {
    let error = documents(text).unwrap_err();
    let line = error.location.line();
    (error.problem, line)
}

#[track_caller]
fn edits(before: &str, meaning: &str, after: &str) {
    let document = documents(before).unwrap().pop().unwrap();
    assert_eq!(document.rewrite(&value(meaning)).unwrap(), after);
}

#[test]
fn scalars_mean_what_they_mean_to_kubectl() {
    let numbers = "[0644, 0o644, 089, 0x1F, 0b11, 1_000, +1, 1e3, 12e03, 1.10, 1., .5, -7]";
    assert_eq!(value(numbers), json("[420, 420, 89, 31, 3, 1000, 1, 1000, 12000, 1.1, 1, 0.5, -7]"));
    assert_eq!(value("[y, No, ON, off, True, ~, NULL]"), json("[true, false, true, false, true, null, null]"));
    for text in ["yEs", "tRue", "_1", "1.2.3", "1e999", "1:30", "=", "<<", "2001-01-01", "-inf", "+nan", "0x", "0x+1"] {
        assert_eq!(value(&format!("a: {text}"))["a"].str(), text);
    }
    assert_eq!(value("{80: a, 0644: b, on: c}"), json(r#"{"80": "a", "420": "b", "true": "c"}"#));
    assert_eq!(value("[!!str 1, !!int '1', !x 1, 'on']"), json(r#"["1", 1, "1", "on"]"#));
}

#[test]
fn json_escapes_and_tabs_are_read() {
    assert_eq!(value("{\n\t\"a\":\t\"\\/\\ud83d\\ude00\"\n}")["a"].str(), "/😀");
}

#[test]
fn the_last_key_or_merge_wins() {
    assert_eq!(value("{a: {x: 1}, a: {z: 2}}"), json(r#"{"a": {"z": 2}}"#));
    let merged = value("b: &b {x: 1}\nc: {<<: *b, x: 2}\nd: {x: 2, <<: *b}\ne: {<<: [{x: 3}, *b]}");
    assert_eq!(["c", "d", "e"].map(|key| merged[key]["x"].as_int()), [Some(2), Some(1), Some(3)]);
}

#[test]
fn a_repeated_key_is_found_but_an_overridden_merge_is_none() {
    let lines = |text| documents(text).unwrap()[0].repeated_keys().map(|key| key.line()).collect::<Vec<_>>();
    assert_eq!(lines("a: 1\nb: [2]\na: 3\n"), [3]);
    assert_eq!(lines("<<: {a: 1}\na: 3\n"), [0; 0]);
}

#[test]
fn streams_split_on_markers_and_between_json_objects() {
    let texts = |text| documents(text).unwrap().iter().map(|d| d.text().to_owned()).collect::<Vec<_>>();
    assert_eq!(
        texts("\u{feff}a: |\n  ---\n--- # two\n--x: 1\n...\nc: 1\n---#three\nd: 1"),
        ["a: |\n  ---\n", "--- # two\n--x: 1\n...\n", "c: 1\n", "---#three\nd: 1"]
    );
    assert_eq!(texts("{\"a\": 1}\n{\"b\": 2}{}"), ["{\"a\": 1}\n", "{\"b\": 2}", "{}"]);
}

#[test]
fn bad_input_is_refused_with_its_line() {
    assert_eq!(problem("a: 1\n---\nb: .inf"), (Problem::NotFinite, 3));
    assert_eq!(problem("a: *b"), (Problem::UnknownAlias, 1));
    assert_eq!(problem("a: &a [*a]"), (Problem::CircularAlias, 1));
    assert_eq!(problem("a: 1\nb: {{ .Values.b }}"), (Problem::BadKey, 2));
    assert_eq!(problem("<<: 1"), (Problem::BadMerge, 1));
    assert_eq!(problem(&"[".repeat(100_000)).0, Problem::TooDeep);
    let (tab, line) = problem("é: 1\nb:\n\tc: 2");
    assert_eq!((tab.help(), line), ("indent with spaces, not tabs", 3));
}

#[test]
fn tags_and_line_breaks_mean_what_they_mean_to_kubectl() {
    assert_eq!(value("a: !!binary |\n  aG\n  k=\n"), json(r#"{"a": "hi"}"#));
    assert_eq!(value("{!!merge <<: {a: 1}}"), json(r#"{"a": 1}"#));
    assert_eq!(value("a: |\n  x\u{2028}  z\nb: \"x\u{2029}z\""), json(r#"{"a": "x\u2028z\n", "b": "x\u2029z"}"#));
    assert_eq!(value("a: |+\n  x\n ")["a"].str(), "x\n\n");
    assert_eq!(problem("a: 1\nb: !!binary /w=="), (Problem::NotText, 2));
}

#[test]
fn what_kubectl_reads_in_its_own_way_is_refused_with_its_line() {
    let lines = [
        "---b: 1",
        "----",
        "b: 1\r---#c: 2",
        "b: {c:, d: 1}",
        "b: [c:]",
        "b: [?c]",
        "b: {?c: d}",
        "b: &c:d e",
        "b: 1 # \u{2028}c: 2",
        "b: c\u{85} d",
        "b: 'c \u{2029} d'",
    ];
    for line in lines {
        assert!(matches!(problem(&format!("a: 1\n{line}\n")), (Problem::Ambiguous(_), 2)), "{line}");
    }
    assert!(matches!(problem("a: |\n  x\u{2028}b: 1\n"), (Problem::Ambiguous(_), 2)));
}

#[test]
fn an_edit_leaves_nothing_that_kubectl_cannot_parse() {
    edits("a: {two\n  lines, b: 1}\n", "a: {two lines: 1, b: 1}", "a: {two lines: 1, b: 1}\n");
    edits("a: 1\n \t\nb: |\n  \t\n  x\n", "{a: [], b: \"\\t\\nx\\n\"}", "a: []\n  \nb: |\n  \t\n  x\n");
    edits("---#c\na: 1\n", "a: 2", "---#c\na: 2\n");
}

#[test]
fn a_block_scalar_that_comes_to_stand_last_has_its_line_break() {
    edits("a: 1", "{a: 1, b: \"x\\nz\\n\"}", "a: 1\nb: |\n  x\n  z\n");
    edits("a: |\n  x\nb: 1", "a: \"x\\n\"", "a: |\n  x\n");
    edits("a: 1\nb: |\n  x", "{a: 2, b: \"x\\n\"}", "a: 2\nb: |\n  x");
    edits("a: |\n  x\n    ", "{a: \"x\\n  \\n\", b: 1}", "a: |\n  x\n    \nb: 1");
}

#[test]
fn new_lines_follow_the_indentation_and_line_ends() {
    edits("a:\n    b: 1\n", "{a: {b: 1, c: {d: 2}}}", "a:\n    b: 1\n    c:\n        d: 2\n");
    edits("a:\n- 1\n", "{a: [1], b: [{c: 1, d: 2}]}", "a:\n- 1\nb:\n- c: 1\n  d: 2\n");
    edits("a:\r\n  - 1 # one\r\n", "{a: [1, 2], b: [3]}", "a:\r\n  - 1 # one\r\n  - 2\r\nb:\r\n  - 3\r\n");
    edits("a: 1", "{a: 1, b: 2}", "a: 1\nb: 2");
}

#[test]
fn empty_values_are_filled_and_keep_their_comments() {
    edits("a: # why\nb: {}\nc: []\n", "{a: {x: 1}, b: {x: 1}, c: [1]}", "a: # why\n  x: 1\nb:\n  x: 1\nc:\n  - 1\n");
    edits("a: [ # one\n  # two\n]\n", "a: [1]", "a: # one\n  # two\n  - 1\n");
    edits("a:\n  {}\nb: null\n", "{a: {x: 1}, b: 2}", "a:\n  x: 1\nb: 2\n");
    edits("a: {}\n  # x: 0\nb: 1\n", "{a: {x: 1}, b: 1}", "a:\n  # x: 0\n  x: 1\nb: 1\n");
}

#[test]
fn replaced_scalars_keep_their_quotes() {
    edits("a: 'x' # c\nb: \"x\"\nc: x\n", "{a: it's, b: z, c: 'on'}", "a: 'it''s' # c\nb: \"z\"\nc: \"on\"\n");
    edits("a: |\n  x\nb: x\n", "{a: z, b: \"1\\n2\\n\"}", "a: z\nb: |\n  1\n  2\n");
}

#[test]
fn entries_are_deleted_with_their_lines_alone() {
    edits("a: 1\n# about b\nb: 2 # two\nc: 3\n", "{a: 1, c: 3}", "a: 1\n# about b\nc: 3\n");
    edits("l:\n- a: 1\n  b: 2\n", "l: [{b: 2}]", "l:\n- b: 2\n");
    edits("m:\n  a: 1\n", "m: {}", "m: {}\n");
    edits("a: |+\n  x\nb: 1\n\nc: 2\n", "{a: \"x\\n\", c: 2}", "a: |+\n  x\nc: 2\n");
}

#[test]
fn items_are_inserted_and_moved_with_their_text() {
    edits("l:\n- a\n- c # see\n", "l: [z, a, b, c]", "l:\n- z\n- a\n- b\n- c # see\n");
    edits(
        "l:\n- name: a\n- name: 'b' # bee\n",
        "l: [{name: b, x: 1}, {name: a}]",
        "l:\n- name: 'b' # bee\n  x: 1\n- name: a\n",
    );
}

#[test]
fn flow_collections_stay_in_flow_style() {
    edits("a: {x: 1, z: [1, 2]}\n", "a: {z: [2, 3], w: {v: 'a,b'}}", "a: {z: [2, 3], w: {v: \"a,b\"}}\n");
    edits("a: {x, z: }\n", "a: {x: 1, z: 2}", "a: {x: 1, z: 2 }\n");
    edits("a: [\n  1 # one\n]\n", "a: [1, 2]", "a: [\n  1, # one\n  2\n]\n");
}

#[test]
fn an_explicit_key_without_a_value_can_be_deleted_or_given_one() {
    edits("? a\nb: 1\n", "b: 2", "b: 2\n");
    edits("a: [? b : c, d]\n", "a: [e, d]", "a: [e, d]\n");
    edits("? a\nb: 1\n", "{a: 1, b: 1}", "? a\n: 1\nb: 1\n");
    edits("?\r\r le \ns: 1", "s: 2", "s: 2");
}

#[test]
fn json_stays_json() {
    edits(r#"{"a":{},"b":1}"#, "{a: {x: [v]}, b: two}", r#"{"a":{"x":["v"]},"b":"two"}"#);
    edits("{\n\t\"a\": 1\n}\n", "{a: 1, b: {c: d}}", "{\n\t\"a\": 1,\n\t\"b\": {\n\t\t\"c\": \"d\"\n\t}\n}\n");
}

#[test]
fn an_edit_under_an_anchor_or_alias_leaves_its_other_users_alone() {
    let shared = "a: &s\n  x: 1\nb: *s\n";
    edits(shared, "{a: {x: 2}, b: {x: 1}}", "a: &s\n  x: 2\nb:\n  x: 1\n");
    edits(shared, "{a: {x: 1}, b: {x: 2}}", "a: &s\n  x: 1\nb:\n  x: 2\n");
    edits(shared, "{a: {x: 2}, b: {x: 2}}", "a: &s\n  x: 2\nb: *s\n");
    edits(shared, "{b: {x: 1}}", "b:\n  x: 1\n");
}

#[test]
fn a_merge_is_overridden_where_it_can_stay_and_written_out_where_not() {
    let merged = "a: &s {x: 1, z: 1}\nb:\n  <<: *s\n";
    edits(merged, "{a: {x: 1, z: 1}, b: {x: 2, z: 1}}", "a: &s {x: 1, z: 1}\nb:\n  <<: *s\n  x: 2\n");
    edits(merged, "{a: {x: 1, z: 1}, b: {z: 1}}", "a: &s {x: 1, z: 1}\nb:\n  z: 1\n");
    edits("a: &s {x: 1}\nb:\n- <<: *s # why\n", "{a: {x: 2}, b: [{x: 1}]}", "a: &s {x: 2}\nb:\n- # why\n  x: 1\n");
    edits("a: 1\na: 2\n", "a: 3", "a: 1\na: 3\n");
}

#[test]
fn an_alias_to_an_earlier_document_is_written_out() {
    edits("a: &s [1]\n---\nb: *s\n", "b: [1]", "---\nb:\n  - 1\n");
}

#[test]
fn verification_tells_a_wrong_text_from_a_right_one() {
    let expected = value("{a: 1, b: [x], c: 'on'}");
    assert!(super::verify::reads_as("b: [x]\nc: 'on'\na: 1\n", &expected));
    for wrong in [
        "a: 1\nb: [x]\nc: on\n",
        "a: 1\na: 1\nc: 'on'\n",
        "a: 1\nb: [x, z]\nc: 'on'\n",
        "{a: 1, b: [x], c: 'on'} x",
        "",
    ] {
        assert!(!super::verify::reads_as(wrong, &expected), "{wrong}");
    }
}

/// An edit is verified by the reader that read the input, so only the other one can show that reader's mistakes.
#[test]
#[ignore = "reads the charts in CAULK_CORPUS"]
fn the_two_readers_agree_on_the_whole_corpus() {
    let corpus = std::env::var_os("CAULK_CORPUS").expect("set CAULK_CORPUS");
    let (mut all, mut judged) = (0, 0);
    for entry in walkdir::WalkDir::new(corpus) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "yaml") {
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        for range in super::split::documents(&text).ranges {
            let verdict = super::readers::readers_agree(&super::kubectl::as_parsed(&text[range.clone()]));
            assert_ne!(verdict, Some(false), "{} from byte {}", path.display(), range.start);
            all += 1;
            judged += usize::from(verdict.is_some());
        }
    }
    assert!(all > 1000 && judged * 100 > all * 90, "the simple reader read {judged} of {all} documents");
}
