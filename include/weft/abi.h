// The binary boundary between the runtime and kernels, in C. Built-in kernels and plugins both
// come through it. Authors use weft/kernel.h, which generates all of this from a plain function.
//
// Descriptors start with their own size, so that fields can be appended. The other structs are
// read by inline code, and change only with WEFT_ABI_VERSION.
#ifndef WEFT_ABI_H_
#define WEFT_ABI_H_

// NOLINTBEGIN(modernize-*, performance-enum-size): this header is also C.
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_ABI_VERSION 1
#define WEFT_EXPORT __attribute__((visibility("default")))

// One value in a frame: the zero-extended bits of an unboxed type, or else a WeftValue*.
typedef uint64_t WeftSlot;

typedef struct WeftFrame WeftFrame;
typedef struct WeftFunction WeftFunction;
typedef struct WeftGpuApi WeftGpuApi;
typedef struct WeftRegistry WeftRegistry;
typedef struct WeftRun WeftRun;

// An immutable, reference-counted error. It and its strings are one block from malloc().
typedef struct WeftError {
  uint32_t references;
  int32_t code;  // A weft::StatusCode.
  const char* message;
  size_t message_size;
  const char* file;  // Null if the error has no place.
  uint32_t line;     // 0 if the place is not known.
  uint32_t column;
  struct WeftError* next;  // Owned. Another error found by the same operation, or null.
  // 0 in a new error. The runtime sets it in its own, which a kernel passes on with no diagnostic.
  uint32_t reported;
} WeftError;

enum {
  WEFT_TYPE_UNBOXED = 1,  // Lives in the slot itself.
  WEFT_TYPE_LOCAL = 2,    // Has no unique name, so it equals only its own descriptor.
};

// Two descriptors with the same name, size and alignment are the same type.
typedef struct WeftType {
  size_t struct_size;
  const char* name;
  uint32_t size;
  uint32_t alignment;
  uint32_t flags;
  void (*destroy)(void* object);  // Null if there is nothing to do.
} WeftType;

// A node of an intrusive list of things to run.
typedef struct WeftTask {
  void (*run)(struct WeftTask* self);
  struct WeftTask* next;
} WeftTask;

#define WEFT_VALUE_READY ((uintptr_t)1)
// In `references`: the producer's own, while it completes an object that it will not touch again.
#define WEFT_VALUE_LEAVING ((uint32_t)1 << 31)

// A reference-counted value or error that may not have arrived. `references` and `state` are
// accessed atomically; the fields after them may be read once `state` is WEFT_VALUE_READY.
typedef struct WeftValue {
  uint32_t references;
  uint32_t block_size;
  uintptr_t state;  // WEFT_VALUE_READY, or the list of waiting WeftTasks.
  const WeftType* type;
  WeftSlot word;            // The bits of an unboxed type, or the address of the object.
  WeftError* error;         // Owned.
  struct WeftValue* owner;  // Owned. After forwarding, the value that holds the object.
} WeftValue;

// A task queued by a kernel. Its closure follows it in the same block.
typedef struct WeftJob {
  WeftTask task;
  WeftRun* run;
  // Runs the closure, then destroys it. It may hand over a value whose object or bits it has set,
  // which the runtime then completes as complete_value would, only faster.
  WeftValue* (*body)(struct WeftJob* self);
  size_t block_size;
  size_t alignment;
} WeftJob;

// Element types. The numbers are stored in .weft files.
typedef enum WeftDType {
  WEFT_DTYPE_NONE = 0,
  WEFT_DTYPE_I1 = 1,
  WEFT_DTYPE_I8 = 2,
  WEFT_DTYPE_I16 = 3,
  WEFT_DTYPE_I32 = 4,
  WEFT_DTYPE_I64 = 5,
  WEFT_DTYPE_UI8 = 6,
  WEFT_DTYPE_UI16 = 7,
  WEFT_DTYPE_UI32 = 8,
  WEFT_DTYPE_UI64 = 9,
  WEFT_DTYPE_F16 = 10,
  WEFT_DTYPE_BF16 = 11,
  WEFT_DTYPE_F32 = 12,
  WEFT_DTYPE_F64 = 13,
  WEFT_DTYPE_COMPLEX64 = 14,
  WEFT_DTYPE_COMPLEX128 = 15,
  WEFT_DTYPE_STRING = 16,
} WeftDType;

// The numbers are stored in .weft files.
typedef enum WeftAttributeKind {
  WEFT_ATTRIBUTE_UNIT = 0,
  WEFT_ATTRIBUTE_SCALAR = 1,
  WEFT_ATTRIBUTE_STRING = 2,
  WEFT_ATTRIBUTE_TYPE = 3,
  WEFT_ATTRIBUTE_DENSE = 4,
  WEFT_ATTRIBUTE_ARRAY = 5,
  WEFT_ATTRIBUTE_FUNCTION = 6,
  // The kinds below appear only in a WeftAttributeSpec.
  WEFT_ATTRIBUTE_ANY = 64,
  WEFT_ATTRIBUTE_REMAINING = 65,  // Every attribute not yet bound, as an array.
  WEFT_ATTRIBUTE_PREPARED = 66,   // The object made by the kernel's prepare step.
} WeftAttributeKind;

