// The scene: a ground, a sun, a camera and the crowd.
import { Crowd } from "@throng/three/webgpu";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import * as THREE from "three/webgpu";

import type { Character } from "./files.js";

const SKY = 0xcfdae6;
/** Every character is scaled so that its longest side is so many metres, and has a circle of about this radius to itself. */
const SIZE = 1.8;
const ROOM = 1.3;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
/** Shadows are drawn within so many metres of the middle. */
const SHADOW_REACH = 45;

export class Stage {
  readonly renderer: THREE.WebGPURenderer;
  crowd: Crowd | undefined;
  readonly #scene = new THREE.Scene();
  readonly #camera = new THREE.PerspectiveCamera(40, 1, 0.1, 3000);
  readonly #controls: OrbitControls;
  readonly #sun = new THREE.DirectionalLight(0xfff4e5, 2.4);
  #scale = 1;
  #isPlain = false;

  constructor(canvas: HTMLCanvasElement) {
    this.renderer = new THREE.WebGPURenderer({ canvas, antialias: true });
    this.renderer.shadowMap.enabled = true;
    this.#controls = Object.assign(new OrbitControls(this.#camera, canvas), { maxPolarAngle: 0.49 * Math.PI, minDistance: 1, maxDistance: 900 });

    const ground = new THREE.Mesh(new THREE.CircleGeometry(2500).rotateX(-Math.PI / 2), new THREE.MeshLambertMaterial({ color: 0x93a187 }));
    ground.receiveShadow = true;
    this.#sun.castShadow = true;
    this.#sun.shadow.mapSize.setScalar(2048);
    this.#sun.shadow.normalBias = 0.03;
    this.#scene.background = new THREE.Color(SKY);
    this.#scene.fog = new THREE.Fog(SKY, 60, 900);
    this.#scene.add(ground, this.#sun, new THREE.HemisphereLight(0xffffff, 0x666655, 1.5));

    new ResizeObserver(() => this.#fit(canvas)).observe(canvas);
    this.#fit(canvas);
  }

  /** After an error, the stage is as it was. */
  async show({ model, files, document }: Character, count: number): Promise<Crowd> {
    // A crowd needs something to play.
    const hasClips = model.animations.some(({ tracks }) => tracks.length > 0) || Object.keys(files).length > 0;
    const animations = hasClips ? model.animations : [new THREE.AnimationClip("rest", 1, [])];
    const crowd = await Crowd.create(this.renderer, { scene: model.scene, animations }, { files, document, rootMotion: "remove" });
    const side = Math.max(...new THREE.Box3().setFromObject(model.scene, true).getSize(new THREE.Vector3()));
    const scale = (side > 0 ? SIZE / side : 1) / ((Object(document?.model) as { scale?: number }).scale ?? 1);
    const isPlain = document === undefined;
    try {
      populate(crowd, count, scale, isPlain);
    } catch (error) {
      crowd.dispose();
      throw error;
    }
    this.crowd?.dispose();
    this.crowd = Object.assign(crowd, { castShadow: true, receiveShadow: true });
    this.#scale = scale;
    this.#isPlain = isPlain;
    this.#scene.add(crowd);
    return crowd;
  }

  /** After an error, the crowd has as many as it can. */
  resize(count: number): void {
    if (this.crowd) populate(this.crowd, count, this.#scale, this.#isPlain);
  }

  /** Moves the camera to the crowd's near edge. */
  frame(): void {
    const radius = ROOM * Math.sqrt(Math.max(0, (this.crowd?.size ?? 1) - 1));
    const ahead = Math.min(radius, 14);
    const distance = (4 + Math.min(2.4 * ahead, 15)) / Math.min(1, Math.sqrt(this.#camera.aspect));
    this.#controls.target.set(0, 0.45 * SIZE, radius - ahead);
    this.#camera.position.set(0, 0.3 * distance, distance).add(this.#controls.target);
    this.#controls.update();

    const reach = Math.min(radius + SIZE, SHADOW_REACH);
    this.#sun.target.position.set(0, 0, radius + SIZE - reach);
    this.#sun.target.updateMatrixWorld();
    this.#sun.position.set(-40, 80, 50).add(this.#sun.target.position);
    Object.assign(this.#sun.shadow.camera, { left: -reach, right: reach, top: reach, bottom: -reach, far: 200 }).updateProjectionMatrix();
  }

  draw(seconds: number): void {
    this.crowd?.update(seconds);
    this.renderer.render(this.#scene, this.#camera);
  }

  #fit({ clientWidth, clientHeight }: HTMLCanvasElement): void {
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.renderer.setSize(clientWidth, clientHeight, false);
    this.#camera.aspect = clientWidth / clientHeight;
    this.#camera.updateProjectionMatrix();
  }
}

/** They stand as the seeds of a sunflower do, which fills a circle evenly for any number. */
function populate(crowd: Crowd, count: number, scale: number, isPlain: boolean): void {
  crowd.despawn(crowd.ids);
  const [matrix, color] = [new THREE.Matrix4(), new THREE.Color()];
  for (let index = 0; index < count; index++) {
    const id = crowd.spawn(crowd.motions[index % crowd.motions.length], { phase: Math.random() });
    const [radius, angle] = [ROOM * Math.sqrt(index), index * GOLDEN_ANGLE];
    matrix.makeRotationY(index === 0 ? 0.4 : Math.random() * 2 - 1).scale(new THREE.Vector3().setScalar(scale));
    crowd.setMatrixAt(id, matrix.setPosition(radius * Math.cos(angle), 0, radius * Math.sin(angle)));
    if (isPlain) crowd.setColorAt(id, color.setHSL(Math.random(), 0.6, 0.55));
  }
}
