/** The commands that set and query uniforms, in the default block or in named blocks. */
import type { TableEntry } from "../../execute/resources.ts";
import { findRef, getComponentOffsets, storeBits, type ValueRef } from "../../execute/values.ts";
import { type Bits, encode } from "../../ir/numbers.ts";
import { getChildType, stripArrays, type Type } from "../../ir/types.ts";
import { type Arguments, type Commands, TestFailure, TestSkip } from "./command.ts";
import type { Session } from "./session.ts";

export const uniformCommands: Commands = {
  uniform(session, args) {
    const typeName = args.readWord();
    const name = args.readWord();
    const values = readComponents(typeName, args);
    const member = findBlockMember(session, name, session.blockElement);
    const buffer = member && session.getUniformBuffer(member.entry);
    const targets = buffer ? [{ ref: member.ref, memory: buffer }] : session.findUniform(name);
    for (const { ref, memory } of targets) {
      const type = stripArrays(ref.type);
      const offsets = getComponentOffsets(type, ref.offset);
      // Piglit copies into a block without checking types.
      if (member ? offsets.length > values.length : offsets.length !== values.length)
        throw new TestFailure(`${name} has type ${type.name}`);
      for (const [c, offset] of offsets.entries()) {
        const isFloatZero = /^(float|vec)/.test(typeName) && values[c] === 0x80000000;
        storeBits(memory, offset, type.bitSize, type.base === "bool" && isFloatZero ? 0 : values[c]);
      }
    }
    if (targets.length > 0) return;
    if (!session.hasUniform(name)) throw new TestFailure(`the program has no uniform ${name}`);
    session.units.set(name, Number(values[0]));
  },
  "ubo array index"(session, args) {
    session.blockElement = args.readInt();
  },
  "active uniform"(session, args) {
    const name = args.readWord();
    const query = args.readChoice(QUERIES);
    const expected = args.readWord();
    const member = findBlockMember(session, name, 0);
    if (member === undefined) throw new TestSkip("a query of a uniform outside a block");
    const observed = String(query(member.ref));
    if (observed !== expected) throw new TestFailure(`the value is ${observed}`);
  },
};

type BlockMember = { entry: TableEntry; ref: ValueRef };

const TYPE_NAME = /^(?:(float|double|u?int(?:64_t)?)|(|d|[iu](?:64)?)vec([234])|(d?)mat([234])(?:x([234]))?)$/;

/** As in piglit, omitted components are zero. */
function readComponents(typeName: string, args: Arguments): Bits[] {
  const match = TYPE_NAME.exec(typeName);
  if (match === null) throw new TestSkip(`uniforms of type ${typeName}`);
  const [, scalar, , size = "1", , columns = "1", rows = columns] = match;
  const readComponent = (_: unknown, component: number): Bits => {
    if (component > 0 && args.remaining === 0) return 0;
    if (typeName.startsWith("d")) return encode("float", args.readFloat(), 64);
    if (typeName.includes("64")) return args.readBigInt();
    return args.readBits(scalar === "float" || /^(vec|mat)/.test(typeName) ? "float" : "int");
  };
  return Array.from({ length: Number(size) * Number(columns) * Number(rows) }, readComponent);
}

/** A member is named `Block.member`, or just `member` if the block has no instance name. */
function findBlockMember(session: Session, name: string, element: number): BlockMember | undefined {
  for (const entry of session.uniformBlocks) {
    if (entry.element !== (entry.name.endsWith("]") ? element : 0)) continue;
    const roots = [entry.type.name, ""].map((root) => ({ name: root, type: entry.type, offset: 0 }));
    const ref = roots.map((root) => findRef(root, name)).find((found) => found !== undefined);
    if (ref !== undefined) return { entry, ref };
  }
  return undefined;
}

const QUERIES: Record<string, (ref: ValueRef) => number | string> = {
  GL_UNIFORM_OFFSET: ({ offset }) => offset,
  GL_UNIFORM_SIZE: ({ type }) => (type.kind === "array" ? type.length : 1),
  GL_UNIFORM_ARRAY_STRIDE: ({ type }) => (type.kind === "array" ? type.stride : 0),
  GL_UNIFORM_MATRIX_STRIDE: ({ type }) => (stripArrays(type).kind === "matrix" ? stripArrays(type).stride : 0),
  GL_UNIFORM_IS_ROW_MAJOR: ({ type }) => Number(stripArrays(type).rowMajor),
  GL_UNIFORM_TYPE: ({ type }) => getGlTypeName(type),
};

function getGlTypeName(type: Type): string {
  if (type.kind === "array") return getGlTypeName(getChildType(type, 0));
  const scalar = type.base === "uint" ? "GL_UNSIGNED_INT" : `GL_${type.base.toUpperCase()}`;
  if (type.kind === "scalar") return scalar;
  return `${scalar}_${type.kind === "vector" ? "VEC" : "MAT"}${type.name.replace(/^\D+/, "")}`;
}
