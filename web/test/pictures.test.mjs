// In each renderer, a crowd looks as SkinnedMeshes do.
import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

import { build } from "vite";

import { savePicture, serve, visit } from "./browser.mjs";
import { MANNEQUIN } from "./support.mjs";

/** Of 256,000 pixels. The two skin in another order, which moves a few at the edges of shadows and outlines. */
const MOST_DIFFERING = 30;
const realModels = process.env.THRONG_TEST_MODELS?.split(":").filter(Boolean) ?? [];

const outDir = mkdtempSync(join(tmpdir(), "throng-pictures-"));
after(() => rmSync(outDir, { recursive: true }));
await build({ root: fileURLToPath(new URL("pictures", import.meta.url)), logLevel: "error", build: { outDir, emptyOutDir: true, minify: false } });
for (const path of [fileURLToPath(MANNEQUIN), ...realModels]) copyFileSync(path, join(outDir, basename(path)));
const url = await serve(outDir);

/** Counts the GPU's buffers and textures that have been made and not freed, in `window.live`. */
function countResources() {
  window.live = 0;
  const count = (type, name, change) => {
    const original = type?.prototype[name];
    if (!original) return;
    type.prototype[name] = function (...parameters) {
      window.live += change;
      return original.apply(this, parameters);
    };
  };
  for (const kind of ["Buffer", "Texture"]) {
    count(WebGL2RenderingContext, `create${kind}`, 1);
    count(WebGL2RenderingContext, `delete${kind}`, -1);
    count(window.GPUDevice, `create${kind}`, 1);
    count(window[`GPU${kind}`], "destroy", -1);
  }
}

async function open(name, { hasWebGpu, prepare, ...settings }) {
  const { page, complaints } = await visit(url, { hasWebGpu });
  await page.waitForFunction("window.comparison");
  await page.evaluate(countResources);
  if (prepare) await page.evaluate(prepare);
  const run = (call) => page.evaluate(`comparison.${call}`);
  const sampler = await run(`open(${JSON.stringify(settings)})`);
  const differing = async (step, options = {}) => {
    const result = await run(`compare(${JSON.stringify(options)})`);
    for (const which of ["crowd", "meshes"]) savePicture(`${name}-${step}-${which}`, result[which]);
    assert.deepEqual(complaints, []);
    console.log(`${name}, ${step}: ${result.differing} pixels differ`);
    return result.differing;
  };
  const assertSame = async (step) => assert.ok((await differing(step)) <= MOST_DIFFERING, step);
  return { page, run, sampler, complaints, differing, assertSame };
}

const ROUTES = {
  webgl: { renderer: "webgl", sampler: "cpu" },
  webgpu: { renderer: "webgpu", sampler: "gpu" },
  "webgpu-on-webgl": { renderer: "webgpu", sampler: "cpu", hasWebGpu: false },
};

for (const [name, route] of Object.entries(ROUTES)) {
  test(`${name}: poses, props, morphs, colours and shadows match, through growth and goals, and all is freed`, async () => {
    const { page, run, sampler, differing, assertSame } = await open(name, route);
    assert.equal(sampler, route.sampler);
    await assertSame("first");
    await run("step(0.35)");
    await assertSame("later");

    // The controls: a crowd without its shadows, and one that is a frame ahead.
    await run("crowd.castShadow = false");
    assert.ok((await differing("shadowless", { again: true })) > 100 * MOST_DIFFERING);
    await run("crowd.castShadow = true");
    await run("crowd.update(1 / 60)");
    assert.ok((await differing("ahead", { again: true })) > 100 * MOST_DIFFERING);
    await run("mixers.forEach((mixer) => mixer.update(1 / 60))");

    await run("look()");
    await assertSame("goals");
    await run("grow(300)");
    await assertSame("grown");
    await run("overrideMaterials(true)");
    await assertSame("overridden");
    await run("overrideMaterials(false)");
    await run("addMirror()");
    await assertSame("mirrored");
    assert.deepEqual([await run("crowd.sampler"), await run("crowd.warnings")], [route.sampler, []]);

    const live = [];
    for (let cycle = 0; cycle < 2; cycle++) live.push(await run("cycle().then(() => window.live)"));
    assert.equal(live[1], live[0]);
    await page.close();
  });
}

/** Spoils every compute shader from now on. */
function refuseKernels() {
  const { createShaderModule } = GPUDevice.prototype;
  GPUDevice.prototype.createShaderModule = function (descriptor) {
    return createShaderModule.call(this, { ...descriptor, code: descriptor.code.replace("@compute", "@refused") });
  };
}

test("the CPU takes over if the device refuses the kernel", async () => {
  const { page, run, sampler, assertSame } = await open("refused", { renderer: "webgpu", prepare: refuseKernels });
  assert.equal(sampler, "cpu");
  assert.match((await run("crowd.warnings"))[0], /the CPU samples the poses, since the GPU cannot/);
  await assertSame("first");
  await page.close();
});

test("and so it does if that happens as the crowd grows", async () => {
  const { page, run, sampler, complaints, assertSame } = await open("refused-later", { renderer: "webgpu" });
  await page.evaluate(refuseKernels);
  await run("compare()");
  await page.waitForFunction("comparison.crowd.sampler === 'cpu'");
  // The browser tells of the one frame that used the faulty kernel.
  assert.deepEqual([sampler, complaints.splice(0).filter((complaint) => !/Invalid (ComputePipeline|CommandBuffer)/.test(complaint))], ["gpu", []]);
  await assertSame("first");
  await page.close();
});

for (const renderer of ["webgl", "webgpu"]) {
  test(`${renderer}: the simpler meshes stay close to the whole one`, async () => {
    const { page, run } = await open(`${renderer}-levels`, { renderer });
    const levels = new Set();
    for (const detail of [0.3, 0.1, 0.03]) {
      assert.equal(await run(`strays(${detail})`), 0);
      (await run("crowd.drawn")).forEach((count, level) => count > 0 && levels.add(level));
    }
    assert.ok([2, 3].every((level) => levels.has(level)), `${[...levels]}`);
    await run("crowd.update(0.3)");
    assert.ok((await run("strays(0.3)")) > 100);
    await page.close();
  });
}

for (const model of realModels.map((path) => basename(path))) {
  for (const renderer of ["webgl", "webgpu"]) {
    test(`${renderer}: ${model} matches`, async () => {
      const { page, run, assertSame } = await open(`${renderer}-${model}`, { renderer, model });
      await run("step(0.2)");
      await assertSame("first");
      await page.close();
    });
  }
}
