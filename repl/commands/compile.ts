// The compile commands. Each maps its options to one library call and prints the result.

import type { Command } from "commander";
import { escapeControls, formatProgress } from "../../compiler/host.ts";
import * as lab from "../../compiler/index.ts";
import { printFailure, printNote, printResult, showStatus } from "./output.ts";

/** The union of all commands' options, as commander names them. */
export interface Options extends lab.ReportOptions {
  readonly target?: string;
  readonly without?: readonly string[];
  readonly with?: readonly string[];
  readonly simd32?: boolean;
  readonly define?: Readonly<Record<string, string>>;
  readonly vulkan?: boolean;
  readonly jobs?: number;
  readonly cache?: boolean;
  readonly passes?: readonly string[];
  readonly syntax?: "mesa" | "iga";
  readonly simd?: number;
  readonly on?: string;
}

export async function run(paths: string[], options: Options): Promise<void> {
  const { footer, notes } = await openCorpus(paths, options).run(await createPipeline(options), { onFile: printFile });
  printResult(footer);
  for (const note of notes) printNote(note);
}

export async function compare(paths: string[], options: Options, command: Command): Promise<void> {
  if (!options.with && !options.without) command.error("error: compare needs --without or --with");
  const { without = [] } = options;
  const standard = await createPipeline({ ...options, with: [], without: [] });
  const after = await createPipeline({ ...options, without: [] });
  // To measure a switch that a module defines, the module must be applied on both sides.
  const isModuleSwitch = without.some((name) => !standard.switches.includes(name));
  const before = (isModuleSwitch ? after : standard).without(...without);
  const table = await openCorpus(paths, options).compare(before, after, options);
  for (const { message } of table.failures) printFailure(message);
  for (const { message } of table.skipped) printNote(`skipped: ${message}`);
  printResult(table.text());
  for (const note of table.notes) printNote(note);
  if (table.miscompiles.length > 0 || table.isEmpty) process.exitCode = 1;
}

export function report(before: string, after: string, options: Options): void {
  printResult(lab.report(before, after, options).text());
}

export async function opt(paths: string[], options: Options): Promise<void> {
  const settings = { passes: options.passes, onFile: printFile };
  await openCorpus(paths, options).optimize(await createPipeline(options), settings);
}

export async function asm(file: string, options: Options): Promise<void> {
  printResult(lab.assembly(file, await createPipeline(options), { ...options, defines: options.define }));
}

export async function test(paths: string[], options: Options): Promise<void> {
  const { summary } = await openCorpus(paths, options).test({ on: options.on, onVerdict: printVerdict });
  printResult(`${summary}\n`);
}

export async function check(paths: string[], options: Options): Promise<void> {
  const settings = { machine: options.target !== undefined, onVerdict: printVerdict };
  const { summary, coverage } = await openCorpus(paths, options).check(await createPipeline(options), settings);
  if (coverage !== "") printResult(`${coverage}\n`);
  printResult(`${summary}\n`);
}

function openCorpus(paths: string[], { jobs, cache, define, vulkan }: Options): lab.Corpus {
  lab.onProgress((progress) => showStatus(formatProgress(progress)));
  return lab.corpus(paths, { jobs, cache, defines: define, vulkan });
}

/** Modules are applied first, so that `--without` can also disable their passes. */
async function createPipeline(options: Options): Promise<lab.Pipeline> {
  let pipeline = lab.pipeline(options.target, options.simd32 ? { simd32: true } : {});
  // A command uses its pipeline immediately, so the workers see the same files and environment.
  for (const path of options.with ?? []) pipeline = await lab.withModule(pipeline, path, { useWorkers: true });
  return pipeline.without(...(options.without ?? []));
}

function printFile({ text, failures, skipped = [] }: lab.FileOutput): void {
  printResult(text);
  for (const { message } of skipped) printNote(`skipped: ${message}`);
  for (const { message } of failures) printFailure(message);
}

function printVerdict({ file, status, message }: lab.Verdict): void {
  const prefix = message.startsWith(file) ? "" : `${file}: `;
  if (status !== "passed") printResult(escapeControls(`${status}: ${prefix}${message}\n`));
  if (status === "failed") process.exitCode = 1;
}
