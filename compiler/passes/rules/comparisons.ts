import type { Rule, Rules } from "../../rules/pattern.ts";

const floatComparisons = ["flt", "fge", "feq", "fneu"];
const integerComparisons = ["ilt", "ige", "ult", "uge", "ieq", "ine"];
/** flt and fge are omitted, since a NaN operand makes both false. */
const inverseOps = { feq: "fneu", fneu: "feq", ilt: "ige", ige: "ilt", ult: "uge", uge: "ult", ieq: "ine", ine: "ieq" };

/** The same rule for several ops, named `${name}_${op}`. */
function createOpRules(name: string, ops: readonly string[], createRule: (op: string) => Rule): Rules {
  return Object.fromEntries(ops.map((op) => [`${name}_${op}`, createRule(op)]));
}

// biome-ignore format: one rule per line
export const comparisonRules: Rules = {
  ...createOpRules("negate", Object.keys(inverseOps), (op) => [
    ["inot", [`${op}(is_used_once)`, "a", "b"]],
    [inverseOps[op as keyof typeof inverseOps], "a", "b"],
  ]),
  negateNumbers_flt: [["inot", ["flt(is_used_once)", "a(is_a_number)", "b(is_a_number)"]], ["fge", "a", "b"]],
  negateNumbers_fge: [["inot", ["fge(is_used_once)", "a(is_a_number)", "b(is_a_number)"]], ["flt", "a", "b"]],
  ...createOpRules("self", integerComparisons, (op) => [[op, "a", "a"], ["ige", "uge", "ieq"].includes(op)]),
  self_flt: [["flt", "a", "a"], false],
  belowZero_ult: [["ult", "a", 0], false],
  belowZero_uge: [["uge", "a", 0], true],
  aboveZero_ult: [["ult", 0, "a"], ["ine", "a", 0]],
  aboveZero_uge: [["uge", 0, "a"], ["ieq", "a", 0]],

  ...createOpRules("bothNegated", floatComparisons, (op) => [[op, ["fneg", "a"], ["fneg", "b"]], [op, "b", "a"]]),
  ...createOpRules("negatedLeft", floatComparisons, (op) => [[op, ["fneg", "a"], "#b"], [op, ["fneg", "b"], "a"]]),
  ...createOpRules("negatedRight", ["flt", "fge"], (op) => [[op, "#b", ["fneg", "a"]], [op, "a", ["fneg", "b"]]]),
  ...createOpRules("absAgainstZero", ["feq", "fneu"], (op) => [[op, ["fabs", "a"], 0], [op, "a", 0]]),
  absAtMostZero: [["fge", 0, ["fabs", "a"]], ["feq", "a", 0]],
  notNegativeBelowZero: [["flt", "a(is_not_negative)", 0], false],
  satAboveZero: [["flt", 0, ["fsat(is_used_once)", "a"]], ["flt", 0, "a"]],
  satAtLeastOne: [["fge", ["fsat(is_used_once)", "a"], 1], ["fge", "a", 1]],
  ...createOpRules("differenceLeft", floatComparisons, (op) => [
    [`~${op}`, ["fadd(is_used_once)", "a", "b"], 0],
    [op, "a", ["fneg", "b"]],
  ]),
  ...createOpRules("differenceRight", ["flt", "fge"], (op) => [
    [`~${op}`, 0, ["fadd(is_used_once)", "a", "b"]],
    [op, ["fneg", "b"], "a"],
  ]),
  ...createOpRules("offset", ["ieq", "ine"], (op) => [
    [op, ["iadd(is_used_once)", "a", "#b"], "#c"],
    [op, "a", ["iadd", "c", ["ineg", "b"]]],
  ]),

  // A comparison of a select between constants folds to a select between two booleans.
  ...createOpRules("selectLeft", [...floatComparisons, ...integerComparisons], (op) => [
    [op, ["bcsel", "a", "#b", "#c"], "#d"],
    ["bcsel", "a", [op, "b", "d"], [op, "c", "d"]],
  ]),
  ...createOpRules("selectRight", ["flt", "fge", "ilt", "ige"], (op) => [
    [op, "#d", ["bcsel", "a", "#b", "#c"]],
    ["bcsel", "a", [op, "d", "b"], [op, "d", "c"]],
  ]),
  ...createOpRules("booleanLeft", floatComparisons, (op) => [
    [op, ["b2f32", "a@1"], "#b"],
    ["bcsel", "a", [op, 1, "b"], [op, 0, "b"]],
  ]),
  ...createOpRules("booleanRight", ["flt", "fge"], (op) => [
    [op, "#b", ["b2f32", "a@1"]],
    ["bcsel", "a", [op, "b", 1], [op, "b", 0]],
  ]),
  ...createOpRules("boolean", ["ieq", "ine"], (op) => [
    [op, ["b2i32", "a@1"], "#b"],
    ["bcsel", "a", [op, 1, "b"], [op, 0, "b"]],
  ]),
  equalsTrue: [["ieq", "a", true], "a"],
  equalsFalse: [["ieq", "a", false], ["inot", "a"]],
  differsFromTrue: [["ine", "a", true], ["inot", "a"]],
  differsFromFalse: [["ine", "a", false], "a"],

  eitherBelow: [
    ["ior", ["flt(is_used_once)", "a", "c"], ["flt(is_used_once)", "b", "c"]],
    ["flt", ["fmin", "a", "b"], "c"],
  ],
  eitherAbove: [
    ["ior", ["flt(is_used_once)", "c", "a"], ["flt(is_used_once)", "c", "b"]],
    ["flt", "c", ["fmax", "a", "b"]],
  ],
  eitherAtLeast: [
    ["ior", ["fge(is_used_once)", "a", "c"], ["fge(is_used_once)", "b", "c"]],
    ["fge", ["fmax", "a", "b"], "c"],
  ],
  eitherAtMost: [
    ["ior", ["fge(is_used_once)", "c", "a"], ["fge(is_used_once)", "c", "b"]],
    ["fge", "c", ["fmin", "a", "b"]],
  ],
  bothZero: [
    ["iand", ["ieq(is_used_once)", "a@32", 0], ["ieq(is_used_once)", "b@32", 0]],
    ["ieq", ["ior", "a", "b"], 0],
  ],
  eitherNotZero: [
    ["ior", ["ine(is_used_once)", "a@32", 0], ["ine(is_used_once)", "b@32", 0]],
    ["ine", ["ior", "a", "b"], 0],
  ],
};
