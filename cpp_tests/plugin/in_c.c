// A plugin written against the C boundary alone. The macros make it claim another version.
#include "weft/plugin.h"

#ifndef ABI_STEP
#define ABI_STEP 0
#endif
#ifndef API_GROWTH
#define API_GROWTH 0
#endif

struct SevenOp {
  WeftOp head;
  uint32_t result;
};

static WeftNext Seven(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  (void)stop;
  const struct SevenOp* seven = (const struct SevenOp*)op;
  *(WeftSlot*)((char*)frame + seven->result) = 7;
  return (WeftNext){&seven[1].head, frame};
}

static WeftError* Register(const WeftApi* api, WeftRegistry* registry) {
  static const WeftType kInt32 = {sizeof(WeftType), "i32", 4, 4, WEFT_TYPE_UNBOXED, NULL};
  const WeftValueSpec result = {sizeof(WeftValueSpec), &kInt32, 0};
  const WeftValueSpec* const results = &result;
  const WeftKernel kernel = {.struct_size = sizeof(WeftKernel),
                             .name = "c.seven",
                             .run = &Seven,
                             .results = &results,
                             .result_count = 1};
  return api->add_kernel(registry, &kernel);
}

WEFT_EXPORT const WeftPlugin weft_plugin = {sizeof(WeftPlugin), WEFT_ABI_VERSION + ABI_STEP,
                                            sizeof(WeftApi) + API_GROWTH, &Register};
