//! Puts back what the editing libraries lose: line ends, and comments above a removed entry.

use std::collections::HashSet;

/// `edited` is `original` with `\n` line ends and one edit.
pub fn restore(original: &str, edited: &str) -> String {
    let old: Vec<_> = original.split_inclusive('\n').collect();
    let new: Vec<_> = edited.split_inclusive('\n').collect();
    let same = |(old, new): &(&&str, &&str)| match old.strip_suffix("\r\n") {
        Some(line) => Some(line) == new.strip_suffix('\n'),
        None => old == new,
    };
    let shared = old.iter().zip(&new).take_while(same).count();
    let ((head, old), new) = (old.split_at(shared), &new[shared..]);
    let shared = old.iter().rev().zip(new.iter().rev()).take_while(same).count();
    let ((old, tail), new) = (old.split_at(old.len() - shared), &new[..new.len() - shared]);

    let kept: HashSet<_> = new.iter().map(|line| line.trim()).collect();
    let is_lost = |line: &&str| line.trim().starts_with('#') && !kept.contains(line.trim());
    let comments = old.iter().copied().filter(is_lost).map(|line| format!("{}\n", line.trim_end()));
    let middle: String = comments.chain(new.iter().map(|line| line.to_string())).collect();
    let line_end = if original.contains("\r\n") { "\r\n" } else { "\n" };
    [head.concat(), middle.replace('\n', line_end), tail.concat()].concat()
}
