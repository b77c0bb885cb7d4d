import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Store } from "../../compiler/cache/store.ts";
import { createTemporaryDirectory } from "../nirlab.ts";

const directory = createTemporaryDirectory();
const maxBytes = 1 << 20;
const createKeys = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

/** Looks up each key and stores the missing ones, in batches as the workers do. Returns the keys that were found. */
function runCorpus(name, keys, options) {
  const location = { path: join(directory, name), maxBytes };
  const found = [];
  {
    using owner = new Store(location);
    for (let start = 0; start < keys.length; start += 10) {
      using store = new Store(location);
      for (const key of keys.slice(start, start + 10)) {
        if (store.get(key) === key.padEnd(1000)) found.push(key);
        else store.set(key, key.padEnd(1000), options);
      }
    }
    owner.evict();
  }
  expect(statSync(location.path).size).toBeLessThan(1.05 * maxBytes);
  return found;
}

test("a corpus that exceeds the store still gets hits in every later run", () => {
  const keys = createKeys("a", 3000);
  expect(runCorpus("large", keys)).toEqual([]);
  for (let run = 0; run < 3; run++) expect(runCorpus("large", keys).length).toBeGreaterThan(350);
});

test("a full store evicts its oldest entries for a new corpus", () => {
  runCorpus("full", createKeys("old", 3000));
  for (const prefix of ["a", "b", "c"]) {
    const keys = createKeys(prefix, 150);
    expect(runCorpus("full", keys)).toEqual([]);
    expect(runCorpus("full", keys)).toEqual(keys);
  }
});

test("intermediate results leave room for final ones", () => {
  const location = { path: join(directory, "intermediate"), maxBytes };
  for (const key of [...createKeys("state", 100), "final"]) {
    using store = new Store(location);
    store.set(key, key.padEnd(20_000), { isIntermediate: key !== "final" });
  }
  using store = new Store(location);
  expect(["state0", "state99", "final"].map((key) => store.get(key)?.length)).toEqual([20_000, undefined, 20_000]);
});
