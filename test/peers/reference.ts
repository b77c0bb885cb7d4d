import { readdirSync } from "node:fs";
import { join } from "node:path";

export const reference = process.env.NIRLAB_REFERENCE;

/** Every `stride`th file of a directory of the reference corpus, or under `npm run sweep` all of them. */
export function sampleCorpus(directory, extension, stride) {
  const root = join(reference ?? "", "corpus", directory);
  const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(extension));
  const step = process.env.NIRLAB_SWEEP ? 1 : stride;
  return files.sort().flatMap((file, index) => (index % step === 0 ? [join(root, file)] : []));
}
