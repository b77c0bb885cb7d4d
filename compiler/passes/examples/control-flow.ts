import { condition, createExample } from "./frame.ts";

/** Squares the input twice. */
const createLoop = (extraBody = ""): string => `
%zero = load_const (0)
%one = load_const (1)
%two = load_const (2)
loop {
  %n = phi top: %zero, latch: %next
  %result = phi top: %x, latch: %square
  %done = ige %n, %two
  if %done {
    break
  }
  block latch:
  %square = fmul %result, %result
  %next = iadd %n, %one
  ${extraBody}
}`;

const createIf = (then: string, otherwise: string, before = ""): string => `
${condition}
${before}
if %c {
  block yes:
  %a = ${then}
} else {
  block no:
  %b = ${otherwise}
}
%result = phi yes: %a, no: %b`;

export const controlFlowExamples = {
  convert_from_ssa: createExample(createLoop()),
  convert_to_lcssa: createExample(createLoop()),
  opt_loop_unroll: createExample(createLoop()),
  opt_loop: createExample(createLoop("continue")),
  opt_if: createExample(createIf("b2f32 %c", "fneg %x")),
  opt_peephole_select: createExample(createIf("fabs %x", "fneg %x")),
  opt_hoist_common: createExample(createIf("fmul %x, %x", "fmul %x, %x")),
  opt_sink: createExample(createIf("fneg %root", "fneg %x", "%root = fsqrt %x")),
  opt_gcm: createExample(createIf("fneg %sum", "fneg %x", "%root = fsqrt %x\n%sum = fadd %root, %x")),
  opt_move: createExample(`
${condition}
%square = fmul %x, %half
%sum = fadd %square, %x
%result = bcsel %c, %sum, %x`),
  opt_dead_cf: createExample(`
%never = load_const (false)
if %never {
  @terminate
}
%result = fneg %x`),
  opt_remove_phis: createExample(`
${condition}
if %c {
  block yes:
} else {
  block no:
}
%result = phi yes: %x, no: %x`),
  opt_conditional_discard: createExample(`
${condition}
if %c {
  @terminate
}
%result = fneg %x`),
  lower_phis_to_scalar: createExample(`
${condition}
if %c {
  block yes:
  %a = vec2 %x, %half
} else {
  block no:
  %b = vec2 %half, %x
}
%both = phi yes: %a, no: %b
%result = fsub %both.x, %both.y`),
  lower_returns: createExample(`
${condition}
if %c {
  return
}
%result = fneg %x`),
  lower_regs_to_ssa: createExample(`
%r = @decl_reg (num_components=1, bit_size=32)
@store_reg (%x, %r)
%result = @load_reg (%r)`),
  inline_functions: `
decl_var shader_out float result
decl_function emit (32)
impl emit {
  %value = @load_param (param_idx=0)
  %presult = deref_var &result
  @store_deref (%presult, %value)
}
decl_function main () (entrypoint)
impl main {
  %one = load_const (1.0)
  call emit %one
}`,
};
