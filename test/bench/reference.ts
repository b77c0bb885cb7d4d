// The corpora and Mesa's timer, from the directory that NIRLAB_REFERENCE names.
import { join, resolve } from "node:path";
import { timeCommand } from "./measure.ts";

export const REFERENCE = resolve(process.env.NIRLAB_REFERENCE ?? "");
export const SHADER_DB = join(REFERENCE, "corpus/shader-db/shaders");
export const UBERSHADERS = join(SHADER_DB, "dolphin/ubershaders");

/** Mesa runs here only for Polaris10. These are its measured times for each target, as multiples of that one. */
export const MESA_FACTORS = { skl: 1.99, ivb: 2.48, snb: 1.38, polaris10: 1 };
export const MESA_UBERSHADER_FACTOR = 1.64;

/** Mesa's CPU seconds for Polaris10, on one thread with its cache off. */
export function timeMesa(path: string): number {
  const { stderr } = timeCommand([join(REFERENCE, "tools/mesa-run"), path]);
  return Number(/([\d.]+) CPU seconds/.exec(stderr)?.[1]);
}

const measured = new Map<string, number>();

/** `timeMesa`, memoized. */
export function getMesaSeconds(path: string): number {
  if (!measured.has(path)) measured.set(path, timeMesa(path));
  return measured.get(path);
}
