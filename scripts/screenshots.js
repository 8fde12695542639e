// Takes the pictures of the playground and of the example application that the docs show.
import { launchChromium, startServer } from "./browser.js";

const SHOTS = [
  ["playground.png", ["node", "bin/stencilc.js", "playground"], "", "#verdict[data-kind=same]"],
  [
    "reaction-diffusion.jpg",
    ["npx", "vite", "examples/reaction-diffusion"],
    "?steps=48&frames=70",
    "#hash:not(:empty)",
  ],
];

const browser = await launchChromium();
for (const [name, command, query, ready] of SHOTS) {
  const { url, stop } = await startServer(command);
  const page = await browser.newPage({ viewport: { width: 1320, height: 820 } });
  await page.goto(url + query);
  await page.waitForSelector(ready, { timeout: 300_000 });
  await page.screenshot({ path: `docs/pictures/${name}` });
  await stop();
}
await browser.close();
