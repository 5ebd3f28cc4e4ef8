import assert from "node:assert/strict";
import { test } from "node:test";

import { Color, LoopOnce, Matrix4, Vector3 } from "three";

import { assertNear, at, mannequin, positionOf, stage, thrown } from "./support.mjs";

const document = {
  animations: [{ extends: "walk", events: [{ time: 0.25, name: "step", payload: { foot: "left" } }] }],
  masks: { upper: "chest" },
  trees: { move: { parameter: "speed", space: [[1, "walk"], [3, "run"]] } },
  machines: {
    person: {
      states: { rest: "idle", go: { tree: "move" }, greet: { clip: "wave", looping: "once" } },
      transitions: [{ from: "rest", to: "go", when: [["speed", ">", 0.2]] }, { to: "greet", on: "hello" }, { from: "greet", to: "rest", end: true }],
    },
  },
};

const described = async (options) => (await stage(await mannequin(), { document, levels: false, ...options })).crowd;

function listen(crowd, type, describe) {
  const heard = [];
  crowd.addEventListener(type, (event) => heard.push(describe(event)));
  return heard;
}

test("a fade passes between two poses, and a queued clip follows one that finishes", async () => {
  const crowd = await described();
  const [fading, idle, waving] = [crowd.spawn("idle"), crowd.spawn("idle"), crowd.spawn("wave")];
  const finished = listen(crowd, "finished", ({ instanceId, clip }) => [instanceId, clip]);
  crowd.play(fading, "wave", { fade: 2, loop: LoopOnce });
  crowd.play(fading, "run", { queue: true });
  crowd.update(1);
  const [low, between, high] = [idle, fading, waving].map((id) => positionOf(crowd, id, "hand.r").y);
  assert.ok(low + 0.1 < between && between < high - 0.1, `${[low, between, high]}`);
  crowd.update(10);
  assert.deepEqual([finished, crowd.getClip(fading)], [[[fading, "wave"]], "run"]);
});

test("events come in order with their payloads, and none for an instance that a listener has despawned", async () => {
  const crowd = await described();
  const [late, early, doomed] = [0, 0.2, 0.1].map((time) => {
    const id = crowd.spawn("walk");
    crowd.setTime(id, time);
    return id;
  });
  const heard = listen(crowd, "event", ({ instanceId, name, payload, clip, share }) => [instanceId, name, payload.foot, clip, share]);
  crowd.addEventListener("event", ({ instanceId }) => {
    if (instanceId !== early) return;
    crowd.despawn(doomed);
    assert.equal(crowd.spawn("idle"), doomed);
  });
  crowd.update(0.3);
  assert.deepEqual(heard, [early, late].map((id) => [id, "step", "left", "walk", 1]));
});

test("machines follow parameters and triggers that are given in bulk", async () => {
  const crowd = await described();
  const ids = Array.from({ length: 3 }, () => crowd.spawn("person"));
  crowd.setParameter(ids, "speed", [0, 1, 3]);
  crowd.update(0.5);
  assert.deepEqual(ids.map((id) => [crowd.getState(id), crowd.getClip(id)]), [["rest", "idle"], ["go", "walk"], ["go", "run"]]);
  assert.equal(crowd.getParameter(ids[2], "speed"), 3);

  const entered = listen(crowd, "entered", ({ state }) => state);
  crowd.trigger(crowd.ids, "hello", { spread: 0.2 });
  crowd.update(0.3);
  assert.deepEqual(entered, ["greet", "greet", "greet"]);
  crowd.setState(ids[0], "rest");
  crowd.update(0.01);
  assert.equal(crowd.getState(ids[0]), "rest");
});

test("an overlay moves only its mask, and time can be scaled and paused", async () => {
  const crowd = await described();
  const [plain, waving, slow, paused] = [0, 1, 2, 3].map(() => crowd.spawn("walk"));
  crowd.setOverlay(waving, "wave", { mask: "upper" });
  crowd.setTimeScale(slow, 0.5);
  crowd.setPaused(paused, true);
  crowd.update(0.8);
  assertNear([plain, slow, paused].map((id) => crowd.getTime(id)), [0.8, 0.4, 0], 1e-6);
  assertNear(positionOf(crowd, waving, "foot.l"), positionOf(crowd, plain, "foot.l"), 1e-6);
  assert.ok(positionOf(crowd, waving, "hand.r").y > positionOf(crowd, plain, "hand.r").y + 0.4);
  crowd.removeOverlay([waving, plain]);
  assertNear(positionOf(crowd, waving, "hand.r"), positionOf(crowd, plain, "hand.r"), 1e-6);
});

test("root motion stays in the pose, moves the instance as it faces, or is dropped", async () => {
  const travelled = {};
  for (const rootMotion of ["keep", "apply", "remove"]) {
    const crowd = await described({ rootMotion });
    const id = crowd.spawn("walk");
    crowd.setMatrixAt(id, new Matrix4().makeRotationY(Math.PI / 2));
    crowd.update(0.8);
    travelled[rootMotion] = [crowd.getMatrixAt(id, new Matrix4()).elements[12], positionOf(crowd, id, "hips").x];
  }
  assertNear(Object.values(travelled).flat(), [0, 1, 1, 1, 0, 0], 0.02);
});

