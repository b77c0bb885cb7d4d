import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { NIRLAB, ROOT } from "../paths.ts";

/** Registers the kernel in `directory`, and returns the environment in which Jupyter finds it. */
export function installKernel(directory) {
  const env = { ...process.env, JUPYTER_DATA_DIR: directory, JUPYTER_RUNTIME_DIR: directory };
  execFileSync(process.execPath, [NIRLAB, "kernel", "install"], { env });
  return env;
}

/** Registers tslab's own kernel beside ours, as "tslab". */
export function installStockKernel(directory) {
  const tslab = join(ROOT, "node_modules", "tslab", "bin", "tslab");
  const argv = [process.execPath, tslab, "kernel", "--config-path", "{connection_file}"];
  mkdirSync(join(directory, "kernels", "tslab"));
  writeFileSync(join(directory, "kernels", "tslab", "kernel.json"), JSON.stringify({ argv, display_name: "tslab" }));
}

/** Runs the Python interpreter from the `jupyter` command's shebang, which has Jupyter's modules. */
export function runPython(args, options = {}) {
  const jupyter = execFileSync("which", ["jupyter"], { encoding: "utf8" }).trim();
  const [program, ...flags] = readFileSync(jupyter, "utf8").split("\n")[0].slice(2).trim().split(" ");
  return execFileSync(program, [...flags, ...args], { encoding: "utf8", maxBuffer: 1 << 28, ...options });
}

/** Runs the steps that jupyter-client.py describes, in a new kernel. */
export function runKernelSession(steps, { kernel = "nirlab", ...options }) {
  const client = join(ROOT, "test", "peers", "jupyter-client.py");
  return JSON.parse(runPython([client, kernel], { input: JSON.stringify(steps), ...options }));
}

export function createExecuteStep(code, more = {}) {
  return { request: "execute", arguments: { code }, ...more };
}

export function getPublished(result, type) {
  return result.published.filter((message) => message.type === type);
}
