// The kernel's entry point, separate from the command line for faster startup. Its argument is the connection file.
import { enableCompileCache } from "../../compiler/startup.ts";
import { ProcessHandle } from "../evaluator/process-handle.ts";

enableCompileCache();
// The type checker takes longest to start, so its process is forked before the kernel's modules load.
const processHandle = new ProcessHandle();
const { startKernel } = await import("./kernel.ts");
await startKernel(process.argv[2], processHandle);
