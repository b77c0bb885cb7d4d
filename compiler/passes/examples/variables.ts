import { createExample, index } from "./frame.ts";

/** Stores the input through `%ptr`, and loads it again. */
const createStoreAndLoad = (deref: string): string => `
${deref}
@store_deref (%ptr, %x)
%result = @load_deref (%ptr)`;

const scalarExample = createStoreAndLoad("%ptr = deref_var &t");
const createElementAccess = (element: string): string =>
  createStoreAndLoad(`%pt = deref_var &t\n%ptr = deref_array &(*%pt)[${element}]`);
const indirectExample = createExample(`${index}\n${createElementAccess("%i")}`, "decl_var float[2] t");

const pairDeclaration = "decl_struct Pair { float a @0; float b @4; }";
const createPairExample = (fill: string): string =>
  createExample(
    `
%pt = deref_var &t
%pgiven = deref_var &given
${fill}
%pb = deref_struct &%pt->b
%result = @load_deref (%pb)`,
    `${pairDeclaration}\ndecl_var ubo Pair given\ndecl_var Pair t`,
  );
const copyExample = createPairExample("@copy_deref (%pt, %pgiven)");
const memcpyExample = createPairExample("%size = load_const (8)\n@memcpy_deref (%pt, %pgiven, %size)");

export const variableExamples = {
  lower_vars_to_ssa: createExample(scalarExample, "decl_var float t"),
  lower_global_vars_to_local: createExample(scalarExample, "decl_var shader_temp float t"),
  lower_variable_initializers: createExample(
    "%pt = deref_var &t\n%result = @load_deref (%pt)",
    "decl_var float t = { 2.0 }",
  ),
  remove_dead_variables: createExample(
    "%pt = deref_var &t\n@store_deref (%pt, %x)\n%result = fneg %x",
    "decl_var float t",
  ),
  split_struct_vars: createExample(
    createStoreAndLoad("%pt = deref_var &t\n%ptr = deref_struct &%pt->b"),
    `${pairDeclaration}\ndecl_var Pair t`,
  ),
  split_array_vars: createExample(createElementAccess("1"), "decl_var float[2] t"),
  shrink_vec_array_vars: createExample(createElementAccess("1"), "decl_var float[8] t"),
  lower_indirect_derefs: indirectExample,
  opt_copy_prop_vars: indirectExample,
  opt_dead_write_vars: createExample("%early = deref_var &result\n@store_deref (%early, %x)\n%result = fneg %x"),
  opt_deref: createExample(
    createStoreAndLoad("%pt = deref_var &t\n%ptr = deref_cast (float *)%pt (function_temp float)"),
    `${pairDeclaration}\ndecl_var Pair t`,
  ),
  opt_large_constants: createExample(
    `${index}\n%pt = deref_var &t\n%ptr = deref_array &(*%pt)[%i]\n%row = @load_deref (%ptr)\n%result = mov %row.y`,
    "decl_var vec4[2] t = { { 1.0, 2.0, 3.0, 4.0 }, { 5.0, 6.0, 7.0, 8.0 } }",
  ),
  split_var_copies: copyExample,
  lower_var_copies: copyExample,
  opt_memcpy: memcpyExample,
  lower_memcpy: memcpyExample,
};
