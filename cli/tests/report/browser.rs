//! Drives headless Chromium through `chromedriver`, over the WebDriver protocol.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

// WebDriver's codes for keys that type nothing.
pub const ENTER: &str = "\u{e007}";
pub const RIGHT: &str = "\u{e014}";
pub const DOWN: &str = "\u{e015}";

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Browser {
    driver: Child,
    agent: ureq::Agent,
    /// The address of the session.
    session: String,
    /// The profile and the downloads.
    folder: tempfile::TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut driver =
            Command::new(program(&["chromedriver"])).arg("--port=0").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map_while(Result::ok);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")));
        std::thread::spawn(|| lines.for_each(drop));
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(4 * PATIENCE));
        let session = format!("http://127.0.0.1:{}/session", port.expect("chromedriver names its port"));
        let mut browser = Self { driver, agent: config.build().into(), session, folder };
        let answer =
            browser.post("", json!({"capabilities": {"alwaysMatch": capabilities(browser.folder.path())}}));
        browser.session += &format!("/{}", answer["sessionId"].as_str().unwrap());
        browser
    }

    /// Loads a page afresh, as a link from elsewhere does.
    pub fn open(&self, page: &Path, fragment: &str) {
        self.post("/url", json!({"url": "about:blank"}));
        self.post("/url", json!({"url": format!("file://{}{fragment}", page.display())}));
    }

    /// Moves to another view of the page that is open.
    pub fn go(&self, fragment: &str) {
        let script = "const [fragment, done] = arguments; if (location.hash === fragment) done();
                      addEventListener('hashchange', () => done(), {once: true}); location.hash = fragment";
        self.post("/execute/async", json!({"script": script, "args": [fragment]}));
    }

    pub fn back(&self) {
        self.post("/back", json!({}));
    }

    pub fn resize(&self, width: u32, height: u32) {
        let params = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.post(
            "/goog/cdp/execute",
            json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": params}),
        );
    }

    pub fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of every match.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let texts =
            format!("[...document.querySelectorAll({})].map(match => match.textContent)", json!(selector));
        serde_json::from_value(self.eval(&texts)).unwrap()
    }

    /// Waits until a match holds the words.
    #[track_caller]
    pub fn expect(&self, selector: &str, words: &str) {
        let found = wait(|| self.texts(selector).iter().any(|text| text.contains(words)).then_some(()));
        assert!(found.is_some(), "no {words:?} in {selector}: {:?}", self.texts(selector));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        let element = self.post("/element", json!({"using": "css selector", "value": selector}));
        let id = element.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/click"), json!({}));
    }

    /// Presses keys, wherever the focus is.
    pub fn press(&self, keys: &str) {
        let strokes =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.post(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": Vec::from_iter(strokes)}]}),
        );
    }

    pub fn drag(&self, from: [i32; 2], to: [i32; 2]) {
        let go = |[x, y]: [i32; 2]| json!({"type": "pointerMove", "x": x, "y": y});
        let button = |kind| json!({"type": kind, "button": 0});
        let actions = [go(from), button("pointerDown"), go(to), button("pointerUp")];
        self.post("/actions", json!({"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]}));
    }

    /// Waits for a file that the page saves.
    #[track_caller]
    pub fn download(&self, name: &str) -> String {
        let saved =
            || std::fs::read_to_string(self.folder.path().join(name)).ok().filter(|text| !text.is_empty());
        wait(saved).unwrap_or_else(|| panic!("{name} was not saved"))
    }

    /// Fails if any page wrote to the console or asked for anything but itself. An `alert` has already
    /// failed the command that followed it.
    #[track_caller]
    pub fn finish(self) {
        assert_eq!(self.complaints(), Vec::<String>::new());
    }

    pub fn complaints(&self) -> Vec<String> {
        let log =
            |kind| serde_json::from_value::<Vec<Value>>(self.post("/se/log", json!({"type": kind}))).unwrap();
        let requested = |entry: Value| {
            let event: Value = serde_json::from_str(entry["message"].as_str()?).ok()?;
            let params = &event["message"]["params"];
            let (url, page) = (params["request"]["url"].as_str()?, params["documentURL"].as_str()?);
            (page.starts_with("file:") && url != page && !url.starts_with("data:"))
                .then(|| format!("request for {url}"))
        };
        let console = log("browser").into_iter().map(|entry| entry["message"].to_string());
        console.chain(log("performance").into_iter().filter_map(requested)).collect()
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let mut response = self.agent.post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let mut answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        assert!(response.status().is_success(), "{path} {body}: {}", answer["value"]["message"]);
        answer["value"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Ending the session closes Chromium. A test that is already failing must not panic again.
        let _ = self.agent.delete(&self.session).call();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}

fn capabilities(folder: &Path) -> Value {
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1400,1000";
    let mut flags: Vec<_> = flags.split_whitespace().map(str::to_owned).collect();
    flags.push(format!("--user-data-dir={}", folder.join("profile").display()));
    // Chromium's sandbox does not start as root, who then owns the folder that was just made.
    if folder.metadata().unwrap().uid() == 0 {
        flags.push("--no-sandbox".to_owned());
    }
    json!({
        "goog:chromeOptions": {
            "binary": program(&["chromium", "chromium-browser", "google-chrome"]),
            "args": flags,
            "prefs": {"download.default_directory": folder, "profile.default_content_setting_values.automatic_downloads": 1},
        },
        "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        "timeouts": {"implicit": PATIENCE.as_millis() as u64},
    })
}

fn program(names: &[&str]) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates =
        names.iter().flat_map(|name| std::env::split_paths(&path).map(move |folder| folder.join(name)));
    candidates
        .find(|file| file.is_file())
        .unwrap_or_else(|| panic!("no {} on PATH: install chromium and chromium-driver", names[0]))
}

fn wait<T>(mut ready: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match ready() {
            None if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(40)),
            outcome => return outcome,
        }
    }
}
