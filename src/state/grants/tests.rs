use super::*;
use crate::state::Home;

/// With a grant of `ann` to the client `approved`, whose code expires at 100.
fn state() -> (tempfile::TempDir, State, i64) {
    let folder = tempfile::tempdir().unwrap();
    let state = State::new(Home::new(folder.path().to_owned()));
    state.put_client(&client("approved", 0)).unwrap();
    grant(&state, "code", 100);
    let id = state.grant(GrantKey::Code("code"), 0).unwrap().unwrap().id;
    (folder, state, id)
}

fn client(id: &str, time: i64) -> Client {
    Client { id: id.into(), name: String::new(), redirect_uris: Vec::new(), time, approved: false }
}

fn grant(state: &State, code: &str, expires: i64) {
    let user = UserRecord {
        subject: "ann".into(),
        email: "ann@example.com".into(),
        sealed_tokens: "sealed".into(),
        default_sheet: None,
    };
    let terms = Terms { client: "approved".into(), ..Terms::default() };
    state.add_grant(&user, &terms, code, expires).unwrap();
}

fn renew(state: &State, id: i64, spent: Option<&str>, name: &str) -> bool {
    let renewal = Renewal {
        spent,
        family: "family",
        refresh: name,
        refresh_expires: 5_000,
        access: name,
        access_expires: 1_000,
    };
    state.renew_grant(id, &renewal).unwrap()
}

#[test]
fn each_kind_of_token_expires_and_googles_go_with_the_last_grant() {
    let (_folder, state, id) = state();
    let holds = |key, now| state.grant(key, now).unwrap().is_some();
    assert!(holds(GrantKey::Code("code"), 99) && !holds(GrantKey::Code("code"), 100));
    assert!(renew(&state, id, None, "first"));
    assert!(holds(GrantKey::Access("first"), 999) && !holds(GrantKey::Access("first"), 1_000));
    assert!(holds(GrantKey::Family("family"), 4_999) && !holds(GrantKey::Family("family"), 5_000));

    state.set_default_sheet("ann", "1Ab").unwrap();
    state.sweep_grants(4_999).unwrap();
    assert!(state.user("ann").unwrap().is_some() && !holds(GrantKey::Access("first"), 0));
    state.sweep_grants(5_000).unwrap();
    assert!(state.user("ann").unwrap().is_none());
    grant(&state, "another", 100);
    assert_eq!(state.user("ann").unwrap().unwrap().default_sheet.unwrap(), "1Ab");
}

#[test]
fn reuse_is_noticed_however_old_the_token() {
    let (_folder, state, id) = state();
    assert!(renew(&state, id, None, "0"));
    for number in 0..20 {
        assert!(renew(&state, id, Some(&number.to_string()), &(number + 1).to_string()));
    }
    let holds = |name| state.grant(GrantKey::Access(name), 0).unwrap().is_some();
    assert!(holds("16") && !holds("15"));
    assert!(!renew(&state, id, Some("0"), "stolen"));
    assert!(!holds("20") && !holds("stolen"));
}

#[test]
fn a_flood_is_bounded_and_spares_what_is_in_use() {
    let (_folder, state, id) = state();
    for number in 0..=i64::from(MOST_UNAPPROVED_CLIENTS) {
        state.put_client(&client(&number.to_string(), number + 1)).unwrap();
    }
    let known = ["approved", "0", "1"].map(|id| state.client(id).unwrap().is_some());
    assert_eq!(known, [true, false, true]);

    assert!(renew(&state, id, None, "in use"));
    for number in 0..i64::from(MOST_GRANTS_OF_A_USER) {
        grant(&state, &number.to_string(), 200 + number);
    }
    let known = ["code", "0", "1"].map(|code| state.grant(GrantKey::Code(code), 0).unwrap());
    assert_eq!(known.map(|grant| grant.is_some()), [true, false, true]);
}
