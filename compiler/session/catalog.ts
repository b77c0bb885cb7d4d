import { listSteps } from "../driver/nodes.ts";
import type { Pass } from "../driver/pass.ts";
import { runPass } from "../driver/step.ts";
import { parseNirLog } from "../frontend/nir/index.ts";
import { passCatalog } from "../passes/index.ts";
import { nirLanguage } from "../passes/language.ts";
import { targets } from "../targets/index.ts";
import { type Cell, hint, paragraph, stack, table, VIEW, type View } from "../view/index.ts";
import { formatLiteral } from "./emit/literals.ts";
import { attachView } from "./list.ts";
import { ProgramSnapshot, ShaderSnapshot, showDiff } from "./live/snapshot.ts";

const MAX_LISTED_SWITCHES = 10;

/**
 * Every built-in NIR pass by name, as in `passes.opt_if`. Displaying the object lists summaries and switches;
 * displaying one pass shows an example. `pipeline(target)` lists a back end's passes.
 */
export const passes: Readonly<Record<string, Pass>> = attachView(
  Object.fromEntries(passCatalog.map(({ pass }) => [pass.name, attachPassView<Pass>(pass)])),
  createCatalogView,
);

/** Attaches a view to `pass` and to every pass derived from it by `with`. */
export function attachPassView<PassType extends Pass>(pass: PassType): PassType {
  const withOptions = pass.with;
  Object.assign(pass, { with: (options: object) => attachPassView(withOptions(options)) });
  return attachView(pass, createPassView);
}

/** Shows the summary, options, switches and metadata of `pass`, and its diff on an example shader. */
export function createPassView(pass: Pass): View {
  const { name, summary, options, parts, requires, preserves } = pass;
  const rows = Object.entries(parts).map(([part, text]) => [[{ text: `${name}.${part}`, role: "variable" }], text]);
  return stack(
    paragraph([{ text: name, role: "op" }, { text: summary ? `: ${summary}` : ` (a pass on ${pass.language.name})` }]),
    Object.keys(options).length > 0 && hint(`options: ${formatLiteral(options)}`),
    hint(`requires: ${requires.join(", ") || "nothing"}; preserves: ${preserves.join(", ") || "nothing"}`),
    rows.length > 0 && table(["switch", "what it does"], rows),
    createExampleView(pass),
  );
}

function createExampleView(pass: Pass): View | undefined {
  const example = passCatalog.find((entry) => entry.pass === pass)?.example;
  if (example === undefined) return undefined;
  const program = { name: "", shaders: parseNirLog(example) };
  const takeSnapshot = (): ProgramSnapshot =>
    new ProgramSnapshot(program.shaders.map((shader) => new ShaderSnapshot(shader)));
  const before = takeSnapshot();
  runPass(pass, pass.language === nirLanguage ? program.shaders[0] : program);
  return stack(hint("For example:"), showDiff(before, takeSnapshot())[VIEW]());
}

function createCatalogView(): View {
  const backEndSteps = targets.flatMap((target) => listSteps(target.pipeline().backEnd));
  const backEndPasses = backEndSteps.filter((step) => step.kind === "pass");
  const passesByName = new Map([...Object.values(passes), ...backEndPasses].map((pass) => [pass.name, pass]));
  const rows = [...passesByName.values()].flatMap(({ name, summary, parts, language }): Cell[][] => {
    const names = Object.keys(parts).map((part) => `.${part}`);
    const switchList = names.length > MAX_LISTED_SWITCHES ? `${names.length} switches` : names.join(" ");
    const role = name in passes || language === nirLanguage ? "op" : "keyword";
    const row: Cell[] = [[{ text: name, role }], summary];
    return switchList ? [row, ["", [{ text: switchList, role: "comment" }]]] : [row];
  });
  const usage = hint("passes.opt_if, or optIf, shows one NIR pass with an example.");
  return stack(table(["pass", "summary and switches"], rows, true), usage);
}
