// Finding a model's bones and meshes by name. Either name serves: the file's, or the one that three.js made of it.
import type { Object3D } from "three";

import { fail } from "./error.js";
import type { Piece } from "./handover/pieces.js";
import { nameInFile } from "./internals.js";

/** It keeps nothing of the model, so that the user can let go of that. */
export class Names {
  /** Each node's, as three.js has it. */
  readonly nodes: string[];
  /** Those of the meshes that are drawn. */
  readonly parts: string[];
  readonly #nodesByName = new Map<string, number>();
  /** For each name, the parts that are on or under a node with it. */
  readonly #partsByName = new Map<string, Set<number>>();

  constructor(nodes: Object3D[], drawn: Piece[]) {
    this.nodes = nodes.map((node) => node.name);
    this.parts = [...new Set(drawn.map(({ mesh }) => mesh.name))];
    for (const nameOf of [(node: Object3D): string => node.name, nameInFile]) {
      nodes.forEach((node, index) => {
        if (!this.#nodesByName.has(nameOf(node))) this.#nodesByName.set(nameOf(node), index);
      });
      for (const { mesh, part } of drawn) {
        for (let node: Object3D | null = mesh; node && node !== nodes[0].parent; node = node.parent) {
          this.#partsByName.set(nameOf(node), (this.#partsByName.get(nameOf(node)) ?? new Set<number>()).add(part));
        }
      }
    }
  }

  findNode(name: string): number | undefined {
    return this.#nodesByName.get(name);
  }

  findParts(name: string): Uint32Array {
    const parts = this.#partsByName.get(name);
    if (!parts) fail("UnknownMesh", `no mesh is on or under a node named ${JSON.stringify(name)}; the meshes are ${JSON.stringify(this.parts)}`);
    return Uint32Array.from(parts);
  }
}
