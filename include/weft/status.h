// Status and Result<T>: how weft and its kernels report failure.
#ifndef WEFT_STATUS_H_
#define WEFT_STATUS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <new>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/abi.h"

namespace weft {

// The canonical codes of gRPC and Abseil, with the same numbers.
enum class StatusCode : uint8_t {
  kOk,
  kCancelled,
  kUnknown,
  kInvalidArgument,
  kDeadlineExceeded,
  kNotFound,
  kAlreadyExists,
  kPermissionDenied,
  kResourceExhausted,
  kFailedPrecondition,
  kAborted,
  kOutOfRange,
  kUnimplemented,
  kInternal,
  kUnavailable,
  kDataLoss,
  kUnauthenticated,
};

// For instance "INVALID_ARGUMENT".
constexpr std::string_view StatusCodeName(StatusCode code) {
  constexpr std::array<std::string_view, 17> kNames = {"OK",
                                                       "CANCELLED",
                                                       "UNKNOWN",
                                                       "INVALID_ARGUMENT",
                                                       "DEADLINE_EXCEEDED",
                                                       "NOT_FOUND",
                                                       "ALREADY_EXISTS",
                                                       "PERMISSION_DENIED",
                                                       "RESOURCE_EXHAUSTED",
                                                       "FAILED_PRECONDITION",
                                                       "ABORTED",
                                                       "OUT_OF_RANGE",
                                                       "UNIMPLEMENTED",
                                                       "INTERNAL",
                                                       "UNAVAILABLE",
                                                       "DATA_LOSS",
                                                       "UNAUTHENTICATED"};
  const auto index = static_cast<size_t>(code);
  return index < kNames.size() ? kNames[index] : "UNKNOWN";
}

// A place in a program's source. `line` is 0 if the place is not known.
struct Location {
  std::string_view file;
  uint32_t line = 0;
  uint32_t column = 0;
};

// Success, or an immutable error. Copies share the error, and may be used on any thread.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string_view message) noexcept
      : error_(code == StatusCode::kOk ? nullptr : New(code, message, nullptr, nullptr)) {}
  Status(const Status& other) noexcept : error_(Retain(other.error_)) {}
  Status(Status&& other) noexcept : error_(other.Release()) {}
  Status& operator=(Status other) noexcept {
    std::swap(error_, other.error_);
    return *this;
  }
  ~Status() {
    if (error_ != nullptr) Drop(error_);
  }

  bool ok() const { return error_ == nullptr; }
  StatusCode code() const { return ok() ? StatusCode::kOk : static_cast<StatusCode>(error_->code); }
  std::string_view message() const {
    return ok() ? std::string_view() : std::string_view(error_->message, error_->message_size);
  }

  // Where the error arose. The view lives as long as the status.
  std::optional<Location> location() const {
    if (ok() || error_->file == nullptr) return std::nullopt;
    return Location{error_->file, error_->line, error_->column};
  }
  Status At(const Location& location) const noexcept {
    return ok() ? Status() : Adopt(New(code(), message(), &location, error_->next));
  }

  // An operation that finds several errors, such as loading, returns the first with the rest
  // behind it. This is the one after this, or success.
  Status next() const { return ok() ? Status() : Share(error_->next); }
  // This error alone, with `rest` behind it.
  Status FollowedBy(const Status& rest) const noexcept {
    if (ok()) return rest;
    const std::optional<Location> place = location();
    return Adopt(New(code(), message(), place ? &*place : nullptr, rest.error_));
  }

  // "OK", or a line "file:line:column: message" for this error and each behind it.
  std::string ToString() const {
    if (ok()) return "OK";
    std::string text;
    for (const WeftError* error = error_; error != nullptr; error = error->next) {
      if (error != error_) text += '\n';
      if (error->file != nullptr && *error->file != '\0') {
        text += error->file;
        if (error->line != 0) {
          text.append(":").append(std::to_string(error->line));
          text.append(":").append(std::to_string(error->column));
        }
        text += ": ";
      }
      text.append(error->message, error->message_size);
    }
    return text;
  }
  friend std::ostream& operator<<(std::ostream& out, const Status& status) {
    return out << status.ToString();
  }

  // Conversions to and from the C boundary. Adopt and Release pass a reference on.
  static Status Adopt(WeftError* error) noexcept {
    Status status;
    status.error_ = error;
    return status;
  }
  static Status Share(WeftError* error) noexcept { return Adopt(Retain(error)); }
  WeftError* Release() noexcept { return std::exchange(error_, nullptr); }
  WeftError* get() const { return error_; }

  // Allocates nothing.
  static Status OutOfMemory() noexcept {
    static constexpr std::string_view kMessage = "out of memory";
    static WeftError error = {1,
                              static_cast<int32_t>(StatusCode::kResourceExhausted),
                              kMessage.data(),
                              kMessage.size(),
                              nullptr,
                              0,
                              0,
                              nullptr,
                              0};
    return Share(&error);
  }

