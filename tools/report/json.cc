#include "weft/tools/report/json.h"

#include <cstdint>

#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

namespace weft::tools {
namespace {

class SinkStream : public llvm::raw_ostream {
 public:
  explicit SinkStream(const ByteSink& sink) : sink_(sink) {}
  ~SinkStream() override { flush(); }

 private:
  void write_impl(const char* bytes, size_t size) override {
    sink_({bytes, size});
    written_ += size;
  }
  uint64_t current_pos() const override { return written_; }

  const ByteSink& sink_;
  uint64_t written_ = 0;
};

}  // namespace

void WriteJsonObject(const ByteSink& sink, const std::function<void(JsonWriter&)>& write_members) {
  SinkStream stream(sink);
  JsonWriter json(stream);
  json.object([&] { write_members(json); });
  stream << '\n';
}

llvm::json::Value JsonText(std::string_view text) {
  if (llvm::json::isUTF8(text)) return llvm::StringRef(text);
  return llvm::json::fixUTF8(text);
}

void WriteDecimal(llvm::StringRef key, double value, int decimals, JsonWriter& json) {
  json.attributeBegin(key);
  json.rawValue([&](llvm::raw_ostream& out) { out << llvm::format("%.*f", decimals, value); });
  json.attributeEnd();
}

}  // namespace weft::tools
