/** A file's programs partway through a pipeline, in memory or serialized for the cache and other threads. */
import type { DependencySet } from "../cache/dependency-set.ts";
import { deserializeShader } from "../ir/deserialize.ts";
import { serializeShader } from "../ir/serialize.ts";
import type { Program, Shader } from "../ir/shader.ts";
import { createFailure, type Failure } from "../session/errors.ts";
import { type ReadSettings, readSource } from "../session/read.ts";

export interface SourceFile {
  readonly file: string;
  readonly bytes: Uint8Array;
  readonly settings: ReadSettings;
  /** Identifies the other fields in cache keys. It is absent if no cache is in use. */
  readonly hash?: string;
}

/** What every result for a file has. It is cached only without failures and includes. */
export interface FileResult {
  readonly failures: readonly Failure[];
  /** The result depends on files other than the source. */
  readonly hasIncludes: boolean;
}

export interface ProgramState<Stage = Shader> {
  readonly name: string;
  readonly shaders: Stage[];
  /** An added pass has made progress. */
  readonly isChanged: boolean;
  /** Of the passes so far, if they were recorded. */
  readonly dependencies?: DependencySet;
}

export interface FileState<Stage = Shader> extends FileResult {
  readonly programs: readonly ProgramState<Stage>[];
}

export type SerializedFile = FileState<Uint8Array>;

export function isCacheable({ failures, hasIncludes }: FileResult): boolean {
  return failures.length === 0 && !hasIncludes;
}

export function readFileState({ file, bytes, settings }: SourceFile): FileState {
  const { programs, failures, hasIncludes } = readSource(file, bytes, settings);
  return {
    programs: programs.map((program) => ({ ...program, isChanged: false })),
    failures: failures.map(({ name, error }) => createFailure(name, error)),
    hasIncludes,
  };
}

export function serializeFile(state: FileState): SerializedFile {
  return mapShaders(state, (shader) => serializeShader(shader));
}

export function deserializeFile(state: SerializedFile): FileState {
  return mapShaders(state, (bytes) => deserializeShader(bytes));
}

function mapShaders<From, To>(state: FileState<From>, convert: (shader: From) => To): FileState<To> {
  return { ...state, programs: state.programs.map((entry) => ({ ...entry, shaders: entry.shaders.map(convert) })) };
}

/** Maps each program. One that throws becomes a failure, and the others continue. */
export function mapPrograms<Result>(
  state: FileState,
  transform: (program: ProgramState) => Result,
): FileResult & { programs: Result[] } {
  const programs: Result[] = [];
  const failures = [...state.failures];
  for (const program of state.programs) {
    try {
      programs.push(transform(program));
    } catch (error) {
      failures.push(createFailure(program.name, error));
    }
  }
  return { programs, failures, hasIncludes: state.hasIncludes };
}

export function findProgram({ programs }: FileState, name: string): Program | undefined {
  return programs.find((program) => program.name === name);
}
