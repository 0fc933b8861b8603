#include "weft/kernels/cpu/tuned/onednn_api.h"

#include <string>

namespace weft::tensor::tuned {
namespace {

void CheckWith(const OneDnnApi& api, dnnl_status_t status) {
  if (status == dnnl_success) return;
  throw StatusError(
      {status == dnnl_out_of_memory ? StatusCode::kResourceExhausted : StatusCode::kInternal,
       std::string("oneDNN failed: ") + api.dnnl_status2str(status)});
}

OneDnnApi Load() {
  const DynamicLibrary library("libdnnl.so.3", "the library oneDNN", "its thread-pool build");
  OneDnnApi table;
  WEFT_ONEDNN_FUNCTIONS(WEFT_FIND_FUNCTION)
  CheckWith(table, table.dnnl_engine_create(&table.engine, dnnl_cpu, 0));
  CheckWith(table, table.dnnl_primitive_attr_create(&table.attributes));
  CheckWith(table, table.dnnl_primitive_attr_set_scratchpad_mode(table.attributes,
                                                                 dnnl_scratchpad_mode_user));
  CheckWith(table,
            table.dnnl_primitive_attr_set_fpmath_mode(table.attributes, dnnl_fpmath_mode_strict));
  return table;
}

}  // namespace

const OneDnnApi& OneDnn() { return LoadOnce<&Load>(); }

void Check(dnnl_status_t status) { CheckWith(OneDnn(), status); }

}  // namespace weft::tensor::tuned
