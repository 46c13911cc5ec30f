"""Just enough of the DevTools protocol to use a page as a reader does."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import websocket

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--remote-debugging-port=0"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
)


class Page:
    def __init__(self, connection):
        self.connection, self.session, self.events = connection, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def call(self, method, **parameters):
        self.connection.send(json.dumps({"id": 1, "method": method, "params": parameters, **self.session}))
        while "id" not in (message := json.loads(self.connection.recv())):
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def open(self, url, width=1300, height=900):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self.events.append(json.loads(self.connection.recv()))

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def value(self, expression):
        """Evaluates JavaScript once the events that are queued have been handled."""
        settled = f"new Promise(done => setTimeout(done, 20)).then(() => ({expression}))"
        reply = self.call("Runtime.evaluate", expression=settled, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def visible(self, selector, attribute="textContent"):
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{elements}.filter(e => e.checkVisibility()).map(e => e.{attribute})")

    def click(self, selector):
        element = f"document.querySelector({json.dumps(selector)})"
        box = self.value(
            f"{element}.scrollIntoView({{block: 'center'}}), {element}.getBoundingClientRect().toJSON()"
        )
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **middle)

    def type(self, selector, text):
        self.click(selector)
        self.value("document.activeElement.select()")
        self.call("Input.insertText", text=text)


@contextmanager
def chromium(profile):
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={profile}", "about:blank"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        address, deadline = profile / "DevToolsActivePort", time.monotonic() + 120
        while not address.exists() or len(address.read_text().split()) < 2:
            assert process.poll() is None and time.monotonic() < deadline, "Chromium did not start"
            time.sleep(0.05)
        port, path = address.read_text().split()
        connection = websocket.create_connection(
            f"ws://127.0.0.1:{port}{path}", timeout=120, suppress_origin=True, http_no_proxy=["127.0.0.1"]
        )
        yield Page(connection)
        connection.close()
    finally:
        process.terminate()
        process.wait()
