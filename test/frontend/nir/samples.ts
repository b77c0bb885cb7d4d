/** Samples of the three styles of NIR text, for the parser and mutation tests. */

export const handWritten = `
shader: vertex
decl_struct Light { vec3 color @0; float[2:16B] falloff @16; }
decl_var shader_in vec2 range
decl_var shader_out float total
decl_var uniform Light light
decl_var float[3] steps = { 1, 2.5, 0.1 }
block top:
%range_pointer = deref_var &range
%range = @load_deref (%range_pointer)
%start = mov %range.x
%steps = deref_var &steps
%second = deref_array &(*%steps)[1]
%step = @load_deref (%second)
loop {
  %sum = phi top: %start, latch: %next
  %done = fge %sum, %range.y
  if %done {
    break
  }
  block latch:
  %next = fadd %sum, %step
}
%light = deref_var &light
%color = deref_struct &%light->color
%rgb = @load_deref (%color)
%lit = fmul! %sum, %rgb.z
%total = deref_var &total
@store_deref (%total, %lit)
`;

/** Like a driver's final dump: divergence marks, registers, 32-bit booleans and lowered I/O. */
export const lateDump = `shader: MESA_SHADER_FRAGMENT
source_blake3: {0x1, 0x2}
name: GLSL3
next_stage: MESA_SHADER_FRAGMENT
inputs_read: 32
decl_var uniform INTERP_MODE_NONE none samplerCube sky (0, 0, 0)
decl_var shader_in INTERP_MODE_SMOOTH none highp vec3 ray (VARYING_SLOT_VAR0.xyz, 32, 0)
decl_var shader_out INTERP_MODE_NONE none highp float shade (FRAG_RESULT_DATA0.x, 8, 0)
decl_function main () (entrypoint)

impl main {
    con block b0:      // preds:
    div 32    %40 = @decl_reg (num_components=1, num_array_elems=0, bit_size=32, divergent=1)
    con 32     %0 = load_const (0x00000000 = 0.000000)
    div 32x2   %1 = @load_barycentric_pixel (interp_mode=INTERP_MODE_SMOOTH)
    div 32x3   %2 = @load_interpolated_input (%1, %0 (0x0)) (base=32, component=0, dest_type=float32, io location=VARYING_SLOT_VAR0 slots=1 mediump)  // ray
    div 32x4   %3 = (float32)tex %2 (coord), 0 (texture), 0 (sampler)
    div 32     %4 = flt32 %2.y, %0 (0.000000)
                    // succs: b1 b2
    if %4 {
        div block b1:  // preds: b0
        div 32     %5 = fneg %2.y
                        @store_reg (%5, %40) (base=0, wrmask=x, legacy_fsat=0)
                        // succs: b3
    } else {
        div block b2:  // preds: b0
        div 32     %6 = fge32 %2.x, %2.z
        div 32     %7 = b32csel %6, %3.y, %0 (0.000000)
                        @store_reg (%7, %40) (base=0, wrmask=x, legacy_fsat=0)
                        // succs: b3
    }
    con block b3:      // preds: b1 b2
    div 32     %8 = @load_reg (%40) (base=0, legacy_fabs=0, legacy_fneg=0)
                    @store_output (%8, %0 (0x0)) (base=8, range=1, wrmask=x, component=0, src_type=float32, io location=FRAG_RESULT_DATA0 slots=1, xfb(), xfb2())  // shade
                    // succs: b4
    block b4:
}
`;

/** Like an early dump: derefs of undefined structs, and a system variable. */
export const earlyDump = `shader: MESA_SHADER_VERTEX
source_blake3: {0x3, 0x4}
next_stage: MESA_SHADER_FRAGMENT
decl_var system INTERP_MODE_NONE none int gl_VertexID (SYSTEM_VALUE_VERTEX_ID)
decl_var uniform INTERP_MODE_NONE none Tap[2] taps (0, 0, 0)
decl_var shader_out INTERP_MODE_NONE none int picked (VARYING_SLOT_VAR1.z, 0, 0)
decl_function main () (entrypoint)

impl main {
    block b0:  // preds:
    32    %0 = deref_var &gl_VertexID (system int)
    32    %1 = @load_deref (%0) (access=none)
    32    %2 = deref_var &taps (uniform Tap[2])
    32    %3 = load_const (0x00000001)
    32    %4 = deref_array &(*%2)[1] (uniform Tap)  // &taps[1]
    32    %5 = deref_struct &%4->span (uniform Span)  // &taps[1].span
    32    %6 = deref_struct &%5->ends (uniform ivec2)  // &taps[1].span.ends
    32x2  %7 = @load_deref (%6) (access=none)
    32    %8 = iadd.nsw %7.y, %1
    32    %9 = deref_var &picked (shader_out int)
               @store_deref (%9, %8) (wrmask=x, access=none)
               // succs: b1
    block b1:
}
`;

export const samples = [handWritten, lateDump, earlyDump];
