import { getInfoKey } from "../../ir/print-attributes.ts";
import { Shader, type Stage, stages } from "../../ir/shader.ts";
import type { ShaderInfo } from "../../ir/shader-info.ts";
import { parseInteger, type Scanner } from "./scanner.ts";

export interface Header {
  readonly shader: Shader;
  readonly lineCount: number;
  /** Whether Mesa printed the text, in which case the information that Mesa omits must be inferred. */
  readonly isMesaDump: boolean;
}

const KEY = /([a-z]\w*): */y;
const DEPTH_LAYOUTS = ["none", "any", "greater", "less", "unchanged"];

/** Parses the leading `key: value` lines. Without a `shader:` line, the stage is fragment. */
export function parseHeader(lines: readonly Scanner[]): Header {
  let shader = new Shader("fragment");
  let isMesaDump = false;
  let lineCount = 0;
  const fields = new Map((Object.keys(shader.info) as (keyof ShaderInfo)[]).map((name) => [getInfoKey(name), name]));
  for (const line of lines) {
    const key = line.match(KEY)?.[1];
    if (key === undefined) break;
    lineCount++;
    const value = line.text.slice(line.position).trim();
    const field = fields.get(key);
    const parsed = field === undefined ? null : parseField(shader.info, field, value);
    if (key === "shader") shader = new Shader(parseStage(line, value));
    else if (key === "name") shader.name = value;
    else if (key === "constant_data") shader.constantData = parseHex(line, value);
    // The hash is dropped, because the first pass invalidates it.
    else if (key === "source_blake3" || key === "source_sha1") isMesaDump = true;
    else if (field === undefined || parsed === null) shader.info.unparsed.push(`${key}: ${value}`);
    else Object.assign(shader.info, { [field]: parsed });
  }
  return { shader, lineCount, isMesaDump };
}

function parseStage(line: Scanner, value: string): Stage {
  const name = value.replace("MESA_SHADER_", "").toLowerCase();
  const reason = `${name} shaders are not supported; the stages are ${stages.join(", ")}`;
  return stages.find((stage) => stage === name) ?? line.failUnsupported(reason, line.position);
}

function parseHex(line: Scanner, value: string): Uint8Array {
  const bytes = Buffer.from(value, "hex");
  if (bytes.length * 2 !== value.length) line.failExpected("pairs of hexadecimal digits");
  return new Uint8Array(bytes);
}

/** Returns null if `text` is not a valid value of `field`. */
function parseField(info: ShaderInfo, field: keyof ShaderInfo, text: string): unknown {
  if (field === "workgroupSize") {
    const sizes = text.split(",").map((part) => parseInteger(part.trim()) ?? -1);
    return sizes.length === 3 && sizes.every((size) => size >= 0) ? sizes : null;
  }
  if (field === "depthLayout") return DEPTH_LAYOUTS.includes(text) ? text : (DEPTH_LAYOUTS[Number(text)] ?? null);
  const type = typeof info[field];
  if (type === "boolean") return text === "true";
  if (type === "number") return parseInteger(text);
  return type === "string" ? text.toLowerCase() : null;
}
