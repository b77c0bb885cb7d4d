/** The fields of GFX8 descriptors that shaders read or modify. */

export interface DescriptorField {
  readonly dword: number;
  readonly shift: number;
  readonly width: number;
}

export const Field = {
  /** Buffer: bytes per element. */
  stride: { dword: 1, shift: 16, width: 14 },
  /** Buffer: its size, which on GFX8 is in bytes even if it has a stride. */
  numRecords: { dword: 2, shift: 0, width: 32 },
  /** Image: the channels' sizes, or 0 in a null descriptor. */
  dataFormat: { dword: 1, shift: 20, width: 6 },
  /** Image: how channels convert to register values. */
  numFormat: { dword: 1, shift: 26, width: 4 },
  /** Multisample image: log2 of the sample count. */
  lastLevel: { dword: 3, shift: 16, width: 4 },
  /** Sampler: coordinates are truncated, not rounded. The driver sets it for nearest filtering. */
  truncCoord: { dword: 0, shift: 27, width: 1 },
  /** Sampler: the texture in the same slot has a fixed-point depth format that the driver stores as floats. */
  upgradedDepth: { dword: 3, shift: 29, width: 1 },
} as const satisfies Record<string, DescriptorField>;

export const DataFormat = { rgba8: 10, rgba32: 14 } as const;
export const NumFormat = { unorm: 0, uscaled: 2, sscaled: 3, uint: 4, sint: 5, float: 7 } as const;

/** The FMASK that maps each sample to the fragment of the same index, 4 bits per sample. */
export const IDENTITY_FMASK = 0x76543210;

export function getFieldMask({ shift, width }: DescriptorField): number {
  return (2 ** width - 1) << shift;
}
