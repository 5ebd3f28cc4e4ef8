// Times a frame of a crowd beside three.js's own animation, without uploads or drawing: bench.mjs FILE.glb CLIP OTHER_CLIP [COUNT]
//
// Everyone blends the two clips, each at a phase of its own. All are in view, and have every joint. For three.js a frame is the mixers,
// the world matrices and the skeletons. For throng it is `update` and all that a render does to the crowd. The two take turns.
import { Crowd } from "@throng/three";
import { AnimationClip, AnimationMixer, Box3, Matrix4, PerspectiveCamera, Scene, Vector3 } from "three";
import { clone } from "three/addons/utils/SkeletonUtils.js";

import { HeadlessRenderer, loadGlb } from "./headless.mjs";

const STEP = 1 / 60;
const ROUNDS = 9;

const [file, first, second, countText = "1000"] = process.argv.slice(2);
if (second === undefined) throw new Error("give a GLB and two of its clips, and then perhaps a count");
const count = Number(countText);
const gltf = await loadGlb(file);
const size = new Box3().setFromObject(gltf.scene).getSize(new Vector3()).length();
const side = Math.ceil(Math.sqrt(count));

/** @param {number} index */
function placeOf(index) {
  return new Matrix4().makeTranslation(size * ((index % side) - side / 2), 0, size * (Math.floor(index / side) - side / 2));
}

function withMixers() {
  const scene = new Scene();
  /** @type {AnimationMixer[]} */
  const mixers = [];
  /** @type {Set<import("three").Skeleton>} */
  const skeletons = new Set();
  for (let index = 0; index < count; index++) {
    const copy = clone(gltf.scene);
    copy.applyMatrix4(placeOf(index));
    const mixer = new AnimationMixer(copy);
    for (const name of [first, second]) {
      const clip = AnimationClip.findByName(gltf.animations, name);
      if (!clip) throw new Error(`${file} has no clip ${name}`);
      mixer.clipAction(clip).setEffectiveWeight(0.5).play();
    }
    copy.traverse((node) => "isSkinnedMesh" in node && skeletons.add(/** @type {import("three").SkinnedMesh} */ (node).skeleton));
    mixers.push(mixer.update(index / count));
    scene.add(copy);
  }
  return () => {
    for (const mixer of mixers) mixer.update(STEP);
    scene.updateMatrixWorld();
    for (const skeleton of skeletons) skeleton.update();
  };
}

async function withThrong() {
  const renderer = new HeadlessRenderer();
  const document = { trees: { blend: { parameter: "mix", space: [[0, first], [1, second]] } } };
  const crowd = await Crowd.create(/** @type {import("three").WebGLRenderer} */ (/** @type {unknown} */ (renderer)), gltf, { document });
  crowd.detail = Infinity;
  for (let index = 0; index < count; index++) crowd.setMatrixAt(crowd.spawn("blend", { phase: index / count }), placeOf(index));
  crowd.setParameter(crowd.ids, "mix", 0.5);
  const scene = new Scene().add(crowd);
  const camera = new PerspectiveCamera(60, 1, size, 10 * side * size);
  camera.position.y = 2 * side * size;
  camera.lookAt(0, 0, 0);
  return () => {
    crowd.update(STEP);
    renderer.render(scene, camera);
    if (crowd.drawn[0] !== count) throw new Error(`only ${crowd.drawn[0]} are drawn whole`);
  };
}

/**
 * The process's CPU time per frame, since the wall clock would count other programs.
 * @param {() => void} frame
 * @param {number} frames
 */
function milliseconds(frame, frames) {
  const start = process.cpuUsage();
  for (let done = 0; done < frames; done++) frame();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000 / frames;
}

const [mixerFrame, throngFrame] = [withMixers(), await withThrong()];
const rounds = Array.from({ length: 2 + ROUNDS }, () => [milliseconds(mixerFrame, 20), milliseconds(throngFrame, 300)]).slice(2);
const [theirs, ours] = [0, 1].map((column) => rounds.map((round) => round[column]).sort((a, b) => a - b)[ROUNDS >> 1]);
console.log(`${count} blending ${first} and ${second}: three.js ${theirs.toFixed(2)} ms, throng ${ours.toFixed(2)} ms, ${(theirs / ours).toFixed(1)}x`);
