//! Label selectors, in both their forms: the `matchLabels` object, and the text that `kubectl -l` takes.

use caulk_yaml::{Text, Value, map};

use crate::decode::Invalid;
use crate::{kinds, names};

/// The labels of an object, or of the pods that it will make.
#[derive(Clone, Copy, Debug)]
pub struct Labels<'a> {
    pub values: &'a Value,
    /// Keys that a controller will add, with values that aren't known yet.
    pub controller_keys: &'a [&'a str],
    /// The workload's name, which those values are taken to start with where a selector asks for one.
    pub owner: &'a str,
}

impl<'a> Labels<'a> {
    pub fn of(values: &'a Value) -> Self {
        Self { values, controller_keys: &[], owner: "" }
    }

    /// A null value counts as empty, as the API server reads it.
    pub fn get(self, key: &str) -> Option<Text> {
        self.values.entries().iter().find(|(name, _)| name == key).map(|(_, value)| label_text(value))
    }

    pub fn iter(self) -> impl Iterator<Item = (&'a Text, Text)> {
        self.values.entries().iter().map(|(key, value)| (key, label_text(value)))
    }
}

fn label_text(value: &Value) -> Text {
    value.stringified().as_text().cloned().unwrap_or_default()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Test {
    Equals(Text),
    In(Vec<Text>),
    NotIn(Vec<Text>),
    Exists,
    DoesNotExist,
    Above(i64),
    Below(i64),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirement {
    pub key: Text,
    pub test: Test,
}

impl Requirement {
    /// The values of which the label must have one, if the test is of that kind.
    pub fn wanted_values(&self) -> Option<&[Text]> {
        match &self.test {
            Test::Equals(value) => Some(std::slice::from_ref(value)),
            Test::In(values) => Some(values),
            _ => None,
        }
    }

    pub fn matches(&self, labels: Labels<'_>) -> bool {
        let Some(value) = labels.get(&self.key) else {
            let will_exist = labels.controller_keys.contains(&self.key.as_str());
            return match &self.test {
                Test::NotIn(_) => true,
                Test::Exists => will_exist,
                Test::DoesNotExist => !will_exist,
                // Every StatefulSet counts its pods from the same numbers.
                _ if self.key == kinds::POD_INDEX => will_exist,
                _ => will_exist && self.wanted_values().unwrap_or_default().iter().any(|v| v.starts_with(labels.owner)),
            };
        };
        match &self.test {
            Test::Equals(wanted) => value == *wanted,
            Test::In(wanted) => wanted.contains(&value),
            Test::NotIn(unwanted) => !unwanted.contains(&value),
            Test::Exists => true,
            Test::DoesNotExist => false,
            Test::Above(bound) => value.parse().is_ok_and(|number: i64| number > *bound),
            Test::Below(bound) => value.parse().is_ok_and(|number: i64| number < *bound),
        }
    }

    /// An unknown operator makes the API server refuse the object, so it selects nothing.
    fn of_expression(expression: &Value) -> Self {
        let values = || expression["values"].items().iter().map(label_text).collect();
        let test = match expression["operator"].str() {
            "In" => Test::In(values()),
            "NotIn" => Test::NotIn(values()),
            "Exists" => Test::Exists,
            "DoesNotExist" => Test::DoesNotExist,
            _ => Test::In(Vec::new()),
        };
        Self { key: expression["key"].str().into(), test }
    }

    fn to_expression(&self) -> Option<Value> {
        let (operator, values) = match &self.test {
            Test::In(values) => ("In", Some(values)),
            Test::NotIn(values) => ("NotIn", Some(values)),
            Test::Exists => ("Exists", None),
            Test::DoesNotExist => ("DoesNotExist", None),
            Test::Equals(_) | Test::Above(_) | Test::Below(_) => return None,
        };
        Some(map! {"key" => self.key.clone(), "operator" => operator, "values" => values.cloned().map(Value::list)})
    }
}

/// Requirements that must all hold. With none, it selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    /// Reads a LabelSelector, or the plain map that a Service or a ReplicationController has in its place.
    pub fn of(value: &Value) -> Self {
        if !value.entries().iter().all(|(key, _)| key == "matchLabels" || key == "matchExpressions") {
            return Self::of_labels(value);
        }
        let mut selector = Self::of_labels(&value["matchLabels"]);
        selector.0.extend(value["matchExpressions"].items().iter().map(Requirement::of_expression));
        selector
    }

    pub fn of_labels(labels: &Value) -> Self {
        Self(
            Labels::of(labels)
                .iter()
                .map(|(key, value)| Requirement { key: key.clone(), test: Test::Equals(value) })
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, labels: Labels<'_>) -> bool {
        self.unmet(labels).is_none()
    }

    /// The first requirement that `labels` fail.
    pub fn unmet(&self, labels: Labels<'_>) -> Option<&Requirement> {
        self.0.iter().find(|requirement| !requirement.matches(labels))
    }

    /// A selector that was read from text, as a LabelSelector. Text can repeat a key, and has `<` and `>` besides.
    pub fn to_exact_value(&self) -> Option<Value> {
        let expression = |requirement: &Requirement| match requirement.wanted_values() {
            Some(values) => {
                Requirement { key: requirement.key.clone(), test: Test::In(values.to_vec()) }.to_expression()
            }
            None => requirement.to_expression(),
        };
        Some(map! {"matchExpressions" => Value::list(self.0.iter().map(expression).collect::<Option<Vec<_>>>()?)})
    }

    /// A selector that was read from an object, as a LabelSelector.
    pub fn to_value(&self) -> Value {
        let labels = self.0.iter().filter_map(|requirement| match &requirement.test {
            Test::Equals(value) => Some((requirement.key.clone(), value.clone().into())),
            _ => None,
        });
        let expressions = Value::list(self.0.iter().filter_map(Requirement::to_expression));
        map! {
            "matchLabels" => Some(Value::Map(labels.collect())).filter(Value::has_children),
            "matchExpressions" => Some(expressions).filter(Value::has_children),
        }
    }
}

impl std::str::FromStr for Selector {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_parentheses = false;
        let parts = text.split(|c| {
            in_parentheses = c == '(' || in_parentheses && c != ')';
            c == ',' && !in_parentheses
        });
        let malformed = |part| {
            Invalid::is_not(part, "a label requirement", "write one like `app=web`, `tier in (a,b)`, `app` or `!app`")
        };
        let requirements = parts.map(str::trim).map(|part| parse_requirement(part).ok_or_else(|| malformed(part)));
        requirements.collect::<Result<_, _>>().map(Self)
    }
}

fn parse_requirement(text: &str) -> Option<Requirement> {
    let (key, test) = match text.strip_prefix('!') {
        Some(key) => (key.trim(), Test::DoesNotExist),
        None => {
            let (key, rest) = text.split_at(text.find(['=', '!', '<', '>', ' ', '\t']).unwrap_or(text.len()));
            (key, parse_test(rest.trim())?)
        }
    };
    names::is_qualified_name(key).then(|| Requirement { key: key.into(), test })
}

fn parse_test(text: &str) -> Option<Test> {
    let value = |text: &str| names::is_label_value(text.trim()).then(|| Text::from(text.trim()));
    let set =
        |text: &str| text.trim().strip_prefix('(')?.strip_suffix(')')?.split(',').map(value).collect::<Option<_>>();
    let operator = ["==", "=", "!=", ">", "<", "notin", "in"].into_iter().find(|operator| text.starts_with(operator));
    let rest = &text[operator.map_or(0, str::len)..];
    match operator {
        None => text.is_empty().then_some(Test::Exists),
        Some("!=") => Some(Test::NotIn(vec![value(rest)?])),
        Some(">") => value(rest)?.parse().ok().map(Test::Above),
        Some("<") => value(rest)?.parse().ok().map(Test::Below),
        Some("notin") => set(rest).map(Test::NotIn),
        Some("in") => set(rest).map(Test::In),
        Some(_) => value(rest).map(Test::Equals),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selects(selector: &str, labels: Labels<'_>) -> bool {
        selector.parse::<Selector>().unwrap().matches(labels)
    }

    #[test]
    fn text_selectors_follow_kubectl() {
        let labels = map! {"app" => "web", "example.com/n" => "3", "empty" => ""};
        for selector in
            ["", "app", "app = web,!x", "app in (db, web), x notin (a)", "x!=a", "empty=", "example.com/n>2"]
        {
            assert!(selects(selector, Labels::of(&labels)), "{selector}");
        }
        for selector in ["x", "!app", "app==db", "app notin (web)", "x=", "example.com/n<3"] {
            assert!(!selects(selector, Labels::of(&labels)), "{selector}");
        }
        for selector in ["app,", "app: web", "a=b/c", "a in b", "!a=b", "a in (b", "=b"] {
            assert!(selector.parse::<Selector>().is_err(), "{selector}");
        }
    }

    #[test]
    fn a_controllers_labels_exist_before_their_values_are_known() {
        let labels = Labels { values: &map! {"app" => "db"}, controller_keys: &["pod-name"], owner: "db" };
        assert!(selects("pod-name", labels) && selects("pod-name=db-0", labels));
        assert!(!selects("!pod-name", labels) && !selects("pod-name=web-0", labels));
    }
}
