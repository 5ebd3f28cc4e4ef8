// The vertices that a crowd draws. For each level, the pieces that share a material are merged into one geometry.
//
// A vertex has all the attributes that it was loaded with, and three more:
//
// - `crowdJoints` and `crowdWeights` take the place of its skin's, and a prop's follow its one joint.
// - `crowdVertex` has its part, the first texel of its morph targets, the first of their weights, and how many there are.
import { BufferAttribute, InterleavedBuffer, InterleavedBufferAttribute, Matrix3, Matrix4 } from "three";
import type { Material, Mesh } from "three";

import type { Level, Model } from "../../wasm/cpu.js";
import { displacements, gather, morphCount } from "../handover/pieces.js";
import type { Piece } from "../handover/pieces.js";
import { isSkinned } from "../handover/scene.js";

/** The whole mesh, and four simpler ones. */
export const LEVEL_COUNT = 5;
/** A target has a texel for a vertex's position, and one for its normal. */
export const TEXELS_PER_TARGET = 2;
const REPLACED = ["skinIndex", "skinWeight"];

type Settings = Pick<Mesh, "renderOrder" | "castShadow" | "receiveShadow">;

export interface Merged {
  material: Material;
  settings: Settings;
  attributes: Map<string, InterleavedBufferAttribute>;
  index: BufferAttribute;
}

export interface Shapes {
  levels: Merged[][];
  /** What each morph target adds to each vertex. */
  morphTexels: Float32Array;
  /** Those that the document has not hidden, in the order of throng's meshes. */
  pieces: Piece[];
}

/** An attribute's numbers, and how many of them each vertex has. */
type Column = [numbers: ArrayLike<number>, width: number];

/** A piece that the document has not hidden. */
interface Shown {
  piece: Piece;
  /** The number of its first vertex, among all that were handed over. */
  firstVertex: number;
  firstMorphTexel: number;
  /** The attributes that it was loaded with. */
  columns: Map<string, Column>;
}

export function morphTexelCount(pieces: Piece[]): number {
  return pieces.reduce((sum, { mesh, vertices }) => sum + vertices.length * morphCount(mesh) * TEXELS_PER_TARGET, 0);
}

export function shapesOf(model: Model, pieces: Piece[]): Shapes {
  const levels = Array.from({ length: LEVEL_COUNT }, (_, level) => model.meshes_at(level).map(copied));
  const conversion = new Matrix4().fromArray(model.conversion());
  // The document turns and scales a skinned mesh by its joints, and a rigid one by its vertices.
  const matrixOf = (piece: Piece): Matrix4 => (isSkinned(piece.mesh) ? new Matrix4() : conversion);

  const shown: Shown[] = [];
  let [firstVertex, firstMorphTexel] = [0, 0];
  for (const piece of pieces) {
    const end = firstVertex + piece.vertices.length;
    if (shown.length < levels[0].length && levels[0][shown.length].vertices[0] < end) {
      shown.push({ piece, firstVertex, firstMorphTexel, columns: columnsOf(piece, matrixOf(piece)) });
      firstMorphTexel += morphTexelCount([piece]);
    }
    firstVertex = end;
  }
  const morphTexels = new Float32Array(4 * firstMorphTexel);
  for (const each of shown) writeMorphs(morphTexels, each, matrixOf(each.piece));

  const groups = new Map<string, number[]>();
  shown.forEach(({ piece, columns }, index) => {
    const key = JSON.stringify([piece.material.uuid, settingsOf(piece.mesh), [...columns].map(([name, [, width]]) => [name, width])]);
    groups.set(key, [...(groups.get(key) ?? []), index]);
  });
  return {
    levels: levels.map((meshes) => [...groups.values()].map((group) => merged(group.map((index) => [shown[index], meshes[index]])))),
    morphTexels,
    pieces: shown.map(({ piece }) => piece),
  };
}

function settingsOf({ renderOrder, castShadow, receiveShadow }: Mesh): Settings {
  return { renderOrder, castShadow, receiveShadow };
}

type LevelData = Pick<Level, "vertices" | "triangles" | "joints" | "weights" | "uvs" | "first_weight">;