test("a hand reaches, a head looks and a foot stands", async () => {
  const crowd = await described();
  const [id, other] = [crowd.spawn("idle"), crowd.spawn("idle")];
  crowd.setMatrices([id, other], [...at(10, 0, 0).elements, ...at(10, 0, 0).elements]);
  crowd.setGoal(id, "right hand", new Vector3(9.8, 1.2, 0.3));
  assertNear(positionOf(crowd, id, "right hand"), [9.8, 1.2, 0.3], 1e-3);
  crowd.removeGoal([id, other], "right hand");

  crowd.setGoal([id], "left foot", [10, 0.2, 0], { normal: new Vector3(0, 1, 0) });
  assertNear([positionOf(crowd, id, "left foot").y - positionOf(crowd, other, "left foot").y], [0.2], 1e-3);
  crowd.setGoal(id, "head", new Vector3(1010, 1.6, 1000));
  const [turned, ahead] = [id, other].map((each) => new Vector3(0, 0, 1).transformDirection(crowd.getBoneMatrixAt(each, "head", new Matrix4())));
  assert.ok(turned.angleTo(ahead) > 0.6);
});

test("a call that is wrong says why, and changes nothing", async () => {
  const crowd = await described();
  const id = crowd.spawn("walk");
  const faults = [
    [() => crowd.spawn("Walk"), "UnknownClip", /"Walk".*"walk"/],
    [() => crowd.spawn(undefined), "Schema", /a motion/],
    [() => crowd.spawn("walk", { phase: NaN }), "OutOfRange", /phase/],
    [() => crowd.spawn("move", { loop: LoopOnce }), "Conflict", /"move" is no clip/],
    [() => crowd.play([id, 7], "run"), "StaleInstance", /no instance 7/],
    [() => crowd.play(id, "run", { fadeIn: 1 }), "Schema", /"fadeIn"/],
    [() => crowd.play(id, "run", 0.3), "Schema", /type object/],
    [() => crowd.play(id, "run", { fade: -1 }), "OutOfRange", /fade/],
    [() => crowd.play(id, "run", { queue: true }), "NeverFinishes", /./],
    [() => crowd.despawn([null]), "Schema", /an id/],
    [() => crowd.despawn(0.5), "StaleInstance", /0.5/],
    [() => crowd.despawn(new Set([id])), "Schema", /array/],
    [() => crowd.setParameter(id, "sped", 1), "UnknownParameter", /sped/],
    [() => crowd.setParameter(id, "speed", [1, 2]), "CountMismatch", /2/],
    [() => crowd.trigger(id, "bye"), "UnknownTrigger", /bye/],
    [() => crowd.setOverlay(id, "wave", { mask: "legs" }), "UnknownMask", /"upper"/],
    [() => crowd.setGoal(id, "tail", new Vector3()), "UnknownEffector", /tail/],
    [() => crowd.setGoal(id, "head", new Vector3(NaN, 0, 0)), "NotFinite", /./],
    [() => crowd.setMatrixAt(id, at(NaN, 0, 0)), "NotFinite", /instance 0/],
    [() => crowd.setColorAt(id, 0xff0000), "Schema", /Color/],
    [() => crowd.setPartVisible(id, "cape", false), "UnknownMesh", /cape/],
    [() => crowd.getBoneMatrixAt(id, "tail", new Matrix4()), "UnknownNode", /tail/],
    [() => crowd.update(NaN), "OutOfRange", /step/],
    [() => crowd.update(Date.now() / 1000), "OutOfRange", /a day/],
    [() => crowd.play(id, "run", { fade: 1n }), "Schema", /fade/],
    [() => crowd.setPaused(id, "yes"), "Schema", /boolean/],
    [() => crowd.clone(), "Unsupported", /cloned/],
  ];
  for (const [call, kind, message] of faults) assert.throws(call, thrown(kind, message), String(call));
  assert.deepEqual([crowd.size, crowd.getClip(id), crowd.getTime(id), crowd.getColorAt(id, new Color()).getHex()], [1, "walk", 0, 0xffffff]);
  assert.deepEqual(crowd.getMatrixAt(id, new Matrix4()), new Matrix4());
});

test("no event is lost to a long step or to a listener that throws, and a negative step is none", async () => {
  const crowd = await described();
  const id = crowd.spawn("walk");
  crowd.update(-0.01);
  assert.equal(crowd.getTime(id), 0);
  const heard = listen(crowd, "event", ({ name }) => name);
  crowd.addEventListener("event", () => assert.fail("a listener's own fault"));
  const { duration, speed } = crowd.clips.find(({ name }) => name === "walk");
  assert.throws(() => crowd.update(20 * duration), /own fault/);
  assertNear([heard.length, speed], [20, 1.25], 1e-3);
});

test("a state that one instance lacks is set for none", async () => {
  const crowd = await described();
  const ids = [crowd.spawn("person"), crowd.spawn("walk")];
  assert.throws(() => crowd.setState(ids, "greet"), thrown("UnknownState", /instance 1/));
  crowd.update(0.1);
  assert.equal(crowd.getState(ids[0]), "rest");
});
