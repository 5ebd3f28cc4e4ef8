// Every use of what three.js and wgpu do not document. test/internals.test.mjs and the pictures' test fail when one of these changes.
import { InterpolateSmooth, Material, WrapAroundEnding } from "three";
import type { Interpolant, KeyframeTrack, LightShadow, Object3D } from "three";
import type { WebGPURenderer } from "three/webgpu";

/** GLTFLoader marks a spline only by this flag, and leaves three values per key. */
export function isGltfSpline(track: KeyframeTrack): boolean {
  const { createInterpolant } = track as { createInterpolant?: { isInterpolantFactoryMethodGLTFCubicSpline?: boolean } };
  return createInterpolant?.isInterpolantFactoryMethodGLTFCubicSpline === true;
}

/** A track's value at any time, as a mixer that loops it would have it. The array is reused. */
export function samplerOf(track: KeyframeTrack): (time: number) => ArrayLike<number> {
  const interpolant = (track as unknown as { createInterpolant(): Interpolant }).createInterpolant();
  if (track.getInterpolation() === InterpolateSmooth) interpolant.settings = { endingStart: WrapAroundEnding, endingEnd: WrapAroundEnding };
  return (time) => interpolant.evaluate(time);
}

/** The loaders take dots and colons out of a node's name, and keep the file's here. Documents and retargeting go by that. */
export function nameInFile(node: Object3D): string {
  const name: unknown = node.userData.originalName ?? node.userData.name;
  return typeof name === "string" && name !== "" ? name : node.name;
}

/** Whether a shadow is drawn from further cameras than its own, as cascades are. */
export function hasCascades(shadow: LightShadow): boolean {
  return shadow.getViewportCount() > 1 || Boolean((shadow as { shadowNode?: unknown }).shadowNode);
}

/** The places in WebGLRenderer's shaders where a crowd's code goes. */
export const HOOKS = {
  main: "void main() {",
  normal: "#include <skinnormal_vertex>",
  position: "#include <skinning_vertex>",
  color: "#include <color_fragment>",
};

/**
 * A material that is `source` in all but the properties of `own`. Whatever is read or set goes to the source, so the two never differ. Yet a
 * renderer takes it for another material, and gives it programs of its own. WebGPURenderer follows the nodes of even a plain material.
 */
export function standInFor(source: Material, own: PropertyDescriptorMap): Material {
  const properties: PropertyDescriptorMap = {};
  for (const key of Object.keys(source)) {
    properties[key] = { enumerable: true, get: (): unknown => Reflect.get(source, key), set: (value) => Reflect.set(source, key, value) };
  }
  const identity = { id: { value: (new Material() as Material & { id: number }).id }, _listeners: { value: undefined, writable: true } };
  return Object.create(source, { ...properties, ...identity, ...own }) as Material;
}

/** Whether a shader is being built for a pass that writes motion vectors. */
export function needsPreviousPosition(builder: object): boolean {
  return (builder as { needsPreviousData(): boolean }).needsPreviousData();
}

/** A renderer that has fallen back to WebGL has none. */
export function deviceOf(renderer: WebGPURenderer): GPUDevice | undefined {
  return (renderer.backend as { device?: GPUDevice | null }).device ?? undefined;
}

/** The WebGL context of a renderer that has fallen back to one. */
export function contextOf(renderer: WebGPURenderer): WebGL2RenderingContext {
  return (renderer.backend as unknown as { gl: WebGL2RenderingContext }).gl;
}

/** wgpu cannot wrap a device, and reads `navigator.gpu` only as it starts. So while `start` runs, that hands out this device. */
export function lendDevice<T>(device: GPUDevice, start: () => T): T {
  const adapter = { features: device.features, limits: device.limits, info: device.adapterInfo, requestDevice: () => Promise.resolve(device) };
  const gpu = { wgslLanguageFeatures: navigator.gpu.wgslLanguageFeatures, requestAdapter: () => Promise.resolve(adapter) };
  return withProperty(navigator, "gpu", gpu, start);
}

/** wgpu leaves the buffers that it drops to the garbage collector. This lists those that `work` makes, so that they can be destroyed. */
export function listingBuffers<T>(device: GPUDevice, buffers: GPUBuffer[], work: () => T): T {
  const create = device.createBuffer.bind(device);
  const createAndList = (descriptor: GPUBufferDescriptor): GPUBuffer => {
    const buffer = create(descriptor);
    buffers.push(buffer);
    return buffer;
  };
  return withProperty(device, "createBuffer", createAndList, work);
}

function withProperty<T>(object: object, name: string, value: unknown, work: () => T): T {
  const own = Object.getOwnPropertyDescriptor(object, name);
  Object.defineProperty(object, name, { configurable: true, value });
  try {
    return work();
  } finally {
    if (own) Object.defineProperty(object, name, own);
    else Reflect.deleteProperty(object, name);
  }
}
