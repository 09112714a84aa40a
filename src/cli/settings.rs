//! Flags and environment variables, and the [`Office`] that they describe. There is no config file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};

use crate::fill::{Desk, Mode, Office, Options, Toolset};
use crate::remote::google_oauth::Login;
use crate::remote::{MicrosoftLogin, Patience};
use crate::state::{Home, State};
use crate::store::{GoogleAccess, Location, Reach, StoreSettings, Stores, Titles};

pub const ENVIRONMENT_HELP: &str = "\
Environment:
  GOOGLE_SERVICE_ACCOUNT_KEY  A service account's key, as JSON or the path of its file
  GOOGLE_OAUTH_CLIENT_ID      A Google OAuth client, for login and for --public-url
  GOOGLE_OAUTH_CLIENT_SECRET  Its secret
  GOOGLE_SHEET_ID             The spreadsheet, if --sheet is not given
  SHEET_FILLER_TOKEN          The bearer token for HTTP [default: one kept in the home folder]
  MICROSOFT_CLIENT_ID         Your Microsoft app registration, for login microsoft
  MICROSOFT_TENANT_ID         Its tenant [default: organizations]
  SHEET_TAB_DATA              The data tab [default: data, else the link's tab, else the first]
  SHEET_TAB_FIELDS            The schema tab [default: fields]
  OBJECT_KEY_FIELD            The key column, or several separated by commas [default: the first]";

const PATH_SEPARATOR: char = if cfg!(windows) { ';' } else { ':' };

#[derive(Clone, clap::Args)]
pub struct Settings {
    /// A Google Sheets link or ID, a OneDrive link or onedrive:/path, or an .xlsx, .xlsm, .csv or .tsv file
    #[arg(long, global = true, env = "SHEET_FILLER_SHEET")]
    sheet: Option<String>,
    /// A folder whose files agents may open; can be repeated
    #[arg(long, global = true, env = "SHEET_FILLER_DIR", value_name = "FOLDER", value_delimiter = PATH_SEPARATOR)]
    dir: Vec<String>,
    /// What agents may do
    #[arg(
        long,
        global = true,
        env = "SHEET_FILLER_MODE",
        default_value = "fill",
        ignore_case = true
    )]
    pub mode: Mode,
    /// The tools that are listed, separated by commas [default: fill,sheet,tool]
    #[arg(long, global = true, env = "SHEET_FILLER_TOOLSETS", value_delimiter = ',', value_parser = toolset)]
    toolsets: Vec<Option<Toolset>>,
    /// Requests a minute to a remote spreadsheet, reads and writes apart
    #[arg(long, global = true, env = "SHEET_FILLER_QUOTA", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    quota: u32,
    /// The folder for state and tokens [default: in the platform's data folder]
    #[arg(long, global = true, env = "SHEET_FILLER_HOME", value_name = "FOLDER")]
    home: Option<String>,
}

impl Settings {
    pub fn sheet(&self) -> Option<String> {
        self.sheet
            .clone()
            .filter(|sheet| !sheet.trim().is_empty())
            .or_else(|| variable("GOOGLE_SHEET_ID"))
    }

    pub fn location(&self) -> anyhow::Result<Location> {
        let Some(sheet) = self.sheet() else {
            bail!("No spreadsheet is given. Pass --sheet with a Google Sheets link or a file.");
        };
        Location::parse(&sheet).map_err(anyhow::Error::msg)
    }

    pub fn home(&self) -> anyhow::Result<Home> {
        let given = self.home.as_deref().filter(|home| !home.is_empty()).map(PathBuf::from);
        let path = given.or_else(|| Some(dirs::data_local_dir()?.join("sheet-filler")));
        Ok(Home::new(std::path::absolute(
            path.context("There is no home folder. Set SHEET_FILLER_HOME.")?,
        )?))
    }

    /// The office of whoever started the program, with the machine's own credentials and files.
    pub fn office(&self) -> anyhow::Result<Arc<Office>> {
        self.office_with(self.options())
    }

    pub fn office_with(&self, options: Options) -> anyhow::Result<Arc<Office>> {
        let home = self.home()?;
        let (login, mut reach) = (Arc::new(self.login()?), self.reach(&home));
        login.files().for_each(|file| reach.close(file));
        let stores = Stores::new(self.stores(&home, GoogleAccess::Machine(login)));
        Ok(Arc::new(Office::new(Arc::new(State::new(home)), stores, reach, options, self.sheet())))
    }

    pub fn login(&self) -> anyhow::Result<Login> {
        Login::new(self.home()?.path(), service_account_key(), variable).map_err(anyhow::Error::msg)
    }

    pub fn microsoft_login(&self) -> anyhow::Result<MicrosoftLogin> {
        Ok(MicrosoftLogin::new(self.home()?.path(), variable))
    }

    /// Runs a command on the configured spreadsheet, and leaves that tidy.
    pub async fn at_desk<T>(
        &self,
        command: impl AsyncFnOnce(&Arc<Desk>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let office = self.office()?;
        let desk = office.desk_at(self.location()?).await?;
        let outcome = tokio::select! {
            outcome = command(&desk) => outcome,
            () = super::serve::stop_signal() => Err(anyhow::anyhow!("Interrupted.")),
        };
        office.close().await;
        outcome
    }

    pub fn options(&self) -> Options {
        let keys = variable("OBJECT_KEY_FIELD").unwrap_or_default();
        let key_fields = keys
            .split(',')
            .map(str::trim)
            .filter(|key| !key.is_empty())
            .map(str::to_owned)
            .collect();
        let usual = Options::default();
        let toolsets: Vec<_> = self.toolsets.iter().flatten().copied().collect();
        let toolsets = if toolsets.is_empty() { usual.toolsets } else { toolsets };
        Options { mode: self.mode, toolsets, key_fields, ..usual }
    }

    pub fn stores(&self, home: &Home, google_access: GoogleAccess) -> StoreSettings {
        let is_machine = matches!(google_access, GoogleAccess::Machine(_));
        StoreSettings {
            microsoft: is_machine.then(|| Arc::new(MicrosoftLogin::new(home.path(), variable))),
            google_api_url: variable("GOOGLE_SHEETS_API_URL"),
            google_access,
            quota: self.quota,
            patience: Patience::default(),
            folder: home.path().join(Stores::FOLDER),
            titles: Titles {
                data: variable("SHEET_TAB_DATA"),
                fields: variable("SHEET_TAB_FIELDS"),
            },
        }
    }

    fn reach(&self, home: &Home) -> Reach {
        let mut reach = Reach::default();
        for name in self.dir.iter().cloned().chain(self.sheet()).filter(|name| !name.is_empty()) {
            if let Ok(Location::File(path)) = Location::parse(&name) {
                reach.open(&path);
            }
        }
        reach.close(home.path());
        reach.open(&home.path().join(Home::UPLOADS));
        if let Some(key) = service_account_key() {
            reach.close(Path::new(&key));
        }
        reach
    }
}

fn service_account_key() -> Option<String> {
    variable("GOOGLE_SERVICE_ACCOUNT_KEY").or_else(|| variable("GOOGLE_APPLICATION_CREDENTIALS"))
}

/// None for a blank.
fn toolset(name: &str) -> Result<Option<Toolset>, &'static str> {
    let name = Some(name.trim()).filter(|name| !name.is_empty());
    let toolset = name.map(|name| clap::ValueEnum::from_str(name, true)).transpose();
    toolset.map_err(|_| "the toolsets are fill, sheet, tool, saved and all")
}

/// Hosts pass a setting that was left blank in their form as an empty variable.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
