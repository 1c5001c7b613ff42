//! Chooses the remote servers from the options, the environment and `hackbuild.toml`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::FalseyValueParser;
use clap::value_parser;
use hackbuild_engine::exec::remote::{Address, Headers, Servers};
use hackbuild_project::{CONFIG_FILE, Config, Usage};

use super::context::Context;
use super::options::parse_seconds;

const ALLOW: &str = "HACKBUILD_REMOTE_ALLOW";
const TOKEN: &str = "HACKBUILD_REMOTE_TOKEN";
const HEADERS: &str = "HACKBUILD_REMOTE_HEADERS";
const NO_CLIENT: &str = "this hackbuild was built without the `remote` feature";

#[derive(clap::Args)]
#[group(skip)]
pub struct RemoteArgs {
    /// Share results through a Remote Execution API server, grpc:// or grpcs://
    #[arg(
        long,
        value_name = "URL",
        env = "HACKBUILD_REMOTE_CACHE",
        hide_env_values = true,
        help_heading = "Remote"
    )]
    remote_cache: Option<String>,
    /// Run Sail, the C compiler and the programs on such a server
    #[arg(
        long,
        value_name = "URL",
        env = "HACKBUILD_REMOTE_EXEC",
        hide_env_values = true,
        help_heading = "Remote"
    )]
    remote_exec: Option<String>,
    /// The server's instance name
    #[arg(
        long,
        value_name = "NAME",
        env = "HACKBUILD_REMOTE_INSTANCE",
        help_heading = "Remote"
    )]
    remote_instance: Option<String>,
    /// A platform property by which the server chooses a worker
    #[arg(long, value_name = "NAME=VALUE", value_parser = property, help_heading = "Remote")]
    remote_property: Vec<(String, String)>,
    /// Take results from the server, and store none there
    #[arg(long, env = "HACKBUILD_REMOTE_READ_ONLY", value_parser = FalseyValueParser::new(), help_heading = "Remote")]
    remote_read_only: bool,
    /// Trust the certificates in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE", help_heading = "Remote")]
    remote_ca: Option<PathBuf>,
    /// Tests in flight with --remote-exec
    #[arg(long, value_name = "N", default_value = "64", help_heading = "Remote")]
    #[arg(value_parser = value_parser!(u16).range(1..=1024))]
    remote_jobs: u16,
    /// The time that the server may take to answer a request
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_seconds, help_heading = "Remote")]
    remote_timeout: Duration,
}

pub enum RemoteChoice {
    None,
    Use(Box<Servers>),
    /// `hackbuild.toml` names a remote that is left unused. This says why.
    Ignored(String),
}

impl RemoteArgs {
    /// The options and the environment take precedence over `hackbuild.toml`. Servers that only
    /// that file names are used only if the user has allowed them.
    pub fn choose(
        &self,
        context: &Context,
        config: Option<&Config>,
    ) -> Result<RemoteChoice, Usage> {
        let given = |value: &Option<String>| value.clone().filter(|value| !value.is_empty());
        let parse = |name: &str, url: &Option<String>| {
            given(url)
                .map(|url| Address::parse(&url).map_err(|why| Usage(format!("{name}: {why}"))))
                .transpose()
        };
        let cache = parse("--remote-cache", &self.remote_cache)?;
        let exec = parse("--remote-exec", &self.remote_exec)?;
        let instance = given(&self.remote_instance);
        if let Some(cache) = cache.or(exec.clone()) {
            if !cfg!(feature = "remote") {
                return Err(Usage(format!(
                    "{NO_CLIENT}, so it cannot use --remote-cache or --remote-exec"
                )));
            }
            return self.using(context, (cache, exec), instance.unwrap_or_default(), false);
        }

        let Some(config) = config else {
            return Ok(RemoteChoice::None);
        };
        let Some(table) = config.remote.clone() else {
            return Ok(RemoteChoice::None);
        };
        let start = table.span().start;
        let table = table.into_inner();
        let placed = |Usage(message)| config.refuse(start, &message);
        let cache = parse("remote.cache", &table.cache).map_err(placed)?;
        let exec = parse("remote.exec", &table.exec).map_err(placed)?;
        let Some(cache) = cache.or(exec.clone()) else {
            return Ok(RemoteChoice::None);
        };
        if !cfg!(feature = "remote") {
            return Ok(RemoteChoice::Ignored(format!(
                "[remote] in {CONFIG_FILE} is not used: {NO_CLIENT}"
            )));
        }
        let instance = instance.or(table.instance).unwrap_or_default();
        match missing_allow_setting([&cache].into_iter().chain(&exec), &instance) {
            Some(setting) => Ok(RemoteChoice::Ignored(format!(
                "[remote] in {CONFIG_FILE} is not used, since its server would supply programs that run on this \
                 machine; if you trust it, set {ALLOW}={setting}"
            ))),
            None => self.using(context, (cache, exec), instance, table.read_only),
        }
    }

