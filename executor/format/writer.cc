#include "weft/executor/format/writer.h"

#include <cstring>
#include <span>

#include "executor/format/program_generated.h"
#include "weft/executor/format/header.h"
#include "weft/executor/format/verifier.h"

namespace weft {
namespace {

stored::Location Store(const LocationDef& location) {
  return {location.file, location.line, location.column, location.debug_name, location.is_plain};
}

template <typename Container>
uint32_t Count(const Container& container) {
  return static_cast<uint32_t>(container.size());
}

// Builds the vectors of the index in place. A pool is described by a function that gives each of
// its elements to a callback; it is called once to count them and once to store them.
class IndexBuilder {
 public:
  template <typename T, typename ForEach>
  auto Pool(const ForEach& for_each) {
    size_t count = 0;
    for_each([&](const T&) { ++count; });
    constexpr size_t kRoomForTable = 1024;
    too_large_ |=
        builder_.GetSize() + (count * sizeof(T)) + kRoomForTable >= FLATBUFFERS_MAX_BUFFER_SIZE;
    T* next = nullptr;
    const auto offset = Allocate(too_large_ ? 0 : count, &next);
    if (!too_large_) for_each([&](const T& element) { *next++ = element; });
    return offset;
  }

  // The pool of all elements of the vector `member` of each of `records`.
  template <typename Record, typename T>
  auto Concatenate(const std::vector<Record>& records, std::vector<T> Record::* member) {
    return Pool<T>([&](const auto& add) {
      for (const Record& record : records) std::ranges::for_each(record.*member, add);
    });
  }

  bool too_large() const { return too_large_; }
  flatbuffers::FlatBufferBuilder& builder() { return builder_; }

 private:
  template <typename T>
  auto Allocate(size_t count, T** elements) {
    if constexpr (std::is_class_v<T>) {
      return builder_.CreateUninitializedVectorOfStructs(count, elements);
    } else {
      return builder_.CreateUninitializedVector(count, elements);
    }
  }

  flatbuffers::FlatBufferBuilder builder_;
  bool too_large_ = false;
};

void BuildIndex(const ProgramDef& program, IndexBuilder& index) {
  const auto for_each_op = [&](const auto& visit) {
    for (const FunctionDef& function : program.functions) {
      for (const OpDef& op : function.ops) visit(function, op);
    }
  };

  const auto string_sizes = index.Pool<uint32_t>([&](const auto& add) {
    for (const std::string& text : program.strings) add(Count(text));
  });
  const auto string_bytes = index.Pool<uint8_t>([&](const auto& add) {
    for (const std::string& text : program.strings) std::ranges::for_each(text, add);
  });
  const auto attributes = index.Pool<stored::Attribute>([&](const auto& add) {
    for (const AttributeDef& def : program.attributes) {
      add({def.bits, def.bytes.size(), Count(def.shape), Count(def.elements),
           static_cast<uint8_t>(def.kind), static_cast<uint8_t>(def.dtype)});
    }
  });
  const auto extents = index.Concatenate(program.attributes, &AttributeDef::shape);
  const auto elements = index.Concatenate(program.attributes, &AttributeDef::elements);

  const auto functions = index.Pool<stored::Function>([&](const auto& add) {
    for (const FunctionDef& def : program.functions) {
      add({def.name, Store(def.location), Store(def.return_location), def.argument_count,
           Count(def.value_types), Count(def.result_types), Count(def.returned), Count(def.ops),
           static_cast<uint8_t>(def.kind)});
    }
  });
  const auto value_types = index.Concatenate(program.functions, &FunctionDef::value_types);
  const auto result_types = index.Concatenate(program.functions, &FunctionDef::result_types);
  const auto returned = index.Concatenate(program.functions, &FunctionDef::returned);

  const auto operands = index.Pool<uint32_t>([&](const auto& add) {
    for_each_op([&](const FunctionDef& function, const OpDef& op) {
      std::ranges::for_each(op.operands.In(function.operands), add);
    });
  });
  const auto op_attributes = index.Pool<stored::NamedAttribute>([&](const auto& add) {
    for_each_op([&](const FunctionDef& function, const OpDef& op) {
      for (const auto [name, value] : op.attributes.In(function.attributes)) add({name, value});
    });
  });
  const auto regions = index.Pool<uint32_t>([&](const auto& add) {
    for_each_op([&](const FunctionDef& function, const OpDef& op) {
      std::ranges::for_each(op.regions.In(function.regions), add);
    });
  });
  const auto ops = index.Pool<stored::Op>([&](const auto& add) {
    for_each_op([&](const FunctionDef&, const OpDef& op) {
      add({op.name, Store(op.location), op.operands.size, op.results.size, op.attributes.size,
           op.regions.size});
    });
  });

  stored::FinishProgramBuffer(
      index.builder(),
      stored::CreateProgram(index.builder(), string_sizes, string_bytes, attributes, extents,
                            elements, functions, value_types, result_types, returned, ops, operands,
                            op_attributes, regions));
}

}  // namespace

Result<std::string> WriteProgram(const ProgramDef& program) {
  WEFT_RETURN_IF_ERROR(VerifyProgram(program));
  IndexBuilder index;
  BuildIndex(program, index);
  if (index.too_large()) {
    return Status(StatusCode::kResourceExhausted,
                  "the program is too large: without its constants it must fit in 2 GiB");
  }

  const FileHeader header = {.index_size = index.builder().GetSize()};
  uint64_t file_size = sizeof(header) + header.index_size;
  for (const AttributeDef& attribute : program.attributes) {
    file_size = SegmentStart(attribute.kind, file_size) + attribute.bytes.size();
  }
  std::string file;
  file.reserve(file_size);
  file.append(reinterpret_cast<const char*>(&header), sizeof(header));
  file.append(reinterpret_cast<const char*>(index.builder().GetBufferPointer()), header.index_size);
  for (const AttributeDef& attribute : program.attributes) {
    file.resize(SegmentStart(attribute.kind, file.size()));
    file.append(attribute.bytes);
  }
  SealFile(file);
  return file;
}

}  // namespace weft
