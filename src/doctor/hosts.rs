//! Whether the MCP hosts on this machine would start sheet-filler.

use super::{Check, Verdict};
use crate::hosts::{HOSTS, Host, Machine};

pub fn check_hosts(machine: &Machine) -> Vec<Check> {
    let found = HOSTS.iter().filter(|host| host.is_found(machine));
    let checks: Vec<_> = found.filter_map(|host| check_entry(host, machine)).collect();
    if checks.is_empty() {
        let message = "No host on this machine has an entry. `sheet-filler install` adds one.";
        return vec![Check::new("hosts", Verdict::Warning, message)];
    }
    checks
}

fn check_entry(host: &Host, machine: &Machine) -> Option<Check> {
    let Host { id, title, .. } = host;
    let (verdict, message) = match host.entry(machine).transpose()? {
        // The user may never have meant to use this host with us.
        Err(error) => (Verdict::Warning, format!("{title}: {error}")),
        Ok(entry) if !entry.is_enabled => {
            (Verdict::Warning, format!("{title} has the entry switched off. Switch it on there."))
        }
        Ok(entry) if entry.is_remote => (Verdict::Ok, format!("{title} connects to a URL.")),
        Ok(entry) => match entry.command {
            Some(command) if entry.command_exists => {
                (Verdict::Ok, format!("{title} starts {command}."))
            }
            _ => (
                Verdict::Failed,
                format!(
                    "{title} names a program that is not there. Run `sheet-filler install {id}`."
                ),
            ),
        },
    };
    Some(Check::new("hosts", verdict, message))
}
