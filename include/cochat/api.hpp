#pragma once

#include <string_view>

namespace cochat {

/// The dialect in which a client talks to its server. Later releases may add values.
enum class Api {
  chat_completions,  ///< `/chat/completions`, which nearly every server has.
  responses,         ///< OpenAI's `/responses`.
  messages,          ///< Anthropic's `/messages`.
  gemini,            ///< Google's `generateContent`.
};

/// Its name in flags, variables and files: "chat", "responses", "messages" or "gemini".
std::string_view to_string(Api api);
/// The dialect of that name, in any letter case. Throws an `Error` of kind `invalid_request` that
/// lists the names.
Api api_named(std::string_view name);

}  // namespace cochat
