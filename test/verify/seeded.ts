import { runPass } from "../../compiler/driver/step.ts";
import { getExtendedBudget } from "../../compiler/verify/check/policy.ts";
import { checkPipeline, runCheck } from "../../compiler/verify/index.ts";
import { optimizeCopy, toRunnable } from "../../compiler/verify/runnable.ts";
import { injectMiscompile, miscompiles } from "./miscompiles.ts";

/** True if `pass` would fire. Every rewrite is refused, so the program is unchanged. */
function wouldFire(program, pass) {
  let hasFired = false;
  const fire = () => {
    hasFired = true;
    return false;
  };
  for (const shader of program.shaders) runPass(pass, shader, { observer: { fire } });
  return hasFired;
}

export function isCaughtByFullCheck(program, pipeline, miscompile) {
  return checkPipeline(program, injectMiscompile(pipeline, miscompile)).culprit?.pass === miscompile.pass.name;
}

/** Uses the smallest work budget that `compare` gives an extended check. */
export function isCaughtByExtendedCheck(program, pipeline, miscompile, seed) {
  const [standard, changed] = [pipeline, injectMiscompile(pipeline, miscompile)].map((variant) =>
    optimizeCopy(program, variant),
  );
  const request = { getSource: () => program, standard, compile: () => ({ candidates: [toRunnable(changed)] }) };
  return runCheck(request, getExtendedBudget(seed - 1, 5_000_000)).status === "failed";
}

/**
 * Injects each miscompile into the programs that it changes, one at a time, until `detect` returns true or `limit`
 * programs have been tried. `tried` includes the last program.
 */
export function seedMiscompiles(programs, pipeline, limit, detect) {
  const finals = new Map();
  return miscompiles.map((miscompile) => {
    const { pass, early } = miscompile;
    const outcome = { name: pass.name, tried: 0, caught: false };
    for (const program of programs) {
      if (outcome.caught || outcome.tried === limit) break;
      if (!early && !finals.has(program)) finals.set(program, optimizeCopy(program, pipeline));
      if (!wouldFire(early ? program : finals.get(program), pass)) continue;
      outcome.tried++;
      outcome.caught = detect(program, pipeline, miscompile, outcome.tried);
    }
    return outcome;
  });
}
