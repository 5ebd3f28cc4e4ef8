// Handing over an AnimationClip. Keys go as they are wherever throng has their kind of curve.
import { AdditiveAnimationBlendMode, InterpolateDiscrete, InterpolateLinear, PropertyBinding, Quaternion } from "three";
import type { AnimationClip, KeyframeTrack, Mesh, Object3D } from "three";

import type { Source } from "../../wasm/cpu.js";
import { fail, within } from "../error.js";
import { isGltfSpline, samplerOf } from "../internals.js";

const TRANSFORM = ["position", "quaternion", "scale"];
const WEIGHTS = "morphTargetInfluences";
/** A curve of another kind is sampled so often per second. */
const BAKING_RATE = 120;
const MOST_BAKED_KEYS = 1 << 20;

interface Curve {
  interpolation: "STEP" | "LINEAR" | "CUBICSPLINE";
  times: Float32Array;
  values: Float32Array;
}

/** Returns the names of the tracks that it has left out. `nodes` starts with the root. */
export function handOverClip(source: Source, nodes: Map<Object3D, number>, clip: AnimationClip, name: string): string[] {
  const [root] = nodes.keys();
  const isAdditive = clip.blendMode === AdditiveAnimationBlendMode;
  const add = (node: Object3D, property: string, curve: Curve): void => {
    if (node.pivot && property !== WEIGHTS) fail("Unsupported", "it moves a node that has a `pivot`; put that node in a Group, and move the group");
    if (isAdditive) addToRest(curve, node, property);
    source.add_track(nodes.get(node) ?? 0, property, curve.interpolation, curve.times, curve.values);
  };

  const leftOut: string[] = [];
  // FBXLoader gives each morph target a track, and throng has one per mesh.
  const singleWeights = new Map<Mesh, Map<number, KeyframeTrack>>();
  for (const track of clip.tracks) {
    within(`track ${JSON.stringify(track.name)}`, () => {
      const { node, property, index } = targetOf(root, track);
      const mesh = node as Mesh | undefined;
      const isOfWeights = property === WEIGHTS && mesh?.morphTargetInfluences !== undefined;
      const target = index === undefined ? NaN : (mesh?.morphTargetDictionary?.[index] ?? Number(index));
      if (!node || !nodes.has(node)) {
        leftOut.push(track.name);
      } else if (index === undefined && (isOfWeights || TRANSFORM.includes(property))) {
        add(node, property, curveOf(track));
      } else if (isOfWeights && mesh.morphTargetInfluences?.[target] !== undefined) {
        singleWeights.set(mesh, (singleWeights.get(mesh) ?? new Map<number, KeyframeTrack>()).set(target, track));
      } else {
        leftOut.push(track.name);
      }
    });
  }
  for (const [mesh, tracks] of singleWeights) {
    const rest = mesh.morphTargetInfluences ?? [];
    add(mesh, WEIGHTS, joined(isAdditive ? rest.map(() => 0) : rest, tracks));
  }
  source.add_clip(name, clip.duration, isAdditive);
  return leftOut;
}

function targetOf(root: Object3D, track: KeyframeTrack): { node?: Object3D; property: string; index?: string } {
  const { nodeName, objectName, objectIndex, propertyName, propertyIndex } = PropertyBinding.parseTrackName(track.name);
  let node = (PropertyBinding.findNode(root, nodeName) ?? undefined) as Object3D | undefined;
  // As in ".bones[hips].position". Any other object is a material or a map.
  if (objectName) node = objectName === "bones" ? root.getObjectByName(objectIndex) : undefined;
  return { node, property: propertyName, index: propertyIndex };
}

function curveOf(track: KeyframeTrack): Curve {
  const keys = { times: Float32Array.from(track.times), values: Float32Array.from(track.values) };
  if (isGltfSpline(track)) return { interpolation: "CUBICSPLINE", ...keys };
  if (track.getInterpolation() === InterpolateDiscrete) return { interpolation: "STEP", ...keys };
  if (track.getInterpolation() === InterpolateLinear) return { interpolation: "LINEAR", ...keys };

  const [first, last] = [track.times[0], track.times[track.times.length - 1]];
  const count = Math.ceil((last - first) * BAKING_RATE);
  if (!(count <= MOST_BAKED_KEYS)) fail("Limit", `it runs from ${first} to ${last} seconds, which is too long to bake`);
  const times = inOrder([...track.times, ...Array.from({ length: count }, (_, key) => first + key / BAKING_RATE)]);
  const sample = samplerOf(track);
  return { interpolation: "LINEAR", times, values: Float32Array.from([...times].flatMap((time) => Array.from(sample(time)))) };
}

/** One curve of all of a mesh's weights, with a key wherever any target's track has one. */
function joined(rest: number[], tracks: Map<number, KeyframeTrack>): Curve {
  const curves = [...tracks.values()].map(curveOf);
  const times = inOrder(curves.flatMap((curve) => [...curve.times]));
  const samplers = new Map([...tracks].map(([target, track]) => [target, samplerOf(track)]));
  const weightsAt = (time: number): number[] => rest.map((weight, target) => samplers.get(target)?.(time)[0] ?? weight);
  if (curves.every((curve) => curve.interpolation === "STEP")) {
    return { interpolation: "STEP", times, values: Float32Array.from([...times].flatMap(weightsAt)) };
  }
  // Among curves, a step takes two keys at one time.
  const steps = new Set(curves.flatMap((curve) => (curve.interpolation === "STEP" ? [...curve.times] : [])));
  const sampled = [...times].flatMap((time) => (steps.has(time) ? [time - 1e-9, time] : [time]));
  const keyTimes = [...times].flatMap((time) => (steps.has(time) ? [time, time] : [time]));
  return { interpolation: "LINEAR", times: Float32Array.from(keyTimes), values: Float32Array.from(sampled.flatMap(weightsAt)) };
}

function inOrder(times: number[]): Float32Array {
  return Float32Array.from(new Set(Float32Array.from(times))).sort();
}

/** An additive clip's keys are differences in three.js. In throng they are poses, which are measured from the rest pose. */
function addToRest({ interpolation, values }: Curve, node: Object3D, property: string): void {
  if (property === "quaternion") {
    const key = new Quaternion();
    for (let at = 0; at < values.length; at += 4) key.fromArray(values, at).premultiply(node.quaternion).toArray(values, at);
    return;
  }
  const rest = property === WEIGHTS ? ((node as Mesh).morphTargetInfluences ?? []) : [...node[property as "position" | "scale"]];
  for (let at = 0; at < values.length; at++) {
    const isTangent = interpolation === "CUBICSPLINE" && Math.floor(at / rest.length) % 3 !== 1;
    if (!isTangent) values[at] += rest[at % rest.length];
  }
}
