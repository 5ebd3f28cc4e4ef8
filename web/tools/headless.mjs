// three.js in Node, where there is nothing to draw with: for the tests and the benchmark.
import { readFile } from "node:fs/promises";

import { Texture } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

/** @typedef {import("three").Object3D} Object3D */

/** It does all that a WebGLRenderer does before it uploads and draws. */
export class HeadlessRenderer {
  isWebGLRenderer = true;
  capabilities = { maxTextureSize: 4096 };
  shadowMap = { enabled: false };

  /** @param {import("three").Vector2} target */
  getDrawingBufferSize(target) {
    return target.set(1920, 1080);
  }

  getRenderTarget() {
    return null;
  }

  /**
   * @param {Object3D} scene
   * @param {import("three").Camera} camera
   */
  render(scene, camera) {
    scene.updateMatrixWorld();
    camera.updateMatrixWorld();
    scene.traverseVisible((object) => {
      if ("isLOD" in object) /** @type {import("three").LOD} */ (object).update(camera);
    });
  }
}

/**
 * Loads a GLB without its images.
 * @param {string | URL} path
 */
export async function loadGlb(path) {
  const loader = new GLTFLoader().register(() => ({ name: "no images", loadTexture: () => Promise.resolve(new Texture()) }));
  return loader.parseAsync(new Uint8Array(await readFile(path)).buffer, "");
}
