// The files that a visitor has dropped, and the character that they make.
import type { CharacterDocument, Loaded } from "@throng/three/webgpu";
import { LoadingManager, Texture } from "three";
import type { AnimationClip, Mesh, Object3D } from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { DRACOLoader, DRACO_GLTF_CONFIG } from "three/addons/loaders/DRACOLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

import mannequinUrl from "../wasm/mannequin.glb?url";
import { describe } from "./dom.js";
import { loadTools } from "./tools.js";

const MOST_BYTES = 256 << 20;
/** Any other file is read only if one of these refers to it. */
const READ = /\.(gltf|glb|vrm|vrma|fbx|bvh|throng|json)$/i;

export interface Model {
  scene: Object3D;
  animations: AnimationClip[];
}

export interface Character {
  name: string;
  model: Model;
  /** Its further clips and documents. */
  files: Record<string, Loaded | object>;
  document?: CharacterDocument;
}

export async function loadMannequin(): Promise<Character> {
  return { name: "The built-in mannequin", model: await new GLTFLoader().loadAsync(mannequinUrl), files: {} };
}

/** The largest file with meshes is the character, unless a document names one. If there is none, the files add to `present`. */
export async function characterOf(dropped: File[], present: Character, warnings: string[]): Promise<Character> {
  if (dropped.reduce((sum, file) => sum + file.size, 0) > MOST_BYTES) throw new Error(`the page takes up to ${MOST_BYTES >> 20} MiB of files`);
  const loaded = new Map<string, Loaded | object>();
  for (const file of dropped.filter(({ name }) => READ.test(name)).sort((a, b) => b.size - a.size)) {
    try {
      loaded.set(file.name, await read(file, dropped, warnings));
    } catch (error) {
      throw new Error(`${file.name}: ${describe(error)}`, { cause: error });
    }
  }
  if (loaded.size === 0) throw new Error("there is no glTF, FBX, BVH or pack among these files");

  const described = [...loaded].find(([name, file]) => /\.json$/i.test(name) && "model" in Object(file));
  if (described) return describedBy(described[0], described[1] as CharacterDocument, loaded);
  const name = [...loaded.keys()].find((name) => hasMeshes(loaded.get(name)));
  if (name === undefined) return { ...present, files: { ...present.files, ...Object.fromEntries(loaded) } };
  const { [name]: model, ...files } = Object.fromEntries(loaded);
  return { name, model: model as Model, files, document: { model: name } };
}

function describedBy(name: string, document: CharacterDocument, loaded: Map<string, Loaded | object>): Character {
  const pathsIn = (entry: unknown): string[] => {
    const { path = entry, map } = Object(entry) as { path?: unknown; map?: unknown };
    return [path, map].filter((each) => typeof each === "string");
  };
  const fileAt = (path: string): Loaded | object => {
    const file = loaded.get(lastPart(path));
    if (!file) throw new Error(`${name}: drop ${JSON.stringify(lastPart(path))} in together with it`);
    return file;
  };
  const [modelPath = ""] = pathsIn(document.model);
  const paths = [document.files].flat().flatMap(pathsIn);
  return { name, model: fileAt(modelPath) as Model, files: Object.fromEntries(paths.map((path) => [path, fileAt(path)])), document };
}

/** A drop has no folders, so only the last part of a path counts. */
function lastPart(path: string): string {
  return path.replace(/^.*[/\\]/, "");
}

function hasMeshes(file: object | undefined): boolean {
  const scene = (Object(file) as Partial<Model>).scene;
  return scene?.isObject3D === true && scene.getObjectByProperty("isMesh", true) !== undefined;
}

async function read(file: File, dropped: File[], warnings: string[]): Promise<Loaded | object> {
  const extension = file.name.replace(/^.*\./, "").toLowerCase();
  if (extension === "json") return JSON.parse(await file.text()) as object;
  if (extension === "bvh") {
    const { BVHLoader } = await import("three/addons/loaders/BVHLoader.js");
    return new BVHLoader().parse(await file.text());
  }

  const manager = managerOf(dropped, (name) => warnings.push(`${file.name}: drop ${JSON.stringify(name)} in together with it`));
  let bytes = await file.arrayBuffer();
  if (extension === "fbx") {
    const { FBXLoader } = await import("three/addons/loaders/FBXLoader.js");
    const scene = new FBXLoader(manager).parse(bytes, "");
    return { scene, animations: scene.animations };
  }
  if (extension === "throng") bytes = (await loadTools()).pack_as_glb(new Uint8Array(bytes)).buffer as ArrayBuffer;
  const draco = new DRACOLoader().setDecoderPath(DRACO_GLTF_CONFIG);
  try {
    return await new GLTFLoader(manager).setMeshoptDecoder(MeshoptDecoder).setDRACOLoader(draco).parseAsync(bytes, "");
  } finally {
    draco.dispose();
  }
}

/** Finds what a file refers to among the dropped ones, and asks no server. */
function managerOf(dropped: File[], miss: (name: string) => void): LoadingManager {
  const urls: string[] = [];
  const manager = new LoadingManager(() => urls.splice(0).forEach((url) => URL.revokeObjectURL(url)));
  return manager.setURLModifier((url) => {
    if (/^(data|blob):/.test(url)) return url;
    const wanted = lastPart(url);
    const file = dropped.find(({ name }) => name === wanted || encodeURI(name) === wanted);
    if (!file) miss(wanted);
    urls.push(URL.createObjectURL(file ?? new Blob()));
    return urls[urls.length - 1];
  });
}

/** Frees what the renderer has made of a model's textures. */
export function release({ scene }: Model): void {
  scene.traverse((node) => {
    for (const material of [(node as Partial<Mesh>).material ?? []].flat()) {
      material.dispose();
      for (const value of Object.values(material) as unknown[]) {
        if (value instanceof Texture) value.dispose();
      }
    }
  });
}
