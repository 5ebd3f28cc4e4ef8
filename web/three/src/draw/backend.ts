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
  wasm: Wasm;
  /** The most texels in a table. */
  limit: number;
  openTable(core: Core, warn: (warning: string) => void): Promise<PoseTable>;
  openShading(morphs: Texture, poses: Texture): Shading;
}

/** Makes the materials of one crowd, and frees them. */
export interface Shading {
  /** A copy that poses and tints the crowd's vertices. */
  materialFor(source: Material): Material;
  /** What a mesh with that copy is drawn with while the scene has an `overrideMaterial`. */
  overridden(material: Material, override: Material): Material;
  /** Those that WebGLRenderer needs for the shadows of a mesh. */
  shadowMaterials(material: Material): { customDepthMaterial?: Material; customDistanceMaterial?: Material };
  setPoses(poses: Texture): void;
  dispose(): void;
}
