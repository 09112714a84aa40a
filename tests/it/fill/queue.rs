//! Claims, not-found marks and the end of the work.

use std::collections::HashSet;
use std::time::Duration;

use sheet_filler::fill::{Caller, GetNext};
use sheet_filler::store::Location;

use super::*;

#[test]
fn parallel_agents_in_two_processes_get_different_rows() {
    let rig = Rig::new(&numbered("name | city", 40), CITY);
    let other = rig.program.serve();
    let handed: HashSet<_> = std::thread::scope(|scope| {
        let agents: Vec<_> = [&rig.server, &other]
            .repeat(4)
            .into_iter()
            .map(|server| scope.spawn(|| server.next(5)))
            .collect();
        agents.into_iter().flat_map(|agent| agent.join().unwrap()).collect()
    });
    assert_eq!(handed.len(), 40);
}

#[test]
fn claimed_rows_are_counted_can_be_taken_and_are_freed_when_their_process_ends() {
    let rig = Rig::new("name | city \n Alder \n Birch", CITY);
    let other = rig.program.serve();
    other.next(2);
    let work = rig.server.call(NEXT, json!({}));
    assert_eq!((&work["found"], &work["claimed"]), (&json!(false), &json!(2)));
    assert_mentions(&work["notices"], &["reclaim: true"]);
    assert_eq!(rig.status("city")["claimed"], 2);
    assert_eq!(keys(&rig.server.call(NEXT, json!({"reclaim": true}))), ["Alder"]);
    drop(other);
    assert_eq!(rig.server.next(2), ["Birch"]);
}

#[test]
fn a_claim_lasts_until_all_that_was_handed_out_is_settled() {
    let rig = Rig::new("name | city | zip \n Alder", "name | auto \n city | 1 \n zip | 1");
    rig.server.next(1);
    rig.server.save("Alder", json!({"city": "Oslo"}));
    assert_eq!(rig.status("zip")["claimed"], 1);
    rig.server.save("Alder", json!({"zip": "0150"}));
    rig.sheet.edit(|book| book.clear("C2"));
    assert_eq!(rig.server.next(1), ["Alder"]);
}

#[test]
fn what_was_not_found_stays_out_across_restarts_until_it_is_asked_for() {
    let rig = Rig::new("name | city \n Alder \n Birch | Oslo", CITY);
    let reply = rig.save(json!([
        {"name": "Alder", "values": {"city": ""}, "not_found": {"city": "Unpublished"}},
        {"name": "Birch", "not_found": {"city": "Unpublished"}},
    ]));
    assert_eq!(
        reply["results"],
        json!({"Alder": {"city": "not_found_recorded"}, "Birch": {"city": "skipped_already_set"}})
    );
    let restarted = rig.program.serve();
    assert_mentions(restarted.call(NEXT, json!({})), &["\"found\":false", "retry_not_found"]);
    assert_mentions(
        rig.program.run(&["status"]).split_whitespace().collect::<Vec<_>>().join(" "),
        &["city yes 1 0 0 1 0"],
    );
    assert_eq!(keys(&restarted.call(NEXT, json!({"retry_not_found": true}))), ["Alder"]);
    assert_eq!(rig.requests().1, 0);
}

#[test]
fn a_row_whose_claim_lapses_three_times_is_set_aside() {
    let program = Program::on_csv("name,city\nAlder,\nBirch,\n", "name,auto\ncity,TRUE\n");
    let office =
        office(&program, None, Options { claim_life: Duration::ZERO, ..Options::default() });
    let handed = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let desk = office.desk_at(Location::file(&program.path("sheet.csv"))).await.unwrap();
        let mut handed = Vec::new();
        for _ in 0..7 {
            let work = desk.next(&Caller::person("tests"), GetNext::default()).await.unwrap();
            handed.extend(work.objects.into_iter().map(|task| task.object.name));
        }
        handed
    });
    assert_eq!(handed, ["Alder", "Alder", "Alder", "Birch", "Birch", "Birch"]);
    assert_eq!(program.json(&["status", "--json"])["fields"][0]["not_found"], 2);
}

#[test]
fn nothing_is_left_only_once_the_whole_sheet_has_been_read_again() {
    let filled: String = (0..1_500).map(|row| format!("\nk{row} | Oslo")).collect();
    let rig = Rig::new(&format!("name | city {filled}\nlast"), CITY);
    assert_eq!(rig.server.next(1), ["last"]);
    rig.sheet.edit(|book| book.clear("B700"));
    let reply = rig
        .server
        .call(SAVE, json!({"objects": [{"name": "last", "values": {"city": "Oslo"}}], "next": 5}));
    assert_eq!(keys(&reply["next"]), ["k698"]);
}

#[test]
fn rows_that_a_person_filled_since_the_index_was_built_are_not_handed_out() {
    let rig = Rig::new(&numbered("name | city", 1_500), CITY);
    rig.server.next(1);
    rig.sheet.edit(|book| book.type_in("B3:B1400", "Bergen"));
    assert_eq!(rig.server.next(2), ["k1399", "k1400"]);
}
