// Culling, levels, rays, growth and disposal, which need no picture.
import assert from "node:assert/strict";
import { test } from "node:test";

import * as THREE from "three";

import { startCpu } from "../three/dist/wasm.js";
import { dressed } from "./models.mjs";
import { assertNear, at, mannequin, stage, thrown } from "./support.mjs";

function spawnAt(crowd, ...position) {
  const id = crowd.spawn("idle");
  crowd.setMatrixAt(id, at(...position));
  return id;
}

/** The instances and the triangles that the first mesh of each level draws, for a camera or for a shadow. */
function draws(crowd, isShadow = false) {
  const meshes = crowd.getObjectsByProperty("isMesh", true).filter((mesh, _, [first]) => mesh.material === first.material);
  return meshes.map((mesh) => {
    if (isShadow) mesh.onBeforeShadow();
    const count = mesh.geometry.instanceCount;
    mesh.onAfterShadow();
    return [count, mesh.geometry.index.count / 3];
  });
}

test("whoever is out of view is not drawn, unless a light or another camera sees them", async () => {
  const { crowd, scene, renderer, render } = await stage(await mannequin());
  crowd.position.z = 100;
  for (const z of [-105, -90, 400]) spawnAt(crowd, 0, 0, z);
  crowd.detail = Infinity;
  const counts = (from) => (render(from), [false, true].map((isShadow) => draws(crowd, isShadow)[0][0]));
  assert.deepEqual(counts(), [1, 1]);

  crowd.castShadow = renderer.shadowMap.enabled = true;
  for (const light of [new THREE.DirectionalLight(), new THREE.SpotLight(), new THREE.PointLight(0xffffff, 1, 25)]) {
    light.position.set(0, 8, 20);
    scene.add(Object.assign(light, { castShadow: true }));
    assert.deepEqual(counts(), [1, 2], light.type);
    scene.remove(light);
  }

  const mirror = new THREE.PerspectiveCamera().rotateY(Math.PI);
  assert.deepEqual([counts(mirror), counts()], [[3, 3], [3, 3]]);
  for (let frame = 0; frame < 10; frame++) render();
  assert.deepEqual(counts(), [1, 1]);
  crowd.frustumCulled = false;
  assert.deepEqual(counts(), [3, 3]);
});

test("further instances have fewer triangles, and none flickers at a boundary", async () => {
  const { crowd, camera, render } = await stage(await mannequin(), { rootMotion: "remove" });
  for (const distance of [5, 30, 70, 150, 400]) spawnAt(crowd, 0, 0, -distance);
  render();
  assert.deepEqual(crowd.drawn, [1, 1, 1, 1, 1]);
  const triangles = draws(crowd).map(([, count]) => count);
  assert.ok(triangles.every((count, level) => level === 0 || count <= triangles[level - 1]) && triangles[4] < triangles[0] / 4, `${triangles}`);

  while (crowd.drawn[0] === 1) render(camera.translateZ(0.05));
  render(camera.translateZ(-0.5));
  assert.equal(crowd.drawn[0], 0);
});

test("a ray finds the nearest instance and its bone, as posed, and passes through what is hidden", async () => {
  const { crowd, scene, render } = await stage(dressed(await mannequin()));
  crowd.scale.setScalar(2);
  const [far, near] = [spawnAt(crowd, 0, 0, -10), spawnAt(crowd, 0, 0, -5)];
  render();
  const cast = (height, ...range) => new THREE.Raycaster(new THREE.Vector3(0, 2 * height, 0), new THREE.Vector3(0, 0, -1), ...range).intersectObject(scene);
  const [hit, ...others] = cast(1.65);
  assert.deepEqual([hit.object, hit.instanceId, hit.bone, others], [crowd, near, "head", []]);
  assertNear([hit.distance, hit.point.z], [9.75, -9.75], 0.2);
  assert.deepEqual([cast(1.65, 12)[0].instanceId, cast(1.65, 0, 9)], [far, []]);

  assert.deepEqual(cast(NaN), []);
  assert.equal(cast(2)[0].bone, "hat");
  crowd.setPartVisible(near, "hat", false);
  assert.equal(cast(2)[0].instanceId, far);
});

test("a crowd grows to its limit, and a new instance has nothing of the last one with its id", async () => {
  const { crowd, render } = await stage(await mannequin(), { levels: false, capacity: 0 });
  render();
  const first = spawnAt(crowd, 0, 0, -5);
  crowd.setColorAt(first, new THREE.Color("red"));
  assert.throws(() => {
    for (;;) spawnAt(crowd, 0, 0, -8);
  }, thrown("CrowdFull", /can draw 55924 of/));
  render();
  assert.deepEqual([crowd.drawn[0], crowd.getColorAt(first, new THREE.Color()).getHex()], [crowd.size, 0xff0000]);

  crowd.despawn(first);
  assert.deepEqual([crowd.has(first), crowd.spawn("walk")], [false, first]);
  assert.deepEqual([crowd.getColorAt(first, new THREE.Color()).getHex(), crowd.getMatrixAt(first, at(1, 1, 1))], [0xffffff, at(0, 0, 0)]);
  crowd.dispose();
  await assert.rejects(stage(await mannequin(), { capacity: 1e9 }), thrown("Limit", /capacity/));
});

