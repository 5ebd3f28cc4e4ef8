// A crowd's materials for WebGPURenderer. Each poses in its `positionNode`, which shadows inherit.
import type { Material, Texture } from "three";
import {
  Fn, If, Loop, attribute, cross, dot, float, int, ivec2, materialColor, normalLocal, positionLocal, positionPrevious, select,
  tangentLocal, textureLoad, vec3, vec4,
} from "three/tsl";
import type { Node, NodeBuilder, TextureNode } from "three/webgpu";

import type { Shading } from "../draw/backend.js";
import { TEXELS_PER_TARGET } from "../draw/geometry.js";
import { PARTS_PER_WORD } from "../draw/meshes.js";
import { WIDTH } from "../draw/table.js";
import { needsPreviousPosition, standInFor } from "../internals.js";

type Rows = Node<"vec4">[];

const [joints, weights, vertex, color, hidden] = ["Joints", "Weights", "Vertex", "Color", "Hidden"].map((name) => attribute<"vec4">(`crowd${name}`, "vec4"));

function texel(table: TextureNode, index: Node<"int">): Node<"vec4"> {
  return table.load(ivec2(index.mod(WIDTH), index.div(WIDTH)));
}

function component(vector: Node<"vec4">, index: Node<"int">): Node<"float"> {
  return dot(vector, vec4(float(index.equal(0)), float(index.equal(1)), float(index.equal(2)), float(index.equal(3))));
}

/** The three rows of one joint's matrix. */
function rowsOf(poses: TextureNode, joint: Node<"float">): Rows {
  const first = int(color.w).add(int(joint).mul(3)).toVar();
  return [0, 1, 2].map((row) => texel(poses, first.add(row)).toVar());
}

function times([x, y, z]: Rows, vector: Node<"vec4">): Node<"vec3"> {
  return vec3(dot(x, vector), dot(y, vector), dot(z, vector));
}

/** A normal goes by a joint's cofactors, which keep it upright under uneven scale. */
function turn(rows: Rows, normal: Node<"vec3">): Node<"vec3"> {
  const [x, y, z] = rows.map((row) => row.xyz);
  const across = cross(y, z).toVar();
  return vec3(dot(across, normal), dot(cross(z, x), normal), dot(cross(x, y), normal)).mul(dot(x, across).sign());
}

/** What the morph targets add to the position and to the normal. */
function morph(poses: TextureNode, morphs: TextureNode): Node<"vec3">[] {
  const sums = [vec3(0).toVar(), vec3(0).toVar()];
  Loop({ start: int(0), end: int(vertex.w) }, ({ i: target }) => {
    const index = int(vertex.z).add(target).toVar();
    const weight = component(texel(poses, int(hidden.w).add(index.div(4))), index.mod(4)).toVar();
    If(weight.notEqual(0), () => {
      const first = int(vertex.y).add(target.mul(TEXELS_PER_TARGET));
      sums.forEach((sum, offset) => sum.addAssign(texel(morphs, first.add(offset)).xyz.mul(weight)));
    });
  });
  return sums;
}

function isHidden(): Node<"bool"> {
  const part = int(vertex.x).toVar();
  const word = int(component(hidden, part.div(PARTS_PER_WORD)));
  return part.lessThan(3 * PARTS_PER_WORD).and(word.shiftRight(part.mod(PARTS_PER_WORD)).bitAnd(1).equal(1));
}

/** Poses the vertex where three.js would skin it. */
function pose(builder: NodeBuilder, poses: TextureNode, morphs: TextureNode): void {
  const influences = (["x", "y", "z", "w"] as const).map((rank) => ({ rows: rowsOf(poses, joints[rank]), weight: weights[rank] }));
  const blend = (move: (rows: Rows) => Node<"vec3">): Node<"vec3"> =>
    influences.map(({ rows, weight }) => move(rows).mul(weight)).reduce((sum, term) => sum.add(term));

  const [morphedPosition, morphedNormal] = morph(poses, morphs);
  if (builder.geometry?.hasAttribute("normal")) {
    const normal = normalLocal.add(morphedNormal).toVar();
    normalLocal.assign(blend((rows) => turn(rows, normal)).normalize());
    if (builder.geometry.hasAttribute("tangent")) tangentLocal.assign(blend((rows) => times(rows, vec4(tangentLocal, 0))));
  }
  const point = vec4(positionLocal.add(morphedPosition), 1).toVar();
  const skinned = blend((rows) => times(rows, point)).toVar();
  // A hidden part's triangles shrink to nothing.
  positionLocal.assign(select(isHidden(), vec3(0), skinned));
  if (needsPreviousPosition(builder)) positionPrevious.assign(positionLocal);
}

/** A property of a stand-in, which is the source's node after `wrap`. The source's may be changed at any time. */
function wrapping<Type>(source: Material, key: string, wrap: (node: Node<Type> | null) => Node): PropertyDescriptor {
  let made: { from: Node<Type> | null; node: Node } | undefined;
  return {
    enumerable: true,
    get: (): Node => {
      const from = (Reflect.get(source, key) as Node<Type> | undefined) ?? null;
      if (made?.from !== from) made = { from, node: wrap(from) };
      return made.node;
    },
    set: (node) => Reflect.set(source, key, node),
  };
}

export class NodeShading implements Shading {
  readonly #poses: TextureNode;
  readonly #morphs: TextureNode;

  constructor(morphs: Texture, poses: Texture) {
    this.#poses = textureLoad(poses);
    this.#morphs = textureLoad(morphs);
  }

  standInFor(source: Material): Material {
    const posed = (own: Node<"vec3"> | null): Node =>
      Fn((builder) => {
        pose(builder, this.#poses, this.#morphs);
        return own ?? positionLocal;
      })();
    const tinted = (own: Node<"vec4"> | null): Node => vec4(own ?? (materialColor as unknown as Node<"vec4">)).mul(vec4(color.rgb, 1));
    return standInFor(source, {
      positionNode: wrapping(source, "positionNode", posed),
      ...("color" in source && { colorNode: wrapping(source, "colorNode", tinted) }),
      // Each crowd's shaders read its own textures.
      customProgramCacheKey: { value: () => `${this.#poses.id} ${source.customProgramCacheKey()}` },
    });
  }

  /** The renderer gives an override the material's `positionNode` by itself. */
  replaces(): boolean {
    return false;
  }

  shadowMaterials(): object {
    return {};
  }

  setPoses(poses: Texture): void {
    this.#poses.value = poses;
  }
}
