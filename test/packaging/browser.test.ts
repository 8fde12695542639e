// Pages in headless Chromium, on its own WebGPU. The parts share their browsers.
import "../browser/app.js";
import "../browser/playground.js";
import "../browser/playground-results.js";
import "../browser/playground-sharing.js";
import "../browser/playground-drafts.js";
import "../browser/playground-site.js";
import "../browser/dev-server.js";
import "../browser/tutorial.js";
