//! The ways in which people name a file or folder on OneDrive or SharePoint.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use url::Url;

const SCHEME: &str = "onedrive:";
const DOMAINS: [&str; 6] = [
    "sharepoint.com",
    "sharepoint.us",
    "sharepoint.cn",
    "1drv.ms",
    "onedrive.live.com",
    "cloud.microsoft",
];

#[derive(Clone, Debug, PartialEq)]
pub enum DriveLink {
    /// The names from the root of the user's own drive, in lower case, as OneDrive ignores case.
    Path(Vec<String>),
    /// Never contacted: Graph is asked what it stands for.
    Shared(Url),
}

impl DriveLink {
    /// `None` if the text is not meant for OneDrive.
    pub fn parse(text: &str) -> Option<Result<Self, String>> {
        if let Some((scheme, path)) = text.split_at_checked(SCHEME.len())
            && scheme.eq_ignore_ascii_case(SCHEME)
        {
            let names = path.split(['/', '\\']).map(str::trim).filter(|name| !name.is_empty());
            let names: Vec<_> = names.map(str::to_lowercase).collect();
            return Some(match names.iter().any(|name| name == "." || name == "..") {
                true => Err("Give a OneDrive path from its root, without . or .., as in \
                    onedrive:/Folder/Book.xlsx."
                    .into()),
                false => Ok(Self::Path(names)),
            });
        }
        let mut url = Url::parse(text).ok().filter(|url| url.scheme() == "https")?;
        url.set_fragment(None);
        let host = format!(".{}", url.host_str()?);
        let known = DOMAINS.iter().any(|domain| host.ends_with(&format!(".{domain}")));
        known.then_some(Ok(Self::Shared(url)))
    }

    /// The item's address in Graph.
    pub(super) fn address(&self) -> String {
        match self {
            Self::Path(names) if names.is_empty() => "/me/drive/root".into(),
            Self::Path(names) => {
                let names: Vec<_> = names.iter().map(|name| escape(name)).collect();
                format!("/me/drive/root:/{}", names.join("/"))
            }
            Self::Shared(url) => {
                format!("/shares/u!{}/driveItem", URL_SAFE_NO_PAD.encode(url.as_str()))
            }
        }
    }
}

impl fmt::Display for DriveLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(names) => write!(f, "{SCHEME}/{}", names.join("/")),
            Self::Shared(url) => url.fmt(f),
        }
    }
}

/// One segment of a URL's path.
pub fn escape(name: &str) -> String {
    url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(text: &str) -> Option<String> {
        Some(DriveLink::parse(text)?.ok()?.address())
    }

    #[test]
    fn onedrive_paths_and_links_have_one_address() {
        for path in
            ["onedrive:/A b/C+#?.xlsx", "OneDrive:a B\\c+#?.XLSX/", "onedrive://a b//c+#?.xlsx"]
        {
            assert_eq!(address(path).unwrap(), "/me/drive/root:/a%20b/c%2B%23%3F.xlsx");
        }
        assert_eq!(address("onedrive:").unwrap(), "/me/drive/root");
        assert_eq!(
            address("https://1drv.ms/x#top").unwrap(),
            "/shares/u!aHR0cHM6Ly8xZHJ2Lm1zL3g/driveItem"
        );
        assert!(address("https://acme-my.sharepoint.com/:x:/g/E1?e=2").is_some());
        for other in
            ["https://notsharepoint.com/x", "http://1drv.ms/x", "onedrive:/a/../b", "é.csv"]
        {
            assert_eq!(address(other), None, "{other}");
        }
    }

    #[test]
    fn any_onedrive_path_reads_back_and_stays_inside_its_address() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..2_000 {
            let letter = |_| random.choice("aÉ /\\.:?#%'+😀".chars().collect::<Vec<_>>()).unwrap();
            let text = format!("onedrive:{}", (0..8).map(letter).collect::<String>());
            let Some(Ok(link)) = DriveLink::parse(&text) else { continue };
            assert_eq!(DriveLink::parse(&link.to_string()), Some(Ok(link.clone())));
            let url = Url::parse(&format!("https://graph.example{}", link.address())).unwrap();
            assert_eq!(url.path(), link.address());
        }
    }
}
