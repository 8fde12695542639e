// Pages in headless Chromium, on its own WebGPU. The parts share one browser.
import "../browser/app.js";
import "../browser/playground.js";
import "../browser/dev-server.js";
