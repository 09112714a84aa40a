//! Holds the fake to what is known of Google, so that passing against it means something.

use serde_json::{Value as Json, json};

use crate::support::sheets::{Access, Book, Fault, Kind, ROBOT, Sheets, Spreadsheet};

struct Client {
    sheets: Sheets,
    sheet: Spreadsheet,
    token: String,
    http: reqwest::Client,
}

impl Client {
    fn new(rows: &str) -> Self {
        let sheets = Sheets::start();
        let sheet = sheets.host(Book::with(&[("data", rows), ("it's", "")]));
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { token: sheets.token_for(ROBOT), sheets, sheet, http }
    }

    /// A POST if there is a body. A broken connection gives null.
    async fn call(&self, path: &str, body: Option<Json>) -> Json {
        let url = format!("{}/v4/spreadsheets/{}{path}", self.sheets.url(), self.sheet.id);
        let request = match body {
            Some(body) => self.http.post(url).json(&body),
            None => self.http.get(url),
        };
        let Ok(reply) = request.bearer_auth(&self.token).send().await else { return Json::Null };
        reply.json().await.unwrap_or_default()
    }

    async fn batch(&self, requests: Json) -> Json {
        self.call(":batchUpdate", Some(json!({"requests": requests}))).await
    }

    async fn values(&self, range: &str, render: &str) -> Json {
        let path = format!("/values:batchGet?ranges={range}&valueRenderOption={render}");
        self.call(&path, None).await["valueRanges"][0]["values"].take()
    }
}

fn write(row: u32, column: u32, text: &str) -> Json {
    let rows = json!([{"values": [{"userEnteredValue": {"stringValue": text}}]}]);
    let start = json!({"rowIndex": row, "columnIndex": column});
    json!({"updateCells": {"start": start, "rows": rows, "fields": "userEnteredValue"}})
}

fn copy(from: (u32, u32), to: (u32, u32)) -> Json {
    let range = |(row, column): (u32, u32)| {
        json!({"startRowIndex": row, "endRowIndex": row + 1,
            "startColumnIndex": column, "endColumnIndex": column + 1})
    };
    json!({"copyPaste": {"source": range(from), "destination": range(to)}})
}

#[track_caller]
fn assert_refused(reply: &Json, words: &str) {
    assert!(reply["error"]["message"].as_str().is_some_and(|text| text.contains(words)), "{reply}");
}

#[tokio::test]
async fn values_are_rendered_three_ways_without_trailing_blanks() {
    let client = Client::new("=4/2 -> 2 | | 2020-01-01 | \n\n TRUE \n |");
    client.sheet.edit(|book| book.spill("B3:C3", "=SEQUENCE(1,2)", "1|2"));
    let read = async |render| client.values("data", render).await;
    assert_eq!(
        read("FORMATTED_VALUE").await,
        json!([["2", "", "2020-01-01"], [], ["TRUE", "1", "2"]])
    );
    assert_eq!(read("UNFORMATTED_VALUE").await, json!([[2, "", 43831], [], [true, 1, 2]]));
    assert_eq!(read("FORMULA").await, json!([["=4/2", "", 43831], [], [true, "=SEQUENCE(1,2)"]]));
    assert_eq!(client.values("'it''s'", "FORMULA").await, Json::Null);
    client.batch(json!([write(2, 2, "in the way")])).await;
    assert_eq!(client.sheet.book().shown("B3"), "#REF!");
}

#[tokio::test]
async fn grid_data_follows_the_mask_and_omits_zeros() {
    let client = Client::new("a \n | 0");
    let filters = json!({"dataFilters": [{"gridRange": {"endRowIndex": 5000}}]});
    let mask = "sheets(properties.sheetId,data(startRow,rowData/values(effectiveValue)))";
    let reply = client.call(&format!(":getByDataFilter?fields={mask}"), Some(filters)).await;
    let rows = json!([
        {"values": [{"effectiveValue": {"stringValue": "a"}}]},
        {"values": [{}, {"effectiveValue": {"numberValue": 0}}]},
    ]);
    assert_eq!(reply, json!({"sheets": [{"data": [{"rowData": rows}]}]}));
    assert_refused(&client.call("?fields=sheets.propertys", None).await, "invalid argument");
    assert_refused(&client.call("?ranges=data!A1001", None).await, "exceeds grid limits");
}

