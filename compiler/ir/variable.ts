import { Inspectable, paragraph, VIEW, type View } from "../view/index.ts";
import type { Bits } from "./numbers.ts";
import type { Type } from "./types.ts";

/** A storage class. Samplers and default-block uniforms are "uniform"; "global" and "constant" are OpenCL memory. */
export type VariableMode =
  | "shader_in"
  | "shader_out"
  | "uniform"
  | "push_const"
  | "ubo"
  | "ssbo"
  | "image"
  | "shared"
  | "system"
  | "shader_temp"
  | "function_temp"
  | "global"
  | "constant"
  | "generic";

export const READ_ONLY_MODES: VariableMode[] = ["shader_in", "uniform", "ubo", "push_const", "constant", "system"];

export type InterpMode = "none" | "smooth" | "flat" | "noperspective";

/** Memory access qualifier flags. */
export const Access = {
  coherent: 1,
  restrict: 2,
  volatile: 4,
  readonly: 8,
  writeonly: 16,
  nonUniform: 32,
  reorderable: 64,
  speculatable: 128,
} as const;

/** A value of any type: `values` for a scalar or vector, `elements` for a matrix's columns, an array or a struct. */
export interface Constant {
  readonly values: readonly Bits[];
  readonly elements: readonly Constant[];
}

export class Variable extends Inspectable {
  readonly kind = "variable";
  /** Unique in its shader and never reused. It is 0 until the variable is added to a shader. */
  id = 0;
  /** The source line of its declaration, or 0. */
  origin = 0;
  /** An input's or output's slot (see locations.ts), or -1. */
  location = -1;
  /** The first component within the `location` slot. */
  component = 0;
  /**
   * After lowering: a byte offset for default-block uniforms and shared memory, or a block's or handle's base index.
   */
  driverLocation = -1;
  /** The explicit binding, or -1. */
  binding = -1;
  descriptorSet = 0;
  /** An atomic counter's byte offset in its buffer. */
  offset = 0;
  /** A fragment output's dual-source blend index, or an input attachment's index. */
  index = 0;
  interpolation: InterpMode = "none";
  centroid = false;
  sample = false;
  patch = false;
  invariant = false;
  /** An array of scalars that packs four to a slot, as gl_ClipDistance does. */
  compact = false;
  /** A fragment output whose loads read the framebuffer until it is first stored. */
  fbFetch = false;
  /** Prevents the linker from removing the variable, as for transform feedback. */
  alwaysActive = false;
  precision: "" | "lowp" | "mediump" | "highp" = "";
  access = 0;
  /** An image's format as Mesa names it, such as "r8g8b8a8_unorm". */
  format = "none";
  /** The initial value of a temporary, or the default value of a uniform. */
  initializer: Constant | null = null;
  mode: VariableMode;
  type: Type;
  name: string;

  constructor(mode: VariableMode, type: Type, name: string) {
    super();
    this.mode = mode;
    this.type = type;
    this.name = name;
  }

  /** A copy with the same id. */
  clone(): Variable {
    return Object.assign(new Variable(this.mode, this.type, this.name), this);
  }

  [VIEW](): View {
    return paragraph(`decl_var ${this.mode} ${this.type.name} ${this.name}`);
  }
}
