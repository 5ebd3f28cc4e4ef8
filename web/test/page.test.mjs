// Uses the page in target/web as a visitor would.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { PICTURES, serve, shares, visit } from "./browser.mjs";
import { captureText } from "./models.mjs";

const url = await serve(fileURLToPath(new URL("../../target/web", import.meta.url)));

// Between them, these use every shader. All cases would take Chromium's software adapter too long.
const CASES =
  "tracks,nodes-257,tiles-74,plain-17,depth-256,visible,previous,previous-swapped,two-stages,playback-30-days," +
  "levels-buffer,levels-periods,compact-previous,compressed-plain-layers";
/** It would show as an image, if the page took names for HTML. */
const MARKUP = "<img src=x id=intruder>";

/** A glTF of one blue triangle that slides, and its buffer. */
function blueTriangle() {
  const numbers = new Float32Array([-1, 0, 0, 1, 0, 0, 0, 2, 0, /* times */ 0, 1, /* keys */ 0, 0, 0, 0, 0.2, 0]);
  const accessors = [[0, 3, "VEC3"], [36, 2, "SCALAR"], [44, 2, "VEC3"]];
  const gltf = {
    asset: { version: "2.0" },
    scenes: [{ nodes: [0] }],
    nodes: [{ mesh: 0 }],
    meshes: [{ primitives: [{ attributes: { POSITION: 0 }, material: 0 }] }],
    materials: [{ doubleSided: true, pbrMetallicRoughness: { baseColorFactor: [0, 0, 1, 1], metallicFactor: 0 } }],
    animations: [{ name: MARKUP, channels: [{ sampler: 0, target: { node: 0, path: "translation" } }], samplers: [{ input: 1, output: 2 }] }],
    accessors: accessors.map(([byteOffset, count, type]) => ({ bufferView: 0, componentType: 5126, byteOffset, count, type })),
    bufferViews: [{ buffer: 0, byteLength: numbers.byteLength }],
    buffers: [{ uri: "data/triangle.bin", byteLength: numbers.byteLength }],
  };
  Object.assign(gltf.accessors[0], { min: [-1, 0, 0], max: [1, 2, 0] });
  return { "triangle.bin": Buffer.from(numbers.buffer), [`${MARKUP}.gltf`]: JSON.stringify(gltf) };
}

const FBX_TRIANGLE = `; FBX 7.4.0 project file
FBXHeaderExtension:  {
\tFBXVersion: 7400
}
Objects:  {
\tGeometry: 1, "Geometry::sail", "Mesh" {
\t\tVertices: *9 {
\t\t\ta: -1,0,0,1,0,0,0,2,0
\t\t}
\t\tPolygonVertexIndex: *3 {
\t\t\ta: 0,1,-3
\t\t}
\t}
\tModel: 2, "Model::sail", "Mesh" {
\t\tVersion: 232
\t}
}
Connections:  {
\tC: "OO",2,0
\tC: "OO",1,2
}
`;

/** Waits until an element is no longer busy, and checks what it then says. */
async function expect(page, selector, state, words) {
  const element = page.locator(`${selector}:is([data-state=passed], [data-state=failed])`);
  const text = await element.textContent();
  assert.equal(await element.getAttribute("data-state"), state, `${text}\n${await page.textContent("#report")}`);
  assert.match(text, words);
}

/** `files` has their contents by their names. */
async function drop(page, files) {
  await page.locator("#scene:enabled").waitFor();
  await page.evaluate((entries) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of entries) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, Object.entries(files).map(([name, contents]) => [name, [...Buffer.from(contents)]]));
}

/** Waits until the share of the canvas that is deep blue is one that `isWanted`, and returns that. */
async function blueShare(page, isWanted) {
  let blue;
  for (let attempt = 0; attempt < 20; attempt++) {
    ({ blue } = await shares(page, await page.locator("canvas").screenshot()));
    if (isWanted(blue)) return blue;
  }
  assert.fail(`${blue} of the canvas is blue`);
}

