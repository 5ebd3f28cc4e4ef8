// Getting a crowd ready for a render: culling it, choosing its levels, and sampling the poses of those that are left.
//
// Both renderers call a LOD's `update` with their camera, after the scene's matrices are up to date and before anything is drawn. So the
// work is done there, and needs no camera from the user.
//
// A frame may be drawn from several cameras, and a mirror's render even lies inside the main one. One set of lists must then serve for
// all. So a crowd that has lately been seen by more than one camera is not culled, and each instance has the finest level that any needs.
import { LOD, Vector2 } from "three";
import type { Camera, Material, Object3D, Scene, Texture } from "three";

import type { Crowd as Core } from "../../wasm/cpu.js";
import type { Backend, Shading } from "./backend.js";
import type { Shapes } from "./geometry.js";
import { FLOATS_PER_INSTANCE, LevelMeshes } from "./meshes.js";
import { constantTable } from "./table.js";
import type { PoseTable } from "./table.js";
import { EVERYWHERE, eyesOf, frustaOf, shadowFrustaOf } from "./views.js";

interface Viewer {
  /** Of its picture, in pixels. */
  height: number;
  /** The last frame that it drew. */
  frame: number;
}

export class Drawing extends LOD {
  readonly materials = new Map<Material, Material>();
  /** How many instances each level had in view at the last render. */
  counts: number[];
  /** Whether any instance has changed since its pose was sampled. */
  isStale = true;

  readonly #morphs: Texture;
  readonly #shading: Shading;
  readonly #levels: LevelMeshes[];
  readonly #viewers = new Map<Camera, Viewer>();
  /** The cameras that have drawn the present lists. */
  readonly #served = new Set<Camera>();
  #frame = 0;

  constructor(
    private readonly crowd: Object3D & { detail: number },
    private readonly core: Core,
    private readonly backend: Backend,
    readonly table: PoseTable,
    shapes: Shapes,
  ) {
    super();
    this.layers = crowd.layers;
    this.#morphs = constantTable(shapes.morphTexels);
    this.#shading = backend.openShading(this.#morphs, table.texture);
    for (const { material } of shapes.levels[0]) {
      if (!this.materials.has(material)) this.materials.set(material, this.#shading.materialFor(material));
    }
    this.#levels = shapes.levels.map((level) => new LevelMeshes(level, this.materials, this.#shading, this));
    this.counts = this.#levels.map(() => 0);
  }

  override update(camera: Camera): void {
    const { renderer } = this.backend;
    const isKnown = this.#viewers.has(camera);
    // A camera that comes again has begun another frame.
    const isNewFrame = this.#served.has(camera) || this.isStale;
    if (isNewFrame) this.#beginFrame();
    const height = renderer.getRenderTarget()?.height ?? renderer.getDrawingBufferSize(new Vector2()).y;
    this.#viewers.set(camera, { height, frame: this.#frame });
    this.#served.add(camera);

    let scene = this.crowd as Object3D;
    while (scene.parent) scene = scene.parent;
    if (isNewFrame || !isKnown) this.#choose(camera, scene);
    for (const level of this.#levels) level.follow(this.crowd, (scene as Partial<Scene>).overrideMaterial ?? null);
  }

  release(): void {
    this.removeFromParent();
    for (const level of this.#levels) level.dispose();
    this.#shading.dispose();
    this.#morphs.dispose();
    this.table.dispose();
  }

  #beginFrame(): void {
    /** A frame may count as several, if each of its passes draws the scene again. */
    const FRAMES_REMEMBERED = 8;
    this.#frame += 1;
    this.#served.clear();
    for (const [camera, { frame }] of this.#viewers) {
      if (this.#frame - frame > FRAMES_REMEMBERED) this.#viewers.delete(camera);
    }
  }

  #choose(camera: Camera, scene: Object3D): void {
    const { crowd, core, backend } = this;
    const isCulled = crowd.frustumCulled && this.#viewers.size === 1;
    const view = isCulled ? frustaOf(camera, crowd.matrixWorld) : EVERYWHERE;
    const castsShadows = crowd.castShadow && backend.renderer.shadowMap.enabled;
    const shadows = isCulled && castsShadows ? shadowFrustaOf(scene, crowd.matrixWorld) : [];
    const eyes = [...this.#viewers].flatMap(([viewer, { height }]) => eyesOf(viewer, crowd.matrixWorld, height * crowd.detail));
    const hasChanged = core.cull(Float32Array.from(view), Float32Array.from(shadows), Float32Array.from(eyes));
    if (hasChanged || this.isStale) {
      this.table.fill();
      this.#shading.setPoses(this.table.texture);
      this.isStale = false;
    }

    const counts = core.counts();
    let address = core.attributes();
    this.#levels.forEach((level, index) => {
      const [inView, onlyInShadows] = counts.subarray(2 * index);
      const floats = new Float32Array(backend.wasm.memory.buffer, address, (inView + onlyInShadows) * FLOATS_PER_INSTANCE);
      level.setInstances(floats, inView);
      this.counts[index] = inView;
      address += floats.byteLength;
    });
  }
}
