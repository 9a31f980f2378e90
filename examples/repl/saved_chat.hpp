#pragma once

#include <cochat/request.hpp>
#include <string>

namespace repl {

/// Writes the model and the messages, all or nothing. It replaces no file but a saved chat.
void save_chat(const std::string& path, const cochat::ChatRequest& chat);
/// Reads them back. Throws a `std::runtime_error` that says where a mistake is.
cochat::ChatRequest load_chat(const std::string& path);

}  // namespace repl
