#pragma once

#include <cochat/completion.hpp>
#include <cochat/error.hpp>
#include <memory>
#include <string>
#include <string_view>

namespace cochat {

/// An answer that arrived, but is not the value that was asked for.
class OutputError : public Error {
 public:
  /// Why there is no value. Later releases may add reasons.
  enum Reason {
    refused,   ///< The model or a content filter declined. The kind is `content_filter`.
    cut_off,   ///< The answer reached the token limit. The kind is `truncated`.
    mismatch,  ///< The answer is not JSON, or does not fit the type. The kind is `malformed`.
    missing,  ///< A tool loop ended with an empty reply or a pending call. The kind is `truncated`.
  };

  /// Makes an error whose `what()` is `message`, after `path` if there is one.
  OutputError(Reason reason, std::string_view message, std::string path = "");
  /// Makes a copy of `error` that also holds the `answer` that it is about.
  OutputError(OutputError error, ChatCompletion answer);

  /// Why there is no value.
  Reason reason() const noexcept { return reason_; }
  /// Where a `mismatch` is, such as "$.items[2].price". Empty for the other reasons.
  const std::string& path() const noexcept { return *path_; }
  /// The answer, with its text and usage. It is empty if there was none, as in `read_as()`.
  const ChatCompletion& answer() const noexcept;

 private:
  Reason reason_;
  std::shared_ptr<const std::string> path_;
  std::shared_ptr<const ChatCompletion> answer_;
};

}  // namespace cochat
