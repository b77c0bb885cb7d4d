import { createExample } from "./frame.ts";

const negationExample = createExample("%result = fneg %x");

const createTextureExample = (extra: string): string =>
  createExample(
    `
%image = deref_var &image
%coord = mov %x.xx
32x4 %texel = (float32)tex %image (texture_deref), %image (sampler_deref), %coord (coord)${extra}
%result = mov %texel.x`,
    "decl_var uniform sampler2D image",
  );

/** Two lowered stages. The producer writes a constant to VAR0 and a varying to VAR1. The consumer reads `slots`. */
const createLinkExample = (slots: readonly number[]): string => `
shader: MESA_SHADER_VERTEX
decl_var shader_out float fixed (VARYING_SLOT_VAR0.x, 0, ~0)
decl_var shader_out float varying (VARYING_SLOT_VAR1.x, 1, ~0)
%zero = load_const (0)
%one = load_const (1.0)
%id = @load_vertex_id
%value = u2f32 %id
@store_output (%one, %zero) (src_type=float32, io location=VARYING_SLOT_VAR0 slots=1)
@store_output (%value, %zero) (src_type=float32, io location=VARYING_SLOT_VAR1 slots=1)

shader: MESA_SHADER_FRAGMENT
decl_var shader_in INTERP_MODE_FLAT none float fixed (VARYING_SLOT_VAR0.x, 0, ~0)
decl_var shader_in INTERP_MODE_FLAT none float varying (VARYING_SLOT_VAR1.x, 1, ~0)
decl_var shader_out float result
%zero = load_const (0)
32 %a = @load_input (%zero) (dest_type=float32, io location=VARYING_SLOT_VAR${slots[0]} slots=1)
32 %b = @load_input (%zero) (dest_type=float32, io location=VARYING_SLOT_VAR${slots[1]} slots=1)
%sum = fadd %a, %b
@store_output (%sum, %zero) (src_type=float32, io location=FRAG_RESULT_DATA0 slots=1)
`;

export const interfaceExamples = {
  lower_io: negationExample,
  lower_io_to_temporaries: negationExample,
  lower_explicit_io: createExample(
    "%pgain = deref_var &gain\n%gain = @load_deref (%pgain)\n%result = fmul %x, %gain",
    "decl_var uniform float gain",
  ),
  lower_samplers: createTextureExample(""),
  lower_tex: createTextureExample(", %x (projector)"),
  lower_non_uniform_access: createExample(
    "%buffer = f2u32 %x\n%zero = load_const (0)\n32 %result = @load_ubo (%buffer, %zero) (access=non-uniform)",
  ),
  lower_scans: createExample("%result = @inclusive_scan (%x) (reduction_op=fadd)"),
  lower_compute_system_values: `
shader: MESA_SHADER_COMPUTE
workgroup_size: 8, 1, 1
decl_var shared uint last
%id = @load_global_invocation_id
%first = mov %id.x
%plast = deref_var &last
@store_deref (%plast, %first)`,
  lower_blend_equation_advanced: `
shader: MESA_SHADER_FRAGMENT
advanced_blend_modes: 1
decl_var shader_out vec4 color
%tint = load_const (1.0, 0.5, 0.25, 1.0)
%pcolor = deref_var &color
@store_deref (%pcolor, %tint)`,
  remove_dead_varyings: createLinkExample([1, 1]),
  propagate_varyings: createLinkExample([0, 1]),
  hoist_varyings: createLinkExample([0, 1]),
  pack_varyings: createLinkExample([0, 1]),
};