test("without WebGPU, on a phone, it shows a crowd and its controls at once, and a pinch zooms", async () => {
  const { page, complaints } = await visit(`${url}?count=10`, { hasWebGpu: false, viewport: { width: 390, height: 750 }, hasTouch: true, isMobile: true });
  await page.getByText(/^[1-9]\d* of 10 in view · posed on the CPU/).waitFor();
  await page.screenshot({ path: `${PICTURES}page-phone.png` });
  for (const selector of ["h1", "#clip", "#count", "#pause", "#open"]) {
    const { y, height } = await page.locator(selector).boundingBox();
    assert.ok(y + height <= 750, selector);
  }
  await expect(page, "#verdict", "failed", /WebGPU/);

  await drop(page, blueTriangle());
  await expect(page, "#message", "passed", /1 clip$/);
  await page.selectOption("#count", "1");
  await page.getByText(/^1 of 1 in view/).waitFor();
  const before = await blueShare(page, (share) => share > 0.03);
  const session = await page.context().newCDPSession(page);
  const touch = (type, gap) => session.send("Input.dispatchTouchEvent", { type, touchPoints: gap ? [195 - gap, 195 + gap].map((x, id) => ({ x, y: 300, id })) : [] });
  for (const [type, gap] of [["touchStart", 150], ["touchMove", 100], ["touchMove", 50], ["touchEnd", 0]]) await touch(type, gap);
  await blueShare(page, (share) => share < before / 4);
  assert.deepEqual(complaints, []);
  await page.close();
});

test("with WebGPU, it takes a visitor's files, and has controls for them", async () => {
  const { page, complaints } = await visit(`${url}?count=10`, { viewport: { width: 1000, height: 600 } });
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.getByText(/^[1-9]\d* of 10 in view · posed on the GPU/).waitFor();
  await page.screenshot({ path: `${PICTURES}page-desktop.png` });

  await drop(page, { "raise.bvh": captureText() });
  await expect(page, "#message", "passed", /mannequin, with 5 clips$/);
  assert.equal(await page.inputValue("#clip"), "raise");
  await page.selectOption("#count", "1");
  await drop(page, { "sail.fbx": FBX_TRIANGLE });
  await expect(page, "#message", "passed", /^sail.fbx/);

  await drop(page, { ...blueTriangle(), "license.txt": "Free to all" });
  await expect(page, "#message", "passed", /<img src=x id=intruder>.gltf, with 1 clip$/);
  assert.equal(await page.locator("#intruder").count(), 0);
  await page.selectOption("#clip", MARKUP);
  await page.click("#pause");
  const paused = await blueShare(page, (share) => share > 0.03);
  await page.getByText("Meshes").click();
  await page.uncheck("#meshes input");
  await blueShare(page, (share) => share === 0);
  await page.check("#meshes input");
  await blueShare(page, (share) => share === paused);

  await drop(page, { "broken.glb": "glTF\x02\0\0\0\x7f\0\0\0" });
  await expect(page, "#message", "failed", /broken.glb: /);
  await drop(page, { "raise.bvh": captureText() });
  await expect(page, "#message", "failed", /raise.bvh: /);
  await blueShare(page, (share) => share === paused);

  assert.ok(!requests.some((request) => request.includes("page_bg")));
  await drop(page, { "old.throng": readFileSync(new URL("../../tests/compatibility/every-field-2.throng", import.meta.url)) });
  await expect(page, "#message", "passed", /^old.throng, with 2 clips$/);
  // That pack's image is only a few bytes that stand for one.
  assert.deepEqual(complaints.filter((complaint) => !complaint.includes("Couldn't load texture")), []);
  await page.close();
});

test("conformance passes, and the benchmark gives a report to copy", async () => {
  const { page, complaints } = await visit(`${url}?${CASES}&count=1`, { permissions: ["clipboard-read", "clipboard-write"] });
  await page.getByText("Test this device").click();
  await page.click("#conform");
  await page.locator("progress:not([value='0'])").waitFor();
  await expect(page, "#verdict", "passed", /^Conformance passed/);
  console.log(await page.textContent("#report"));

  await page.click("#benchmark");
  await expect(page, "#verdict", "passed", /characters take [\d.]+ ms.* the floor/);
  await page.click("#copy");
  await page.getByText("Copied").waitFor();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  assert.match(copied, /^Adapter: .*swiftshader/im);
  for (const row of ["tiled", "cooperative", "serial", "floor"]) assert.match(copied, new RegExp(`^ +${row} +\\d`, "m"));
  assert.deepEqual(complaints, []);
  await page.close();
});
