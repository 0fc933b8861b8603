#include "weft/executor/format/reader.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <utility>

#include "executor/format/program_generated.h"
#include "weft/executor/format/header.h"
#include "weft/executor/format/verifier.h"

namespace weft {
namespace {

constexpr std::string_view kMagic(kFileMagic.data(), kFileMagic.size());
constexpr std::string_view kBefMagic = "\x0B\xEF";

Status Damaged(const std::string& how) {
  return {StatusCode::kDataLoss, "the .weft file is damaged: " + how};
}

Result<FileHeader> ReadHeader(std::string_view bytes) {
  if (bytes.starts_with(kBefMagic)) {
    return Status(StatusCode::kInvalidArgument,
                  "this is a BEF file made by TFRT, which weft cannot run; translate its .mlir "
                  "source again with weft's tfrt_translate or with `weft compile`");
  }
  if (!LooksCompiled(bytes)) {
    return Status(StatusCode::kInvalidArgument,
                  bytes.empty() ? "not a .weft file: it is empty"
                                : "not a .weft file: it does not start with the .weft signature");
  }
  FileHeader header;
  if (bytes.size() < sizeof(header)) return Damaged("it ends inside its header");
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.magic != kFileMagic) return Damaged("its signature is wrong");
  if (header.version != kFormatVersion) {
    return Status(StatusCode::kFailedPrecondition,
                  "the .weft file has format version " + std::to_string(header.version) +
                      ", but this weft reads version " + std::to_string(kFormatVersion) +
                      "; compile its source again");
  }
  if (header.file_size != bytes.size()) {
    return Damaged("it should have " + std::to_string(header.file_size) + " bytes, but has " +
                   std::to_string(bytes.size()));
  }
  if (header.checksum != ComputeChecksum(bytes)) return Damaged("its checksum does not match");
  if (header.index_size > bytes.size() - sizeof(header) ||
      header.index_size >= FLATBUFFERS_MAX_BUFFER_SIZE) {
    return Damaged("its index does not fit in it");
  }
  return header;
}

LocationDef Load(const stored::Location& location) {
  return {location.file(), location.line(), location.column(), location.debug_name(),
          location.is_plain()};
}

// Hands out the elements of one vector of the index in order. Asking for more than is left gives
// none and clears `consistent`, so that callers need check only once, at the end.
template <typename T>
class Pool {
 public:
  template <typename Vector>
  Pool(const Vector* vector, bool& consistent) : consistent_(consistent) {
    // The FlatBuffers verifier checks the alignment of a vector's length only.
    if (vector->size() == 0) return;
    if (reinterpret_cast<uintptr_t>(vector->Data()) % alignof(T) != 0) {
      consistent_ = false;
      return;
    }
    left_ = {reinterpret_cast<const T*>(vector->Data()), vector->size()};
  }

  std::span<const T> Take(size_t count) {
    if (count > left_.size()) {
      consistent_ = false;
      return {};
    }
    return std::exchange(left_, left_.subspan(count)).first(count);
  }
  std::span<const T> TakeAll() { return Take(left_.size()); }

  // Appends the next `count` elements to `target`, and returns where they are in it.
  Range AppendTo(std::vector<T>& target, size_t count) {
    const std::span<const T> taken = Take(count);
    const Range range = {static_cast<uint32_t>(target.size()), static_cast<uint32_t>(taken.size())};
    target.insert(target.end(), taken.begin(), taken.end());
    return range;
  }

