// The crowd as users see it. Each renderer's entry point adds a `create`.
import { Object3D } from "three";
import type { Color, EventListener, Intersection, Matrix4, Raycaster } from "three";

import type { Crowd as Core } from "../wasm/cpu.js";
import { flag, idList, name, number, numberList, oneId, only, vectorList } from "./arguments.js";
import { Drawing } from "./draw/drawing.js";
import { fail } from "./error.js";
import type { Names } from "./names.js";
import { NOTICE_TYPES, eventsOf } from "./notices.js";
import type { CrowdEvent } from "./notices.js";
import type { Opened } from "./open.js";
import type {
  ChannelOptions, ClipInfo, CrowdEventMap, CrowdIntersection, FadeOptions, GoalOptions, Ids, OverlayOptions, PlayOptions, SpawnOptions,
  SpreadOptions, Vectors,
} from "./types.js";

/** In seconds. A longer one is surely a time of day, or in milliseconds. */
const LONGEST_STEP = 86_400;
/** A long step is played in slices, so that its events need not all be held at once. */
const LONGEST_SLICE = 5;
const CLIP_OPTIONS = ["loop", "repetitions", "speed"] as const;

/** Many instances of one character, each with its own matrix, colour and animation. Matrices and points are in the crowd's own space. */
export class BaseCrowd extends Object3D<CrowdEventMap> {
  override readonly type: string = "Crowd";
  /** The names of the clips, blend trees and state machines that it can play. */
  readonly motions: readonly string[];
  /** Each clip, with its length and its speed. */
  readonly clips: readonly ClipInfo[];
  /** The names of the heads, hands and feet that take goals. */
  readonly effectors: readonly string[];
  /** What was left out of the model, or could not be done as asked. */
  readonly warnings: readonly string[];
  /** More than 1 keeps the finer meshes for longer, and `Infinity` keeps the whole ones. */
  detail = 1;

  #core: Core | undefined;
  readonly #drawing: Drawing;
  readonly #names: Names;
  readonly #appliesRootMotion: boolean;
  /** Events are gathered only once somebody has listened. */
  #isHeard = false;
  /** For each step whose events are being dispatched, those who have gone since. */
  readonly #despawned: Set<number>[] = [];

