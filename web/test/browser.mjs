// Headless Chromium on its software adapter, and pages served to it.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";
import { preview } from "vite";

/** The tests leave their pictures here. */
export const PICTURES = fileURLToPath(new URL("../../target/web-pictures/", import.meta.url));
mkdirSync(PICTURES, { recursive: true });

export const savePicture = (name, dataUrl) => writeFileSync(`${PICTURES}${name}.png`, dataUrl.split(",")[1], "base64");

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
after(() => browser.close());

/** Serves a folder on localhost until the tests end, and returns its address. */
export async function serve(outDir) {
  const server = await preview({ configFile: false, build: { outDir }, preview: { host: "127.0.0.1", port: 0 } });
  after(() => server.close());
  return server.resolvedUrls.local[0];
}

/** A page, and a list that gathers its errors, the GPU's warnings, and any request to another site. */
export async function visit(url, { hasWebGpu = true, ...options } = {}) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(600_000);
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => {
    const isOfTheGpu = message.type() === "warning" && /GL_INVALID|\[Invalid |While (calling|validating|encoding)|TSL/.test(message.text());
    if (message.type() === "error" || isOfTheGpu) complaints.push(message.text());
  });
  page.on("request", (request) => {
    if (/^http/.test(request.url()) && new URL(request.url()).origin !== new URL(url).origin) complaints.push(`it asked for ${request.url()}`);
  });
  if (!hasWebGpu) await page.addInitScript("delete Navigator.prototype.gpu");
  await page.goto(url);
  return { page, complaints };
}

/** The share of a screenshot's pixels whose blue is far above their green, and the share that differ from its first. */
export async function shares(page, picture) {
  return page.evaluate(async (base64) => {
    const image = await createImageBitmap(new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]));
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d", { willReadFrequently: true });
    context.drawImage(image, 0, 0);
    const pixels = context.getImageData(0, 0, image.width, image.height).data;
    const found = { blue: 0, drawn: 0 };
    for (let at = 0; at < pixels.length; at += 4) {
      found.blue += (pixels[at + 2] > pixels[at + 1] + 60) / (pixels.length / 4);
      found.drawn += (pixels[at] !== pixels[0]) / (pixels.length / 4);
    }
    return found;
  }, picture.toString("base64"));
}
