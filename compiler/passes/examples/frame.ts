/** A fragment shader around `body`, which may read the input `%x` and must define the output `%result`. */
export function createExample(body: string, declarations = ""): string {
  return `${declarations}
decl_var shader_in float x
decl_var shader_out float result
block top:
%px = deref_var &x
%x = @load_deref (%px)
${body.trim()}
%presult = deref_var &result
@store_deref (%presult, %result)
`;
}

/** Defines `%c`, a condition on the input. */
export const condition = `%half = load_const (0.5)
%c = flt %x, %half`;

/** Defines `%i`, which is 0 or 1 depending on the input. */
export const index = `${condition}
%i = b2i32 %c`;
