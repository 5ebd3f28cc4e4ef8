// Serves target/web on localhost. With "check", runs it in headless Chromium and fails unless it draws and conforms.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { basename, extname } from "node:path";
import { fileURLToPath } from "node:url";

const folder = new URL("../../target/web/", import.meta.url);
/** @type {Record<string, string>} */
const types = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

const server = createServer((request, response) => {
  const name = basename(new URL(request.url ?? "/", "http://localhost").pathname) || "index.html";
  readFile(new URL(`./${name}`, folder)).then(
    (body) => response.writeHead(200, { "content-type": types[extname(name)] ?? "text/plain" }).end(body),
    () => response.writeHead(404).end(),
  );
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/`;

// Between them, these use every shader. All cases would take Chromium's software adapter too long.
const cases =
  "tracks,nodes-257,tiles-74,plain-17,depth-256,visible,previous,previous-swapped,two-stages,playback-30-days," +
  "levels-buffer,levels-periods,compact-previous,compressed-plain-layers";

/** @returns {Promise<boolean>} whether the page passed */
async function check() {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    // Presenting to a canvas loses the device unless the page is composited on the same software Vulkan.
    args: [
      "--enable-unsafe-webgpu",
      "--enable-features=Vulkan",
      "--use-vulkan=swiftshader",
      "--use-angle=swiftshader",
      "--use-webgpu-adapter=swiftshader",
      "--disable-gpu-watchdog",
      "--disable-quic",
    ],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1000, height: 1200 } });
    /** @type {string[]} */
    const complaints = [];
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    page.on("console", (message) => console.log(`${Math.round(performance.now() / 1000)} s: ${message.text()}`));
    page.setDefaultTimeout(600_000);
    await page.goto(`${url}?${cases}`);
    const status = await page.waitForSelector("[data-state=passed], [data-state=failed]");
    console.log([await page.textContent("#report"), await status.textContent(), ...complaints].join("\n"));
    if ((await status.getAttribute("data-state")) !== "passed") return false;
    await page.waitForSelector("canvas[data-frames]");
    await page.screenshot({ path: fileURLToPath(new URL("../web.png", folder)) });
    return complaints.length === 0;
  } finally {
    await browser.close();
  }
}

if (process.argv[2] === "check") {
  process.exit((await check()) ? 0 : 1);
}
console.log(`Open ${url}`);
