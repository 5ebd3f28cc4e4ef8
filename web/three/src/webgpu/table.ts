// Poses on a WebGPU device. The compute kernel's outputs are copied into a texture, which three.js reads as an ExternalTexture.
//
// If the device refuses the kernel, at first or as the crowd grows, the CPU fills the same texture from then on.
import { ExternalTexture, FloatType, NearestFilter } from "three";

import type * as Binding from "../../wasm/gpu.js";
import { WIDTH, rowsFor } from "../draw/table.js";
import type { PoseTable } from "../draw/table.js";
import { describe } from "../error.js";
import { lendDevice, listingBuffers } from "../internals.js";
import type { Wasm } from "../wasm.js";

const BYTES_PER_TEXEL = 16;
const ERROR_FILTERS: GPUErrorFilter[] = ["validation", "out-of-memory", "internal"];

export class DeviceTable implements PoseTable {
  texture!: ExternalTexture;
  isEmpty = true;
  #texels: GPUTexture;
  /** Absent if the CPU samples. */
  #gpu: Binding.Gpu | undefined;
  #kernel: Binding.Kernel | undefined;
  readonly #buffers: GPUBuffer[] = [];

  constructor(
    private readonly device: GPUDevice,
    private readonly wasm: Wasm<typeof Binding>,
    private readonly core: Binding.Crowd,
    private readonly limit: number,
    private readonly warn: (warning: string) => void,
  ) {
    this.#texels = this.#makeTexture(1);
  }

  get sampler(): "cpu" | "gpu" {
    return this.#gpu ? "gpu" : "cpu";
  }

  /** Samples on the GPU from now on, if that works. */
  async startKernel(): Promise<void> {
    try {
      this.#gpu = await lendDevice(this.device, () => this.wasm.binding.Entrance.look_for_gpu()).open();
      await this.#makeKernel(this.#gpu);
    } catch (error) {
      this.#fallBack(describe(error));
    }
  }

  fill(): void {
    const count = this.core.texel_count();
    const rows = rowsFor(count, this.#texels.height, this.limit);
    if (rows !== this.#texels.height) {
      this.#destroyTexture();
      this.#texels = this.#makeTexture(rows);
    }
    this.isEmpty = false;
    if (count === 0) return;
    if (this.#gpu && !this.#kernel?.suits(this.core)) void this.#makeKernel(this.#gpu);
    if (this.#kernel) this.#copy(this.#kernel.submit(this.core));
    else this.#upload(Math.ceil(count / WIDTH));
  }

  dispose(): void {
    this.#stopKernel();
    this.#destroyTexture();
  }

  /** The kernel is there at once. The promise settles when the device has checked it. */
  async #makeKernel(gpu: Binding.Gpu): Promise<void> {
    this.#destroyKernel();
    for (const filter of ERROR_FILTERS) this.device.pushErrorScope(filter);
    try {
      this.#kernel = listingBuffers(this.device, this.#buffers, () => new this.wasm.binding.Kernel(gpu, this.core));
    } catch (error) {
      this.#fallBack(describe(error));
    }
    const errors = await Promise.all(ERROR_FILTERS.map(() => this.device.popErrorScope()));
    const error = errors.find((error) => error !== null);
    if (error && this.#gpu) this.#fallBack(error.message);
  }

  #fallBack(cause: string): void {
    this.#stopKernel();
    this.isEmpty = true;
    this.warn(`the CPU samples the poses, since the GPU cannot: ${cause}`);
  }

  #stopKernel(): void {
    this.#destroyKernel();
    this.#gpu?.free();
    this.#gpu = undefined;
  }

  #destroyKernel(): void {
    this.#kernel?.free();
    this.#kernel = undefined;
    for (const buffer of this.#buffers.splice(0)) buffer.destroy();
  }

  #makeTexture(rows: number): GPUTexture {
    const usage = GPUTextureUsage.COPY_DST | GPUTextureUsage.TEXTURE_BINDING;
    const texels = this.device.createTexture({ label: "throng poses", size: [WIDTH, rows], format: "rgba32float", usage });
    // three.js takes the binding's type from these, and not from the GPUTexture.
    const settings = { type: FloatType, minFilter: NearestFilter, magFilter: NearestFilter, generateMipmaps: false };
    this.texture = Object.assign(new ExternalTexture(texels), settings);
    return texels;
  }

  /** It waits, since this may be a mirror's render inside another that has drawn with the texture and is not yet submitted. */
  #destroyTexture(): void {
    const [texture, texels] = [this.texture, this.#texels];
    queueMicrotask(() => {
      texture.dispose();
      texels.destroy();
    });
  }

  #copy(pages: Binding.Filled[]): void {
    const encoder = this.device.createCommandEncoder();
    for (const page of pages) {
      const [buffer, end] = [page.buffer as GPUBuffer, page.first_texel + page.texel_count];
      // A copy is a rectangle. So the rest of the first row, the whole rows and the start of the last go one by one.
      for (let texel = page.first_texel; texel < end; ) {
        const origin = { x: texel % WIDTH, y: Math.floor(texel / WIDTH) };
        const width = Math.min(WIDTH - origin.x, end - texel);
        const height = width === WIDTH ? Math.floor((end - texel) / WIDTH) : 1;
        const offset = page.offset + (texel - page.first_texel) * BYTES_PER_TEXEL;
        encoder.copyBufferToTexture({ buffer, offset, bytesPerRow: WIDTH * BYTES_PER_TEXEL }, { texture: this.#texels, origin }, [width, height]);
        texel += width * height;
      }
      page.free();
    }
    this.device.queue.submit([encoder.finish()]);
  }

  #upload(rows: number): void {
    const address = this.core.sample(rows * WIDTH);
    const bytes = new Uint8Array(this.wasm.memory.buffer, address, rows * WIDTH * BYTES_PER_TEXEL);
    this.device.queue.writeTexture({ texture: this.#texels }, bytes, { bytesPerRow: WIDTH * BYTES_PER_TEXEL }, [WIDTH, rows]);
  }
}
