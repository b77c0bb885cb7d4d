/**
 * Finds the shader modules in a Fossilize archive. After a 16-byte header, each record is a tag and a hash in 40
 * hexadecimal digits, then four little-endian words (stored size, compression, CRC-32, raw size), then its data.
 */
import { crc32, inflateSync } from "node:zlib";
import { InputError, UnsupportedError } from "../../ir/errors.ts";
import { inputLimits } from "../limits.ts";

export interface ArchivedModule {
  /** The archive's key for the module: 16 hexadecimal digits. */
  readonly hash: string;
  /** Decodes the SPIR-V. Throws an `InputError` if the record is corrupt. */
  readWords(): Uint32Array;
}

export interface Archive {
  readonly modules: readonly ArchivedModule[];
  /** Describes the unread data, if the archive does not end with a complete record. */
  readonly warning: string | null;
}

const MAGIC = Buffer.from("\x81FOSSILIZEDB", "latin1");
const HEADER_SIZE = 16;
const KEY_SIZE = 40;
const RECORD_HEADER_SIZE = KEY_SIZE + 16;
const SHADER_MODULE_TAG = 4;
const RAW = 1;
const DEFLATED = 2;

export function isFossilize(bytes: Buffer): boolean {
  return bytes.subarray(0, MAGIC.length).equals(MAGIC);
}

export function openArchive(bytes: Buffer, file: string): Archive {
  if (!isFossilize(bytes) || bytes.length < HEADER_SIZE) throw new InputError("not a Fossilize archive", { file });
  const version = bytes[HEADER_SIZE - 1];
  if (version !== 5 && version !== 6) {
    throw new UnsupportedError(`Fossilize archives of version ${version} are not supported, only 5 and 6`, { file });
  }

  const modules = new Map<string, ArchivedModule>();
  let warning: string | null = null;
  for (let offset = HEADER_SIZE; offset < bytes.length && warning === null;) {
    const bytesLeft = bytes.length - offset;
    const key = bytes.toString("latin1", offset, offset + KEY_SIZE);
    const size = RECORD_HEADER_SIZE + (bytesLeft < RECORD_HEADER_SIZE ? 0 : bytes.readUInt32LE(offset + KEY_SIZE));
    const isModule = key.length === KEY_SIZE && Number.parseInt(key.slice(0, 24), 16) === SHADER_MODULE_TAG;
    const hash = key.slice(24);
    if (!/^[\da-f]+$/i.test(key)) {
      warning = `${file}: no record begins at byte ${offset}, so the last ${bytesLeft} bytes are ignored`;
    } else if (size > bytesLeft) {
      const recordName = bytesLeft < KEY_SIZE ? "the last record" : "the last record, which is not a shader,";
      const subject = isModule ? `shader module ${hash}` : recordName;
      warning = `${file}: ${subject} is cut short after ${bytesLeft} bytes, at byte ${offset}; the records before it are read`;
    } else if (isModule) {
      const record = bytes.subarray(offset + KEY_SIZE, offset + size);
      modules.set(hash, { hash, readWords: () => decodeModule(record, `${file}:${hash}`) });
    }
    offset += size;
  }
  return { modules: [...modules.values()], warning };
}

/** A module record contains a JSON description, a NUL, then the SPIR-V words in LEB128. */
function decodeModule(record: Buffer, file: string): Uint32Array {
  const data = decompressRecord(record, file);
  const start = data.indexOf(0) + 1;
  if (start === 0) throw new InputError("the record contains a description but no SPIR-V", { file });
  const words = new Uint32Array(data.length - start);
  let wordCount = 0;
  let shift = 0;
  for (let offset = start; offset < data.length; offset++) {
    words[wordCount] |= (data[offset] & 0x7f) << shift;
    if (data[offset] < 0x80) wordCount++;
    shift = data[offset] < 0x80 ? 0 : shift + 7;
  }
  return words.subarray(0, wordCount);
}

function decompressRecord(record: Buffer, file: string): Buffer {
  const [compression, checksum, rawSize] = [4, 8, 12].map((offset) => record.readUInt32LE(offset));
  const stored = record.subarray(16);
  if (Math.max(rawSize, stored.length) > inputLimits.moduleSize) {
    throw new InputError(`the record inflates to more than ${inputLimits.moduleSize >> 20} MB`, { file });
  }
  if (checksum !== 0 && crc32(stored) !== checksum) throw new InputError("corrupt record: CRC-32 mismatch", { file });
  if (compression === RAW) return stored;
  if (compression !== DEFLATED) throw new InputError(`unknown compression type ${compression}`, { file });
  try {
    return inflateSync(stored, { maxOutputLength: rawSize });
  } catch {
    throw new InputError(`corrupt record: the data does not inflate to ${rawSize} bytes`, { file });
  }
}
