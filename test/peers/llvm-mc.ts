import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Assembles Polaris10 assembly with llvm-mc, and returns the code words with branches resolved. */
export function assemble(text: string): Uint32Array {
  const directory = mkdtempSync(join(tmpdir(), "nirlab-mc-"));
  try {
    const object = join(directory, "code.o");
    const flags = ["-arch=amdgcn", "-mcpu=polaris10", "-filetype=obj", "-o", object];
    const { status, stderr, error } = spawnSync("llvm-mc-15", flags, { input: text, encoding: "utf8" });
    if (status !== 0 || stderr !== "") throw error ?? new Error(stderr.slice(0, 2000));
    return readTextSection(readFileSync(object));
  } finally {
    rmSync(directory, { recursive: true });
  }
}

const SHF_EXECINSTR = 4n;

function readTextSection(elf: Buffer): Uint32Array {
  let header = Number(elf.readBigUInt64LE(0x28));
  while ((elf.readBigUInt64LE(header + 8) & SHF_EXECINSTR) === 0n) header += elf.readUInt16LE(0x3a);
  const [start, size] = [0x18, 0x20].map((field) => Number(elf.readBigUInt64LE(header + field)));
  return Uint32Array.from({ length: size / 4 }, (_, word) => elf.readUInt32LE(start + 4 * word));
}
