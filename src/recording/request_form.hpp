#pragma once

#include <cochat/embeddings.hpp>
#include <cochat/request.hpp>
#include <cstddef>
#include <string>

#include "base/namespaces.hpp"

namespace cochat::recording {

/// @name A request as it is stored and compared: with no secret, and no digits in made-up ids.
/// @{
json::object stored_form(const ChatRequest& request);
json::object stored_form(const EmbedRequest& request);
/// @}

/// How two such requests differ.
struct Difference {
  Difference(const json::object& asked, const json::object& recorded);

  std::size_t count = 0;   ///< Of the values that differ.
  std::size_t shared = 0;  ///< How many bytes the first has in common, if it is a text.
  std::string first;       ///< Where the first is, and what each request has there.
};

}  // namespace cochat::recording
