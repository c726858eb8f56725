//! The accounts in `/etc/passwd`. The first line that fits counts, as it does for a runtime.

#[derive(Clone, Copy)]
pub struct Passwd<'a>(pub &'a str);

impl<'a> Passwd<'a> {
    pub fn uid_of(self, name: &str) -> Option<u32> {
        self.accounts().find(|(own, _)| *own == name).map(|(_, uid)| uid)
    }

    pub fn name_of(self, uid: u32) -> Option<&'a str> {
        self.accounts().find(|(_, own)| *own == uid).map(|(name, _)| name)
    }

    fn accounts(self) -> impl Iterator<Item = (&'a str, u32)> {
        self.0.lines().filter_map(account)
    }
}

fn account(line: &str) -> Option<(&str, u32)> {
    let mut fields = line.trim().split(':');
    let name = fields.next().filter(|name| !name.is_empty() && !name.starts_with('#'))?;
    Some((name, fields.nth(1)?.parse().ok()?))
}

/// Whether a file that starts with `line` seems to be a list of accounts.
pub fn is_account(line: &str) -> bool {
    account(line).is_some() && line.split(':').count() == 7
}