 private:
  std::span<const T> left_;
  bool& consistent_;
};

bool ReadStrings(const stored::Program& index, ProgramDef& program) {
  bool consistent = true;
  Pool<char> characters(index.string_bytes(), consistent);
  for (const uint32_t size : *index.string_sizes()) {
    const std::span<const char> text = characters.Take(size);
    program.strings.emplace_back(text.begin(), text.end());
  }
  return consistent;
}

// Numbers past `last` become the one after it, which the enum can hold and the verifier refuses.
template <typename Enum>
Enum ToEnum(uint8_t number, Enum last) {
  return static_cast<Enum>(std::min<int>(number, last + 1));
}

bool ReadAttributes(const stored::Program& index, std::string_view file, uint64_t data_start,
                    ProgramDef& program) {
  bool consistent = true;
  Pool<int64_t> extents(index.extents(), consistent);
  Pool<AttributeId> elements(index.elements(), consistent);
  Pool<stored::Attribute> records(index.attributes(), consistent);
  program.attributes.reserve(index.attributes()->size());
  uint64_t offset = data_start;
  for (const stored::Attribute& record : records.TakeAll()) {
    AttributeDef& attribute = program.attributes.emplace_back();
    attribute.kind = ToEnum(record.kind(), WEFT_ATTRIBUTE_FUNCTION);
    attribute.dtype = ToEnum(record.dtype(), WEFT_DTYPE_STRING);
    attribute.bits = record.bits();
    extents.AppendTo(attribute.shape, record.rank());
    elements.AppendTo(attribute.elements, record.element_count());
    offset = SegmentStart(attribute.kind, offset);
    if (offset > file.size() || record.byte_count() > file.size() - offset) return false;
    attribute.bytes = file.substr(offset, record.byte_count());
    offset += record.byte_count();
  }
  return consistent;
}

bool ReadFunctions(const stored::Program& index, ProgramDef& program) {
  static_assert(sizeof(NamedAttribute) == sizeof(stored::NamedAttribute));
  static_assert(sizeof(LabelDef) == sizeof(stored::Label));
  bool consistent = true;
  Pool<stored::Function> records(index.functions(), consistent);
  Pool<StringId> value_types(index.value_types(), consistent);
  Pool<StringId> result_types(index.result_types(), consistent);
  Pool<ValueId> returned(index.returned(), consistent);
  Pool<stored::Op> ops(index.ops(), consistent);
  Pool<ValueId> operands(index.operands(), consistent);
  Pool<NamedAttribute> attributes(index.op_attributes(), consistent);
  Pool<FunctionId> regions(index.regions(), consistent);
  Pool<LabelDef> labels(index.labels(), consistent);

  program.functions.reserve(index.functions()->size());
  for (const stored::Function& record : records.TakeAll()) {
    FunctionDef& function = program.functions.emplace_back();
    function.name = record.name();
    function.kind = static_cast<FunctionKind>(record.kind());
    function.location = Load(record.location());
    function.return_location = Load(record.return_location());
    function.argument_count = record.argument_count();
    value_types.AppendTo(function.value_types, record.value_count());
    result_types.AppendTo(function.result_types, record.result_count());
    returned.AppendTo(function.returned, record.returned_count());
    labels.AppendTo(function.labels, record.label_count());

    const std::span<const stored::Op> stored_ops = ops.Take(record.op_count());
    function.ops.reserve(stored_ops.size());
    ValueId next_value = function.argument_count;
    for (const stored::Op& op : stored_ops) {
      function.ops.push_back({
          .name = op.name(),
          .location = Load(op.location()),
          .operands = operands.AppendTo(function.operands, op.operand_count()),
          .results = {next_value, op.result_count()},
          .attributes = attributes.AppendTo(function.attributes, op.attribute_count()),
          .regions = regions.AppendTo(function.regions, op.region_count()),
      });
      next_value += op.result_count();
    }
  }
  return consistent;
}

}  // namespace

bool LooksCompiled(std::string_view bytes) {
  if (bytes.empty()) return false;
  if (bytes.starts_with(kBefMagic) || kMagic.starts_with(bytes)) return true;
  // Either half of the signature is enough, and neither can start a program's text.
  constexpr size_t kHalf = kMagic.size() / 2;
  return bytes.starts_with(kMagic.substr(0, kHalf)) ||
         (bytes.size() > kHalf && bytes.substr(kHalf).starts_with(kMagic.substr(kHalf)));
}

Result<ProgramDef> ReadProgram(std::string_view bytes, std::shared_ptr<const void> owner) {
  WEFT_ASSIGN_OR_RETURN(const FileHeader header, ReadHeader(bytes));
  if (owner == nullptr || reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) != 0) {
    auto copy = std::make_shared<const std::string>(bytes);
    bytes = *copy;
    owner = std::move(copy);
  }

  const auto* index_bytes = reinterpret_cast<const uint8_t*>(bytes.data()) + sizeof(header);
  flatbuffers::Verifier structure(index_bytes, header.index_size);
  if (!stored::VerifyProgramBuffer(structure)) return Damaged("its index is malformed");
  const stored::Program& index = *stored::GetProgram(index_bytes);

  ProgramDef program;
  if (!ReadStrings(index, program) ||
      !ReadAttributes(index, bytes, sizeof(header) + header.index_size, program) ||
      !ReadFunctions(index, program)) {
    return Damaged("its index refers to more than it holds");
  }
  program.target = index.target();
  program.storage.push_back(std::move(owner));
  WEFT_RETURN_IF_ERROR(VerifyProgram(program));
  return program;
}

}  // namespace weft