// A constant of a loaded program, valid as long as the program is.
typedef struct WeftAttribute {
  size_t struct_size;
  WeftAttributeKind kind;
  WeftDType dtype;  // Of a scalar, type, dense value, or array of scalars of one type.
  WeftSlot bits;    // Of a scalar.
  // The characters of a string, the packed elements where `dtype` applies, or a WeftFunction.
  const void* data;
  size_t count;                                 // Of characters or elements.
  const struct WeftAttribute* const* elements;  // Of an array.
  const int64_t* shape;                         // Of a dense value.
  size_t rank;
} WeftAttribute;

typedef struct WeftOp WeftOp;

// Where execution goes on.
typedef struct WeftNext {
  const WeftOp* op;
  WeftFrame* frame;
} WeftNext;

// Every kernel is one of these. It reads operands from `frame`, writes results to it, and returns
// the op that follows its own. If it did not fail and `*stop` is 0, it may instead return what
// that op's `run` returns, which a compiler turns into a jump. It must not throw.
typedef WeftNext (*WeftKernelFn)(const WeftOp* op, WeftFrame* frame, const uint32_t* stop);

// The head of a kernel's instruction. With slots given as byte offsets from the frame, it is:
//   run, site
//   a uint32_t slot for each fixed operand, then for each fixed result; padding to 8 bytes
//   a WeftSlot for each WeftAttributeSpec: a scalar's bits, the prepared object's address, or
//     else a const WeftAttribute*
//   if anything is variadic: uint32_t counts of the extra operands and of the extra results,
//     then their slots; padding to 8 bytes
// Operands are borrowed. A result that is a WeftValue* hands one reference to the frame.
struct __attribute__((packed, aligned(4))) WeftOp {
  WeftKernelFn run;
  uint32_t site;  // For the runtime's use.
};

enum {
  WEFT_VALUE_VARIADIC = 1,  // Stands for any number of values. Only the last may.
  WEFT_VALUE_HANDLE = 2,    // An operand passed as a WeftValue* even if its type is unboxed.
  WEFT_VALUE_ASYNC = 4,     // A result given as a WeftValue* that may be pending.
  WEFT_VALUE_SUPPLIED = 8,  // A result that the kernel fills in after WeftApi::supply.
  WEFT_VALUE_AS_IS = 16,    // An operand as the frame has it, unchecked: see list_operands.
};

typedef struct WeftValueSpec {
  size_t struct_size;
  const WeftType* type;  // Null for any type.
  uint32_t flags;
} WeftValueSpec;

typedef struct WeftAttributeSpec {
  size_t struct_size;
  const char* name;  // Null to bind by position, in the order of the op's attribute names.
  WeftAttributeKind kind;
  WeftDType dtype;  // Of a scalar, or of an array's elements.
} WeftAttributeSpec;

enum {
  WEFT_TRAIT_PURE = 1,              // No side effects: the results depend on the inputs alone.
  WEFT_TRAIT_BLOCKING = 2,          // May sleep, so it runs on the blocking pool.
  WEFT_TRAIT_NON_STRICT = 4,        // Starts before its WEFT_VALUE_HANDLE operands are ready.
  WEFT_TRAIT_CAPTURABLE = 8,        // Its GPU work may be replayed without its host code.
  WEFT_TRAIT_MAY_REUSE_INPUT = 16,  // A supplied result may share memory with an operand.
  WEFT_TRAIT_ANY_OPERANDS = 32,     // Waits for surplus operands of any type, not only chains.
  WEFT_TRAIT_QUIET = 64,            // Its failures emit no diagnostic.
  WEFT_TRAIT_CORE_OP = 128,  // For the runtime's own tensor kernels, which are planned together.
};

#define WEFT_MAX_RANK 16

typedef struct WeftShape {
  WeftDType dtype;
  uint32_t rank;
  int64_t dimensions[WEFT_MAX_RANK];
} WeftShape;

// Describes a kernel. Functions that return a WeftError* hand it over, and return null for success.
typedef struct WeftKernel {
  size_t struct_size;
  const char* name;
  WeftKernelFn run;
  uint32_t traits;
  const WeftValueSpec* const* operands;
  size_t operand_count;
  const WeftValueSpec* const* results;
  size_t result_count;
  const WeftAttributeSpec* const* attributes;
  size_t attribute_count;
  // Optional. Runs once for each op, at load, on the array of all the op's attributes.
  WeftError* (*prepare)(const WeftAttribute* attributes, WeftValue** prepared);
  // Optional. Gives the shapes of the results without running the kernel.
  WeftError* (*infer_shapes)(const WeftAttribute* attributes, const WeftShape* operands,
                             size_t operand_count, WeftShape* results, size_t result_count);
} WeftKernel;

// The op that a kernel is running as. Valid until the kernel has returned, its results are ready
// and its jobs have run.
typedef struct WeftContext {
  WeftRun* run;
  const void* op;
  uint64_t depth;
} WeftContext;

