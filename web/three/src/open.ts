// Making all that a crowd consists of.
import type { Crowd as Core, Model } from "../wasm/cpu.js";
import { only } from "./arguments.js";
import type { Backend } from "./draw/backend.js";
import { morphTexelCount, shapesOf } from "./draw/geometry.js";
import type { Shapes } from "./draw/geometry.js";
import type { PoseTable } from "./draw/table.js";
import { fail } from "./error.js";
import { prepare } from "./handover/model.js";
import { Names } from "./names.js";
import type { ClipInfo, CrowdOptions, Loaded } from "./types.js";

const DEFAULT_CAPACITY = 256;

export interface Opened {
  backend: Backend;
  core: Core;
  table: PoseTable;
  shapes: Shapes;
  names: Names;
  motions: string[];
  effectors: string[];
  warnings: string[];
  clips: ClipInfo[];
  appliesRootMotion: boolean;
}

/** Gives the parts to `construct`, and frees them if anything fails. */
export async function open<Crowd>(backend: Backend, loaded: Loaded, options: CrowdOptions, construct: (opened: Opened) => Crowd): Promise<Crowd> {
  only(options, "document", "files", "rootMotion", "levels", "capacity", "sampler");
  if (!["auto", "cpu"].includes(options.sampler ?? "auto")) fail("Schema", '`sampler` is "auto" or "cpu"');
  const { model, nodes, pieces, warnings } = prepare(backend.wasm.binding, loaded, options);
  let core: Core | undefined;
  let table: PoseTable | undefined;
  try {
    const morphTexels = morphTexelCount(pieces);
    if (morphTexels > backend.limit) fail("Limit", `the model's morph targets take ${morphTexels} texels, and this renderer has room for ${backend.limit}`);
    const shapes = shapesOf(model, pieces);
    const parts = Uint32Array.from(shapes.pieces, ({ part }) => part);
    core = new backend.wasm.binding.Crowd(model, parts, options.capacity ?? DEFAULT_CAPACITY, backend.limit);
    table = await backend.openTable(core, (warning) => warnings.push(warning));
    return construct({
      backend,
      core,
      table,
      shapes,
      names: new Names(nodes, shapes.pieces),
      motions: model.motions(),
      effectors: model.effectors(),
      warnings,
      clips: clipsOf(model),
      appliesRootMotion: options.rootMotion === "apply",
    });
  } catch (error) {
    table?.dispose();
    core?.free();
    throw error;
  } finally {
    model.free();
  }
}

function clipsOf(model: Model): ClipInfo[] {
  const measures = model.clip_measures();
  return model.clip_names().map((name, index) => {
    const [duration, travel] = measures.subarray(2 * index);
    return { name, duration, speed: duration > 0 ? travel / duration : 0 };
  });
}
