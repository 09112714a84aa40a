//! Files and folders: what a link stands for, what a folder holds, and a file's bytes.

use std::path::Path;
use std::time::Duration;

use reqwest::header::LOCATION;
use reqwest::{Method, Response};
use serde::Deserialize;
use tokio::io::AsyncWriteExt;

use super::DriveLink;
use super::graph::{Graph, garbled, throttle, unreachable_error};
use super::link::escape;
use crate::remote::{Endpoint, Kind, cause_of};
use crate::store::csv::MAX_FILE_BYTES;
use crate::store::{Result, Snapshot, StoreError, formats};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(300);
/// Redirects and failures together.
const MOST_HOPS: u32 = 6;

#[derive(Clone)]
pub struct Drive {
    pub(super) graph: Graph,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    id: String,
    pub name: String,
    #[serde(default)]
    size: u64,
    /// Changes with the content.
    pub(super) c_tag: Option<String>,
    web_url: Option<String>,
    parent_reference: Parent,
    folder: Option<serde::de::IgnoredAny>,
    /// Needs no token, so it is a secret itself.
    #[serde(rename = "@microsoft.graph.downloadUrl")]
    download_url: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parent {
    drive_id: String,
    drive_type: Option<String>,
}

impl Drive {
    /// How many files of a folder are fetched at once.
    pub const DOWNLOADS: usize = 8;

    pub(super) fn new(graph: Graph) -> Self {
        Self { graph }
    }

    pub async fn item(&self, link: &DriveLink) -> Result<Item> {
        let address = link.address();
        // Like opening the link in a browser, without which the item's own address may be closed.
        let get = |to: &Endpoint| match link {
            DriveLink::Shared(_) => {
                to.request(Method::GET, &address).header("prefer", "redeemSharingLink")
            }
            DriveLink::Path(_) => to.request(Method::GET, &address),
        };
        self.graph.get(&get).await
    }

    /// A folder's items by name. Stops at the first page that takes them past `most`.
    pub async fn children(&self, folder: &Item, most: usize) -> Result<Vec<Item>> {
        #[derive(Deserialize)]
        struct Listing {
            value: Vec<Item>,
            #[serde(rename = "@odata.nextLink")]
            next: Option<String>,
        }
        let (mut items, mut next) = (Vec::new(), Some(format!("{}/children", folder.address())));
        while let Some(path) = next.filter(|_| items.len() <= most) {
            let page: Listing =
                self.graph.get(&|to: &Endpoint| to.request(Method::GET, &path)).await?;
            items.extend(page.value);
            // The token goes nowhere but to Graph.
            let rest = |link: String| {
                self.graph.0.endpoint.rest_of(&link).map(str::to_owned).ok_or_else(garbled)
            };
            next = page.next.map(rest).transpose()?;
        }
        items.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(items)
    }

    /// Reads the file as it was last saved, with the readers of local files.
    pub async fn download(&self, item: &Item) -> Result<Snapshot> {
        let failure =
            |cause: String| StoreError::Failed(format!("Cannot read {}: {cause}.", item.name));
        let too_large = || failure(format!("it is over the limit of {} MB", MAX_FILE_BYTES >> 20));
        if item.size > MAX_FILE_BYTES {
            return Err(too_large());
        }
        let on_disk = |error: std::io::Error| failure(error.to_string());
        let folder = tempfile::tempdir().map_err(on_disk)?;
        let path = folder.path().join("file").with_extension(item.extension());
        let mut reply = self.fetch(item).await?;
        let (mut file, mut size) = (tokio::fs::File::create(&path).await.map_err(on_disk)?, 0);
        while let Some(bytes) =
            reply.chunk().await.map_err(|error| unreachable_error(&cause_of(error)))?
        {
            size += bytes.len() as u64;
            if size > MAX_FILE_BYTES {
                return Err(too_large());
            }
            file.write_all(&bytes).await.map_err(on_disk)?;
        }
        file.flush().await.map_err(on_disk)?;
        let shown = path.display().to_string();
        let read = tokio::task::spawn_blocking(move || formats::read(&path)).await;
        match read.map_err(|_| failure("it is damaged".into()))? {
            Ok(snapshot) => Ok(Snapshot { name: item.stem(), ..snapshot }),
            Err(error) => Err(StoreError::Failed(error.to_string().replace(&shown, &item.name))),
        }
    }

    /// The address carries its own permission, so no token is sent.
    async fn fetch(&self, item: &Item) -> Result<Response> {
        let barred = || {
            StoreError::Failed(format!(
                "{} may not be downloaded. Ask its owner to allow that.",
                item.name
            ))
        };
        let (mut address, remote) = (item.download_url.clone().ok_or_else(barred)?, &self.graph.0);
        let mut cause = String::new();
        for hop in 0..MOST_HOPS {
            let endpoint =
                Endpoint::new(&address, "A file's address").map_err(StoreError::Failed)?;
            remote.quota.wait_out_block().await;
            let reply =
                match endpoint.request(Method::GET, "").timeout(DOWNLOAD_TIMEOUT).send().await {
                    Ok(reply) if reply.status().is_success() => return Ok(reply),
                    Ok(reply) => reply,
                    Err(error) => {
                        cause = cause_of(error);
                        remote.patience.back_off(hop).await;
                        continue;
                    }
                };
            let (status, headers) = (reply.status(), reply.headers());
            cause = format!("it answered {status}");
            let target =
                headers.get(LOCATION).and_then(|to| reply.url().join(to.to_str().ok()?).ok());
            match (throttle(status, headers, &[]), target) {
                (Some(pause), _) => remote.quota.block(Kind::Read, pause),
                (_, Some(target)) if status.is_redirection() => address = target.into(),
                _ if status.is_server_error() => remote.patience.back_off(hop).await,
                _ => break,
            }
        }
        Err(unreachable_error(&cause))
    }
}

impl Item {
    pub fn is_folder(&self) -> bool {
        self.folder.is_some()
    }

    /// A name by which this item of a folder can be asked for.
    pub fn source(&self, folder: &DriveLink) -> String {
        match (folder, &self.web_url) {
            (DriveLink::Shared(_), Some(url)) => url.clone(),
            _ => {
                format!("{}/{}", folder.to_string().trim_end_matches('/'), self.name.to_lowercase())
            }
        }
    }

    /// In Graph.
    pub fn address(&self) -> String {
        format!("/drives/{}/items/{}", escape(&self.parent_reference.drive_id), escape(&self.id))
    }

    pub(super) fn stem(&self) -> String {
        Path::new(&self.name).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Why this file can only be downloaded, if that is so.
    pub(super) fn lack_of_workbook_api(&self) -> Result<Option<&'static str>> {
        if self.is_folder() {
            return Err(StoreError::Failed(format!(
                "{} is a folder. Name a workbook in it.",
                self.name
            )));
        }
        Ok(if self.parent_reference.drive_type.as_deref() == Some("personal") {
            Some(
                "Microsoft offers no workbook API on a personal OneDrive. Move it to a work or \
                 school account, or fill a local copy",
            )
        } else if !["xlsx", "xlsm"].contains(&&*self.extension()) {
            Some("Microsoft's workbook API opens only .xlsx and .xlsm files. Save it as .xlsx")
        } else {
            None
        })
    }

    /// Safe as part of a local file's name.
    fn extension(&self) -> String {
        let extension = self.name.rsplit_once('.').map_or("", |(_, extension)| extension);
        extension.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
    }
}
