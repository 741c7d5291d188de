// Opens a report in Chromium, takes the steps given, and prints what it shows after each as JSON.
//
//   node page.mjs CHROMIUM PAGE [search=TEXT | click=SELECTOR | hover=SELECTOR | shot=FILE]...

import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const { chromium } = createRequire(`${process.env.TOOLBOX}/readers/npm/`)("playwright-core");
const [executablePath, file, ...steps] = process.argv.slice(2);

const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
const page = await browser.newPage({ viewport: { width: 1100, height: 700 } });
const address = pathToFileURL(file).href;
const troubles = [];
page.on("pageerror", (error) => troubles.push(error.message));
page.on("console", (message) => troubles.push(message.text()));
page.on("request", (request) => request.url() !== address && troubles.push(request.url()));
await page.goto(address);

const actions = {
  search: (text) => page.fill("#search", text),
  click: (selector) => page.locator(selector).first().click(),
  hover: (selector) => page.locator(selector).last().hover(),
  shot: (path) => page.screenshot({ path, fullPage: true }),
};
const views = [await view()];
for (const step of steps) {
  const at = step.indexOf("=");
  await actions[step.slice(0, at)](step.slice(at + 1));
  views.push(await view());
}
await browser.close();
console.log(JSON.stringify({ troubles, views }));

function view() {
  return page.evaluate(() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    return {
      verdict: document.querySelector("h1").innerText,
      text: document.body.innerText,
      rows: all("#checks summary b").map((name) => name.innerText),
      bars: all("#timeline rect").length,
      critical: all("#timeline p button").map((name) => name.innerText),
      outlined: all("#timeline .critical").length,
      nodes: all("#graph rect").length,
      edges: all("#graph path").length,
      injected: all("img, i, script:nth-of-type(3)").length,
      height: document.documentElement.scrollHeight,
    };
  });
}
