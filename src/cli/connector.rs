//! The settings that make `serve` a connector for ChatGPT and Claude.

use std::sync::Arc;

use anyhow::{Context, Error, bail};

use super::Settings;
use super::settings::variable;
use crate::fill::{Office, Options};
use crate::remote::google_oauth::{Addresses, Client, GoogleOAuth};
use crate::store::GoogleAccess;
use crate::web::oauth::{AllowList, CALLBACK_PATH, Connector, Users, Vault, Workplace};
use crate::web::{Bearer, MCP_PATH, PublicUrl};

pub struct Plan {
    public_url: PublicUrl,
    google: GoogleOAuth,
    allowed: AllowList,
}

impl Plan {
    /// `None` if no connector is meant. Half of one is an error.
    pub fn read(public_url: Option<&PublicUrl>, allow: &[String]) -> anyhow::Result<Option<Self>> {
        let allow: Vec<_> = allow.iter().flat_map(|entry| entry.split_whitespace()).collect();
        let client = Client::read(variable);
        match (public_url, allow.is_empty()) {
            (Some(_), true) if client.is_some() => bail!(
                "Say who may sign in, with --allow you@example.com or --allow example.com. To \
                 serve with a fixed token alone, unset GOOGLE_OAUTH_CLIENT_ID."
            ),
            (_, true) => Ok(None),
            (None, false) => bail!("--allow needs --public-url, the https address of this server."),
            (Some(public_url), false) => {
                let addresses = Addresses::read(variable).map_err(Error::msg)?;
                Ok(Some(Self {
                    public_url: public_url.clone(),
                    google: GoogleOAuth::new(addresses, client.context(Client::MISSING)?),
                    allowed: AllowList::parse(allow).map_err(Error::msg)?,
                }))
            }
        }
    }

    pub fn advice(&self) -> String {
        format!(
            "Give ChatGPT or Claude the URL {0}{MCP_PATH}\n\
             The Google OAuth client must list the redirect URI {0}{CALLBACK_PATH}",
            self.public_url
        )
    }

    /// Users share the state of the machine's `office`, and nothing else of it.
    pub fn start(
        self,
        office: &Office,
        owner: Option<Bearer>,
        settings: &Settings,
    ) -> anyhow::Result<Arc<Connector>> {
        let home = &office.state.home;
        let key = variable("SHEET_FILLER_ENCRYPTION_KEY");
        let vault = key.map_or_else(|| Vault::stored(home), |key| Vault::new(&key))?;
        let workplace = Workplace {
            state: Arc::clone(&office.state),
            stores: settings.stores(home, GoogleAccess::None),
            options: Options { page: Some(self.public_url.to_string()), ..settings.options() },
            sheet: settings.sheet(),
        };
        let users = Users::new(self.google, self.allowed, vault, workplace);
        Ok(Connector::start(self.public_url, users, owner)?)
    }
}
