// Turns a cell into the body of an async function. Its top-level declarations become assignments to variables of
// the scope that cells share, so they outlive the cell, even one that throws:
//
//   import { a } from "./a.ts";        ({ a } = await $cell.import("./a.ts")); $cell.markDeclared("a");
//   const [b] = await a();       =>    $cell.markPosition(28); [b] = await $cell.guardAwait(a()); $cell.markDeclared("b");
//   b + 1                              $cell.markPosition(51); return b + 1;
import { type CompiledCell, HOOKS } from "../protocol.ts";
import { getBoundNames } from "./syntax.ts";
import { type TS, ts } from "./typescript.ts";

const { factory } = ts;

/** `helpCallEnds` holds the end position of each call of the preloaded `help`, in the order of their topics. */
export function transpile(text: string, helpCallEnds: readonly number[]): Omit<CompiledCell, "topics"> {
  const variables = new Set<string>();
  const transformer: TS.TransformerFactory<TS.SourceFile> = (context) => (file) => {
    const visit = (node: TS.Node): TS.Node => insertHook(ts.visitEachChild(node, visit, context), helpCallEnds);
    return factory.updateSourceFile(file, lowerDeclarations(ts.visitEachChild(file, visit, context), variables));
  };
  const { outputText, sourceMapText = "" } = ts.transpileModule(text, {
    fileName: "cell.ts",
    transformers: { after: [transformer] },
    compilerOptions: {
      // ESNext would keep decorators, which V8 lacks.
      target: ts.ScriptTarget.ES2025,
      module: ts.ModuleKind.ESNext,
      moduleDetection: ts.ModuleDetectionKind.Force,
      // An import that this cell does not use is there for a later one.
      verbatimModuleSyntax: true,
      sourceMap: true,
    },
  });
  const body = outputText.replace(/\/\/# sourceMappingURL=.*$/, "");
  return { javascript: `async (${HOOKS}) => {\n${body}}`, sourceMap: sourceMapText, variables: [...variables] };
}

/** Rewrites `node` to a runtime hook call if it is the result, an import, a `help` call or an interruptible `await`. */
function insertHook(node: TS.Node, helpCallEnds: readonly number[]): TS.Node {
  if (isResult(node)) {
    const statement = factory.createReturnStatement(callHook("boxResult", node.expression));
    return ts.setOriginalNode(ts.setTextRange(statement, node), node);
  }
  if (ts.isAwaitExpression(node)) {
    return factory.updateAwaitExpression(node, callHook("guardAwait", node.expression, ...getPositionArgs(node)));
  }
  if (ts.isForOfStatement(node) && node.awaitModifier) {
    const values = callHook("guardIteration", node.expression, ...getPositionArgs(node));
    return factory.updateForOfStatement(node, node.awaitModifier, node.initializer, values, node.statement);
  }
  if (ts.isMetaProperty(node) && node.keywordToken === ts.SyntaxKind.ImportKeyword) return callHook("getMeta");
  if (ts.isCallExpression(node)) {
    if (node.expression.kind === ts.SyntaxKind.ImportKeyword) return callHook("import", node.arguments[0]);
    const topic = helpCallEnds.indexOf(node.end);
    if (topic >= 0) return callHook("help", factory.createNumericLiteral(topic), ...node.arguments);
  }
  return node;
}

/** The position argument for an await hook. Empty inside a function, because the cell may not await that function. */
function getPositionArgs(node: TS.Node): TS.Expression[] {
  const original = ts.getParseTreeNode(node);
  if (!original || ts.findAncestor(original, ts.isFunctionLike)) return [];
  return [factory.createNumericLiteral(original.getStart())];
}

function lowerDeclarations(file: TS.SourceFile, variables: Set<string>): TS.Statement[] {
  const hoisted: TS.Statement[] = [];
  const body: TS.Statement[] = [];

  for (const statement of file.statements) {
    const assignments = toAssignments(statement);
    if (assignments) {
      const list = ts.isFunctionDeclaration(statement) || ts.isImportDeclaration(statement) ? hoisted : body;
      if (list === body) body.push(...markPosition(statement));
      for (const [index, { names, expression }] of assignments.entries()) {
        if (index > 0 && ts.isVariableStatement(statement)) {
          body.push(...markPosition(statement.declarationList.declarations[index]));
        }
        const declared = callHook("markDeclared", ...names.map((name) => factory.createStringLiteral(name)));
        list.push(ts.setTextRange(factory.createExpressionStatement(expression), statement));
        list.push(factory.createExpressionStatement(declared));
        for (const name of names) variables.add(name);
      }
    } else if (!ts.isExportDeclaration(statement)) {
      body.push(...markPosition(statement), statement);
    }
  }
  return [...hoisted, ...body];
}

/** Emits the hook call that records the start of a top-level statement or declarator. Generated nodes get none. */
function markPosition(node: TS.Node): TS.Statement[] {
  const original = ts.getParseTreeNode(node);
  if (!original) return [];
  const position = factory.createNumericLiteral(original.getStart());
  const declaratorArgs = ts.isVariableDeclaration(original) ? [factory.createTrue()] : [];
  return [factory.createExpressionStatement(callHook("markPosition", position, ...declaratorArgs))];
}

/** Whether `node` is the cell's final expression statement. A top-level `using` moves it into a `try` block. */
function isResult(node: TS.Node): node is TS.ExpressionStatement {
  const original = ts.getOriginalNode(node);
  if (!ts.isExpressionStatement(node) || !ts.isExpressionStatement(original) || !original.parent) return false;
  return ts.isSourceFile(original.parent) && original === original.parent.statements.at(-1);
}

interface Assignment {
  readonly names: readonly string[];
  readonly expression: TS.Expression;
}

/** The assignments that replace a declaration, or undefined for any other statement. */
function toAssignments(statement: TS.Statement): Assignment[] | undefined {
  if (ts.isVariableStatement(statement)) {
    // The constant that the compiler generates for a top-level `using` is private to the cell.
    if (statement.declarationList.flags & ts.NodeFlags.Const && !ts.getParseTreeNode(statement)) return undefined;
    const { declarations } = statement.declarationList;
    return declarations.map(({ name, initializer }) => assign(name, initializer ?? factory.createVoidZero()));
  }
  if (ts.isFunctionDeclaration(statement) && statement.body) {
    const { asteriskToken: star, name, parameters, body } = statement;
    const modifiers = ts.getModifiers(statement)?.filter(({ kind }) => kind === ts.SyntaxKind.AsyncKeyword);
    const value = factory.createFunctionExpression(modifiers, star, undefined, [], parameters, undefined, body);
    return name ? [assign(name, value)] : [];
  }
  if (ts.isClassDeclaration(statement)) {
    const { name, heritageClauses, members } = statement;
    return name ? [assign(name, factory.createClassExpression([], name, [], heritageClauses, members))] : [];
  }
  if (ts.isExportAssignment(statement)) return [{ names: [], expression: statement.expression }];
  return ts.isImportDeclaration(statement) ? lowerImport(statement) : undefined;
}

function lowerImport(declaration: TS.ImportDeclaration): Assignment[] {
  const { importClause, moduleSpecifier } = declaration;
  const promise = callHook("guardAwait", callHook("import", moduleSpecifier), ...getPositionArgs(declaration));
  const module = factory.createAwaitExpression(promise);
  const { name, namedBindings } = importClause ?? {};
  const specifiers = namedBindings && ts.isNamedImports(namedBindings) ? namedBindings.elements : [];
  const elements = specifiers.map((spec) => factory.createBindingElement(undefined, spec.propertyName, spec.name));
  if (name) elements.unshift(factory.createBindingElement(undefined, "default", name));
  const namespaces = namedBindings && ts.isNamespaceImport(namedBindings) ? [assign(namedBindings.name, module)] : [];
  return [assign(factory.createObjectBindingPattern(elements), module), ...namespaces];
}

function assign(name: TS.BindingName, value: TS.Expression): Assignment {
  return { names: getBoundNames(name), expression: factory.createAssignment(toTarget(name), value) };
}

/** Converts a binding pattern, as in `const { a, b: [c = 1] } = ...`, to an assignment target. */
function toTarget(name: TS.BindingName): TS.Expression {
  if (ts.isIdentifier(name)) return name;
  const convertElement = ({ name, initializer }: TS.BindingElement): TS.Expression =>
    initializer ? factory.createAssignment(toTarget(name), initializer) : toTarget(name);

  if (ts.isArrayBindingPattern(name)) {
    const elements = name.elements.map((element) => {
      if (ts.isOmittedExpression(element)) return element;
      return element.dotDotDotToken ? factory.createSpreadElement(convertElement(element)) : convertElement(element);
    });
    return factory.createArrayLiteralExpression(elements);
  }
  const properties = name.elements.map((element) => {
    if (element.dotDotDotToken) return factory.createSpreadAssignment(convertElement(element));
    const key = element.propertyName ?? getBoundNames(element.name)[0];
    return factory.createPropertyAssignment(key, convertElement(element));
  });
  return factory.createObjectLiteralExpression(properties);
}

function callHook(name: string, ...values: TS.Expression[]): TS.Expression {
  const method = factory.createPropertyAccessExpression(factory.createIdentifier(HOOKS), name);
  return factory.createCallExpression(method, undefined, values);
}
