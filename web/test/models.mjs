// Models that the tests make, in Node and in the browser.
import * as THREE from "three";

/**
 * Gives the mannequin what it lacks: a textured box in one hand with two morph targets, which its clips move; a mirrored hat; and a badge
 * of two materials without an index.
 */
export function dressed(gltf) {
  const texture = new THREE.DataTexture(Uint8Array.of(255, 60, 0, 255, 0, 90, 255, 255, 255, 255, 0, 255, 0, 200, 60, 255), 2, 2);
  texture.needsUpdate = true;
  const geometry = new THREE.BoxGeometry(0.35, 0.35, 0.35);
  const { position, normal } = geometry.attributes;
  const bent = (attribute, matrix) => attribute.clone().applyMatrix3(new THREE.Matrix3().setFromMatrix4(matrix));
  const targets = [new THREE.Matrix4().makeScale(1, 2.5, 1), new THREE.Matrix4().makeRotationZ(0.9)];
  geometry.morphAttributes = { position: targets.map((each) => bent(position, each)), normal: [normal.clone(), bent(normal, targets[1])] };
  const box = Object.assign(new THREE.Mesh(geometry, new THREE.MeshStandardMaterial({ map: texture })), { name: "box" });
  gltf.scene.getObjectByName("handr").add(box);

  const hat = Object.assign(new THREE.Mesh(new THREE.ConeGeometry(0.25, 0.4), new THREE.MeshPhongMaterial({ color: 0xaa2222 })), { name: "hat" });
  hat.position.y = 0.35;
  hat.scale.x = -1;
  gltf.scene.getObjectByName("head").add(hat);

  const [gold, black] = [new THREE.MeshLambertMaterial({ color: 0xffcc00 }), new THREE.MeshBasicMaterial({ color: 0x111111 })];
  const badge = new THREE.Mesh(new THREE.BoxGeometry(0.3, 0.2, 0.4).toNonIndexed(), [gold, black, gold, black, gold, black]);
  gltf.scene.getObjectByName("chest").add(Object.assign(badge, { name: "badge" }));

  for (const clip of gltf.animations) {
    // A track for each target, as FBXLoader gives.
    clip.tracks.push(
      new THREE.NumberKeyframeTrack("box.morphTargetInfluences[0]", [0, clip.duration], [1, 0]),
      new THREE.NumberKeyframeTrack("box.morphTargetInfluences[1]", [0, 0.2, clip.duration], [0, 0.8, 0], THREE.InterpolateDiscrete),
    );
  }
  return gltf;
}

/** A person who raises the left arm, in centimetres and with a capture's names. */
export function captureText() {
  const joint = (name, offset, ...children) =>
    `JOINT ${name}\n{\nOFFSET ${offset}\nCHANNELS 3 Zrotation Xrotation Yrotation\n${children.join("\n")}\n}`;
  const end = (offset) => `End Site\n{\nOFFSET ${offset}\n}`;
  const arm = (side, x) =>
    joint(`${side}Arm`, `${18 * x} 20 0`, joint(`${side}ForeArm`, `${28 * x} 0 0`, joint(`${side}Hand`, `${25 * x} 0 0`, end(`${15 * x} 0 0`))));
  const leg = (side, x) =>
    joint(`${side}UpLeg`, `${9 * x} -5 0`, joint(`${side}Leg`, "0 -42 0", joint(`${side}Foot`, "0 -42 0", end("0 -6 14"))));
  const trunk = joint("Spine", "0 25 0", arm("Left", 1), arm("Right", -1), joint("Neck", "0 28 0", joint("Head", "0 10 0", end("0 18 0"))));
  const frame = (lift) => [0, 95, 0, 0, 0, 0, 0, 0, 0, lift, ...new Array(41).fill(0)].join(" ");
  const root = "ROOT Hips\n{\nOFFSET 0 95 0\nCHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation";
  return `HIERARCHY\n${root}\n${trunk}\n${leg("Left", 1)}\n${leg("Right", -1)}\n}\nMOTION\nFrames: 2\nFrame Time: 1\n${frame(0)}\n${frame(80)}\n`;
}
