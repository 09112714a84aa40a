//! The two pages that a person sees. They run no script, and all that a client chose is escaped.

use axum::http::header;
use axum::response::{Html, IntoResponse, Response};
use quick_xml::escape::escape;
use url::Url;

use super::Refusal;
use super::clients::is_loopback;
use crate::remote::google_oauth::SCOPES;
use crate::state::Client;

const STYLE: &str = include_str!("pages.css");

/// A refusal that is shown to the person, with a link that passes it on to the client.
pub struct Problem {
    pub refusal: Refusal,
    pub back: Option<Box<Url>>,
}

pub fn consent(client: &Client, redirect: &Url, sealed_request: &str) -> String {
    let (name, address) = (escape(&client.name), escape(redirect.as_str()));
    let source = match Url::parse(&client.id) {
        Ok(id) => format!("The app is described by <b>{}</b>.", host(&id)),
        Err(_) => "The app chose this name itself, and no one has checked it.".to_owned(),
    };
    let (recipient, warning) = match is_loopback(redirect) {
        true => ("a program on this computer".to_owned(), "Any program here can use that name. "),
        false => (host(redirect), ""),
    };
    let scopes = SCOPES.join(" ");
    let body = format!(
        r#"<h1>Let <bdi>{name}</bdi> use your spreadsheets?</h1>
<p>{source}</p>
<h2>Through this server, it can</h2>
<ul>
<li>read any Google spreadsheet that you can open</li>
<li>fill empty cells, add rows, columns and tabs, and undo what agents wrote</li>
<li>see your email address</li>
</ul>
<p class="detail">Google is asked for <code>{scopes}</code></p>
<h2>The access goes to</h2>
<p><b>{recipient}</b></p>
<p class="detail"><code>{address}</code></p>
<p class="warning">{warning}Go on only if you have just started connecting this app yourself.</p>
<form method="post" action="/authorize">
<input type="hidden" name="request" value="{sealed_request}">
<button name="decision" value="deny">Cancel</button>
<button name="decision" value="allow" class="main">Continue to Google</button>
</form>"#
    );
    page("Allow access", &body)
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, back: None }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let link = |back: Box<Url>| {
            format!(r#"<p><a href="{}">Return to {}</a></p>"#, escape(back.as_str()), host(&back))
        };
        let (reason, link) = (escape(&self.refusal.description), self.back.map(link));
        let body = format!("<h1>Not connected</h1>\n<p>{reason}</p>\n{}", link.unwrap_or_default());
        (self.refusal.status(), Html(page("Not connected", &body))).into_response()
    }
}

/// There is no `form-action`: browsers would apply it to the redirects that follow the form.
pub async fn protect(response: Response) -> Response {
    let policy =
        "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'";
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, response).into_response()
}

fn host(url: &Url) -> String {
    escape(url.host_str().unwrap_or_default()).into_owned()
}

fn page(title: &str, body: &str) -> String {
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · sheet-filler</title>
<style>{STYLE}</style>
<main>
<header>sheet-filler</header>
{body}
</main>
</html>
"#
    )
}
