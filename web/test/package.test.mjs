// The package as a user gets it: its tarball, installed in a new Vite project outside the checkout, with the README's code.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { build, createServer } from "vite";

import { PICTURES, serve, shares, visit } from "./browser.mjs";
import { captureText } from "./models.mjs";
import { MANNEQUIN } from "./support.mjs";

const source = fileURLToPath(new URL("../three", import.meta.url));
const root = mkdtempSync(join(tmpdir(), "throng-user-"));
after(() => rmSync(root, { recursive: true }));
const npm = (...words) => execFileSync("npm", [...words, "--silent"], { cwd: root, encoding: "utf8" }).trim();

const { devDependencies } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url)));
writeFileSync(join(root, "package.json"), '{"private": true, "type": "module"}');
const tarball = npm("pack", source, "--ignore-scripts");
npm("install", "--prefer-offline", `./${tarball}`, ...["three", "@types/three"].map((name) => `${name}@${devDependencies[name]}`));

const blocks = [...readFileSync(join(source, "README.md"), "utf8").matchAll(/^```js\n(.*?)^```/gms)].map((match) => match[1]);
const [first, ...later] = blocks;
const SCENE = `
  import * as THREE from "three";
  import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
  import { BVHLoader } from "three/addons/loaders/BVHLoader.js";
  const renderer = new THREE.WebGLRenderer();
  renderer.setSize(400, 300);
  window.document.body.append(renderer.domElement);
  const scene = new THREE.Scene().add(new THREE.AmbientLight(0xffffff, 3));
  const camera = new THREE.PerspectiveCamera(40, 4 / 3, 0.1, 12).translateY(1).translateZ(5);
`;
mkdirSync(join(root, "public"));
copyFileSync(MANNEQUIN, join(root, "public/person.glb"));
writeFileSync(join(root, "public/dance.bvh"), captureText());
writeFileSync(join(root, "index.html"), '<link rel="icon" href="data:,"><script type="module" src="./main.js"></script>');

async function assertDraws(url, name) {
  const { page, complaints } = await visit(url);
  await Promise.race([page.waitForFunction("window.isDone"), new Promise((resolve) => page.on("pageerror", resolve))]);
  assert.deepEqual(complaints, []);
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  const { drawn } = await shares(page, await page.locator("canvas").screenshot({ path: `${PICTURES}${name}.png` }));
  assert.ok(drawn > 0.03, `${drawn} of the canvas is drawn on`);
  assert.deepEqual(complaints, []);
  await page.close();
}

test("the README's first program is at most ten lines, and draws from the development server", async () => {
  assert.ok(first.split("\n").filter((line) => line.trim()).length <= 10);
  writeFileSync(join(root, "main.js"), `${SCENE}${first}window.isDone = true;`);
  const server = await (await createServer({ root, logLevel: "error", server: { host: "127.0.0.1", port: 0 } })).listen();
  try {
    await assertDraws(server.resolvedUrls.local[0], "readme");
  } finally {
    await server.close();
  }
});

test("its other programs run in a build, one after another, and their types check", async () => {
  const program = `${SCENE}import { Crowd, isThrongError } from "@throng/three";\n${later.join("\n")}`;
  const loop = "renderer.setAnimationLoop(() => (crowd.update(0.02), renderer.render(scene, camera)));";
  writeFileSync(join(root, "main.js"), `${program}${loop}Object.assign(window, { isDone: true });`);
  await build({ root, logLevel: "error" });
  await assertDraws(await serve(join(root, "dist")), "readme-rest");

  copyFileSync(join(root, "main.js"), join(root, "main.ts"));
  writeFileSync(join(root, "other.ts"), 'export { Crowd } from "@throng/three/webgpu";');
  const tsc = fileURLToPath(new URL("../node_modules/.bin/tsc", import.meta.url));
  const settings = ["--strict", "--noEmit", "--skipLibCheck", "--target", "es2022", "--module", "nodenext"];
  execFileSync(tsc, [...settings, "main.ts", "other.ts"], { cwd: root, stdio: "inherit" });
});

test("the entry point for WebGL is at most 600 KB gzipped, without three.js", async () => {
  const [input, outDir] = [join(root, "entry.js"), join(root, "entry")];
  writeFileSync(input, 'import { Crowd } from "@throng/three"; window.Crowd = Crowd;');
  await build({ root, publicDir: false, logLevel: "error", build: { outDir, assetsDir: "", rolldownOptions: { input, external: [/^three(\/|$)/] } } });
  const bytes = readdirSync(outDir).reduce((sum, name) => sum + gzipSync(readFileSync(join(outDir, name))).length, 0);
  console.log(`The entry point for WebGL takes ${bytes} bytes gzipped.`);
  assert.ok(bytes > 100_000 && bytes <= 600_000);
});
