import type { Capability } from "../../spirv/grammar.ts";

type CapabilityName = keyof typeof Capability;

/** A module that declares any other capability is rejected with an error that names the capability. */
// biome-ignore format: a list of names
export const supportedCapabilities: ReadonlySet<CapabilityName> = new Set<CapabilityName>([
  "Matrix", "Shader", "Geometry", "Tessellation", "TessellationPointSize", "GeometryPointSize", "Addresses",
  "Linkage", "Kernel", "Vector16", "GenericPointer", "Float16Buffer", "Float16", "Float64", "Int8", "Int16", "Int64",
  "Int64Atomics", "StorageBuffer16BitAccess", "UniformAndStorageBuffer16BitAccess", "StoragePushConstant16",
  "StorageBuffer8BitAccess", "UniformAndStorageBuffer8BitAccess", "StoragePushConstant8", "StorageInputOutput16",
  "AtomicFloat32AddEXT", "AtomicFloat32MinMaxEXT", "UniformBufferArrayDynamicIndexing",
  "SampledImageArrayDynamicIndexing", "StorageBufferArrayDynamicIndexing", "StorageImageArrayDynamicIndexing",
  "InputAttachmentArrayDynamicIndexing", "UniformTexelBufferArrayDynamicIndexing",
  "StorageTexelBufferArrayDynamicIndexing", "ShaderNonUniform", "UniformBufferArrayNonUniformIndexing",
  "SampledImageArrayNonUniformIndexing", "StorageBufferArrayNonUniformIndexing",
  "StorageImageArrayNonUniformIndexing", "ClipDistance", "CullDistance", "SampleRateShading", "InterpolationFunction",
  "DerivativeControl", "MultiViewport", "ShaderLayer", "ShaderViewportIndex", "ShaderViewportIndexLayerEXT",
  "MultiView", "DrawParameters", "DeviceGroup", "StencilExportEXT", "TransformFeedback", "GeometryStreams",
  "ImageQuery", "ImageGatherExtended", "InputAttachment", "MinLod", "ImageMSArray", "Sampled1D", "SampledRect",
  "SampledBuffer", "SampledCubeArray", "Image1D", "ImageRect", "ImageBuffer", "ImageCubeArray",
  "StorageImageMultisample", "StorageImageExtendedFormats", "StorageImageReadWithoutFormat",
  "StorageImageWriteWithoutFormat", "GroupNonUniform", "GroupNonUniformVote", "GroupNonUniformArithmetic",
  "GroupNonUniformBallot", "GroupNonUniformShuffle", "GroupNonUniformShuffleRelative", "GroupNonUniformClustered",
  "GroupNonUniformQuad", "SubgroupBallotKHR", "SubgroupVoteKHR", "DemoteToHelperInvocation", "VulkanMemoryModel",
  "VulkanMemoryModelDeviceScope",
]);
