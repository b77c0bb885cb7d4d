/** A small assembler, so that the tests of the SPIR-V reader need no external tool. */
import { readPrograms } from "../../../compiler/frontend/index.ts";
import { floatToBits } from "../../../compiler/ir/numbers.ts";
import * as grammar from "../../../compiler/spirv/grammar.ts";

/** Assembles spirv-as syntax, except that an enumerant has its table (`StorageClass.Input`) and a float has a point. */
export function assemble(text) {
  const ids = new Map();
  const encodeToken = (token) => {
    if (token.startsWith("%")) return [ids.get(token) ?? ids.set(token, ids.size + 1).size];
    if (token.startsWith('"')) {
      const bytes = Buffer.from(token.slice(1, -1));
      const padded = new Uint32Array((bytes.length >> 2) + 1);
      bytes.copy(Buffer.from(padded.buffer));
      return [...padded];
    }
    if (/^-?\d/.test(token)) return [token.includes(".") ? floatToBits(Number(token)) : Number(token)];
    const [table, name] = token.split(".");
    // biome-ignore lint/performance/noDynamicNamespaceImportAccess: every table can be named
    return [grammar[table]?.[name] ?? fail(token)];
  };
  const words = text.split(/[\n;]/).flatMap((line) => {
    const tokens = line.match(/"[^"]*"|\S+/g);
    if (tokens === null) return [];
    const result = tokens[1] === "=" ? tokens.splice(0, 2)[0] : null;
    const opcode = grammar.Op[tokens[0].slice(2)] ?? fail(tokens[0]);
    if (result !== null) tokens.splice(grammar.opcodesWithType.includes(opcode) ? 2 : 1, 0, result);
    const operands = tokens.slice(1).flatMap(encodeToken);
    return [((operands.length + 1) << 16) | opcode, ...operands];
  });
  return Buffer.from(Uint32Array.from([0x07230203, 0x10300, 0, ids.size + 1, 0].concat(words)).buffer);
}

function fail(token) {
  throw new Error(`unknown ${token}`);
}

export function readSpirvShader(text, options = {}) {
  return readPrograms("test.spv", assemble(text), options)[0].shaders[0];
}

/** A vertex shader with the int input `seed` and the int output `result`. `body` contains main's blocks. */
export function buildVertexModule({ declarations = "", body, functions = "" }) {
  return `
    OpCapability Capability.Shader
    %glsl = OpExtInstImport "GLSL.std.450"
    OpMemoryModel AddressingModel.Logical 1
    OpEntryPoint ExecutionModel.Vertex %main "main" %seed %result
    OpName %seed "seed"; OpDecorate %seed Decoration.Location 0
    OpName %result "result"; OpDecorate %result Decoration.Location 0
    %void = OpTypeVoid; %bool = OpTypeBool; %int = OpTypeInt 32 1; %float = OpTypeFloat 32
    %action = OpTypeFunction %void
    %input = OpTypePointer StorageClass.Input %int; %seed = OpVariable %input StorageClass.Input
    %output = OpTypePointer StorageClass.Output %int; %result = OpVariable %output StorageClass.Output
    %local = OpTypePointer StorageClass.Function %int
    ${Array.from({ length: 32 }, (_, value) => `%c${value} = OpConstant %int ${value}`).join(";")}
    ${declarations}
    %main = OpFunction %void 0 %action
    ${body}
    OpFunctionEnd
    ${functions}`;
}

/** One record of a Fossilize archive. */
export function buildRecord(tag, hash, data, { compression = 1, rawSize = data.length, checksum = 0 } = {}) {
  const key = tag.toString(16).padStart(24, "0") + hash.toString(16).padStart(16, "0");
  const sizes = Uint32Array.of(data.length, compression, checksum, rawSize);
  return Buffer.concat([Buffer.from(key), Buffer.from(sizes.buffer), data]);
}

export function encodeModule(spirv) {
  const bytes = [];
  for (let offset = 0; offset < spirv.length; offset += 4) {
    let word = spirv.readUInt32LE(offset);
    for (; word > 0x7f; word >>>= 7) bytes.push((word & 0x7f) | 0x80);
    bytes.push(word);
  }
  return Buffer.concat([Buffer.from('{"version":6}\0'), Buffer.from(bytes)]);
}

export function buildArchive(...records) {
  return Buffer.concat([Buffer.from("\x81FOSSILIZEDB\0\0\0\x06", "latin1"), ...records]);
}
