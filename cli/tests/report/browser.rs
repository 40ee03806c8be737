//! Drives a browser over WebDriver BiDi.

use std::cell::{Cell, RefCell};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tungstenite::WebSocket;

use crate::launch::{Engine, Server};

// WebDriver's codes for keys that type nothing.
pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
pub const END: &str = "\u{e010}";
pub const LEFT: &str = "\u{e012}";
pub const UP: &str = "\u{e013}";
pub const RIGHT: &str = "\u{e014}";
pub const DOWN: &str = "\u{e015}";

const PATIENCE: Duration = Duration::from_secs(30);

/// Browsers keep a request that failed or was blocked out of the log, so each page reports its own.
const REPORT_REQUESTS: &str = "() => {
    addEventListener('securitypolicyviolation', event => console.error(`request for ${event.blockedURI}`));
    addEventListener('error', ({target}) => target.src && console.error(`request for ${target.src}`), true);
}";

pub struct Browser {
    process: Child,
    socket: RefCell<WebSocket<TcpStream>>,
    last_command: Cell<u64>,
    /// The tab.
    context: Value,
    complaints: RefCell<Vec<String>>,
    /// The profile and the downloads.
    folder: tempfile::TempDir,
}

impl Browser {
    pub fn start(engine: Engine) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let Server { process, port, capabilities } = engine.launch(folder.path());
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        stream.set_read_timeout(Some(4 * PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        let (socket, _) = tungstenite::client(format!("ws://127.0.0.1:{port}/session"), stream).unwrap();
        let (last_command, complaints) = Default::default();
        let mut browser =
            Self { process, socket: socket.into(), last_command, context: Value::Null, complaints, folder };
        browser.send("session.new", json!({"capabilities": {"alwaysMatch": capabilities}}));
        browser.context = browser.send("browsingContext.create", json!({"type": "tab"}))["context"].take();
        let events = ["log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"];
        browser.send("session.subscribe", json!({"events": events, "contexts": [browser.context]}));
        browser.send("script.addPreloadScript", json!({"functionDeclaration": REPORT_REQUESTS}));
        browser.resize(1400, 900);
        browser
    }

    /// Loads a page afresh, as a link from elsewhere does.
    pub fn open(&self, page: &Path, fragment: &str) {
        for url in ["about:blank".to_owned(), format!("file://{}{fragment}", page.display())] {
            self.in_tab("browsingContext.navigate", json!({"url": url, "wait": "complete"}));
        }
    }

    /// Moves to another view of the page that is open.
    pub fn go(&self, fragment: &str) {
        let fragment = json!(fragment);
        self.eval(&format!(
            "location.hash === {fragment} || {}",
            after_move(&format!("location.hash = {fragment}"))
        ));
    }

    /// Goes back to the last view of the page that is open.
    pub fn back(&self) {
        self.eval(&after_move("history.back()"));
    }

    pub fn reload(&self) {
        self.in_tab("browsingContext.reload", json!({"wait": "complete"}));
    }

    pub fn resize(&self, width: u32, height: u32) {
        self.in_tab("browsingContext.setViewport", json!({"viewport": {"width": width, "height": height}}));
    }

    /// The value of an expression or of its promise, through JSON.
    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        let script = format!("(async () => JSON.stringify(await ({expression}) ?? null))()");
        let target = json!({"context": self.context});
        let answer = self
            .send("script.evaluate", json!({"expression": script, "target": target, "awaitPromise": true}));
        let text = answer["result"]["value"].as_str();
        serde_json::from_str(
            text.unwrap_or_else(|| panic!("{expression}: {}", answer["exceptionDetails"]["text"])),
        )
        .unwrap()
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

    /// Waits until the first match is there and nothing covers it, and clicks its middle with the mouse.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        let middle = format!(
            "(element => {{
                element?.scrollIntoView({{block: 'nearest', inline: 'nearest'}});
                const box = element?.getClientRects()[0];
                const point = box && [box.x + box.width / 2, box.y + box.height / 2].map(Math.round);
                return point && element.contains(document.elementFromPoint(...point)) ? point : null;
            }})(document.querySelector({}))",
            json!(selector)
        );
        let point = wait(|| serde_json::from_value(self.eval(&middle)).ok());
        let point = point.unwrap_or_else(|| panic!("{selector} is missing or covered"));
        self.drag(point, point);
    }

    /// Presses keys, wherever the focus is.
    pub fn press(&self, keys: &str) {
        let strokes =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let actions = json!([{"type": "key", "id": "keys", "actions": Vec::from_iter(strokes)}]);
        self.in_tab("input.performActions", json!({"actions": actions}));
    }

    pub fn drag(&self, from: [i32; 2], to: [i32; 2]) {
        let go = |[x, y]: [i32; 2]| json!({"type": "pointerMove", "x": x, "y": y});
        let button = |kind| json!({"type": kind, "button": 0});
        let actions = [go(from), button("pointerDown"), go(to), button("pointerUp")];
        self.in_tab(
            "input.performActions",
            json!({"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]}),
        );
    }

    /// Waits for a file that the page saves.
    #[track_caller]
    pub fn download(&self, name: &str) -> String {
        let saved =
            || std::fs::read_to_string(self.folder.path().join(name)).ok().filter(|text| !text.is_empty());
        wait(saved).unwrap_or_else(|| panic!("{name} was not saved"))
    }

    /// Fails if any page wrote to the console, opened a dialog, or asked for anything but itself.
    #[track_caller]
    pub fn finish(self) {
        assert_eq!(self.complaints(), Vec::<String>::new());
    }

    /// Those since the last call.
    pub fn complaints(&self) -> Vec<String> {
        self.eval("new Promise(setTimeout)");
        self.complaints.take()
    }

    #[track_caller]
    fn in_tab(&self, method: &str, mut params: Value) -> Value {
        params["context"] = self.context.clone();
        self.send(method, params)
    }

    #[track_caller]
    fn send(&self, method: &str, params: Value) -> Value {
        let mut answer =
            self.try_send(method, &params).unwrap_or_else(|error| panic!("{method} {params}: {error}"));
        assert_eq!(answer["type"], "success", "{method} {params}: {}", answer["message"]);
        answer["result"].take()
    }

    fn try_send(&self, method: &str, params: &Value) -> Result<Value, Box<dyn std::error::Error>> {
        let id = self.last_command.replace(self.last_command.get() + 1);
        let mut socket = self.socket.borrow_mut();
        socket.send(json!({"id": id, "method": method, "params": params}).to_string().into())?;
        loop {
            let tungstenite::Message::Text(text) = socket.read()? else { continue };
            let message: Value = serde_json::from_str(&text)?;
            if message["id"] == id {
                return Ok(message);
            }
            self.complaints.borrow_mut().extend(complaint(&message));
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // A test that is already failing must not panic again.
        let _ = self.try_send("browser.close", &json!({}));
        let _ = self.try_send("session.end", &json!({}));
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn complaint(event: &Value) -> Option<String> {
    let params = &event["params"];
    match event["method"].as_str()? {
        "network.beforeRequestSent" => {
            let url = params["request"]["url"].as_str()?;
            let is_own =
                !params["navigation"].is_null() || url.starts_with("data:") || url.starts_with("blob:");
            (!is_own).then(|| format!("request for {url}"))
        }
        "log.entryAdded" => Some(params["text"].to_string()),
        _ => Some(format!("dialog: {}", params["message"])),
    }
}

/// A promise that is kept once the statement has led to another view.
fn after_move(statement: &str) -> String {
    format!(
        "new Promise(done => {{ addEventListener('hashchange', () => done(), {{once: true}}); {statement} }})"
    )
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
