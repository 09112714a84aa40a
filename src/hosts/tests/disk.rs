//! Backups, links, permissions, and a host that saves at the same time.

use super::*;

#[test]
fn each_change_leaves_its_own_backup() {
    let mut rig = Rig::with("cursor", "{ }");
    let first = rig.install().unwrap();
    let installed = rig.text();
    rig.launch.command.push('2');
    let second = rig.install().unwrap();
    assert_eq!(fs::read_to_string(first).unwrap(), "{ }");
    assert_eq!(fs::read_to_string(second).unwrap(), installed);
}

#[test]
fn a_save_by_the_host_after_planning_is_not_overwritten() {
    let rig = Rig::with("cursor", "{}");
    let change = rig.plan().unwrap().unwrap();
    rig.put(rig.file(), r#"{"new": 1}"#);
    assert_eq!(change.apply(), Err(Problem::Changed.at(&rig.file())));
    assert_eq!(rig.text(), r#"{"new": 1}"#);
    assert_eq!(fs::read_dir(rig.path(".cursor")).unwrap().count(), 1);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_link_is_followed_and_permissions_are_kept() {
        let rig = Rig::new("claude-code");
        symlink("dotfiles/claude.json", rig.file()).unwrap();
        assert_eq!(rig.refusal(), Problem::BrokenLink);

        let target = rig.put("dotfiles/claude.json", "{}");
        fs::set_permissions(&target, PermissionsExt::from_mode(0o640)).unwrap();
        let backup = rig.install().unwrap();
        assert!(rig.file().is_symlink());
        assert!(fs::read_to_string(&target).unwrap().contains(NAME));
        assert_eq!((mode(&target), mode(&backup)), (0o640, 0o600));
        assert_eq!(fs::read_dir(rig.path("dotfiles")).unwrap().count(), 1);
    }

    #[test]
    fn a_new_file_is_private() {
        let rig = Rig::new("claude-code");
        rig.install();
        assert_eq!(mode(&rig.file()), 0o600);
    }

    #[test]
    fn a_link_on_the_path_is_preferred_to_a_versioned_program() {
        let mut rig = Rig::new("cursor");
        let program = rig.put("cellar/1.0/sheet-filler", "");
        rig.put("other/sheet-filler", "");
        let link = rig.path(NAME);
        symlink(&program, &link).unwrap();
        rig.set("PATH", std::env::join_paths([rig.path("other"), rig.path("")]).unwrap());
        assert_eq!(Path::new(&Launch::new(&rig.machine, &program).unwrap().command), link);
    }
}
