/** Limits on NIR text, SPIR-V and Fossilize archives. Each is far above the needs of real shaders. */
export const inputLimits = {
  /** Bytes in one file. */
  fileSize: 512 << 20,
  /** Lines in a file of NIR text, such as a log. */
  nirLines: 4_000_000,
  /** Characters in the text of one NIR shader. */
  nirLength: 32 << 20,
  /** Bytes in one SPIR-V module, or in one record of an archive once it is inflated. */
  moduleSize: 16 << 20,
  /** Nesting depth of control flow, of types and of calls. */
  nesting: 500,
  /** Scalars in one type. */
  typeSize: 1 << 22,
  /** Members in one SPIR-V type, including the members of nested structs. */
  typeMembers: 1 << 14,
  /** Instructions in a shader once every call is inlined, and scalars in its initializers. */
  instructions: 500_000,
} as const;
