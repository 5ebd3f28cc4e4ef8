// One scene with its characters twice over: as a crowd, and as SkinnedMeshes with mixers. pictures.test.mjs drives it.
import { Crowd as WebGlCrowd } from "@throng/three";
import { Crowd as WebGpuCrowd } from "@throng/three/webgpu";
import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { clone } from "three/addons/utils/SkeletonUtils.js";
import { WebGPURenderer } from "three/webgpu";

import { dressed } from "../models.mjs";

const [WIDTH, HEIGHT] = [640, 400];
/** The last stands out of view, and throws its shadow in. */
const PLACES = [[-3, -2], [-1, -2], [1, -2], [3, -2], [-2.4, 1], [-0.8, 1], [0.8, 1], [2.4, 1], [-9, 1]];

function makeScene() {
  const sun = new THREE.DirectionalLight(0xffffff, 2.2);
  sun.position.set(-20, 5, 1);
  Object.assign(sun.shadow.camera, { left: -7, right: 7, top: 7, bottom: -7, far: 40 });
  const lamp = new THREE.PointLight(0xffc080, 40, 9);
  lamp.position.set(3, 4, 3);
  lamp.shadow.mapSize.setScalar(256);
  for (const light of [sun, lamp]) Object.assign(light, { castShadow: true }).shadow.normalBias = 0.04;
  const ground = new THREE.Mesh(new THREE.PlaneGeometry(24, 18).rotateX(-Math.PI / 2), new THREE.MeshLambertMaterial({ color: 0x90a08a }));
  ground.receiveShadow = true;
  // A model may have a face at a height of 0, which would fight with it.
  ground.position.y = -0.02;
  return Object.assign(new THREE.Scene(), { background: new THREE.Color(0x9db4cc) }).add(sun, lamp, new THREE.AmbientLight(0xffffff, 0.5), ground);
}

class Comparison {
  scene = makeScene();
  camera = new THREE.PerspectiveCamera(35, WIDTH / HEIGHT, 1, 60);
  meshes = new THREE.Group();
  mixers = [];

  async open({ renderer, model, options }) {
    this.renderer = renderer === "webgl" ? new THREE.WebGLRenderer() : new WebGPURenderer();
    this.renderer.setSize(WIDTH, HEIGHT);
    this.renderer.shadowMap.enabled = true;
    this.camera.position.set(0, 4.5, 8);
    this.camera.lookAt(0, 0.6, 0);

    const loader = new GLTFLoader();
    this.model = model ? await loader.loadAsync(model) : dressed(await loader.loadAsync("mannequin.glb"));
    this.model.scene.traverse((node) => (node.castShadow = node.receiveShadow = true));
    this.create = () => (renderer === "webgl" ? WebGlCrowd : WebGpuCrowd).create(this.renderer, this.model, { capacity: 1, ...options });
    this.crowd = Object.assign(await this.create(), { detail: Infinity });
    this.scene.add(new THREE.Group().add(this.crowd, this.meshes).translateX(0.2).rotateY(0.1));
    const height = new THREE.Box3().setFromObject(this.model.scene, true).getSize(new THREE.Vector3()).length();
    PLACES.forEach(([x, z], index) => this.add(index, new THREE.Matrix4().makeRotationY(0.9 * index).scale(new THREE.Vector3().setScalar(2.8 / height)).setPosition(x, 0, z)));
    return this.crowd.sampler;
  }

  add(index, matrix) {
    const { crowd, model } = this;
    const clip = model.animations[(7 * index) % model.animations.length];
    const tint = index % 3 === 0 ? new THREE.Color().setHSL(index / 10, 0.8, 0.7) : new THREE.Color("white");
    const hidden = index % 4 === 1 && crowd.parts.length > 1 ? crowd.parts.at(-1) : undefined;
    const id = crowd.spawn(clip.name, { phase: index / 40 });
    crowd.setMatrixAt(id, matrix);
    crowd.setColorAt(id, tint);
    if (hidden) crowd.setPartVisible(id, hidden, false);

    const copy = clone(model.scene);
    copy.traverse((mesh) => {
      if (!mesh.isMesh) return;
      const tinted = (material) => Object.assign(material.clone(), { color: material.color.clone().multiply(tint) });
      mesh.material = Array.isArray(mesh.material) ? mesh.material.map(tinted) : tinted(mesh.material);
      mesh.frustumCulled = false;
      mesh.visible = mesh.name !== hidden;
    });
    const holder = new THREE.Group().add(copy);
    holder.applyMatrix4(matrix);
    this.meshes.add(holder);
    const mixer = new THREE.AnimationMixer(copy);
    mixer.clipAction(clip).play();
    this.mixers.push(mixer.update((index / 40) * clip.duration));
  }

  step(seconds) {
    this.crowd.update(seconds);
    for (const mixer of this.mixers) mixer.update(seconds);
  }

  async picture(shown) {
    // Shadow maps and skeletons update once per frame.
    await new Promise(requestAnimationFrame);
    for (const each of [this.crowd, this.meshes]) each.visible = each === shown;
    this.renderer.render(this.scene, this.camera);
    const canvas = Object.assign(document.createElement("canvas"), { width: WIDTH, height: HEIGHT });
    const context = canvas.getContext("2d", { willReadFrequently: true });
    context.drawImage(this.renderer.domElement, 0, 0);
    return { pixels: context.getImageData(0, 0, WIDTH, HEIGHT).data, png: canvas.toDataURL() };
  }

