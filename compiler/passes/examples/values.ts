import { createExample } from "./frame.ts";

const createIntegerBody = (operation: string): string => `
%n = f2u32 %x
%ten = load_const (10)
%r = ${operation}
%result = u2f32 %r`;

const pairOfSums = `
%pair = fadd %x.xx, %x.xx
%result = fneg %pair.y`;

export const valueExamples = {
  copy_prop: createExample("%copy = mov %x\n%result = fneg %copy"),
  opt_dce: createExample("%unused = fsqrt %x\n%result = fneg %x"),
  opt_cse: createExample("%a = fsqrt %x\n%b = fsqrt %x\n%result = fadd %a, %b"),
  opt_constant_folding: createExample("%four = load_const (4.0)\n%two = fsqrt %four\n%result = fmul %x, %two"),
  opt_algebraic: createExample("%negated = fneg %x\n%result = fabs %negated"),
  opt_algebraic_late: createExample("%square = fmul %x, %x\n%result = fneg %square"),
  opt_peephole_ffma: createExample("%square = fmul %x, %x\n%result = fadd %square, %x"),
  opt_undef: createExample("32 %undef = undefined\n%c = feq %x, %x\n%result = bcsel %c, %x, %undef"),
  opt_shrink_vectors: createExample(pairOfSums),
  lower_alu_to_scalar: createExample(pairOfSums),
  opt_idiv_const: createExample(createIntegerBody("udiv %n, %ten")),
  lower_idiv: createExample(createIntegerBody("udiv %ten, %n")),
  lower_driver_forms: createExample(
    "%same = feq32 %x, %x\n%zero = load_const (0.0)\n%result = b32csel %same, %x, %zero",
  ),
  lower_packing: createExample("%packed = pack_half_2x16 %x.xx\n%result = u2f32 %packed"),
};
