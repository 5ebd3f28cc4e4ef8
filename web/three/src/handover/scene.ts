// Handing over what a loader gave: its nodes, its clips and, of the model, its meshes. All goes by index, since three.js renames nodes.
import { Matrix4 } from "three";
import type { AnimationClip, InstancedMesh, Mesh, Object3D, Skeleton, SkinnedMesh } from "three";

import type { Source } from "../../wasm/cpu.js";
import { fail, within } from "../error.js";
import { nameInFile } from "../internals.js";
import type { Loaded } from "../types.js";
import { handOverClip } from "./clips.js";
import { displacements, gather, morphCount, piecesOf } from "./pieces.js";
import type { Piece } from "./pieces.js";

/** What Mixamo and BVHLoader call every clip. Such a clip takes its file's name. */
const MIXAMO = "mixamo.com";
const BVH = "animation";

export interface Scene {
  root: Object3D;
  clips: AnimationClip[];
  /** What its loader calls a clip that has no name of its own. */
  placeholder: string;
}

/** The scene that a loader has given, if that is what this is. */
export function sceneOf(loaded: Loaded | object): Scene | undefined {
  const { scene, animations, skeleton, clip, isObject3D } = Object(loaded) as Partial<
    Exclude<Loaded, Object3D | { clip: unknown }> & Extract<Loaded, { clip: unknown }> & Object3D
  >;
  const root = isObject3D ? (loaded as Object3D) : scene;
  if (root?.isObject3D) return { root, clips: animations ?? [], placeholder: MIXAMO };
  if (skeleton?.bones[0] && clip) return { root: skeleton.bones[0], clips: [withoutOffsets(clip, skeleton)], placeholder: BVH };
  return undefined;
}

/** BVHLoader adds a joint's offset to its position channels, which are meant to replace it. */
function withoutOffsets(clip: AnimationClip, skeleton: Skeleton): AnimationClip {
  const copy = clip.clone();
  for (const { name, values } of copy.tracks) {
    const offset = skeleton.bones.find((bone) => `${bone.name}.position` === name)?.position.toArray().map(Math.fround);
    const hasChannels = offset && values.some((value, at) => value !== offset[at % 3]);
    if (hasChannels) values.forEach((_, at) => (values[at] -= offset[at % 3]));
  }
  return copy;
}

/** Returns each node's index. Parents come first. */
export function handOverNodes(source: Source, root: Object3D): Map<Object3D, number> {
  const nodes = new Map<Object3D, number>();
  root.traverse((node) => {
    const { morphTargetInfluences = [], morphTargetDictionary = {} } = node as Partial<Mesh>;
    const targets = morphTargetInfluences.map((_, index) => String(index));
    for (const [name, index] of Object.entries(morphTargetDictionary)) targets[index] = name;
    const rest = { position: node.position.clone(), rotation: node.quaternion.clone(), scale: node.scale.clone() };
    if (node.pivot) rest.position.add(node.pivot).sub(node.pivot.clone().multiply(rest.scale).applyQuaternion(rest.rotation));
    if (!node.matrixAutoUpdate) node.matrix.decompose(rest.position, rest.rotation, rest.scale);
    const numbers = Float32Array.of(...rest.position, ...rest.rotation, ...rest.scale);
    source.add_node(nameInFile(node), nodes.get(node.parent ?? node), numbers, Float32Array.from(morphTargetInfluences), targets);
    nodes.set(node, nodes.size);
  });
  return nodes;
}

export function handOverClips(source: Source, nodes: Map<Object3D, number>, scene: Scene, path: string, warnings: string[]): void {
  const stem = path.replace(/^.*\/|\.[^.]*$/g, "");
  // FBX files from Mixamo have an empty take too.
  for (const clip of scene.clips.filter((clip) => clip.tracks.length > 0 || clip.duration > 0)) {
    const name = clip.name === scene.placeholder && path !== "model" ? stem : clip.name;
    const place = `clip ${JSON.stringify(name)}`;
    const leftOut = within(place, () => handOverClip(source, nodes, clip, name));
    if (leftOut.length === 0) continue;
    const cause = `${leftOut.length} of its tracks, such as ${JSON.stringify(leftOut[0])}, move or morph no node of its file`;
    if (leftOut.length === clip.tracks.length && leftOut.some((track) => /\.(position|quaternion)$/.test(track))) {
      fail("UnboundClip", `${place}: ${cause}; give a clip of another skeleton in \`files\`, with that skeleton`);
    }
    warnings.push(`${path}: ${place}: ${cause}, and are left out`);
  }
}

