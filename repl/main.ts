#!/usr/bin/env node
import { CommanderError } from "commander";
import { allowEngineFlags, enableCompileCache } from "../compiler/startup.ts";
import { createProgram } from "./commands/program.ts";

// EPIPE means that the reader, such as `head`, has closed the pipe, which is not an error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") console.error(`nirlab: ${error.message}`);
  process.exit(error.code === "EPIPE" ? process.exitCode : 1);
});

/** The event loop empties mid-command only if user code awaits an unsettled promise. Node would exit silently. */
function reportStall(): void {
  console.error("nirlab: a module waits for a promise that can never settle");
  process.exitCode = 1;
}

allowEngineFlags();
enableCompileCache();
process.once("beforeExit", reportStall);
try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    const { InputError, PassError, UnknownNameError } = await import("../compiler/host.ts");
    // These errors are user errors, reported by message. Any other is a bug, and is rethrown with its stack.
    if (!(error instanceof InputError || error instanceof PassError || error instanceof UnknownNameError)) throw error;
    (await import("./commands/output.ts")).printNote(error.message);
    process.exitCode = error instanceof UnknownNameError ? 2 : 1;
  }
}
process.off("beforeExit", reportStall);
