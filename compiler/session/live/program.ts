import { writeFileSync } from "node:fs";
import { parseShaderTest } from "../../frontend/shader-test/index.ts";
import { InputError } from "../../ir/errors.ts";
import type { Stage } from "../../ir/shader.ts";
import { type CheckOptions, checkPipeline, type RenderOptions, renderProgram } from "../../verify/index.ts";
import { fold, formatCount, heading, type ImageView, stack, VIEW, type View, Viewable } from "../../view/index.ts";
import { CheckReport } from "../check.ts";
import { withErrorLocation } from "../errors.ts";
import { type TargetOrPipeline, toPipeline } from "../pipelines.ts";
import { Compilable } from "./compilable.ts";
import type { Source } from "./compiled.ts";
import type { Linkage, LiveShader } from "./shader.ts";

/** An image rendered by a program. */
export class Picture extends Viewable {
  readonly width: number;
  readonly height: number;
  /** The picture as a PNG file. */
  readonly png: Uint8Array;
  private readonly image: ImageView;

  constructor(image: ImageView) {
    super();
    this.image = image;
    this.width = image.width;
    this.height = image.height;
    this.png = image.png;
  }

  /** One pixel's red, green, blue and alpha, from 0 to 255. Rows count from the top. */
  pixel(x: number, y: number): number[] {
    const offset = 4 * (y * this.width + x);
    return [...this.image.rgba.subarray(offset, offset + 4)];
  }

  /** Writes the picture to `path` as a PNG file. */
  save(path: string): void {
    writeFileSync(path, this.png);
  }

  [VIEW](): View {
    return this.image;
  }
}

/** Live shaders that are linked together. */
export class LiveProgram extends Compilable<LiveShader> {
  readonly name: string;
  /** In stage order. */
  readonly shaders: readonly LiveShader[];
  private readonly linkage: Linkage;

  constructor(linkage: Linkage) {
    super();
    this.linkage = linkage;
    this.name = linkage.name;
    this.shaders = linkage.shaders;
  }

  get vertex(): LiveShader {
    return this.stage("vertex");
  }

  get fragment(): LiveShader {
    return this.stage("fragment");
  }

  get compute(): LiveShader {
    return this.stage("compute");
  }

  /** Returns the shader for `stage`. */
  stage(stage: Stage): LiveShader {
    const shader = this.shaders.find((candidate) => candidate.stage === stage);
    if (shader !== undefined) return shader;
    const available = this.shaders.map((other) => other.stage).join(" and ");
    throw new InputError(`there is no ${stage} shader, only ${available}`, { file: this.name });
  }

  /** Tests the program against the output of a pipeline's NIR passes or, with `machine`, against its machine code. */
  check(target?: TargetOrPipeline, options: CheckOptions & { machine?: boolean } = {}): CheckReport {
    const { program } = this.getSource();
    return withErrorLocation(() => new CheckReport(checkPipeline(program, toPipeline(target), options)));
  }

  /** Renders the draws in the `[test]` section, or one full-screen rectangle if there are none. */
  render(options: Omit<RenderOptions, "test"> = {}): Picture {
    const test = this.name.endsWith(".shader_test") ? parseShaderTest(this.linkage.text, this.name) : undefined;
    return new Picture(renderProgram(this.getSource().program, { ...options, test }));
  }

  /** The NIR text of each stage. */
  override toString(): string {
    return this.shaders.join("\n");
  }

  [VIEW](): View {
    const stages = this.shaders.map((s) => fold(`.${s.stage}: ${formatCount(s.size, "instruction")}`, s[VIEW]()));
    return stack(heading(this.name), ...stages);
  }

  /** @internal */
  getSource(): Source<LiveShader> {
    return { ...this.shaders[0].getSource(), stage: undefined };
  }
}
