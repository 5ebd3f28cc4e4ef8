// What src/internals.ts counts on in three.js. The parts that need a renderer are in pictures.test.mjs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import * as THREE from "three";
import { SunLight } from "three/addons/lights/SunLight.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { NodeBuilder } from "three/webgpu";

import { HOOKS, hasCascades, isGltfSpline, nameInFile, samplerOf } from "../three/dist/internals.js";
import { assertNear, positionOf, stage } from "./support.mjs";

test("GLTFLoader flags a spline, and keeps a node's name", async () => {
  const numbers = Float32Array.of(0, 1, /* keys */ 0, 0, 0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0);
  globalThis.ProgressEvent ??= Event;
  const gltf = await new GLTFLoader().parseAsync({
    asset: { version: "2.0" },
    scenes: [{ nodes: [0] }],
    nodes: [{ name: "rig:arm.l" }],
    animations: [{ name: "arc", channels: [{ sampler: 0, target: { node: 0, path: "translation" } }], samplers: [{ input: 0, output: 1, interpolation: "CUBICSPLINE" }] }],
    accessors: [[0, 2, "SCALAR"], [8, 6, "VEC3"]].map(([byteOffset, count, type]) => ({ bufferView: 0, componentType: 5126, byteOffset, count, type })),
    bufferViews: [{ buffer: 0, byteLength: numbers.byteLength }],
    buffers: [{ uri: `data:application/octet-stream;base64,${Buffer.from(numbers.buffer).toString("base64")}`, byteLength: numbers.byteLength }],
  }, "");
  const [[node], [track]] = [gltf.scene.children, gltf.animations[0].tracks];
  assert.deepEqual([node.name, nameInFile(node)], ["rigarml", "rig:arm.l"]);
  assert.deepEqual([isGltfSpline(track), isGltfSpline(new THREE.VectorKeyframeTrack(".position", [0], [0, 0, 0]))], [true, false]);
  assertNear(samplerOf(track)(0.5), [0.5, 0.5, 0], 1e-6);

  node.add(new THREE.Mesh(new THREE.BoxGeometry()));
  const { crowd } = await stage(gltf);
  assertNear(positionOf(crowd, crowd.spawn("arc", { phase: 0.5 }), "rig:arm.l"), [0.5, 0.5, 0], 1e-6);
});

test("FBXLoader keeps a node's name", () => {
  assert.match(readFileSync(new URL(import.meta.resolve("three/addons/loaders/FBXLoader.js")), "utf8"), /bone\.userData\.originalName = /);
});

test("every built-in shader of a mesh has the places where a crowd's code goes, once", () => {
  for (const name of ["basic", "lambert", "phong", "standard", "physical", "toon", "matcap", "normal", "depth", "distance"]) {
    const { vertexShader, fragmentShader } = THREE.ShaderLib[name];
    for (const hook of [HOOKS.main, HOOKS.normal, HOOKS.position]) assert.equal(vertexShader.split(hook).length, 2, `${name}: ${hook}`);
    const hasColor = !["normal", "depth", "distance"].includes(name);
    assert.deepEqual([fragmentShader.includes(HOOKS.main), fragmentShader.includes(HOOKS.color)], [true, hasColor], name);
  }
});

test("cascades can be told, and so can a pass of motion vectors", () => {
  assert.deepEqual([new SunLight(), new THREE.DirectionalLight(), new THREE.SpotLight()].map(({ shadow }) => hasCascades(shadow)), [true, false, false]);
  assert.equal(typeof NodeBuilder.prototype.needsPreviousData, "function");
});