 private:
  static WeftError* Retain(WeftError* error) noexcept {
    if (error != nullptr) __atomic_fetch_add(&error->references, 1, __ATOMIC_RELAXED);
    return error;
  }

  [[gnu::noinline]] static void Drop(WeftError* error) noexcept {
    while (error != nullptr && __atomic_sub_fetch(&error->references, 1, __ATOMIC_ACQ_REL) == 0) {
      std::free(std::exchange(error, error->next));
    }
  }

  [[gnu::noinline]] static WeftError* New(StatusCode code, std::string_view message,
                                          const Location* location, WeftError* next) noexcept {
    const Location place = location != nullptr ? *location : Location();
    void* block = std::calloc(1, sizeof(WeftError) + message.size() + place.file.size() + 2);
    if (block == nullptr) return OutOfMemory().Release();
    char* text = static_cast<char*>(block) + sizeof(WeftError);
    char* file = std::copy(message.begin(), message.end(), text) + 1;
    std::copy(place.file.begin(), place.file.end(), file);
    return new (block) WeftError{1,
                                 static_cast<int32_t>(code),
                                 text,
                                 message.size(),
                                 location != nullptr ? file : nullptr,
                                 place.line,
                                 place.column,
                                 Retain(next),
                                 0};
  }

  WeftError* error_ = nullptr;
};

// Thrown by Result::value() on an error. A kernel that lets it escape fails with that status.
class WEFT_EXPORT StatusError : public std::runtime_error {
 public:
  explicit StatusError(const Status& status)
      : std::runtime_error(status.ToString()), error_(Status(status).Release()) {}
  StatusError(const StatusError& other) noexcept
      : std::runtime_error(other), error_(other.status().Release()) {}
  StatusError& operator=(const StatusError&) = delete;
  ~StatusError() override { (void)Status::Adopt(error_); }

  Status status() const { return Status::Share(error_); }

 private:
  WeftError* error_;  // Not a Status, whose visibility may be narrower than this class's.
};

// The exception being handled, as an error. Call it only inside a catch block.
[[gnu::noinline, gnu::cold]] inline Status CurrentExceptionStatus() noexcept {
  try {
    throw;
  } catch (const StatusError& error) {
    return error.status();
  } catch (const std::bad_alloc&) {
    return Status::OutOfMemory();
  } catch (const std::exception& error) {
    return {StatusCode::kInternal, error.what()};
  } catch (...) {
    return {StatusCode::kInternal, "an exception that is not a std::exception was thrown"};
  }
}

// A T, or the error that prevented one. Reading the value of an error throws StatusError.
template <typename T>
class [[nodiscard]] Result {
 public:
  using value_type = T;

  template <typename U = T>
    requires(std::is_constructible_v<T, U> && !std::is_same_v<std::remove_cvref_t<U>, Result> &&
             !std::is_same_v<std::remove_cvref_t<U>, Status>)
  Result(U&& value) : value_(std::forward<U>(value)) {}  // NOLINT(*-explicit-*)
  Result(Status error)                                   // NOLINT(*-explicit-*)
      : status_(error.ok() ? Status(StatusCode::kInternal, "a Result was made from an OK status")
                           : std::move(error)) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }

  T& value() & { return Checked(*this); }
  const T& value() const& { return Checked(*this); }
  T&& value() && { return std::move(Checked(*this)); }
  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T&& operator*() && { return std::move(value()); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

 private:
  static auto& Checked(auto& self) {
    if (!self.value_.has_value()) throw StatusError(self.status_);
    return *self.value_;
  }

  Status status_;
  std::optional<T> value_;
};

namespace internal {

inline void ThrowIfError(Status status) {
  if (!status.ok()) throw StatusError(std::move(status));
}
// Takes the reference.
inline void ThrowIfError(WeftError* error) { ThrowIfError(Status::Adopt(error)); }

// Calls `body`, which gives a Status or a Result, and turns an exception into its error.
template <typename Body>
auto Caught(Body body) -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    return CurrentExceptionStatus();
  }
}

}  // namespace internal

}  // namespace weft

// Returns from the enclosing function if the Status `expression` is an error.
#define WEFT_RETURN_IF_ERROR(expression)                                                  \
  do {                                                                                    \
    if (::weft::Status weft_status = (expression); !weft_status.ok()) return weft_status; \
  } while (false)

// `WEFT_ASSIGN_OR_RETURN(int x, Parse(text));` declares or assigns x, or returns the error.
#define WEFT_ASSIGN_OR_RETURN(target, expression) \
  WEFT_INTERNAL_ASSIGN(WEFT_INTERNAL_JOIN(weft_result_, __LINE__), target, expression)
#define WEFT_INTERNAL_JOIN(a, b) WEFT_INTERNAL_PASTE(a, b)
#define WEFT_INTERNAL_PASTE(a, b) a##b
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define WEFT_INTERNAL_ASSIGN(result, target, expression) \
  auto result = (expression);                            \
  if (!result.ok()) return result.status();              \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // WEFT_STATUS_H_
