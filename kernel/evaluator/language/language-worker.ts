// The type checker's thread. It starts in parallel with the runtime, and interrupts cannot corrupt its state.
import { flushCompileCache } from "node:module";
import { parentPort } from "node:worker_threads";
import { connect } from "../protocol.ts";
import { Language } from "./language.ts";

// Node writes the compile cache at exit, but this process ends by SIGKILL.
flushCompileCache();
if (parentPort) connect(parentPort, new Language());
