#pragma once

#include <cochat/chunk.hpp>
#include <cochat/embeddings.hpp>
#include <cochat/error.hpp>
#include <cochat/model_info.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/namespaces.hpp"

namespace cochat::recording {

/// A line of a recording that is no header.
struct RecordedCall {
  std::string operation;  ///< "chat", "embeddings", "count_tokens" or "list_models".
  json::object request;
  std::vector<ChatChunk> chunks;
  Embeddings embeddings;
  std::int64_t tokens = 0;
  std::vector<ModelInfo> models;
  std::optional<Error> error;
  std::optional<std::int64_t> cancelled_after_ms;
};

/// One line, without its end. The JSON of chat completions would not do for the chunks, since
/// reading that normalises them.
std::string to_line(RecordedCall call);
/// Throws an `Error` that names the member which is wrong.
RecordedCall read_call(const json::value& line);

}  // namespace cochat::recording