typedef struct WeftOpInfo {
  size_t struct_size;
  const char* kernel;
  const char* file;
  uint32_t line;
  uint32_t column;
  const char* debug_name;  // From a name location; null if there is none.
} WeftOpInfo;

// Each entry of WeftOperands::slots is a slot's offset in the frame, plus these.
enum {
  WEFT_OPERAND_HANDLE = 2,  // The slot holds a WeftValue*.
  // If that value also has one reference, nothing else can read it. The kernel may then change its
  // object, and take the reference by clearing the slot.
  WEFT_OPERAND_LAST_USE = 4,
  WEFT_OPERAND_FLAGS = 7,
};

// All the operands of a running op, with any that it only waits for.
typedef struct WeftOperands {
  const uint32_t* slots;
  size_t count;
  WeftContext context;
} WeftOperands;

typedef enum WeftScope {
  WEFT_SCOPE_REQUEST = 0,
  WEFT_SCOPE_PROGRAM = 1,
  WEFT_SCOPE_HOST = 2,
} WeftScope;

// What the runtime offers a kernel. Nothing here throws; what allocates returns null on failure.
// A parameter marked "takes" consumes one reference.
typedef struct WeftApi {
  size_t struct_size;
  uint32_t version;

  // A pending value with one reference, and room for a `type` at `word` if that is boxed. `type`
  // may be null for a value that will be forwarded or failed.
  WeftValue* (*new_value)(const WeftType* type);
  // Frees a value that has no references left.
  void (*destroy_value)(WeftValue* value);
  // Takes `value`, whose object, bits or error the caller has set; makes it ready; runs its
  // waiters.
  void (*complete_value)(WeftValue* value);
  // Takes both. Completes `value` with what `source` holds, once that is ready.
  void (*forward_value)(WeftValue* value, WeftValue* source);
  // Runs `waiter` when `value` is ready, which may be now. The caller keeps `value` alive till
  // then.
  void (*on_ready)(WeftValue* value, WeftTask* waiter);

  // Takes `error`, and makes it the op's results from `first` on, `count` of them at most.
  // `report` is 0 for an op's second failure, which emits no diagnostic. Of those results, each
  // handle that is supplied or variadic must be null or set; the latter are released.
  void (*fail)(const WeftOp* op, WeftFrame* frame, uint32_t first, uint32_t count, WeftError* error,
               int report);
  void (*get_context)(const WeftOp* op, WeftFrame* frame, WeftContext* context);
  void (*describe_op)(const WeftContext* context, WeftOpInfo* info);
  // Storage for the op's result `index`, as from new_value.
  WeftValue* (*supply)(const WeftOp* op, WeftFrame* frame, uint32_t index);
  // Memory aligned to 64 bytes, valid until this thread's next call or the kernel's return.
  void* (*scratch)(size_t size);

  WeftJob* (*new_job)(size_t size, size_t alignment);
  // Runs the job on a worker, or on the blocking pool; then frees it.
  void (*enqueue)(const WeftContext* context, WeftJob* job, int blocking);
  // Frees a job that was not enqueued.
  void (*discard_job)(WeftJob* job);
  // Takes `error`, and reports it at the op without failing any result.
  void (*report)(const WeftContext* context, WeftError* error);

  void (*cancel)(const WeftContext* context);
  // Why the run was cancelled (borrowed), or null.
  WeftError* (*cancellation)(const WeftContext* context);
  // The value stored under `name` (borrowed). If there is none, stores what `create` returns;
  // without `create`, or if that returns null, returns null.
  WeftValue* (*resource)(const WeftContext* context, WeftScope scope, const char* name,
                         size_t name_size, WeftValue* (*create)(void* argument), void* argument);
  // The host's allocator.
  void* (*allocate)(const WeftContext* context, size_t size, size_t alignment, void** allocator);
  void (*deallocate)(void* allocator, void* memory, size_t size, size_t alignment);

  void (*function_arity)(const WeftFunction* function, size_t* arguments, size_t* results);
  // Queues a call. Arguments are borrowed and may be pending; the caller gets a reference to each
  // result. Both arrays have the sizes that function_arity gives. Unless `joined` is null, it gets
  // a chain that is ready when all the function's ops have run, or the first error among them.
  WeftError* (*call)(const WeftContext* context, const WeftFunction* function,
                     WeftValue* const* arguments, WeftValue** results, WeftValue** joined);

  // Copies the descriptor, its specs and its strings. Types and code must stay loaded.
  WeftError* (*add_kernel)(WeftRegistry* registry, const WeftKernel* kernel);

  void (*list_operands)(const WeftOp* op, WeftFrame* frame, WeftOperands* operands);
  // The type that the program gives an operand, or null if that is only a label.
  const WeftType* (*operand_type)(const WeftContext* context, size_t index);
  // The table of weft/internal/gpu_abi.h, or null if the host has no GPU kernels.
  const WeftGpuApi* (*gpu)(WeftFrame* frame);
} WeftApi;

// The runtime's table. Weak, because a plugin links to nothing and is handed the table instead.
extern WEFT_EXPORT __attribute__((weak)) const WeftApi weft_api;

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size)

#endif  // WEFT_ABI_H_
