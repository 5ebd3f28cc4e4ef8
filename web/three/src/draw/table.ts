// Tables of texels, which vertex shaders read as textures. A texel is four floats.
import { DataTexture, FloatType, RGBAFormat } from "three";
import type { Texture } from "three";

import type { Crowd as Core } from "../../wasm/cpu.js";

/** Every WebGL 2 has textures as wide as this. */
export const WIDTH = 2048;
/** Shaders get a texel's index as a float, which counts exactly up to this. */
const MOST_TEXELS = 1 << 24;

/** The poses of the instances that are drawn. */
export interface PoseTable {
  /** It is another whenever the table changes size. */
  readonly texture: Texture;
  readonly sampler: "cpu" | "gpu";
  /** Whether it must be filled even if nothing has changed. */
  readonly isEmpty: boolean;
  /** Samples those that the last cull chose. */
  fill(): void;
  dispose(): void;
}

export function mostTexels(largestTextureSide: number): number {
  return Math.min(MOST_TEXELS, WIDTH * largestTextureSide);
}

/** The rows for a table that has `rows` and must hold `texels`. It keeps its size while that suits, since a new texture is slow to make. */
export function rowsFor(texels: number, rows: number, limit: number): number {
  const needed = Math.max(1, Math.ceil(texels / WIDTH));
  return needed <= rows && 2 * needed >= rows ? rows : Math.min(Math.ceil(1.25 * needed), limit / WIDTH);
}

export function constantTable(floats: Float32Array): DataTexture {
  const rows = Math.max(1, Math.ceil(floats.length / (4 * WIDTH)));
  const padded = new Float32Array(4 * WIDTH * rows);
  padded.set(floats);
  const texture = new DataTexture(padded, WIDTH, rows, RGBAFormat, FloatType);
  texture.needsUpdate = true;
  return texture;
}

/** Poses from the CPU, which three.js uploads straight from the WebAssembly's memory. */
export class CpuTable implements PoseTable {
  readonly sampler = "cpu";
  readonly isEmpty = false;
  texture = constantTable(new Float32Array());
  #rows = 0;
  #address = 0;

  constructor(
    private readonly core: Core,
    private readonly memory: WebAssembly.Memory,
    private readonly limit: number,
  ) {}

  fill(): void {
    const rows = rowsFor(this.core.texel_count(), this.#rows, this.limit);
    this.#address = this.core.sample(rows * WIDTH);
    if (rows !== this.#rows) {
      this.#rows = rows;
      this.texture.dispose();
      this.texture = new DataTexture(null, WIDTH, rows, RGBAFormat, FloatType);
      // The memory may grow between now and the upload, so the view is made when it is read.
      const get = (): Float32Array => new Float32Array(this.memory.buffer, this.#address, 4 * WIDTH * rows);
      Object.defineProperty(this.texture.image, "data", { get });
    }
    this.texture.needsUpdate = true;
  }

  dispose(): void {
    this.texture.dispose();
  }
}
