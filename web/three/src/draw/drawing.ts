// Getting a crowd ready for a render: culling it, choosing its levels, and sampling the poses of those that are left.
//
// Both renderers call a LOD's `update` with their camera, after the scene's matrices are up to date and before anything is drawn. So the
// work is done there, and needs no camera from the user.
import { Box3, LOD, Vector2 } from "three";
import type { Camera, Material, Mesh, Object3D, Scene, Texture } from "three";

import type { Crowd as Core } from "../../wasm/cpu.js";
import { fail } from "../error.js";
import type { Backend, Shading } from "./backend.js";
import type { Shapes } from "./geometry.js";
import { StandIns } from "./materials.js";
import { FLOATS_PER_INSTANCE, LevelMeshes } from "./meshes.js";
import type { Owner } from "./meshes.js";
import { constantTable } from "./table.js";
import type { PoseTable } from "./table.js";
import { Viewers } from "./viewers.js";
import { EVERYWHERE, frustaOf, shadowFrustaOf } from "./views.js";

export class Drawing extends LOD implements Owner {
  readonly meshes: Mesh[];
  /** How many instances each level had in view at the last render. */
  counts: number[];
  /** Whether any instance has changed since its pose was sampled. */
  isStale = true;

  readonly #morphs: Texture;
  readonly #shading: Shading;
  readonly #standIns: StandIns;
  readonly #levels: LevelMeshes[];
  readonly #viewers = new Viewers();
  /** The root of the tree that it was last drawn in. */
  #scene: Partial<Pick<Scene, "overrideMaterial" | "isObject3D">> = {};

  constructor(
    private readonly crowd: Object3D & { detail: number },
    private readonly core: Core,
    private readonly backend: Backend,
    readonly table: PoseTable,
    shapes: Shapes,
  ) {
    super();
    this.#morphs = constantTable(shapes.morphTexels);
    this.#shading = backend.openShading(this.#morphs, table.texture);
    this.#standIns = new StandIns(this.#shading);
    try {
      this.#levels = shapes.levels.map((level) => new LevelMeshes(level, this));
    } catch (error) {
      this.#standIns.dispose();
      throw error;
    }
    this.counts = this.#levels.map(() => 0);
    this.meshes = this.#levels.flatMap((level) => level.meshes);
    this.add(...this.meshes);
    this.traverse((each) => (each.layers = crowd.layers));
  }

  override update(camera: Camera): void {
    let root = this.crowd as Object3D;
    while (root.parent) root = root.parent;
    this.#scene = root;
    const { renderer } = this.backend;
    const height = renderer.getRenderTarget()?.height ?? renderer.getDrawingBufferSize(new Vector2()).y;
    if (this.#viewers.note(camera, height, this.isStale)) this.#choose(camera, root);
  }

  materialFor(given: Material): Material {
    const override = this.#scene.overrideMaterial;
    const isOverridden = override && this.#standIns.sourceOf(given).allowOverride && this.#shading.replaces(override);
    return this.#standIns.of(isOverridden ? override : given);
  }

  shadowMaterials(): ReturnType<Owner["shadowMaterials"]> {
    return Object.fromEntries(Object.entries(this.#shading.shadowMaterials()).map(([key, material]) => [key, this.#standIns.of(material)]));
  }

  bounds(): Box3 {
    return new Box3().setFromArray(this.core.bounds());
  }

  checkRenderer(renderer: object): void {
    if (this.backend.isTied && renderer !== this.backend.renderer) fail("Conflict", "on WebGPU, a crowd is drawn only by the renderer that it was made for");
  }

  release(): void {
    this.removeFromParent();
    for (const level of this.#levels) level.dispose();
    this.#standIns.dispose();
    this.#morphs.dispose();
    this.table.dispose();
  }

  #choose(camera: Camera, scene: Object3D): void {
    const { crowd, core, backend } = this;
    const isCulled = crowd.frustumCulled && this.#viewers.count === 1;
    const view = isCulled ? frustaOf(camera, crowd.matrixWorld) : EVERYWHERE;
    const castsShadows = crowd.castShadow && backend.renderer.shadowMap.enabled;
    const shadows = isCulled && castsShadows ? shadowFrustaOf(scene, crowd.matrixWorld) : [];
    const eyes = this.#viewers.eyes(crowd.matrixWorld, crowd.detail);
    const hasChanged = core.cull(Float32Array.from(view), Float32Array.from(shadows), Float32Array.from(eyes));
    if (hasChanged || this.isStale || this.table.isEmpty) {
      this.table.fill();
      this.#shading.setPoses(this.table.texture);
      this.isStale = false;
    }

    const counts = core.counts();
    let address = core.attributes();
    this.#levels.forEach((level, index) => {
      // Each level has room for everyone, so that a mirror's render never replaces the geometry of the one that it lies in.
      level.makeRoom(core.count());
      const [inView, onlyInShadows] = counts.subarray(2 * index);
      const floats = new Float32Array(backend.wasm.memory.buffer, address, (inView + onlyInShadows) * FLOATS_PER_INSTANCE);
      level.setInstances(floats, inView);
      this.counts[index] = inView;
      address += floats.byteLength;
    });
  }
}
