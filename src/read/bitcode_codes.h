// The numbers that bitcode gives to blocks and to the records in each.
#pragma once

namespace tessera::read {

namespace block_id {
enum {
  BlockInfo = 0,
  Module = 8,
  AttributeLists = 9,
  AttributeGroups = 10,
  Constants = 11,
  Function = 12,
  Metadata = 15,
  Attachments = 16,
  Types = 17,
  BundleTags = 21,
  MetadataKinds = 22,
  Strings = 23,
};
}

namespace module_code {
enum {
  Version = 1,
  Triple = 2,
  DataLayout = 3,
  Assembly = 4,
  SectionName = 5,
  Variable = 7,
  Function = 8,
  Collector = 11,
  Comdat = 12,
  Alias = 14,
  Ifunc = 18,
  SourceName = 16,
};
}

namespace type_code {
enum {
  Count = 1,
  Void = 2,
  Float = 3,
  Double = 4,
  Label = 5,
  Opaque = 6,
  Integer = 7,
  TypedPointer = 8,
  Half = 10,
  Array = 11,
  Vector = 12,
  X86Fp80 = 13,
  Fp128 = 14,
  PpcFp128 = 15,
  Metadata = 16,
  X86Mmx = 17,
  LiteralStruct = 18,
  Name = 19,
  NamedStruct = 20,
  Function = 21,
  Token = 22,
  BFloat = 23,
  X86Amx = 24,
  Pointer = 25,
  TargetExtension = 26,
};
}

namespace constant_code {
enum {
  SetType = 1,
  Null = 2,
  Undef = 3,
  Integer = 4,
  WideInteger = 5,
  Float = 6,
  Aggregate = 7,
  String = 8,
  CString = 9,
  Binary = 10,
  Cast = 11,
  PlainGep = 12,
  Select = 13,
  ExtractElement = 14,
  InsertElement = 15,
  Shuffle = 16,
  Compare = 17,
  ResizingShuffle = 19,
  InBoundsGep = 20,
  BlockAddress = 21,
  Data = 22,
  IndexRangeGep = 24,
  Negate = 25,
  Poison = 26,
  DsoLocalEquivalent = 27,
  NoCfi = 29,
  InlineAsm = 30,
  RangeGep = 31,
  Gep = 32,
};
}

namespace metadata_code {
enum {
  String = 1,
  Value = 2,
  Node = 3,
  Name = 4,
  DistinctNode = 5,
  Kind = 6,
  NamedNode = 10,
  Expression = 29,
  Strings = 35,
  GlobalAttachment = 36,
  IndexOffset = 38,
  Index = 39,
  ArgumentList = 46,
};
}

namespace function_code {
enum {
  DeclareBlocks = 1,
  Binary = 2,
  Cast = 3,
  ExtractElement = 6,
  InsertElement = 7,
  Shuffle = 8,
  Return = 10,
  Branch = 11,
  Switch = 12,
  Invoke = 13,
  Unreachable = 15,
  Phi = 16,
  Alloca = 19,
  Load = 20,
  VaArg = 23,
  ExtractValue = 26,
  InsertValue = 27,
  Compare = 28,
  Select = 29,
  IndirectBranch = 31,
  SameLocation = 33,
  Call = 34,
  Location = 35,
  Fence = 36,
  Resume = 39,
  AtomicLoad = 41,
  Gep = 43,
  Store = 44,
  AtomicStore = 45,
  CmpXchg = 46,
  LandingPad = 47,
  CleanupReturn = 48,
  CatchReturn = 49,
  CatchPad = 50,
  CleanupPad = 51,
  CatchSwitch = 52,
  OperandBundle = 55,
  Negate = 56,
  CallBranch = 57,
  Freeze = 58,
  AtomicUpdate = 59,
  BlockAddressUsers = 60,
  DebugValue = 61,
  DebugDeclare = 62,
  DebugAssign = 63,
  DebugSimpleValue = 64,
  DebugLabel = 65,
  DebugDeclaredValue = 66,
};
}

}  // namespace tessera::read