  /** @internal */
  protected constructor(opened: Opened) {
    super();
    if (!(opened as Partial<Opened> | undefined)?.core) fail("Unsupported", "a crowd cannot be cloned or constructed; make one with `Crowd.create`");
    this.motions = opened.motions;
    this.effectors = opened.effectors;
    this.warnings = opened.warnings;
    this.clips = opened.clips;
    this.#core = opened.core;
    this.#names = opened.names;
    this.#appliesRootMotion = opened.appliesRootMotion;
    this.#drawing = new Drawing(this, opened.core, opened.backend, opened.table, opened.shapes);
    this.add(this.#drawing);

    // Children do not inherit these, so the crowd's are its meshes'.
    const { meshes } = this.#drawing;
    for (const key of ["castShadow", "receiveShadow", "renderOrder"] as const) {
      Object.defineProperty(this, key, {
        get: () => (meshes.find((mesh) => mesh[key]) ?? meshes[0])[key],
        set: (value) => meshes.forEach((mesh) => Reflect.set(mesh, key, value)),
      });
    }
  }

  /** How many instances it has. */
  get size(): number {
    return this.#reading.count();
  }

  /** The id of every instance, in a new array. */
  get ids(): number[] {
    return Array.from(this.#reading.ids());
  }

  /** The names of its meshes. */
  get parts(): readonly string[] {
    return this.#names.parts;
  }

  /** What samples its poses now. */
  get sampler(): "cpu" | "gpu" {
    return this.#drawing.table.sampler;
  }

  /** How many instances the last render had in view at each level of detail, from the whole mesh to the simplest. */
  get drawn(): number[] {
    return [...this.#drawing.counts];
  }

  /** Adds an instance at the origin, and returns its id. That may be the id of one that was despawned. */
  spawn(motion: string, options: SpawnOptions = {}): number {
    return this.#changing.spawn(name("a motion", motion), only(options, ...CLIP_OPTIONS, "phase"));
  }

  despawn(ids: Ids): void {
    const list = idList(ids);
    this.#changing.despawn(list);
    for (const despawned of this.#despawned) list.forEach((id) => despawned.add(id));
  }

  has(id: number): boolean {
    return typeof id === "number" && this.#reading.has(id);
  }

  /** Plays so many seconds, applies root motion, and then dispatches the events. Poses are sampled when the crowd is next drawn. */
  update(seconds: number): void {
    if (!(number("the step", seconds) <= LONGEST_STEP)) fail("OutOfRange", `the step is ${seconds} seconds, and may be a day at most`);
    const errors: unknown[] = [];
    // A Timer's first step is negative if the frame began before the timer was made.
    let left = Math.max(seconds, 0);
    do {
      const step = Math.min(left, LONGEST_SLICE);
      left -= step;
      const notices = this.#changing.advance(step, this.#isHeard, this.#appliesRootMotion);
      if (notices) this.#dispatch(eventsOf(notices), errors);
    } while (left > 0 && this.#core);
    if (errors.length > 0) throw errors[0];
  }

  override addEventListener<Type extends keyof CrowdEventMap>(type: Type, listener: EventListener<CrowdEventMap[Type], Type, this>): void {
    this.#isHeard ||= (NOTICE_TYPES as readonly string[]).includes(type);
    super.addEventListener(type, listener);
  }

  /** Switches or cross-fades to a clip, a tree or a machine. */
  play(ids: Ids, motion: string, options: PlayOptions = {}): void {
    const how = only(options, ...CLIP_OPTIONS, "fade", "phase", "inPhase", "spread", "queue");
    this.#changing.play(idList(ids), name("a motion", motion), how);
  }

  /** Plays a clip on top of the motion. One that does not loop for ever fades out as it finishes. */
  setOverlay(ids: Ids, clip: string, options: OverlayOptions): void {
    const how = only(options, ...CLIP_OPTIONS, "fade", "channel", "mask", "additive", "weight");
    this.#changing.set_overlay(idList(ids), how.channel ?? 0, name("a clip", clip), how);
  }

  removeOverlay(ids: Ids, options: ChannelOptions = {}): void {
    const { channel = 0, fade = 0 } = only(options, "channel", "fade");
    this.#changing.remove_overlay(idList(ids), channel, fade);
  }

  /** Sets a parameter of the trees and machines, to one value for all or to one for each. */
  setParameter(ids: Ids, parameter: string, values: number | ArrayLike<number>, options: FadeOptions = {}): void {
    const list = idList(ids);
    this.#changing.set_parameters(list, name("a parameter", parameter), numberList(values, list.length), only(options, "fade").fade ?? 0);
  }

  getParameter(id: number, parameter: string): number {
    return this.#reading.parameter(oneId(id), name("a parameter", parameter));
  }

  /** Fires a trigger of their machines. */
  trigger(ids: Ids, trigger: string, options: SpreadOptions = {}): void {
    this.#changing.trigger(idList(ids), name("a trigger", trigger), only(options, "spread").spread);
  }

  /** Puts their machines in a state by no transition. */
  setState(ids: Ids, state: string, options: FadeOptions = {}): void {
    this.#changing.go_to(idList(ids), name("a state", state), only(options, "fade").fade ?? 0);
  }

  /** The state of an instance's machine, if it is running one. */
  getState(id: number): string | undefined {
    return this.#reading.state(oneId(id));
  }

  /** Multiplies the pace of all that they play, by 0 or more. */
  setTimeScale(ids: Ids, scale: number): void {
    this.#changing.set_time_scale(idList(ids), number("the time scale", scale));
  }

  setPaused(ids: Ids, isPaused: boolean): void {
    this.#changing.set_paused(idList(ids), flag("`isPaused`", isPaused));
  }

  /** Jumps to a time in the clip, and fires no events. */
  setTime(ids: Ids, seconds: number): void {
    this.#changing.seek(idList(ids), number("the time", seconds));
  }

  getTime(id: number): number {
    return this.#reading.time(oneId(id));
  }

  /** The clip that an instance is playing. In a blend it is the one with the largest share. */
  getClip(id: number): string {
    return this.#reading.clip(oneId(id));
  }

  /** Has a head look at a point, a hand or a foot reach it, or with a `normal`, a foot stand on the ground there. */
  setGoal(ids: Ids, effector: string, points: Vectors, options: GoalOptions = {}): void {
    const { normal, weight = 1, fade = 0 } = only(options, "normal", "weight", "fade");
    const list = idList(ids);
    const normals = normal === undefined ? new Float32Array() : vectorList(normal, list.length);
    this.#changing.set_goals(list, name("an effector", effector), vectorList(points, list.length), normals, weight, fade);
  }

  removeGoal(ids: Ids, effector: string, options: FadeOptions = {}): void {
    this.#changing.remove_goals(idList(ids), name("an effector", effector), only(options, "fade").fade ?? 0);
  }

  setMatrixAt(id: number, matrix: Matrix4): void {
    this.setMatrices(id, matrix.elements);
  }

  getMatrixAt(id: number, target: Matrix4): Matrix4 {
    return target.fromArray(this.getMatrices(id));
  }

  /** `elements` has sixteen numbers for each id, as a `Matrix4` has them. */
  setMatrices(ids: Ids, elements: ArrayLike<number>): void {
    this.#changing.set_matrices(idList(ids), new Float32Array(elements));
  }

  getMatrices(ids: Ids): Float32Array {
    return this.#reading.get_matrices(idList(ids));
  }

  /** Where a bone, a prop or an effector's end is now, with its goals. It has the instance's own matrix in it. */
  getBoneMatrixAt(id: number, bone: string, target: Matrix4): Matrix4 {
    const isEffector = this.effectors.includes(bone);
    const node = this.#names.findNode(bone) ?? (isEffector ? this.#reading.effector_end(bone) : undefined);
    if (node === undefined) fail("UnknownNode", `the model has no bone named ${JSON.stringify(bone)}`);
    return target.fromArray(this.#reading.node_matrix(oneId(id), node));
  }

  /** It multiplies the materials' own colours. */
  setColorAt(id: number, color: Color): void {
    if (!(color as Partial<Color> | undefined)?.isColor) fail("Schema", "a colour is given as a Color");
    this.#changing.set_color(oneId(id), color.r, color.g, color.b);
  }

  getColorAt(id: number, target: Color): Color {
    return target.fromArray(this.#reading.get_color(oneId(id)));
  }

  /** Shows or hides the mesh with a name, and those under a node with it. */
  setPartVisible(ids: Ids, part: string, isVisible: boolean): void {
    this.#changing.show_parts(idList(ids), this.#names.findParts(part), flag("`isVisible`", isVisible));
  }

  /** A `Raycaster` calls this. It gives the nearest instance that the ray hits, by the boxes of its bones as they are posed now. */
  override raycast({ ray, near, far }: Raycaster, intersections: Intersection[]): void {
    if (!this.#core) return;
    const origin = ray.origin.clone().addScaledVector(ray.direction, near);
    const hit = this.#core.cast(Float64Array.from(this.matrixWorld.elements), Float64Array.from(origin), Float64Array.from(ray.direction), far - near);
    if (hit.length === 0) return;
    const [instanceId, node, distance] = hit;
    const point = origin.addScaledVector(ray.direction, distance);
    const intersection: CrowdIntersection = { object: this, instanceId, bone: this.#names.nodes[node], point, distance: near + distance };
    intersections.push(intersection);
  }

  /** Frees all that it has made, and draws nothing from then on. The model's own geometries, materials and textures are left alone. */
  override dispose(): void {
    if (!this.#core) return;
    this.#drawing.release();
    this.#core.free();
    this.#core = undefined;
    super.dispose();
  }

  /** A listener's error keeps no later event from being heard. */
  #dispatch(events: CrowdEvent[], errors: unknown[]): void {
    const despawned = new Set<number>();
    this.#despawned.push(despawned);
    for (const event of events) {
      try {
        // A listener may have despawned it, and even spawned another with its id, or disposed of the crowd.
        if (this.#core && !despawned.has(event.instanceId)) this.dispatchEvent(event);
      } catch (error) {
        errors[0] ??= error;
      }
    }
    this.#despawned.pop();
  }

  get #reading(): Core {
    return this.#core ?? fail("Disposed", "the crowd has been disposed of");
  }

  get #changing(): Core {
    this.#drawing.isStale = true;
    return this.#reading;
  }
}
