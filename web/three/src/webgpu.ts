// The entry point for WebGPURenderer. The compute kernel samples the poses, or the CPU where that cannot run.
import type { WebGPURenderer } from "three/webgpu";

import { BaseCrowd } from "./crowd.js";
import type { Backend } from "./draw/backend.js";
import { CpuTable, mostTexels } from "./draw/table.js";
import { fail } from "./error.js";
import { contextOf, deviceOf } from "./internals.js";
import { open } from "./open.js";
import type { CrowdOptions, Loaded } from "./types.js";
import { startCpu, starter } from "./wasm.js";
import { NodeShading } from "./webgpu/shading.js";
import { DeviceTable } from "./webgpu/table.js";

export * from "./exports.js";

const startGpu = starter(() => Promise.all([import("../wasm/gpu.js"), import("../wasm/gpu-bytes.js")]));

type Sampling = Pick<Backend, "wasm" | "limit" | "openTable">;

export class Crowd extends BaseCrowd {
  /** Makes an empty crowd of a loaded model, which is left as it is. It starts the renderer if nothing has. */
  static async create(renderer: WebGPURenderer, model: Loaded, options: CrowdOptions = {}): Promise<Crowd> {
    if (!(renderer as { isWebGPURenderer?: boolean } | undefined)?.isWebGPURenderer) {
      fail("Unsupported", 'the first argument is a WebGPURenderer; for a WebGLRenderer, import Crowd from "@throng/three"');
    }
    await renderer.init();
    const device = deviceOf(renderer);
    const sampling = await (device ? onDevice(device, options.sampler !== "cpu") : onWebGl(contextOf(renderer)));
    const backend: Backend = {
      renderer,
      isTied: device !== undefined,
      ...sampling,
      openShading: (morphs, poses) => new NodeShading(morphs, poses),
    };
    return open(backend, model, options, (opened) => new Crowd(opened));
  }
}

async function onDevice(device: GPUDevice, triesKernel: boolean): Promise<Sampling> {
  const wasm = await startGpu();
  const limit = mostTexels(device.limits.maxTextureDimension2D);
  const openTable: Backend["openTable"] = async (core, warn) => {
    const table = new DeviceTable(device, wasm, core, limit, warn);
    if (triesKernel) await table.startKernel();
    return table;
  };
  return { wasm, limit, openTable };
}

async function onWebGl(context: WebGL2RenderingContext): Promise<Sampling> {
  const wasm = await startCpu();
  const limit = mostTexels(context.getParameter(context.MAX_TEXTURE_SIZE) as number);
  return { wasm, limit, openTable: (core) => Promise.resolve(new CpuTable(core, wasm.memory, limit)) };
}