#[tokio::test]
async fn a_bad_request_undoes_its_batch() {
    let client = Client::new("a\nb\nc");
    client.sheet.edit(|book| {
        book.filter_out("2:2");
        book.merge("B3:C3");
        book.protect("D:D");
        book.cell_cap = book.cell_count();
    });
    let before = client.sheet.book();
    let name = json!({"addNamedRange": {"namedRange": {"name": "token", "range": {}}}});
    for (request, words) in [
        (write(1000, 0, "x"), "requests[2].updateCells: GridCoordinate.rowIndex[1000] is after"),
        (write(0, 3, "x"), "protected cell"),
        (write(0, 0, &"😀".repeat(25_001)), "maximum of 50000"),
        (copy((1, 0), (5, 0)), "filtered out row"),
        (copy((0, 0), (2, 1)), "partially intersects a merge"),
        (name.clone(), "already exists"),
        (json!({"addSheet": {}}), "above the limit"),
        (json!({"deleteSheet": {"sheetId": 7}}), "with id: 7"),
        (json!({"deleteSheet": {"sheetId": null}}), "Invalid value"),
        (json!({"appendCells": {}}), "Unknown name"),
    ] {
        assert_refused(&client.batch(json!([write(0, 1, "x"), name, request])).await, words);
        assert_eq!(client.sheet.book(), before);
    }
}

#[tokio::test]
async fn references_follow_pastes_and_structure() {
    let client = Client::new("\n | =A1+$A$1+LOG10(C2:C)+\"A1\"");
    client.batch(json!([copy((1, 1), (2, 2)), copy((1, 1), (0, 1))])).await;
    let formula = |at| client.sheet.book().cell(at).formula.unwrap().text.clone();
    assert_eq!(formula("C3"), "=B2+$A$1+LOG10(D3:D)+\"A1\"");
    assert_eq!(formula("B1"), "=#REF!+$A$1+LOG10(C1:C)+\"A1\"");
    client.sheet.edit(|book| {
        book.insert("1:2");
        book.delete("A:A");
        book.drag("A:A", "E:E");
    });
    assert_eq!(formula("A5"), "=E4+#REF!+LOG10(B5:B)+\"A1\"");
}

#[tokio::test]
async fn faults_strike_before_or_after_the_commit() {
    for (fault, code, lands) in [
        (Fault::Throttle(0), json!(429), false),
        (Fault::FailBefore(503), json!(503), false),
        (Fault::FailAfter(500), json!(500), true),
        (Fault::NotJson(502), Json::Null, false),
        (Fault::DropRequest, Json::Null, false),
        (Fault::DropReply, Json::Null, true),
    ] {
        let client = Client::new("");
        client.sheet.fail_next(Kind::Write, fault);
        let reply = client.batch(json!([write(0, 0, "x")])).await;
        assert_eq!((&reply["error"]["code"], &reply["replies"]), (&code, &Json::Null));
        assert_eq!(client.sheet.book().shown("A1") == "x", lands, "{fault:?}");
    }
    let client = Client::new("");
    client.sheet.fail_next(Kind::Write, Fault::Late(1));
    client.batch(json!([write(0, 0, "x")])).await;
    assert_eq!(client.values("A1", "FORMULA").await, Json::Null);
    assert_eq!(client.values("A1", "FORMULA").await, json!([["x"]]));
}

#[tokio::test]
async fn sharing_quota_and_tokens_are_enforced() {
    let client = Client::new("");
    client.sheet.share(ROBOT, Access::View);
    assert_refused(&client.batch(json!([write(0, 0, "x")])).await, "does not have permission");
    client.sheets.configure(|settings| settings.quota = Some(1));
    assert_eq!(client.call("", None).await["sheets"][1]["properties"]["title"], "it's");
    assert_refused(&client.call("", None).await, "'Read requests per minute per user'");
    client.sheets.expire_tokens();
    assert_refused(&client.call("", None).await, "invalid authentication");
}

#[tokio::test]
async fn a_hundred_thousand_rows_are_served() {
    let client = Client::new("");
    let rows = (0..100_000).map(|row| (0..12).map(move |column| format!("r{row}c{column}")));
    client.sheet.edit(|book| book.add_tab("long", rows));
    assert_eq!(client.values("long!L:L", "FORMULA").await[99_999], json!(["r99999c11"]));
}
