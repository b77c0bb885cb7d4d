// The command-line grammar. Each command's code is loaded on demand, for fast startup.
import { statSync } from "node:fs";
import { createRequire } from "node:module";
import { Command } from "commander";
import { addCompileCommands } from "./compile-grammar.ts";

export function createProgram(): Command {
  const { version, description } = createRequire(import.meta.url)("nirlab/package.json");
  const program = new Command("nirlab")
    .description(`${description}.\nWith no arguments, opens the REPL or runs piped input as a script.`)
    .version(version)
    .usage("[script.ts [arguments...]] | -e <code> | <command> [options]")
    .argument("[script...]", "a TypeScript file to run with the library preloaded, and its arguments")
    .option("-e, --eval <code>", "run this code as a script")
    .enablePositionalOptions()
    .passThroughOptions()
    .helpCommand(true)
    .exitOverride()
    .action(async (argv: string[], options: { eval?: string }) => {
      if (options.eval === undefined && argv.length > 0) await rejectUnknownCommand(program, argv[0]);
      if (options.eval === undefined && argv.length === 0 && process.stdin.isTTY && process.stdout.isTTY) {
        await (await import("./repl.ts")).startRepl(version);
      }
      await (await import("./script.ts")).runScript(options.eval, argv);
    });
  addCompileCommands(program);
  addJupyterCommands(program);
  return program;
}

function addJupyterCommands(program: Command): void {
  program
    .command("kernel")
    .description("the Jupyter kernel")
    .command("install")
    .description('register the kernel "nirlab" with Jupyter, for this user')
    .option("--prefix <directory>", "register it in <directory>/share/jupyter, as for a virtual environment")
    .action(async ({ prefix }: { prefix?: string }) => {
      const { installKernel } = await import("../../kernel/jupyter/install.ts");
      console.log(`Installed the Jupyter kernel nirlab in ${installKernel(prefix)}`);
    });

  program
    .command("notebook")
    .description("notebooks without Jupyter")
    .command("run <file>")
    .description("run a notebook's cells and write it with their outputs")
    .option("-o, --output <file>", "where to write it (default: standard output)")
    .action(async (file: string, { output }: { output?: string }) => {
      await (await import("./notebook.ts")).runNotebookFile(file, output);
    });
}

/** Throws if `word` is neither an existing file nor path-like, since it is then a mistyped command. */
async function rejectUnknownCommand(program: Command, word: string): Promise<void> {
  if (/[./\\]|^-$/.test(word) || statSync(word, { throwIfNoEntry: false })?.isFile()) return;
  const { createUnknownNameError } = await import("../../compiler/host.ts");
  const names = program.commands.map((command) => command.name());
  throw createUnknownNameError("command", word, names);
}
