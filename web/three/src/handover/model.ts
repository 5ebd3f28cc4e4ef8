// Putting a model, its further files and its document together.
import type { Object3D } from "three";

import type { Files, Model } from "../../wasm/cpu.js";
import { fail, within } from "../error.js";
import type { CharacterDocument, CrowdOptions, Loaded } from "../types.js";
import type { Binding } from "../wasm.js";
import type { Piece } from "./pieces.js";
import { handOverClips, handOverMeshes, handOverNodes, sceneOf } from "./scene.js";

/** Whoever gets it frees its `model`. */
export interface Prepared {
  model: Model;
  /** In the order of the rig's. */
  nodes: Object3D[];
  pieces: Piece[];
  warnings: string[];
}

export function prepare(binding: Binding, loaded: Loaded, options: CrowdOptions): Prepared {
  const { files = {}, rootMotion = "keep", levels = true } = options;
  if (!["keep", "apply", "remove"].includes(rootMotion)) fail("Schema", '`rootMotion` is "keep", "apply" or "remove"');
  if (Array.isArray(files)) fail("Schema", "`files` is an object, with each file under its path");
  const document = completed(options.document ?? {}, Object.keys(files));
  const modelPath = pathOf(document.model);

  const supplied = new binding.Files();
  const warnings: string[] = [];
  const supply = (path: string, file: Loaded | object): Pick<Prepared, "nodes" | "pieces"> =>
    within(path, () => {
      const scene = sceneOf(file) ?? fail("UnknownFormat", "it is not what GLTFLoader, FBXLoader or BVHLoader gives");
      const source = new binding.Source();
      try {
        const nodes = handOverNodes(source, scene.root);
        // Retargeting goes by the skins of the other files too.
        const pieces = handOverMeshes(source, nodes, path === modelPath ? warnings : []);
        handOverClips(source, nodes, scene, path, warnings);
        supplied.add_source(path, source);
        return { nodes: [...nodes.keys()], pieces };
      } finally {
        source.free();
      }
    });
  try {
    for (const [path, file] of Object.entries(files).filter(([path]) => path !== modelPath)) {
      if (path.toLowerCase().endsWith(".json")) supplyJson(supplied, path, file);
      else supply(slashed(path), file);
    }
    const { nodes, pieces } = supply(modelPath, loaded);
    const model = new binding.Model(jsonOf(document), supplied, rootMotion !== "keep", levels);
    return { model, nodes, pieces, warnings: [...warnings, ...model.warnings()] };
  } finally {
    supplied.free();
  }
}

function supplyJson(supplied: Files, path: string, json: object): void {
  supplied.add_json(slashed(path), within(path, () => jsonOf(json)));
}

/** A document that has a model, and names every file that was given. */
function completed(document: CharacterDocument, paths: string[]): CharacterDocument {
  if (typeof document !== "object" || Array.isArray(document)) fail("Schema", "`document` is a character's document as parsed JSON");
  const { model = "model", files = [], version = 2 } = document;
  if (!Array.isArray(files)) fail("Schema", "the document's `files` is a list");
  const entries: unknown[] = [model, ...(files as unknown[])];
  const named = entries.flatMap((entry) => [pathOf(entry), pathOf((Object(entry) as { map?: unknown }).map)]);
  const further = paths.filter((path) => !named.includes(slashed(path)));
  // Version 2 has all of version 1.
  return { ...document, version: version === 1 ? 2 : version, model, files: [...entries.slice(1), ...further] };
}

function pathOf(entry: unknown): string {
  const path = typeof entry === "string" ? entry : (Object(entry) as { path?: unknown }).path;
  return typeof path === "string" ? slashed(path) : "";
}

function slashed(path: string): string {
  return path.replaceAll("\\", "/");
}

/** three.js does not keep a file's order of nodes, so an index would find the wrong one. */
function jsonOf(document: object): string {
  const { root, sockets, masks, animations, effectors } = Object(document) as Record<string, unknown>;
  const listed = (value: unknown): Record<string, unknown>[] => Object.values(Object(value) as object).map(Object) as Record<string, unknown>[];
  const nodes = [
    root,
    sockets,
    Object.values(Object(masks) as object),
    ...listed(effectors).flatMap(({ aim, arm, leg }) => [aim, arm, leg]),
    ...listed(animations).flatMap(({ rootNode, tracks }) => [rootNode, listed(tracks).map(({ node }) => node)]),
  ];
  const index: unknown = nodes.flat().find((node) => typeof node === "number");
  if (typeof index === "number") fail("Unsupported", `the document gives node ${index} by its index; in three.js it must give its name`);
  return JSON.stringify(document);
}
