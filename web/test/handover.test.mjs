// What three.js has loaded plays in a crowd as it does in a mixer.
import assert from "node:assert/strict";
import { test } from "node:test";

import * as THREE from "three";
import { BVHLoader } from "three/addons/loaders/BVHLoader.js";
import { clone } from "three/addons/utils/SkeletonUtils.js";

import { loadGlb } from "../tools/headless.mjs";
import { captureText, dressed } from "./models.mjs";
import { assertNear, mannequin, positionOf, stage, thrown } from "./support.mjs";

/** Holds every named node of an instance to a model that `play` sets a mixer going on. */
function assertAsMixer(crowd, id, scene, time, play, tolerance) {
  const copy = clone(scene);
  const mixer = new THREE.AnimationMixer(copy);
  play(mixer);
  mixer.update(time);
  copy.updateMatrixWorld();
  copy.traverse((node) => {
    if (node.name === "" || copy.getObjectByName(node.name) !== node) return;
    assertNear(crowd.getBoneMatrixAt(id, node.name, new THREE.Matrix4()).elements, node.matrixWorld.elements, tolerance, node.name);
  });
}

async function assertClipsAsMixer(model, tolerance) {
  const { crowd } = await stage(model);
  for (const clip of model.animations) {
    const id = crowd.spawn(clip.name);
    for (const share of [0.13, 0.71]) {
      crowd.setTime(id, share * clip.duration);
      // A smooth curve starts otherwise in its first cycle.
      const playOneCycle = (mixer) => (mixer.clipAction(clip).play(), mixer.update(0.5 * clip.duration).update(0.6 * clip.duration));
      assertAsMixer(crowd, id, model.scene, (share - 0.1) * clip.duration, playOneCycle, tolerance);
    }
  }
}

test("each clip gives a mixer's pose, with the model's own transform", async () => {
  const model = dressed(await mannequin());
  model.scene.rotation.y = 1;
  Object.assign(model.scene.getObjectByName("hat"), { pivot: new THREE.Vector3(0.2, 0.3, 0) }).rotation.z = 1;
  model.scene.scale.setScalar(2);
  await assertClipsAsMixer(model, 1e-4);
});

test("so do the clips of real files", { skip: !process.env.THRONG_TEST_MODELS }, async () => {
  for (const path of process.env.THRONG_TEST_MODELS.split(":")) {
    const model = await loadGlb(path);
    await assertClipsAsMixer(model, 1e-4 * new THREE.Box3().setFromObject(model.scene).getSize(new THREE.Vector3()).length());
  }
});

test("so do steps, smooth curves and tracks that go by a skeleton's bones", async () => {
  const { scene } = await mannequin();
  const keys = [[0, 0.4, 1], [0, 1, 0, 0.3, 1.2, 0, 0, 0.8, 0.4]];
  const animations = [THREE.InterpolateDiscrete, THREE.InterpolateSmooth].map(
    (interpolation) => new THREE.AnimationClip(`${interpolation}`, 1, [new THREE.VectorKeyframeTrack("hips.position", ...keys, interpolation)]),
  );
  await assertClipsAsMixer({ scene, animations }, 2e-3);

  const { crowd } = await stage({ scene, animations: [new THREE.AnimationClip("b", 1, [new THREE.VectorKeyframeTrack(".bones[hips].position", ...keys)])] });
  assertNear(positionOf(crowd, crowd.spawn("b", { phase: 0.4 }), "hips"), [0.3, 1.2, 0], 1e-5);
});

test("a clip that three.js has made additive adds as it does there", async () => {
  const { scene, animations } = await mannequin();
  const [walk, wave] = ["walk", "wave"].map((name) => THREE.AnimationClip.findByName(animations, name));
  THREE.AnimationUtils.makeClipAdditive(wave);
  const { crowd } = await stage({ scene, animations });
  const id = crowd.spawn("walk");
  crowd.setOverlay(id, "wave", { additive: true });
  crowd.update(0.6);
  assertAsMixer(crowd, id, scene, 0.6, (mixer) => [walk, wave].forEach((clip) => mixer.clipAction(clip).play()), 1e-4);
});

test("a capture of another skeleton is retargeted, and takes its file's name", async () => {
  const { crowd } = await stage(await mannequin(), { levels: false, files: { "clips/raise.bvh": new BVHLoader().parse(captureText()) } });
  const id = crowd.spawn("raise", { phase: 0.999 });
  const [left, right, head] = ["hand.l", "handr", "head"].map((bone) => positionOf(crowd, id, bone).y);
  assert.ok(left > head && right < head && head > 1.3 && head < 1.8, `${[left, right, head]}`);
});

test("a document hides, turns, renames and includes other documents", async () => {
  const document = {
    version: 2,
    model: "person.glb",
    forward: "-z",
    hide: ["ha*"],
    files: [{ path: "raise.bvh", name: "hail", map: "map.json" }, "more.json"],
  };
  const files = {
    "raise.bvh": new BVHLoader().parse(captureText()),
    "map.json": { Neck: null },
    "more.json": { animations: [{ extends: "walk", name: "stroll" }] },
  };
  const { crowd } = await stage(dressed(await mannequin()), { document, files });
  assert.deepEqual(crowd.motions, ["idle", "walk", "run", "wave", "hail", "stroll"]);
  assert.ok(crowd.parts.includes("badge") && !crowd.parts.includes("hat"));
  assert.ok(positionOf(crowd, crowd.spawn("idle"), "hand.l").x < -0.1);
});

test("a track that cannot play is a warning, and a faulty model an error with its place", async () => {
  const withTrack = async (track) => stage({ ...(await mannequin()), animations: [new THREE.AnimationClip("odd", 1, [track])] });
  const { crowd } = await withTrack(new THREE.ColorKeyframeTrack("head.material.color", [0], [1, 0, 0]));
  assert.match(crowd.warnings[0], /clip "odd".*head.material.color/);

  const slide = (node, times, values) => withTrack(new THREE.VectorKeyframeTrack(`${node}.position`, times, values));
  await assert.rejects(slide("hips", [1, 0], [0, 0, 0, 1, 1, 1]), thrown("KeyOrder", /^model: clip "odd": track "hips.position": /));
  await assert.rejects(slide("hips", [0], [0, NaN, 0]), thrown("NotFinite", /hips.position/));
  await assert.rejects(slide("tail", [0], [0, 0, 0]), thrown("UnboundClip", /tail.position.*`files`/));
  await assert.rejects(stage(new THREE.Group()), thrown("Empty", /no visible mesh/));
  await assert.rejects(stage("Fox.glb"), thrown("UnknownFormat", /GLTFLoader/));
  await assert.rejects(stage((await mannequin()).scene.clone()), thrown("UnknownNode", /SkeletonUtils.clone/));

  const described = async (document) => stage(await mannequin(), { document });
  await assert.rejects(described({ files: ["gone.bvh"] }), thrown("Io", /gone.bvh.*`files`/));
  await assert.rejects(described({ masks: { arm: "chets" } }), thrown("UnknownNode", /masks.*did you mean "chest"/));
  await assert.rejects(described({ masks: { arm: 3 } }), thrown("Unsupported", /node 3 by its index/));
  await assert.rejects(described({ tress: {} }), thrown("Schema", /tress/));
});
