// The package as users get it, outside the checkout. These tests install from the npm registry.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { createTemporaryDirectory } from "../nirlab.ts";
import { ROOT } from "../paths.ts";
import { createExecuteStep, getPublished, runKernelSession } from "./jupyter.ts";
import { Terminal } from "./terminal.ts";

const INSTALL_TIMEOUT = 600_000;
const directory = createTemporaryDirectory();
const clone = join(directory, "clone");

function run(cwd, program, ...args) {
  const env = { ...process.env, JUPYTER_DATA_DIR: cwd, NO_COLOR: "1" };
  return execFileSync(program, args, { cwd, env, encoding: "utf8", stdio: "pipe" });
}

/** A repository of the checkout's files as they are now, committed or not. */
beforeAll(() => {
  const files = run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const file of files.filter((file) => file !== "" && existsSync(join(ROOT, file)))) {
    cpSync(join(ROOT, file), join(clone, file));
  }
  run(clone, "git", "init");
  run(clone, "git", "add", ".");
  run(clone, "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Copy");
});

test("on a new clone, npm start installs, builds and runs", { timeout: INSTALL_TIMEOUT }, () => {
  expect(run(clone, "npm", "start", "-s", "--", "-e", "pipeline('ivb').target")).toBe("ivb\n");
});

test("a global install from a git URL outlives npm's temporary clone", { timeout: INSTALL_TIMEOUT }, () => {
  const prefix = join(directory, "global");
  const flags = ["--global", "--prefix", prefix, "--no-audit", "--no-fund", "--prefer-offline"];
  run(directory, "npm", "install", ...flags, `git+${pathToFileURL(clone)}`);
  expect(run(directory, join(prefix, "bin", "nirlab"), "-e", "pipeline('ivb').target")).toBe("ivb\n");
});

describe.each([
  ["a tarball", () => join(clone, run(clone, "npm", "pack", "-s").trim())],
  ["a git URL", () => `git+${pathToFileURL(clone)}`],
])("installed from %s", (name, source) => {
  const project = join(directory, name);
  const nirlab = join(project, "node_modules", ".bin", "nirlab");

  beforeAll(() => {
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), '{ "type": "module" }');
    run(project, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", source());
  }, INSTALL_TIMEOUT);

  test("the REPL starts, with the library's types", async ({ onTestFinished }) => {
    const terminal = new Terminal(project, { command: [nirlab] });
    onTestFinished(() => terminal.close());
    expect(await terminal.run("pipeline('skl').withou()")).toContain("Did you mean 'without'?");
  });

  test("the kernel registers, and compares on the bundled corpus", () => {
    run(project, nirlab, "kernel", "install");
    const code = "const p = pipeline('skl'); await corpus().compare(p.without('opt_if'), p)";
    const [result] = runKernelSession([createExecuteStep(code)], {
      cwd: project,
      env: { ...process.env, JUPYTER_DATA_DIR: project },
    });
    expect(getPublished(result, "execute_result")[0].data["text/plain"]).toMatch(
      /total instructions in shared programs/,
    );
  });

  test("the library imports, with types", () => {
    const lines = [
      'import { pipeline } from "nirlab";',
      'const target: string = pipeline("snb").target;',
      "// @ts-expect-error: this would pass if the types had decayed to any",
      'pipeline("snb").nothing;',
      "console.log(target);",
    ];
    writeFileSync(join(project, "use.ts"), lines.join("\n"));
    run(project, "node", "node_modules/typescript/bin/tsc", "--module", "nodenext", "--types", "node", "use.ts");
    expect(run(project, "node", "use.js")).toBe("snb\n");
  });
});
