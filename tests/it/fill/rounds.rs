//! What a round costs, and how saves that share one keep out of each other's way.

use std::time::Duration;

use super::*;

fn answers(keys: &[String]) -> Json {
    keys.iter()
        .map(|key| json!({"name": key, "values": {"city": format!("City of {key}")}}))
        .collect()
}

#[test]
fn a_round_is_one_read_and_one_write_whose_size_does_not_depend_on_the_sheet() {
    let bytes = [1_500, 15_000].map(|rows| {
        let rig = Rig::new(&numbered("name | city", rows), CITY);
        rig.sheets.configure(|settings| settings.uncompressed = true);
        let round = |keys: Vec<String>| {
            super::keys(
                &rig.server.call(SAVE, json!({"objects": answers(&keys), "next": 10}))["next"],
            )
        };
        let keys = round(rig.server.next(10));
        rig.requests();
        round(keys);
        let calls = rig.sheet.take_calls();
        assert_eq!(
            calls.iter().map(|call| call.kind).collect::<Vec<_>>(),
            [Kind::Read, Kind::Write]
        );
        calls.iter().map(|call| call.reply_bytes).sum::<usize>()
    });
    assert!(bytes[0].abs_diff(bytes[1]) < 20, "{bytes:?}");
}

#[test]
fn two_processes_that_take_turns_keep_each_others_hints_true() {
    let rig = Rig::new(&numbered("name | city", 1_500), CITY);
    let servers = [&rig.server, &rig.program.serve()];
    let mut work = servers.map(|server| server.next(10));
    for round in 0..4 {
        rig.requests();
        for (server, keys) in servers.iter().zip(&mut work) {
            *keys = super::keys(
                &server.call(SAVE, json!({"objects": answers(keys), "next": 10}))["next"],
            );
        }
        assert!(round == 0 || rig.requests() == (2, 2));
    }
    assert_eq!(rig.status("city")["filled"], 80);
}

/// Makes the saves while a slow request is in flight, so that they wait together.
fn together(rig: &Rig, saves: Vec<Json>) -> Vec<Result<String, Json>> {
    rig.server.save("k0", json!({"city": "Oslo"}));
    let (begun, in_flight) = std::sync::mpsc::channel();
    let (sent, all_sent) = std::sync::mpsc::channel();
    rig.sheet.before_next(Kind::Read, move |_| {
        begun.send(()).unwrap();
        all_sent.recv().unwrap()
    });
    std::thread::scope(|scope| {
        scope.spawn(|| rig.server.call("filler_get_objects_by_name", json!({"names": ["k0"]})));
        in_flight.recv().unwrap();
        let calls: Vec<_> = saves
            .into_iter()
            .map(|objects| {
                scope.spawn(move || rig.server.try_call(SAVE, json!({ "objects": objects })))
            })
            .collect();
        std::thread::sleep(Duration::from_millis(1_500));
        sent.send(()).unwrap();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    })
}

#[test]
fn saves_that_wait_together_share_a_write_and_a_cell_goes_to_one_of_them() {
    let rig = Rig::new(&numbered("name | city", 9), CITY);
    let save = |agent| json!([{"name": format!("k{agent}"), "values": {"city": "own"}}, {"name": "k8", "values": {"city": format!("by {agent}")}}]);
    let replies = together(&rig, (1..8).map(save).collect());
    let winners =
        replies.iter().filter(|reply| reply.as_ref().unwrap().contains(r#""k8":{"city":"saved"}"#));
    assert_eq!(winners.count(), 1);
    let shared =
        rig.sheet.take_calls().into_iter().filter(|call| call.body.to_string().contains("\"own\""));
    assert_eq!((shared.count(), rig.data().matches("own").count()), (1, 7));
}

#[test]
fn one_callers_failure_is_not_the_others() {
    let rig = Rig::new(&numbered("name | city", 4), CITY);
    rig.sheet.on_every(|call, _| match call.body.to_string().contains("poison") {
        true => Step::default().and(Fault::NotJson(400)),
        false => Step::default(),
    });
    let save = |(key, city)| json!([{"name": key, "values": {"city": city}}]);
    let replies =
        together(&rig, [("k1", "Bodø"), ("k2", "poison"), ("k3", "Molde")].map(save).to_vec());
    assert_eq!(replies.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false, true]);
    assert_eq!(rig.data(), "name|city\nk0|Oslo\nk1|Bodø\nk2\nk3|Molde");
}

#[test]
fn a_cancelled_call_still_has_its_repair_finished_before_the_server_ends() {
    let rig = Rig::new("name | city \n Alder \n Birch", CITY);
    rig.server.save("Birch", json!({"city": "Molde"}));
    let (written, write) = std::sync::mpsc::channel();
    rig.sheets.configure(|settings| settings.latency = Duration::from_millis(100));
    rig.sheet.before_next(Kind::Write, move |book| {
        book.type_in("B2", "Bergen");
        written.send(()).unwrap();
    });
    let save = json!({"name": SAVE, "arguments": {"objects": [{"name": "Alder", "values": {"city": "Oslo"}}]}});
    rig.server.send(&json!({"jsonrpc": "2.0", "id": "x", "method": "tools/call", "params": save}));
    write.recv().unwrap();
    rig.server.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "x"}}));
    let Rig { server, sheet, .. } = rig;
    server.close();
    assert_eq!(sheet.book().dump("data"), "name|city\nAlder|Bergen\nBirch|Molde");
    assert!(sheet.book().hidden_tabs().is_empty() && sheet.book().named_ranges.is_empty());
}

#[test]
fn a_caller_that_cannot_wait_for_quota_is_told_when_to_retry() {
    use sheet_filler::fill::{Caller, GetNext};

    let rig = Rig::new("name | city \n Alder", CITY);
    rig.sheet.fail_next(Kind::Read, Fault::Throttle(50));
    let office = office(&rig.program, Some(&rig.sheets), Options::default());
    let error = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let caller = Caller { patience: Duration::from_secs(6), ..Caller::person("tests") };
        office
            .desk(Some(&rig.sheet.id))
            .await
            .unwrap()
            .next(&caller, GetNext::default())
            .await
            .unwrap_err()
    });
    assert_eq!(error.code, sheet_filler::error::Code::RateLimited);
    assert!((30_000..60_000).contains(&error.details.unwrap().retry_after_ms));
    assert_eq!(rig.requests(), (1, 0));
}