test("poses that wait to be uploaded outlast a growth of the memory", async () => {
  const { crowd, render } = await stage(await mannequin());
  spawnAt(crowd, 0, 0, -5);
  render();
  const { image } = crowd.children[0].table.texture;
  const before = image.data.slice();
  (await startCpu()).memory.grow(1);
  assert.ok(before.some((number) => number !== 0));
  assert.deepEqual(image.data, before);
});

test("a crowd frees all of its memory, whether it is disposed of or could not be made", async () => {
  // Each object of the module is noted when it is first used, and until it is freed.
  const { binding } = await startCpu();
  const live = new Set();
  for (const type of Object.values(binding).filter((each) => each.prototype?.free)) {
    const { free } = type.prototype;
    for (const [name, { value, get }] of Object.entries(Object.getOwnPropertyDescriptors(type.prototype))) {
      if (name === "constructor" || name.startsWith("__")) continue;
      const noting = function (...parameters) {
        live.add(this);
        return (value ?? get).apply(this, parameters);
      };
      Object.defineProperty(type.prototype, name, get ? { get: noting } : { value: noting, writable: true });
    }
    type.prototype.free = function () {
      live.delete(this);
      free.call(this);
    };
  }

  const model = dressed(await mannequin());
  const { crowd, render } = await stage(model, {});
  crowd.addEventListener("finished", () => undefined);
  crowd.spawn("wave", { loop: THREE.LoopOnce });
  crowd.update(10);
  render();
  assert.equal(live.size, 1);
  crowd.dispose();
  crowd.dispose();
  await assert.rejects(stage(model, { document: { tress: {} } }));
  await assert.rejects(stage(model, { levels: false, capacity: -1 }));
  model.scene.getObjectByName("hat").material = new THREE.ShaderMaterial();
  await assert.rejects(stage(model), thrown("Unsupported", /ShaderMaterial/));
  assert.deepEqual([live.size, crowd.children], [0, []]);
  assert.ok(!model.scene.getObjectByName("box").material._listeners.dispose.length);
  assert.throws(() => crowd.spawn("walk"), thrown("Disposed", /disposed/));
});

test("its meshes take what is set on any mesh, and draw with the model's own materials", async () => {
  const model = await mannequin();
  const { crowd, scene, render } = await stage(model);
  spawnAt(crowd, 50, 0, 0);
  const [mesh] = crowd.getObjectsByProperty("isMesh", true);
  const source = model.scene.getObjectByProperty("isMesh", true).material;
  source.color.set("red");
  mesh.material.roughness = 0.125;
  assert.deepEqual([mesh.material.color.getHex(), source.roughness], [0xff0000, 0.125]);

  const [gold, before] = [new THREE.MeshBasicMaterial(), mesh.material];
  scene.traverse((each) => each.isMesh && Object.assign(each, { material: gold, castShadow: true, visible: false }));
  render();
  assert.deepEqual([mesh.material.uuid, crowd.castShadow, mesh.visible], [gold.uuid, true, false]);
  mesh.material = before;
  crowd.castShadow = false;
  assert.deepEqual([mesh.material === before, mesh.castShadow], [true, false]);

  // A hook that is chained to the crowd's own.
  const { onBeforeCompile } = mesh.material;
  mesh.material.onBeforeCompile = (shader) => (onBeforeCompile(shader), (shader.vertexShader += "// mine"));
  const shader = { ...THREE.ShaderLib.standard, uniforms: {} };
  mesh.material.onBeforeCompile(shader);
  assert.deepEqual(["// mine", "sampler2D crowdPoses"].map((text) => shader.vertexShader.split(text).length - 1), [1, 1]);

  const box = new THREE.Box3().setFromObject(crowd);
  assert.ok(box.containsPoint(new THREE.Vector3(50, 1.7, 0)) && box.min.x > 48 && box.max.y < 3);
});

test("a pass at a smaller size draws the same levels", async () => {
  const { crowd, renderer, render } = await stage(await mannequin(), { rootMotion: "remove" });
  for (const distance of [10, 30, 70, 150]) spawnAt(crowd, 0, 0, -distance);
  render();
  const { drawn } = crowd;
  renderer.getRenderTarget = () => ({ height: 200 });
  render();
  assert.deepEqual(crowd.drawn, drawn);
});
