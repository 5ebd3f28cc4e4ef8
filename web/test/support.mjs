// What the tests in Node share.
import assert from "node:assert/strict";

import { Crowd } from "@throng/three";
import { Matrix4, PerspectiveCamera, Scene, Vector3 } from "three";

import { HeadlessRenderer, loadGlb } from "../tools/headless.mjs";

export const MANNEQUIN = new URL("../page/wasm/mannequin.glb", import.meta.url);

export const mannequin = () => loadGlb(MANNEQUIN);

/** A crowd in a scene, with a camera at the origin that looks along -Z. */
export async function stage(model, options = { levels: false }) {
  const renderer = new HeadlessRenderer();
  const crowd = await Crowd.create(renderer, model, options);
  const [scene, camera] = [new Scene().add(crowd), new PerspectiveCamera(50, 1, 0.1, 5000)];
  return { crowd, scene, camera, renderer, render: (from = camera) => renderer.render(scene, from) };
}

export const at = (x, y, z) => new Matrix4().makeTranslation(x, y, z);

export const positionOf = (crowd, id, bone) => new Vector3().setFromMatrixPosition(crowd.getBoneMatrixAt(id, bone, new Matrix4()));

export function assertNear(found, expected, tolerance, what = "") {
  const [a, b] = [[...found], [...expected]];
  assert.ok(a.length === b.length && a.every((number, index) => Math.abs(number - b[index]) <= tolerance), `${what}: ${a} is not ${b}`);
}

/** What `assert.throws` and `assert.rejects` take. */
export const thrown = (kind, message) => ({ name: "ThrongError", kind, message });
