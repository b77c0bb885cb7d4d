import { Evaluator } from "../../kernel/evaluator/evaluator.ts";
import type { Session } from "../terminal/session.tsx";

export async function startRepl(version: string): Promise<never> {
  const { Session } = await loadSession();
  const evaluator = new Evaluator({ onOutput: (output) => session.show(output) });
  const session: Session = new Session(evaluator);
  evaluator.language.warmUp.asEvent(true);
  const exitCode = await session.run(version);
  await evaluator.close();
  process.exit(exitCode);
}

/** Ink and React read these variables at load time. The original values are then restored for the cells. */
async function loadSession(): Promise<typeof import("../terminal/session.tsx")> {
  const noColor = process.stdout.hasColors() ? {} : { FORCE_COLOR: "0" };
  const overrides = { NODE_ENV: "production", ...noColor };
  const original = { ...process.env };
  Object.assign(process.env, overrides);
  const module = await import("../terminal/session.tsx");
  for (const name of Object.keys(overrides)) delete process.env[name];
  Object.assign(process.env, original);
  return module;
}
