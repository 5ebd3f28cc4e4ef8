// The meshes that draw a crowd: one for each level and material, each drawn once for all of that level's instances. Users and
// post-processing passes find them by traversing the scene, so they take a material, a `visible` and a `castShadow` as any mesh does.
//
// An instance has two attributes. `crowdColor` is its colour and the first texel of its palette. `crowdHidden` is three words with a bit
// for each hidden part, and the first texel of its morph weights.
import { InstancedBufferGeometry, InstancedInterleavedBuffer, InterleavedBufferAttribute, Mesh } from "three";
import type { Box3, Material } from "three";

import type { Merged } from "./geometry.js";

export const FLOATS_PER_INSTANCE = 8;
export const PARTS_PER_WORD = 24;
const LEAST_ROOM = 256;

/** What a mesh asks of its crowd. */
export interface Owner {
  /** What a mesh that has been given a material is drawn with just now. */
  materialFor(given: Material): Material;
  shadowMaterials(): Partial<Pick<Mesh, "customDepthMaterial" | "customDistanceMaterial">>;
  bounds(): Box3;
  checkRenderer(renderer: object): void;
}

export class LevelMeshes {
  readonly meshes: Mesh<InstancedBufferGeometry, Material>[];
  #instances = new InstancedInterleavedBuffer(new Float32Array(LEAST_ROOM * FLOATS_PER_INSTANCE), FLOATS_PER_INSTANCE);
  #inView = 0;
  #count = 0;

  constructor(
    private readonly shapes: Merged[],
    owner: Owner,
  ) {
    this.meshes = shapes.map((shape) => this.#makeMesh(shape, owner));
  }

  /** A renderer cannot resize a buffer, so more room takes new geometries. */
  makeRoom(count: number): void {
    if (count <= this.#instances.count) return;
    this.#instances = new InstancedInterleavedBuffer(new Float32Array(2 * count * FLOATS_PER_INSTANCE), FLOATS_PER_INSTANCE);
    this.meshes.forEach((mesh, index) => {
      mesh.geometry.dispose();
      mesh.geometry = this.#makeGeometry(this.shapes[index]);
    });
  }

  /** The first `inView` of these instances are for the camera, and all of them for shadows. */
  setInstances(floats: Float32Array, inView: number): void {
    this.#count = floats.length / FLOATS_PER_INSTANCE;
    this.#inView = inView;
    if (floats.length > 0) {
      this.#instances.set(floats, 0);
      this.#instances.clearUpdateRanges();
      this.#instances.addUpdateRange(0, floats.length);
      this.#instances.needsUpdate = true;
    }
    for (const mesh of this.meshes) mesh.geometry.instanceCount = inView;
  }

  dispose(): void {
    for (const mesh of this.meshes) {
      mesh.geometry.dispose();
      mesh.dispose();
    }
  }

  #makeGeometry({ attributes, index }: Merged): InstancedBufferGeometry {
    const geometry = new InstancedBufferGeometry();
    geometry.instanceCount = 0;
    geometry.setIndex(index);
    for (const [name, attribute] of attributes) geometry.setAttribute(name, attribute);
    geometry.setAttribute("crowdColor", new InterleavedBufferAttribute(this.#instances, 4, 0));
    geometry.setAttribute("crowdHidden", new InterleavedBufferAttribute(this.#instances, 4, 4));
    return geometry;
  }

  #makeMesh(shape: Merged, owner: Owner): Mesh<InstancedBufferGeometry, Material> {
    let given = shape.material;
    const mesh = new Mesh(this.#makeGeometry(shape), owner.materialFor(given));
    Object.defineProperties(mesh, {
      material: { get: () => owner.materialFor(given), set: (material: Material) => (given = material) },
      // A Box3 takes this in place of the geometry's.
      boundingBox: { get: () => owner.bounds() },
    });
    Object.assign(mesh, shape.settings, owner.shadowMaterials());
    mesh.frustumCulled = false;
    mesh.raycast = () => undefined;
    mesh.onBeforeRender = (renderer) => owner.checkRenderer(renderer);
    mesh.onBeforeShadow = () => (mesh.geometry.instanceCount = this.#count);
    mesh.onAfterShadow = () => (mesh.geometry.instanceCount = this.#inView);
    return mesh;
  }
}
