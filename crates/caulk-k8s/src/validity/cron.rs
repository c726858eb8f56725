//! The syntax of a CronJob's schedule and time zone.

const WORDS: [&str; 7] = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
const MONTHS: &[&str] = &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

struct CronField {
    least: usize,
    most: usize,
    /// The names of the values, from the least on.
    names: &'static [&'static str],
}

/// Minute, hour, day of the month, month, day of the week.
const FIELDS: [CronField; 5] = [
    CronField { least: 0, most: 59, names: &[] },
    CronField { least: 0, most: 23, names: &[] },
    CronField { least: 1, most: 31, names: &[] },
    CronField { least: 1, most: 12, names: MONTHS },
    CronField { least: 0, most: 6, names: DAYS },
];

pub fn is_schedule(schedule: &str) -> bool {
    if let Some(duration) = schedule.strip_prefix("@every ") {
        return duration == "0" || duration.ends_with(['s', 'm', 'h']) && !duration.contains([' ', 'd']);
    }
    if WORDS.contains(&schedule) {
        return true;
    }
    let lists: Vec<&str> = schedule.split_whitespace().collect();
    lists.len() == FIELDS.len() && FIELDS.iter().zip(lists).all(|(field, list)| field.takes_list(list))
}

impl CronField {
    fn takes_list(&self, list: &str) -> bool {
        list.split(',').all(|range| range.is_empty() || self.takes_range(range))
    }

    /// `*`, `5` or `1-5`, with or without a step such as `/2`.
    fn takes_range(&self, range: &str) -> bool {
        let (range, step) = range.split_once('/').unwrap_or((range, "1"));
        let (from, to) = range.split_once('-').unwrap_or((range, range));
        let rises = self.value(from).zip(self.value(to)).is_some_and(|(from, to)| from <= to);
        (from == "*" || from == "?" || rises) && step.parse::<usize>().is_ok_and(|step| step > 0)
    }

    fn value(&self, text: &str) -> Option<usize> {
        let value = match self.names.iter().position(|name| name.eq_ignore_ascii_case(text)) {
            Some(at) => self.least + at,
            None => text.parse().ok()?,
        };
        (self.least..=self.most).contains(&value).then_some(value)
    }
}

/// Whether the name has the form of a zone. Which zones there are is for the API server's machine to say.
pub fn is_time_zone(name: &str) -> bool {
    let is_part = |part: &str| {
        (1..=14).contains(&part.len())
            && part.starts_with(|first: char| first.is_ascii_alphabetic())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte))
    };
    name.split('/').all(is_part) && !name.eq_ignore_ascii_case("local")
}
