/**
 * A key-value store in SQLite, shared by threads and processes. A key is the hash of every input of its value, so an
 * entry is never updated or invalidated. A store that is missing, damaged, locked or read-only gives misses, not errors.
 */
import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync, type StatementSync } from "node:sqlite";
import { deserialize, serialize } from "node:v8";
import { crc32 } from "node:zlib";
import { getCacheDirectory } from "./directory.ts";

/** Plain data with which another thread opens the same store. */
export interface StoreLocation {
  readonly path: string;
  readonly maxBytes: number;
}

const MAX_DISK_BYTES = 512 << 20;
const MAX_MEMORY_BYTES = 96 << 20;
/** Eviction leaves this share of `maxBytes` in use. */
const EVICTION_TARGET = 0.625;
/** Intermediate results are large and cheap to recompute, so they leave the rest of the store to final results. */
const INTERMEDIATE_LIMIT = 0.75;
const BUSY_TIMEOUT_MS = 5000;
const [SQLITE_CORRUPT, SQLITE_NOTADB] = [11, 26];

/** The rowid gives the insertion order. SQLite does not checksum values. */
const SCHEMA = `
  PRAGMA journal_mode = WAL;
  CREATE TABLE IF NOT EXISTS entries (key TEXT NOT NULL UNIQUE, checksum INTEGER NOT NULL, value NOT NULL)`;

export class Store implements Disposable {
  readonly location: StoreLocation;
  hitCount = 0;
  private readonly pendingWrites = new Map<string, string | Uint8Array>();
  private database: DatabaseSync | undefined;
  private select: StatementSync | undefined;

  /** Opens the store in the cache directory, or an empty one in memory if that fails. */
  static openOnDisk(): Store {
    const location = { path: join(getCacheDirectory(), "results.sqlite"), maxBytes: MAX_DISK_BYTES };
    // The first attempt may have removed a damaged file, or lost a race to create it.
    for (let attempt = 0; attempt < 2; attempt++) {
      const store = new Store(location, () => mkdirSync(getCacheDirectory(), { recursive: true }));
      if (store.database !== undefined) return store;
    }
    return Store.openInMemory();
  }

  /** A store that all threads of this process can open, until the last one closes it. */
  static openInMemory(): Store {
    return new Store({ path: `file:/${randomUUID()}?vfs=memdb`, maxBytes: MAX_MEMORY_BYTES });
  }

  constructor(location: StoreLocation, prepareDirectory?: () => void) {
    this.location = location;
    this.tryDatabase(() => {
      prepareDirectory?.();
      this.database = new DatabaseSync(location.path, { timeout: BUSY_TIMEOUT_MS });
      // A power loss can then damage the file, which costs only a recompile.
      this.database.exec(`PRAGMA synchronous = OFF; ${SCHEMA}`);
      this.select = this.database.prepare("SELECT checksum, value FROM entries WHERE key = ?");
    });
  }

  get<Value>(key: string): Value | undefined {
    const row = this.tryDatabase(() => this.select?.get(key)) as
      | { checksum: number; value: string | Uint8Array }
      | undefined;
    if (row === undefined || row.checksum !== computeChecksum(key, row.value)) return undefined;
    this.hitCount++;
    return typeof row.value === "string" ? JSON.parse(row.value) : deserialize(row.value);
  }

  /**
   * The entry becomes visible when this store is disposed. A full store drops it, so a large corpus keeps its start.
   * An intermediate result may hold typed arrays. A final one is stored as JSON, which parses twice as fast.
   */
  set(key: string, value: unknown, { isIntermediate = false } = {}): void {
    this.pendingWrites.set(key, isIntermediate ? serialize(value) : JSON.stringify(value));
  }

  /** Deletes the oldest entries if the store is nearly full. Call it after a run, so that the next has room. */
  evict(): void {
    this.tryDatabase(() => {
      const { database } = this;
      if (database === undefined || this.getFillRatio(database) < INTERMEDIATE_LIMIT) return;
      const deleteOldest = database.prepare(
        "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries ORDER BY rowid LIMIT ?)",
      );
      const rowCount = Number(database.prepare("SELECT count(*) AS count FROM entries").get()?.count);
      while (this.getFillRatio(database) > EVICTION_TARGET && deleteOldest.run(Math.ceil(rowCount / 50)).changes > 0);
    });
  }

  /** Writes the new entries in one transaction, and closes the connection. */
  [Symbol.dispose](): void {
    this.tryDatabase(() => this.writePending());
    this.close();
  }

  private writePending(): void {
    const { database } = this;
    if (database === undefined || this.pendingWrites.size === 0) return;
    database.exec("BEGIN IMMEDIATE");
    const fillRatio = this.getFillRatio(database);
    const insert = database.prepare("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)");
    for (const [key, value] of this.pendingWrites) {
      if (fillRatio < (typeof value === "string" ? 1 : INTERMEDIATE_LIMIT))
        insert.run(key, computeChecksum(key, value), value);
    }
    database.exec("COMMIT");
  }

  private getFillRatio(database: DatabaseSync): number {
    const query = `SELECT (page_count - freelist_count) * page_size AS bytes
      FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
    return Number(database.prepare(query).get()?.bytes) / this.location.maxBytes;
  }

  /** After an error of SQLite or of the file system, the store stays closed, and a damaged file is deleted. */
  private tryDatabase<Result>(action: () => Result): Result | undefined {
    try {
      return action();
    } catch (error) {
      if (!(error instanceof Error && ("errcode" in error || "syscall" in error))) throw error;
      this.close();
      if ("errcode" in error && [SQLITE_CORRUPT, SQLITE_NOTADB].includes(Number(error.errcode) & 0xff)) {
        for (const suffix of ["", "-wal", "-shm"]) this.tryDatabase(() => rmSync(this.location.path + suffix));
      }
      return undefined;
    }
  }

  private close(): void {
    this.database?.close();
    this.database = this.select = undefined;
  }
}

function computeChecksum(key: string, value: string | Uint8Array): number {
  return crc32(value, crc32(key));
}
