// The entry point for WebGLRenderer. The CPU samples the poses, with SIMD.
import type { WebGLRenderer } from "three";

import { BaseCrowd } from "./crowd.js";
import type { Backend } from "./draw/backend.js";
import { CpuTable, mostTexels } from "./draw/table.js";
import { fail } from "./error.js";
import { open } from "./open.js";
import type { CrowdOptions, Loaded } from "./types.js";
import { startCpu } from "./wasm.js";
import { WebGlShading } from "./webgl/shading.js";

export * from "./exports.js";

export class Crowd extends BaseCrowd {
  /** Makes an empty crowd of a loaded model, which is left as it is. */
  static async create(renderer: WebGLRenderer, model: Loaded, options: CrowdOptions = {}): Promise<Crowd> {
    if (!(renderer as { isWebGLRenderer?: boolean } | undefined)?.isWebGLRenderer) {
      fail("Unsupported", 'the first argument is a WebGLRenderer; for a WebGPURenderer, import Crowd from "@throng/three/webgpu"');
    }
    const wasm = await startCpu();
    const limit = mostTexels(renderer.capabilities.maxTextureSize);
    const backend: Backend = {
      renderer,
      isTied: false,
      wasm,
      limit,
      openTable: (core) => Promise.resolve(new CpuTable(core, wasm.memory, limit)),
      openShading: (morphs, poses) => new WebGlShading(morphs, poses),
    };
    return open(backend, model, options, (opened) => new Crowd(opened));
  }
}
