#pragma once

namespace cochat {

/// The dialect in which a client talks to its server. Later releases may add values.
enum class Api {
  chat_completions,  ///< `/chat/completions`, which nearly every server has.
  responses,         ///< OpenAI's `/responses`.
  messages,          ///< Anthropic's `/messages`.
};

}  // namespace cochat
