// The type checker's model of cells. Each cell is a module whose first line imports the names that it uses from
// earlier cells and from the library, and whose last line exports its declarations:
//
//   import { $s as s } from "cell-1"; import { load } from "nirlab";
//   const t = load(s.name)
//   export { t as $t };
//
// A cell can therefore redeclare any name, and its checking cost depends only on the cells that it references.
import { join } from "node:path";
import { LAST_RESULT } from "../protocol.ts";
import * as environment from "./environment.ts";
import { createService } from "./host.ts";
import type { CellSyntax } from "./syntax.ts";
import type { TS } from "./typescript.ts";

/** A cell's module. A position in the cell's code plus `offset` is a position in the module. */
export interface CellModule {
  readonly path: string;
  readonly offset: number;
  readonly syntax: CellSyntax;
}

interface Origin {
  readonly path: string;
  readonly mutable: boolean;
}

const { GLOBALS, DOCUMENTED_GLOBALS, ITERATOR_HELPERS } = environment;
const LIBRARY_IMPORTER = "/nirlab/preloaded.ts";

export class CellProject {
  private readonly documentedGlobals = environment.readGlobals();
  private readonly modules = new Map<string, string>([
    [GLOBALS, this.documentedGlobals.replace(/\/\*\*.*?\*\//gs, "")],
    [DOCUMENTED_GLOBALS, this.documentedGlobals],
    [LIBRARY_IMPORTER, 'import "nirlab";'],
  ]);
  private readonly origins = new Map<string, Origin>();
  private readonly rootFiles = [GLOBALS, ITERATOR_HELPERS];
  private libraryNames: ReadonlySet<string> | undefined;
  private ownsLastResult = true;
  private currentPath: string | undefined;
  private revision = 0;

  readonly service = createService({
    texts: this.modules,
    getRoots: () => [...this.rootFiles, ...(this.currentPath ? [this.currentPath] : [])],
    getRevision: () => this.revision,
  });

  get program(): TS.Program {
    const program = this.service.getProgram();
    if (!program) throw new Error("the language service has no program");
    return program;
  }

  /** Makes a cell the current module. With `importAll`, which completion needs, it imports every available name. */
  open(syntax: CellSyntax, directory: string, importAll = false): CellModule {
    const isCellName = (name: string): boolean => syntax.declared.has(name) || this.origins.has(name);
    const library = importAll || ![...syntax.referenced].every(isCellName) ? this.loadLibrary() : new Set<string>();
    const names = importAll ? new Set([...this.origins.keys(), ...library]) : syntax.referenced;
    const external = [...names].filter((name) => !syntax.declared.has(name));
    const preloaded = external.filter((name) => library.has(name) && !this.origins.has(name));
    const imports = external.map((name) => this.formatImport(name));
    if (preloaded.length > 0) imports.push(`import { ${preloaded.join(", ")} } from "nirlab";`);
    const prelude = `${imports.join("")}export {};\n`;

    if (this.currentPath) this.modules.delete(this.currentPath);
    const path = environment.toPosixPath(join(directory, `cell-${++this.revision}.nirlab.ts`));
    this.modules.set(path, prelude + syntax.text);
    this.currentPath = path;
    return { path, offset: prelude.length + syntax.offset, syntax };
  }

  /** Closes the current cell. After the cell has run, call the returned function with the names that it declared. */
  close({ path, syntax }: CellModule): (names: readonly string[]) => void {
    const text = this.modules.get(path);
    this.modules.delete(path);
    return (names) => {
      const exported = names.filter((name) => syntax.declared.has(name));
      const saved = path.replace(/\.ts$/, ".kept.ts");
      for (const name of exported) this.origins.set(name, { path: saved, mutable: syntax.declared.get(name) === true });
      let exports = `export { ${exported.map((name) => `${name} as $${name}`).join(", ")} };`;

      if (exported.includes(LAST_RESULT)) this.ownsLastResult = false;
      if (this.ownsLastResult && names.includes(LAST_RESULT)) {
        exports += `export const $${LAST_RESULT} = (${syntax.result});`;
        this.origins.set(LAST_RESULT, { path: saved, mutable: false });
      }
      this.modules.set(saved, `${text}\n;${exports}`);
    };
  }

  /** Switches to the JavaScript declarations that include doc comments. */
  loadDocumentation(): void {
    this.rootFiles[0] = DOCUMENTED_GLOBALS;
    this.revision++;
  }

  getLibraryExports(): TS.Symbol[] {
    this.addRootFile(LIBRARY_IMPORTER);
    const checker = this.program.getTypeChecker();
    const statement = this.program.getSourceFile(LIBRARY_IMPORTER)?.statements[0] as TS.ImportDeclaration;
    const module = checker.getSymbolAtLocation(statement.moduleSpecifier);
    return module ? checker.getExportsOfModule(module) : [];
  }

  private loadLibrary(): ReadonlySet<string> {
    this.libraryNames ??= new Set(this.getLibraryExports().map((symbol) => symbol.name));
    return this.libraryNames;
  }

  /** Returns false if `path` is already a root file. */
  addRootFile(path: string): boolean {
    if (this.rootFiles.includes(path)) return false;
    this.rootFiles.push(path);
    this.revision++;
    return true;
  }

  /** Imports are read-only, so a mutable variable is redeclared with its type instead. */
  private formatImport(name: string): string {
    const origin = this.origins.get(name);
    if (!origin) return "";
    const specifier = JSON.stringify(origin.path);
    if (origin.mutable) return `declare let ${name}: typeof import(${specifier}).$${name};`;
    return `import { $${name} as ${name} } from ${specifier};`;
  }
}