/** Returns the pieces in the order in which their vertices have been numbered. Meshes that are not visible are left out. */
export function handOverMeshes(source: Source, nodes: Map<Object3D, number>, warnings: string[]): Piece[] {
  const [root] = nodes.keys();
  const meshes: Mesh[] = [];
  const collect = (node: Object3D): void => {
    const { isMesh, isInstancedMesh, geometry } = node as Partial<InstancedMesh>;
    if (isMesh && !isInstancedMesh) meshes.push(node as Mesh);
    else if (geometry) warnings.push(`${JSON.stringify(node.name)} is left out, since a crowd draws only plain and skinned meshes`);
    node.children.filter((child) => child.visible).forEach(collect);
  };
  // The model itself may well have been hidden, since the crowd is drawn in its place.
  collect(root);

  return meshes.flatMap((mesh, part) =>
    within(`mesh ${JSON.stringify(mesh.name)}`, () => {
      const pieces = piecesOf(mesh, part);
      const skin = isSkinned(mesh) ? handOverSkin(source, nodes, mesh) : undefined;
      for (const { triangles } of isMirrored(mesh, root) ? pieces : []) {
        for (let at = 0; at < triangles.length; at += 3) triangles.subarray(at, at + 3).reverse();
      }
      for (const piece of pieces) handOverPiece(source, piece, nodes.get(mesh) ?? 0, skin);
      return pieces;
    }),
  );
}

export function isSkinned(mesh: Mesh): mesh is SkinnedMesh {
  return (mesh as Partial<SkinnedMesh>).isSkinnedMesh === true && mesh.geometry.hasAttribute("skinIndex");
}

function handOverSkin(source: Source, nodes: Map<Object3D, number>, { skeleton, bindMatrix }: SkinnedMesh): number {
  const outside = "is not in the model; copy a skinned model with SkeletonUtils.clone";
  const joints = Uint32Array.from(skeleton.bones, (bone) => nodes.get(bone) ?? fail("UnknownNode", `its bone ${JSON.stringify(bone.name)} ${outside}`));
  const inverseBinds = skeleton.boneInverses.flatMap((inverse) => new Matrix4().multiplyMatrices(inverse, bindMatrix).elements);
  return source.add_skin(joints, Float32Array.from(inverseBinds));
}

function handOverPiece(source: Source, piece: Piece, node: number, skin: number | undefined): void {
  const { mesh, vertices, triangles } = piece;
  const numbers = (name: string, width: number): Float32Array => gather(mesh.geometry.getAttribute(name), vertices, width);
  source.add_mesh(nameInFile(mesh), node, triangles, numbers("position", 3), numbers("normal", 3), numbers("uv", 2));
  if (skin !== undefined) {
    const weights = numbers("skinWeight", 4);
    // A joint without weight may be any number.
    const joints = Uint16Array.from(numbers("skinIndex", 4), (joint, at) => (weights[at] === 0 ? 0 : joint));
    source.skin_last_mesh(skin, joints, weights);
  }
  for (let target = 0; target < morphCount(mesh); target++) source.morph_last_mesh(displacements(piece, "position", target));
}

/** three.js takes the other side of such a mesh's triangles for their front. A crowd draws it together with others, so it turns them. */
function isMirrored(mesh: Mesh, root: Object3D): boolean {
  let sign = 1;
  for (let node: Object3D | null = mesh; node && node !== root.parent; node = node.parent) {
    sign *= Math.sign(node.matrixAutoUpdate ? node.scale.x * node.scale.y * node.scale.z : node.matrix.determinant());
  }
  return sign < 0;
}
