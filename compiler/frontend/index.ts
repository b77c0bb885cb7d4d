/** Detects the format of an input file, and dispatches to its front end. */
import { InputError } from "../ir/errors.ts";
import type { Program } from "../ir/shader.ts";
import { isFossilize, openArchive } from "./fossilize/index.ts";
import { GLSL_FILE, openGlsl, openShaderTest } from "./glsl/files.ts";
import type { Input, InputEntry, ReadOptions } from "./input.ts";
import { inputLimits } from "./limits.ts";
import { parseShader, splitShaders } from "./nir/index.ts";
import { isSpirv, openSpirv, toWords } from "./spirv/index.ts";

export type { Input, InputEntry, ReadOptions };

interface Format {
  /** Matches the format's file names. */
  readonly pattern: RegExp;
  /** Detects the format by content, for a file whose name matches no pattern. */
  readonly matchesContent?: (bytes: Buffer) => boolean;
  open(file: string, bytes: Buffer, options: ReadOptions): Input;
}

const EMPTY_FILE_ERROR = "the file is empty, and so has no main()";

const formats: readonly Format[] = [
  { pattern: /\.shader_test$/i, open: openShaderTest },
  { pattern: GLSL_FILE, open: openGlsl },
  { pattern: /\.(spv|spirv)$/i, matchesContent: isSpirv, open: openModule },
  { pattern: /\.foz$/i, matchesContent: isFossilize, open: openFossilize },
  { pattern: /\.nir$/i, matchesContent: (bytes) => bytes.includes("shader: MESA_SHADER_"), open: openNir },
];

/** Whether a directory scan should include `file`. */
export function isShaderFile(file: string): boolean {
  return formats.some((format) => format.pattern.test(file));
}

/** Lists a file's programs without reading them. Throws an `InputError` if the file as a whole is unreadable. */
export function openInput(file: string, bytes: Uint8Array, options: ReadOptions = {}): Input {
  if (bytes.length > inputLimits.fileSize) {
    throw new InputError(`the file is larger than ${inputLimits.fileSize >> 20} MB`, { file });
  }
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const format =
    formats.find((entry) => entry.pattern.test(file)) ?? formats.find((entry) => entry.matchesContent?.(buffer));
  if (format !== undefined) return format.open(file, buffer, options);
  const extensions = ".shader_test, .vert, .tesc, .tese, .geom, .frag, .comp (or name.frag.glsl), .spv, .foz and .nir";
  throw new InputError(`unknown file type: expected one of ${extensions}`, { file });
}

/** Reads all programs in a file. Throws at the first invalid program. */
export function readPrograms(file: string, bytes: Uint8Array, options: ReadOptions = {}): Program[] {
  return openInput(file, bytes, options).entries.map((entry) => entry.read());
}

function openModule(file: string, bytes: Buffer, options: ReadOptions): Input {
  if (bytes.length === 0) throw new InputError(EMPTY_FILE_ERROR, { file });
  return { entries: openSpirv(toWords(bytes, file), file, options), warnings: [] };
}

function openFossilize(file: string, bytes: Buffer, options: ReadOptions): Input {
  if (bytes.length === 0) throw new InputError(EMPTY_FILE_ERROR, { file });
  const { modules, warning } = openArchive(bytes, file);
  if (modules.length === 0 && warning === null)
    throw new InputError("the archive has no shader module, and so no main()", { file });
  const entries = modules.flatMap(({ hash, readWords }) => {
    const name = `${file}:${hash}`;
    const open = (): InputEntry[] => openSpirv(readWords(), name, options);
    // A module is decompressed again when it is read, so that a large archive is never entirely in memory.
    const createLazyEntry = (name: string, index: number): InputEntry => ({ name, read: () => open()[index].read() });
    try {
      return open().map((entry, index) => createLazyEntry(entry.name, index));
    } catch (error) {
      if (error instanceof InputError) return [createLazyEntry(name, 0)];
      throw error;
    }
  });
  return { entries, warnings: warning === null ? [] : [warning] };
}

function openNir(file: string, bytes: Uint8Array): Input {
  const entries = splitShaders(new TextDecoder().decode(bytes), file).map((text, _, shaderTexts) => {
    const name = shaderTexts.length === 1 ? file : `${file}:${text.firstLine}`;
    return { name, read: () => ({ name, shaders: [parseShader(text, file)] }) };
  });
  return { entries, warnings: [] };
}
