//! Starts a headless browser that makes no connection of its own, and finds its WebDriver BiDi server.
//! Firefox is that server itself; Chromium needs `chromedriver`.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Engine {
    Chromium,
    Firefox,
}

pub struct Server {
    pub process: Child,
    /// On the loopback address.
    pub port: u16,
    pub capabilities: Value,
}

impl Engine {
    /// `folder` takes the profile and the downloads.
    pub fn launch(self, folder: &Path) -> Server {
        match self {
            Self::Chromium => chromium(folder),
            Self::Firefox => firefox(folder),
        }
    }
}

fn chromium(folder: &Path) -> Server {
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --disable-dev-shm-usage";
    let mut flags: Vec<_> = flags.split_whitespace().map(str::to_owned).collect();
    flags.push(format!("--user-data-dir={}", folder.join("profile").display()));
    // Chromium's sandbox does not start as root, who then owns the folder that was just made.
    if folder.metadata().unwrap().uid() == 0 {
        flags.push("--no-sandbox".to_owned());
    }
    let capabilities = json!({"goog:chromeOptions": {
        "binary": program(&["chromium", "chromium-browser", "google-chrome"], "chromium"),
        "args": flags,
        "prefs": {"download.default_directory": folder, "profile.default_content_setting_values.automatic_downloads": 1},
    }});
    let mut driver = Command::new(program(&["chromedriver"], "chromium-driver"));
    let mut process = driver.arg("--port=0").stdout(Stdio::piped()).spawn().unwrap();
    let port = port(process.stdout.take().unwrap(), "successfully on port ");
    Server { process, port, capabilities }
}

fn firefox(folder: &Path) -> Server {
    let preferences = json!({
        "browser.download.dir": folder,
        "browser.download.folderList": 2,
        "browser.download.alwaysOpenPanel": false,
        "browser.download.viewableInternally.enabledTypes": "",
        // Every process takes seconds to start.
        "dom.ipc.processPrelaunch.enabled": false,
        "browser.newtab.preload": false,
        "browser.startup.page": 0,
        // Firefox turns most of its own traffic off when it is driven. These hold from the very start.
        "network.dns.disabled": true,
        "network.captive-portal-service.enabled": false,
        "network.connectivity-service.enabled": false,
        "services.settings.server": "data:,#remote-settings-dummy/v1",
        "app.normandy.enabled": false,
        "browser.region.network.url": "",
        "datareporting.policy.dataSubmissionEnabled": false,
        "datareporting.healthreport.uploadEnabled": false,
        "dom.push.connection.enabled": false,
        "media.gmp-manager.updateEnabled": false,
    });
    let line = |(name, value)| format!("user_pref({name:?}, {value});\n");
    let profile = folder.join("profile");
    std::fs::create_dir(&profile).unwrap();
    std::fs::write(
        profile.join("user.js"),
        String::from_iter(preferences.as_object().unwrap().iter().map(line)),
    )
    .unwrap();
    let mut process = Command::new(program(&["firefox-esr", "firefox"], "firefox-esr"))
        .args(["--headless", "--no-remote", "--remote-debugging-port=0", "--profile"])
        .arg(profile)
        // The second makes any connection beyond this machine fatal, and lets the settings server be replaced.
        .envs([("HOME", folder), ("MOZ_DISABLE_NONLOCAL_CONNECTIONS", Path::new("1"))])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let port = port(process.stderr.take().unwrap(), "BiDi listening on ws://127.0.0.1:");
    Server { process, port, capabilities: json!({}) }
}

/// The number that follows `announcement`. The rest of the output is read and dropped.
fn port(output: impl Read + Send + 'static, announcement: &str) -> u16 {
    let mut lines = BufReader::new(output).lines().map_while(Result::ok);
    let mut said = Vec::new();
    let port = lines.find_map(|line| {
        said.push(line.clone());
        line.split_once(announcement)?.1.trim_end_matches('.').parse().ok()
    });
    std::thread::spawn(|| lines.for_each(drop));
    port.unwrap_or_else(|| panic!("the browser named no port: {said:#?}"))
}

fn program(names: &[&str], package: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates =
        names.iter().flat_map(|name| std::env::split_paths(&path).map(move |folder| folder.join(name)));
    candidates
        .find(|file| file.is_file())
        .unwrap_or_else(|| panic!("no {} on PATH: install {package}", names[0]))
}
