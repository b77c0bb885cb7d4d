/** The values of GLSL's built-in uniforms. A test can change only the projection and the clip planes. */

/** A column-major 4x4 matrix. */
export type Matrix = readonly number[];

export const IDENTITY: Matrix = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1];

export interface Projection {
  matrix: Matrix;
  inverse: Matrix;
}

export function createOrtho([left, right, bottom, top]: number[]): Projection {
  const [x, y] = [(right - left) / 2, (top - bottom) / 2];
  const [centerX, centerY] = [(right + left) / 2, (top + bottom) / 2];
  return {
    matrix: [1 / x, 0, 0, 0, 0, 1 / y, 0, 0, 0, 0, -1, 0, -centerX / x, -centerY / y, 0, 1],
    inverse: [x, 0, 0, 0, 0, y, 0, 0, 0, 0, -1, 0, centerX, centerY, 0, 1],
  };
}

export function createFrustum([left, right, bottom, top, near, far]: number[]): Projection {
  const [x, y] = [(2 * near) / (right - left), (2 * near) / (top - bottom)];
  const [shearX, shearY] = [(right + left) / (right - left), (top + bottom) / (top - bottom)];
  const [z, shift] = [(near + far) / (near - far), (2 * near * far) / (near - far)];
  return {
    matrix: [x, 0, 0, 0, 0, y, 0, 0, shearX, shearY, z, -1, 0, 0, shift, 0],
    inverse: [1 / x, 0, 0, 0, 0, 1 / y, 0, 0, 0, 0, 0, 1 / shift, shearX / x, shearY / y, -1, z / shift],
  };
}

const BLACK = [0, 0, 0, 1];

/** OpenGL's nonzero initial state. The first matching pattern applies. */
const INITIAL_VALUES: [RegExp, number[]][] = [
  [/^gl_NormalMatrix/, [1, 0, 0, 0, 1, 0, 0, 0, 1]],
  [/^gl_NormalScale|\.(far|diff|density|end|scale|constantAttenuation|size|fadeThresholdSize)$/, [1]],
  [/^gl_LightSource\[0\]\.(diffuse|specular)$/, [1, 1, 1, 1]],
  [/Material\.ambient$|^gl_LightModel\.ambient$/, [0.2, 0.2, 0.2, 1]],
  [/Material\.diffuse$|LightProduct\[0\]\.diffuse$/, [0.8, 0.8, 0.8, 1]],
  [/\.sceneColor$/, [0.04, 0.04, 0.04, 1]],
  [/\.(ambient|diffuse|specular|emission)$/, BLACK],
  [/\.(position|halfVector)$/, [0, 0, 1, 0]],
  [/\.spotDirection$/, [0, 0, -1]],
  [/\.spotCutoff$/, [180]],
  [/\.spotCosCutoff$/, [-1]],
];

/** The components of one scalar, vector or matrix of the built-in state, by its full name. */
export function getBuiltInValue(name: string, projection: Projection, clipPlanes: number[][]): readonly number[] {
  const matrix = /^gl_(ModelView|Projection|ModelViewProjection|Texture)Matrix(Inverse)?(Transpose)?/.exec(name);
  if (matrix !== null) {
    const [, matrixName, inverse, transpose] = matrix;
    const value = matrixName.endsWith("Projection") ? projection[inverse ? "inverse" : "matrix"] : IDENTITY;
    return transpose ? value.map((_, i) => value[(i % 4) * 4 + (i >> 2)]) : value;
  }
  const plane = /^gl_ClipPlane\[(\d)\]/.exec(name);
  if (plane !== null) return clipPlanes[Number(plane[1])] ?? [];
  return INITIAL_VALUES.find(([pattern]) => pattern.test(name))?.[1] ?? [];
}
