// What users hand in, and what they hear back.
import type { AnimationActionLoopStyles, AnimationClip, Intersection, Object3D, Object3DEventMap, Skeleton, Vector3Like } from "three";

/** One instance's id, or many. */
export type Ids = number | ArrayLike<number>;

/** One vector for every instance, or three numbers for each. */
export type Vectors = Vector3Like | ArrayLike<number>;

/** What `GLTFLoader`, `FBXLoader` or `BVHLoader` gives. An `Object3D` has its clips in its `animations`. */
export type Loaded = { scene: Object3D; animations: AnimationClip[] } | Object3D | { skeleton: Skeleton; clip: AnimationClip };

/** A character's document, as parsed JSON. throng checks all of it. */
export interface CharacterDocument {
  version?: number;
  model?: unknown;
  files?: readonly unknown[];
  [field: string]: unknown;
}

export interface CrowdOptions {
  /** Adds events, masks, blend trees, state machines and effectors to the model. */
  document?: CharacterDocument;
  /** Further files by their paths, each as it was loaded or as parsed JSON. Their clips are retargeted if they need it. */
  files?: Record<string, Loaded | object>;
  /** A clip's travel stays in its pose by default. `"apply"` moves the instance by it instead, and `"remove"` drops it. */
  rootMotion?: "keep" | "apply" | "remove";
  /** Whether to make simpler meshes for instances that are far away. It is true by default. */
  levels?: boolean;
  /** How many instances to make room for at first. A crowd grows by itself. */
  capacity?: number;
  /** `"cpu"` samples on the CPU even where the GPU could. */
  sampler?: "auto" | "cpu";
}

export interface ClipInfo {
  name: string;
  /** In seconds. */
  duration: number;
  /** How fast it travels along the ground, in the model's units per second. */
  speed: number;
}

/** How one clip plays. A tree or a machine has these in its document. */
export interface ClipOptions {
  /** `LoopRepeat` by default. After `LoopOnce` the last pose is held. */
  loop?: AnimationActionLoopStyles;
  /** How many cycles it plays. One of `LoopPingPong` is there and back. */
  repetitions?: number;
  /** It multiplies the clip's pace. A negative speed starts at the end. */
  speed?: number;
}

export interface SpawnOptions extends ClipOptions {
  /** Where in its cycle it starts, from 0 to 1. */
  phase?: number;
}

export interface FadeOptions {
  /** How many seconds the change takes. It is 0 by default. */
  fade?: number;
}

export interface SpreadOptions {
  /** Each instance waits for up to so many seconds, and starts a loop anywhere in its cycle, so that they do not move as one. */
  spread?: number;
}

export interface PlayOptions extends SpawnOptions, FadeOptions, SpreadOptions {
  /** It starts at the phase of what was playing, so that the feet agree. */
  inPhase?: boolean;
  /** It starts when what is playing has finished. */
  queue?: boolean;
}

export interface ChannelOptions extends FadeOptions {
  /** From 0, the default, to 255. An instance has one overlay per channel. */
  channel?: number;
}

export interface OverlayOptions extends ClipOptions, ChannelOptions {
  /** One of the document's masks, which says where on the body it plays. */
  mask?: string;
  /** It adds to the pose, instead of overriding it. */
  additive?: boolean;
  /** From 0 to 1, the default. */
  weight?: number;
}

export interface GoalOptions extends FadeOptions {
  /** With a normal, a leg stands on the plane through the point. */
  normal?: Vectors;
  /** From 0 to 1, the default. */
  weight?: number;
}

export interface Notice {
  instanceId: number;
  /** The clip in which it happened. */
  clip: string;
  /** That clip's share of the pose. */
  share: number;
  /** The channel, if it happened in an overlay. */
  channel: number | undefined;
}

export interface CrowdEventMap extends Object3DEventMap {
  /** A clip has passed one of its events. */
  event: Notice & { name: string; payload: unknown };
  /** A clip has played its last cycle. */
  finished: Notice;
  /** A machine has entered a state. */
  entered: Notice & { state: string };
}

export interface CrowdIntersection extends Intersection {
  instanceId: number;
  /** The name of the bone or the prop whose box was hit. */
  bone: string;
}
