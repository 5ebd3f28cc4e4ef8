// Starting throng's WebAssembly. It is embedded in a module that is imported on first use, which works with any bundler or none.
import { decompress } from "lzma1";

import type * as Cpu from "../wasm/cpu.js";

/** What the module for the CPU has, and so does the one for the GPU. */
export type Binding = Pick<typeof Cpu, "Crowd" | "Files" | "Model" | "Source">;

export interface Wasm<B extends Binding = Binding> {
  binding: B;
  /** A view of it dies when it grows, so none may be kept. */
  memory: WebAssembly.Memory;
}

interface Glue extends Binding {
  default(options: { module_or_path: Uint8Array }): Promise<{ memory: WebAssembly.Memory }>;
}

/** `load` imports a module's JavaScript, and its bytes as LZMA in base 64. The result is shared, unless it failed. */
export function starter<G extends Glue>(load: () => Promise<[G, { default: string }]>): () => Promise<Wasm<G>> {
  let started: Promise<Wasm<G>> | undefined;
  const start = async (): Promise<Wasm<G>> => {
    const [binding, { default: text }] = await load();
    const bytes = decompress(Uint8Array.from(atob(text), (character) => character.charCodeAt(0)));
    const { memory } = await binding.default({ module_or_path: bytes });
    return { binding, memory };
  };
  return () =>
    (started ??= start().catch((error: unknown) => {
      started = undefined;
      throw error;
    }));
}

export const startCpu = starter(() => Promise.all([import("../wasm/cpu.js"), import("../wasm/cpu-bytes.js")]));
