// A crowd draws with the user's own materials, each through a stand-in that adds the crowd's code to its shaders.
import type { Material } from "three";

import type { Shading } from "./backend.js";

export class StandIns {
  readonly #bySource = new Map<Material, Material>();
  readonly #sources = new WeakMap<Material, Material>();

  constructor(private readonly shading: Shading) {}

  sourceOf(material: Material): Material {
    return this.#sources.get(material) ?? material;
  }

  of(material: Material): Material {
    const source = this.sourceOf(material);
    let standIn = this.#bySource.get(source);
    if (!standIn) {
      standIn = this.shading.standInFor(source);
      this.#bySource.set(source, standIn);
      this.#sources.set(standIn, source);
      source.addEventListener("dispose", this.#release);
    }
    return standIn;
  }

  dispose(): void {
    for (const target of this.#bySource.keys()) this.#release({ target });
  }

  readonly #release = ({ target }: { target: Material }): void => {
    this.#bySource.get(target)?.dispose();
    this.#bySource.delete(target);
    target.removeEventListener("dispose", this.#release);
  };
}
