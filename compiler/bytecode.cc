#include "weft/compiler/bytecode.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Operation.h"

namespace weft {
namespace {

// The child's last byte, which says what those before it are. A child that dies sends neither.
constexpr char kTextEnd = '\1';
constexpr char kErrorEnd = '\2';

void LimitThisProcess(size_t input_size) {
  constexpr unsigned kBaseSeconds = 10;
  constexpr size_t kBytesPerSecond = 100'000;
  constexpr size_t kBaseMemory = size_t{256} << 20;
  constexpr size_t kMemoryPerByte = 200;

  // The parent's crash handlers and its stderr are not for this process.
  for (const int signal : {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV}) {
    std::signal(signal, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  close(STDERR_FILENO);

  alarm(kBaseSeconds + (input_size / kBytesPerSecond));
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = (pages * getpagesize()) + kBaseMemory + (kMemoryPerByte * input_size);
  const rlimit memory = {bytes, bytes};
  setrlimit(RLIMIT_AS, &memory);  // It fails only if the limit is lower already.
}

// An exception must end the child, not return into its copy of the caller.
[[noreturn]] void RunChild(std::string_view bytes, mlir::MLIRContext& context,
                           int output) noexcept {
  LimitThisProcess(bytes.size());
  std::string text;
  llvm::raw_string_ostream stream(text);
  context.getDiagEngine().registerHandler([&](mlir::Diagnostic& diagnostic) {
    if (text.empty()) stream << diagnostic;
  });
  const auto aligned = llvm::MemoryBuffer::getMemBufferCopy(bytes);
  mlir::Block block;
  const bool ok = succeeded(mlir::readBytecodeFile(
      *aligned, &block, mlir::ParserConfig(&context, /*verifyAfterParse=*/false)));
  if (ok) {
    text.clear();
    for (mlir::Operation& op : block) {
      op.print(stream,
               mlir::OpPrintingFlags().printGenericOpForm().enableDebugInfo().useLocalScope());
      stream << '\n';
    }
  }
  llvm::raw_fd_ostream(output, /*shouldClose=*/true) << text << (ok ? kTextEnd : kErrorEnd);
  _exit(0);
}

Status Unreadable(StatusCode code, const llvm::Twine& why) {
  return {code, ("cannot read the MLIR bytecode: " + why).str()};
}

}  // namespace

bool IsBytecode(std::string_view bytes) {
  return mlir::isBytecode(llvm::MemoryBufferRef(bytes, ""));
}

Result<std::string> BytecodeToText(std::string_view bytes, mlir::MLIRContext& context) {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return Unreadable(StatusCode::kResourceExhausted, llvm::sys::StrError());
  }
  const auto [input, output] = ends;
  const pid_t child = fork();
  if (child == 0) RunChild(bytes, context, output);
  Status status;
  if (child < 0) status = Unreadable(StatusCode::kResourceExhausted, llvm::sys::StrError());
  close(output);
  llvm::SmallString<0> reply;
  llvm::consumeError(llvm::sys::fs::readNativeFileToEOF(input, reply));
  close(input);
  WEFT_RETURN_IF_ERROR(status);
  llvm::sys::RetryAfterSignal(-1, waitpid, child, nullptr, 0);

  const char end = reply.empty() ? '\0' : reply.pop_back_val();
  if (end == kTextEnd) return std::string(reply);
  return Unreadable(StatusCode::kDataLoss, end == kErrorEnd ? reply.str() : "it is damaged");
}

}  // namespace weft
