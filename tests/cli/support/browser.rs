//! A real Chromium, driven over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::{Project, wait_until};

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
}

impl Browser {
    pub fn open(project: &Project, page: &Path) -> Self {
        // It reads commands from descriptor 3, and answers on 4. Its sandbox refuses root.
        let start = "exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
            --user-data-dir=profile --remote-debugging-pipe 3<&0 4>&1 </dev/null &>/dev/null";
        let mut bash = project.program("bash");
        let mut process =
            bash.args(["-c", start]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, session: None, calls: 0 };
        let url = format!("file://{}", page.display());
        let target = browser.call("Target.createTarget", json!({"url": url}))["targetId"].take();
        let mut attached =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        let is_loaded = "location.protocol == 'file:' && document.readyState == 'complete'";
        wait_until("the page has loaded", || browser.evaluate(is_loaded) == true);
        browser
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_mut().unwrap(), "{call}\0").unwrap();
        loop {
            let mut message = Vec::new();
            self.answers.read_until(0, &mut message).unwrap();
            assert_eq!(message.pop(), Some(0), "the browser has gone");
            let mut message: Value = serde_json::from_slice(&message).unwrap();
            if message["id"] == self.calls {
                return message["result"].take();
            }
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let mut answer =
            self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}));
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    /// Runs `action` on the first element that the selector finds.
    pub fn on(&mut self, selector: &str, action: &str) -> Value {
        self.evaluate(&format!("document.querySelector({}).{action}", json!(selector)))
    }

    pub fn text(&mut self, selector: &str) -> String {
        super::text(&self.on(selector, "innerText"))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends when its pipe closes.
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
