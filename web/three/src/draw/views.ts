// What a crowd is seen from: cameras, and the lights that cast its shadows. All is given in the crowd's own space.
import { Box3, Frustum, Matrix4, Plane, Vector3 } from "three";
import type { ArrayCamera, Camera, DirectionalLight, Object3D, PointLight } from "three";

import { hasCascades } from "../internals.js";

/** Six planes that cull nothing. */
export const EVERYWHERE: number[] = new Array<number>(24).fill(0);

/** A headset's camera is one for each eye. */
function eachOf(camera: Camera): Camera[] {
  const { cameras } = camera as Partial<ArrayCamera>;
  return cameras?.length ? cameras : [camera];
}

function planeNumbers(planes: Plane[]): number[] {
  // The far plane of a camera that has none is not finite.
  return planes.map(({ normal, constant }) => [...normal, constant]).flatMap((plane) => (plane.every(Number.isFinite) ? plane : [0, 0, 0, 0]));
}

export function frustaOf(camera: Camera, toWorld: Matrix4): number[] {
  return eachOf(camera).flatMap((each) => {
    const toClip = new Matrix4().multiplyMatrices(each.projectionMatrix, each.matrixWorldInverse).multiply(toWorld);
    return planeNumbers(new Frustum().setFromProjectionMatrix(toClip, each.coordinateSystem, each.reversedDepth).planes);
  });
}

/** A camera's position, and the pixels that a unit takes at a distance of 1. Those are negative where the distance does not count. */
export function eyesOf(camera: Camera, toWorld: Matrix4, pictureHeight: number): number[] {
  return eachOf(camera).flatMap((each) => {
    const position = new Vector3().setFromMatrixPosition(each.matrixWorld).applyMatrix4(toWorld.clone().invert());
    const { 0: across, 5: up, 11: perspective } = each.projectionMatrix.elements;
    const pixels = 0.5 * pictureHeight * Math.abs(up);
    if (perspective === 0) return [...position, -pixels * toWorld.getMaxScaleOnAxis()];
    // A thing's size goes by its depth, which in a corner of the picture is so many times less than its distance.
    return [...position, pixels * Math.hypot(1, 1 / across, 1 / up)];
  });
}

/** A frustum for each light of the scene that casts shadows. */
export function shadowFrustaOf(scene: Object3D, toWorld: Matrix4): number[] {
  const frusta: number[] = [];
  scene.traverseVisible((object) => {
    const light = object as DirectionalLight | PointLight;
    if (!light.castShadow || !light.shadow) return;
    if ("isPointLight" in light) {
      frusta.push(...boxAround(light, toWorld));
    } else if (hasCascades(light.shadow) || !light.target) {
      frusta.push(...EVERYWHERE);
    } else {
      // A shadow that is not drawn again must keep the matrix that it was drawn with.
      if (light.shadow.autoUpdate || light.shadow.needsUpdate) light.shadow.updateMatrices(light);
      frusta.push(...frustaOf(light.shadow.camera, toWorld));
    }
  });
  return frusta;
}

function boxAround(light: PointLight, toWorld: Matrix4): number[] {
  const reach = light.distance || light.shadow.camera.far;
  const centre = new Vector3().setFromMatrixPosition(light.matrixWorld);
  const { min, max } = new Box3(centre, centre.clone()).expandByScalar(reach).applyMatrix4(toWorld.clone().invert());
  const sides = [0, 1, 2].flatMap((axis) => {
    const normal = new Vector3().setComponent(axis, 1);
    return [new Plane(normal, -min.getComponent(axis)), new Plane(normal.clone().negate(), max.getComponent(axis))];
  });
  return planeNumbers(sides);
}
