// The arguments and options of the commands in compile.ts, which is loaded only when a command runs.
import { type Command, InvalidArgumentError, Option } from "commander";

type Commands = typeof import("./compile.ts");

export function addCompileCommands(program: Command): void {
  const addCommand = (name: keyof Commands, usage: string, description: string, options: Option[]): Command => {
    const command = program.command(`${name} ${usage}`).description(description);
    for (const option of options) command.addOption(option);
    return command.action(async (...args) => Reflect.apply((await import("./compile.ts"))[name], undefined, args));
  };
  const jobsOption = new Option("-j, --jobs <n>", "worker threads").argParser(parsePositiveInteger);
  const noCache = new Option("--no-cache", "do not read or write the cache");

  addCommand("run", "<path...>", "print one shader-db line per program", [...getCompileOptions(), jobsOption, noCache]);
  const compareOptions = [...getCompileOptions(), jobsOption, noCache, ...getReportOptions()];
  addCommand("compare", "<path...>", "report the effect of a switch or a module", compareOptions);
  addCommand("report", "<before> <after>", "compare two saved runs from nirlab or Mesa", getReportOptions());
  const passes = new Option("--passes <list>", 'run only these passes; "" prints the input as read');
  const optOptions = [...getCompileOptions(), jobsOption, passes.argParser(parseList)];
  addCommand("opt", "<path...>", "print NIR after the target's NIR passes", optOptions);
  addCommand("asm", "<file>", "print machine code", getCompileOptions())
    .addOption(new Option("--syntax <name>", "Intel's syntax").choices(["mesa", "iga"]))
    .option("--stage <stage>", "only this stage, such as fragment")
    .option("--simd <n>", "only this SIMD width", parsePositiveInteger);
  const runOn = new Option("--on <what>", "input, optimized or a target").default("optimized");
  addCommand("test", "<path...>", "run piglit's [test] sections", [jobsOption, runOn]);
  const checkSummary = "compare the input's results with the optimized NIR's, or with -p the machine code's";
  addCommand("check", "<path...>", checkSummary, [...getCompileOptions(), jobsOption]);
}

function getCompileOptions(): Option[] {
  const collect = (value: string, previous: string[] = []): string[] => [...previous, value];
  return [
    new Option("-p, --target <name>", "skl (the default), ivb, snb or polaris10"),
    new Option("--without <name>", "disable a pass or a part of one; repeatable").argParser(collect),
    new Option("--with <module>", "apply a module's function from pipeline to pipeline; repeatable").argParser(collect),
    new Option("--simd32", "keep every SIMD32 fragment program that does not spill"),
    new Option("-D, --define <name[=value]>", "define a GLSL macro; repeatable").argParser(parseDefine),
    new Option("--vulkan", "read GLSL as for Vulkan"),
  ];
}

function getReportOptions(): Option[] {
  return [
    new Option("-s, --summary-only", "omit the lists of programs"),
    new Option("-c, --changes-only", "omit measures that did not change"),
    new Option("-m, --measures <list>", "only these measures, such as instructions,cycles").argParser(parseList),
    new Option("-S, --stage <stage>", "only this stage, such as FS"),
    new Option("--ignore-loops", "also compare programs whose number of loops changed"),
    new Option("--style <year>", "the report.py layout to use").choices(["2016", "2022"]),
  ];
}

function parseDefine(text: string, previous: Record<string, string> = {}): Record<string, string> {
  const [, name, value = "1"] = /^([A-Za-z_]\w*)(?:=(.*))?$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Expected NAME or NAME=VALUE.");
  return { ...previous, [name]: value };
}

function parseList(text: string): string[] {
  return text.split(/[\s,]+/).filter((name) => name !== "");
}

function parsePositiveInteger(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Expected a positive integer.");
  return Number(text);
}
