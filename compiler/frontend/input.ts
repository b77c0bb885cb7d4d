import type { Program } from "../ir/shader.ts";
import type { GlslOptions } from "./glsl/syntax/preprocessor.ts";

export interface ReadOptions extends GlslOptions {
  /** Values for SPIR-V specialization constants, by SpecId. Other constants keep their defaults. */
  readonly specialisation?: Readonly<Record<number, number | bigint | boolean>>;
}

/** One program of a file. It is read on demand, so that an invalid program does not affect the others. */
export interface InputEntry {
  /** The file name, followed by a colon and the program's name if the file can contain several. */
  readonly name: string;
  /** Returns a new copy on each call. Throws an `InputError` if the program is invalid or unsupported. */
  read(): Program;
}

export interface Input {
  readonly entries: readonly InputEntry[];
  /** Reports of unreadable data, such as the end of a truncated archive. Each names the file. */
  readonly warnings: readonly string[];
}
