//! The syntax of a CronJob's schedule and time zone.

const WORDS: [&str; 7] = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
const MONTHS: &[&str] = &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// The least value, the greatest, and the names of the values from the least on.
type CronField = (usize, usize, &'static [&'static str]);

const FIELDS: [CronField; 5] = [(0, 59, &[]), (0, 23, &[]), (1, 31, &[]), (1, 12, MONTHS), (0, 6, DAYS)];

pub fn is_schedule(schedule: &str) -> bool {
    if let Some(duration) = schedule.strip_prefix("@every ") {
        return duration == "0" || duration.ends_with(['s', 'm', 'h']) && !duration.contains([' ', 'd']);
    }
    let lists = schedule.split_whitespace();
    let is_list =
        |(list, field): (&str, CronField)| list.split(',').all(|range| range.is_empty() || is_range(range, field));
    WORDS.contains(&schedule) || lists.clone().count() == FIELDS.len() && lists.zip(FIELDS).all(is_list)
}

/// `*`, `5` or `1-5`, with or without a step such as `/2`.
fn is_range(range: &str, (least, most, names): CronField) -> bool {
    let (range, step) = range.split_once('/').unwrap_or((range, "1"));
    let (from, to) = range.split_once('-').unwrap_or((range, range));
    let value = |text: &str| {
        let named = names.iter().position(|name| name.eq_ignore_ascii_case(text)).map(|at| least + at);
        named.or(text.parse().ok()).filter(|value| (least..=most).contains(value))
    };
    let rises = value(from).zip(value(to)).is_some_and(|(from, to)| from <= to);
    (from == "*" || from == "?" || rises) && step.parse::<usize>().is_ok_and(|step| step > 0)
}

/// Whether it could be one. Which zones there are is for the API server's machine to say.
pub fn is_time_zone(name: &str) -> bool {
    let is_part = |part: &str| {
        (1..=14).contains(&part.len())
            && part.starts_with(|first: char| first.is_ascii_alphabetic())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte))
    };
    name.split('/').all(is_part) && !name.eq_ignore_ascii_case("local")
}
