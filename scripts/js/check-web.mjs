// Uses the page in target/web as a visitor would, in headless Chromium. It leaves pictures beside that folder.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

import { folder, url } from "./serve-web.mjs";

/** @typedef {import("playwright-core").Page} Page */

// Between them, these use every shader. All cases would take Chromium's software adapter too long.
const cases =
  "tracks,nodes-257,tiles-74,plain-17,depth-256,visible,previous,previous-swapped,two-stages,playback-30-days," +
  "levels-buffer,levels-periods,compact-previous,compressed-plain-layers";

/** It would show as an image, if the page took names for HTML. */
const markup = "<img src=x id=intruder>";

/**
 * A glTF of one blue triangle that slides, and its buffer.
 * @returns {Record<string, number[]>}
 */
function blueTriangle() {
  const numbers = new Float32Array([-1, 0, 0, 1, 0, 0, 0, 2, 0, /* times */ 0, 1, /* keys */ 0, 0, 0, 0, 0.2, 0]);
  const accessors = [[0, 3, "VEC3"], [36, 2, "SCALAR"], [44, 2, "VEC3"]];
  const channels = [{ sampler: 0, target: { node: 0, path: "translation" } }];
  const gltf = {
    asset: { version: "2.0" },
    extensionsRequired: [markup],
    nodes: [{ mesh: 0 }],
    meshes: [{ primitives: [{ attributes: { POSITION: 0 }, material: 0 }] }],
    materials: [{ doubleSided: true, pbrMetallicRoughness: { baseColorFactor: [0, 0, 1, 1] } }],
    animations: [{ channels, samplers: [{ input: 1, output: 2 }] }],
    accessors: accessors.map(([byteOffset, count, type]) => ({ bufferView: 0, componentType: 5126, byteOffset, count, type })),
    bufferViews: [{ buffer: 0, byteLength: numbers.byteLength }],
    buffers: [{ uri: "data/triangle.bin", byteLength: numbers.byteLength }],
  };
  return { "triangle.bin": [...new Uint8Array(numbers.buffer)], [`${markup}.gltf`]: bytesOf(JSON.stringify(gltf)) };
}

/** @param {string} text */
const bytesOf = (text) => [...Buffer.from(text)];

/**
 * Waits until an element is no longer busy, and checks what it then says.
 * @param {Page} page
 * @param {string} selector
 * @param {"passed" | "failed"} state
 * @param {RegExp} words
 */
async function expect(page, selector, state, words) {
  const element = page.locator(`${selector}:is([data-state=passed], [data-state=failed])`);
  const text = (await element.textContent()) ?? "";
  console.log(`${Math.round(performance.now() / 1000)} s: ${text}`);
  assert.equal(await element.getAttribute("data-state"), state, `${text}\n${await page.textContent("#report")}`);
  assert.match(text, words);
}

/**
 * @param {Page} page
 * @param {Record<string, number[]>} files their bytes, by their names
 */
function drop(page, files) {
  return page.evaluate((entries) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of entries) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, Object.entries(files));
}

/**
 * Waits until the share of the canvas that is deep blue is one that `isWanted`, and returns that.
 * @param {Page} page
 * @param {(share: number) => boolean} isWanted
 */
async function blueShare(page, isWanted) {
  let share = 0;
  for (let attempt = 0; attempt < 20; attempt++) {
    const picture = await page.locator("canvas").screenshot();
    share = await page.evaluate(async (bytes) => {
      const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
      const context = new OffscreenCanvas(image.width, image.height).getContext("2d", { willReadFrequently: true });
      context?.drawImage(image, 0, 0);
      const pixels = context?.getImageData(0, 0, image.width, image.height).data ?? [];
      let blue = 0;
      for (let at = 0; at < pixels.length; at += 4) blue += Number(pixels[at + 2] > pixels[at + 1] + 60);
      return blue / (image.width * image.height);
    }, [...picture]);
    if (isWanted(share)) return share;
  }
  assert.fail(`${share} of the canvas is blue`);
}

/** @param {Page} page */
async function checkScene(page) {
  await expect(page, "#message", "passed", /mannequin/);
  await page.getByText(/^[1-9]\d* of 100 in view .*playback on the CPU/).waitFor();
  await page.screenshot({ path: fileURLToPath(new URL("../web-crowd.png", folder)) });
  await page.selectOption("#count", "1");
  await page.getByText(/^1 of 1 in view/).waitFor();

  await drop(page, { "legs.bvh": bytesOf(`HIERARCHY ROOT hips { OFFSET 0 0 0 CHANNELS 1 Xrotation End Site { OFFSET 0 1 0 } }
    MOTION\nFrames: 2\nFrame Time: 1\n0\n20\n`) });
  await expect(page, "#message", "passed", /^legs.bvh: 1 node, 1 clip$/);
  await drop(page, { ...blueTriangle(), "license.txt": bytesOf("Free to all") });
  await expect(page, "#message", "passed", /<img src=x id=intruder>.gltf: 1 node, 1 clip$/);
  assert.ok((await page.textContent("#warnings"))?.includes(markup));
  assert.equal(await page.locator("#intruder").count(), 0);
  const facing = await blueShare(page, (share) => share > 0.03);

  // A quarter turn of the camera shows the triangle's edge.
  const box = await page.locator("canvas").boundingBox();
  assert.ok(box);
  await page.mouse.move(box.x + 500, box.y + 200);
  await page.mouse.down();
  await page.mouse.move(box.x + 290, box.y + 200);
  await page.mouse.up();
  await blueShare(page, (share) => share < facing / 4);

  await drop(page, { "broken.glb": bytesOf("glTF\x02\0\0\0\x7f\0\0\0") });
  await expect(page, "#message", "failed", /broken.glb: the file is cut short/);
  await page.selectOption("#count", "10");
  await page.getByText(/^([2-9]|10) of 10 in view/).waitFor();
  await blueShare(page, (share) => share > facing / 4);
}

/** @param {Page} page */
async function checkButtons(page) {
  await page.click("#conform");
  await page.locator("progress:not([value='0'])").waitFor();
  await expect(page, "#verdict", "passed", /^Conformance passed/);
  console.log(await page.textContent("#report"));

  await page.click("#benchmark");
  await expect(page, "#verdict", "passed", /characters take [\d.]+ ms.* the floor/);
  await page.click("#copy");
  await page.getByText("Copied").waitFor();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  console.log(copied);
  assert.match(copied, /^Adapter: .*swiftshader/im);
  for (const row of ["tiled", "cooperative", "serial", "floor"]) assert.match(copied, new RegExp(`^ +${row} +\\d`, "m"));
  await page.screenshot({ path: fileURLToPath(new URL("../web-checks.png", folder)) });
}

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
  const bare = await browser.newPage();
  await bare.addInitScript("delete Navigator.prototype.gpu");
  await bare.goto(url);
  await expect(bare, "#message", "failed", /no WebGPU/);
  await bare.close();

  const permissions = ["clipboard-read", "clipboard-write"];
  const page = await browser.newPage({ viewport: { width: 1000, height: 1250 }, permissions });
  /** @type {string[]} */
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.setDefaultTimeout(600_000);
  await page.goto(`${url}?${cases}&from=a-link`);
  await expect(page, "#message", "passed", /./);
  page.on("request", (request) => complaints.push(`once loaded, the page asked for ${request.url()}`));
  await checkScene(page);
  await checkButtons(page);
  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
}
process.exit();
