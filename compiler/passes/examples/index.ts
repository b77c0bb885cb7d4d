import { controlFlowExamples } from "./control-flow.ts";
import { interfaceExamples } from "./interface.ts";
import { valueExamples } from "./values.ts";
import { variableExamples } from "./variables.ts";

/** By pass name: a small shader on which the pass makes progress. */
export const examples: Readonly<Record<string, string>> = {
  ...controlFlowExamples,
  ...valueExamples,
  ...variableExamples,
  ...interfaceExamples,
};
