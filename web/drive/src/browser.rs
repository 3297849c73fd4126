//! Headless Chromium, through WebDriver.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use base64::prelude::*;
use serde_json::{Value, json};

use crate::Result;

const FLAGS: &[&str] = &[
    "--headless",
    "--window-size=500,460",
    "--enable-unsafe-webgpu",
    "--enable-unsafe-swiftshader",
    "--enable-features=Vulkan",
    "--use-webgpu-adapter=swiftshader",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
    "--disable-gpu-watchdog",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
];

pub struct Browser {
    driver: Child,
    agent: ureq::Agent,
    session: String,
}

fn is_root() -> bool {
    Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout.trim_ascii() == b"0")
}

impl Browser {
    pub fn start() -> Result<Self> {
        let mut driver =
            (Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn()).map_err(
                |error| format!("cannot start chromedriver: {error}; install it, with Chromium"),
            )?;
        let mut lines = BufReader::new(driver.stdout.take().ok_or("chromedriver has no output")?)
            .lines()
            .map_while(|line| line.ok());
        let port = lines.find_map(|line| {
            line.split_once("successfully on port ")?.1.trim_end_matches('.').parse::<u16>().ok()
        });
        std::thread::spawn(move || lines.count());
        let session =
            format!("http://127.0.0.1:{}/session", port.ok_or("chromedriver named no port")?);
        let agent =
            ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut browser = Self { driver, agent, session };

        // Chromium will not start as root with its sandbox.
        let args = [FLAGS, if is_root() { &["--no-sandbox"] } else { &[] }].concat();
        let options = json!({
            "goog:chromeOptions": { "args": args },
            "goog:loggingPrefs": { "browser": "ALL" },
            "timeouts": { "script": 600_000, "pageLoad": 600_000 },
        });
        let made = browser.post("", json!({ "capabilities": { "alwaysMatch": options } }))?;
        browser.session +=
            &format!("/{}", made["sessionId"].as_str().ok_or("there is no session")?);
        Ok(browser)
    }

    fn post(&self, path: &str, body: Value) -> Result<Value> {
        let mut reply = self.agent.post(format!("{}{path}", self.session)).send_json(body)?;
        let value = reply.body_mut().read_json::<Value>()?["value"].take();
        if reply.status().is_success() {
            Ok(value)
        } else {
            Err(format!("{path}: {}", value["message"]))?
        }
    }

    pub fn open(&self, url: &str) -> Result {
        self.post("/url", json!({ "url": url })).map(drop)
    }

    /// Runs the body of a function in the page, and waits if it returns a promise.
    pub fn run(&self, script: &str, args: Value) -> Result<Value> {
        self.post("/execute/sync", json!({ "script": script, "args": args }))
    }

    /// The console's errors since the last call. WebGPU's come as warnings, and Bevy's as plain lines.
    pub fn errors(&self) -> Result<Vec<String>> {
        let entries = self.post("/se/log", json!({ "type": "browser" }))?;
        let is_error = |entry: &&Value| {
            let says = |word| entry["message"].as_str().is_some_and(|text| text.contains(word));
            entry["level"] == "SEVERE"
                || says("%cERROR")
                || entry["level"] == "WARNING"
                    && ["Invalid", "INVALID", "While ", "rror"].into_iter().any(says)
        };
        Ok(entries
            .as_array()
            .into_iter()
            .flatten()
            .filter(is_error)
            .map(|entry| entry["message"].to_string())
            .collect())
    }

    /// The page as a PNG.
    pub fn screenshot(&self) -> Result<Vec<u8>> {
        let shot = self
            .post("/goog/cdp/execute", json!({ "cmd": "Page.captureScreenshot", "params": {} }))?;
        Ok(BASE64_STANDARD.decode(shot["data"].as_str().ok_or("there is no screenshot")?)?)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = self.agent.delete(&self.session).call();
        _ = self.driver.kill();
        _ = self.driver.wait();
    }
}