function copied(level: Level): LevelData {
  const { vertices, triangles, joints, weights, uvs, first_weight } = level;
  level.free();
  return { vertices, triangles, joints, weights, uvs, first_weight };
}

function columnsOf({ mesh, vertices }: Piece, matrix: Matrix4): Map<string, Column> {
  const columns = new Map<string, Column>();
  for (const name of Object.keys(mesh.geometry.attributes).filter((name) => !REPLACED.includes(name)).sort()) {
    const attribute = mesh.geometry.getAttribute(name);
    const numbers = gather(attribute, vertices);
    if (name === "position") new BufferAttribute(numbers, attribute.itemSize).applyMatrix4(matrix);
    if (name === "normal" || name === "tangent") new BufferAttribute(numbers, attribute.itemSize).applyMatrix3(turnOf(matrix));
    columns.set(name, [numbers, attribute.itemSize]);
  }
  return columns;
}

function turnOf(matrix: Matrix4): Matrix3 {
  return new Matrix3().setFromMatrix4(new Matrix4().extractRotation(matrix));
}

function writeMorphs(texels: Float32Array, { piece, firstMorphTexel }: Shown, matrix: Matrix4): void {
  const count = morphCount(piece.mesh);
  for (let target = 0; target < count; target++) {
    const positions = new BufferAttribute(displacements(piece, "position", target), 3).applyMatrix4(matrix).array;
    const normals = new BufferAttribute(displacements(piece, "normal", target), 3).applyMatrix3(turnOf(matrix)).array;
    for (let vertex = 0; vertex < piece.vertices.length; vertex++) {
      const texel = firstMorphTexel + (vertex * count + target) * TEXELS_PER_TARGET;
      texels.set(positions.subarray(3 * vertex, 3 * vertex + 3), 4 * texel);
      texels.set(normals.subarray(3 * vertex, 3 * vertex + 3), 4 * (texel + 1));
    }
  }
}

/** Every attribute of one level of a piece. */
function columnsAt({ piece, firstVertex, firstMorphTexel, columns }: Shown, level: LevelData): Map<string, Column> {
  const vertices = Array.from(level.vertices, (vertex) => vertex - firstVertex);
  const picked = new Map<string, Column>();
  for (const [name, [numbers, width]] of columns) {
    const isMended = name === "uv" && width === 2;
    picked.set(name, [isMended ? level.uvs : gather(new BufferAttribute(numbers as Float32Array, width), vertices), width]);
  }
  const targets = morphCount(piece.mesh);
  const ofVertex = (vertex: number): number[] => [piece.part, firstMorphTexel + vertex * targets * TEXELS_PER_TARGET, level.first_weight, targets];
  return picked.set("crowdJoints", [level.joints, 4]).set("crowdWeights", [level.weights, 4]).set("crowdVertex", [vertices.flatMap(ofVertex), 4]);
}

/** All attributes share one buffer, since WebGPU binds only eight. */
function merged(members: [Shown, LevelData][]): Merged {
  const columns = members.map(([shown, level]) => columnsAt(shown, level));
  const stride = [...columns[0].values()].reduce((sum, [, width]) => sum + width, 0);
  const vertexCount = members.reduce((sum, [, level]) => sum + level.vertices.length, 0);
  const buffer = new InterleavedBuffer(new Float32Array(vertexCount * stride), stride);
  const attributes = new Map<string, InterleavedBufferAttribute>();
  const corners = new Uint32Array(members.reduce((sum, [, level]) => sum + level.triangles.length, 0));

  let [firstVertex, firstCorner] = [0, 0];
  members.forEach(([, level], member) => {
    let offset = 0;
    for (const [name, [numbers, width]] of columns[member]) {
      if (member === 0) attributes.set(name, new InterleavedBufferAttribute(buffer, width, offset));
      for (let at = 0; at < numbers.length; at++) {
        buffer.array[(firstVertex + Math.floor(at / width)) * stride + offset + (at % width)] = numbers[at];
      }
      offset += width;
    }
    corners.set(level.triangles.map((vertex) => firstVertex + vertex), firstCorner);
    firstVertex += level.vertices.length;
    firstCorner += level.triangles.length;
  });
  const { material, mesh } = members[0][0].piece;
  return { material, settings: settingsOf(mesh), attributes, index: new BufferAttribute(corners, 1) };
}
