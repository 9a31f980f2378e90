#pragma once

#include <cochat/message.hpp>
#include <cochat/request.hpp>
#include <string>

namespace cochat::cli {

/// The format for `--schema`, from a JSON Schema or OpenAI's wrapper of one. Throws a `UsageError`.
ResponseFormat read_schema(const std::string& path);
/// The part for `--image`, from a file or a URL. Throws a `UsageError`.
ContentPart read_image(const std::string& path);

}  // namespace cochat::cli