    fn using(
        &self,
        context: &Context,
        (cache, exec): (Address, Option<Address>),
        instance: String,
        read_only: bool,
    ) -> Result<RemoteChoice, Usage> {
        let headers = headers()?;
        if let Some(unencrypted) = [&cache]
            .into_iter()
            .chain(&exec)
            .find(|to| !to.is_private() && !headers.is_empty())
        {
            return Err(Usage(format!(
                "{unencrypted} is not encrypted; use grpcs://, or unset {TOKEN} and {HEADERS}"
            )));
        }
        let authorities = self
            .remote_ca
            .clone()
            .or_else(|| variable("HACKBUILD_REMOTE_CA").map(PathBuf::from));
        let authorities = authorities
            .map(|path| fs_err::read(context.here.join(path)))
            .transpose();
        Ok(RemoteChoice::Use(Box::new(Servers {
            cache,
            exec,
            instance,
            read_only: read_only || self.remote_read_only,
            properties: self.remote_property.iter().cloned().collect(),
            headers,
            authorities: authorities.map_err(|error| Usage(format!("--remote-ca: {error}")))?,
            patience: self.remote_timeout,
            jobs: self.remote_jobs.into(),
            checksums: Default::default(),
        })))
    }
}

fn property(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(|value| value.to_string_lossy().into())
}

/// Returns the value that [`ALLOW`] needs for these servers, or `None` if it already allows all of
/// them. The instance name is part of the value, because another instance on the same server may
/// belong to a stranger.
fn missing_allow_setting<'a>(
    servers: impl Iterator<Item = &'a Address>,
    instance: &str,
) -> Option<String> {
    let suffix = if instance.is_empty() {
        String::new()
    } else {
        format!("/{instance}")
    };
    let mut needed: Vec<_> = servers
        .map(|address| format!("{address}{suffix}"))
        .collect();
    needed.dedup();
    let allowed = variable(ALLOW).unwrap_or_default();
    let is_allowed = |server: &String| allowed.split(',').any(|entry| entry.trim() == server);
    let setting = needed.join(",");
    if needed.iter().all(is_allowed) {
        return None;
    }
    Some(shlex::try_quote(&setting).unwrap_or_default().into())
}

/// Reads the request headers from the environment. No error message quotes a value, since it may be
/// a secret.
fn headers() -> Result<Headers, Usage> {
    let mut headers = Headers::default();
    if let Some(token) = variable(TOKEN) {
        let added = headers.add("authorization", &format!("Bearer {}", token.trim()));
        added.ok_or_else(|| Usage(format!("{TOKEN} holds a character that a header cannot")))?;
    }
    for pair in variable(HEADERS)
        .unwrap_or_default()
        .split(',')
        .filter(|pair| !pair.trim().is_empty())
    {
        let added = pair
            .split_once('=')
            .and_then(|(name, value)| headers.add(name, value));
        added.ok_or_else(|| {
            Usage(format!(
                "{HEADERS}: expected NAME=VALUE pairs between commas"
            ))
        })?;
    }
    Ok(headers)
}
