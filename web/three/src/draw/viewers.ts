// The cameras that have lately drawn a crowd.
//
// A frame may be drawn from several cameras, and a mirror's render even lies inside the main one. One set of lists must then serve for
// all. So a crowd that has lately been seen by more than one camera is not culled, and each instance has the finest level that any needs.
import type { Camera, Matrix4 } from "three";

import { eyesOf } from "./views.js";

/** A frame may count as several, if each of its passes draws the scene again. */
const FRAMES_REMEMBERED = 8;

interface Sighting {
  camera: Camera;
  /** Of its picture, in pixels. */
  height: number;
  frame: number;
}

export class Viewers {
  #sightings: Sighting[] = [];
  #frame = 0;

  get count(): number {
    return new Set(this.#sightings.map(({ camera }) => camera)).size;
  }

  /** Notes a render, and says whether the lists must be made again for it. */
  note(camera: Camera, height: number, hasCrowdChanged: boolean): boolean {
    const own = this.#sightings.filter((sighting) => sighting.camera === camera);
    // A camera that comes again has begun another frame.
    const isNewFrame = hasCrowdChanged || own.some(({ frame }) => frame === this.#frame);
    if (isNewFrame) this.#frame += 1;
    this.#sightings = this.#sightings.filter(({ frame }) => this.#frame - frame <= FRAMES_REMEMBERED);
    this.#sightings.push({ camera, height, frame: this.#frame });
    return isNewFrame || own.length === 0;
  }

  /** Each camera counts with its greatest picture, so that a pass at half the size draws the same triangles. */
  eyes(toWorld: Matrix4, detail: number): number[] {
    const heights = new Map<Camera, number>();
    for (const { camera, height } of this.#sightings) heights.set(camera, Math.max(height, heights.get(camera) ?? 0));
    return [...heights].flatMap(([camera, height]) => eyesOf(camera, toWorld, height * detail));
  }
}