  /** How many pixels differ by more than 8 of 255 in some channel. `again` reuses the last picture of the meshes. */
  async compare({ again = false } = {}) {
    const crowd = await this.picture(this.crowd);
    if (!again) this.expected = await this.picture(this.meshes);
    let differing = 0;
    for (let at = 0; at < crowd.pixels.length; at += 4) {
      differing += [0, 1, 2].some((channel) => Math.abs(crowd.pixels[at + channel] - this.expected.pixels[at + channel]) > 8);
    }
    return { differing, crowd: crowd.png, meshes: this.expected.png };
  }

  /** Adds many instances under the ground, with the first ids, so that every buffer and table grows and the visible ones lie far into them. */
  async grow(count) {
    const { crowd } = this;
    crowd.despawn(crowd.ids);
    this.meshes.children.splice(0).map(({ matrix }) => matrix).forEach((matrix, index) => {
      for (let added = 0; added < count / PLACES.length; added++) {
        crowd.setMatrixAt(crowd.spawn(crowd.motions[0]), new THREE.Matrix4().makeScale(1e-4, 1e-4, 1e-4).setPosition(0, -0.5, 0));
      }
      this.add(index, matrix);
    });
  }

  /** Has the first instance look at the camera, and holds the model's copy to the bones that the CPU gives. */
  look() {
    const id = this.crowd.ids[0];
    this.crowd.setGoal(id, "head", new THREE.Vector3(5, 4, 0));
    this.crowd.setGoal(id, "left hand", new THREE.Vector3(-2.7, 2, -1.5));
    const holder = this.meshes.children[0];
    holder.children[0].traverse((bone) => {
      if (!bone.isBone) return;
      const [own, parent] = [bone, bone.parent].map(({ name }) => this.crowd.getBoneMatrixAt(id, name, new THREE.Matrix4()));
      parent.invert().multiply(own).decompose(bone.position, bone.quaternion, bone.scale);
    });
  }

  overrideMaterials(isOverridden) {
    this.scene.overrideMaterial = isOverridden ? new THREE.MeshNormalMaterial() : null;
  }

  /** Has the ground draw the scene from behind, in the middle of each render, as a mirror does. */
  addMirror() {
    const [target, behind] = [new THREE.WebGLRenderTarget(64, 64), new THREE.PerspectiveCamera().translateZ(-9).rotateY(Math.PI)];
    const mirror = Object.assign(new THREE.Mesh(new THREE.PlaneGeometry(1e-4, 1e-4)), { frustumCulled: false, renderOrder: 1 });
    mirror.onBeforeRender = (renderer, scene) => {
      const outer = renderer.getRenderTarget();
      mirror.visible = false;
      renderer.setRenderTarget(target);
      renderer.render(scene, behind);
      renderer.setRenderTarget(outer);
      mirror.visible = true;
    };
    // Enough that the table of poses must grow when they are no longer culled.
    for (let added = 0; added < 400; added++) this.crowd.setMatrixAt(this.crowd.spawn(this.crowd.motions[0]), new THREE.Matrix4().setPosition(0, 0, 900));
    this.scene.add(mirror);
    return this.picture(this.crowd).then(() => undefined);
  }

  /** How many pixels of either outline are further from the other than a level may stray, at this much detail. */
  async strays(detail) {
    this.crowd.detail = detail;
    this.crowd.castShadow = false;
    this.meshes.traverse((mesh) => (mesh.castShadow = false));
    const empty = (await this.picture(undefined)).pixels;
    const covered = async (shown) => {
      const { pixels } = await this.picture(shown);
      return Array.from({ length: WIDTH * HEIGHT }, (_, at) => [0, 1, 2].some((channel) => pixels[4 * at + channel] !== empty[4 * at + channel]));
    };
    const [crowd, meshes] = [await covered(this.crowd), await covered(this.meshes)];
    const reach = Math.ceil(3 / detail);
    const offsets = Array.from({ length: (2 * reach + 1) ** 2 }, (_, at) => (Math.floor(at / (2 * reach + 1)) - reach) * WIDTH + (at % (2 * reach + 1)) - reach);
    const far = (one, other) => one.filter((isCovered, at) => isCovered && !other[at] && !offsets.some((offset) => other[at + offset])).length;
    return far(crowd, meshes) + far(meshes, crowd);
  }

  /** Replaces the crowd with another, which is drawn as it grows and gets a goal, and is disposed of. */
  async cycle() {
    this.crowd.dispose();
    const crowd = (this.crowd = await this.create());
    this.scene.add(crowd);
    for (const count of [1, 300]) {
      while (crowd.size < count) crowd.setMatrixAt(crowd.spawn(crowd.motions[0]), new THREE.Matrix4().makeScale(0.01, 0.01, 0.01));
      await this.picture(crowd);
      crowd.setGoal(0, "head", this.camera.position);
    }
    crowd.dispose();
    await this.picture(undefined);
  }
}

window.comparison = new Comparison();
