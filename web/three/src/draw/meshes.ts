// The meshes that draw a crowd: one for each level and material, each drawn once for all of that level's instances.
//
// An instance has two attributes. `crowdColor` is its colour and the first texel of its palette. `crowdHidden` is three words with a bit
// for each hidden part, and the first texel of its morph weights.
import { InstancedBufferGeometry, InstancedInterleavedBuffer, InterleavedBufferAttribute, Mesh } from "three";
import type { Material, Object3D } from "three";

import type { Shading } from "./backend.js";
import type { Merged } from "./geometry.js";

export const FLOATS_PER_INSTANCE = 8;
export const PARTS_PER_WORD = 24;
const LEAST_ROOM = 256;

export class LevelMeshes {
  #meshes: Mesh<InstancedBufferGeometry, Material>[] = [];
  #instances = new InstancedInterleavedBuffer(new Float32Array(), FLOATS_PER_INSTANCE);
  #inView = 0;
  #count = 0;

  /** `materials` has the crowd's copy of each of the model's. */
  constructor(
    private readonly shapes: Merged[],
    private readonly materials: Map<Material, Material>,
    private readonly shading: Shading,
    private readonly parent: Object3D,
  ) {
    this.#makeRoom(LEAST_ROOM);
  }

  /** The first `inView` of these instances are for the camera, and all of them for shadows. */
  setInstances(floats: Float32Array, inView: number): void {
    const count = floats.length / FLOATS_PER_INSTANCE;
    if (count > this.#instances.count) this.#makeRoom(2 * count);
    this.#inView = inView;
    this.#count = count;
    if (count > 0) {
      this.#instances.set(floats, 0);
      this.#instances.clearUpdateRanges();
      this.#instances.addUpdateRange(0, floats.length);
      this.#instances.needsUpdate = true;
    }
    for (const mesh of this.#meshes) {
      mesh.geometry.instanceCount = inView;
      mesh.visible = count > 0;
    }
  }

  /** Gives the meshes the settings of the crowd, since children inherit none of these. */
  follow(crowd: Object3D, override: Material | null): void {
    this.#meshes.forEach((mesh, index) => {
      const { material, renderOrder } = this.shapes[index];
      const own = this.materials.get(material) ?? material;
      mesh.material = override && own.allowOverride ? this.shading.overridden(own, override) : own;
      mesh.castShadow = crowd.castShadow;
      mesh.receiveShadow = crowd.receiveShadow;
      mesh.renderOrder = crowd.renderOrder + renderOrder;
    });
  }

  dispose(): void {
    for (const mesh of this.#meshes) {
      mesh.removeFromParent();
      mesh.geometry.dispose();
      mesh.dispose();
    }
    this.#meshes = [];
  }

  /** A renderer cannot resize a buffer, so this makes the meshes anew. */
  #makeRoom(count: number): void {
    this.dispose();
    this.#instances = new InstancedInterleavedBuffer(new Float32Array(count * FLOATS_PER_INSTANCE), FLOATS_PER_INSTANCE);
    for (const { material, attributes, index } of this.shapes) {
      const geometry = new InstancedBufferGeometry();
      geometry.instanceCount = 0;
      geometry.setIndex(index);
      for (const [name, attribute] of attributes) geometry.setAttribute(name, attribute);
      geometry.setAttribute("crowdColor", new InterleavedBufferAttribute(this.#instances, 4, 0));
      geometry.setAttribute("crowdHidden", new InterleavedBufferAttribute(this.#instances, 4, 4));

      const own = this.materials.get(material) ?? material;
      const mesh = Object.assign(new Mesh(geometry, own), this.shading.shadowMaterials(own));
      mesh.layers = this.parent.layers;
      mesh.frustumCulled = false;
      mesh.matrixAutoUpdate = false;
      mesh.raycast = () => undefined;
      mesh.onBeforeShadow = () => (geometry.instanceCount = this.#count);
      mesh.onAfterShadow = () => (geometry.instanceCount = this.#inView);
      this.#meshes.push(mesh);
      this.parent.add(mesh);
      // The scene's matrices have been updated already if this is in the middle of a render.
      mesh.matrixWorld.copy(this.parent.matrixWorld);
    }
  }
}
