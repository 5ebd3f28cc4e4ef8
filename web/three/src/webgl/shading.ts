// A crowd's materials for WebGLRenderer. The crowd's code goes where three.js would skin.
import { MeshDepthMaterial, MeshDistanceMaterial } from "three";
import type { Material, ShaderMaterial, Texture } from "three";

import type { Shading } from "../draw/backend.js";
import { TEXELS_PER_TARGET } from "../draw/geometry.js";
import { PARTS_PER_WORD } from "../draw/meshes.js";
import { WIDTH } from "../draw/table.js";
import { fail } from "../error.js";
import { HOOKS, standInFor } from "../internals.js";

const DECLARATIONS = /* glsl */ `
  uniform highp sampler2D crowdPoses, crowdMorphs;
  attribute vec4 crowdJoints, crowdWeights, crowdVertex, crowdColor, crowdHidden;
  varying vec3 crowdTint;

  vec4 crowdTexel(highp sampler2D table, int index) {
    return texelFetch(table, ivec2(index % ${WIDTH}, index / ${WIDTH}), 0);
  }

  mat3x4 crowdJoint(float joint) {
    int first = int(crowdColor.w) + 3 * int(joint);
    return mat3x4(crowdTexel(crowdPoses, first), crowdTexel(crowdPoses, first + 1), crowdTexel(crowdPoses, first + 2));
  }

  // A normal goes by a joint's cofactors, which keep it upright under uneven scale.
  vec3 crowdTurn(mat3x4 joint, vec3 direction) {
    vec3 x = joint[0].xyz, y = joint[1].xyz, z = joint[2].xyz;
    return direction * mat3(cross(y, z), cross(z, x), cross(x, y)) * sign(dot(x, cross(y, z)));
  }

  // What the morph targets add to the position, which is attribute 0, or to the normal.
  vec3 crowdMorph(int attributeIndex) {
    vec3 sum = vec3(0.0);
    for (int target = 0; target < int(crowdVertex.w); target++) {
      int index = int(crowdVertex.z) + target;
      float weight = crowdTexel(crowdPoses, int(crowdHidden.w) + index / 4)[index % 4];
      if (weight != 0.0) sum += weight * crowdTexel(crowdMorphs, int(crowdVertex.y) + ${TEXELS_PER_TARGET} * target + attributeIndex).xyz;
    }
    return sum;
  }

  bool crowdIsHidden() {
    int part = int(crowdVertex.x);
    return part < 3 * ${PARTS_PER_WORD} && ((int(crowdHidden[min(part / ${PARTS_PER_WORD}, 2)]) >> (part % ${PARTS_PER_WORD})) & 1) == 1;
  }
`;

const BLEND = /* glsl */ `
  crowdTint = crowdColor.rgb;
  mat3x4 crowdX = crowdJoint(crowdJoints.x), crowdY = crowdJoint(crowdJoints.y), crowdZ = crowdJoint(crowdJoints.z), crowdW = crowdJoint(crowdJoints.w);
  mat3x4 crowdSkin = crowdWeights.x * crowdX + crowdWeights.y * crowdY + crowdWeights.z * crowdZ + crowdWeights.w * crowdW;
`;

const NORMAL = /* glsl */ `
  objectNormal += crowdMorph(1);
  objectNormal = normalize(crowdWeights.x * crowdTurn(crowdX, objectNormal) + crowdWeights.y * crowdTurn(crowdY, objectNormal)
    + crowdWeights.z * crowdTurn(crowdZ, objectNormal) + crowdWeights.w * crowdTurn(crowdW, objectNormal));
  #ifdef USE_TANGENT
    objectTangent = vec4(objectTangent, 0.0) * crowdSkin;
  #endif
`;

// A hidden part's triangles shrink to nothing.
const POSITION = /* glsl */ `transformed = crowdIsHidden() ? vec3(0.0) : vec4(transformed + crowdMorph(0), 1.0) * crowdSkin;`;

function canSkin(material: Material): boolean {
  return (material as Partial<ShaderMaterial>).vertexShader?.includes(HOOKS.position) ?? true;
}

type Hook = Material["onBeforeCompile"];

export class WebGlShading implements Shading {
  readonly #uniforms: Record<"crowdPoses" | "crowdMorphs", { value: Texture }>;

  constructor(morphs: Texture, poses: Texture) {
    this.#uniforms = { crowdPoses: { value: poses }, crowdMorphs: { value: morphs } };
  }

  standInFor(source: Material): Material {
    if (!canSkin(source)) {
      fail("Unsupported", `the ShaderMaterial ${JSON.stringify(source.name)} has no ${HOOKS.position}, which is where a crowd skins`);
    }
    const own: PropertyDescriptorMap = {
      // A scene's override has a stand-in of its own, which the crowd puts in this one's place.
      allowOverride: { get: () => false, set: (allows: boolean) => (source.allowOverride = allows) },
      customProgramCacheKey: { get: () => this.#keyed(source), set: (key: () => string) => (source.customProgramCacheKey = key) },
      onBeforeCompile: { get: () => this.#hooked(source), set: (hook: Hook) => (source.onBeforeCompile = hook) },
    };
    const { uniforms } = source as Partial<ShaderMaterial>;
    // The renderer hands over a ShaderMaterial's own uniforms, where two crowds would overwrite each other's.
    if (uniforms) own.uniforms = { value: { ...uniforms } };
    return standInFor(source, own);
  }

  /** One that cannot skin would not pose a SkinnedMesh either. */
  replaces(override: Material): boolean {
    return canSkin(override);
  }

  shadowMaterials(): ReturnType<Shading["shadowMaterials"]> {
    return { customDepthMaterial: new MeshDepthMaterial(), customDistanceMaterial: new MeshDistanceMaterial() };
  }

  setPoses(poses: Texture): void {
    this.#uniforms.crowdPoses.value = poses;
  }

  #keyed(source: Material): () => string {
    const key = source.customProgramCacheKey.bind(source);
    return () => `throng ${key()}`;
  }

  #hooked(source: Material): Hook {
    const own = source.onBeforeCompile.bind(source);
    return (shader, renderer) => {
      own(shader, renderer);
      // A user's hook may have been chained to this one.
      if (shader.vertexShader.includes(DECLARATIONS)) return;
      Object.assign(shader.uniforms, this.#uniforms);
      shader.vertexShader = shader.vertexShader
        .replace(HOOKS.main, DECLARATIONS + HOOKS.main + BLEND)
        .replace(HOOKS.normal, NORMAL)
        .replace(HOOKS.position, POSITION);
      shader.fragmentShader = shader.fragmentShader
        .replace(HOOKS.main, `varying vec3 crowdTint;\n${HOOKS.main}`)
        .replace(HOOKS.color, `${HOOKS.color}\ndiffuseColor.rgb *= crowdTint;`);
    };
  }
}
