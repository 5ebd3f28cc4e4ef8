// What differs between the two renderers.
import type { Material, Texture, Vector2 } from "three";

import type { Crowd as Core } from "../../wasm/cpu.js";
import type { Wasm } from "../wasm.js";
import type { PoseTable } from "./table.js";

/** What both renderers have. */
export interface Renderer {
  shadowMap: { enabled: boolean };
  getDrawingBufferSize(target: Vector2): Vector2;
  getRenderTarget(): { height: number } | null;
}

export interface Backend {
  renderer: Renderer;
  /** Whether the poses are on that renderer's own device, where no other can read them. */
  isTied: boolean;
  wasm: Wasm;
  /** The most texels in a table. */
  limit: number;
  openTable(core: Core, warn: (warning: string) => void): Promise<PoseTable>;
  openShading(morphs: Texture, poses: Texture): Shading;
}

/** Adds one crowd's code to materials. */
export interface Shading {
  /** One that also poses and tints the crowd's vertices. */
  standInFor(source: Material): Material;
  /** Whether a scene's `overrideMaterial` needs a stand-in too. */
  replaces(override: Material): boolean;
  /** The materials that the renderer must be given for a mesh's shadows. */
  shadowMaterials(): { customDepthMaterial?: Material; customDistanceMaterial?: Material };
  setPoses(poses: Texture): void;
}
