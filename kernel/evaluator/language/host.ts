import { statSync } from "node:fs";
import { isImmutable, OPTIONS } from "./environment.ts";
import { type TS, ts } from "./typescript.ts";

/** In-memory files, visible to the checker in addition to the disk. The text at a path never changes. */
export interface VirtualFiles {
  readonly texts: ReadonlyMap<string, string>;
  getRoots(): string[];
  /** Changes whenever the program may have changed. */
  getRevision(): number;
}

/** Creates a language service that rereads only the user's files from disk. */
export function createService(files: VirtualFiles): TS.LanguageService {
  const immutableTexts = new Map<string, string | undefined>();
  const resolutions = new Map<string, TS.ResolvedModuleWithFailedLookupLocations>();
  const readFile = (path: string): string | undefined =>
    files.texts.get(path) ??
    (isImmutable(path) ? immutableTexts.getOrInsertComputed(path, () => ts.sys.readFile(path)) : ts.sys.readFile(path));
  const resolveModule = (specifier: string, importer: string): TS.ResolvedModuleWithFailedLookupLocations => {
    const extension = ts.Extension.Ts;
    if (files.texts.has(specifier)) return { resolvedModule: { resolvedFileName: specifier, extension } };
    const key = specifier === "nirlab" ? specifier : `${importer}\0${specifier}`;
    const resolution = resolutions.get(key) ?? ts.resolveModuleName(specifier, importer, OPTIONS, host);
    if (isImmutable(importer) || resolution.resolvedModule) resolutions.set(key, resolution);
    return resolution;
  };
  const packageScopes = ts.createModuleResolutionCache(process.cwd(), (path) => path, OPTIONS);
  const host: TS.LanguageServiceHost & Pick<TS.CompilerHost, "getModuleResolutionCache"> = {
    // Without this cache, each cell searches the disk for every file's package.json.
    getModuleResolutionCache: () => packageScopes,
    getProjectVersion: () => String(files.getRevision()),
    getCompilationSettings: () => OPTIONS,
    getCurrentDirectory: () => process.cwd(),
    getDefaultLibFileName: ts.getDefaultLibFilePath,
    getScriptFileNames: files.getRoots,
    getScriptVersion: (path) =>
      files.texts.has(path) || isImmutable(path) ? "" : String(statSync(path, { throwIfNoEntry: false })?.mtimeMs),
    getScriptSnapshot: (path) => {
      const text = readFile(path);
      return text === undefined ? undefined : ts.ScriptSnapshot.fromString(text);
    },
    resolveModuleNameLiterals: (literals, importer) => literals.map(({ text }) => resolveModule(text, importer)),
    readFile,
    fileExists: (path) => files.texts.has(path) || ts.sys.fileExists(path),
    useCaseSensitiveFileNames: () => ts.sys.useCaseSensitiveFileNames,
    directoryExists: ts.sys.directoryExists,
    getDirectories: ts.sys.getDirectories,
    readDirectory: ts.sys.readDirectory,
    realpath: ts.sys.realpath,
  };
  return ts.createLanguageService(host, createRegistry());
}

/** A document registry that never releases immutable files, so that they are parsed only once. */
function createRegistry(): TS.DocumentRegistry {
  const registry = ts.createDocumentRegistry(ts.sys.useCaseSensitiveFileNames, process.cwd());
  return {
    ...registry,
    releaseDocumentWithKey: (path, key, kind?: TS.ScriptKind, format?: TS.ResolutionMode) => {
      if (!isImmutable(path) && kind !== undefined) registry.releaseDocumentWithKey(path, key, kind, format);
    },
  };
}
