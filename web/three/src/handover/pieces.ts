// Cutting a loaded model into pieces: the triangles of one mesh that have one material.
import type { BufferAttribute, BufferGeometry, InterleavedBufferAttribute, Material, Mesh } from "three";

import { fail } from "../error.js";

export type Attribute = BufferAttribute | InterleavedBufferAttribute;

export interface Piece {
  mesh: Mesh;
  material: Material;
  /** Its mesh's index among the model's. An instance hides its parts by that. */
  part: number;
  /** For each of its vertices, the index in the mesh's geometry. */
  vertices: number[];
  triangles: Uint32Array;
}

export function piecesOf(mesh: Mesh, part: number): Piece[] {
  const { geometry } = mesh;
  if (!geometry.hasAttribute("position")) return [];
  const count = geometry.index?.count ?? geometry.getAttribute("position").count;
  const [first, last] = [geometry.drawRange.start, Math.min(count, geometry.drawRange.start + geometry.drawRange.count)];
  const groups = Array.isArray(mesh.material) ? geometry.groups : [{ start: 0, count, materialIndex: 0 }];
  const vertexAt = geometry.index?.array ?? welded(geometry);

  const cornersByMaterial = new Map<Material, number[]>();
  for (const group of groups) {
    const material: Material | undefined = [mesh.material].flat()[group.materialIndex ?? 0];
    if (!material?.visible) continue;
    const corners = cornersByMaterial.get(material) ?? [];
    cornersByMaterial.set(material, corners);
    const end = Math.min(last, group.start + group.count);
    for (let at = Math.max(first, group.start); at + 3 <= end; at += 3) corners.push(vertexAt[at], vertexAt[at + 1], vertexAt[at + 2]);
  }
  const pieces = [...cornersByMaterial].map(([material, corners]) => ({ mesh, material, part, ...renumbered(corners) }));
  return pieces.filter((piece) => piece.triangles.length > 0);
}

/** Numbers the vertices that some corners use, in order of first use. */
function renumbered(corners: number[]): Pick<Piece, "vertices" | "triangles"> {
  const numbers = new Map<number, number>();
  const triangles = Uint32Array.from(corners, (vertex) => {
    if (!numbers.has(vertex)) numbers.set(vertex, numbers.size);
    return numbers.get(vertex) ?? 0;
  });
  return { vertices: [...numbers.keys()], triangles };
}

/** For each vertex, the first that equals it. FBXLoader gives each triangle vertices of its own, and those cannot be simplified. */
function welded(geometry: BufferGeometry): number[] {
  const morphs = Object.values(geometry.morphAttributes).flat();
  const attributes = Object.values(geometry.attributes);
  const isMorphedAlike = (a: number, b: number): boolean =>
    morphs.every((morph) => morph.getX(a) === morph.getX(b) && morph.getY(a) === morph.getY(b) && morph.getZ(a) === morph.getZ(b));
  const firsts = new Map<string, number>();
  return Array.from({ length: geometry.getAttribute("position").count }, (_, vertex) => {
    let key = "";
    for (const attribute of attributes) {
      for (let component = 0; component < attribute.itemSize; component++) key += `${attribute.getComponent(vertex, component)},`;
    }
    const first = firsts.get(key);
    if (first === undefined) firsts.set(key, vertex);
    return first !== undefined && isMorphedAlike(first, vertex) ? first : vertex;
  });
}

/** Some vertices' numbers as plain floats, however the attribute is interleaved or normalised. A missing attribute has none. */
export function gather(attribute: Attribute | undefined, vertices: number[], width = attribute?.itemSize ?? 0): Float32Array {
  if (!attribute) return new Float32Array();
  const numbers = new Float32Array(vertices.length * width);
  vertices.forEach((vertex, index) => {
    if (vertex >= attribute.count) fail("OutOfRange", `a triangle has vertex ${vertex}, and an attribute has only ${attribute.count}`);
    for (let component = 0; component < Math.min(width, attribute.itemSize); component++) {
      numbers[index * width + component] = attribute.getComponent(vertex, component);
    }
  });
  return numbers;
}

export function morphCount(mesh: Mesh): number {
  return mesh.morphTargetInfluences?.length ?? 0;
}

/** What one morph target adds to a piece's positions or normals at a weight of 1. */
export function displacements({ mesh, vertices }: Piece, name: "position" | "normal", target: number): Float32Array {
  const morph = mesh.geometry.morphAttributes[name]?.[target];
  if (!morph) return new Float32Array(3 * vertices.length);
  const numbers = gather(morph, vertices, 3);
  if (mesh.geometry.morphTargetsRelative) return numbers;
  const base = gather(mesh.geometry.getAttribute(name), vertices, 3);
  return numbers.map((number, at) => number - (base[at] ?? 0));
}
